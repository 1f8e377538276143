//! The tuning parameters of each component. [`crate::preset`] has their values.
//!
//! Only [`ProofConfig::max_attempts`] and [`ProofConfig::max_resumptions`] affect the validity of a bound: each attempt
//! may accept a false claim with the probability that [`tightcut_proof::definiteness`] states.

/// The number of steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BudgetConfig {
    /// Maximum number of steps on one hierarchy level.
    pub max_steps: f64,
    /// Minimum step limit, however large the graph is.
    pub min_steps: f64,
    /// Estimated work of all steps, in nanoseconds. Divided by the work of one step, it gives the *affordable* step
    /// count.
    pub work_nanoseconds: f64,
    /// With fewer affordable steps than this, any graph gets a multilevel start, and a note reports the step limit.
    pub short_run_steps: f64,
}

/// The number and size of the anchor levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnchorLevels {
    /// Minimum number of cells on the coarse level.
    pub min_coarse_cells: usize,
    /// Number of levels below the coarse one.
    pub fine_level_count: usize,
    /// Number of slots for each fine level.
    pub slots_per_fine_level: usize,
    /// Number of cells on the finest level, divided by the number on the coarse level.
    pub refinement_ratio: f64,
}

/// The anchors and their cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnchorConfig {
    /// Number of coarse cells for each cluster.
    pub coarse_cells_per_cluster: usize,
    /// Maximum number of coarse anchors that one vertex uses.
    pub max_coarse_slots: usize,
    /// Maximum number of vertices of a small graph, whose steps are cheap enough for more coarse slots.
    pub small_graph_max_vertices: usize,
    /// Maximum number of coarse anchors on a small graph that all of its vertices use.
    pub small_graph_coarse_slots: usize,
    /// Levels where none of the next three applies.
    pub default_levels: AnchorLevels,
    /// Levels on a mesh. Anchors cannot raise the eigenvalue of a vector that varies inside their finest cells, and
    /// such eigenvalues are low on a mesh.
    pub mesh_levels: AnchorLevels,
    /// Levels for modularity on a mesh. There every vertex uses every coarse anchor, and more of those weaken the
    /// bound.
    pub modularity_mesh_levels: AnchorLevels,
    /// Levels for balanced k-way partitioning in `cut-sum`. A block can lie anywhere, so every vertex needs many nearby
    /// anchors.
    pub kway_levels: AnchorLevels,
    /// Cells merge in ascending order of mass·(mass / internal edge weight)^p, and this is p. It delays the merging of
    /// a weakly attached cell, which is a competing cluster and needs a separate anchor.
    pub weak_cell_exponent: i32,
}

/// The hierarchy of contracted graphs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HierarchyConfig {
    /// Minimum ratio of the vertex counts of two consecutive levels.
    pub min_contraction_ratio: f64,
    /// Maximum ratio of the vertex counts of two consecutive levels.
    pub max_contraction_ratio: f64,
    /// Minimum number of vertices of a contracted graph for each finest cell.
    pub min_vertices_per_cell: f64,
    /// On a graph that is r times smaller than the original, the step limit is r to this power times larger.
    pub step_count_exponent: f64,
    /// Fraction of the flows and multipliers that prolongation to the finer graph retains.
    pub retained_fraction: f32,
}

/// The initialization from electrical flows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ElectricalStartConfig {
    /// Number of rounds, each of which solves for the potentials and updates the conductances.
    pub round_count: usize,
    /// Intended eigenvalue increase from each fine anchor level, in units of the eigenvalue scale.
    pub fine_eigenvalue_increase: f32,
    /// Intended eigenvalue increase from the coarse anchor level, in units of the eigenvalue scale.
    pub coarse_eigenvalue_increase: f32,
    /// Maximum congestion Σ β of an arc after the electrical start.
    pub max_congestion: f32,
    /// Minimum factor by which one round multiplies a conductance.
    pub min_conductance_factor: f32,
    /// Maximum factor by which one round multiplies a conductance.
    pub max_conductance_factor: f32,
}

/// The step sizes for one kind of graph.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepSizeConfig {
    /// Minimum step size in the main phase.
    pub min_step_size: f64,
    /// Maximum step size in the main phase.
    pub max_step_size: f64,
    /// Maximum fraction of its value that α loses in one step.
    pub max_alpha_decrease: f64,
    /// Step size of the anchor weights.
    pub anchor_step_size: f64,
    /// Step size of Λ, as a multiple of the common step size.
    pub multiplier_step_size: f32,
}

