//! Operations on a point set before the neighbor search: rescaling, standardization, normalization and deduplication.

use std::hash::{BuildHasher, Hash, Hasher};

use rayon::prelude::*;

use super::point_set::{Points, Values, with_values};
use tightcut_linalg::Real;
use tightcut_linalg::parallel::{ParallelTasks, map_indices};
use tightcut_model::clustering::Clustering;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::MAX_WEIGHT;
use tightcut_model::message::Parameter;

/// The squared difference of two coordinates below this magnitude may underflow.
const UNDERFLOW_THRESHOLD: f64 = 1e-130;
/// Rescaling raises the largest magnitude to at most 2 to this power.
const RESCALED_EXPONENT: i32 = 300;
/// Number of coordinates per parallel task in the check for underflow.
const VALUES_PER_TASK: usize = 1 << 16;

/// The mean and the standard deviation of one column.
#[derive(Clone, Copy, Debug)]
pub struct ColumnStatistics {
    /// The mean over all rows.
    pub mean: f64,
    /// The population standard deviation over all rows.
    pub standard_deviation: f64,
}

/// A row with the hash of its nonzero entries.
struct HashedRow {
    /// The hash of the columns and bit patterns of the nonzero entries.
    hash: u64,
    /// The row index.
    row: u32,
}

impl Points {
    /// Returns the power of two that scales the coordinates so that their squares do not underflow. It is 1 unless a
    /// nonzero coordinate is below [`UNDERFLOW_THRESHOLD`] in magnitude.
    #[doc(hidden)]
    pub fn compute_scale_factor(&self) -> f64 {
        let Values::F64(values) = &self.values else { return 1.0 };
        // The fold is branch-free and has no early exit, so that it vectorizes.
        let may_underflow = |chunk: &[f64]| {
            chunk
                .iter()
                .fold(false, |has_tiny, value| has_tiny | ((value.abs() < UNDERFLOW_THRESHOLD) & (*value != 0.0)))
        };
        if !values.chunks(VALUES_PER_TASK).map_parallel(may_underflow).contains(&true) {
            return 1.0;
        }
        let max_magnitude = values.iter().fold(0.0, |max, value| value.abs().max(max));
        let exponent = RESCALED_EXPONENT - max_magnitude.log2().ceil() as i32;
        2f64.powi(exponent.clamp(0, f64::MAX_EXP - 1))
    }

    /// Multiplies the coordinates by `factor`, which is a power of two, so the products are exact. Products outside the
    /// valid range are clamped to it.
    #[doc(hidden)]
    pub fn rescale(&mut self, factor: f64) {
        if factor == 1.0 {
            return;
        }
        let scale_value = |value: f64| (value * factor).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        let values =
            with_values!(&self.values, |values| values.par_iter().map(|value| scale_value(value.as_f64())).collect());
        self.values = Values::F64(values);
        self.scale_factor *= factor;
    }

    /// Returns the mean and the standard deviation of each column.
    #[doc(hidden)]
    pub fn compute_column_statistics(&self) -> Vec<ColumnStatistics> {
        let n = self.len() as f64;
        let mut means = vec![0.0; self.dimension];
        // Σ (x − mean)² for each column.
        let mut squared_deviation_sums = vec![0.0; self.dimension];
        if self.is_sparse() {
            // Σ (x − mean)² = n·mean² + Σ x·(x − 2·mean), and the last sum has terms only for the stored entries.
            self.triples().for_each(|(_, column, x)| means[column] += x / n);
            for (sum, mean) in squared_deviation_sums.iter_mut().zip(&means) {
                *sum = n * mean * mean;
            }
            self.triples().for_each(|(_, column, x)| squared_deviation_sums[column] += x * (x - 2.0 * means[column]));
        } else {
            // Welford's algorithm.
            for row in 0..self.len() {
                for (column, (mean, sum)) in means.iter_mut().zip(&mut squared_deviation_sums).enumerate() {
                    let x = self.get(row, column);
                    let deviation = x - *mean;
                    *mean += deviation / (row + 1) as f64;
                    *sum += deviation * (x - *mean);
                }
            }
        }
        means
            .into_iter()
            .zip(squared_deviation_sums)
            .map(|(mean, sum)| ColumnStatistics { mean, standard_deviation: (sum.max(0.0) / n).sqrt() })
            .collect()
    }

