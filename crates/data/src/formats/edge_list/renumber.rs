//! Listing the distinct integer ids of an edge list, and replacing them by vertex indices.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tightcut_linalg::allocate_zeros;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::graph::EdgeBuffer;

use crate::formats::input::count_entries;

/// Maximum ratio of the range of the ids to the number of edges for which an array is indexed by id. Sparser ids use a
/// hash table.
const MAX_RANGE_PER_EDGE: usize = 16;
/// Maximum number of parallel tasks that search for first appearances. Each has its own bit set over all ids.
const MAX_TASK_COUNT: usize = 8;
/// Number of ids that [`OrderedIdSet::insert_all`] filters into a stack buffer at a time.
const BATCH_SIZE: usize = 256;

/// Returns the distinct endpoints in `buffers`, in order of first appearance.
pub(super) fn list_by_first_appearance(buffers: &[EdgeBuffer]) -> Vec<u32> {
    // The bitwise OR of all ids is an upper bound on them, and is less than twice their maximum.
    let id_mask = buffers
        .iter()
        .map_parallel(|buffer| buffer.endpoints.as_flattened().iter().fold(0, |mask, &id| mask | id))
        .into_iter()
        .fold(0, |left, right| left | right);
    let id_range = id_mask as usize + 1;
    if id_range > MAX_RANGE_PER_EDGE * count_entries(buffers) {
        let mut seen = HashSet::default();
        let ids = buffers.iter().flat_map(|buffer| buffer.endpoints.as_flattened()).copied();
        return ids.filter(|&id| seen.insert(id)).collect();
    }
    // Each task finds the first appearances in consecutive buffers, and a short serial pass merges the results.
    let buffers_per_task = buffers.len().div_ceil(rayon::current_num_threads().min(MAX_TASK_COUNT)).max(1);
    let collect_ids = |buffers: &[EdgeBuffer]| {
        let mut set = OrderedIdSet::new(id_range);
        for buffer in buffers {
            set.insert_all(buffer.endpoints.as_flattened());
        }
        set
    };
    let mut task_sets = buffers.chunks(buffers_per_task).map_parallel(collect_ids).into_iter();
    let mut merged_set = task_sets.next().unwrap_or_default();
    for set in task_sets {
        merged_set.insert_all(&set.ids);
    }
    merged_set.ids
}

/// Returns `ids`, which must be distinct, in ascending order.
pub(super) fn sort_distinct_ids(ids: &[u32]) -> Vec<u32> {
    let (min, max) = ids.iter().fold((u32::MAX, 0), |(min, max), &id| (min.min(id), max.max(id)));
    let is_contiguous = min <= max && (max - min) as usize + 1 == ids.len();
    if is_contiguous {
        return (min..=max).collect();
    }
    let mut sorted_ids = ids.to_vec();
    sorted_ids.par_sort_unstable();
    sorted_ids
}

/// Replaces each endpoint in `buffers`, and each of `extra_ids`, by its index in `vertex_ids`.
pub(super) fn renumber_ids(buffers: &mut [EdgeBuffer], extra_ids: &mut [u32], vertex_ids: &[u32]) {
    let first_id = vertex_ids.first().copied().unwrap_or(0);
    let id_range = vertex_ids.iter().max().map_or(0, |&id| id as usize + 1);
    let are_consecutive = (first_id..).zip(vertex_ids).all(|(expected, &id)| id == expected);
    if are_consecutive {
        if first_id > 0 {
            map_ids(buffers, extra_ids, |id| id - first_id);
        }
    } else if id_range > MAX_RANGE_PER_EDGE * count_entries(buffers) {
        let indices: HashMap<u32, u32> = vertex_ids.iter().copied().zip(0..).collect();
        map_ids(buffers, extra_ids, |id| indices[&id]);
    } else {
        let mut indices = vec![0; id_range];
        for (index, &id) in (0..).zip(vertex_ids) {
            indices[id as usize] = index;
        }
        map_ids(buffers, extra_ids, |id| indices[id as usize]);
    }
}

/// Applies `map_id` to each endpoint in `buffers` and to each of `extra_ids`, in parallel.
fn map_ids(buffers: &mut [EdgeBuffer], extra_ids: &mut [u32], map_id: impl Fn(u32) -> u32 + Sync) {
    let endpoint_lists = buffers.iter_mut().map(|buffer| buffer.endpoints.as_flattened_mut());
    endpoint_lists.chain(extra_ids.chunks_mut(1 << 16)).for_each_parallel(|ids| {
        for id in ids {
            *id = map_id(*id);
        }
    });
}

/// A set of ids that keeps their insertion order.
#[derive(Default)]
struct OrderedIdSet {
    /// One membership bit for each possible id, which is compact enough to stay in the cache.
    bits: Vec<u32>,
    /// The members, in insertion order.
    ids: Vec<u32>,
}

impl OrderedIdSet {
    /// Creates an empty set for ids in `0..id_range`.
    fn new(id_range: usize) -> Self {
        Self { bits: allocate_zeros(id_range.div_ceil(32)), ids: Vec::new() }
    }

    fn insert_all(&mut self, ids: &[u32]) {
        let bits = &mut self.bits[..];
        let mut new_ids = [0; BATCH_SIZE];
        for batch in ids.chunks(BATCH_SIZE) {
            let mut new_count = 0;
            // This hot loop is branch-free: every id is stored, but the count advances only for a new one. The modulo
            // removes a bounds check.
            for &id in batch {
                let word = &mut bits[id as usize / 32];
                let mask = 1 << (id % 32);
                new_ids[new_count % BATCH_SIZE] = id;
                new_count += usize::from(*word & mask == 0);
                *word |= mask;
            }
            self.ids.extend_from_slice(&new_ids[..new_count]);
        }
    }
}
