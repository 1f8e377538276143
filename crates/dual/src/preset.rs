//! The values of the tuning parameters for each effort. [`crate::config`] documents them.

use tightcut_model::preset::Effort;

use crate::config::{
    AnchorConfig, AnchorLevels, BudgetConfig, CheckpointConfig, DecayConfig, DecayFactors, ElectricalStartConfig,
    HierarchyConfig, MissedVectorConfig, ProofConfig, ScheduleConfig, SmoothingConfig, StepConfig, StepSizeConfig,
    TermConfig, TimeConfig, TrackingConfig,
};

/// All tuning parameters of one effort.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preset {
    /// A graph counts as a *mesh* if its spectral bound is below this fraction of the primal value, which also holds
    /// for road networks.
    pub mesh_threshold: f64,
    /// Predicted relative gap of a second relaxation, as a fraction of that of the first. The second is optimized only
    /// if that prediction improves the bound.
    pub second_relaxation_gap_fraction: f64,
    /// The number of steps.
    pub budget: BudgetConfig,
    /// The anchors and their cells.
    pub anchors: AnchorConfig,
    /// The contracted graphs.
    pub hierarchy: HierarchyConfig,
    /// The initialization from electrical flows.
    pub electrical_start: ElectricalStartConfig,
    /// The update of α, β, Λ and the anchors.
    pub step: StepConfig,
    /// The update of the other multipliers.
    pub terms: TermConfig,
    /// The smoothing parameter μ.
    pub smoothing: SmoothingConfig,
    /// The end of the schedule's main phase.
    pub schedule: ScheduleConfig,
    /// The schedule's decay phase.
    pub decay: DecayConfig,
    /// The tracking of the lowest eigenpairs.
    pub tracking: TrackingConfig,
    /// The final search for a missed eigenvector.
    pub missed_vector: MissedVectorConfig,
    /// The checkpoints and rollbacks.
    pub checkpoint: CheckpointConfig,
    /// The proof attempts.
    pub proof: ProofConfig,
    /// The division of a time limit.
    pub time: TimeConfig,
}

impl Preset {
    pub fn from_effort(effort: Effort) -> &'static Self {
        match effort {
            Effort::Fast => &FAST,
            Effort::Default => &DEFAULT,
            Effort::Strong => &STRONG,
        }
    }
}

/// The preset of [`Effort::Default`].
const DEFAULT: Preset = Preset {
    mesh_threshold: 0.15,
    second_relaxation_gap_fraction: 0.25,
    budget: BudgetConfig { max_steps: 300.0, min_steps: 9.0, work_nanoseconds: 8e9, short_run_steps: 190.0 },
    anchors: AnchorConfig {
        coarse_cells_per_cluster: 3,
        max_coarse_slots: 64,
        small_graph_max_vertices: 200,
        small_graph_coarse_slots: 128,
        default_levels: AnchorLevels {
            min_coarse_cells: 32,
            fine_level_count: 2,
            slots_per_fine_level: 8,
            refinement_ratio: 16.0,
        },
        mesh_levels: AnchorLevels {
            min_coarse_cells: 64,
            fine_level_count: 3,
            slots_per_fine_level: 16,
            refinement_ratio: 90.0,
        },
        modularity_mesh_levels: AnchorLevels {
            min_coarse_cells: 32,
            fine_level_count: 3,
            slots_per_fine_level: 16,
            refinement_ratio: 125.0,
        },
        kway_levels: AnchorLevels {
            min_coarse_cells: 32,
            fine_level_count: 4,
            slots_per_fine_level: 16,
            refinement_ratio: 16.0,
        },
        weak_cell_exponent: 3,
    },
    hierarchy: HierarchyConfig {
        min_contraction_ratio: 2.0,
        max_contraction_ratio: 3.0,
        min_vertices_per_cell: 1.5,
        step_count_exponent: 0.35,
        retained_fraction: 0.93,
    },
    electrical_start: ElectricalStartConfig {
        round_count: 4,
        fine_eigenvalue_increase: 0.58,
        coarse_eigenvalue_increase: 0.88,
        max_congestion: 0.73,
        min_conductance_factor: 0.38,
        max_conductance_factor: 2.3,
    },
    step: StepConfig {
        default_sizes: StepSizeConfig {
            min_step_size: 0.15,
            max_step_size: 1.25,
            max_alpha_decrease: 0.025,
            anchor_step_size: 0.3,
            multiplier_step_size: 3.0,
        },
        mesh_sizes: StepSizeConfig {
            min_step_size: 0.3,
            max_step_size: 1.9,
            max_alpha_decrease: 0.028,
            anchor_step_size: 0.04,
            multiplier_step_size: 2.3,
        },
        anchor_update_interval: 3,
        max_momentum: 0.925,
        momentum_ramp_steps: 2.6,
        extrapolation_factor: 1.45,
        step_size_growth: 1.022,
        step_size_backoff: 0.69,
        max_multiplier_exponent: 0.4,
    },
    terms: TermConfig {
        size_limit_step_size: 0.15,
        half_mass_step_size: 1.0,
        coupling_factor: 0.5,
        assignment_mass_step_size: 0.15,
        assignment_laplacian_step_size: 0.1,
    },
    smoothing: SmoothingConfig {
        min: 1e-3,
        max: 0.95,
        progress_factor: 4.0,
        min_progress: 0.05,
        gap_factor: 24.0,
        one_set_gap_factor: 6.0,
        expansion_fraction: 0.5,
        backoff_factor: 0.85,
        community_fraction: 0.4,
    },
    schedule: ScheduleConfig {
        min_relative_gain: 5e-4,
        cut_sum_gain_factor: 0.3,
        min_gap_gain: 0.01,
        cheap_step_threshold: 8000.0,
        step_cost_exponent: 0.7,
        stall_window_fraction: 0.25,
        stall_window_per_gap: 40.0,
        recovery_fraction: 0.6,
        max_early_target_fraction: 0.99,
    },
    decay: DecayConfig {
        length_fraction: 0.65,
        final_factors: DecayFactors { smoothing: 0.12, step_size: 0.17, alpha_decrease: 0.22, anchor_step_size: 0.04 },
        max_steps_to_final_factors: 70.0,
        min_steps: 8.0,
        min_affordable_fraction: 0.005,
        min_length_cap: 0.4,
    },
    tracking: TrackingConfig {
        max_vectors_per_eigenvalue: 3.0,
        guard_vector_count: 6,
        max_extra_vectors: 48,
        extra_vectors_per_step: 1.8,
        relative_tolerance: 0.045,
        max_iterations: 3,
        restart_interval: 12,
        min_restart_count: 3.0,
        restarted_vector_count: 3,
    },
    missed_vector: MissedVectorConfig {
        iteration_count: 10,
        gap_threshold: 0.05,
        primal_threshold: 2e-4,
        max_extensions: 3,
        extension_fraction: 0.1,
    },
    checkpoint: CheckpointConfig { interval: 8, rollback_threshold: 0.5, final_rollback_threshold: 0.1 },
    proof: ProofConfig {
        max_final_iterations: 30,
        final_tolerance: 0.1,
        spectral_margin: 5e-4,
        target_gap_margin: 0.1,
        max_target_margin: 3e-3,
        remaining_gap_margin: 0.01,
        max_margin: 0.1,
        max_attempts: 12,
        max_resumptions: 3,
        iterations_per_attempt: 10,
        attempt_tolerance: 0.01,
    },
    time: TimeConfig {
        min_start_factor: 3,
        proof_reserve_factor: 8,
        min_ascent_fraction: 0.3,
        max_ascent_fraction: 0.85,
    },
};