    /// Replaces each coordinate by its z-score under `column_statistics`. A column with a standard deviation of 0
    /// becomes 0. The points must be dense.
    #[doc(hidden)]
    pub fn standardize(&mut self, column_statistics: &[ColumnStatistics]) {
        self.scale_factor = 1.0;
        with_values!(&mut self.values, |values| values.par_chunks_mut(self.dimension).for_each(|row| {
            for (value, &ColumnStatistics { mean, standard_deviation }) in row.iter_mut().zip(column_statistics) {
                let z_score = if standard_deviation > 0.0 { (value.as_f64() - mean) / standard_deviation } else { 0.0 };
                *value = Real::from_f64(z_score);
            }
        }));
    }

    /// Scales each row to unit Euclidean norm.
    ///
    /// If a sparse matrix has all-zero rows, it gets an additional column in which those rows are 1, so that their
    /// cosine with every nonzero row is 0. An all-zero row in a dense matrix is an error.
    #[doc(hidden)]
    pub fn normalize_rows(&mut self) -> Result<()> {
        let is_zero_row = |&row: &usize| self.row_entries(row).all(|(_, value)| value == 0.0);
        if let Some(zero_row) = (0..self.len()).find(is_zero_row) {
            ensure!(
                self.is_sparse(),
                "row {} is all zeros, so its cosine distance is undefined; drop it or use {}",
                zero_row + 1,
                Parameter::Metric.with_value("euclidean")
            );
            let unit_entries = (0..self.len()).filter(is_zero_row).map(|row| (row, self.dimension, 1.0));
            *self = Self::from_sparse(self.len(), self.dimension + 1, self.triples().chain(unit_entries))?;
        }
        self.scale_factor = 1.0;
        for row in 0..self.len() {
            let range = self.row_range(row);
            with_values!(&mut self.values, |values| {
                let norm = values[range.clone()].iter().map(|value| value.as_f64().powi(2)).sum::<f64>().sqrt();
                for value in &mut values[range] {
                    *value = Real::from_f64(value.as_f64() / norm.max(f64::MIN_POSITIVE));
                }
            });
        }
        Ok(())
    }

    /// Groups identical rows. The groups are numbered in order of first appearance.
    #[doc(hidden)]
    pub fn group_identical_rows(&self) -> Clustering {
        let point_count = self.len();
        let get_nonzero_bits = |row: u32| {
            let nonzeros = self.row_entries(row as usize).filter(|&(_, value)| value != 0.0);
            nonzeros.map(|(column, value)| (column, value.to_bits()))
        };
        let hash_row = |row: usize| {
            let row = row as u32;
            let mut hasher = foldhash::fast::FixedState::default().build_hasher();
            get_nonzero_bits(row).for_each(|entry| entry.hash(&mut hasher));
            HashedRow { hash: hasher.finish(), row }
        };
        let compare_rows = |left: &HashedRow, right: &HashedRow| {
            left.hash.cmp(&right.hash).then_with(|| get_nonzero_bits(left.row).cmp(get_nonzero_bits(right.row)))
        };
        let mut hashed_rows: Vec<HashedRow> = map_indices(point_count, hash_row);
        hashed_rows.par_sort_unstable_by(compare_rows);
        let mut representatives = vec![0; point_count];
        for group in hashed_rows.chunk_by(|left, right| compare_rows(left, right).is_eq()) {
            for member in group {
                representatives[member.row as usize] = group[0].row;
            }
        }
        Clustering::from_labels(representatives, point_count)
    }
}
