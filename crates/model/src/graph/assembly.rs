//! Assembly of a symmetric adjacency matrix from lists of directed entries.
//!
//! The rows are divided into *bands*, which are ranges small enough to fit in the cache and are processed in parallel.
//!
//! 1. Each entry (u, v) is *folded* into the lower triangle, as `[max(u, v), 2·min(u, v) + (1 if u > v, else 0)]`, and
//!    binned by the band of its row. The lowest bit of the second number keeps the direction.
//! 2. Each band sorts its entries and merges the duplicates, which gives its part of the lower triangle.
//! 3. The lower triangle and its transpose are scattered into the rows of the matrix, which come out sorted.
//!
//! All sorts are stable, so duplicates are summed in input order on any number of threads.

use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{Csr, split_at_ends};

use super::adjacency::Graph;
use super::counting_sort::{BinnedEntries, sort_into_bins};
use super::edge_buffer::{EdgeBuffer, EdgeSlice, count_entries, pack_pair};
use super::presorted::try_build_presorted;
use crate::error::{Error, Result};
use crate::{ensure, message};

/// The maximum number of vertices in a graph.
pub const MAX_VERTICES: usize = 200_000_000;
/// The maximum number of entries that a graph may be built from.
pub const MAX_EDGES: usize = 1_000_000_000;
/// Maximum number of vertices in excess of two per entry. These are necessarily isolated.
const MAX_ISOLATED_VERTICES: usize = 10_000_000;
/// Target number of entries in a band.
const ENTRIES_PER_BAND: usize = 12_000;
/// Maximum target number of bands.
const MAX_BAND_COUNT: usize = 512;
/// Lower limit of the maximum digit width of the radix sort, in bits.
const MIN_DIGIT_BITS: u32 = 6;
/// Upper limit of the digit width of the radix sort, in bits.
const MAX_DIGIT_BITS: u32 = 12;
/// Maximum relative difference between the weights of (u, v) and (v, u) that counts as a rounding error.
const SYMMETRY_TOLERANCE: f64 = 1e-6;

impl Graph {
    /// Builds a graph on the vertices `0..vertex_count` from entries `(u, v, weight)`.
    ///
    /// Entries of weight 0 are dropped, and duplicates of an ordered pair are summed. The weight of an edge is then the
    /// maximum over its two directions. An entry `(u, u, weight)` is a [self-loop](Self::self_loops).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if
    ///
    /// - an endpoint is not below `vertex_count`;
    /// - a weight is negative, not finite, or above [`MAX_WEIGHT`](super::MAX_WEIGHT);
    /// - there are more than [`MAX_VERTICES`] vertices or [`MAX_EDGES`] entries;
    /// - `vertex_count` exceeds twice the number of entries by more than 10 million.
    pub fn from_edges(vertex_count: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Result<Self> {
        let edges = edges.into_iter();
        let mut buffer = EdgeBuffer::with_capacity_for(&edges)?;
        for (u, v, weight) in edges {
            ensure!(u.max(v) < vertex_count, "invalid edge ({u}, {v}): expected vertex indices in 0..{vertex_count}");
            buffer.push(u, v, weight).map_err(|reason| Error::Invalid(message!("edge ({u}, {v}): {reason}")))?;
        }
        Ok(EdgeBuffer::assemble(vertex_count, vec![buffer])?.graph)
    }
}

/// The result of [`EdgeBuffer::assemble`].
pub struct AssembledGraph {
    /// The symmetrized graph.
    pub graph: Graph,
    /// The number of vertex pairs whose two directions differ by more than a rounding error.
    pub asymmetric_pair_count: usize,
}

impl EdgeBuffer {
    /// An empty buffer with capacity for the size hint of `entries`, or an error if that exceeds [`MAX_EDGES`].
    pub fn with_capacity_for(entries: &impl Iterator) -> Result<Self> {
        let (entry_count, _) = entries.size_hint();
        validate_entry_count(entry_count)?;
        Ok(Self::with_capacity(entry_count))
    }