/// The update of the dual variables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepConfig {
    /// Step sizes on networks, whose anchors must move to find the whiskers.
    pub default_sizes: StepSizeConfig,
    /// Step sizes on meshes, where flows are long and moving anchors disturb them.
    pub mesh_sizes: StepSizeConfig,
    /// Number of steps between two updates of the anchor weights.
    pub anchor_update_interval: usize,
    /// Maximum momentum coefficient.
    pub max_momentum: f32,
    /// Number of steps after which the momentum coefficient reaches ½.
    pub momentum_ramp_steps: f32,
    /// Extrapolation coefficient, as a multiple of the momentum coefficient.
    pub extrapolation_factor: f32,
    /// Factor on the step size after a step that did not lower the smoothed value.
    pub step_size_growth: f32,
    /// Factor on the step size after a step that lowered the smoothed value.
    pub step_size_backoff: f32,
    /// Maximum exponent of the multiplicative update of Λ.
    pub max_multiplier_exponent: f32,
}

/// The update of the multipliers in [`crate::terms`]. Step sizes are multiples of the common step size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TermConfig {
    /// Step size of γ and η.
    pub size_limit_step_size: f32,
    /// Step size of η′.
    pub half_mass_step_size: f32,
    /// Weight of the coupling with s in the curvature of γ, η and η′, as a multiple of their step size.
    pub coupling_factor: f32,
    /// Coefficient of μM in the preconditioner of δ.
    pub assignment_mass_step_size: f32,
    /// Coefficient of the Laplacian in the preconditioner of δ.
    pub assignment_laplacian_step_size: f32,
}

/// The smoothing parameter μ. Its values are in units of the eigenvalue scale.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SmoothingConfig {
    /// Minimum μ before any backoff. It is also the minimum relative gap from which μ is computed.
    pub min: f64,
    /// Maximum μ.
    pub max: f64,
    /// Maximum ratio of μ to the *progress*, which is the highest estimate divided by the primal value.
    pub progress_factor: f64,
    /// Minimum progress that is assumed.
    pub min_progress: f64,
    /// Ratio of μ to the relative gap.
    pub gap_factor: f64,
    /// Ratio of μ to the relative gap in `one-set`. It is lower, as a single eigenvalue has the entire smoothing
    /// error.
    pub one_set_gap_factor: f64,
    /// More eigenvectors are tracked if this fraction of μ saturates the subspace.
    pub expansion_fraction: f64,
    /// Factor by which μ is reduced, repeatedly, while it saturates the subspace.
    pub backoff_factor: f64,
    /// Multiplicity that is assumed for modularity's one eigenvalue, as a fraction of the effective cluster count
    /// 1/Σ(a/V)².
    pub community_fraction: f64,
}

/// The end of the schedule's main phase.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScheduleConfig {
    /// Gain per step that continues the main phase, as a fraction of the highest estimate.
    pub min_relative_gain: f64,
    /// Factor on `min_relative_gain` in `cut-sum`, which converges slowly.
    pub cut_sum_gain_factor: f64,
    /// Gain per step that also continues the main phase, as a fraction of the gap.
    pub min_gap_gain: f64,
    /// Affordable step count above which `min_relative_gain` is reduced.
    pub cheap_step_threshold: f64,
    /// Where steps are r times cheaper than at that threshold, or on a graph contracted by r, `min_relative_gain` is
    /// divided by r to this power.
    pub step_cost_exponent: f64,
    /// Length of the window over which gains are averaged, as a fraction of the steps so far. The window is at least
    /// half as long as the shortest decay phase.
    pub stall_window_fraction: f64,
    /// Number of additional steps in that window for each unit of the relative gap.
    pub stall_window_per_gap: f64,
    /// Predicted gain of the decay phase, as a fraction of the occupation-weighted value minus the estimate.
    pub recovery_fraction: f64,
    /// The decay phase starts early only for a target below this fraction of the primal value.
    pub max_early_target_fraction: f64,
}

/// Factors by which the decay phase multiplies the step parameters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecayFactors {
    /// Factor on μ.
    pub smoothing: f64,
    /// Factor on the minimum and the maximum step size.
    pub step_size: f64,
    /// Factor on the maximum decrease of α.
    pub alpha_decrease: f64,
    /// Factor on the step size of the anchor weights.
    pub anchor_step_size: f64,
}

