//! The data model that all stages of tightcut share: graphs, problems, settings, results, errors and the run context.

pub mod certificate;
pub mod clustering;
pub mod control;
pub mod error;
pub mod graph;
pub mod graph_settings;
pub mod memory;
pub mod message;
pub mod partition;
pub mod preset;
pub mod random;
pub mod read_options;
pub mod recipe;
pub mod settings;
pub mod solution;
