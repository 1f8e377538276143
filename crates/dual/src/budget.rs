//! The work and memory that an ascent may use. Neither depends on the clock, so a run is reproducible.

use tightcut_linalg::multivector::LANES;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::partition::Problem;
use tightcut_proof::dual::RelaxationKind;
use tightcut_proof::objective::Objective;

use crate::anchors::{AnchorLayout, SLOT_ALIGNMENT};
use crate::config::{AnchorConfig, AnchorLevels, StepSizeConfig, TrackingConfig};
use crate::formulation::BoundFormulation;
use crate::preset::Preset;

/// Maximum memory in bytes of an ascent that keeps a fallback checkpoint, which raises its peak by about half.
const MAX_FALLBACK_BYTES: f64 = 2e8;

/// The resource limits and strategy choices of one ascent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// The tuning parameters.
    pub preset: &'static Preset,
    /// The number of cells and slots on each anchor level.
    pub layout: AnchorLayout,
    /// Whether the memory limit reduced the number of slots.
    pub has_reduced_anchors: bool,
    /// Number of tracked eigenvectors at the start.
    pub initial_vector_count: usize,
    /// Maximum number of tracked eigenvectors.
    pub max_vector_count: usize,
    /// What `max_vector_count` would be with enough memory.
    vector_count_cap: usize,
    /// Whether there is memory for a checkpoint.
    pub has_checkpoints: bool,
    /// Whether there is memory to keep an earlier checkpoint too, until the proof has passed.
    pub keeps_fallback: bool,
    /// The step limit.
    pub max_steps: usize,
    /// Above 1 if the size of the graph reduced `max_steps`. It multiplies the proof's margin, and divides the number
    /// of eigensolver iterations before the proof.
    pub step_shortfall_factor: f64,
    /// Number of steps between two restarts of the highest eigenvectors.
    pub restart_interval: usize,
    /// The step sizes for this kind of graph.
    pub step_sizes: StepSizeConfig,
    /// Whether the ascent starts from electrical flows.
    pub uses_electrical_start: bool,
    /// Whether the ascent starts on contracted graphs. Networks and nearest-neighbor graphs have a small diameter, and
    /// reach a higher bound without them.
    pub uses_hierarchy: bool,
    /// Ratio of the smoothing, in units of the eigenvalue scale, to the relative gap.
    pub smoothing_gap_factor: f64,
    /// Gain per step that continues the main phase, as a fraction of the highest estimate.
    pub min_relative_gain: f64,
    /// Minimum number of steps in the decay phase.
    pub min_decay_steps: usize,
}

impl Budget {
    /// Returns `None` if even the smallest ascent exceeds `memory`, `vector_limit` eigenvectors or `u32` offsets.
    /// `spectral_fraction` is the relaxation's value for the Laplacian, divided by the primal value.
    pub fn new(
        problem: &Problem<'_>,
        formulation: &BoundFormulation,
        preset: &'static Preset,
        memory: MemoryBudget,
        vector_limit: usize,
        spectral_fraction: f64,
    ) -> Option<Self> {
        let is_mesh = spectral_fraction < preset.mesh_threshold;
        let vectors = VectorCounts::new(problem, formulation, vector_limit, &preset.tracking)?;
        let levels = select_anchor_levels(problem, formulation.kind, is_mesh, &preset.anchors);
        let layouts = list_layouts(problem, vectors.cluster_count, levels, &preset.anchors);

        let available_bytes = memory.compute_planned_bytes(problem.estimate_bytes());
        // Exporting the certificate briefly takes as much memory as a checkpoint, so an explicit limit must fit one.
        let layout = *layouts.iter().find(|layout| {
            CostModel::new(problem, layout).estimate_bytes(vectors.initial, memory.has_limit()) <= available_bytes
        })?;
        let costs = CostModel::new(problem, &layout);
        let max_vector_count = (vectors.initial..=vectors.cap)
            .rev()
            .filter(|&count| count % LANES == 0 || count == vectors.dimension)
            .find(|&count| costs.estimate_bytes(count, true) <= available_bytes)
            .unwrap_or(vectors.initial);

        let affordable_steps = preset.budget.work_nanoseconds / costs.estimate_step_nanoseconds(vectors.initial);
        let max_steps = affordable_steps.clamp(preset.budget.min_steps, preset.budget.max_steps);
        let max_restart_interval = (max_steps / preset.tracking.min_restart_count).ceil() as usize;
        let is_one_set = formulation.kind == RelaxationKind::OneSet;
        let has_long_flows = is_mesh && !is_one_set;
        Some(Self {
            preset,
            layout,
            has_reduced_anchors: layout.slot_count() < layouts[0].slot_count(),
            initial_vector_count: vectors.initial,
            max_vector_count,
            vector_count_cap: vectors.cap,
            has_checkpoints: costs.estimate_bytes(vectors.initial, true) <= available_bytes,
            keeps_fallback: costs.estimate_bytes(max_vector_count, true)
                <= (available_bytes / 4.0).min(MAX_FALLBACK_BYTES),
            max_steps: max_steps as usize,
            step_shortfall_factor: (preset.budget.short_run_steps / max_steps).max(1.0).sqrt(),
            restart_interval: preset.tracking.restart_interval.min(max_restart_interval),
            step_sizes: if has_long_flows { preset.step.mesh_sizes } else { preset.step.default_sizes },
            uses_electrical_start: has_long_flows,
            uses_hierarchy: (is_mesh && problem.profile().has_low_growth_rate)
                || affordable_steps < preset.budget.short_run_steps,
            smoothing_gap_factor: if is_one_set {
                preset.smoothing.one_set_gap_factor
            } else {
                preset.smoothing.gap_factor
            },
            min_relative_gain: compute_min_relative_gain(formulation.kind, affordable_steps, preset),
            min_decay_steps: compute_min_decay_steps(affordable_steps, max_steps, preset),
        })
    }

