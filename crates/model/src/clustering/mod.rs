//! Assignments of vertices or matrix rows to clusters, and the kernels that compute and use them.

pub mod aggregate;
pub mod centers;
mod contraction;
mod labels;
pub mod rating_map;
pub mod union_find;

pub use labels::Clustering;
