//! Initial partitioners, which create a partition for the refiners to improve.

pub(crate) mod agglomerative;
pub(crate) mod block_merging;
pub(crate) mod lpt;
pub(crate) mod packing;
pub(crate) mod recursive_bisection;
