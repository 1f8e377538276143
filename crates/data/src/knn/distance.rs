//! The squared Euclidean distance Σ (a_i − b_i)² between two rows, in `f64`.
//!
//! The dense and the sparse kernel add the terms in the same order, so the storage format does not change any bit of
//! the result: full chunks of [`LANE_COUNT`] columns are accumulated lane by lane, the lanes are reduced, and the
//! remaining columns (the tail) are added one at a time.

use std::hint::select_unpredictable;

use tightcut_linalg::{NONE, Real, array_from_fn, reduce_lanes};

/// Number of independent accumulators.
const LANE_COUNT: usize = 8;

/// The stored entries of one row of a sparse matrix.
pub(super) struct SparseRow<'a, T> {
    /// Column indices, in ascending order.
    pub columns: &'a [u32],
    /// The value in each of `columns`.
    pub values: &'a [T],
}

/// Returns the squared distance between two dense rows of equal length.
#[inline(always)]
pub(super) fn compute_dense_squared_distance<A: Real, B: Real>(a: &[A], b: &[B]) -> f64 {
    let (a_chunks, a_tail) = a.as_chunks::<LANE_COUNT>();
    let (b_chunks, b_tail) = b.as_chunks::<LANE_COUNT>();
    let square_difference = |a: A, b: B| (a.as_f64() - b.as_f64()) * (a.as_f64() - b.as_f64());
    let mut lane_sums = [0.0; LANE_COUNT];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        lane_sums = array_from_fn(|lane| lane_sums[lane] + square_difference(a[lane], b[lane]));
    }
    let chunk_sum = reduce_lanes(lane_sums, |left, right| left + right);
    a_tail.iter().zip(b_tail).fold(chunk_sum, |sum, (&a, &b)| sum + square_difference(a, b))
}

/// Returns the squared distance between two sparse rows of a matrix with `dimension` columns.
#[inline(never)]
pub(super) fn compute_sparse_squared_distance<A: Real, B: Real>(
    a: SparseRow<'_, A>,
    b: SparseRow<'_, B>,
    dimension: usize,
) -> f64 {
    let tail_start = dimension / LANE_COUNT * LANE_COUNT;
    // This merge is a hot loop with unpredictable comparisons, so it is branch-free. For that reason the lane sums and
    // the tail terms are the two rows of one array, which the loop indexes by a comparison.
    let mut accumulators = [[0.0; LANE_COUNT]; 2];
    let mut a_index = 0;
    let mut b_index = 0;
    while a_index < a.columns.len() || b_index < b.columns.len() {
        let a_column = a.columns.get(a_index).copied().unwrap_or(NONE);
        let b_column = b.columns.get(b_index).copied().unwrap_or(NONE);
        let column = a_column.min(b_column) as usize;
        let is_in_a = a_column <= b_column;
        let is_in_b = b_column <= a_column;
        let a_bits =
            select_unpredictable(is_in_a, a.values.get(a_index).map_or(0, |value| value.as_f64().to_bits()), 0);
        let b_bits =
            select_unpredictable(is_in_b, b.values.get(b_index).map_or(0, |value| value.as_f64().to_bits()), 0);
        let difference = f64::from_bits(a_bits) - f64::from_bits(b_bits);
        accumulators[usize::from(column >= tail_start)][column % LANE_COUNT] += difference.powi(2);
        a_index += usize::from(is_in_a);
        b_index += usize::from(is_in_b);
    }
    let [lane_sums, tail_terms] = accumulators;
    let chunk_sum = reduce_lanes(lane_sums, |left, right| left + right);
    tail_terms.iter().fold(chunk_sum, |sum, term| sum + term)
}
