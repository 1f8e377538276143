//! The factory that chooses the algorithms for a problem. No other module decides which coarsener or refiner runs.
//!
//! - **Clustering**, if k is given and the objective determines the block sizes: size-constrained coarsening,
//!   agglomeration or bisection with merge-split refinement, and then rebalancing, label propagation and FM.
//! - **K-way**, if k is given and the size limits determine the block sizes: it adds label propagation coarsening, Jet
//!   and flows, and uses only recursive bisection.
//! - **Connected**, if k is given and blocks must be connected: a V-cycle of one of those two that rebalances only to
//!   adjacent blocks, and then a repair with rebalancing, spanning trees, label propagation and FM.
//! - **Modularity**, if k is free: coarsening by modularity gain, and then label propagation and FM.

use crate::context::PartitionContext;
use crate::initial::agglomerative::AgglomerativePartitioner;
use crate::initial::recursive_bisection::{RecursiveBisection, SizeTargets};
use crate::level::Level;
use crate::memetic::config::{FreeCountConfig, PopulationConfig};
use crate::memetic::instance::SearchInstance;
use crate::preset::Preset;
use crate::refinement::flow::FlowRefiner;
use crate::refinement::fm::{BoundaryFmRefiner, LocalizedFmRefiner};
use crate::refinement::isolated::IsolatedVertexRefiner;
use crate::refinement::jet::JetRefiner;
use crate::refinement::label_propagation::LabelPropagationRefiner;
use crate::refinement::merge_split::MergeSplitRefiner;
use crate::refinement::multi_refiner::{LevelFilter, MultiRefiner};
use crate::refinement::rebalancer::{MoveTargets, Rebalancer};
use crate::refinement::spanning_tree::SpanningTreeRefiner;
use crate::v_cycle::given_count::{Agglomeration, GivenCountCycle};
use crate::v_cycle::modularity::ModularityCycle;

/// The algorithms of one search.
#[expect(clippy::large_enum_variant, reason = "a search has only one strategy")]
pub(crate) enum Strategy {
    /// The clustering, k-way or connected strategy.
    GivenCount(GivenCountStrategy),
    /// The modularity strategy.
    Modularity(ModularityStrategy),
}

impl Strategy {
    pub(crate) fn new(instance: &SearchInstance<'_>) -> Self {
        if instance.problem_context.is_k_free() {
            Self::Modularity(ModularityStrategy::new(instance))
        } else {
            Self::GivenCount(GivenCountStrategy::new(instance))
        }
    }

    pub(crate) fn population(&self) -> &PopulationConfig {
        match self {
            Self::GivenCount(strategy) => &strategy.population,
            Self::Modularity(strategy) => &strategy.population,
        }
    }
}

/// What determines the sizes of the blocks, if k is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Regime {
    /// The objective does, although there may be loose size limits.
    Clustering,
    /// The size limits do, as in balanced k-way partitioning.
    Kway,
}

impl Regime {
    fn from_context(level: &Level<'_>, context: &PartitionContext, preset: &Preset) -> Self {
        if context.is_balance_dominated(level, &preset.balance) { Self::Kway } else { Self::Clustering }
    }

    /// The regime of the problem's limits. It selects the population and the refiners. The limits of the V-cycles
    /// select the coarsening and the initial partitioning, and can be in the other regime if there are isolated
    /// vertices.
    pub(crate) fn from_instance(instance: &SearchInstance<'_>) -> Self {
        Self::from_context(&instance.level, &instance.problem_context, instance.preset)
    }
}

/// The algorithms for a given number of blocks.
pub(crate) struct GivenCountStrategy {
    /// The amount of work.
    pub(crate) population: PopulationConfig,
    /// Creates and recombines individuals.
    pub(crate) cycle: GivenCountCycle,
    /// They run on the finest level, on a partition that may violate the constraints.
    pub(crate) repair_refiners: MultiRefiner,
}

impl GivenCountStrategy {
    pub(crate) fn new(instance: &SearchInstance<'_>) -> Self {
        let SearchInstance { level, cycle_context, preset, .. } = instance;
        let regime = Regime::from_instance(instance);
        let (population, initial_partition_count) = match regime {
            Regime::Clustering => (preset.clustering.population, preset.clustering.initial_partition_count),
            Regime::Kway => (preset.kway.population, preset.kway.initial_partition_count),
        };
        let lists = RefinerLists { preset, has_size_limits: cycle_context.has_size_limits() };
        if !instance.requires_connectivity() {
            let list_refiners = || lists.list_cycle_refiners(regime, MoveTargets::Any);
            let cycle = create_cycle(level, cycle_context, preset, initial_partition_count, list_refiners());
            return Self { population, cycle, repair_refiners: list_refiners() };
        }

        let refiners = lists.list_cycle_refiners(regime, MoveTargets::Adjacent);
        let mut cycle = create_cycle(level, cycle_context, preset, initial_partition_count, refiners);
        // The aggregates from label propagation can be disconnected.
        cycle.label_propagation = None;
        if Regime::from_context(level, cycle_context, preset) == Regime::Kway {
            cycle.connectivity_refiners = Some(lists.list_connected_refiners(regime));
        }
        Self { population, cycle, repair_refiners: lists.list_connected_refiners(regime) }
    }
}

