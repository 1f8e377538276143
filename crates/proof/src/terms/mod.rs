//! The terms of C = S + ½(UΨᵀ + ΨUᵀ). The module `term` has the type that the constraint terms share.
//!
//! The arc term and the size terms satisfy cut(x) ≥ xᵀCx for the indicator vector x of every feasible cluster
//! (section 1). The assignment term is valid only when summed over all clusters of a partition (Theorem 5).

pub(crate) mod arcs;
pub(crate) mod assignment;
pub(crate) mod size_limits;
pub(crate) mod term;
