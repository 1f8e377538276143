//! The `compare` subcommand.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::error::CommandResult;
use super::job::{AdditionalResults, Job, JobPaths};
use super::solver_args::SolverArgs;
use super::summary::format_table;
use super::terminal::Terminal;
use crate::report::Report;
use tightcut_data::io::Ids;

#[derive(Args)]
pub(super) struct CompareArgs {
    /// Graph or table of points. Several inputs are views of the same points
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Number of clusters
    #[arg(short)]
    k: usize,
    /// Existing partitions to include in the comparison
    #[arg(long, value_name = "FILE", num_args = 1..)]
    labels: Vec<PathBuf>,
    /// Run each method with N seeds, and report the variation
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeats: usize,
    /// Save the table as CSV; - writes it to standard output
    #[arg(long, short = 'o', visible_alias = "output", value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    solver_args: SolverArgs,
}

pub(super) fn run_compare(args: &CompareArgs, terminal: &Terminal) -> CommandResult {
    let paths = JobPaths {
        inputs: &args.inputs,
        partitions: &args.labels,
        primary_output: args.csv.as_deref(),
        may_overwrite_partitions: false,
    };
    let mut job = Job::new(&paths, &args.solver_args, Some(args.k), terminal)?;
    let partition_names = args.labels.iter().map(|path| path.display().to_string());
    let named_partitions: Vec<_> = partition_names.zip(job.partitions.drain(..)).collect();
    let comparison = job
        .dataset
        .compare(&job.settings, &named_partitions, args.repeats, terminal)
        .map_err(|error| job.add_input_context(error))?;
    let report = Report::of_comparison(&job.input_name, &job.dataset, &comparison);

    // The result is printed even if the CSV file cannot be written.
    let write_result = match &job.outputs.primary {
        Some(output) => output.write(|writer| write_comparison_csv(&report, writer)),
        None => Ok(()),
    };
    let text = format_table(&report.build_comparison_table()) + "\n\n";
    job.report_solution(report, &comparison.best, AdditionalResults { text, ..AdditionalResults::default() })?;
    Ok(write_result?)
}

fn write_comparison_csv(report: &Report<'_>, writer: &mut dyn Write) -> std::io::Result<()> {
    let mut csv_writer = csv::Writer::from_writer(writer);
    for mut row in report.summarize_methods() {
        // The name may be a user's file name, such as `=a.txt`.
        row.method = escape_formula(row.method);
        csv_writer.serialize(row)?;
    }
    csv_writer.flush()
}

/// Escapes `text` in the same way as an id, so that a spreadsheet does not evaluate it as a formula.
fn escape_formula(text: String) -> String {
    let ids = Ids::Names(vec![text.into_bytes()]);
    String::from_utf8_lossy(&ids.to_csv_cell(0)).into_owned()
}
