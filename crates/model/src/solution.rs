//! The result of a run.

use tightcut_proof::objective::Objective;

use crate::certificate::Certificate;
use crate::control::{Stage, Status};
use crate::message::Message;
use crate::partition::Cluster;

/// The maximum relative gap 1 − bound/cut at which a cut is reported as optimal.
pub const OPTIMAL_GAP: f64 = 1e-3;

/// The spectral embedding of all vertices.
#[derive(Clone, Debug)]
pub struct Coordinates {
    /// The Ritz value (approximate eigenvalue) of each column, in ascending order from 0.
    pub values: Vec<f64>,
    /// The matrix M^-½ Y in row-major order, with one row per vertex. Y has the eigenvectors, and M is the diagonal
    /// matrix of the masses, scaled to a total of 1. The first column is constant. A vertex without mass has a row of
    /// zeros.
    pub rows: Vec<f32>,
}

impl Coordinates {
    /// The rows as a matrix, with a column for each of `values`. An incomplete last row is omitted, and without
    /// `values` the matrix is empty.
    pub fn matrix(&self) -> faer::MatRef<'_, f32> {
        let column_count = self.values.len();
        let row_count = self.rows.len().checked_div(column_count).unwrap_or(0);
        faer::MatRef::from_row_major_slice(&self.rows[..row_count * column_count], row_count, column_count)
    }
}

/// The convergence history of the cut and the bound, as `(seconds since the start, value)` pairs.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The best cut after each stage.
    pub cuts: Vec<(f64, f64)>,
    /// The dual ascent's estimates of the lower bound, which are not proved.
    pub estimates: Vec<(f64, f64)>,
}

/// The evidence for an automatically selected number of clusters k.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Choice {
    /// Each candidate k with its *contrast*: the factor by which the conductance of the worst cluster increases from k
    /// to k + 1 clusters.
    pub contrasts: Vec<(usize, f64)>,
    /// The partitions whose stability was measured, by ascending number of clusters.
    pub stabilities: Vec<CandidateStability>,
    /// The stability of the selected partition, or `None` if no partition was stable or the time ran out.
    pub stability: Option<f64>,
    /// Whether the contrast of the selected k is higher than chance gives, that is, its clusters are well separated.
    pub stands_out: bool,
    /// Whether k was selected by contrast. Otherwise it is the number of communities that modularity finds.
    pub is_by_contrast: bool,
    /// The number of clusters that the evidence favors, if a range or a constraint made k the nearest allowed value.
    pub preferred_k: Option<usize>,
    /// Whether the time limit cut the selection short, so that some evidence is missing.
    pub is_incomplete: bool,
}

/// The stability of one candidate in the selection of k.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct CandidateStability {
    /// The number of clusters.
    pub k: usize,
    /// The resolution if the partition maximizes modularity, or `None` if it minimizes NCut.
    pub resolution: Option<f64>,
    /// The mean adjusted Rand index with the partitions of randomly perturbed copies of the graph.
    pub stability: f64,
}

