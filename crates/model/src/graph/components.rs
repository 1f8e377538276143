//! Connected components.

use tightcut_linalg::Csr;

use crate::clustering::Clustering;
use crate::clustering::union_find::find_root;

/// The connected components of the subgraph with the edges (u, v) for which `includes_edge(u, v)` holds. They are
/// numbered in the order of their lowest vertices.
pub fn find_components(adjacency: &Csr<f64>, includes_edge: impl Fn(usize, usize) -> bool) -> Clustering {
    find_components_by_arc(adjacency, |u, v, _| includes_edge(u, v))
}

/// As [`find_components`], but `includes_arc(u, v, entry)` also receives the index of the entry in `adjacency`.
#[doc(hidden)]
pub fn find_components_by_arc(adjacency: &Csr<f64>, includes_arc: impl Fn(usize, usize, usize) -> bool) -> Clustering {
    let vertex_count = adjacency.row_count();
    // A union-find forest in which no parent has a higher index than its child.
    let mut parents: Vec<u32> = (0..vertex_count as u32).collect();
    for u in 0..vertex_count {
        let mut root = u;
        for (entry, v) in adjacency.row_range(u).zip(adjacency.neighbors(u).iter().map(|&v| v as usize)) {
            if v < u && includes_arc(u, v, entry) {
                let neighbor_root = find_root(&mut parents, v);
                parents[root.max(neighbor_root)] = root.min(neighbor_root) as u32;
                root = root.min(neighbor_root);
            }
        }
    }
    // Parents precede their children, so one ascending pass points every vertex at its root.
    for u in 0..vertex_count {
        parents[u] = parents[parents[u] as usize];
    }
    Clustering::from_labels(parents, vertex_count)
}
