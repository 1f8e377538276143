//! The plots on the HTML page: the clusters, the spectrum, the progress of the run, and the evidence for k.

use super::Report;
use super::chart::{self, ScatterPoint, Series};
use super::page::{CaptionedSvg, MAX_CLUSTER_COUNT};
use super::text::format_number;
use tightcut_model::partition::find_max_weight_matching;

/// Maximum number of evenly spaced rows in a scatter plot.
const MAX_SAMPLE_SIZE: usize = 2500;
/// Number of additional rows in a scatter plot. They are divided equally among the clusters, so that small ones are
/// visible.
const STRATIFIED_SAMPLE_SIZE: usize = 200;
/// Maximum number of bound estimates in the progress plot.
const MAX_ESTIMATE_COUNT: usize = 200;

/// A row that the scatter plots show.
struct SampledRow {
    /// The row index.
    row: usize,
    /// Its coordinates in the plot.
    position: [f32; 2],
    /// The index of its final cluster.
    cluster_index: usize,
}

impl Report<'_> {
    /// The positions of the rows, if the input is two-dimensional points.
    fn input_positions(&self) -> Option<&[[f32; 2]]> {
        self.dataset?.positions.as_deref()
    }

    /// Returns the input position of `row`, or else its entries in the second and third eigenvectors.
    fn get_plot_position(&self, row: usize) -> Option<[f32; 2]> {
        if let Some(positions) = self.input_positions() {
            return positions.get(row).copied();
        }
        let embedding = self.solution.embedding.as_ref()?;
        let column_count = embedding.values.len();
        if column_count < 3 {
            return None;
        }
        embedding.rows.get(row * column_count + 1..)?.first_chunk().copied()
    }

    /// Selects every `stride`-th row and the first rows of each cluster, except those without a finite position.
    fn sample_rows(&self, cluster_labels: &[i32], stride: usize) -> Vec<SampledRow> {
        let mut member_counts = vec![0; cluster_labels.len()];
        let mut sample = Vec::new();
        for (row, label) in self.solution.labels.iter().enumerate() {
            let Ok(cluster_index) = cluster_labels.binary_search(label) else { continue };
            member_counts[cluster_index] += 1;
            let is_early_member = member_counts[cluster_index] * cluster_labels.len() <= STRATIFIED_SAMPLE_SIZE;
            if (row % stride == 0 || is_early_member)
                && let Some(position) = self.get_plot_position(row)
                && position.iter().all(|coordinate| coordinate.is_finite())
            {
                sample.push(SampledRow { row, position, cluster_index });
            }
        }
        sample
    }

    /// Plots the clusters of plain spectral clustering, if they are available, and the final clusters. `cluster_labels`
    /// has the distinct labels in ascending order.
    pub(super) fn plot_clusters(&self, cluster_labels: &[i32]) -> Vec<CaptionedSvg> {
        let solution = self.solution;
        let k = cluster_labels.len();
        let stride = solution.labels.len().div_ceil(MAX_SAMPLE_SIZE);
        let sample = self.sample_rows(cluster_labels, stride);
        if sample.is_empty() {
            return Vec::new();
        }
        let has_input_positions = self.input_positions().is_some();
        let subject = if has_input_positions { "The points" } else { "The second and third eigenvectors" };
        let sample_remark = if stride > 1 { format!(" (a sample of {})", sample.len()) } else { String::new() };
        let plot_sample = |coloring: &str, cut: f64, get_cluster_index: &dyn Fn(&SampledRow) -> usize| {
            let points: Vec<ScatterPoint> = sample
                .iter()
                .map(|sampled| ScatterPoint { position: sampled.position, cluster_index: get_cluster_index(sampled) })
                .collect();
            let caption = format!("{subject}{sample_remark}, {coloring}: cut {}.", format_number(cut));
            (caption, chart::render_scatter_plot(&points, has_input_positions))
        };
        let mut plots = Vec::new();
        if let Some(spectral_labels) = &solution.spectral_labels
            && let Some(spectral_cut) = solution.spectral_cut
            && spectral_labels.len() == solution.labels.len()
            && k <= MAX_CLUSTER_COUNT
        {
            // Each spectral cluster gets the marker of the final cluster to which a maximum-overlap matching assigns
            // it.
            let get_spectral_cluster =
                |sampled: &SampledRow| usize::try_from(spectral_labels[sampled.row]).unwrap_or(0).min(k - 1);
            let cluster_pairs = sample.iter().map(|sampled| (get_spectral_cluster(sampled), sampled.cluster_index));
            let (_, matching) = find_max_weight_matching(k, k, cluster_pairs);
            let get_matched_cluster = |sampled: &SampledRow| matching[get_spectral_cluster(sampled)];
            plots.push(plot_sample("by plain spectral clustering", spectral_cut, &get_matched_cluster));
        }
        plots.push(plot_sample("by final cluster", solution.cut, &|sampled| sampled.cluster_index));
        plots
    }

    /// Plots the contrast of each k, if k was selected from at least two candidates.
    pub(super) fn plot_contrasts(&self) -> Option<CaptionedSvg> {
        let contrasts = &self.solution.choice.as_ref()?.contrasts;
        if contrasts.len() < 2 {
            return None;
        }
        let series = Series::from_points("", contrasts.iter().map(|&(k, contrast)| (k as f64, contrast)));
        let caption = "The contrast of each k: the factor by which the worst cluster gets worse with k + 1 clusters.";
        Some((caption.into(), chart::render_line_chart(&[series], "k", "contrast")))
    }

    /// Plots the stability of each candidate against its number of clusters, if at least two were measured.
    pub(super) fn plot_stabilities(&self) -> Option<CaptionedSvg> {
        let candidates = &self.solution.choice.as_ref()?.stabilities;
        if candidates.len() < 2 {
            return None;
        }
        let create_series = |name: &str, is_modularity: bool| {
            let members = candidates.iter().filter(|candidate| candidate.resolution.is_some() == is_modularity);
            Series::from_points(name, members.map(|candidate| (candidate.k as f64, candidate.stability)))
        };
        let mut series = vec![create_series("modularity", true), create_series("NCut", false)];
        series.retain(|series| !series.points.is_empty());
        let caption =
            "The stability of each candidate: its adjusted Rand index with the partitions of perturbed graphs.";
        Some((caption.into(), chart::render_line_chart(&series, "k", "stability")))
    }

    /// Plots the lowest eigenvalues, if the solution has its embedding.
    pub(super) fn plot_spectrum(&self) -> Option<CaptionedSvg> {
        let eigenvalues = &self.solution.embedding.as_ref()?.values;
        let points = eigenvalues.iter().enumerate().map(|(index, &eigenvalue)| (index as f64 + 1.0, eigenvalue));
        let caption = "The lowest eigenvalues. The first k determine the spectral bound, and a large gap after the \
                       k-th supports this choice of k.";
        Some((caption.into(), chart::render_line_chart(&[Series::from_points("", points)], "index", "eigenvalue")))
    }

    /// Plots the best cut and the estimate of the bound over time, if the dual ascent ran.
    pub(super) fn plot_progress(&self) -> Option<CaptionedSvg> {
        let solution = self.solution;
        let cuts = &solution.trace.cuts;
        let estimates = &solution.trace.estimates;
        let &(end_time, _) = estimates.last()?;
        // The best cut is a step function: each value holds until the next one, and the last until the end of the
        // ascent.
        let mut cut_points = Vec::new();
        for (index, &(time, cut)) in cuts.iter().enumerate() {
            let next_time = cuts.get(index + 1).map_or(time.max(end_time), |&(next_time, _)| next_time);
            cut_points.extend([(time, cut), (next_time, cut)]);
        }
        let sampled_estimates = estimates.iter().step_by(estimates.len().div_ceil(MAX_ESTIMATE_COUNT));
        let bound_points = sampled_estimates.map(|&(time, estimate)| (time, estimate.max(0.0)));
        let series =
            [Series::from_points("bound (estimate)", bound_points), Series::from_points("best cut", cut_points)];
        let caption = "The best cut and the estimated lower bound over time. Only the final bound is proved.";
        let y_label =
            if solution.resolution.is_some() { "1 − modularity".into() } else { solution.objective.to_string() };
        Some((caption.into(), chart::render_line_chart(&series, "seconds", &y_label)))
    }
}
