//! The private extension module `tightcut._core`. It only converts arguments and results for the `tightcut` crate.
//!
//! `python/tightcut/_core.pyi` is its type stub. Structured arguments and results are Python dictionaries whose keys
//! are the field names of the Rust structs.

mod certificate;
mod dataset;
mod error;
mod functions;
mod inputs;
mod keywords;
mod kway;
mod options;
mod result;
mod shards;
mod source;
mod threads;

use numpy::PyArray1;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A one-dimensional NumPy array.
type Array1<'py, T> = Bound<'py, PyArray1<T>>;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::certificate::Certificate;
    #[pymodule_export]
    use crate::dataset::Dataset;
    #[pymodule_export]
    use crate::functions::{check_writable, inspect_square_matrix, is_id_column, predict, run_command, write_text};
    #[pymodule_export]
    use crate::kway::partition_kway;
    #[pymodule_export]
    use crate::result::SolveResult;
    #[pymodule_export]
    use crate::shards::{
        choose_probe_count, compute_cell_centers, find_nearest_cells, group_identical_rows, plan_search,
        predict_from_neighbors, search_shard,
    };

    #[pymodule_init]
    fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("DEFAULTS", crate::keywords::collect_defaults(module.py())?)
    }
}
