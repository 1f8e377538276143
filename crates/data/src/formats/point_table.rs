//! Reading a numeric table as points, a pairwise matrix or a biadjacency matrix.

use tightcut_model::error::Result;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::read_options::{Kind, ReadOptions};

use super::ids::{Ids, encode_classes};
use super::input::Input;
use super::named_matrix::{self, MatrixNames};
use super::sheet::join_text_cells;
use crate::points::Points;
use crate::table::Table;
use crate::table::header::infer_column_names;
use crate::table::point_columns::PointColumns;

/// The contents of consecutive rows. A field is empty if the table has no column for it.
#[derive(Default)]
struct ParsedRows {
    /// The feature values, in row-major order.
    values: Vec<f64>,
    /// The id of each row.
    ids: Vec<Vec<u8>>,
    /// The ground-truth class name of each row.
    classes: Vec<Vec<u8>>,
    /// The joined text cells of each row.
    texts: Vec<String>,
}

fn is_pairwise(kind: Kind) -> bool {
    matches!(kind, Kind::Affinity | Kind::Distance)
}

/// The result of [`read`].
pub(super) struct PointTable {
    /// The contents of the table.
    pub input: Input,
    /// The number of data rows, which can be less than the number of vertices of `input`.
    pub row_count: usize,
}

/// Reads `table` as a numeric matrix.
pub(super) fn read(table: &mut Table<'_>, options: &ReadOptions) -> Result<PointTable> {
    infer_column_names(table, options)?;
    let source = table.source;
    let columns = PointColumns::infer(table, options, is_pairwise(options.kind))?;
    let rows = parse_rows(table, &columns, options.kind)?;
    let matrix =
        Points::new(rows.values, columns.features.len()).map_err(|error| source.file_error(error.to_string()))?;
    let row_count = matrix.len();
    let feature_names: Vec<String> = if table.column_names.is_empty() {
        Vec::new()
    } else {
        columns.features.iter().map(|&column| table.column_name(column).to_owned()).collect()
    };

    let mut input = if options.kind == Kind::Bipartite {
        let column_labels = feature_names.iter().map(|name| name.as_bytes().to_vec()).collect();
        let row_ids = Ids::from_unique_labels(rows.ids, row_count).unwrap_or(Ids::From(0));
        let column_ids = Ids::from_unique_labels(column_labels, matrix.dimension()).unwrap_or(Ids::From(0));
        Input::from_biadjacency(&source.name, &matrix, row_ids, column_ids)?
    } else if let Some(id_column) = columns.id
        && !table.column_names.is_empty()
        && options.kind != Kind::Points
    {
        let names = MatrixNames {
            corner: table.column_name(id_column),
            rows: rows.ids,
            columns: feature_names.iter().map(String::as_bytes).collect(),
        };
        named_matrix::read(source, matrix, names, options.kind)?
    } else {
        let ids = if columns.id.is_some() { Ids::Names(rows.ids) } else { Ids::From(0) };
        Input { ids, ..Input::from_dense(&source.name, matrix, options.kind)? }
    };

    if input.rows() == row_count {
        input.sheet.features = feature_names;
        input.sheet.texts = rows.texts;
    }
    let mut notes = vec![create_column_note(table, &columns, options.kind)];
    notes.extend(table.create_skipped_line_notes());
    input.notes.splice(0..0, notes);
    if columns.truth.is_some() {
        if rows.classes.len() < input.rows() {
            return Err(source.file_error(message!(
                "some columns of the matrix have no row, and therefore no class; pass a file to {}",
                Parameter::Truth
            )));
        }
        input.truth = Some(encode_classes(&rows.classes));
    }
    Ok(PointTable { input, row_count })
}

/// Parses all data rows of `table` in parallel.
fn parse_rows(table: &Table<'_>, columns: &PointColumns, kind: Kind) -> Result<ParsedRows> {
    let blank_columns = table.find_blank_columns();
    // In a pairwise matrix with a column of the same name, `total` may be a vertex.
    let allows_total_row = || is_pairwise(kind) && table.find_column(&["total"]).is_some();
    let chunks = table.fold_rows(|rows: &mut ParsedRows, location, cells| {
        let get_cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        table.validate_row_width(location, cells, &blank_columns)?;
        if get_cell(0).eq_ignore_ascii_case(b"total") && !allows_total_row() {
            return Err(table.source.line_error(location, "this row looks like a total, and not like data; remove it"));
        }
        for &column in &columns.features {
            rows.values.push(table.parse_number_cell(location, cells, column)?);
        }
        if let Some(column) = columns.id {
            rows.ids.push(get_cell(column).to_vec());
        }
        if let Some(column) = columns.truth {
            rows.classes.push(get_cell(column).to_vec());
        }
        if !columns.texts.is_empty() {
            rows.texts.push(join_text_cells(columns.texts.iter().map(|&column| get_cell(column))));
        }
        Ok(())
    })?;
    let value_count = chunks.iter().map(|chunk| chunk.values.len()).sum();
    let mut rows = ParsedRows { values: Vec::with_capacity(value_count), ..ParsedRows::default() };
    for chunk in chunks {
        rows.values.extend(chunk.values);
        rows.ids.extend(chunk.ids);
        rows.classes.extend(chunk.classes);
        rows.texts.extend(chunk.texts);
    }
    Ok(rows)
}

/// Creates the note that states which columns were used as features and ids, and which were skipped.
fn create_column_note(table: &Table<'_>, columns: &PointColumns, kind: Kind) -> Message {
    let description =
        if is_pairwise(kind) || kind == Kind::Bipartite { format!("a matrix ({kind})") } else { "points".into() };
    let feature_list = table.describe_columns(&columns.features);
    let mut note = format!("read as {description}, from {} columns: {feature_list}", columns.features.len());
    if let Some(id_column) = columns.id {
        note += &format!("; ids from column {}", table.describe_column(id_column));
    }
    if columns.skipped.is_empty() {
        return note.into();
    }
    message!(
        "{note}; skipped: {} (see {} and {})",
        table.describe_columns(&columns.skipped),
        Parameter::Columns,
        Parameter::TruthColumn
    )
}
