//! A stable counting sort of matrix entries.

use tightcut_linalg::{allocate_zeros, dispatch_simd};

use super::edge_buffer::{EdgeBuffer, EdgeSlice, count_entries};

/// Sorts the entries of `slices` into `bin_count` bins, and keeps their order within each bin.
///
/// `classify` maps an entry to its bin and to the item that is written to `output_items`. `output_weights` receives the
/// weights, and may be empty if all are 1. Returns the `bin_count + 1` offsets of the bins in the output.
#[inline(always)]
pub(super) fn sort_into_bins<T>(
    slices: &[EdgeSlice<'_>],
    bin_count: usize,
    classify: impl Fn([u32; 2]) -> (usize, T),
    output_items: &mut [T],
    output_weights: &mut [f64],
) -> Vec<u32> {
    let mut offsets = allocate_zeros::<u32>(bin_count + 1);
    // Each cursor holds the size of its bin, then the start, and finally the end, which is the offset of the next bin.
    let cursors = &mut offsets[1..];
    dispatch_simd(
        #[inline(always)]
        move || {
            for slice in slices {
                for &entry in slice.endpoints {
                    let (bin, _) = classify(entry);
                    cursors[bin] += 1;
                }
            }
            let mut bin_start = 0;
            for cursor in cursors.iter_mut() {
                let bin_size = std::mem::replace(cursor, bin_start);
                bin_start += bin_size;
            }
            for slice in slices {
                for (index, &entry) in slice.endpoints.iter().enumerate() {
                    let (bin, item) = classify(entry);
                    let position = cursors[bin] as usize;
                    cursors[bin] += 1;
                    output_items[position] = item;
                    if let Some(weight) = output_weights.get_mut(position) {
                        *weight = slice.weight(index);
                    }
                }
            }
        },
    );
    offsets
}

/// Entries that are grouped into bins.
pub(super) struct BinnedEntries {
    /// All entries, in the order of their bins.
    pub entries: EdgeBuffer,
    /// Bin b has the entries `offsets[b]..offsets[b + 1]`.
    offsets: Vec<u32>,
}

impl BinnedEntries {
    /// Runs [`sort_into_bins`] into a new buffer.
    #[inline(always)]
    pub fn new(slices: &[EdgeSlice<'_>], bin_count: usize, classify: impl Fn([u32; 2]) -> (usize, [u32; 2])) -> Self {
        let entry_count = count_entries(slices);
        let weight_count = if slices.iter().any(EdgeSlice::is_weighted) { entry_count } else { 0 };
        let weights = vec![0.0; weight_count];
        let mut entries = EdgeBuffer { endpoints: vec![[0; 2]; entry_count], weights, self_loop_count: 0 };
        let offsets = sort_into_bins(slices, bin_count, classify, &mut entries.endpoints, &mut entries.weights);
        Self { entries, offsets }
    }

    pub fn bin(&self, index: usize) -> EdgeSlice<'_> {
        self.entries.slice(self.offsets[index] as usize..self.offsets[index + 1] as usize)
    }
}
