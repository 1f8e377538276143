//! Datasets: the graph that is built from one or more inputs, and the mapping between the input rows and its vertices.
//!
//! A *view* is one of several inputs that describe the same objects, and a *fusion* combines the views into one graph.

mod alignment;
mod build;
mod diagnostics;
mod explain;
mod fusion;
mod knn_graph;
mod neighbor_lists;
mod options;
mod predict;
mod preprocessing;
mod rows;
mod solve;
mod views;

pub use explain::{Explanation, Feature, Member, Portrait};
pub use options::Building;
pub use predict::Predictor;
pub use rows::Dataset;
