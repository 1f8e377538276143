//! The configuration of all algorithms, for each effort. The config struct of an algorithm is in its module.

use crate::coarsening::label_propagation::LabelPropagationCoarseningConfig;
use crate::coarsening::size_constrained::{AggregationConfig, GrowthConfig};
use crate::context::BalanceConfig;
use crate::initial::agglomerative::AgglomerativeConfig;
use crate::initial::recursive_bisection::BisectionConfig;
use crate::memetic::config::{
    FreeCountConfig, HighCutRatioConfig, LargeNetworkConfig, MemeticConfig, PopulationConfig,
};
use crate::refinement::flow::FlowConfig;
use crate::refinement::fm::{BoundaryFmConfig, LocalizedFmConfig};
use crate::refinement::jet::JetConfig;
use crate::refinement::label_propagation::LabelPropagationConfig;
use crate::refinement::merge_split::MergeSplitConfig;
use crate::refinement::multi_refiner::LargeBoundaryThreshold;
use crate::refinement::rebalancer::RebalancerConfig;
use crate::refinement::spanning_tree::SpanningTreeConfig;
use crate::v_cycle::given_count::CycleConfig;
use crate::v_cycle::modularity::ModularityCycleConfig;
use tightcut_model::preset::Effort;

#[derive(Clone, Copy)]
pub(crate) struct Preset {
    /// The parameters of the memetic algorithm that all strategies share.
    pub(crate) memetic: MemeticConfig,
    /// When size limits are tight.
    pub(crate) balance: BalanceConfig,
    /// The size-constrained coarsener.
    pub(crate) aggregation: AggregationConfig,
    /// Recursive bisection.
    pub(crate) bisection: BisectionConfig,
    /// The refiners that several strategies share.
    pub(crate) refinement: SharedRefinementConfig,
    /// The clustering strategy.
    pub(crate) clustering: ClusteringConfig,
    /// The k-way strategy.
    pub(crate) kway: KwayConfig,
    /// What the connected strategy adds to one of those two.
    pub(crate) connected: ConnectedConfig,
    /// The modularity strategy.
    pub(crate) modularity: ModularityConfig,
    /// The sweep over k.
    pub(crate) k_sweep: KSweepConfig,
}

#[derive(Clone, Copy)]
pub(crate) struct SharedRefinementConfig {
    /// The rebalancer.
    pub(crate) rebalancer: RebalancerConfig,
    /// Label propagation refinement.
    pub(crate) label_propagation: LabelPropagationConfig,
    /// With a given k, label propagation refines only the levels that exceed this threshold.
    pub(crate) large_boundary: LargeBoundaryThreshold,
    /// If set, boundary FM refines the other levels, for a given k without size limits.
    pub(crate) boundary_fm_without_limits: Option<BoundaryFmConfig>,
}

#[derive(Clone, Copy)]
pub(crate) struct ClusteringConfig {
    /// The amount of work.
    pub(crate) population: PopulationConfig,
    /// The V-cycle.
    pub(crate) cycle: CycleConfig,
    /// Number of new partitions of the coarsest level in each V-cycle.
    pub(crate) initial_partition_count: usize,
    /// The agglomerative initial partitioner.
    pub(crate) agglomerative: AgglomerativeConfig,
    /// Merge-split refinement of the coarsest level.
    pub(crate) merge_split: MergeSplitConfig,
    /// Boundary FM under size limits.
    pub(crate) boundary_fm: BoundaryFmConfig,
    /// Localized FM.
    pub(crate) localized_fm: LocalizedFmConfig,
}

#[derive(Clone, Copy)]
pub(crate) struct KwayConfig {
    /// The amount of work. It has fewer V-cycles than clustering, because each does more.
    pub(crate) population: PopulationConfig,
    /// The V-cycle.
    pub(crate) cycle: CycleConfig,
    /// Number of new partitions of the coarsest level in each V-cycle without parents.
    pub(crate) initial_partition_count: usize,
    /// The coarsening of large levels with skewed degrees.
    pub(crate) label_propagation_coarsening: LabelPropagationCoarseningConfig,
    /// Jet refinement.
    pub(crate) jet: JetConfig,
    /// Localized FM.
    pub(crate) localized_fm: LocalizedFmConfig,
    /// Flow-based refinement.
    pub(crate) flow: FlowConfig,
}