    /// The budget on a hierarchy level with `contraction_ratio` times fewer vertices than the original graph.
    pub fn scale_to_level(self, contraction_ratio: f64) -> Self {
        let preset = self.preset;
        let step_factor = contraction_ratio.powf(preset.hierarchy.step_count_exponent);
        let max_steps = (self.max_steps as f64 * step_factor).min(preset.budget.max_steps);
        // Additional eigenvectors are worth their cost only over many steps.
        let extra_vector_count = ((preset.tracking.extra_vectors_per_step * max_steps) as usize)
            .min(preset.tracking.max_extra_vectors)
            .next_multiple_of(LANES);
        let max_vector_count = ((self.max_vector_count as f64 * contraction_ratio) as usize / LANES * LANES)
            .clamp(self.max_vector_count, self.vector_count_cap)
            .min(self.initial_vector_count + extra_vector_count);
        let min_relative_gain = self.min_relative_gain / contraction_ratio.powf(preset.schedule.step_cost_exponent);
        Self { max_steps: max_steps as usize, max_vector_count, min_relative_gain, ..self }
    }

    /// Minimum number of vertices of a contracted graph. Its dimension must fit all tracked and constraint vectors.
    pub fn min_level_vertex_count(&self) -> usize {
        2 * self.vector_count_cap
    }
}

/// The numbers of tracked eigenvectors, before the memory limit is applied.
struct VectorCounts {
    /// The dimension of the complement of the constraint vectors.
    dimension: usize,
    /// Number of clusters that get a vector each. It is at most k.
    cluster_count: usize,
    /// Number of vectors at the start, including guard vectors.
    initial: usize,
    /// Maximum number of vectors.
    cap: usize,
}

impl VectorCounts {
    /// Returns `None` if the initial number exceeds `vector_limit`.
    fn new(
        problem: &Problem<'_>,
        formulation: &BoundFormulation,
        vector_limit: usize,
        config: &TrackingConfig,
    ) -> Option<Self> {
        let dimension = problem.vertex_count() - formulation.constraint_vector_count();
        let max_cluster_count =
            config.max_vectors_per_eigenvalue * formulation.multiplicity * formulation.eigenvalue_count();
        let cluster_count = problem.k().min(max_cluster_count.ceil() as usize);
        let initial =
            (cluster_count + config.guard_vector_count + cluster_count / LANES).next_multiple_of(LANES).min(dimension);
        let limit = if vector_limit < dimension { vector_limit / LANES * LANES } else { dimension };
        if initial > limit {
            return None;
        }
        Some(Self { dimension, cluster_count, initial, cap: limit.min(initial + config.max_extra_vectors) })
    }
}

/// Estimates the memory and time of an ascent with one anchor layout.
struct CostModel {
    /// Number of vertices.
    vertex_count: f64,
    /// Number of undirected edges.
    edge_count: f64,
    /// Number of slots on all anchor levels together.
    slot_count: f64,
}

impl CostModel {
    fn new(problem: &Problem<'_>, layout: &AnchorLayout) -> Self {
        Self {
            vertex_count: problem.vertex_count() as f64,
            edge_count: (problem.adjacency.nonzero_count() / 2) as f64,
            slot_count: layout.slot_count() as f64,
        }
    }

