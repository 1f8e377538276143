//! Reports on a solution: JSON, SVG charts and a self-contained HTML page.
//!
//! ```
//! use tightcut::report::Report;
//!
//! let graph = tightcut::graph::gallery::cycle(24);
//! let solution = tightcut::solve(&graph, &tightcut::Settings::new(3))?;
//! let report = Report::new("a cycle", &graph, &solution);
//! assert_eq!(report.json()["sizes"], serde_json::json!([8, 8, 8]));
//! assert!(report.html().contains("<svg"));
//! # Ok::<(), tightcut::Error>(())
//! ```

pub(crate) mod chart;
mod cluster_cards;
mod comparison;
mod json;
pub(crate) mod page;
mod plots;
mod summary;
mod text;

pub(crate) use text::{Table, format_number};

use crate::dataset::{Dataset, Explanation};
use tightcut_model::graph::Graph;
use tightcut_model::message::{Mention, Wording};
use tightcut_model::partition::Agreement;
use tightcut_model::solution::Solution;
use tightcut_solver::Comparison;

/// A solution, with the context that is needed to present it.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The name of the input.
    title: &'a str,
    /// The graph that was partitioned.
    graph: &'a Graph,
    /// The solution. Its labels are for the rows of `dataset` if there is one, and for the vertices of `graph`
    /// otherwise.
    solution: &'a Solution,
    /// The source of the ids, the plot positions and the true classes.
    dataset: Option<&'a Dataset>,
    /// The comparison whose best solution is `solution`.
    comparison: Option<&'a Comparison>,
    /// The summaries of the clusters.
    explanation: Option<&'a Explanation>,
    /// Formats the parameter names in the notes.
    parameter_formatter: Wording,
}

impl<'a> Report<'a> {
    /// Creates the report on a `solution` for `graph`. `title` is the name of the input.
    pub fn new(title: &'a str, graph: &'a Graph, solution: &'a Solution) -> Self {
        Self {
            title,
            graph,
            solution,
            dataset: None,
            comparison: None,
            explanation: None,
            parameter_formatter: Mention::in_rust,
        }
    }

    /// Creates the report on a `solution` for the rows of `dataset`, which provides the ids, the plot positions and the
    /// true classes.
    pub fn of_dataset(title: &'a str, dataset: &'a Dataset, solution: &'a Solution) -> Self {
        Self { dataset: Some(dataset), ..Self::new(title, &dataset.graph, solution) }
    }

    /// Creates the report on a `comparison` for the rows of `dataset`.
    pub fn of_comparison(title: &'a str, dataset: &'a Dataset, comparison: &'a Comparison) -> Self {
        Self { comparison: Some(comparison), ..Self::of_dataset(title, dataset, &comparison.best) }
    }

    /// Sets the function that formats the parameter names in the notes, for example as command-line flags.
    pub fn worded(self, parameter_formatter: Wording) -> Self {
        Self { parameter_formatter, ..self }
    }

    /// Sets the cluster summaries that the report includes.
    pub fn explained(self, explanation: Option<&'a Explanation>) -> Self {
        Self { explanation, ..self }
    }

    /// Returns the notes of the solution, with formatted parameter names.
    fn format_notes(&self) -> Vec<String> {
        self.solution.notes.iter().map(|note| note.worded(self.parameter_formatter)).collect()
    }

    /// Compares `labels` with the true classes. Returns `None` if those are unknown or cannot be compared with
    /// `labels`.
    fn compute_metrics(&self, labels: &[i32]) -> Option<Agreement> {
        Agreement::between(labels, self.dataset?.truth.as_ref()?).ok()
    }
}