#[derive(Clone, Copy)]
pub(crate) struct ConnectedConfig {
    /// Spanning tree refinement.
    pub(crate) spanning_tree: SpanningTreeConfig,
    /// Boundary FM under size limits. It has more rounds, because Jet and flows cannot run on connected blocks.
    pub(crate) boundary_fm: BoundaryFmConfig,
}

#[derive(Clone, Copy)]
pub(crate) struct ModularityConfig {
    /// The amount of work.
    pub(crate) population: PopulationConfig,
    /// The V-cycle.
    pub(crate) cycle: ModularityCycleConfig,
    /// What changes on a large graph.
    pub(crate) large_graph: LargeGraphConfig,
    /// Boundary FM.
    pub(crate) boundary_fm: BoundaryFmConfig,
    /// Localized FM, if it runs.
    pub(crate) localized_fm: Option<LocalizedFmConfig>,
    /// The choice of a number of blocks under constraints.
    pub(crate) free_count: FreeCountConfig,
}

/// On a large graph, recombination gains little modularity for its time, so each individual iterates V-cycles instead.
#[derive(Clone, Copy)]
pub(crate) struct LargeGraphConfig {
    /// A graph is large with more than this number of arcs.
    pub(crate) min_arc_count: usize,
    /// The amount of work on such a graph.
    pub(crate) population: PopulationConfig,
    /// The value of [`ModularityCycleConfig::min_iteration_gain`] on such a graph.
    pub(crate) min_iteration_gain: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct KSweepConfig {
    /// Number of partitions whose overlay contracts the graph. It must be at least 2.
    pub(crate) overlay_partition_count: usize,
    /// Number of V-cycles for each k, of which the best is kept.
    pub(crate) cycle_count: usize,
    /// Number of new partitions of the coarsest level in each V-cycle.
    pub(crate) initial_partition_count: usize,
    /// If the contracted graph exceeds both this number of arcs and `max_overlay_arc_fraction`, one partition replaces
    /// the overlay, and the sweep continues at the fast effort.
    pub(crate) max_overlay_arcs: usize,
    /// The corresponding limit as a fraction of the arcs of the original graph.
    pub(crate) max_overlay_arc_fraction: f64,
}

impl Preset {
    pub(crate) fn for_effort(effort: Effort) -> &'static Self {
        match effort {
            Effort::Fast => &FAST_PRESET,
            Effort::Default => &DEFAULT_PRESET,
            Effort::Strong => &STRONG_PRESET,
        }
    }

    /// Sets the stopping tolerance of label propagation and of localized FM in all strategies.
    const fn set_min_gain_rate(&mut self, min_gain_rate: f64) {
        self.refinement.label_propagation.min_gain_rate = min_gain_rate;
        self.clustering.localized_fm.min_gain_rate = min_gain_rate;
        self.kway.localized_fm.min_gain_rate = min_gain_rate;
        if let Some(localized_fm) = &mut self.modularity.localized_fm {
            localized_fm.min_gain_rate = min_gain_rate;
        }
    }

    /// Gives small graphs the same population as other graphs, in all strategies.
    const fn disable_small_graph_scaling(&mut self) {
        self.clustering.population.small_graph_size = 0.0;
        self.kway.population.small_graph_size = 0.0;
        self.modularity.population.small_graph_size = 0.0;
    }
}

/// The values of boundary FM from which each use starts.
const BOUNDARY_FM: BoundaryFmConfig =
    BoundaryFmConfig { max_rounds: 1, min_non_improving_moves: 15, max_non_improving_moves: 200 };

/// The values of localized FM from which each use starts.
const LOCALIZED_FM: LocalizedFmConfig = LocalizedFmConfig {
    round_count: 1,
    min_gain_rate: 1e-3,
    max_non_improving_moves: 50,
    adaptive_stop_alpha: 2.5,
    min_external_fraction: 0.25,
};

/// The values of Jet from which each use starts.
const JET: JetConfig = JetConfig {
    negative_gain_factor: 0.25,
    relaxed_negative_gain_factor: 0.75,
    max_non_improving_rounds: 4,
    min_relative_gain: 1e-3,
    max_overload_factor: 1.5,
};

/// The values that the clustering and k-way strategies share for graphs with a high cut ratio.
const HIGH_CUT_RATIO: HighCutRatioConfig = HighCutRatioConfig {
    min_cut_fraction: 0.15,
    min_arc_count: 30_000,
    consensus_count: 4,
    min_rand_index: 0.85,
    consensus_generation_count: 1,
    generation_count: 2,
};

