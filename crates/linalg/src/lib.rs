//! Sparse matrices, multivectors, small dense decompositions and a multigrid preconditioner.
//!
//! This crate is part of the trusted base: `tightcut-proof` calls it, so an error here could make a bound false. Only
//! `adjacency.rs`, `columns.rs`, `dense.rs` and `slices.rs` are not used by the proof.
//!
//! Every parallel sum adds chunks in a fixed order, and the chunks depend only on the size of the problem. Results are
//! therefore identical on any number of threads.
//!
//! Generic functions that process a whole matrix are marked `#[inline(never)]`. rustc then links to the `f32` or `f64`
//! instance of an upstream crate, instead of compiling another copy in each crate that calls them.

mod adjacency;
pub mod cholesky;
mod columns;
pub mod csr;
pub mod dense;
pub mod multigrid;
pub mod multivector;
mod operator;
pub mod parallel;
mod scalar;
mod slices;
mod sparse_product;
pub mod spectrum;

pub use csr::{Csr, NONE};
pub use multivector::MultiVector;
pub use operator::{Operator, SymmetricMatrix};
pub use scalar::{Real, array_from_fn, dispatch_simd};
pub use slices::{allocate_zeros, dot, reduce_lanes, split_at_ends, squared_distance, sum_in_lanes};
