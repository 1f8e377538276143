//! Assignment of new points to existing clusters, by a weighted vote of their nearest neighbors.

use super::preprocessing::Preprocessor;
use tightcut_data::points::{Neighbours, Points};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph_settings::GraphSettings;
use tightcut_model::message::Nested;
use tightcut_model::{ensure, message};

/// A nearest-neighbor classifier that assigns new points to existing clusters.
///
/// A new point gets the cluster with the largest total weight among its nearest training points. The weight of a
/// neighbor is the reciprocal of its squared distance, so a training point keeps its cluster.
///
/// ```
/// use tightcut::{Predictor, points::Points};
///
/// let training_points = Points::new(vec![0.0, 1.0, 8.0, 9.0], 1)?;
/// let predictor = Predictor::new(training_points, vec![0, 0, 1, 1], &Default::default())?;
/// assert_eq!(predictor.predict(Points::new(vec![7.0, 2.0], 1)?)?, [1, 0]);
/// # Ok::<(), tightcut::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predictor {
    /// The training points, after preprocessing.
    training_points: Points,
    /// The cluster of each training point.
    labels: Vec<i32>,
    /// Number of features before preprocessing, which may add a column.
    feature_count: usize,
    /// Number of neighbors that vote.
    neighbor_count: usize,
    /// The transformation that was fitted to the training points.
    preprocessor: Preprocessor,
}

impl Predictor {
    /// Creates a predictor from training `points` and their cluster `labels`. `settings` determine the metric, the
    /// standardization and the number of neighbors.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `labels` does not have one label for each point, if a dense row is all zeros under the
    /// cosine metric, or if sparse points are too large to be standardized as a dense matrix.
    pub fn new(mut points: Points, labels: Vec<i32>, settings: &GraphSettings) -> Result<Self> {
        ensure!(
            labels.len() == points.len(),
            "there are {} labels for {} points: expected one for each point",
            labels.len(),
            points.len()
        );
        let feature_count = points.dimension();
        let neighbor_count = settings.voters().min(points.len());
        let preprocessor = Preprocessor::fit_transform(&mut points, settings)?;
        Ok(Self { training_points: points, labels, feature_count, neighbor_count, preprocessor })
    }

    /// Returns the cluster of each of `points`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `points` have a different number of features than the training points, if they are too
    /// large to convert to the storage format of those, if a dense row is all zeros under the cosine metric, or if a
    /// standardized coordinate is out of range.
    pub fn predict(&self, points: Points) -> Result<Vec<i32>> {
        ensure!(
            points.dimension() == self.feature_count,
            "invalid new points with {} features: expected {}, as in the clustered points",
            points.dimension(),
            self.feature_count
        );
        let mut queries = points.into_format_of(&self.training_points)?;
        self.preprocessor.transform(&mut queries)?;
        // Division by a small standard deviation of the training points can overflow.
        if self.preprocessor.is_standardizing()
            && let Err(error) = queries.validate()
        {
            return Err(Error::Invalid(message!("after standardising, {}", Nested(&error.message()))));
        }
        Ok(Neighbours::find_for_queries(&self.training_points, &queries, self.neighbor_count).vote(&self.labels))
    }
}