    /// Builds the graph of the entries in `buffers`, by the rules of [`Graph::from_edges`].
    pub fn assemble(vertex_count: usize, buffers: Vec<Self>) -> Result<AssembledGraph> {
        ensure!(vertex_count <= MAX_VERTICES, "invalid vertex count {vertex_count}: expected at most {MAX_VERTICES}");
        let entry_count: usize = buffers.iter().map(|buffer| buffer.endpoints.len()).sum();
        validate_entry_count(entry_count)?;
        ensure!(
            vertex_count <= MAX_ISOLATED_VERTICES + 2 * entry_count,
            "{vertex_count} vertices with {entry_count} edges would leave over {MAX_ISOLATED_VERTICES} isolated, \
             which is the limit; check the header"
        );
        if let Some(adjacency) = try_build_presorted(vertex_count, &buffers) {
            return Ok(AssembledGraph { graph: Graph::from_adjacency(adjacency), asymmetric_pair_count: 0 });
        }
        let self_loops = sum_self_loops(vertex_count, &buffers);
        let layout = BandLayout::new(vertex_count, entry_count);
        let folded_chunks: Vec<BinnedEntries> =
            buffers.into_iter().map_parallel(|buffer| fold_entries(&buffer, layout)).into_iter().flatten().collect();
        let bands: Vec<Band> =
            (0..layout.band_count).map_parallel(|band_index| Band::new(&folded_chunks, band_index, layout));
        drop(folded_chunks);
        let graph = Graph { self_loops, ..Graph::from_adjacency(join_bands(&bands, layout)) };
        Ok(AssembledGraph { graph, asymmetric_pair_count: bands.iter().map(|band| band.asymmetric_pair_count).sum() })
    }
}

/// The division of the rows into bands of equal length.
#[derive(Clone, Copy)]
struct BandLayout {
    /// The number of rows.
    vertex_count: usize,
    /// A band has 2^`row_bits` rows. The last one may have fewer.
    row_bits: u32,
    /// The number of bands.
    band_count: usize,
}

impl BandLayout {
    fn new(vertex_count: usize, entry_count: usize) -> Self {
        let target_band_count = (entry_count / ENTRIES_PER_BAND).clamp(1, MAX_BAND_COUNT);
        let row_bits = (vertex_count / target_band_count).next_power_of_two().ilog2();
        Self { vertex_count, row_bits, band_count: vertex_count.div_ceil(1 << row_bits) }
    }

