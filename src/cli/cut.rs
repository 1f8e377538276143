//! The `cut` subcommand.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use clap::Args;
use serde_json::{Map, Value, json};

use super::error::CommandResult;
use super::flags::format_flag;
use super::job::{AdditionalResults, Job, JobPaths};
use super::solver_args::SolverArgs;
use super::summary::format_sweep;
use super::terminal::Terminal;
use super::value_parsers::{ClusterCount, create_enum_parser, parse_cluster_count};
use crate::report::Report;
use tightcut_data::io;
use tightcut_data::io::Output;
use tightcut_model::control::{Observer, Stage};
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::settings::{Method, Rounding, Spectral};
use tightcut_model::solution::Solution;
use tightcut_proof::objective::Objective;

/// The JSON keys that describe the selection of k. A sweep reports them once, and not in the entry of each k.
const SELECTION_KEYS: [&str; 6] = ["contrasts", "stability", "stabilities", "suggested_k", "rule", "stands_out"];

#[derive(Args)]
pub(super) struct CutArgs {
    /// Graph or table of points, or - for standard input. Several inputs are views of the same points
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Number of clusters, auto, or a range such as 2..20 to select from. Optional for modularity
    #[arg(short, value_parser = parse_cluster_count)]
    k: Option<ClusterCount>,
    /// Save the labels: rows of vertex,cluster for .csv, an array for .npy, otherwise one label per line
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Partitioning method
    #[arg(long, value_parser = create_enum_parser::<Method>(), default_value_t)]
    method: Method,
    /// Method that rounds an embedding to a partition
    #[arg(long, value_parser = create_enum_parser::<Rounding>(), default_value_t)]
    rounding: Rounding,
    /// Spectral clustering algorithm that computes the initial partition
    #[arg(long, value_parser = create_enum_parser::<Spectral>(), default_value_t)]
    spectral: Spectral,
    /// Initial partition to improve; the result is never worse. Several partitions are recombined
    #[arg(long, value_name = "LABELS")]
    init: Vec<PathBuf>,
    #[command(flatten)]
    solver_args: SolverArgs,
}

impl CutArgs {
    /// Returns the k that `-k` or `--targets` specifies, or `None` if the solver selects it.
    fn resolve_cluster_count(&self) -> Result<Option<usize>> {
        let target_count = self.solver_args.targets.len();
        match self.k {
            Some(ClusterCount::Exact(k)) => Ok(Some(k)),
            Some(ClusterCount::Auto | ClusterCount::Range(_)) => Ok(None),
            None if target_count > 0 => Ok(Some(target_count)),
            None => {
                ensure!(
                    self.solver_args.objective == Objective::Modularity,
                    "the number of clusters is missing; pass -k, such as -k 8 or -k auto"
                );
                Ok(None)
            }
        }
    }
}

pub(super) fn run_cut(args: &CutArgs, terminal: &Terminal) -> CommandResult {
    let paths = JobPaths {
        inputs: &args.inputs,
        partitions: &args.init,
        primary_output: args.output.as_deref(),
        may_overwrite_partitions: true,
    };
    let mut job = Job::new(&paths, &args.solver_args, args.resolve_cluster_count()?, terminal)?;
    job.settings.method = args.method;
    job.settings.rounding = args.rounding;
    job.settings.spectral = args.spectral;
    job.settings.init = std::mem::take(&mut job.partitions);

    let label_writer = LabelWriter { job: &job, written_labels: Mutex::default() };
    let result = match &args.k {
        Some(ClusterCount::Range(k_range)) => run_sweep(&job, k_range.clone()),
        _ => job.dataset.solve(&job.settings, &label_writer).map(|solution| (solution, AdditionalResults::default())),
    };
    let (solution, additional_results) = result.map_err(|error| job.add_input_context(error))?;

    // The result is printed even if the labels cannot be written.
    let write_result = label_writer.write_labels(solution.labels.clone());
    let report = Report::of_dataset(&job.input_name, &job.dataset, &solution);
    job.report_solution(report, &solution, additional_results)?;
    Ok(write_result?)
}

