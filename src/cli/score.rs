//! The `score` subcommand.

use std::path::PathBuf;

use clap::Args;

use super::error::CommandResult;
use super::job::{AdditionalResults, Job, JobPaths};
use super::solver_args::SolverArgs;
use super::terminal::Terminal;
use crate::report::Report;

// The inputs and the labels are a single list. If a second positional argument followed a list, clap would not accept
// options between the two.
#[derive(Args)]
#[command(override_usage = "tightcut score [OPTIONS] <INPUT>... <LABELS>")]
pub(super) struct ScoreArgs {
    /// INPUT is a graph or a table of points; several inputs are views of the same points. LABELS has one label per
    /// line, or rows of vertex,cluster
    #[arg(required = true, value_name = "FILE")]
    pub(super) paths: Vec<PathBuf>,
    #[command(flatten)]
    solver_args: SolverArgs,
}

pub(super) fn run_score(args: &ScoreArgs, terminal: &Terminal) -> CommandResult {
    let (inputs, partitions) = args.paths.split_at(args.paths.len() - 1);
    let paths = JobPaths { inputs, partitions, primary_output: None, may_overwrite_partitions: false };
    let job = Job::new(&paths, &args.solver_args, None, terminal)?;
    let solution =
        job.dataset.score(&job.partitions[0], &job.settings, terminal).map_err(|error| job.add_input_context(error))?;
    let report = Report::of_dataset(&job.input_name, &job.dataset, &solution);
    Ok(job.report_solution(report, &solution, AdditionalResults::default())?)
}
