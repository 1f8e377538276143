//! Parallel interning of the ids of an edge list whose ids are arbitrary text.
//!
//! The ids are partitioned into shards by their hash. Each shard's hash table then fits in the cache, and the shards
//! can be processed in parallel.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use tightcut_linalg::parallel::{ParallelTasks, map_indices};
use tightcut_model::graph::EdgeBuffer;

use super::renumber::{list_by_first_appearance, renumber_ids};

/// Number of shards.
const SHARD_COUNT: usize = 256;

/// The occurrences of ids from one chunk that hash to one shard, in file order.
#[derive(Default)]
struct ShardBuffer {
    /// The concatenated ids.
    text: Vec<u8>,
    /// The length of each id in bytes.
    lengths: Vec<u32>,
}

/// The edges of one chunk, with ids that are not interned yet.
#[derive(Default)]
pub(super) struct StringEdgeBuffer {
    /// The edges. Each endpoint is the index of its id's shard, modulo [`SHARD_COUNT`].
    edges: EdgeBuffer,
    /// The ids in each shard. It is empty until the first edge is added.
    shards: Vec<ShardBuffer>,
}

impl StringEdgeBuffer {
    /// Adds an edge, like [`EdgeBuffer::push`]. All buffers of one file must use the same `hasher`.
    #[inline(always)]
    pub fn push(&mut self, ids: [&[u8]; 2], weight: f64, hasher: &RandomState) -> Result<(), String> {
        self.shards.resize_with(SHARD_COUNT, ShardBuffer::default);
        let [source_shard, target_shard] = ids.map(|id| {
            let shard = hasher.hash_one(id) as usize % SHARD_COUNT;
            self.shards[shard].text.extend_from_slice(id);
            self.shards[shard].lengths.push(id.len() as u32);
            shard
        });
        // Different ids in the same shard must get different endpoints, or the edge would count as a self-loop.
        let is_collision = source_shard == target_shard && ids[0] != ids[1];
        self.edges.push(source_shard, if is_collision { target_shard + SHARD_COUNT } else { target_shard }, weight)
    }
}

/// The result of interning one shard.
struct InternedShard<'a> {
    /// The distinct ids in the shard.
    ids: Vec<&'a [u8]>,
    /// For each chunk, the index in `ids` of each occurrence.
    chunk_indices: Vec<Vec<u32>>,
}

/// Interns one shard, given its buffer from each chunk.
fn intern_shard<'a>(shard_buffers: impl Iterator<Item = &'a ShardBuffer>) -> InternedShard<'a> {
    let mut indices_by_id = HashMap::default();
    let mut ids = Vec::new();
    let mut chunk_indices = Vec::new();
    for buffer in shard_buffers {
        let mut text = &buffer.text[..];
        let intern_next_id = |&length: &u32| {
            let (id, rest) = text.split_at(length as usize);
            text = rest;
            *indices_by_id.entry(id).or_insert_with(|| {
                ids.push(id);
                ids.len() as u32 - 1
            })
        };
        chunk_indices.push(buffer.lengths.iter().map(intern_next_id).collect());
    }
    InternedShard { ids, chunk_indices }
}

/// Returns the distinct ids in order of first appearance, preceded by the edges with indices into that list as
/// endpoints.
pub(super) fn intern_ids(chunks: Vec<StringEdgeBuffer>) -> (Vec<EdgeBuffer>, Vec<Vec<u8>>) {
    let (mut buffers, chunk_shards): (Vec<_>, Vec<_>) =
        chunks.into_iter().filter(|chunk| !chunk.shards.is_empty()).map(|chunk| (chunk.edges, chunk.shards)).unzip();
    let shards: Vec<InternedShard<'_>> = (0..SHARD_COUNT)
        .map_parallel(|shard| intern_shard(chunk_shards.iter().map(|shard_buffers| &shard_buffers[shard])));

    // The endpoints first become indices into the concatenation of all shards.
    let mut ids = Vec::with_capacity(shards.iter().map(|shard| shard.ids.len()).sum());
    let mut shard_offsets = Vec::with_capacity(SHARD_COUNT);
    for shard in &shards {
        shard_offsets.push(ids.len() as u32);
        ids.extend_from_slice(&shard.ids);
    }
    buffers.iter_mut().enumerate().for_each_parallel(|(chunk, buffer)| {
        let mut cursors: Vec<_> = shards.iter().map(|shard| shard.chunk_indices[chunk].iter()).collect();
        for endpoint in buffer.endpoints.as_flattened_mut() {
            let shard = *endpoint as usize % SHARD_COUNT;
            *endpoint = shard_offsets[shard] + cursors[shard].next().expect("each endpoint has an id in its shard");
        }
    });

    let appearance_order = list_by_first_appearance(&buffers);
    renumber_ids(&mut buffers, &mut [], &appearance_order);
    (buffers, map_indices(appearance_order.len(), |rank| ids[appearance_order[rank] as usize].to_vec()))
}
