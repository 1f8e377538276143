//! The steps that `cut`, `score` and `compare` have in common: loading the inputs, and reporting a solution.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::error::CommandError;
use super::flags::format_flag;
use super::load::{LoadedInput, RetainedTable, format_input_name};
use super::outputs::OutputRegistry;
use super::solver_args::SolverArgs;
use super::summary::format_solution;
use super::terminal::{Terminal, install_interrupt_handler};
use crate::dataset::{Building, Dataset, Explanation};
use crate::report::Report;
use tightcut_data::io;
use tightcut_data::io::Output;
use tightcut_model::ensure;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph_settings::GraphSettings;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::read_options::ReadOptions;
use tightcut_model::recipe::Recipe;
use tightcut_model::settings::{Bound, Settings};
use tightcut_model::solution::Solution;

/// Estimated memory of the process before it reads any input, in bytes.
const PROCESS_BYTES: f64 = 15e6;
/// Estimated memory for reading a file, in bytes per byte of the file.
const READ_BYTES_PER_FILE_BYTE: f64 = 3.0;

/// The paths that each subcommand takes from its own arguments.
pub(super) struct JobPaths<'a> {
    /// The graphs or point tables.
    pub(super) inputs: &'a [PathBuf],
    /// The files with existing partitions.
    pub(super) partitions: &'a [PathBuf],
    /// The path of [`JobOutputs::primary`].
    pub(super) primary_output: Option<&'a Path>,
    /// Whether `primary_output` may be one of `partitions`, because it receives an improved partition.
    pub(super) may_overwrite_partitions: bool,
}

/// The requested output files, checked for writability and collisions.
pub(super) struct JobOutputs {
    /// The file of `-o`: the labels for `cut`, and the CSV table for `compare`.
    pub(super) primary: Option<Output>,
    /// The file of `--certificate`.
    certificate: Option<Output>,
    /// The file of `--embedding`.
    embedding: Option<Output>,
    /// The file of `--report`.
    html_report: Option<Output>,
    /// The file of `--plot`.
    bar_chart: Option<Output>,
    /// The file of `--annotate`.
    annotated_table: Option<Output>,
}

impl JobOutputs {
    fn new(paths: &JobPaths<'_>, args: &SolverArgs, terminal: &Terminal) -> Result<Self> {
        let mut registry = OutputRegistry::new(terminal);
        registry.protect_inputs(paths.inputs);
        registry.protect_inputs([&args.truth, &args.fixed, &args.input_args.vertex_weights].into_iter().flatten());
        if !paths.may_overwrite_partitions {
            registry.protect_inputs(paths.partitions);
        }
        let primary = registry.register_optional_output(paths.primary_output)?;
        // The other outputs may never overwrite a partition.
        registry.protect_inputs(paths.partitions);
        Ok(Self {
            primary,
            certificate: registry.register_optional_output(args.certificate.as_deref())?,
            embedding: registry.register_optional_output(args.embedding.as_deref())?,
            html_report: registry.register_optional_output(args.report.as_deref())?,
            bar_chart: registry.register_optional_output(args.plot.as_deref())?,
            annotated_table: registry.register_optional_output(args.annotate.as_deref())?,
        })
    }
}

/// What a subcommand prints in addition to the report on its solution.
#[derive(Default)]
pub(super) struct AdditionalResults {
    /// Text that precedes the summary.
    pub(super) text: String,
    /// Entries that are added to the JSON object.
    pub(super) json_entries: Map<String, Value>,
}

/// The state of `cut`, `score` or `compare` after all inputs have been read.
pub(super) struct Job<'a> {
    /// The name of the inputs in results and errors.
    pub(super) input_name: String,
    /// The graph, and its mapping to the input rows.
    pub(super) dataset: Dataset,
    /// The solver settings, with the time and memory that remain after loading.
    pub(super) settings: Settings,
    /// The labels in each file of [`JobPaths::partitions`].
    pub(super) partitions: Vec<Vec<i32>>,
    /// The files to write.
    pub(super) outputs: JobOutputs,
    /// Receives notes, progress and the result.
    pub(super) terminal: &'a Terminal,
    /// The input table, if any output needs the per-cluster summaries.
    table: Option<RetainedTable>,
    /// Whether the explanation is also part of the printed result.
    prints_explanation: bool,
    /// When the job started, before any input was read.
    start_time: Instant,
    /// Time spent reading the inputs and building the graph.
    input_duration: Duration,
}

