//! The scratch memory and the random stream of one task.

use crate::partitioned_graph::PartitionedGraph;
use crate::queue::VertexQueue;
use tightcut_linalg::allocate_zeros;
use tightcut_model::control::Control;
use tightcut_model::random::SeededRng;

/// What the algorithms of one V-cycle or repair reuse on all levels.
pub(crate) struct Workspace<'a> {
    /// The deadline and the cancellation of the run.
    pub(crate) control: Control<'a>,
    /// The task's random stream.
    pub(crate) rng: &'a mut SeededRng,
    /// The vertices from which moves start. It approximates the boundary of the partition.
    pub(crate) boundary: Vec<u32>,
    /// The vertices that have moved since `boundary` was updated.
    pub(crate) committed_moves: Vec<u32>,
    /// The priority queue of the running algorithm.
    pub(crate) queue: VertexQueue,
    /// A set of vertices, such as those that have moved in the current FM pass.
    pub(crate) marker: VertexMarker,
}

impl<'a> Workspace<'a> {
    /// A workspace for levels with at most `max_vertex_count` vertices.
    pub(crate) fn new(max_vertex_count: usize, control: Control<'a>, rng: &'a mut SeededRng) -> Self {
        Self {
            control,
            rng,
            boundary: Vec::new(),
            committed_moves: Vec::new(),
            queue: VertexQueue::new(max_vertex_count),
            marker: VertexMarker { timestamps: allocate_zeros(max_vertex_count), current_timestamp: 0 },
        }
    }

    /// Updates `boundary` around `committed_moves`, and clears those. It overwrites `marker`.
    pub(crate) fn update_boundary(&mut self, partition: &PartitionedGraph<'_>) {
        for v in self.committed_moves.drain(..) {
            self.boundary.push(v);
            self.boundary.extend(partition.level.adjacency.neighbors(v as usize));
        }
        self.marker.clear();
        self.boundary.retain(|&v| partition.is_on_boundary(v as usize) && self.marker.insert(v as usize));
    }
}

/// A set of vertices that is cleared in constant time. It must be cleared before its first use.
pub(crate) struct VertexMarker {
    /// The timestamp at which each vertex was last inserted.
    timestamps: Vec<u32>,
    /// The timestamp of the vertices that are in the set.
    current_timestamp: u32,
}

impl VertexMarker {
    pub(crate) fn clear(&mut self) {
        self.current_timestamp += 1;
    }

    /// Returns whether `v` was not in the set before.
    #[inline(always)]
    pub(crate) fn insert(&mut self, v: usize) -> bool {
        std::mem::replace(&mut self.timestamps[v], self.current_timestamp) != self.current_timestamp
    }

    #[inline(always)]
    pub(crate) fn contains(&self, v: usize) -> bool {
        self.timestamps[v] == self.current_timestamp
    }
}

/// The indices below `count`, until the run is aborted. Index 0 is always included, so that there is a result.
pub(crate) fn iter_attempts(count: usize, control: Control<'_>) -> impl Iterator<Item = usize> {
    (0..count).take_while(move |&index| index == 0 || !control.should_abort())
}
