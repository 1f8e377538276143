//! Continuous relaxations of balanced cuts and their rounding to partitions, with the eigensolver that they use.
//!
//! Nothing in this crate is trusted by the proof. `paper-notes/methods.md` describes the methods.

mod embedding;
pub mod hierarchy;
pub mod lobpcg;
mod preset;
mod ratio_dca;
mod rounding;
mod soft_cut;
mod sparse_cholesky;
mod spectral_clustering;
mod subspace;
mod sweep_cut;
mod total_variation;

pub use embedding::{Embedding, embed, embed_columns};
pub use preset::Preset;
pub use rounding::{initialize_labels, normalize_rows, run_lloyd_iterations};
pub use soft_cut::Variant;
pub use spectral_clustering::round;
pub use subspace::{Refinement, refine};
pub use sweep_cut::threshold;
pub use total_variation::total_variation;
