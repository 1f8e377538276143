//! Formats results as text for a terminal.

use comfy_table::{CellAlignment, presets};
use serde_json::Value;

use super::terminal::sanitize_text;
use crate::report::{Report, Table, format_number};
use tightcut_model::control::Status;
use tightcut_model::solution::Solution;
use tightcut_proof::objective::Objective;

/// Maximum number of clusters whose sizes and objective terms are listed individually.
const MAX_LISTED_CLUSTERS: usize = 20;
/// Width of the column of metric values, in characters.
const VALUE_COLUMN_WIDTH: usize = 13;

/// One line of the summary: an objective value or a bound.
struct MetricLine {
    /// The text of the first column.
    name: &'static str,
    /// `None` if the metric was not computed, in which case the line is omitted.
    value: Option<f64>,
    /// The text after the value.
    remark: String,
}

/// Formats `table` without borders. All columns but the first are right-aligned.
pub(super) fn format_table(table: &Table) -> String {
    let mut text_table = comfy_table::Table::new();
    text_table.load_style(presets::NOTHING).set_header(&table.header);
    for row in &table.rows {
        text_table.add_row(row.iter().map(|cell| sanitize_text(cell)).collect::<Vec<_>>());
    }
    for column in text_table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    text_table.trim_fmt()
}

/// Formats the summary of a solution. `json` is the JSON object of `report`, with the total time of the command.
pub(super) fn format_solution(input_name: &str, report: &Report<'_>, solution: &Solution, json: &Value) -> String {
    let mut lines = vec![format!(
        "{}: {} vertices, {} edges; {} with k = {}\n",
        sanitize_text(input_name),
        json["vertices"],
        json["edges"],
        solution.objective,
        solution.clusters.len()
    )];
    let metrics = match solution.modularity().zip(solution.resolution) {
        Some((modularity, resolution)) => list_modularity_metrics(solution, modularity, resolution),
        None => list_cut_metrics(solution),
    };
    lines.extend(format_metrics(&metrics));
    lines.push(format!("\n{}", report.verdict()));
    lines.extend(report.decisions());

    let sizes: Vec<f64> = solution.clusters.iter().map(|cluster| cluster.size).collect();
    lines.push(format!("Cluster sizes: {}", format_cluster_values(&sizes)));
    if matches!(solution.objective, Objective::Cheeger | Objective::Ncheeger | Objective::AsymmetricCheeger) {
        let terms: Vec<f64> = solution.clusters.iter().map(|cluster| cluster.term).collect();
        lines.push(format!("Cluster terms: {}", format_cluster_values(&terms)));
    }
    lines.extend(format_agreement(json));
    lines.extend(format_explanation(report));

    let termination = match solution.status {
        Status::TimeLimit => "Stopped at the time limit after",
        Status::Interrupted => "Interrupted after",
        Status::Unproved => "A proof reached its work limit, so the bound is the last one proved. Done in",
        _ => "Done in",
    };
    lines.push(format!("{termination} {:.2} s.", json["seconds"]["total"].as_f64().unwrap_or(0.0)));
    lines.join("\n")
}

/// The solver minimizes 1 − modularity, so its lower bounds give upper bounds on the modularity.
fn list_modularity_metrics(solution: &Solution, modularity: f64, resolution: f64) -> Vec<MetricLine> {
    let scope =
        if solution.size_limits.is_some() { "proved, for any k within the size limits" } else { "proved, for any k" };
    let create_bound_line = |name, lower_bound: Option<f64>| MetricLine {
        name,
        value: lower_bound.map(|bound| 1.0 - bound),
        remark: scope.into(),
    };
    vec![
        MetricLine { name: "modularity", value: Some(modularity), remark: format!("at resolution {resolution}") },
        create_bound_line("tightened upper bound", solution.tightened_bound),
        create_bound_line("spectral upper bound", solution.spectral_bound),
    ]
}

