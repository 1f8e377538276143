//! The graph partitioning functions of METIS 5.1.
//!
//! No other METIS symbol is exported, so a program that preloads this library still gets the others from METIS.

use std::ffi::c_int;
use std::io::Write;
use std::str::FromStr;

use tightcut_model::graph::Graph;
use tightcut_model::preset::Effort;
use tightcut_solver::PartsRequest;

use crate::arguments::{borrow_csr, borrow_optional, borrow_output, borrow_required, split_columns, validate_count};
use crate::error::{CallError, OK, Result, catch_panic};
use crate::memory::{find_memory_limit, require_graph_memory};
use crate::threads::run_on_new_pool;

/// METIS's `idx_t`.
type Index = cfg_select! { feature = "index64" => { i64 } _ => { i32 } };
/// METIS's `real_t`.
type Real = cfg_select! { feature = "real64" => { f64 } _ => { f32 } };

/// Length of the options array.
const METIS_NOPTIONS: usize = 40;
/// Index of the option that selects the edge cut (0) or the communication volume (1) for `objval`.
const METIS_OPTION_OBJTYPE: usize = 1;
/// Index of the number of independent searches.
const METIS_OPTION_NCUTS: usize = 7;
/// Index of the random seed.
const METIS_OPTION_SEED: usize = 8;
/// Index of the option that requests connected parts (1).
const METIS_OPTION_CONTIG: usize = 11;
/// Index of the allowed imbalance, in thousandths.
const METIS_OPTION_UFACTOR: usize = 16;
/// Index of the number of the first vertex and the first part: 0 or 1.
const METIS_OPTION_NUMBERING: usize = 17;
/// The value of an option that selects its default.
const UNSET_OPTION: Index = -1;

/// The differences between METIS's two partitioning functions.
struct Scheme {
    /// Default imbalance with one vertex weight, in thousandths.
    single_weight_imbalance: Index,
    /// Default imbalance with several vertex weights, in thousandths.
    multi_weight_imbalance: Index,
    /// Whether `METIS_OPTION_CONTIG` is read.
    supports_connected_parts: bool,
}

/// The scheme of `METIS_PartGraphKway`.
const KWAY: Scheme = Scheme { single_weight_imbalance: 30, multi_weight_imbalance: 30, supports_connected_parts: true };
/// The scheme of `METIS_PartGraphRecursive`.
const RECURSIVE: Scheme =
    Scheme { single_weight_imbalance: 1, multi_weight_imbalance: 10, supports_connected_parts: false };

/// METIS's options array, of length [`METIS_NOPTIONS`].
struct Options<'a>(&'a [Index]);

impl Options<'_> {
    /// The option at `index`, or `None` if it is unset.
    fn get(&self, index: usize) -> Option<Index> {
        Some(self.0[index]).filter(|&value| value != UNSET_OPTION)
    }

    /// The boolean option at `index`, which is false by default.
    fn parse_flag(&self, index: usize, name: &str) -> Result<bool> {
        match self.get(index) {
            None | Some(0) => Ok(false),
            Some(1) => Ok(true),
            Some(value) => Err(CallError::invalid_input(format!("invalid option {name} {value}: expected 0 or 1"))),
        }
    }
}

/// The arguments of a partitioning function, with METIS's names.
struct Arguments {
    /// The number of vertices.
    nvtxs: *const Index,
    /// The number of weights of each vertex.
    ncon: *const Index,
    /// The CSR offsets.
    xadj: *const Index,
    /// The CSR neighbors.
    adjncy: *const Index,
    /// The vertex weights, `ncon` for each vertex.
    vwgt: *const Index,
    /// The cost of each vertex in the communication volume.
    vsize: *const Index,
    /// The weight of each arc.
    adjwgt: *const Index,
    /// The number of parts.
    nparts: *const Index,
    /// The target fractions, `ncon` for each part.
    tpwgts: *const Real,
    /// One plus the allowed imbalance, for each vertex weight.
    ubvec: *const Real,
    /// The options array.
    options: *const Index,
    /// Output: the edge cut or the communication volume.
    objval: *mut Index,
    /// Output: the part of each vertex.
    part: *mut Index,
}