/// The algorithms for modularity with a free number of blocks.
pub(crate) struct ModularityStrategy {
    /// The amount of work.
    pub(crate) population: PopulationConfig,
    /// Creates and recombines individuals.
    pub(crate) cycle: ModularityCycle,
    /// The choice of a number of blocks, for communities that violate a constraint.
    pub(crate) free_count: FreeCountConfig,
}

impl ModularityStrategy {
    fn new(instance: &SearchInstance<'_>) -> Self {
        let preset = instance.preset;
        let config = &preset.modularity;
        // Much of the graph is always on the boundary, so label propagation runs on every level.
        let mut refiners = MultiRefiner::default();
        refiners.push(LabelPropagationRefiner { config: preset.refinement.label_propagation });
        refiners.push(BoundaryFmRefiner { config: config.boundary_fm });
        if let Some(config) = config.localized_fm {
            refiners.push(LocalizedFmRefiner { config });
        }
        let mut population = config.population;
        let mut cycle_config = config.cycle;
        if instance.level.arc_count() > config.large_graph.min_arc_count {
            population = config.large_graph.population;
            cycle_config.min_iteration_gain = Some(config.large_graph.min_iteration_gain);
        }
        Self { population, cycle: ModularityCycle { config: cycle_config, refiners }, free_count: config.free_count }
    }
}

/// The V-cycle for `context` on `finest`, with the coarsening and the initial partitioning of that context's regime.
fn create_cycle(
    finest: &Level<'_>,
    context: &PartitionContext,
    preset: &Preset,
    initial_partition_count: usize,
    refiners: MultiRefiner,
) -> GivenCountCycle {
    let config;
    let mut label_propagation = None;
    let mut agglomeration = None;
    match Regime::from_context(finest, context, preset) {
        Regime::Clustering => {
            config = preset.clustering.cycle;
            agglomeration = Some(Agglomeration {
                partitioner: AgglomerativePartitioner { config: preset.clustering.agglomerative },
                refiner: MergeSplitRefiner { config: preset.clustering.merge_split },
            });
        }
        Regime::Kway => {
            config = preset.kway.cycle;
            label_propagation = Some(preset.kway.label_propagation_coarsening);
        }
    }
    let bisection = RecursiveBisection {
        config: preset.bisection,
        aggregation: preset.aggregation,
        targets: SizeTargets::from_context(finest, context, preset.balance.tight_capacity_factor - 1.0),
        cycle_count: config.bisection_cycle_count,
        coarse_slack: config.coarse_slack,
        refiners: list_bisection_refiners(preset),
    };
    GivenCountCycle {
        config,
        aggregation: preset.aggregation,
        label_propagation,
        initial_partition_count,
        bisection,
        agglomeration,
        refiners,
        connectivity_refiners: None,
    }
}

/// The V-cycle of the sweep over k, for a `context` without size limits.
pub(crate) fn create_sweep_cycle(finest: &Level<'_>, context: &PartitionContext, preset: &Preset) -> GivenCountCycle {
    create_cycle(finest, context, preset, preset.k_sweep.initial_partition_count, list_sweep_refiners(preset))
}

/// The refiners of the sweep over k. They are those of the clustering strategy, whatever the objective.
pub(crate) fn list_sweep_refiners(preset: &Preset) -> MultiRefiner {
    RefinerLists { preset, has_size_limits: false }.list_cycle_refiners(Regime::Clustering, MoveTargets::Any)
}

/// The refiners that only enforce the constraints of `instance`.
pub(crate) fn list_constraint_refiners(instance: &SearchInstance<'_>) -> MultiRefiner {
    if instance.requires_connectivity() {
        list_connected_balancers(instance.preset)
    } else {
        list_balancers(instance.preset, MoveTargets::Any)
    }
}

fn list_bisection_refiners(preset: &Preset) -> MultiRefiner {
    let mut refiners = list_balancers(preset, MoveTargets::Any);
    refiners.push(JetRefiner { config: preset.bisection.jet, rebalancer: create_rebalancer(preset, MoveTargets::Any) });
    refiners.push(BoundaryFmRefiner { config: preset.bisection.boundary_fm });
    refiners
}

/// The start of every list for a given k in which moves may disconnect blocks.
fn list_balancers(preset: &Preset, targets: MoveTargets) -> MultiRefiner {
    let mut refiners = MultiRefiner::default();
    refiners.push(create_rebalancer(preset, targets));
    refiners.push(IsolatedVertexRefiner);
    refiners
}

/// The start of every list that keeps blocks connected.
fn list_connected_balancers(preset: &Preset) -> MultiRefiner {
    let mut refiners = MultiRefiner::default();
    refiners.push(create_rebalancer(preset, MoveTargets::Adjacent));
    refiners.push(SpanningTreeRefiner { config: preset.connected.spanning_tree });
    refiners
}