    /// The peak memory in bytes with `vector_count` eigenvectors.
    fn estimate_bytes(&self, vector_count: usize, has_checkpoint: bool) -> f64 {
        let Self { vertex_count, edge_count, slot_count } = *self;
        let vector_count = vector_count as f64;
        let bytes =
            edge_count * (4.0 * slot_count + 200.0) + vertex_count * (16.0 * slot_count + 36.0 * vector_count + 400.0);
        let checkpoint_bytes =
            edge_count * (6.0 * slot_count + 50.0) + vertex_count * (10.0 * slot_count + 4.0 * vector_count);
        if has_checkpoint { bytes + checkpoint_bytes } else { bytes }
    }

    /// The duration of one step in nanoseconds with `vector_count` eigenvectors.
    fn estimate_step_nanoseconds(&self, vector_count: usize) -> f64 {
        let Self { vertex_count, edge_count, slot_count } = *self;
        let vector_count = vector_count as f64;
        edge_count * slot_count + vertex_count * vector_count * (0.1 * (slot_count + vector_count) + 8.0)
    }
}

fn select_anchor_levels(
    problem: &Problem<'_>,
    relaxation_kind: RelaxationKind,
    is_mesh: bool,
    config: &AnchorConfig,
) -> AnchorLevels {
    match problem.objective_function.objective {
        Objective::EdgeCut if relaxation_kind == RelaxationKind::CutSum => config.kway_levels,
        Objective::Modularity if is_mesh => config.modularity_mesh_levels,
        _ if is_mesh => config.mesh_levels,
        _ => config.default_levels,
    }
}

/// The anchor layouts for `cluster_count` clusters, from the largest to the smallest. Coarse slots are removed before
/// fine levels, as that weakens the bound less.
fn list_layouts(
    problem: &Problem<'_>,
    cluster_count: usize,
    levels: AnchorLevels,
    config: &AnchorConfig,
) -> Vec<AnchorLayout> {
    let n = problem.vertex_count();
    let small_graph_slots = if n <= config.small_graph_max_vertices {
        n.min(config.small_graph_coarse_slots).next_multiple_of(SLOT_ALIGNMENT)
    } else {
        0
    };
    let cell_count = (config.coarse_cells_per_cluster * cluster_count)
        .max(levels.min_coarse_cells)
        .next_multiple_of(SLOT_ALIGNMENT)
        .max(small_graph_slots);
    // Modularity's rank-one term couples every pair of vertices, and a vertex can cancel it only with the anchors in
    // its slots. So there every coarse cell needs a slot.
    let needs_slot_per_cell = problem.objective_function.modularity_resolution().is_some();
    let create_layout = |coarse_slot_count: usize, fine_level_count: usize| AnchorLayout {
        coarse_cell_count: if needs_slot_per_cell { coarse_slot_count } else { cell_count },
        coarse_slot_count,
        levels: AnchorLevels { fine_level_count, ..levels },
    };
    let max_coarse_slots = cell_count.min(config.max_coarse_slots).max(small_graph_slots);
    let with_all_levels = (1..=max_coarse_slots / SLOT_ALIGNMENT)
        .rev()
        .map(|multiple| create_layout(multiple * SLOT_ALIGNMENT, levels.fine_level_count));
    let with_fewer_levels = (0..levels.fine_level_count)
        .rev()
        .map(|fine_level_count| create_layout(SLOT_ALIGNMENT, fine_level_count))
        .filter(|layout| layout.slot_count().is_multiple_of(SLOT_ALIGNMENT));
    with_all_levels.chain(with_fewer_levels).filter(|layout| fits_offsets(problem, layout)).collect()
}

/// Whether the certificate and its operator fit the `u32` offsets of a sparse matrix. The operator has up to one entry
/// for each arc and slot, one for each vertex and slot, and two more for each vertex.
fn fits_offsets(problem: &Problem<'_>, layout: &AnchorLayout) -> bool {
    let entries_per_slot = problem.adjacency.nonzero_count() + 2 * problem.vertex_count();
    entries_per_slot.saturating_mul(layout.slot_count()) <= u32::MAX as usize
}

fn compute_min_relative_gain(relaxation_kind: RelaxationKind, affordable_steps: f64, preset: &Preset) -> f64 {
    let config = &preset.schedule;
    let relaxation_factor = if relaxation_kind == RelaxationKind::CutSum { config.cut_sum_gain_factor } else { 1.0 };
    let cost_factor = (config.cheap_step_threshold / affordable_steps).min(1.0).powf(config.step_cost_exponent);
    config.min_relative_gain * relaxation_factor * cost_factor
}

fn compute_min_decay_steps(affordable_steps: f64, max_steps: f64, preset: &Preset) -> usize {
    let config = &preset.decay;
    let lower_limit = config.min_steps.min(max_steps / 2.0);
    let upper_limit = config.min_length_cap * preset.budget.max_steps;
    (config.min_affordable_fraction * affordable_steps).clamp(lower_limit, upper_limit) as usize
}
