//! The parameters of the memetic algorithm.

/// The parameters that all strategies share.
#[derive(Clone, Copy)]
pub(crate) struct MemeticConfig {
    /// If set, the population has at most one individual for each this number of vertices, or `initial_batch_size`
    /// individuals if that is more. A very small graph has no use for more.
    pub(crate) vertices_per_individual: Option<usize>,
    /// Number of initial individuals that are created before the cut ratio is checked.
    pub(crate) initial_batch_size: usize,
    /// The factor on the population size of the second search of a run, which has added size limits.
    pub(crate) second_search_fraction: f64,
    /// Number of generations in which late initial partitions are recombined with the best partition.
    pub(crate) recombination_generation_count: usize,
    /// Maximum number of new individuals that join that recombination on a small graph.
    pub(crate) max_recombination_individuals: usize,
    /// Number of offspring in the first generation, as a fraction of the population. It decreases linearly toward 0.
    pub(crate) offspring_fraction: f64,
    /// Maximum number of parents of an offspring, in addition to the one that it may replace.
    pub(crate) max_extra_parents: usize,
    /// If set, no generation runs when at least this fraction of the initial individuals tie with the best.
    pub(crate) consensus_fraction: Option<f64>,
}

/// The amount of work of one strategy.
#[derive(Clone, Copy)]
pub(crate) struct PopulationConfig {
    /// Number of initial individuals.
    pub(crate) size: usize,
    /// Maximum number of generations.
    pub(crate) generation_count: usize,
    /// A graph with fewer arcs plus vertices than this is cheap, and gets up to twice `size` individuals.
    pub(crate) small_graph_size: f64,
    /// If set, it shortens the search on graphs where a large fraction of the edges is cut.
    pub(crate) high_cut_ratio: Option<HighCutRatioConfig>,
    /// If set, it limits the population on large graphs with skewed degrees.
    pub(crate) large_network: Option<LargeNetworkConfig>,
}

/// On random and dense graphs, a large fraction of the edges is cut. Each V-cycle is then expensive and recombination
/// gains little, because the parents share either very little or nearly everything.
#[derive(Clone, Copy)]
pub(crate) struct HighCutRatioConfig {
    /// The cut ratio is high if more than this fraction of the edge weight is cut.
    pub(crate) min_cut_fraction: f64,
    /// It is checked only on graphs with more than this number of arcs.
    pub(crate) min_arc_count: usize,
    /// Number of best individuals that are compared. If they agree, the others are discarded.
    pub(crate) consensus_count: usize,
    /// They agree if each has an adjusted Rand index above this value with the best.
    pub(crate) min_rand_index: f64,
    /// Number of generations if they agree.
    pub(crate) consensus_generation_count: usize,
    /// Number of generations if they do not.
    pub(crate) generation_count: usize,
}

/// On a large graph with skewed degrees, individuals differ little and each needs much memory.
#[derive(Clone, Copy)]
pub(crate) struct LargeNetworkConfig {
    /// A graph is large with more than this number of arcs.
    pub(crate) min_arc_count: usize,
    /// Maximum number of initial individuals on such a graph.
    pub(crate) max_population_size: usize,
}

/// How the search with a free k chooses a number of blocks, if the communities violate a constraint.
#[derive(Clone, Copy)]
pub(crate) struct FreeCountConfig {
    /// Blocks are merged up to a random fraction of the minimum size, and the remaining small blocks then take vertices
    /// from their neighbors. This is the lower end of the range of that fraction.
    pub(crate) min_merged_size_fraction: f64,
    /// The upper end of that range. A drawn fraction above 1 counts as 1.
    pub(crate) max_merged_size_fraction: f64,
    /// The probability that an offspring instead starts from its first parent, with as many blocks or one fewer.
    pub(crate) parent_count_probability: f64,
}