fn list_cut_metrics(solution: &Solution) -> Vec<MetricLine> {
    let create_cut_line = |name, value| MetricLine { name, value, remark: String::new() };
    let create_bound_line = |name, value: Option<f64>| {
        let remark = match value {
            Some(bound) if solution.cut > 0.0 => {
                // Rounding down to 0.1% never overstates what is proved.
                let percent = (1000.0 * bound / solution.cut).floor() / 10.0;
                format!("proved; {percent:.1}% of the cut")
            }
            _ => String::new(),
        };
        MetricLine { name, value, remark }
    };
    vec![
        create_cut_line("spectral clustering", solution.spectral_cut),
        create_cut_line("subspace refinement", solution.subspace_cut),
        create_cut_line("cut", Some(solution.cut)),
        create_bound_line("tightened bound", solution.tightened_bound),
        create_bound_line("spectral bound", solution.spectral_bound),
    ]
}

/// Formats each metric that has a value as one line, in aligned columns.
fn format_metrics(metrics: &[MetricLine]) -> Vec<String> {
    let name_width = metrics.iter().map(|metric| metric.name.len()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for MetricLine { name, value, remark } in metrics {
        if let Some(value) = value {
            let line = format!("  {name:<name_width$}  {:<VALUE_COLUMN_WIDTH$}{remark}", format_number(*value));
            lines.push(line.trim_end().to_owned());
        }
    }
    lines
}

/// Lists the value of each cluster, or only their range if there are more than [`MAX_LISTED_CLUSTERS`].
fn format_cluster_values(values: &[f64]) -> String {
    if values.len() <= MAX_LISTED_CLUSTERS {
        return values.iter().map(|&value| format_number(value)).collect::<Vec<_>>().join(" ");
    }
    let min = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
    let max = values.iter().copied().reduce(f64::max).unwrap_or(0.0);
    format!("from {} to {}", format_number(min), format_number(max))
}

/// Formats the agreement with the ground-truth classes, if `json` contains it.
fn format_agreement(json: &Value) -> Option<String> {
    let accuracy = json["accuracy"].as_f64()?;
    let purity = json["purity"].as_f64()?;
    let nmi = json["nmi"].as_f64()?;
    let ari = json["ari"].as_f64()?;
    Some(format!("Against the ground truth: accuracy {accuracy:.3}, purity {purity:.3}, NMI {nmi:.3}, ARI {ari:.3}"))
}

/// Formats the description of each cluster. The result is empty if `report` has no explanation.
fn format_explanation(report: &Report<'_>) -> Vec<String> {
    let format_detail = |text: String| format!("  {}", sanitize_text(text.trim_end()));
    let mut lines = Vec::new();
    for description in report.build_cluster_cards() {
        lines.push(format!("\n{}: {}", description.heading, description.statistics));
        for (title, items) in &description.feature_lists {
            lines.push(format_detail(format!("{title}: {}", items.join(", "))));
        }
        for (id, text) in &description.members {
            lines.push(format_detail(format!("- {id} {text}")));
        }
    }
    lines
}

/// Formats the table of a sweep. `entries` has the JSON object of each k, including its contrast and its eigengap.
pub(super) fn format_sweep(entries: &[Value]) -> String {
    let format_cell = |value: Option<f64>| value.map_or("-".into(), format_number);
    let mut table = Table::new(&["k", "objective", "cut", "smallest", "contrast", "eigengap"]);
    for entry in entries {
        let mut objective = entry["objective"].as_str().unwrap_or_default().to_owned();
        let has_added_size_limits = !entry["unlimited_cut"].is_null();
        if has_added_size_limits {
            objective += ", limited";
        }
        let min_size = entry["sizes"].as_array().into_iter().flatten().filter_map(Value::as_f64).reduce(f64::min);
        table.rows.push(vec![
            format_cell(entry["k"].as_f64()),
            objective,
            format_cell(entry["cut"].as_f64()),
            format_cell(min_size),
            format_cell(entry["contrast"].as_f64()),
            format_cell(entry["eigengap"].as_f64()),
        ]);
    }
    format!("{}\n\nThe results below are for the selected k.\n\n", format_table(&table))
}
