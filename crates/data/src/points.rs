//! Point sets, and the settings that turn them into nearest-neighbor graphs.
//!
//! ```
//! use tightcut::points::{GraphSettings, gallery};
//!
//! let (points, true_labels) = gallery::moons(300, 0.05, 2, 0.5, 1);
//! let dataset = tightcut::Dataset::from_points(points, &GraphSettings::default())?;
//! let solution = tightcut::solve(&dataset.graph, &tightcut::Settings::new(2))?;
//! let row_labels = dataset.spread(&solution.labels);
//! assert_eq!(tightcut::Agreement::between(&row_labels, &true_labels)?.accuracy, 1.0);
//! # Ok::<(), tightcut::Error>(())
//! ```

pub use crate::knn::generators as gallery;
pub use crate::knn::point_set::Points;
pub use tightcut_model::graph_settings::{Connect, GraphSettings, Kernel, Metric, Width};

// The Python binding uses this module.
#[doc(hidden)]
pub use crate::knn::shards;

// `tightcut::Dataset` and `tightcut::Predictor` use these items.
#[doc(hidden)]
pub use crate::knn::{
    component_links::DistanceSource, edge_list::EdgeList, knn_result::KnnResult, metric_space::MetricSpace,
    preprocessing::ColumnStatistics, search::Neighbours, silhouette::compute_mean_silhouette,
};
