//! Undirected graphs with non-negative edge weights.

mod adjacency;
mod assembly;
#[doc(hidden)]
pub mod components;
mod counting_sort;
mod edge_buffer;
pub mod gallery;
mod matrices;
mod ordering;
mod permutation;
mod presorted;
#[doc(hidden)]
pub mod profile;

pub use adjacency::Graph;
#[doc(hidden)]
pub use assembly::AssembledGraph;
pub use assembly::{MAX_EDGES, MAX_VERTICES};
#[doc(hidden)]
pub use edge_buffer::EdgeBuffer;
pub use edge_buffer::MAX_WEIGHT;
pub use ordering::Order;
#[doc(hidden)]
pub use ordering::VertexOrdering;