    /// Maps each entry of `slice` by `transform`, and bins the results by the band of their row.
    #[inline(always)]
    fn bin_by_band(self, slice: EdgeSlice<'_>, transform: impl Fn([u32; 2]) -> [u32; 2]) -> BinnedEntries {
        let row_bits = self.row_bits;
        BinnedEntries::new(&[slice], self.band_count, move |entry| {
            let [row, column] = transform(entry);
            ((row >> row_bits) as usize, [row, column])
        })
    }
}

/// One band of the lower triangle.
struct Band {
    /// The entries `[row, column]` with `row > column`, sorted and without duplicates.
    lower_triangle: EdgeBuffer,
    /// The same entries as `[column, row]`, binned by the band of `column`.
    transposed: BinnedEntries,
    /// The number of these pairs whose two directions differ by more than [`SYMMETRY_TOLERANCE`].
    asymmetric_pair_count: usize,
}

impl Band {
    fn new(folded_chunks: &[BinnedEntries], band_index: usize, layout: BandLayout) -> Self {
        let slices: Vec<EdgeSlice<'_>> = folded_chunks.iter().map(|chunk| chunk.bin(band_index)).collect();
        let (lower_triangle, asymmetric_pair_count) = match sort_band(&slices, layout) {
            Some(sorted) => merge_duplicates(&[sorted.entries.as_slice()]),
            None => merge_duplicates(&slices),
        };
        let transposed = layout.bin_by_band(lower_triangle.as_slice(), |[row, column]| [column, row]);
        Self { lower_triangle, transposed, asymmetric_pair_count }
    }
}

fn validate_entry_count(entry_count: usize) -> Result<()> {
    ensure!(entry_count <= MAX_EDGES, "invalid edge count {entry_count}: expected at most {MAX_EDGES}");
    Ok(())
}

/// The total weight of the entries `(u, u)` for each vertex u, or `None` if all totals are 0.
fn sum_self_loops(vertex_count: usize, buffers: &[EdgeBuffer]) -> Option<Vec<f64>> {
    let mut totals = None;
    for slice in buffers.iter().filter(|buffer| buffer.self_loop_count > 0).map(EdgeBuffer::as_slice) {
        for (index, &[u, v]) in slice.endpoints.iter().enumerate() {
            if u == v && slice.weight(index) > 0.0 {
                totals.get_or_insert_with(|| vec![0.0; vertex_count])[u as usize] += slice.weight(index);
            }
        }
    }
    totals
}

/// Folds each chunk of `buffer` into the lower triangle, and bins it by band.
fn fold_entries(buffer: &EdgeBuffer, layout: BandLayout) -> Vec<BinnedEntries> {
    let fold_entry = |[u, v]: [u32; 2]| [u.max(v), 2 * u.min(v) + u32::from(u > v)];
    buffer.split_into_chunks().into_iter().map_parallel(|chunk| layout.bin_by_band(chunk, fold_entry))
}

/// Sorts the folded entries of one band by row and column, with a least-significant-digit radix sort. Returns `None` if
/// they are already sorted.
fn sort_band(slices: &[EdgeSlice<'_>], layout: BandLayout) -> Option<BinnedEntries> {
    let iter_entries = || slices.iter().flat_map(|slice| slice.endpoints);
    if iter_entries().is_sorted_by_key(|&entry| pack_pair(entry) / 2) {
        return None;
    }
    let max_digit_bits = count_entries(slices).ilog2().clamp(MIN_DIGIT_BITS, MAX_DIGIT_BITS);
    let is_sorted_by_column = iter_entries().is_sorted_by_key(|&[_, folded_column]| folded_column / 2);
    let column_bits = if is_sorted_by_column { 0 } else { layout.vertex_count.next_power_of_two().ilog2() };
    let mut sorted: Option<BinnedEntries> = None;
    // In a packed entry, bit 0 is the direction, the column starts at bit 1, and the row starts at bit 32.
    for (first_bit, bit_count) in [(1, column_bits), (32, layout.row_bits)] {
        let pass_count = bit_count.div_ceil(max_digit_bits);
        for pass in 0..pass_count {
            let start_bit = first_bit + bit_count * pass / pass_count;
            let end_bit = first_bit + bit_count * (pass + 1) / pass_count;
            let digit_mask = (1 << (end_bit - start_bit)) - 1;
            let classify = move |entry: [u32; 2]| ((pack_pair(entry) >> start_bit) as usize & digit_mask, entry);
            let previous_output = sorted.as_ref().map(|sorted| [sorted.entries.as_slice()]);
            let input = previous_output.as_ref().map_or(slices, |output| output);
            sorted = Some(BinnedEntries::new(input, digit_mask + 1, classify));
        }
    }
    sorted
}

/// Sums the duplicates in each direction among sorted folded entries, and keeps the larger sum of each pair. Drops
/// zeros and the diagonal. Also returns the number of asymmetric pairs.
fn merge_duplicates(slices: &[EdgeSlice<'_>]) -> (EdgeBuffer, usize) {
    let mut merged = EdgeBuffer::with_capacity(count_entries(slices));
    let mut asymmetric_pair_count = 0;
    let mut emit_pair = |[row, column]: [u32; 2], upper_sum: f64, lower_sum: f64| {
        let weight = if upper_sum > lower_sum { upper_sum } else { lower_sum };
        if row != column && weight > 0.0 {
            merged.push_unchecked([row, column], weight);
            // Branch-free: this is the inner loop.
            asymmetric_pair_count += usize::from((upper_sum - lower_sum).abs() > SYMMETRY_TOLERANCE * weight);
        }
    };
    let mut current_pair = [0; 2];
    // The total weight of the current pair's entries that were given in the upper and in the lower triangle.
    let mut upper_sum = 0.0;
    let mut lower_sum = 0.0;
    for slice in slices {
        for (index, &[row, folded_column]) in slice.endpoints.iter().enumerate() {
            let pair = [row, folded_column / 2];
            if pair != current_pair {
                emit_pair(current_pair, upper_sum, lower_sum);
                current_pair = pair;
                upper_sum = 0.0;
                lower_sum = 0.0;
            }
            // Branch-free, since the direction is unpredictable.
            let lower_weight = slice.weight(index) * f64::from(folded_column % 2);
            upper_sum += slice.weight(index) - lower_weight;
            lower_sum += lower_weight;
        }
    }
    emit_pair(current_pair, upper_sum, lower_sum);
    merged.endpoints.shrink_to_fit();
    merged.weights.shrink_to_fit();
    (merged, asymmetric_pair_count)
}

/// Builds the symmetric matrix from the `bands` of its lower triangle and their transposes.
fn join_bands(bands: &[Band], layout: BandLayout) -> Csr<f64> {
    // The entries in the rows of a band. Within each row they come in the order of their columns.
    let iter_slices = |band_index: usize| {
        let upper_triangle = bands[band_index..].iter().map(move |band| band.transposed.bin(band_index));
        std::iter::once(bands[band_index].lower_triangle.as_slice()).chain(upper_triangle)
    };
    let mut band_offsets = vec![0];
    for band_index in 0..bands.len() {
        let band_length: usize = iter_slices(band_index).map(|slice| slice.endpoints.len()).sum();
        band_offsets.push(band_offsets[band_index] + band_length);
    }
    let entry_count = band_offsets[bands.len()];
    let is_weighted = bands.iter().any(|band| band.lower_triangle.as_slice().is_weighted());
    let mut offsets = vec![0; layout.vertex_count + 1];
    let mut columns = vec![0; entry_count];
    let mut values = vec![0.0; if is_weighted { entry_count } else { 0 }];
    let band_ends = band_offsets[1..].iter().copied();
    let column_chunks = split_at_ends(&mut columns, band_ends.clone());
    let value_chunks = split_at_ends(&mut values, band_ends.map(|end| if is_weighted { end } else { 0 }));
    let band_outputs = offsets[1..].chunks_mut(1 << layout.row_bits).zip(column_chunks).zip(value_chunks);
    band_outputs.enumerate().for_each_parallel(|(band_index, ((row_ends, columns), values))| {
        let first_row = band_index << layout.row_bits;
        let classify = move |[row, column]: [u32; 2]| (row as usize - first_row, column);
        let slices: Vec<EdgeSlice<'_>> = iter_slices(band_index).collect();
        let local_offsets = sort_into_bins(&slices, row_ends.len(), classify, columns, values);
        let band_start = band_offsets[band_index] as u32;
        for (row_end, local_end) in row_ends.iter_mut().zip(&local_offsets[1..]) {
            *row_end = band_start + local_end;
        }
    });
    if is_weighted { Csr { offsets, columns, values } } else { Csr::from_pattern(offsets, columns) }
}
