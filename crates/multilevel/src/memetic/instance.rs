//! A problem in the form that the V-cycles use, and the repair of partitions that violate its constraints.

use crate::context::PartitionContext;
use crate::initial::packing::find_packing;
use crate::level::Level;
use crate::preset::Preset;
use crate::refinement::multi_refiner::MultiRefiner;
use crate::repair::labels::repair_labels;
use crate::workspace::Workspace;
use tightcut_model::control::Control;
use tightcut_model::partition::{BalanceConstraints, Partition, Problem, SizeBounds};
use tightcut_model::random::SeededRng;

pub(crate) struct SearchInstance<'a> {
    /// The problem, which evaluates every partition that enters the population.
    pub(crate) problem: &'a Problem<'a>,
    /// The configuration for the effort of the run.
    pub(crate) preset: &'static Preset,
    /// The deadline and the cancellation of the run.
    pub(crate) control: Control<'a>,
    /// The finest level.
    pub(crate) level: Level<'a>,
    /// The constraints of the problem. With a given k, the limits leave capacity for the isolated vertices.
    pub(crate) problem_context: PartitionContext,
    /// The constraints of the V-cycles, which ignore connectivity. With a given k they may add minimum sizes, and with
    /// a free k they have only a maximum size.
    pub(crate) cycle_context: PartitionContext,
}

impl<'a> SearchInstance<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, preset: &'static Preset, control: Control<'a>) -> Self {
        let level = Level::from_problem(problem);
        let mut problem_context = PartitionContext {
            objective_function: problem.objective_function,
            limits: problem.constraints.balance.clone(),
            preserves_connectivity: problem.constraints.connected,
        };
        let cycle_context;
        if problem_context.is_k_free() {
            let total_size: f64 = level.sizes.iter().sum();
            let binding_envelope = problem_context.limits.envelope().filter(|bounds| bounds.max < total_size);
            let limits =
                BalanceConstraints::new(binding_envelope.map(|bounds| vec![SizeBounds { min: 0.0, ..bounds }]));
            cycle_context = PartitionContext::new(problem.objective_function, limits);
        } else {
            cycle_context = problem_context.with_minimum_block_sizes(&level, &preset.balance);
            if let Some(isolated) = &problem.isolated {
                problem_context.limits = isolated.compute_remaining_limits(&isolated.fixed_clusters);
            }
        }
        Self { problem, preset, control, level, problem_context, cycle_context }
    }

    /// Whether each block of the result must be connected.
    pub(crate) fn requires_connectivity(&self) -> bool {
        self.problem_context.preserves_connectivity
    }

    pub(crate) fn create_workspace<'b>(&'b self, rng: &'b mut SeededRng) -> Workspace<'b> {
        Workspace::new(self.level.vertex_count(), self.control, rng)
    }

    /// The partition that `refiners` make of `labels`. It meets the constraints as far as they can achieve that.
    pub(crate) fn repair(&self, labels: Vec<u32>, refiners: &MultiRefiner, rng: &mut SeededRng) -> Partition {
        let workspace = &mut self.create_workspace(rng);
        if self.requires_connectivity() {
            return self.problem.evaluate(repair_labels(
                &self.level,
                &self.problem_context,
                labels,
                refiners,
                workspace,
            ));
        }
        let labels = repair_labels(&self.level, &self.cycle_context, labels, refiners, workspace);
        self.enforce_problem_limits(labels, refiners, workspace)
    }

    /// Evaluates `labels`, which were refined under the limits of the V-cycles. If they are infeasible and the problem
    /// has other limits, they are also repaired under those, and the better partition is returned.
    pub(crate) fn enforce_problem_limits(
        &self,
        labels: Vec<u32>,
        refiners: &MultiRefiner,
        workspace: &mut Workspace<'_>,
    ) -> Partition {
        let partition = self.problem.evaluate(labels);
        if partition.is_feasible() || self.problem_context.limits == self.cycle_context.limits {
            return partition;
        }
        let labels = repair_labels(&self.level, &self.problem_context, partition.labels.clone(), refiners, workspace);
        partition.min_by_quality(self.problem.evaluate(labels))
    }

    /// Returns `partition` if it is feasible. Otherwise returns the best of it, a packing close to it, and that packing
    /// after `refiners`.
    pub(crate) fn repack(&self, partition: Partition, refiners: &MultiRefiner, rng: &mut SeededRng) -> Partition {
        if partition.is_feasible() || self.control.should_abort() {
            return partition;
        }
        let Some(packing) = find_packing(self.problem, &partition.labels) else { return partition };
        let mut context = self.problem_context.clone();
        if let Some(isolated) = &self.problem.isolated {
            context.limits = isolated.compute_remaining_limits(&packing.isolated_labels);
        }
        let workspace = &mut self.create_workspace(rng);
        let labels = repair_labels(&self.level, &context, packing.labels.clone(), refiners, workspace);
        let refined_packing = self.problem.evaluate_with_isolated(labels, packing.isolated_labels.clone());
        partition.min_by_quality(refined_packing).min_by_quality(packing)
    }
}
