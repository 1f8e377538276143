//! Label propagation refinement: sweeps in vertex order that apply each best move with a non-negative gain.
//!
//! It stops after a sweep whose gain is small in relation to its cost. Where most vertices are on the boundary, it
//! gains far more per unit of time than FM does.

use super::refiner::{LevelConditions, Refiner};
use crate::partitioned_graph::{Move, PartitionedGraph};
use crate::workspace::Workspace;
use tightcut_model::control::Control;

/// Maximum number of sweeps on one level.
const MAX_SWEEPS: usize = 30;
/// Number of vertices between two polls for cancellation.
const POLL_INTERVAL: usize = 1 << 14;
/// The cost of a sweep in addition to the arcs that it visits, in passes over all arcs.
const SWEEP_OVERHEAD: f64 = 0.1;
/// The labels of the neighbors are prefetched this number of vertices ahead.
const PREFETCH_DISTANCE: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct LabelPropagationConfig {
    /// The sweeps end once they gain at most this fraction of the objective for each pass over the arcs.
    pub(crate) min_gain_rate: f64,
    /// A vertex is evaluated only if it has more than this fraction of its degree in other blocks.
    pub(crate) min_external_fraction: f64,
}

pub(crate) struct LabelPropagationRefiner {
    /// The filter on vertices, and the stopping rule.
    pub(crate) config: LabelPropagationConfig,
}

impl Refiner for LabelPropagationRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        self.run_sweeps(partition, &workspace.control);
        workspace.boundary = partition.collect_boundary();
    }
}

impl LabelPropagationRefiner {
    fn run_sweeps(&self, partition: &mut PartitionedGraph<'_>, control: &Control<'_>) {
        let LabelPropagationConfig { min_gain_rate, min_external_fraction } = self.config;
        let level = partition.level;
        let should_prefetch = level.adjacency.has_poor_locality();
        let is_allowed = |candidate: &Move| candidate.balance_gain >= 0.0 && candidate.gain >= 0.0;
        // After its visit, a vertex is inactive until a neighbor moves.
        let mut is_active = vec![true; level.vertex_count()];
        for _ in 0..MAX_SWEEPS {
            let previous_objective = partition.compute_fitness().objective;
            let mut visited_arc_count = 0;
            for v in 0..level.vertex_count() {
                if v % POLL_INTERVAL == POLL_INTERVAL - 1 && control.observer.cancelled() {
                    return;
                }
                let upcoming = v + PREFETCH_DISTANCE;
                if should_prefetch
                    && is_active.get(upcoming) == Some(&true)
                    && partition.exceeds_external_fraction(upcoming, min_external_fraction)
                {
                    level.adjacency.prefetch_neighbors(upcoming, &partition.labels);
                }
                if std::mem::take(&mut is_active[v]) && partition.exceeds_external_fraction(v, min_external_fraction) {
                    visited_arc_count += level.neighbor_count(v);
                    if let Some(best_move) = partition.find_best_move(v, &[], is_allowed) {
                        partition.apply_move(v, &best_move);
                        for u in level.iter_neighbors(v) {
                            is_active[u] = true;
                        }
                    }
                }
            }
            let gain = previous_objective - partition.compute_fitness().objective;
            let sweep_cost = SWEEP_OVERHEAD + visited_arc_count as f64 / level.arc_count().max(1) as f64;
            if control.should_abort() || gain <= min_gain_rate * previous_objective * sweep_cost {
                break;
            }
        }
    }
}