/// The preset of [`Effort::Fast`].
const FAST: Preset = Preset {
    budget: BudgetConfig { max_steps: 50.0, min_steps: 6.0, work_nanoseconds: 2e9, short_run_steps: 50.0 },
    anchors: AnchorConfig {
        max_coarse_slots: 32,
        small_graph_max_vertices: 0,
        small_graph_coarse_slots: 0,
        mesh_levels: DEFAULT.anchors.default_levels,
        modularity_mesh_levels: DEFAULT.anchors.default_levels,
        kway_levels: DEFAULT.anchors.default_levels,
        ..DEFAULT.anchors
    },
    tracking: TrackingConfig { max_extra_vectors: 8, ..DEFAULT.tracking },
    ..DEFAULT
};

/// The preset of [`Effort::Strong`].
const STRONG: Preset = Preset {
    budget: BudgetConfig { max_steps: 1200.0, min_steps: 100.0, work_nanoseconds: 1e11, ..DEFAULT.budget },
    anchors: AnchorConfig {
        max_coarse_slots: 128,
        default_levels: AnchorLevels {
            min_coarse_cells: 32,
            fine_level_count: 4,
            slots_per_fine_level: 8,
            refinement_ratio: 81.0,
        },
        mesh_levels: AnchorLevels {
            min_coarse_cells: 96,
            fine_level_count: 4,
            slots_per_fine_level: 16,
            refinement_ratio: 100.0,
        },
        kway_levels: AnchorLevels {
            min_coarse_cells: 32,
            fine_level_count: 6,
            slots_per_fine_level: 16,
            refinement_ratio: 64.0,
        },
        ..DEFAULT.anchors
    },
    step: StepConfig {
        default_sizes: StepSizeConfig { anchor_step_size: 0.12, ..DEFAULT.step.default_sizes },
        ..DEFAULT.step
    },
    schedule: ScheduleConfig {
        min_relative_gain: 5e-5,
        min_gap_gain: 1e-3,
        stall_window_per_gap: 150.0,
        ..DEFAULT.schedule
    },
    decay: DecayConfig { max_steps_to_final_factors: 300.0, min_steps: 60.0, ..DEFAULT.decay },
    tracking: TrackingConfig { max_extra_vectors: 64, max_iterations: 4, ..DEFAULT.tracking },
    ..DEFAULT
};
