//! The memetic algorithm: a population of partitions, which V-cycles create and recombine.

pub(crate) mod budget;
pub(crate) mod config;
pub(crate) mod free_count;
mod given_count;
pub(crate) mod instance;
pub(crate) mod population;
