//! Refiners, which improve a partition of one level. The strategy lists those that run.

pub(crate) mod flow;
pub(crate) mod fm;
pub(crate) mod isolated;
pub(crate) mod jet;
pub(crate) mod label_propagation;
mod max_flow;
pub(crate) mod merge_split;
pub(crate) mod multi_refiner;
mod path_balancer;
pub(crate) mod rebalancer;
pub(crate) mod refiner;
pub(crate) mod spanning_tree;
#[cfg(test)]
mod tests;