fn create_rebalancer(preset: &Preset, targets: MoveTargets) -> Rebalancer {
    Rebalancer { config: preset.refinement.rebalancer, targets }
}

/// Builds the lists of refiners that depend on whether there are size limits.
struct RefinerLists<'a> {
    /// The configuration of each refiner.
    preset: &'a Preset,
    /// Whether the blocks have size limits.
    has_size_limits: bool,
}

impl RefinerLists<'_> {
    /// The refiners of each level of a V-cycle. `targets` are the blocks to which rebalancing may move a vertex.
    fn list_cycle_refiners(&self, regime: Regime, targets: MoveTargets) -> MultiRefiner {
        let Preset { clustering, kway, .. } = self.preset;
        let mut refiners = list_balancers(self.preset, targets);
        self.push_label_propagation(&mut refiners);
        match regime {
            Regime::Clustering => {
                if self.has_size_limits {
                    refiners.push(BoundaryFmRefiner { config: clustering.boundary_fm });
                } else {
                    self.push_boundary_fm_without_limits(&mut refiners);
                }
                refiners.push(LocalizedFmRefiner { config: clustering.localized_fm });
            }
            Regime::Kway => {
                refiners.push(JetRefiner { config: kway.jet, rebalancer: create_rebalancer(self.preset, targets) });
                if !self.has_size_limits {
                    self.push_boundary_fm_without_limits(&mut refiners);
                }
                refiners.push(LocalizedFmRefiner { config: kway.localized_fm });
                refiners.push(FlowRefiner { config: kway.flow });
            }
        }
        refiners
    }

    /// The refiners that keep blocks connected.
    fn list_connected_refiners(&self, regime: Regime) -> MultiRefiner {
        let mut refiners = list_connected_balancers(self.preset);
        self.push_label_propagation(&mut refiners);
        if self.has_size_limits {
            refiners.push(BoundaryFmRefiner { config: self.preset.connected.boundary_fm });
        } else {
            self.push_boundary_fm_without_limits(&mut refiners);
        }
        let config = match regime {
            Regime::Clustering => self.preset.clustering.localized_fm,
            Regime::Kway => self.preset.kway.localized_fm,
        };
        refiners.push(LocalizedFmRefiner { config });
        refiners
    }

    fn push_label_propagation(&self, refiners: &mut MultiRefiner) {
        let shared = &self.preset.refinement;
        let filter = LevelFilter::LargeBoundary(shared.large_boundary);
        refiners.push_filtered(filter, LabelPropagationRefiner { config: shared.label_propagation });
    }

    /// Without size limits, boundary FM runs only on the levels that label propagation skips. Under limits it runs on
    /// all levels, because full blocks need it to swap vertices.
    fn push_boundary_fm_without_limits(&self, refiners: &mut MultiRefiner) {
        let shared = &self.preset.refinement;
        if let Some(config) = shared.boundary_fm_without_limits {
            // Without limits, label propagation sees the initial boundary, so the two filters are complementary.
            let filter = LevelFilter::SmallInitialBoundary(shared.large_boundary);
            refiners.push_filtered(filter, BoundaryFmRefiner { config });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preset::DEFAULT_PRESET;
    use tightcut_model::control::Control;
    use tightcut_model::graph::gallery;
    use tightcut_model::partition::{Problem, SizeLimits};
    use tightcut_model::settings::Settings;
    use tightcut_proof::objective::Objective;

    fn create_settings(objective: Objective, balance: Option<f64>) -> Settings {
        Settings { objective, limits: SizeLimits { balance, ..SizeLimits::default() }, ..Settings::new(4) }
    }

    /// The V-cycle that the factory chooses for a grid under `settings`.
    fn create_grid_cycle(settings: &Settings) -> GivenCountCycle {
        let graph = gallery::grid(&[20, 20]);
        let problem = Problem::new(&graph, settings).unwrap();
        GivenCountStrategy::new(&SearchInstance::new(&problem, &DEFAULT_PRESET, Control::default())).cycle
    }

    #[test]
    fn strategy_with_loose_limits_uses_agglomeration() {
        for balance in [None, Some(0.9)] {
            assert!(create_grid_cycle(&create_settings(Objective::Ncut, balance)).agglomeration.is_some());
        }
    }

    #[test]
    fn strategy_with_tight_limits_uses_only_bisection() {
        assert!(create_grid_cycle(&create_settings(Objective::Ncut, Some(0.03))).agglomeration.is_none());
    }

    #[test]
    fn strategy_for_edge_cut_with_loose_limits_uses_only_bisection() {
        assert!(create_grid_cycle(&create_settings(Objective::EdgeCut, Some(0.9))).agglomeration.is_none());
    }

    #[test]
    fn strategy_for_connected_blocks_omits_label_propagation_coarsening() {
        let settings = create_settings(Objective::EdgeCut, Some(0.03));
        assert!(create_grid_cycle(&settings).label_propagation.is_some());
        assert!(create_grid_cycle(&Settings { connected: true, ..settings }).label_propagation.is_none());
    }
}