/// Converts `value` through its shortest decimal form, so that the single-precision 1.05 becomes the `f64` 1.05.
fn widen_decimal(value: Real) -> f64 {
    value.to_string().parse().unwrap_or(f64::NAN)
}

/// Parses the environment variable `name`, or returns `None` if it is unset or empty.
fn parse_environment_variable<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.to_string_lossy().parse() {
        Ok(value) => Ok(Some(value)),
        Err(_) => Err(CallError::invalid_input(format!("invalid {name} {text:?}: expected {expected}"))),
    }
}

/// Reads the count `name`, which must be at least `min`.
///
/// # Safety
///
/// `pointer` must be NULL or point to one value.
unsafe fn read_count(name: &str, pointer: *const Index, min: i64) -> Result<usize> {
    // SAFETY: guaranteed by the caller.
    validate_count(name, unsafe { borrow_required(name, pointer, 1) }?[0], min)
}

/// The weight at `index`, or 1 if there are no `weights`.
fn get_weight(weights: Option<&[Index]>, index: usize) -> f64 {
    weights.map_or(1.0, |weights| weights[index] as f64)
}

impl Arguments {
    /// Partitions the graph, and writes `objval` and `part`.
    ///
    /// # Safety
    ///
    /// Each pointer must be NULL, or point to the number of values that METIS's manual specifies.
    unsafe fn partition_graph(&self, scheme: &Scheme) -> Result<()> {
        // SAFETY: the caller guarantees each block in this function. Each length is validated before it is used.
        let options = unsafe { borrow_optional(self.options, METIS_NOPTIONS) };
        let options = Options(options.unwrap_or(&[UNSET_OPTION; METIS_NOPTIONS]));
        let n = unsafe { read_count("nvtxs", self.nvtxs, 0) }?;
        // The outputs are initialized first, so that they are valid even if a later argument is not.
        let index_base = Index::from(options.get(METIS_OPTION_NUMBERING) == Some(1));
        let part = unsafe { borrow_output("part", self.part, n, index_base) }?;
        let objval = unsafe { borrow_output("objval", self.objval, 1, 0) }?;
        let weight_count = unsafe { read_count("ncon", self.ncon, 1) }?;
        let k = unsafe { read_count("nparts", self.nparts, 1) }?;
        let reports_volume = options.parse_flag(METIS_OPTION_OBJTYPE, "OBJTYPE")?;
        options.parse_flag(METIS_OPTION_NUMBERING, "NUMBERING")?;
        let mut request = unsafe { self.create_request(k, weight_count, &options, scheme) }?;
        if n == 0 {
            return Ok(());
        }

        let csr = unsafe { borrow_csr(self.xadj, self.adjncy, n, index_base.into()) }?;
        let arc_count = csr.neighbors.len();
        let edge_weights = unsafe { borrow_optional(self.adjwgt, arc_count) };
        let vertex_weights = unsafe { borrow_optional(self.vwgt, n * weight_count) };
        let vertex_costs = unsafe { borrow_optional(self.vsize, n) };
        let element_count = arc_count.saturating_add(n * weight_count);
        require_graph_memory(element_count)?;
        let thread_limit = parse_environment_variable("TIGHTCUT_THREADS", "a non-negative integer")?.unwrap_or(0);
        run_on_new_pool(thread_limit, arc_count, || {
            let mut graph = Graph::from_csr(csr.offsets, csr.neighbors, |arc| get_weight(edge_weights, arc))?;
            graph.set_vertex_weights(match vertex_weights {
                Some(weights) => split_columns(weights, weight_count, |weight| weight as f64),
                None => vec![vec![1.0; n]; weight_count],
            })?;
            request.memory = find_memory_limit(element_count, false);
            let parts = tightcut_solver::even_parts(&graph, &request, &())?;
            let objective_value = if reports_volume {
                graph.communication_volume(&parts.labels, |vertex| get_weight(vertex_costs, vertex))
            } else {
                parts.edge_cut
            };
            objval[0] = objective_value as Index;
            for (output, &label) in part.iter_mut().zip(&parts.labels) {
                *output = index_base + label as Index;
            }
            Ok(())
        })
    }

