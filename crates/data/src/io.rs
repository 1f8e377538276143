//! Reading graphs, points and labels, and writing results.
//!
//! No reader drops data silently. Each line and field of a file is either used, known to be irrelevant to the graph,
//! skipped with a note that names it, or rejected with its line number.
//!
//! ```no_run
//! let graph = tightcut::io::read_graph("mesh.graph")?;
//! let solution = tightcut::solve(&graph, &tightcut::Settings::new(8))?;
//! # Ok::<(), tightcut::Error>(())
//! ```

pub use tightcut_model::read_options::{Format, Header, Kind, ReadOptions};

pub use crate::formats::certificate::{read_certificate, write_certificate};
pub use crate::formats::ids::{Ids, Sides};
pub use crate::formats::input::{Content, Input, could_be_pairwise, looks_like_distances};
pub use crate::formats::labels::{read_classes, read_labels, read_pins, read_sizes, read_vertex_weights, write_labels};
pub use crate::formats::output::Output;
pub use crate::formats::read::{read, read_bytes, read_graph};
pub use crate::formats::sheet::Sheet;
pub use crate::formats::vertex_attributes::Column;
pub use crate::formats::vertex_values::Purpose;
pub use crate::formats::write::{write_graph, write_matrix};
pub use crate::table::column_inference::holds_ids;
