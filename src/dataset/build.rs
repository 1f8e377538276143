//! The construction of a dataset from its inputs.

use super::alignment::{Alignment, align_inputs, find_common_vertex_weights};
use super::diagnostics::Diagnostics;
use super::fusion::{FusionResult, fuse_views};
use super::knn_graph::build_knn_graph;
use super::options::Building;
use super::rows::Dataset;
use super::views::{ViewData, add_file_context, create_views};
use tightcut_data::io::{Content, Input};
use tightcut_data::points::Points;
use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph_settings::{Connect, GraphSettings};
use tightcut_model::message::Parameter;
use tightcut_model::recipe::Fusion;
use tightcut_model::{ensure, message};

/// The fraction of the time limit after which the graph construction stops early or uses a cheaper approximation.
const BUILD_TIME_FRACTION: f64 = 0.6;
/// Plot positions keep their unit if their largest magnitude is in this range, which `f32` represents well.
const UNSCALED_EXTENT_RANGE: std::ops::Range<f64> = 1e-30..1e30;

impl Dataset {
    /// Builds the neighbor graph of `points`.
    ///
    /// # Errors
    ///
    /// The same as [`Self::build`] with the options of [`Building::new`].
    pub fn from_points(points: Points, settings: &GraphSettings) -> Result<Self> {
        Self::build(vec![Input::new("the points", Content::Points(points))], &Building::new(settings))
    }

    /// Builds the graph of one input, or the fused graph of several views of the same objects.
    ///
    /// ```
    /// use tightcut::io::{Content, Input};
    /// use tightcut::{Building, Dataset, Fusion, Settings};
    ///
    /// let (views, true_labels) = tightcut::points::gallery::moon_views(200, 0.15, 0);
    /// let inputs = views.map(|points| Input::new("view", Content::Points(points)));
    /// let graph_settings = Default::default();
    /// let options = Building { fusion: Some(Fusion::Snn), k: Some(2), ..Building::new(&graph_settings) };
    /// let solution = Dataset::build(inputs.into(), &options)?.solve(&Settings::new(2), &())?;
    /// assert!(tightcut::Agreement::between(&solution.labels, &true_labels)?.accuracy >= 0.99);
    /// # Ok::<(), tightcut::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`](crate::Error::Invalid) if `inputs` is empty, if the inputs cannot be aligned, if the
    ///   options are invalid or do not apply to the inputs, or if a forced exact search does not finish within the time
    ///   limit.
    /// - [`Error::Format`](crate::Error::Format) if the points of an input cannot be standardized or normalized, or if
    ///   there are fewer than `options.k` distinct points.
    /// - [`Error::Memory`](crate::Error::Memory) if the work would exceed `options.memory`.
    /// - [`Error::Cancelled`](crate::Error::Cancelled) if the observer cancels the work.
    pub fn build(mut inputs: Vec<Input>, options: &Building<'_>) -> Result<Self> {
        ensure!(!inputs.is_empty(), "there is no input: expected at least 1");
        let control = Control::new(options.observer, options.time_limit).with_time_fraction(BUILD_TIME_FRACTION);
        let mut diagnostics = Diagnostics::from_inputs(&inputs);
        let uses_shared_neighbors = options.graph.connect == Connect::Shared || options.fusion == Some(Fusion::Snn);
        if options.graph.shared.is_some() && !uses_shared_neighbors {
            diagnostics.add_warning(message!(
                "{} had no effect; it applies only to {} and {}",
                Parameter::Shared,
                Parameter::Connect.with_value("shared"),
                Parameter::Fusion.with_value("snn")
            ));
        }

        let row_count = inputs[0].rows();
        let Alignment { ids, ordering } = align_inputs(&mut inputs)?;
        let vertex_weights = find_common_vertex_weights(&inputs)?;
        let truth = inputs.iter_mut().find_map(|input| input.truth.take());
        let positions = match &inputs[0].content {
            Content::Points(points) if points.dimension() == 2 => Some(compute_plot_positions(points)),
            _ => None,
        };
        let (mut views, row_groups) = create_views(inputs, options.graph)?;
        if let ViewData::Space(space) = &views[0].data {
            let distinct_count = space.point_count();
            options
                .validate_distinct_count(distinct_count)
                .map_err(|error| add_file_context(&error, &views[0].name))?;
            diagnostics.report_duplicates(distinct_count, row_count);
        }

        let FusionResult { mut graph, labels, history } = if views.len() == 1 && options.fusion.is_none() {
            FusionResult::from_graph(match views.remove(0).data {
                ViewData::Graph(graph) => graph,
                ViewData::Space(space) => build_knn_graph(&space, options.graph, options, &control, &mut diagnostics)?,
            })
        } else {
            fuse_views(views, options, &control, &mut diagnostics)?
        };
        graph.ordering = ordering;
        if let Some(vertex_weights) = vertex_weights {
            graph.set_vertex_weights(vertex_weights)?;
        }
        let dataset = Self::from_graph(graph, row_groups, options, diagnostics)?;
        Ok(Self { ids, truth, positions, rounds: history, fusion_labels: labels, ..dataset })
    }
}

/// Converts two-dimensional points to single precision for plotting. They are shifted so that the first point is the
/// origin, and are scaled to a largest magnitude of 1 if that magnitude is outside [`UNSCALED_EXTENT_RANGE`].
fn compute_plot_positions(points: &Points) -> Vec<[f32; 2]> {
    let offsets = (0..points.len()).map(|row| [0, 1].map(|column| points.get(row, column) - points.get(0, column)));
    let extent = offsets.clone().flatten().fold(f64::MIN_POSITIVE, |extent, coordinate| coordinate.abs().max(extent));
    let unit = if UNSCALED_EXTENT_RANGE.contains(&extent) { 1.0 } else { extent };
    offsets.map(|offset| offset.map(|coordinate| (coordinate / unit) as f32)).collect()
}
