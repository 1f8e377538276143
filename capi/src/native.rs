//! The native C interface, which also returns the bounds. `include/tightcut.h` declares it and documents each field.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null;
use std::str::FromStr;
use std::time::Duration;

use tightcut_model::graph::Graph;
use tightcut_model::partition::SizeLimits;
use tightcut_model::settings::Settings;
use tightcut_model::solution::Solution;

use crate::arguments::{borrow_csr, borrow_optional, borrow_output, borrow_required, split_columns, validate_count};
use crate::error::{BAD_INPUT, CallError, OK, Result, catch_panic};
use crate::memory::{find_memory_limit, require_graph_memory};
use crate::threads::run_on_new_pool;

/// Size of the message buffer in bytes, including the terminating NUL.
const MESSAGE_BYTES: usize = 512;
/// The value of `balance` that means no limit.
const NO_BALANCE: f64 = -1.0;

/// `tightcut_graph`.
#[repr(C)]
pub struct CGraph {
    vertices: i32,
    offsets: *const i32,
    neighbours: *const i32,
    edge_weights: *const f64,
    vertex_weights: *const f64,
    weights_per_vertex: i32,
}

/// `tightcut_options`.
#[repr(C)]
pub struct COptions {
    k: i32,
    objective: *const c_char,
    effort: *const c_char,
    bound: *const c_char,
    balance: f64,
    targets: *const f64,
    fixed: *const i32,
    connected: i32,
    threads: i32,
    seed: u64,
    gap: f64,
    time_limit: f64,
}

/// `tightcut_result`.
#[repr(C)]
pub struct CResult {
    cut: f64,
    spectral_bound: f64,
    tightened_bound: f64,
    edge_cut: f64,
    communication_volume: i64,
    k: i32,
    message: [u8; MESSAGE_BYTES],
}

impl CResult {
    fn from_solution(solution: &Solution) -> Self {
        Self {
            cut: solution.cut,
            spectral_bound: solution.spectral_bound.unwrap_or(f64::NAN),
            tightened_bound: solution.tightened_bound.unwrap_or(f64::NAN),
            edge_cut: solution.edge_cut(),
            communication_volume: solution.communication_volume as i64,
            k: solution.clusters.len() as i32,
            message: encode_message(&solution.notes.join("\n")),
        }
    }

    fn from_error(error: &CallError) -> Self {
        Self {
            cut: f64::NAN,
            spectral_bound: f64::NAN,
            tightened_bound: f64::NAN,
            edge_cut: f64::NAN,
            communication_volume: 0,
            k: 0,
            message: encode_message(&error.message),
        }
    }
}

/// Copies `text` to a NUL-terminated buffer. A longer text is truncated at a character boundary.
fn encode_message(text: &str) -> [u8; MESSAGE_BYTES] {
    let length = text.floor_char_boundary(MESSAGE_BYTES - 1);
    let mut buffer = [0; MESSAGE_BYTES];
    buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
    buffer
}

/// Parses `text` as a variant of the option `name`. NULL selects the default.
///
/// # Safety
///
/// `text` must be NULL or a NUL-terminated string.
unsafe fn parse_variant<T: FromStr + Default>(name: &str, text: *const c_char) -> Result<T> {
    if text.is_null() {
        return Ok(T::default());
    }
    // SAFETY: `text` is not NULL, and the caller guarantees the rest.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().parse().map_err(|_| {
        CallError::invalid_input(format!("invalid {name} {text:?}: expected a value of the command's option --{name}"))
    })
}

