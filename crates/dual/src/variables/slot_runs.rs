//! Products with a *slot matrix*: a sparse vertices × anchors matrix that is stored as one value for each vertex and
//! slot.
//!
//! [`LANES`] consecutive slots form a *slot group*. Long runs of consecutive vertices have the same anchors in a
//! slot group, so a product keeps the rows of those anchors in registers for the entire run, and reads no indices.

use std::ops::Range;

use pulp::Simd;
use tightcut_linalg::multivector::{CHUNK_ROWS, LANES};
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{MultiVector, array_from_fn};

use crate::anchors::Anchors;

/// Number of rows that stay in the cache while all slot groups are processed.
const TILE_ROWS: usize = 128;
/// Number of vertices in one task of a transposed product, for each anchor. Each task has a separate sum for every
/// anchor.
const TASK_VERTICES_PER_ANCHOR: usize = 4;
/// Minimum number of tasks of a transposed product.
const MIN_TASK_COUNT: usize = 2;
/// Maximum number of tasks of a transposed product.
const MAX_TASK_COUNT: usize = 16;
/// Number of independent partial sums in an inner product, which hide the latency of the additions.
const ACCUMULATOR_COUNT: usize = 4;

/// Consecutive vertices with the same anchors in one slot group. A run starts where the previous one ends.
struct SlotRun {
    /// One past its last vertex.
    end: usize,
    /// The anchor in each slot of the group.
    anchors: [u32; LANES],
}

/// The run-length encoding of the anchors in each slot.
pub(super) struct SlotRuns {
    /// The runs of each slot group.
    groups: Vec<Vec<SlotRun>>,
}

impl SlotRuns {
    pub fn new(anchors: &Anchors) -> Self {
        let encode_group = |group: usize| {
            let mut runs: Vec<SlotRun> = Vec::new();
            for vertices in anchors.iter_cell_ranges() {
                let group_anchors = anchors.vertex_slots(vertices.start).as_chunks().0[group];
                runs.pop_if(|previous| previous.anchors == group_anchors);
                runs.push(SlotRun { end: vertices.end, anchors: group_anchors });
            }
            runs
        };
        Self { groups: (0..anchors.slot_count / LANES).map(encode_group).collect() }
    }

    /// `output += slot_matrix·anchor_rows` (SpMM).
    pub fn multiply_add(
        &self,
        slot_matrix: &MultiVector<f32>,
        anchor_rows: &MultiVector<f32>,
        output: &mut MultiVector<f32>,
    ) {
        output.chunks_mut().for_each_parallel(|(rows, output)| {
            self.run_kernel(rows.clone(), GatherKernel { slot_matrix, anchor_rows, first_row: rows.start, output });
        });
    }

    /// `anchor_rows += slot_matrixᵀ·vectors` (transposed SpMM).
    pub fn transposed_multiply_add(
        &self,
        slot_matrix: &MultiVector<f32>,
        vectors: &MultiVector<f32>,
        anchor_rows: &mut MultiVector<f32>,
    ) {
        let n = vectors.row_count();
        let task_count = (n / (TASK_VERTICES_PER_ANCHOR * anchor_rows.row_count()))
            .clamp(MIN_TASK_COUNT, MAX_TASK_COUNT)
            .next_power_of_two();
        let task_size = n.div_ceil(task_count).max(CHUNK_ROWS);
        let compute_partial_sum = |task: usize| {
            let mut partial_sum = MultiVector::zeros(anchor_rows.row_count(), anchor_rows.column_count());
            let rows = task * task_size..n.min((task + 1) * task_size);
            self.run_kernel(rows, ScatterAddKernel { slot_matrix, vectors, anchor_sums: partial_sum.data_mut() });
            partial_sum
        };
        let partial_sums: Vec<_> = (0..n.div_ceil(task_size)).map_parallel(compute_partial_sum);
        anchor_rows.add_all(&partial_sums);
    }

    /// For each vertex in `rows` and each slot, writes the inner product of the vertex's row of `vectors` with the
    /// anchor's row of `anchor_rows` to `output` (SDDMM).
    pub fn compute_sampled_dots(
        &self,
        vectors: &MultiVector<f32>,
        anchor_rows: &MultiVector<f32>,
        rows: Range<usize>,
        output: &mut [f32],
    ) {
        let kernel = SampledDotKernel {
            vectors,
            anchor_rows,
            transposed_anchor_rows: vec![[0.0; LANES]; vectors.stride()],
            slot_count: self.groups.len() * LANES,
            first_row: rows.start,
            output,
        };
        self.run_kernel(rows, kernel);
    }