/// The values for large networks from which each effort starts.
const LARGE_NETWORK: LargeNetworkConfig = LargeNetworkConfig { min_arc_count: 4_000_000, max_population_size: 2 };

/// The preset of [`Effort::Default`].
pub(crate) static DEFAULT_PRESET: Preset = Preset {
    memetic: MemeticConfig {
        vertices_per_individual: Some(12),
        initial_batch_size: 8,
        second_search_fraction: 0.45,
        recombination_generation_count: 3,
        max_recombination_individuals: 40,
        offspring_fraction: 0.6,
        max_extra_parents: 4,
        consensus_fraction: Some(0.75),
    },
    balance: BalanceConfig { tight_capacity_factor: 1.4, min_block_fraction: 0.5 },
    aggregation: AggregationConfig {
        min_load_limit: 3.0,
        max_load_limit: 5.5,
        coarsest_load_limit: 3.0,
        growth: GrowthConfig { max_load_factor: 1.7, min_rated_load: 3.0 },
        aggressive_growth: GrowthConfig { max_load_factor: 8.0, min_rated_load: 50.0 },
        aggressive_arc_fraction: 0.7,
        whisker_degree_fraction: 0.3,
        two_hop_vertex_fraction: 0.75,
        stall_vertex_fraction: 0.95,
    },
    bisection: BisectionConfig {
        coarsest_vertex_count: 40,
        attempt_count: 4,
        jet: JetConfig { max_non_improving_rounds: 1, ..JET },
        boundary_fm: BoundaryFmConfig { max_rounds: 2, ..BOUNDARY_FM },
    },
    refinement: SharedRefinementConfig {
        rebalancer: RebalancerConfig { direct_boundary_fraction: 0.2 },
        label_propagation: LabelPropagationConfig { min_gain_rate: 1e-3, min_external_fraction: 0.25 },
        large_boundary: LargeBoundaryThreshold { arc_count: 50_000, boundary_fraction: 0.3 },
        boundary_fm_without_limits: None,
    },
    clustering: ClusteringConfig {
        population: PopulationConfig {
            size: 16,
            generation_count: 7,
            small_graph_size: 6e4,
            high_cut_ratio: Some(HIGH_CUT_RATIO),
            large_network: None,
        },
        cycle: CycleConfig {
            coarsest_vertices_per_block: 12,
            coarse_slack: 3.0,
            zero_slack_probability: None,
            whisker_probability: 0.67,
            bisection_cycle_count: 1,
        },
        initial_partition_count: 3,
        agglomerative: AgglomerativeConfig { max_noise: 0.15 },
        merge_split: MergeSplitConfig {
            round_count: 1,
            min_round_attempts: 4,
            max_round_attempts: 64,
            max_round_arcs: 4_000_000,
            localized_fm: LocalizedFmConfig { round_count: 2, ..LOCALIZED_FM },
        },
        boundary_fm: BOUNDARY_FM,
        localized_fm: LocalizedFmConfig { round_count: 2, ..LOCALIZED_FM },
    },
    kway: KwayConfig {
        population: PopulationConfig {
            size: 4,
            generation_count: 2,
            small_graph_size: 2e3,
            high_cut_ratio: Some(HIGH_CUT_RATIO),
            large_network: Some(LARGE_NETWORK),
        },
        cycle: CycleConfig {
            coarsest_vertices_per_block: 80,
            coarse_slack: 2.0,
            zero_slack_probability: Some(0.5),
            whisker_probability: 0.67,
            bisection_cycle_count: 3,
        },
        initial_partition_count: 1,
        label_propagation_coarsening: LabelPropagationCoarseningConfig { min_vertex_count: 5000, round_count: 3 },
        jet: JET,
        localized_fm: LOCALIZED_FM,
        flow: FlowConfig {
            max_rounds: 1,
            max_boundary_fraction: 0.3,
            region_vertices_per_seed: 8,
            max_region_fraction: 0.4,
        },
    },
    connected: ConnectedConfig {
        spanning_tree: SpanningTreeConfig {
            infeasible_stall_arcs: 2_000_000,
            infeasible_stall_passes: 8,
            feasible_stall_arcs: 100_000,
        },
        boundary_fm: BoundaryFmConfig { max_rounds: 5, ..BOUNDARY_FM },
    },
    modularity: ModularityConfig {
        population: PopulationConfig {
            size: 6,
            generation_count: 10,
            small_graph_size: 6e4,
            high_cut_ratio: None,
            large_network: None,
        },
        cycle: ModularityCycleConfig {
            min_initial_resolution: 1.0,
            overlay_partition_count: 1,
            min_iteration_gain: None,
        },
        large_graph: LargeGraphConfig {
            min_arc_count: 400_000,
            population: PopulationConfig {
                size: 2,
                generation_count: 0,
                small_graph_size: 0.0,
                high_cut_ratio: None,
                large_network: None,
            },
            min_iteration_gain: 5e-4,
        },
        boundary_fm: BOUNDARY_FM,
        localized_fm: None,
        free_count: FreeCountConfig {
            min_merged_size_fraction: 0.4,
            max_merged_size_fraction: 1.4,
            parent_count_probability: 0.5,
        },
    },
    k_sweep: KSweepConfig {
        overlay_partition_count: 4,
        cycle_count: 2,
        initial_partition_count: 2,
        max_overlay_arcs: 200_000,
        max_overlay_arc_fraction: 0.5,
    },
};

