//! The table that compares several partitioning methods.

use super::Report;
use super::text::{Table, format_number, format_percentage};
use tightcut_model::control::Status;
use tightcut_model::solution::Solution;
use tightcut_solver::Entry;

/// The statistics of one method over its runs. The field names are JSON keys.
#[derive(serde::Serialize)]
pub(crate) struct MethodSummary {
    /// The name of the method.
    pub method: String,
    /// The mean cut, or `None` if the method found no feasible partition.
    cut: Option<f64>,
    /// The minimum cut.
    cut_lowest: Option<f64>,
    /// The maximum cut.
    cut_highest: Option<f64>,
    /// The sample standard deviation of the cut, if there are at least two runs.
    cut_deviation: Option<f64>,
    /// 1 − bound / mean cut, if there is a bound and all runs are feasible.
    gap: Option<f64>,
    /// The mean size of the smallest cluster.
    smallest: Option<f64>,
    /// The mean size of the largest cluster.
    largest: Option<f64>,
    /// The running time in seconds, if it was measured.
    seconds: Option<f64>,
    /// The mean accuracy, if the true classes are known.
    accuracy: Option<f64>,
    /// The mean normalized mutual information, if the true classes are known.
    nmi: Option<f64>,
    /// The mean adjusted Rand index, if the true classes are known.
    ari: Option<f64>,
    /// Number of runs.
    runs: usize,
}

/// A column of the comparison table.
struct Column {
    /// The header cell.
    name: &'static str,
    /// Returns the cell of a method, or `None` if it is empty.
    format_cell: fn(&MethodSummary) -> Option<String>,
}

/// The columns of the comparison table, in order.
const COLUMNS: [Column; 10] = [
    Column { name: "method", format_cell: |summary| Some(summary.method.clone()) },
    Column { name: "cut", format_cell: |summary| Some(summary.cut.map_or("infeasible".into(), format_number)) },
    Column { name: "std. dev.", format_cell: |summary| summary.cut_deviation.map(format_standard_deviation) },
    Column { name: "gap", format_cell: |summary| summary.gap.map(format_percentage) },
    Column { name: "smallest", format_cell: |summary| summary.smallest.map(format_mean_size) },
    Column { name: "largest", format_cell: |summary| summary.largest.map(format_mean_size) },
    Column { name: "seconds", format_cell: |summary| summary.seconds.map(format_three_decimals) },
    Column { name: "accuracy", format_cell: |summary| summary.accuracy.map(format_three_decimals) },
    Column { name: "NMI", format_cell: |summary| summary.nmi.map(format_three_decimals) },
    Column { name: "ARI", format_cell: |summary| summary.ari.map(format_three_decimals) },
];

fn format_standard_deviation(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:.1e}") }
}

/// Formats a mean cluster size. From 10 on, it is rounded to an integer.
fn format_mean_size(size: f64) -> String {
    format_number(if size < 10.0 { size } else { size.round() })
}

fn format_three_decimals(value: f64) -> String {
    format!("{value:.3}")
}

/// Returns the mean of `values`, or `None` if there are none.
fn compute_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

/// Returns the sample standard deviation of `values`, or `None` if there are fewer than two.
fn compute_standard_deviation(values: &[f64]) -> Option<f64> {
    if values.len() < 2 {
        return None;
    }
    let mean = compute_mean(values.iter().copied())?;
    let squared_deviation_sum: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squared_deviation_sum / (values.len() - 1) as f64).sqrt())
}

impl Report<'_> {
    fn summarize_method(&self, entry: &Entry) -> MethodSummary {
        let cuts: Vec<f64> = entry.runs.iter().map(|run| run.cut).collect();
        let mean_cut = compute_mean(cuts.iter().copied());
        let is_feasible = entry.runs.iter().all(|run| run.status != Status::Infeasible);
        let gap = match (mean_cut, self.solution.bound()) {
            (Some(cut), Some(bound)) if is_feasible => Some(if cut == 0.0 { 0.0 } else { 1.0 - bound / cut }),
            _ => None,
        };
        let compute_mean_extreme_size = |select_extreme: fn(f64, f64) -> f64| {
            let find_extreme_size =
                |run: &Solution| run.clusters.iter().map(|cluster| cluster.size).reduce(select_extreme);
            compute_mean(entry.runs.iter().filter_map(find_extreme_size))
        };
        let run_metrics: Vec<_> = entry.runs.iter().filter_map(|run| self.compute_metrics(&run.labels)).collect();
        MethodSummary {
            method: entry.name.clone(),
            cut: mean_cut,
            cut_lowest: cuts.iter().copied().reduce(f64::min),
            cut_highest: cuts.iter().copied().reduce(f64::max),
            cut_deviation: compute_standard_deviation(&cuts),
            gap,
            smallest: compute_mean_extreme_size(f64::min),
            largest: compute_mean_extreme_size(f64::max),
            seconds: entry.seconds,
            accuracy: compute_mean(run_metrics.iter().map(|metrics| metrics.accuracy)),
            nmi: compute_mean(run_metrics.iter().map(|metrics| metrics.nmi)),
            ari: compute_mean(run_metrics.iter().map(|metrics| metrics.ari)),
            runs: entry.runs.len(),
        }
    }

    /// Returns the statistics of each method, or none if the report has no comparison.
    pub(crate) fn summarize_methods(&self) -> Vec<MethodSummary> {
        let Some(comparison) = self.comparison else { return Vec::new() };
        comparison.entries.iter().map(|entry| self.summarize_method(entry)).collect()
    }

    /// Formats the comparison as a table with one row for each method. Columns without any value are omitted.
    pub(crate) fn build_comparison_table(&self) -> Table {
        let summaries = self.summarize_methods();
        let has_values = |column: &&Column| summaries.iter().any(|summary| (column.format_cell)(summary).is_some());
        let columns: Vec<&Column> = COLUMNS.iter().filter(has_values).collect();
        let format_row = |summary: &MethodSummary| {
            columns.iter().map(|column| (column.format_cell)(summary).unwrap_or_default()).collect()
        };
        Table {
            header: columns.iter().map(|column| column.name.to_string()).collect(),
            rows: summaries.iter().map(format_row).collect(),
        }
    }
}