    fn run_kernel(&self, rows: Range<usize>, kernel: impl RunKernel) {
        pulp::Arch::new().dispatch(RunTraversal { slot_runs: self, rows, kernel });
    }
}

/// An operation on each run.
trait RunKernel {
    /// Processes the vertices `rows`, which have `anchors` in the slot group that starts at `first_slot`.
    fn process_run<S: Simd>(&mut self, simd: S, first_slot: usize, rows: Range<usize>, anchors: &[u32; LANES]);
}

/// Applies `kernel` to all runs within `rows`, tile by tile.
struct RunTraversal<'a, K> {
    /// The runs of all vertices.
    slot_runs: &'a SlotRuns,
    /// The vertices to process.
    rows: Range<usize>,
    /// The operation on each run.
    kernel: K,
}

impl<K: RunKernel> pulp::WithSimd for RunTraversal<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { slot_runs, rows, mut kernel } = self;
        for tile_start in rows.clone().step_by(TILE_ROWS) {
            let tile_end = rows.end.min(tile_start + TILE_ROWS);
            for (group, runs) in slot_runs.groups.iter().enumerate() {
                let mut start = tile_start;
                let mut index = runs.partition_point(|run| run.end <= tile_start);
                while start < tile_end {
                    kernel.process_run(simd, group * LANES, start..tile_end.min(runs[index].end), &runs[index].anchors);
                    start = runs[index].end;
                    index += 1;
                }
            }
        }
    }
}

/// Loads one register from `data` at `offset`. With `PARTIAL` it loads only [`LANES`] values, for the end of a padded
/// row that does not fill a wider register.
#[inline(always)]
fn load_register<S: Simd, const PARTIAL: bool>(simd: S, data: &[f32], offset: usize) -> S::f32s {
    let length = if PARTIAL { LANES } else { S::F32_LANES };
    let mut register = [simd.splat_f32s(0.0)];
    bytemuck::cast_slice_mut(&mut register)[..length].copy_from_slice(&data[offset..offset + length]);
    register[0]
}

/// The inverse of [`load_register`].
#[inline(always)]
fn store_register<S: Simd, const PARTIAL: bool>(data: &mut [f32], offset: usize, register: S::f32s) {
    let length = if PARTIAL { LANES } else { S::F32_LANES };
    data[offset..offset + length].copy_from_slice(&bytemuck::cast_slice(&[register])[..length]);
}

/// The values of a slot matrix for one run.
#[derive(Clone, Copy)]
struct RunCoefficients<'a> {
    /// Starts at the run's first vertex and the group's first slot.
    values: &'a [f32],
    /// The distance in `values` between consecutive vertices.
    stride: usize,
}

/// Implements [`RunKernel`] through a method `process_columns`, which processes the columns in one SIMD register. The
/// field `$dense_operand` is the matrix whose columns are meant.
macro_rules! impl_run_kernel {
    ($kernel:ty, $dense_operand:ident) => {
        impl RunKernel for $kernel {
            #[inline(always)]
            fn process_run<S: Simd>(&mut self, simd: S, first_slot: usize, rows: Range<usize>, anchors: &[u32; LANES]) {
                let row_length = self.$dense_operand.stride();
                let stride = self.slot_matrix.stride();
                let start = rows.start * stride + first_slot;
                let end = (rows.end - 1) * stride + first_slot + LANES;
                let coefficients = RunCoefficients { values: &self.slot_matrix.data()[start..end], stride };
                for register in 0..row_length / S::F32_LANES {
                    let first_column = register * S::F32_LANES;
                    self.process_columns::<S, false>(simd, first_column, coefficients, rows.clone(), anchors);
                }
                if row_length % S::F32_LANES > 0 {
                    self.process_columns::<S, true>(simd, row_length - LANES, coefficients, rows, anchors);
                }
            }
        }
    };
}

/// The kernel of [`SlotRuns::multiply_add`].
struct GatherKernel<'a> {
    /// The sparse operand, vertices × slots.
    slot_matrix: &'a MultiVector<f32>,
    /// The dense operand with one row for each anchor.
    anchor_rows: &'a MultiVector<f32>,
    /// The vertex at which `output` starts.
    first_row: usize,
    /// Padded rows of the result.
    output: &'a mut [f32],
}

