//! The provenance of a graph: the options with which it was built from its inputs, as a certificate records them.

use tightcut_proof::string_enum;

use crate::graph_settings::GraphSettings;
use crate::read_options::ReadOptions;

string_enum! {
    /// The multi-view method that combines several views of the same points.
    Fusion {
        /// Scale each view to unit total variance, concatenate the columns, and build one graph
        #[default]
        Joined,
        /// Sum the views' graphs
        Sum,
        /// Multiply graphs with many neighbors elementwise, and add a small multiple of their sum (after GSF)
        Product,
        /// Co-regularize the views' embeddings toward a consensus embedding, and round that (after Kumar et al.)
        Coreg,
        /// Learn a graph with k components from a weighted sum of the views (after MVGL)
        Learned,
        /// MV-SNN: learn a graph with k components from each view's shared neighbors, then from their sum
        Snn,
        /// Link each view's points to shared anchors, learn the views' weights, and round the embedding (after MVSC)
        Anchors,
        /// Learn a graph with k components from the consensus of the views' embeddings (after MCGC)
        Consensus,
    }
}

/// The options that are needed to rebuild a graph from the same inputs.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Recipe {
    /// The options with which the files were read, if the inputs were files.
    pub reading: Option<ReadOptions>,
    /// The settings with which a graph was built from each table of points.
    pub graph: GraphSettings,
    /// The method that combined the inputs, if there were several.
    pub fusion: Option<Fusion>,
    /// Whether identical points added a self-loop to their vertex, which the objective counts in its degree.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub weights_identical_points: bool,
    /// Whether sparse features were first converted to dense ones, as for a certificate of version 1. Ties among
    /// nearest neighbors may then be broken differently.
    #[serde(skip)]
    pub densifies: bool,
    /// The size of each vertex, if sizes were given separately from the inputs.
    #[serde(skip)]
    pub sizes: Option<Vec<f64>>,
}

impl Recipe {
    /// A recipe without vertex sizes.
    #[doc(hidden)]
    pub fn new(reading: Option<ReadOptions>, graph: GraphSettings, fusion: Option<Fusion>) -> Self {
        Self { reading, graph, fusion, ..Self::default() }
    }
}
