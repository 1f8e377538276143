//! The test of whether a move keeps a cluster connected.

use foldhash::HashSet;
use tightcut_linalg::Csr;

/// Maximum number of arcs that [`stays_connected`] visits.
const MAX_VISITED_ARCS: usize = 2000;
/// Initial capacity of the set of visited vertices.
const INITIAL_VISITED_CAPACITY: usize = 64;

/// Whether a bounded breadth-first search proves that the cluster of `v` stays connected when `v` is removed from it.
///
/// The search succeeds once it has reached all neighbors of `v` in that cluster. It fails if the queue runs empty
/// before that, or after `MAX_VISITED_ARCS` arcs.
#[cold]
pub fn stays_connected(adjacency: &Csr<f64>, labels: &[u32], v: usize) -> bool {
    let iter_cluster_neighbors = |u: usize| {
        let neighbors = adjacency.neighbors(u).iter().map(|&w| w as usize);
        neighbors.filter(move |&w| w != v && labels[w] == labels[v])
    };
    if iter_cluster_neighbors(v).nth(1).is_none() {
        return true;
    }
    if adjacency.row_range(v).len() > MAX_VISITED_ARCS {
        return false;
    }
    let mut unreached: HashSet<usize> = iter_cluster_neighbors(v).skip(1).collect();
    let mut queue: Vec<usize> = iter_cluster_neighbors(v).take(1).collect();
    let mut visited = HashSet::with_capacity_and_hasher(INITIAL_VISITED_CAPACITY, Default::default());
    visited.insert(queue[0]);
    let mut queue_head = 0;
    let mut visited_arc_count = 0;
    while queue_head < queue.len() && !unreached.is_empty() {
        let u = queue[queue_head];
        queue_head += 1;
        visited_arc_count += adjacency.row_range(u).len();
        if visited_arc_count > MAX_VISITED_ARCS {
            break;
        }
        for w in iter_cluster_neighbors(u) {
            if visited.insert(w) {
                unreached.remove(&w);
                queue.push(w);
            }
        }
    }
    unreached.is_empty()
}
