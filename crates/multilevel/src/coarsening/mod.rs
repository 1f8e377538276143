//! Coarseners, which choose the aggregates that are contracted into the vertices of the next level.

pub(crate) mod coarsener;
pub(crate) mod label_propagation;
pub(crate) mod modularity;
pub(crate) mod size_constrained;
