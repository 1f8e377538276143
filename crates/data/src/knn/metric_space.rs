//! A set of points with pairwise distances, which are computed from coordinates or read from a matrix.

use super::point_set::Points;
use tightcut_model::error::Result;

/// The input of a neighbor search.
#[derive(Clone, Debug)]
pub enum MetricSpace {
    /// Coordinates, with the Euclidean distance.
    Euclidean(Points),
    /// Precomputed distances.
    Precomputed {
        /// A square matrix of distances. The distance between two points is the smaller of their two entries. A sparse
        /// matrix lists the neighbors of each row, and its other entries are infinite.
        distances: Points,
        /// The row of `distances` for each point.
        rows: Vec<u32>,
    },
}

impl MetricSpace {
    /// Creates the space with one point for each row of the square matrix `distances`.
    pub fn from_distances(distances: Points) -> Self {
        let rows = (0..distances.len() as u32).collect();
        Self::Precomputed { distances, rows }
    }

    /// The number of points.
    pub fn point_count(&self) -> usize {
        match self {
            Self::Euclidean(points) => points.len(),
            Self::Precomputed { rows, .. } => rows.len(),
        }
    }

    /// The coordinate matrix or the distance matrix.
    pub(super) fn matrix(&self) -> &Points {
        match self {
            Self::Euclidean(points) => points,
            Self::Precomputed { distances, .. } => distances,
        }
    }

    /// Whether the space is a sparse distance matrix, so that only the distances to some neighbors are known.
    pub fn has_sparse_distances(&self) -> bool {
        matches!(self, Self::Precomputed { distances, .. } if distances.is_sparse())
    }

    /// Returns the squared distance between the points `u` and `v`.
    #[inline(always)]
    pub(super) fn compute_squared_distance(&self, u: usize, v: usize) -> f64 {
        match self {
            Self::Euclidean(points) => points.compute_squared_distance(u, points, v),
            Self::Precomputed { distances, rows } => {
                let u_row = rows[u] as usize;
                let v_row = rows[v] as usize;
                let get_distance = |row, column| distances.get_stored(row, column).unwrap_or(f64::INFINITY);
                get_distance(u_row, v_row).min(get_distance(v_row, u_row)).powi(2)
            }
        }
    }

    /// Returns the space of the points with the given `indices`, in that order.
    pub(super) fn select_points(&self, indices: &[u32]) -> Result<Self> {
        match self {
            Self::Euclidean(points) => Ok(Self::Euclidean(points.select_rows(indices))),
            Self::Precomputed { .. } => {
                let distances = indices.iter().flat_map(|&u| {
                    indices.iter().map(move |&v| self.compute_squared_distance(u as usize, v as usize).sqrt())
                });
                Ok(Self::from_distances(Points::new(distances.collect(), indices.len())?))
            }
        }
    }
}
