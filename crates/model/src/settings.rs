//! The solver's settings: the problem definition, the method and the resource limits.

use std::ops::RangeInclusive;
use std::time::Duration;

use tightcut_proof::objective::Objective;
use tightcut_proof::string_enum;

use crate::ensure;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::message::Parameter;
use crate::partition::{ClusterCount, Problem, SizeLimits, UserConstraints};
use crate::preset::Effort;

/// The allowed values of modularity's resolution parameter.
pub const RESOLUTION_RANGE: RangeInclusive<f64> = 1e-9..=1e9;
/// The default of [`Settings::extra_vectors`].
const DEFAULT_EXTRA_VECTORS: usize = 3;
/// The default of [`Settings::gap`].
const DEFAULT_GAP: f64 = 0.001;

string_enum! {
    /// The partitioning method.
    Method {
        /// The best result of the methods that the effort level allows
        #[default]
        Auto,
        /// Classic spectral clustering
        Spectral,
        /// Spectral clustering, refined by an orthogonal map of its subspace
        Subspace,
        /// Spectral clustering, refined by a non-orthogonal map of its subspace
        SubspaceFree,
        /// Recursive bisection by total-variation minimization
        Tv,
        /// The multilevel search, without spectral initial partitions
        Multilevel,
    }
}

impl Method {
    /// Whether the method runs the multilevel search.
    #[doc(hidden)]
    pub fn is_search(self) -> bool {
        matches!(self, Self::Auto | Self::Multilevel)
    }
}

string_enum! {
    /// The algorithm that rounds a spectral embedding to a partition.
    Rounding {
        /// Try both and keep the lower cut
        #[default]
        Best,
        /// k-means on the rows of the embedding
        Kmeans,
        /// Spectral rotation (Yu and Shi)
        Rotation,
    }
}

string_enum! {
    /// The variant of spectral clustering: how the rows of the eigenvector matrix Y are normalized before rounding.
    Spectral {
        /// Try each and keep the lowest cut
        #[default]
        Best,
        /// The rows of the eigenvector matrix Y, unchanged
        Unnormalised,
        /// Each row of Y divided by the square root of its vertex's mass
        ShiMalik,
        /// Each row of Y normalized to length 1
        NgJordanWeiss,
    }
}

string_enum! {
    /// The lower bounds that are proved.
    Bound {
        /// The spectral and the tightened bound
        #[default]
        Tight,
        /// The spectral bound only
        Spectral,
        /// No bound
        None,
    }
}

/// All inputs of `tightcut::solve` other than the graph.
///
/// ```
/// use tightcut::{Effort, Objective, Settings};
///
/// let settings = Settings { objective: Objective::Ratio, effort: Effort::Fast, ..Settings::new(4) };
/// assert_eq!(settings.k, 4);
/// ```
#[derive(Clone, Debug)]
pub struct Settings {
    /// The number of clusters, or 0 to select it automatically.
    pub k: usize,
    /// The objective to minimize.
    pub objective: Objective,
    /// The resolution parameter of modularity, in [1e-9, 1e9]. The default is 1, or, if `k` is given, the resolution
    /// that yields `k` clusters.
    pub resolution: Option<f64>,
    /// The partitioning method.
    pub method: Method,
    /// The algorithm that rounds a spectral embedding to a partition.
    pub rounding: Rounding,
    /// The variant of spectral clustering that computes the initial partition.
    pub spectral: Spectral,
    /// The number of eigenvectors in addition to `k` that span the subspace.
    pub extra_vectors: usize,
    /// The effort level.
    pub effort: Effort,
    /// The lower bounds to prove.
    pub bound: Bound,
    /// The gap tolerance: the dual ascent stops once the optimality gap 1 − bound/cut is at most this value.
    pub gap: f64,
    /// The approximate wall-clock time limit. When it is reached, the run returns the best result so far.
    pub time_limit: Option<Duration>,
    /// The memory limit in bytes, including the graph. With 0 there is no limit: the run plans for 5 GB, and uses more
    /// if it must.
    pub memory: u64,
    /// Limits on the size of each cluster.
    pub limits: SizeLimits,
    /// Each cluster's target fraction of the total size, or empty for equal fractions. Cluster j then has a size of at
    /// most (1 + balance)·⌈targetⱼ·total⌉. The balance is 3% unless `limits` has one.
    pub targets: Vec<f64>,
    /// Initial partitions to refine and recombine, each with a label for every vertex.
    pub init: Vec<Vec<i32>>,
    /// The fixed vertices: for each vertex, the cluster that it must be in, or −1 if it is free.
    pub fixed: Option<Vec<i32>>,
    /// Whether each cluster must induce a connected subgraph.
    pub connected: bool,
    /// Whether to return the embedding even if the method does not need one.
    pub keep_embedding: bool,
    /// Whether to return the certificate of the bound.
    pub keep_certificate: bool,
    /// The random seed. The same seed gives the same labels on any number of threads.
    pub seed: u64,
    /// The number of threads, or `None` for rayon's current pool.
    pub threads: Option<usize>,
    /// For tests: runs the multilevel search and the iterative proof even where a small graph has an exact method.
    #[doc(hidden)]
    pub skip_exact_methods: bool,
}