/// The preset of [`Effort::Fast`].
static FAST_PRESET: Preset = {
    let mut preset = DEFAULT_PRESET;
    preset.memetic.recombination_generation_count = 1;
    preset.bisection.attempt_count = 3;
    preset.bisection.boundary_fm.max_rounds = 1;
    preset.refinement.boundary_fm_without_limits = Some(BOUNDARY_FM);

    preset.clustering.population.size = 2;
    preset.clustering.population.generation_count = 1;
    preset.clustering.initial_partition_count = 2;
    preset.clustering.localized_fm.round_count = 1;

    preset.kway.population.size = 2;
    preset.kway.population.generation_count = 0;
    preset.kway.population.large_network = Some(LargeNetworkConfig { max_population_size: 1, ..LARGE_NETWORK });
    preset.kway.cycle.coarsest_vertices_per_block = 60;
    preset.kway.cycle.zero_slack_probability = Some(1.0);
    preset.kway.cycle.bisection_cycle_count = 1;
    preset.kway.jet.max_non_improving_rounds = 2;
    preset.kway.flow.max_boundary_fraction = 0.03;

    preset.modularity.population.size = 2;
    preset.modularity.population.generation_count = 1;
    preset.modularity.large_graph.min_iteration_gain = 2e-2;

    preset.k_sweep.overlay_partition_count = 2;
    preset.k_sweep.cycle_count = 1;
    preset.k_sweep.initial_partition_count = 1;

    preset.set_min_gain_rate(1e-2);
    preset.disable_small_graph_scaling();
    preset
};

/// The preset of [`Effort::Strong`].
static STRONG_PRESET: Preset = {
    let mut preset = DEFAULT_PRESET;
    preset.memetic.vertices_per_individual = None;
    preset.memetic.second_search_fraction = 1.0;
    preset.memetic.recombination_generation_count = 8;
    preset.memetic.consensus_fraction = None;
    preset.refinement.boundary_fm_without_limits = Some(BoundaryFmConfig { max_rounds: 2, ..BOUNDARY_FM });

    preset.clustering.population.size = 48;
    preset.clustering.population.generation_count = 24;
    preset.clustering.population.high_cut_ratio = None;
    preset.clustering.initial_partition_count = 4;
    preset.clustering.merge_split.round_count = 4;
    preset.clustering.boundary_fm.max_rounds = 5;
    preset.clustering.localized_fm.round_count = 4;

    preset.kway.population.size = 20;
    preset.kway.population.generation_count = 24;
    preset.kway.population.high_cut_ratio = None;
    preset.kway.population.large_network = Some(LargeNetworkConfig { max_population_size: 8, ..LARGE_NETWORK });
    preset.kway.cycle.coarsest_vertices_per_block = 20;
    preset.kway.cycle.bisection_cycle_count = 1;

    preset.modularity.population.size = 32;
    preset.modularity.population.generation_count = 24;
    preset.modularity.large_graph.population.size = 8;
    preset.modularity.large_graph.population.generation_count = 8;
    preset.modularity.large_graph.min_iteration_gain = 1e-4;
    preset.modularity.localized_fm = Some(LOCALIZED_FM);

    preset.k_sweep.cycle_count = 8;

    preset.set_min_gain_rate(1e-4);
    preset.disable_small_graph_scaling();
    preset
};
