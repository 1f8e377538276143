//! The multilevel memetic search.
//!
//! Each individual of the initial population comes from a V-cycle. Recombination then improves the population: it is a
//! V-cycle that contracts only inside the blocks of the parents' overlay, so it can combine parts of all parents. The
//! effort sets the number of V-cycles, unless the initial population agrees. Each V-cycle has a separate random stream.
//!
//! | module | job |
//! |---|---|
//! | `search`, `k_sweep`, `stability` | the entry points |
//! | `strategy`, `preset` | which algorithms run for a problem, and their configuration at each effort |
//! | `memetic` | the population, and the creation of offspring |
//! | `v_cycle` | the multilevel scheme, for a given and for a free number of blocks |
//! | `coarsening`, `initial`, `refinement` | the three phases of a V-cycle |
//! | `repair` | restores fixed vertices, connectivity and size limits |
//! | `exact` | solves problems with very few vertices |
//!
//! In this crate, a *block* is a part of a partition, and an *aggregate* is a set of vertices that coarsening contracts
//! into one. The *mass* of a vertex enters the objective, and its *size* counts toward the size limits. A vertex has
//! one size for each *balance constraint*. An *arc* is one direction of an edge.

mod coarsening;
mod context;
mod exact;
mod initial;
mod k_sweep;
mod level;
mod memetic;
mod memory;
mod parallel;
mod partitioned_graph;
mod preset;
mod queue;
mod refinement;
mod repair;
mod search;
mod stability;
mod strategy;
mod v_cycle;
mod workspace;

pub use k_sweep::{CutEstimate, estimate_cuts, estimate_next_k_cut};
pub use memetic::free_count::MAX_FALLBACK_COUNTS;
pub use memetic::population::SearchResult;
pub use memory::estimate_min_bytes;
pub use search::{
    enforce_constraints, group_components, is_balance_dominated, recombine_partitions, run_memetic_search, search,
    solve_trivial_count,
};
pub use stability::{Scale, Stability, measure_stability};
