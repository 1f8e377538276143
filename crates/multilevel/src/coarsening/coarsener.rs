//! The interface of the coarseners, and the order in which they visit vertices.

use rand::seq::SliceRandom;

use crate::level::Level;
use tightcut_model::clustering::Clustering;
use tightcut_model::random::SeededRng;

/// Number of consecutive vertices in a chunk of the visiting order.
const CHUNK_SIZE: usize = 2048;
/// Number of consecutive vertices that are shuffled among themselves, on a level with several chunks.
const SHUFFLE_WINDOW_SIZE: usize = 8;

/// The level that is to be coarsened.
pub(crate) struct CoarseningInput<'a> {
    /// The graph.
    pub(crate) level: &'a Level<'a>,
    /// The overlay block of each vertex. An aggregate must lie inside one. Empty if aggregates are unrestricted.
    pub(crate) overlay: &'a [u32],
    /// The number of arcs of the next finer level, if there is one.
    pub(crate) finer_arc_count: Option<usize>,
}

pub(crate) trait Coarsener {
    /// The aggregates that form the next coarser level, or `None` if coarsening ends at this level.
    fn compute_aggregates(&self, input: &CoarseningInput<'_>, rng: &mut SeededRng) -> Option<Clustering>;
}

/// A random permutation of `0..n`. Above [`CHUNK_SIZE`] vertices, it visits the chunks in random order and each chunk
/// in nearly ascending order, so that the hardware can prefetch.
pub(crate) fn create_chunked_random_order(n: usize, rng: &mut SeededRng) -> impl Iterator<Item = usize> + use<> {
    let mut chunks: Vec<usize> = (0..n.div_ceil(CHUNK_SIZE)).collect();
    chunks.shuffle(rng);
    let mut offsets: Vec<usize> = (0..n.min(CHUNK_SIZE)).collect();
    let window_size = if n <= CHUNK_SIZE { CHUNK_SIZE } else { SHUFFLE_WINDOW_SIZE };
    for window in offsets.chunks_mut(window_size) {
        window.shuffle(rng);
    }
    (0..chunks.len() * offsets.len())
        .map(move |position| chunks[position / CHUNK_SIZE] * CHUNK_SIZE + offsets[position % CHUNK_SIZE])
        .filter(move |&v| v < n)
}
