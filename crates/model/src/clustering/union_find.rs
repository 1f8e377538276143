//! Union-find (disjoint sets) on a plain parent array.
//!
//! `parents[i] == i` marks a root. A caller merges two sets by making one root the parent of the other, and so chooses
//! which element represents the union.

/// The root of the set that contains `element`. It compresses the path by path halving.
#[inline]
pub fn find_root(parents: &mut [u32], mut element: usize) -> usize {
    while parents[element] as usize != element {
        parents[element] = parents[parents[element] as usize];
        element = parents[element] as usize;
    }
    element
}