impl<'a> Job<'a> {
    /// Validates the options and the output paths, and then loads the inputs. `k` is `None` if it is not yet known.
    pub(super) fn new(
        paths: &JobPaths<'_>,
        args: &SolverArgs,
        k: Option<usize>,
        terminal: &'a Terminal,
    ) -> Result<Self> {
        let start_time = Instant::now();
        let get_remaining_time = || args.time_limit.map(|limit| limit.saturating_sub(start_time.elapsed()));
        ensure!(
            args.certificate.is_none() || args.bound != Bound::None,
            "--certificate requires a bound to prove; remove --bound none"
        );
        if k == Some(0) {
            return Err(Error::invalid_parameter(Parameter::K, 0, "at least 1 cluster"));
        }
        let mut settings = args.create_settings(k.unwrap_or(0))?;
        let outputs = JobOutputs::new(paths, args, terminal)?;

        let memory_budget = MemoryBudget::new(settings.memory);
        memory_budget.check_required_bytes("reading the input", estimate_read_bytes(paths.inputs))?;
        settings.memory = memory_budget.subtract(PROCESS_BYTES);

        let read_options = ReadOptions { keep_table: args.needs_explanation(), ..ReadOptions::default() };
        let mut input = LoadedInput::from_files(
            paths.inputs,
            &args.input_args,
            Recipe::new(Some(read_options), GraphSettings::default(), None),
            |defaults| Building { k, time_limit: get_remaining_time(), memory: settings.memory, ..defaults },
            terminal,
        )?;
        if let Some(output) = &outputs.annotated_table {
            input.table.sheet.check_output(output)?;
        }
        if let Some(path) = &args.truth {
            input.dataset.truth = Some(input.read_true_classes(path)?);
        }
        if let Some(path) = &args.fixed {
            settings.fixed = Some(input.read_fixed_vertices(path)?);
        }
        let partitions = paths.partitions.iter().map(|path| input.read_labels(path)).collect::<Result<_>>()?;
        settings.time_limit = get_remaining_time();
        install_interrupt_handler();
        Ok(Self {
            input_name: format_input_name(paths.inputs),
            dataset: input.dataset,
            settings,
            partitions,
            outputs,
            terminal,
            table: args.needs_explanation().then_some(input.table),
            prints_explanation: args.explain,
            start_time,
            input_duration: start_time.elapsed(),
        })
    }

    /// Adds the input's name to a solver error that describes the problem instance.
    pub(super) fn add_input_context(&self, error: Error) -> CommandError {
        match error {
            Error::Invalid(_) | Error::Infeasible(_) | Error::Memory(_) => {
                CommandError::with_input_name(error, &self.input_name)
            }
            _ => error.into(),
        }
    }

