//! The objective functions. Each is Σ_j cut(A_j) / B(A_j) over the clusters A_j, for a different denominator B.

use crate::string_enum;

string_enum! {
    /// The function to minimise. In the formulas, a is the mass of a cluster (the sum of the degrees or of the sizes of
    /// its vertices), and V is the total mass.
    Objective {
        /// ncut, with size limits added if the clusters are not well separated
        #[default]
        Auto,
        /// Normalised cut: Σ cut/a, with degrees as masses
        Ncut,
        /// Ratio cut: Σ cut/a, with sizes as masses
        Ratio,
        /// Normalised Cheeger cut: Σ cut/min(a, V − a), with degrees as masses
        Ncheeger,
        /// Cheeger cut: Σ cut/min(a, V − a), with sizes as masses
        Cheeger,
        /// Σ cut/min((k − 1)a, V − a), with sizes as masses
        AsymmetricCheeger,
        /// Min-max cut: Σ cut/(a − cut), with degrees as masses
        Minmax,
        /// The total weight of the edges between clusters; needs a size limit
        EdgeCut,
        /// 1 − modularity: Σ cut/V + resolution·Σ (a/V)², with degrees as masses
        Modularity,
    }
}

impl Objective {
    /// Whether the mass of a vertex is its degree. Otherwise it is its size.
    pub fn uses_degrees(self) -> bool {
        matches!(self, Self::Auto | Self::Ncut | Self::Ncheeger | Self::Minmax | Self::Modularity)
    }

    /// The surrogate objective that the continuous relaxations minimize: the ratio cut for the edge cut, whose
    /// unconstrained minimum leaves all clusters but one empty, and NCut for modularity.
    #[doc(hidden)]
    pub fn to_surrogate(self) -> Self {
        match self {
            Self::EdgeCut => Self::Ratio,
            Self::Modularity => Self::Ncut,
            other => other,
        }
    }
}