impl Settings {
    /// The default settings, with the number of clusters selected automatically.
    pub fn auto() -> Self {
        Self::new(0)
    }

    /// The default settings for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            objective: Objective::default(),
            resolution: None,
            method: Method::default(),
            rounding: Rounding::default(),
            spectral: Spectral::default(),
            extra_vectors: DEFAULT_EXTRA_VECTORS,
            effort: Effort::default(),
            bound: Bound::default(),
            gap: DEFAULT_GAP,
            time_limit: None,
            memory: 0,
            limits: SizeLimits::default(),
            targets: Vec::new(),
            init: Vec::new(),
            fixed: None,
            connected: false,
            keep_embedding: false,
            keep_certificate: false,
            seed: 0,
            threads: None,
            skip_exact_methods: false,
        }
    }

    /// Whether the solver may add size limits, because the user has set no objective, size limit or fixed vertices.
    #[doc(hidden)]
    pub fn allows_auto_limits(&self) -> bool {
        self.objective == Objective::Auto && !self.has_size_limits() && self.fixed.is_none()
    }

    /// Whether `limits` or `targets` constrain the cluster sizes.
    #[doc(hidden)]
    pub fn has_size_limits(&self) -> bool {
        self.limits.any() || !self.targets.is_empty()
    }
}

impl<'a> Problem<'a> {
    /// Validates `settings`, and builds the problem that they define on `graph`.
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`] if `settings.k` is 0 or exceeds the number of active vertices, or if the objective, the
    ///   resolution or a constraint is invalid for `graph`.
    /// - [`Error::Infeasible`] if the constraints are found to rule out every partition.
    pub fn new(graph: &'a Graph, settings: &Settings) -> Result<Self> {
        Self::from_settings(graph, settings, ClusterCount::Exactly(settings.k))
    }

    /// Like [`Self::new`], with `cluster_count` instead of `settings.k`.
    #[doc(hidden)]
    pub fn from_settings(graph: &'a Graph, settings: &Settings, cluster_count: ClusterCount) -> Result<Self> {
        let mut problem = Self::unconstrained(graph, cluster_count, settings.objective)?;
        if let Some(resolution) = settings.resolution {
            let modularity = Parameter::Objective.with_value(Objective::Modularity);
            ensure!(settings.objective == Objective::Modularity, "{} belongs to {}", Parameter::Resolution, modularity);
            if !RESOLUTION_RANGE.contains(&resolution) {
                let expected = format!("a value in [{:e}, {:e}]", RESOLUTION_RANGE.start(), RESOLUTION_RANGE.end());
                return Err(Error::invalid_parameter(Parameter::Resolution, resolution, expected));
            }
            problem.objective_function.resolution = resolution;
        }
        problem.with_constraints(UserConstraints {
            size_limits: settings.limits,
            targets: settings.targets.clone(),
            fixed: settings.fixed.clone(),
            connected: settings.connected,
        })
    }
}