/// A partition with its objective value, its proved lower bounds and the statistics of the run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Solution {
    /// The objective that was minimized.
    pub objective: Objective,
    /// The cluster of each vertex, or −1 for an isolated vertex that an objective based on degrees excludes.
    pub labels: Vec<i32>,
    /// The objective value of `labels`.
    pub cut: f64,
    /// The lower bound from the Laplacian's eigenvalues, if it was requested.
    pub spectral_bound: Option<f64>,
    /// The lower bound from the dual ascent, if it was requested. It is at least the spectral bound.
    pub tightened_bound: Option<f64>,
    /// The statistics of each cluster, indexed by label.
    pub clusters: Vec<Cluster>,
    /// The `(minimum, maximum)` allowed cluster size, if there were size limits.
    pub size_limits: Option<(f64, f64)>,
    /// Each cluster's target fraction of the total size. Empty without
    /// [`Settings::targets`](crate::settings::Settings::targets).
    pub targets: Vec<f64>,
    /// The [communication volume](crate::graph::Graph::communication_volume), with a cost of 1 for each vertex.
    pub communication_volume: u64,
    /// The unconstrained cut, if [`Objective::Auto`] added size limits. All other fields refer to the problem with
    /// those limits.
    pub unlimited_cut: Option<f64>,
    /// Number of vertices in outlier groups, such as tiny components, which [`Objective::Auto`] kept from forming
    /// clusters. If there are any, `size_limits` has the minimum size under which the bounds hold.
    pub outlier_count: usize,
    /// The resolution, if the objective is modularity.
    pub resolution: Option<f64>,
    /// The evidence for k, if it was selected automatically.
    pub choice: Option<Choice>,
    /// The termination status.
    pub status: Status,
    /// The cut of plain spectral clustering, if that stage ran.
    pub spectral_cut: Option<f64>,
    /// The labels of plain spectral clustering, if that stage ran.
    pub spectral_labels: Option<Vec<i32>>,
    /// The cut after subspace refinement, if that stage ran.
    pub subspace_cut: Option<f64>,
    /// The final value of the softmax relaxation in subspace refinement. It is **not** a lower bound.
    pub relaxed_value: Option<f64>,
    /// The spectral embedding, with [`Settings::keep_embedding`](crate::settings::Settings::keep_embedding).
    pub embedding: Option<Coordinates>,
    /// The certificate, with [`Settings::keep_certificate`](crate::settings::Settings::keep_certificate), if a bound
    /// was requested.
    pub certificate: Option<Certificate>,
    /// The duration of each stage in seconds, in the order in which the stages first ran.
    pub seconds: Vec<(Stage, f64)>,
    /// The cut and the bound over time.
    pub trace: Trace,
    /// Diagnostic messages about this result, one sentence each.
    pub notes: Vec<Message>,
}

impl Solution {
    /// A solution for `objective` that has no result yet.
    #[doc(hidden)]
    pub fn new(objective: Objective) -> Self {
        Self { objective, ..Self::default() }
    }

    /// The best lower bound, if any was requested.
    pub fn bound(&self) -> Option<f64> {
        self.tightened_bound.or(self.spectral_bound)
    }

    /// The modularity, which is 1 − cut, if that is the objective.
    pub fn modularity(&self) -> Option<f64> {
        self.resolution.map(|_| 1.0 - self.cut)
    }

    /// The relative optimality gap 1 − bound/cut, or 0 if the cut is 0. It is `None` for infeasible labels, and for a
    /// nonzero cut without a bound.
    pub fn gap(&self) -> Option<f64> {
        if self.status == Status::Infeasible {
            return None;
        }
        if self.cut == 0.0 { Some(0.0) } else { self.bound().map(|bound| 1.0 - bound / self.cut) }
    }

    /// Estimates the memory of the solution, in bytes.
    #[doc(hidden)]
    pub fn estimate_bytes(&self) -> f64 {
        let label_count = self.labels.len() + self.spectral_labels.as_ref().map_or(0, Vec::len);
        let coordinate_count = self.embedding.as_ref().map_or(0, |embedding| embedding.rows.len());
        let certificate_bytes = self.certificate.as_ref().map_or(0, Certificate::estimate_bytes);
        (size_of::<i32>() * label_count + size_of::<f32>() * coordinate_count + certificate_bytes) as f64
    }

    /// The edge cut: the total weight of the edges between clusters.
    pub fn edge_cut(&self) -> f64 {
        self.clusters.iter().map(|cluster| cluster.cut).sum::<f64>() / 2.0
    }

    /// The imbalance: the maximum over the clusters of size / target size, minus 1. Without targets, the target size is
    /// the average cluster size.
    pub fn imbalance(&self) -> f64 {
        let total_size: f64 = self.clusters.iter().map(|cluster| cluster.size).sum();
        let average_size = total_size / self.clusters.len() as f64;
        let get_target_size = |j: usize| self.targets.get(j).map_or(average_size, |fraction| fraction * total_size);
        let ratios = self.clusters.iter().enumerate().map(|(j, cluster)| cluster.size / get_target_size(j));
        if total_size > 0.0 { ratios.fold(0.0, f64::max) - 1.0 } else { 0.0 }
    }
}
