//! The multilevel scheme, and the V-cycles that the search builds from it.

pub(crate) mod driver;
pub(crate) mod given_count;
pub(crate) mod modularity;
