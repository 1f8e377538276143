//! The inputs and outputs of tightcut: file formats, tables, and nearest-neighbor graphs. It calls no solver.

mod formats;
pub mod io;
mod knn;
pub mod points;
mod table;
