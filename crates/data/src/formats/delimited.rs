//! Reading delimited text, which is either an edge list or a numeric table.

use std::sync::Arc;

use tightcut_model::error::Result;
use tightcut_model::read_options::ReadOptions;

use super::input::Input;
use super::point_table::PointTable;
use super::sheet::DelimitedText;
use super::source::Source;
use super::{edge_list, point_table};
use crate::table::Table;

/// Reads delimited text. `has_table_extension` tells whether the file name ends in `.csv` or `.tsv`.
pub(super) fn read(source: Source, options: &ReadOptions, has_table_extension: bool) -> Result<Input> {
    let mut table = Table::new(&source)?;
    if edge_list::detect::is_edge_list(&table, options, has_table_extension)? {
        return edge_list::read(table, options)?.into_input(source);
    }
    let PointTable { mut input, row_count } = point_table::read(&mut table, options)?;
    if options.keep_table && row_count == input.rows() {
        let has_header = table.has_header;
        input.sheet.delimited = Some(DelimitedText { source: Arc::new(source), has_header });
    }
    Ok(input)
}
