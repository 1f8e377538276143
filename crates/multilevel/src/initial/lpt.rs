//! Multiway number partitioning by the longest-processing-time (LPT) rule: each item, by descending size, goes to the
//! lightest block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The contents of a block. It is ordered by size, then by item count, then by index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BlockLoad {
    /// The bits of the non-negative total size, which sort as the size does.
    size_bits: u64,
    /// Number of items.
    item_count: usize,
    /// The index of the block.
    block: u32,
}

/// A block below `k` for each of the `sizes`. With at least `k` items, no block is empty.
pub(crate) fn assign_lpt(sizes: &[f64], k: usize) -> Vec<u32> {
    let mut items: Vec<usize> = (0..sizes.len()).collect();
    items.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let mut loads: BinaryHeap<_> =
        (0..k as u32).map(|block| Reverse(BlockLoad { size_bits: 0, item_count: 0, block })).collect();
    let mut labels = vec![0; sizes.len()];
    for item in items {
        if let Some(mut top) = loads.peek_mut() {
            let Reverse(lightest) = &mut *top;
            labels[item] = lightest.block;
            lightest.size_bits = (f64::from_bits(lightest.size_bits) + sizes[item]).to_bits();
            lightest.item_count += 1;
        }
    }
    labels
}