    /// Converts the targets, the imbalance and the options to a request without a memory limit.
    ///
    /// # Safety
    ///
    /// `tpwgts` must be NULL or point to `k * weight_count` values, and `ubvec` be NULL or point to `weight_count`.
    unsafe fn create_request(
        &self,
        k: usize,
        weight_count: usize,
        options: &Options<'_>,
        scheme: &Scheme,
    ) -> Result<PartsRequest> {
        let default_imbalance =
            if weight_count > 1 { scheme.multi_weight_imbalance } else { scheme.single_weight_imbalance };
        let imbalance =
            validate_count("option UFACTOR", options.get(METIS_OPTION_UFACTOR).unwrap_or(default_imbalance), 0)?;
        // SAFETY: guaranteed by the caller.
        let balance = match unsafe { borrow_optional(self.ubvec, weight_count) } {
            Some(factors) => factors.iter().map(|&factor| widen_decimal(factor) - 1.0).collect(),
            None => vec![imbalance as f64 / 1000.0],
        };
        // SAFETY: guaranteed by the caller.
        let targets = unsafe { borrow_optional(self.tpwgts, k * weight_count) };
        Ok(PartsRequest {
            targets: targets.map_or_default(|targets| split_columns(targets, weight_count, widen_decimal)),
            balance,
            connected: scheme.supports_connected_parts && options.parse_flag(METIS_OPTION_CONTIG, "CONTIG")?,
            effort: parse_environment_variable("TIGHTCUT_EFFORT", "fast, default or strong")?.unwrap_or(Effort::Fast),
            tries: validate_count("option NCUTS", options.get(METIS_OPTION_NCUTS).unwrap_or(1), 0)?,
            seed: options.get(METIS_OPTION_SEED).unwrap_or(0) as u64,
            ..PartsRequest::new(k)
        })
    }
}

/// Exports the partitioning function `$name`, with the defaults of `$scheme`.
macro_rules! export_partitioner {
    ($name:ident, $scheme:expr) => {
        /// # Safety
        ///
        /// Each pointer must be NULL, or point to the number of values that METIS's manual specifies.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            nvtxs: *const Index,
            ncon: *const Index,
            xadj: *const Index,
            adjncy: *const Index,
            vwgt: *const Index,
            vsize: *const Index,
            adjwgt: *const Index,
            nparts: *const Index,
            tpwgts: *const Real,
            ubvec: *const Real,
            options: *const Index,
            objval: *mut Index,
            part: *mut Index,
        ) -> c_int {
            let arguments = Arguments {
                nvtxs,
                ncon,
                xadj,
                adjncy,
                vwgt,
                vsize,
                adjwgt,
                nparts,
                tpwgts,
                ubvec,
                options,
                objval,
                part,
            };
            // SAFETY: guaranteed by the caller.
            match catch_panic(|| unsafe { arguments.partition_graph(&$scheme) }) {
                Ok(()) => OK,
                Err(error) => {
                    // METIS's interface cannot return a message.
                    let _ = writeln!(std::io::stderr(), "tightcut, as {}: {}", stringify!($name), error.message);
                    error.code
                }
            }
        }
    };
}

export_partitioner!(METIS_PartGraphKway, KWAY);
export_partitioner!(METIS_PartGraphRecursive, RECURSIVE);

/// # Safety
///
/// `options` must be NULL, or be valid for writing 40 values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn METIS_SetDefaultOptions(options: *mut Index) -> c_int {
    // SAFETY: guaranteed by the caller.
    match unsafe { borrow_output("options", options, METIS_NOPTIONS, UNSET_OPTION) } {
        Ok(_) => OK,
        Err(error) => error.code,
    }
}
