//! The dual ascent, which optimizes the dual variables of a certificate, and the eigenvectors that the proof needs.
//!
//! This crate is not trusted: every bound comes from [`tightcut_proof`], so a fault here can only weaken a bound.
//! The symbols are those of `paper-notes/bound.md`.
//!
//! | term | meaning |
//! |---|---|
//! | relaxation | A lower bound on a partition's *value* by the sum of the c lowest eigenvalues of an operator A. |
//! | constraint vectors | The vectors that a relaxation deflates from A: the constant vector s = M^½1/√V, or none. |
//! | dual variables | α and β on the arcs, Λ on the vertices, and the multipliers of the `terms`. They define A. |
//! | anchor | A probability distribution ψ on a *cell*, which is a subset of the vertices. |
//! | slot | One of a fixed number of positions in which a vertex refers to an anchor. |
//! | primal value | The relaxation's value at the best known partition. No dual value exceeds it. |
//! | estimate | The relaxation's value computed from Ritz values. It is slightly above what can be proved. |
//! | gap | The primal value minus the estimate. The *relative gap* is that divided by the primal value. |
//! | eigenvalue scale | The primal value divided by c, which is the typical size of an eigenvalue in the bound. |
//! | step | One update of the dual variables. An *iteration* is one update of the eigensolver. |

mod anchors;
mod ascent;
mod bound;
mod budget;
mod cell_graph;
mod certify;
mod components;
mod config;
mod formulation;
mod hierarchy;
mod initializer;
mod optimizer;
mod preset;
mod schedule;
mod step_parameters;
mod terms;
#[cfg(test)]
mod tests;
mod tighten;
mod tracker;
mod variables;
mod verify;

pub use bound::{Proved, prove_spectral_bound};
pub use components::ComponentSplit;
pub use tighten::tighten_bound;
pub use verify::{verify, verify_observed};