/// Solves for each k in `k_range`. Returns the solution for the suggested k, and a table of all results.
/// The other solutions are dropped as soon as their table entry exists.
fn run_sweep(job: &Job<'_>, k_range: RangeInclusive<usize>) -> Result<(Solution, AdditionalResults)> {
    let settings = job.dataset.settings_for_vertices(&job.settings)?;
    let mut entries = Vec::new();
    let mut suggested_solution = None;
    // Receives the suggested solution first, and returns the number of bytes that it retains.
    let mut record_solution = |solution: Solution, eigengap: f64| {
        let solution = job.dataset.solution_for_rows(solution);
        entries.push(create_sweep_entry(job, &solution, eigengap));
        if suggested_solution.is_some() {
            return 0.0;
        }
        suggested_solution.insert(solution).estimate_bytes()
    };
    let notes = tightcut_solver::sweep_with_callback(
        &job.dataset.graph,
        k_range,
        &settings,
        job.terminal,
        &mut record_solution,
    )?;
    let mut solution = suggested_solution.expect("a successful sweep yields at least one solution");
    solution.notes.extend(notes);

    entries.sort_by_key(|entry| entry["k"].as_u64());
    let text = format_sweep(&entries);
    let mut json_entries = Map::new();
    json_entries.insert("suggested_k".into(), json!(solution.clusters.len()));
    json_entries.insert("sweep".into(), Value::Array(entries));
    Ok((solution, AdditionalResults { text, json_entries }))
}

/// Creates the JSON object for one k of a sweep.
fn create_sweep_entry(job: &Job<'_>, solution: &Solution, eigengap: f64) -> Value {
    let mut entry = Report::of_dataset(&job.input_name, &job.dataset, solution).worded(format_flag).json();
    let mut contrasts = solution.choice.iter().flat_map(|choice| &choice.contrasts);
    let contrast = contrasts.find(|&&(k, _)| k == solution.clusters.len()).map(|&(_, contrast)| contrast);
    entry["contrast"] = json!(contrast);
    entry["eigengap"] = json!(eigengap);
    if let Some(object) = entry.as_object_mut() {
        object.retain(|key, _| !SELECTION_KEYS.contains(&key.as_str()));
    }
    entry
}

/// An observer that writes the labels whenever the partition improves, so that they are saved before the bounds are
/// computed. It forwards all other events to the terminal.
struct LabelWriter<'a> {
    /// Provides the output file and the row ids.
    job: &'a Job<'a>,
    /// The labels that the output file contains.
    written_labels: Mutex<Vec<i32>>,
}

impl LabelWriter<'_> {
    /// Writes one label per row to the primary output, unless it already contains `labels`.
    fn write_labels(&self, labels: Vec<i32>) -> Result<()> {
        let mut written_labels = self.written_labels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(output) = &self.job.outputs.primary
            && *written_labels != labels
        {
            io::write_labels(output, &labels, &self.job.dataset.ids)?;
            *written_labels = labels;
        }
        Ok(())
    }
}

impl Observer for LabelWriter<'_> {
    fn progress(&self, stage: Stage, completed_fraction: f64) {
        self.job.terminal.progress(stage, completed_fraction);
    }

    fn gap(&self, gap: f64) {
        self.job.terminal.gap(gap);
    }

    fn partition(&self, vertex_labels: &[i32], _cut: f64) {
        // A stream cannot be rewritten, so it receives only the final labels.
        if self.job.outputs.primary.as_ref().is_some_and(Output::is_file) {
            // A persistent write error is reported when the final labels are written.
            let _ = self.write_labels(self.job.dataset.spread(vertex_labels));
        }
    }

    fn cancelled(&self) -> bool {
        self.job.terminal.cancelled()
    }
}
