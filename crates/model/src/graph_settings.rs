//! Settings for building a similarity graph from points.

use std::str::FromStr;

use tightcut_proof::string_enum;

use crate::error::{Error, Result};
use crate::message::Parameter;
use crate::{ensure, message};

/// The number of nearest neighbors per point, if it is neither given nor estimated from the data.
pub const DEFAULT_NEIGHBOR_COUNT: usize = 10;

string_enum! {
    /// The kind of neighborhood graph: which pairs of points get an edge.
    Connect {
        /// k-nearest-neighbor graph: either point is among the other's nearest neighbors
        #[default]
        Neighbours,
        /// Mutual k-nearest-neighbor graph: each point is among the other's nearest neighbors
        Mutual,
        /// Shared-nearest-neighbor graph: mutual neighbors that have enough neighbors in common
        Shared,
        /// Radius graph: the distance is at most the radius
        Ball,
        /// Complete graph: all pairs
        Full,
    }
}

string_enum! {
    /// The kernel that maps a distance to an edge weight.
    Kernel {
        /// heavy-tail for the k-nearest-neighbor graph; gaussian if a width or another kind of graph is given
        #[default]
        Auto,
        /// 1 up to a typical neighbor distance, then inverse-square decay; components are linked by short edges
        HeavyTail,
        /// Gaussian (RBF) kernel of the distance
        Gaussian,
        /// Weight 1 for every edge
        Unit,
    }
}

string_enum! {
    /// The distance metric between points.
    Metric {
        /// Euclidean distance
        #[default]
        Euclidean,
        /// Euclidean distance after normalizing both points to length 1, which is √(2 − 2·cos)
        Cosine,
    }
}

/// The bandwidth σ of the Gaussian kernel of the distance d. It parses from `"local"`, `"silhouette"` or a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Width {
    /// No bandwidth is given. The Gaussian kernel then uses [`Width::Local`].
    #[default]
    Auto,
    /// Local scaling: exp(−d²/(σ_i σ_j)), where σ_i is the distance from point i to the 7th nearest distinct point.
    Local,
    /// A global bandwidth: exp(−d²/(2σ²)) for this σ.
    Fixed(f64),
    /// The global bandwidth, among seven candidates, whose clustering has the highest mean silhouette coefficient.
    Silhouette,
}

impl FromStr for Width {
    type Err = Error;

    /// # Errors
    ///
    /// [`Error::Invalid`] unless `text` is `local`, `silhouette` or a positive finite number.
    fn from_str(text: &str) -> Result<Self> {
        match (text, text.parse::<f64>()) {
            ("local", _) => Ok(Self::Local),
            ("silhouette", _) => Ok(Self::Silhouette),
            (_, Ok(sigma)) if sigma > 0.0 && sigma.is_finite() => Ok(Self::Fixed(sigma)),
            _ => {
                Err(Error::Invalid(message!("invalid width {text:?}: expected local, silhouette or a positive number")))
            }
        }
    }
}

/// Settings for building a similarity graph from points.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GraphSettings {
    /// The kind of neighborhood graph.
    pub connect: Connect,
    /// The number of nearest neighbors per point, or 0 for the default. The default is 12 to 20 for
    /// [`Kernel::HeavyTail`], depending on the intrinsic dimension of the data, and 10 otherwise.
    pub neighbours: usize,
    /// The radius of [`Connect::Ball`].
    pub radius: Option<f64>,
    /// An edge of [`Connect::Shared`] requires more than this number of common neighbors. The default is half of
    /// `neighbours`.
    pub shared: Option<usize>,
    /// The kernel that maps a distance to an edge weight.
    pub kernel: Kernel,
    /// The bandwidth of the Gaussian kernel.
    pub width: Width,
    /// The distance metric.
    pub metric: Metric,
    /// Whether each feature is first scaled to mean 0 and variance 1.
    pub standardize: bool,
    /// Whether the nearest-neighbor search is always exact, and never approximate.
    pub exact: bool,
}

impl GraphSettings {
    /// The number of nearest neighbors that vote on the cluster of a new point in prediction.
    pub fn voters(&self) -> usize {
        if self.neighbours == 0 { DEFAULT_NEIGHBOR_COUNT } else { self.neighbours }
    }

    /// Validates the settings and resolves [`Kernel::Auto`]. It also resolves a `neighbours` of 0, except for
    /// [`Kernel::HeavyTail`], whose default depends on the data.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the bandwidth is not positive and finite, or if an option of the Gaussian kernel is
    /// combined with the heavy-tailed one.
    #[doc(hidden)]
    pub fn resolve(&self) -> Result<Self> {
        if let Width::Fixed(sigma) = self.width {
            ensure!(
                sigma > 0.0 && sigma.is_finite(),
                "invalid {} {sigma}: expected a positive finite number",
                Parameter::Width
            );
        }
        let has_gaussian_option = self.width != Width::Auto || self.connect == Connect::Shared;
        ensure!(
            !(has_gaussian_option && self.kernel == Kernel::HeavyTail),
            "{} and {} belong to the Gaussian kernel; remove {}",
            Parameter::Width,
            Parameter::Connect.with_value(Connect::Shared),
            Parameter::Kernel.with_value(Kernel::HeavyTail)
        );
        let kernel = match self.kernel {
            Kernel::Auto if has_gaussian_option || self.connect != Connect::Neighbours => Kernel::Gaussian,
            Kernel::Auto => Kernel::HeavyTail,
            explicit_kernel => explicit_kernel,
        };
        let uses_default_count = self.neighbours == 0 && kernel != Kernel::HeavyTail;
        let neighbor_count = if uses_default_count { DEFAULT_NEIGHBOR_COUNT } else { self.neighbours };
        Ok(Self { kernel, neighbours: neighbor_count, ..self.clone() })
    }
}