impl COptions {
    /// # Safety
    ///
    /// The pointers must be as the header specifies, for a graph with `vertex_count` vertices.
    unsafe fn to_settings(&self, vertex_count: usize) -> Result<Settings> {
        let k = validate_count("k", self.k, 0)?;
        if k == 0 && !self.targets.is_null() {
            return Err(CallError::invalid_input(
                "invalid k 0: expected the number of targets, which has one fraction for each cluster",
            ));
        }
        let time_limit = Duration::try_from_secs_f64(self.time_limit).map_err(|_| {
            let value = self.time_limit;
            CallError::invalid_input(format!("invalid time_limit {value}: expected a non-negative number of seconds"))
        })?;
        let balance = (self.balance != NO_BALANCE).then_some(self.balance);
        // SAFETY: guaranteed by the caller.
        unsafe {
            Ok(Settings {
                objective: parse_variant("objective", self.objective)?,
                effort: parse_variant("effort", self.effort)?,
                bound: parse_variant("bound", self.bound)?,
                limits: SizeLimits { balance, ..SizeLimits::default() },
                targets: borrow_optional(self.targets, k).unwrap_or_default().to_vec(),
                fixed: borrow_optional(self.fixed, vertex_count).map(<[i32]>::to_vec),
                connected: self.connected != 0,
                seed: self.seed,
                gap: self.gap,
                time_limit: Some(time_limit).filter(|limit| !limit.is_zero()),
                ..Settings::new(k)
            })
        }
    }
}

/// Validates the arguments, solves, and writes `labels`.
///
/// # Safety
///
/// The pointers must be as the header specifies.
unsafe fn solve_graph(input: *const CGraph, options: *const COptions, labels: *mut i32) -> Result<Solution> {
    // SAFETY: the caller guarantees each block in this function. Each length is validated before it is used.
    let input = &unsafe { borrow_required("graph", input, 1) }?[0];
    let options = &unsafe { borrow_required("options", options, 1) }?[0];
    let n = validate_count("vertices", input.vertices, 1)?;
    let weight_count = validate_count("weights_per_vertex", input.weights_per_vertex, 0)?.max(1);
    let labels = unsafe { borrow_output("labels", labels, n, -1) }?;
    let mut settings = unsafe { options.to_settings(n) }?;
    let csr = unsafe { borrow_csr(input.offsets, input.neighbours, n, 0) }?;
    let arc_count = csr.neighbors.len();
    let edge_weights = unsafe { borrow_optional(input.edge_weights, arc_count) };
    let vertex_weights = unsafe { borrow_optional(input.vertex_weights, n * weight_count) };
    let element_count = arc_count.saturating_add(n * weight_count);
    require_graph_memory(element_count)?;
    let thread_limit = validate_count("threads", options.threads, 0)?;
    run_on_new_pool(thread_limit, arc_count, || {
        let mut graph =
            Graph::from_csr(csr.offsets, csr.neighbors, |arc| edge_weights.map_or(1.0, |weights| weights[arc]))?;
        let weight_columns = vertex_weights.map_or_default(|weights| split_columns(weights, weight_count, f64::from));
        graph.set_vertex_weights(weight_columns)?;
        settings.memory = find_memory_limit(element_count, true);
        let solution = tightcut_solver::solve(&graph, &settings)?;
        labels.copy_from_slice(&solution.labels);
        Ok(solution)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tightcut_default_options(k: i32) -> COptions {
    let defaults = Settings::new(0);
    COptions {
        k,
        objective: null(),
        effort: null(),
        bound: null(),
        balance: NO_BALANCE,
        targets: null(),
        fixed: null(),
        connected: 0,
        threads: 0,
        seed: defaults.seed,
        gap: defaults.gap,
        time_limit: 0.0,
    }
}

/// # Safety
///
/// The pointers must be as the header specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tightcut_solve(
    graph: *const CGraph,
    options: *const COptions,
    labels: *mut i32,
    result: *mut CResult,
) -> c_int {
    if result.is_null() {
        return BAD_INPUT;
    }
    // SAFETY: guaranteed by the caller.
    let (code, output) = match catch_panic(|| unsafe { solve_graph(graph, options, labels) }) {
        Ok(solution) => (OK, CResult::from_solution(&solution)),
        Err(error) => (error.code, CResult::from_error(&error)),
    };
    // SAFETY: `result` is not NULL, and the caller guarantees the rest.
    unsafe { result.write(output) };
    code
}

#[unsafe(no_mangle)]
pub extern "C" fn tightcut_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
