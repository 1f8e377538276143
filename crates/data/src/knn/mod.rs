//! Nearest-neighbor search and the construction of neighbor graphs. [`crate::points`] is the public interface.
//!
//! A graph is built in three steps:
//!
//! 1. [`knn_result`] determines how many neighbors the graph settings require, and [`search`] finds them with a k-d
//!    tree ([`kd_tree`]), an inverted index ([`inverted_index`]), matrix products ([`ivf`]) or a linear scan.
//! 2. [`edge_list`] selects the edges and computes their weights.
//! 3. For the default kernel ([`heavy_tail`]), [`component_links`] connects the components.

pub(crate) mod component_links;
mod distance;
pub(crate) mod edge_list;
pub mod generators;
mod heavy_tail;
mod inverted_index;
mod ivf;
mod ivf_index;
mod kd_tree;
pub(crate) mod knn_result;
pub(crate) mod metric_space;
mod normalized_points;
pub(crate) mod point_set;
pub(crate) mod preprocessing;
mod quantizer;
pub(crate) mod search;
pub mod shards;
pub(crate) mod silhouette;
mod sparsity_pattern;
mod top_k;
