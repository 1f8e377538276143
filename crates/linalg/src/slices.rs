//! Vectorizable reductions over slices, and helpers that prepare slices for parallel tasks.

use crate::multivector::LANES;
use crate::scalar::{Real, array_from_fn};

/// Computes Σ `term(a[i], b[i])` with [`LANES`] independent accumulators, so that the loop vectorizes.
#[inline(always)]
pub fn sum_in_lanes<T: Real>(a: &[T], b: &[T], term: impl Fn(T, T) -> T) -> T {
    let (a_chunks, a_remainder) = a.as_chunks::<LANES>();
    let (b_chunks, b_remainder) = b.as_chunks::<LANES>();
    let mut lane_sums = [T::zero(); LANES];
    for (a_chunk, b_chunk) in a_chunks.iter().zip(b_chunks) {
        lane_sums = array_from_fn(|lane| lane_sums[lane] + term(a_chunk[lane], b_chunk[lane]));
    }
    let chunk_sum = reduce_lanes(lane_sums, |x, y| x + y);
    a_remainder.iter().zip(b_remainder).fold(chunk_sum, |sum, (&x, &y)| sum + term(x, y))
}

/// Reduces 8 lanes to one value with a binary tree of `combine` calls.
#[inline(always)]
pub fn reduce_lanes<T: Copy + Default>(lanes: [T; 8], combine: impl Fn(T, T) -> T) -> T {
    let pairs: [T; 4] = array_from_fn(|lane| combine(lanes[lane], lanes[lane + 4]));
    combine(combine(pairs[0], pairs[2]), combine(pairs[1], pairs[3]))
}

/// Computes the inner product of `a` and `b`.
#[inline(always)]
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    sum_in_lanes(a, b, |x, y| x * y)
}

/// Computes the squared Euclidean distance between `a` and `b`.
#[inline(always)]
pub fn squared_distance<T: Real>(a: &[T], b: &[T]) -> T {
    sum_in_lanes(a, b, |x, y| (x - y) * (x - y))
}

/// Splits `data` into consecutive subslices that end at the ascending indices `ends`, one for each parallel task.
pub fn split_at_ends<T>(mut data: &mut [T], ends: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let mut start = 0;
    let subslices = ends.into_iter().map(|end| {
        let (subslice, remainder) = std::mem::take(&mut data).split_at_mut(end - start);
        data = remainder;
        start = end;
        subslice
    });
    subslices.collect()
}

/// Allocates `length` zeros and writes each of them.
///
/// `vec![0; length]` maps its pages lazily. Reading such a page before writing it costs a second page fault, which
/// stalls every thread.
pub fn allocate_zeros<T: Copy + Default>(length: usize) -> Vec<T> {
    std::iter::repeat_n(std::hint::black_box(T::default()), length).collect()
}
