//! Loads a command's inputs, and the files that contain one value per row: labels, classes, fixed vertices and weights.

use std::path::{Path, PathBuf};

use super::input_args::InputArgs;
use super::terminal::Terminal;
use crate::dataset::{Building, Dataset};
use tightcut_data::io;
use tightcut_data::io::{Column, Content, Ids, Input, Purpose, Sheet};
use tightcut_data::points::Points;
use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::Severity;
use tightcut_model::recipe::Recipe;

/// The parts of an input table that explanations and `--annotate` need after the graph has been built.
#[derive(Default)]
pub(super) struct RetainedTable {
    /// The feature matrix, if the input contains points.
    pub(super) points: Option<Points>,
    /// The column names and the text of the rows.
    pub(super) sheet: Sheet,
}

impl RetainedTable {
    fn from_input(input: &Input) -> Self {
        let points = match &input.content {
            Content::Points(points) => Some(points.clone()),
            _ => None,
        };
        Self { points, sheet: input.sheet.clone() }
    }
}

/// A dataset that was loaded from files. All of its notes and warnings have been printed.
pub(super) struct LoadedInput<'a> {
    /// The graph, and its mapping to the input rows.
    pub(super) dataset: Dataset,
    /// The first input whose rows are in the dataset's order. Empty unless `ReadOptions::keep_table` is set.
    pub(super) table: RetainedTable,
    /// Whether the vertex order was specified, so that files without ids are unambiguous.
    has_explicit_order: bool,
    /// Prints the notes on each file as soon as it is read.
    terminal: &'a Terminal,
}

impl<'a> LoadedInput<'a> {
    /// Reads `paths` and builds their graph. `defaults` supplies the options that are absent from `input_args`.
    /// `configure_build` adjusts the build options. It runs after the files are read, so it can compute the remaining
    /// time.
    pub(super) fn from_files(
        paths: &[PathBuf],
        input_args: &InputArgs,
        defaults: Recipe,
        configure_build: impl FnOnce(Building<'_>) -> Building<'_>,
        terminal: &'a Terminal,
    ) -> Result<Self> {
        let recipe = input_args.merge_with_defaults(defaults);
        let read_options = recipe.reading.clone().unwrap_or_default();
        let inputs = paths.iter().map(|path| io::read(path, &read_options)).collect::<Result<Vec<_>>>()?;
        if input_args.scales_features() {
            validate_has_features(&inputs)?;
        }
        let tables: Vec<(Ids, RetainedTable)> = if read_options.keep_table {
            inputs.iter().map(|input| (input.ids.clone(), RetainedTable::from_input(input))).collect()
        } else {
            Vec::new()
        };

        let build_options = Building { fusion: recipe.fusion, observer: terminal, ..Building::new(&recipe.graph) };
        let mut dataset = Dataset::build(inputs, &configure_build(build_options))?;
        dataset.adopt_sizes(&recipe)?;
        dataset.recipe.reading.clone_from(&recipe.reading);
        terminal.print_notes(&dataset.notes);
        terminal.print_notes(&dataset.warnings);

        let table = tables
            .into_iter()
            .find(|(ids, _)| *ids == dataset.ids || matches!(ids, Ids::From(_)))
            .map_or_default(|(_, table)| table);
        let mut loaded_input = Self { dataset, table, has_explicit_order: read_options.order.is_some(), terminal };
        if let Some(path) = &input_args.vertex_weights {
            let vertex_weights = loaded_input.read_column(path, Purpose::Sizes)?.vertex_weights()?;
            loaded_input.dataset.set_vertex_weights(vertex_weights)?;
        }
        Ok(loaded_input)
    }

    pub(super) fn read_labels(&mut self, path: &Path) -> Result<Vec<i32>> {
        self.read_assignments(path, Purpose::Labels, Column::labels)
    }

    pub(super) fn read_true_classes(&mut self, path: &Path) -> Result<Vec<i32>> {
        self.read_assignments(path, Purpose::Labels, Column::classes)
    }

    pub(super) fn read_fixed_vertices(&mut self, path: &Path) -> Result<Vec<i32>> {
        self.read_assignments(path, Purpose::Pins, Column::pins)
    }

    /// Reads a cluster or class for each row. Rejects a file with an ambiguous order if its labels cut much less edge
    /// weight in the other vertex order.
    fn read_assignments(
        &mut self,
        path: &Path,
        purpose: Purpose,
        parse_column: fn(&Column) -> Result<Vec<i32>>,
    ) -> Result<Vec<i32>> {
        let column = self.read_column(path, purpose)?;
        let labels = parse_column(&column)?;
        if self.has_ambiguous_order(&column)
            && let Some(better_order) = self.dataset.graph.better_order(&labels)
        {
            let message = message!(
                "these labels fit far better with --order {better_order}; pass that option, or pass the current order explicitly to keep it"
            );
            return Err(Error::Format { file: path.display().to_string(), line: None, message });
        }
        Ok(labels)
    }

    /// Reads a file with one value per row, prints its notes, and adds them to the dataset.
    fn read_column(&mut self, path: &Path, purpose: Purpose) -> Result<Column> {
        let mut column = Column::read(path, &self.dataset.ids, self.dataset.rows(), purpose)?;
        if self.has_ambiguous_order(&column)
            && let Some(ordering) = &self.dataset.graph.ordering
            && let Some(other_order) = ordering.other_order()
        {
            column.notes.push(message!(
                "{} has no ids, and was read with --order {}, not {other_order}",
                path.display(),
                ordering.order
            ));
        }
        self.terminal.print_notes(&column.notes);
        self.dataset.notes.extend(column.notes.drain(..).map(|note| note.with_severity(Severity::Info)));
        Ok(column)
    }

    /// Whether the values of `column` are matched to vertices by position, in an order that the user did not specify.
    fn has_ambiguous_order(&self, column: &Column) -> bool {
        column.by_position && !self.has_explicit_order
    }
}

/// Returns an error if every input is a graph.
fn validate_has_features(inputs: &[Input]) -> Result<()> {
    if let Some(first_input) = inputs.first()
        && inputs.iter().all(|input| matches!(input.content, Content::Graph(_)))
    {
        let message = message!(
            "the input is a graph, which has no features to scale; remove --metric and --standardize, or pass --input points"
        );
        return Err(Error::Format { file: first_input.name.clone(), line: None, message });
    }
    Ok(())
}

/// Formats the name that results and errors use for the inputs, such as `a.csv + b.csv`.
pub(super) fn format_input_name(paths: &[PathBuf]) -> String {
    let format_path =
        |path: &PathBuf| if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    paths.iter().map(format_path).collect::<Vec<_>>().join(" + ")
}