    /// Writes every output but the primary one, and prints the result.
    ///
    /// A failed write prevents neither the other writes nor the printing. The first error is returned afterwards.
    pub(super) fn report_solution(
        &self,
        report: Report<'_>,
        solution: &Solution,
        additional_results: AdditionalResults,
    ) -> Result<()> {
        let explanation = match &self.table {
            Some(table) => Some(self.dataset.explain(&solution.labels, table.points.as_ref(), &table.sheet)?),
            None => None,
        };
        let plain_report = report.worded(format_flag);
        let explained_report = plain_report.explained(explanation.as_ref());
        let printed_report = if self.prints_explanation { explained_report } else { plain_report };

        let write_results = [
            self.write_annotated_table(solution, explanation.as_ref()),
            self.write_certificate(solution),
            self.write_embedding(solution),
            write_text(self.outputs.html_report.as_ref(), || explained_report.html()),
            write_text(self.outputs.bar_chart.as_ref(), || printed_report.bars()),
        ];

        let mut json = printed_report.json();
        json["seconds"]["input"] = json!(self.input_duration.as_secs_f64());
        json["seconds"]["total"] = json!(self.start_time.elapsed().as_secs_f64());
        for (key, value) in additional_results.json_entries {
            json[key] = value;
        }
        let printed_notes = self.dataset.notes.iter().chain(&self.dataset.warnings);
        self.terminal.print_notes(select_unprinted_notes(&solution.notes, printed_notes));
        let text = additional_results.text + &format_solution(&self.input_name, &printed_report, solution, &json);
        self.terminal.print_result(&json, &text)?;
        write_results.into_iter().collect()
    }

    fn write_annotated_table(&self, solution: &Solution, explanation: Option<&Explanation>) -> Result<()> {
        if let Some(output) = &self.outputs.annotated_table
            && let Some(table) = &self.table
            && let Some(explanation) = explanation
        {
            table.sheet.write(output, &self.dataset.ids, &solution.labels, &explanation.firmness)?;
        }
        Ok(())
    }

    fn write_certificate(&self, solution: &Solution) -> Result<()> {
        if let Some(output) = &self.outputs.certificate
            && let Some(certificate) = &solution.certificate
        {
            io::write_certificate(output, certificate)?;
        }
        Ok(())
    }

    fn write_embedding(&self, solution: &Solution) -> Result<()> {
        if let Some(output) = &self.outputs.embedding
            && let Some(embedding) = &solution.embedding
        {
            let column_names: Vec<String> = (1..=embedding.values.len()).map(|column| format!("y{column}")).collect();
            io::write_matrix(output, &embedding.rows, &column_names, Some(&self.dataset.ids))?;
        }
        Ok(())
    }
}

/// Estimates the peak memory of the process, in bytes, while it reads the largest of `paths`.
fn estimate_read_bytes(paths: &[PathBuf]) -> f64 {
    let max_file_bytes = paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).max();
    PROCESS_BYTES + READ_BYTES_PER_FILE_BYTE * max_file_bytes.unwrap_or(0) as f64
}

/// Writes the result of `render` to `output`, if that output was requested.
fn write_text(output: Option<&Output>, render: impl FnOnce() -> String) -> Result<()> {
    match output {
        Some(output) => output.write(|writer| writer.write_all(render().as_bytes())),
        None => Ok(()),
    }
}

/// Returns `notes` without one occurrence of each of `printed_notes`.
///
/// Only the text is compared, because a solution holds the notes of its dataset with a different severity.
fn select_unprinted_notes<'a>(
    notes: &'a [Message],
    printed_notes: impl IntoIterator<Item = &'a Message>,
) -> Vec<&'a Message> {
    let mut unprinted_notes: Vec<&Message> = notes.iter().collect();
    for printed_note in printed_notes {
        let printed_text: &str = printed_note;
        if let Some(index) = unprinted_notes.iter().position(|&note| &**note == printed_text) {
            unprinted_notes.remove(index);
        }
    }
    unprinted_notes
}

#[cfg(test)]
mod tests {
    use tightcut_model::message::Severity;

    use super::*;

    #[test]
    fn select_unprinted_notes_ignores_position_and_severity() {
        let printed_note = Message::from("input note");
        let notes = ["first".into(), printed_note.clone().with_severity(Severity::Info), "last".into()];
        assert_eq!(select_unprinted_notes(&notes, [&printed_note]), [&notes[0], &notes[2]]);
    }

    #[test]
    fn select_unprinted_notes_with_repeated_text_removes_one_occurrence() {
        let notes = ["repeated", "other", "repeated"].map(Message::from);
        assert_eq!(select_unprinted_notes(&notes, [&notes[0]]), [&notes[1], &notes[2]]);
    }
}
