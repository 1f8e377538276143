//! The transformation of points before a neighbor search, which a predictor must repeat on new points.

use tightcut_data::points::{ColumnStatistics, Points};
use tightcut_model::error::Result;
use tightcut_model::graph_settings::{GraphSettings, Metric};

/// Rescaling against underflow, optional standardization, and normalization for the cosine metric, in that order.
#[derive(Clone, Debug)]
pub(super) struct Preprocessor {
    /// The power of two by which the coordinates are multiplied.
    scale_factor: f64,
    /// The statistics of the rescaled training points, or `None` if the columns are not standardized.
    column_statistics: Option<Vec<ColumnStatistics>>,
    /// The metric. For [`Metric::Cosine`], the rows are normalized.
    metric: Metric,
}

impl Preprocessor {
    /// Fits the transformation to `points`, and applies it to them. Standardization makes sparse points dense.
    pub fn fit_transform(points: &mut Points, settings: &GraphSettings) -> Result<Self> {
        let scale_factor = points.compute_scale_factor();
        points.rescale(scale_factor);
        if settings.standardize && points.is_sparse() {
            *points = points.to_dense()?;
        }
        let column_statistics = settings.standardize.then(|| points.compute_column_statistics());
        let preprocessor = Self { scale_factor, column_statistics, metric: settings.metric };
        preprocessor.transform_rescaled(points)?;
        Ok(preprocessor)
    }

    /// Applies the transformation to `points`, which must have the storage format of the transformed training points.
    pub fn transform(&self, points: &mut Points) -> Result<()> {
        points.rescale(self.scale_factor);
        self.transform_rescaled(points)
    }

    /// Whether the columns are standardized.
    pub fn is_standardizing(&self) -> bool {
        self.column_statistics.is_some()
    }

    /// Applies the steps that follow the rescaling.
    fn transform_rescaled(&self, points: &mut Points) -> Result<()> {
        if let Some(column_statistics) = &self.column_statistics {
            points.standardize(column_statistics);
        }
        if self.metric == Metric::Cosine {
            points.normalize_rows()?;
        }
        Ok(())
    }
}