/// The schedule's decay phase.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecayConfig {
    /// Its length, as a fraction of the length of the main phase.
    pub length_fraction: f64,
    /// The factors at its end.
    pub final_factors: DecayFactors,
    /// Maximum number of steps until `final_factors` are reached. A longer phase ends with smaller factors.
    pub max_steps_to_final_factors: f64,
    /// Its minimum length in steps, unless that is over half of the step limit.
    pub min_steps: f64,
    /// A second minimum length, as a fraction of the affordable step count.
    pub min_affordable_fraction: f64,
    /// Cap on both minimum lengths, as a fraction of [`BudgetConfig::max_steps`].
    pub min_length_cap: f64,
}

/// The tracking of the lowest eigenpairs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrackingConfig {
    /// One vector is tracked for each cluster, but at most this number for each eigenvalue in the bound.
    pub max_vectors_per_eigenvalue: f64,
    /// Number of guard vectors that are added to those at the start.
    pub guard_vector_count: usize,
    /// Maximum number of vectors that are added later.
    pub max_extra_vectors: usize,
    /// On a hierarchy level, maximum number of added vectors for each step of its step limit.
    pub extra_vectors_per_step: f64,
    /// Tolerance on the mean error of the occupied Ritz values, as a fraction of μ.
    pub relative_tolerance: f64,
    /// Maximum number of eigensolver iterations after each step.
    pub max_iterations: usize,
    /// Maximum number of steps between two restarts. A restart rebuilds the preconditioner and randomizes the highest
    /// vectors.
    pub restart_interval: usize,
    /// Minimum number of restarts within the step limit.
    pub min_restart_count: f64,
    /// Number of vectors that a restart randomizes.
    pub restarted_vector_count: usize,
}

/// The search for a missed eigenvector at the end of the schedule. It randomizes twice as many vectors as a restart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MissedVectorConfig {
    /// Number of eigensolver iterations.
    pub iteration_count: usize,
    /// A vector was missed if the estimate falls by more than this fraction of the gap plus the next threshold.
    pub gap_threshold: f64,
    /// The second part of that threshold, as a fraction of the primal value.
    pub primal_threshold: f64,
    /// Maximum number of times that the schedule is extended after a vector was missed.
    pub max_extensions: usize,
    /// Length of one extension, as a fraction of the steps so far.
    pub extension_fraction: f64,
}

/// The checkpoints of the best dual variables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CheckpointConfig {
    /// Minimum number of steps between two checkpoints.
    pub interval: usize,
    /// Loss that restores the checkpoint during the ascent, as a fraction of the checkpoint's estimate.
    pub rollback_threshold: f64,
    /// Loss that restores the checkpoint at the end of the ascent, as a fraction of the gap.
    pub final_rollback_threshold: f64,
}

/// The proof attempts. The *margin* is the fraction of the estimate that an attempt gives up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProofConfig {
    /// Maximum number of eigensolver iterations between the ascent and its proof.
    pub max_final_iterations: usize,
    /// Tolerance of those iterations, as a fraction of the margin.
    pub final_tolerance: f64,
    /// Initial margin of the spectral bound.
    pub spectral_margin: f64,
    /// Minimum initial margin of a tightened bound, as a fraction of the requested relative gap.
    pub target_gap_margin: f64,
    /// Cap on the margin that `target_gap_margin` gives.
    pub max_target_margin: f64,
    /// Minimum initial margin of a tightened bound, as a fraction of the remaining relative gap.
    pub remaining_gap_margin: f64,
    /// Maximum margin of any attempt.
    pub max_margin: f64,
    /// Maximum number of attempts at one proof.
    pub max_attempts: usize,
    /// Maximum number of times that the ascent resumes after a proof that misses the requested gap.
    pub max_resumptions: usize,
    /// Before attempt a ≥ 1, counted from 0, the eigensolver runs over 2a iterations, and at most a + ½ times this
    /// number.
    pub iterations_per_attempt: usize,
    /// Tolerance of those iterations, as a fraction of the margin.
    pub attempt_tolerance: f64,
}

/// The division of a time limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeConfig {
    /// Minimum remaining time for starting an ascent, as a multiple of the spectral proof's duration.
    pub min_start_factor: u32,
    /// Time that is reserved for the ascent's proof, as a multiple of the spectral proof's duration.
    pub proof_reserve_factor: u32,
    /// Minimum fraction of the remaining time that the ascent gets.
    pub min_ascent_fraction: f64,
    /// Maximum fraction of the remaining time that the ascent gets.
    pub max_ascent_fraction: f64,
}