impl_run_kernel!(GatherKernel<'_>, anchor_rows);

impl GatherKernel<'_> {
    #[inline(always)]
    fn process_columns<S: Simd, const PARTIAL: bool>(
        &mut self,
        simd: S,
        first_column: usize,
        coefficients: RunCoefficients<'_>,
        rows: Range<usize>,
        anchors: &[u32; LANES],
    ) {
        let anchor_data = self.anchor_rows.data();
        let row_length = self.anchor_rows.stride();
        let mut anchor_registers = [simd.splat_f32s(0.0); LANES];
        for slot in 0..LANES {
            anchor_registers[slot] =
                load_register::<S, PARTIAL>(simd, anchor_data, anchors[slot] as usize * row_length + first_column);
        }
        let output = &mut self.output[(rows.start - self.first_row) * row_length + first_column..];
        for row in 0..rows.len() {
            let factors = &coefficients.values[row * coefficients.stride..][..LANES];
            let mut sum = load_register::<S, PARTIAL>(simd, output, row * row_length);
            for slot in 0..LANES {
                sum = simd.mul_add_e_f32s(simd.splat_f32s(factors[slot]), anchor_registers[slot], sum);
            }
            store_register::<S, PARTIAL>(output, row * row_length, sum);
        }
    }
}

/// The kernel of [`SlotRuns::transposed_multiply_add`].
struct ScatterAddKernel<'a> {
    /// The sparse operand, vertices × slots.
    slot_matrix: &'a MultiVector<f32>,
    /// The dense operand with one row for each vertex.
    vectors: &'a MultiVector<f32>,
    /// One padded row of sums for each anchor.
    anchor_sums: &'a mut [f32],
}

impl_run_kernel!(ScatterAddKernel<'_>, vectors);

impl ScatterAddKernel<'_> {
    #[inline(always)]
    fn process_columns<S: Simd, const PARTIAL: bool>(
        &mut self,
        simd: S,
        first_column: usize,
        coefficients: RunCoefficients<'_>,
        rows: Range<usize>,
        anchors: &[u32; LANES],
    ) {
        let row_length = self.vectors.stride();
        let vector_data = &self.vectors.data()[rows.start * row_length + first_column..];
        let mut sums = [simd.splat_f32s(0.0); LANES];
        for row in 0..rows.len() {
            let factors = &coefficients.values[row * coefficients.stride..][..LANES];
            let entries = load_register::<S, PARTIAL>(simd, vector_data, row * row_length);
            for slot in 0..LANES {
                sums[slot] = simd.mul_add_e_f32s(simd.splat_f32s(factors[slot]), entries, sums[slot]);
            }
        }
        for slot in 0..LANES {
            let offset = anchors[slot] as usize * row_length + first_column;
            let total = simd.add_f32s(sums[slot], load_register::<S, PARTIAL>(simd, self.anchor_sums, offset));
            store_register::<S, PARTIAL>(self.anchor_sums, offset, total);
        }
    }
}

/// The kernel of [`SlotRuns::compute_sampled_dots`].
struct SampledDotKernel<'a> {
    /// The dense operand with one row for each vertex.
    vectors: &'a MultiVector<f32>,
    /// The dense operand with one row for each anchor.
    anchor_rows: &'a MultiVector<f32>,
    /// Workspace for the rows of the current run's anchors, with one lane for each anchor.
    transposed_anchor_rows: Vec<[f32; LANES]>,
    /// The length of a row of `output`.
    slot_count: usize,
    /// The vertex at which `output` starts.
    first_row: usize,
    /// Rows of the resulting slot matrix.
    output: &'a mut [f32],
}

impl RunKernel for SampledDotKernel<'_> {
    #[inline(always)]
    fn process_run<S: Simd>(&mut self, _: S, first_slot: usize, rows: Range<usize>, anchors: &[u32; LANES]) {
        for (lane, &anchor) in anchors.iter().enumerate() {
            for (lanes, &entry) in
                self.transposed_anchor_rows.iter_mut().zip(self.anchor_rows.padded_row(anchor as usize))
            {
                lanes[lane] = entry;
            }
        }
        for row in rows {
            let mut sums = [[0.0; LANES]; ACCUMULATOR_COUNT];
            let vertex_chunks = self.vectors.padded_row(row).as_chunks::<ACCUMULATOR_COUNT>().0;
            let anchor_chunks = self.transposed_anchor_rows.as_chunks::<ACCUMULATOR_COUNT>().0;
            for (vertex_entries, anchor_entries) in vertex_chunks.iter().zip(anchor_chunks) {
                for index in 0..ACCUMULATOR_COUNT {
                    sums[index] =
                        array_from_fn(|lane| sums[index][lane] + vertex_entries[index] * anchor_entries[index][lane]);
                }
            }
            let [a, b, c, d] = sums;
            let dots: [f32; LANES] = array_from_fn(|lane| (a[lane] + b[lane]) + (c[lane] + d[lane]));
            self.output[(row - self.first_row) * self.slot_count + first_slot..][..LANES].copy_from_slice(&dots);
        }
    }
}
