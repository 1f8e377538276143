//! The dual variables α, β and Λ, the anchor weights ψ, and one ascent step on them.
//!
//! Let Z be M^-½ times the weighted eigenvectors, and let Q = ZZᵀΨ be the *potentials*. The gradients are
//!
//! ```text
//! α_{u→v}: w⟨Z_u − Z_v, Z_u⟩      β_{u→v,r}: w(Q_ur − Q_vr)      Λ_ur: −Q_ur      ψ_r(u): (ZZᵀU)_ur
//! ```
//!
//! A step is a mirror ascent step: for each variable x, x + ε is multiplied by about exp(step size · gradient), and the
//! variables of each arc are normalized to a sum of 1. The offset ε lets a variable reach 0 and become positive again.
//! Only the net flow of an edge toward an anchor matters, so an edge stores one signed β for each slot. The gradient of
//! that is a difference of potentials at the endpoints, so the velocities are stored at the vertices, and β needs no
//! second array. [`crate::optimizer`] has the stopping rule.

mod anchor_update;
mod edge;
mod edge_update;
mod electrical_start;
mod export;
mod multiplier_update;
mod operator;
mod prolong;
mod slot_runs;
pub(crate) mod state;
mod step;
#[cfg(test)]
mod tests;
