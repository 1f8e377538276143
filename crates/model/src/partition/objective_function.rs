//! The objective functions, as sums of one term per cluster.
//!
//! For a cluster of mass a, where V is the total mass, the term is (cut + penalty) / B. The penalty is resolution·a²/V
//! for modularity, and 0 otherwise.
//!
//! | objective | denominator B |
//! |---|---|
//! | normalized cut, ratio cut | a |
//! | Cheeger cut, normalized Cheeger cut | min(a, V − a) |
//! | asymmetric Cheeger cut | min((k − 1)·a, V − a) |
//! | min-max cut | a − cut |
//! | edge cut | 2 |
//! | modularity | V |

use tightcut_proof::objective::Objective;

/// Lower limit of the denominator in heuristics, as a fraction of min(cut, mass).
const MIN_DENOMINATOR_FRACTION: f64 = 1e-9;
/// Absolute amount that is added to that limit, so that it is positive even if the cut or the mass is 0.
const MIN_DENOMINATOR_OFFSET: f64 = 1e-300;

/// An objective with the parameters that its terms depend on.
#[derive(Clone, Copy, Debug)]
pub struct ObjectiveFunction {
    /// The objective. [`Self::new`] replaces [`Objective::Auto`] by [`Objective::Ncut`].
    pub objective: Objective,
    /// The total mass V of the vertices.
    pub total_mass: f64,
    /// The number of clusters.
    pub k: usize,
    /// The resolution parameter of modularity. The other objectives ignore it.
    pub resolution: f64,
    /// Whether clusters may become empty and new ones may be created. Then `k` is only the number of available labels.
    pub is_k_free: bool,
}

/// The denominator of a cluster's term, with its partial derivatives.
#[derive(Clone, Copy)]
pub struct Denominator {
    /// The denominator B.
    pub value: f64,
    /// ∂B/∂mass.
    pub mass_derivative: f64,
    /// ∂B/∂cut.
    pub cut_derivative: f64,
}

impl ObjectiveFunction {
    /// The objective function for exactly `k` clusters, at resolution 1.
    pub fn new(objective: Objective, total_mass: f64, k: usize) -> Self {
        let objective = if objective == Objective::Auto { Objective::Ncut } else { objective };
        Self { objective, total_mass, k, resolution: 1.0, is_k_free: false }
    }

    /// The resolution, if the objective is modularity.
    pub fn modularity_resolution(&self) -> Option<f64> {
        (self.objective == Objective::Modularity).then_some(self.resolution)
    }

    /// The amount that is added to a cluster's cut in the numerator of its term.
    #[inline(always)]
    fn compute_penalty(&self, mass: f64) -> f64 {
        if self.objective == Objective::Modularity { self.resolution * (mass / self.total_mass) * mass } else { 0.0 }
    }

    /// The denominator of a cluster's term and its partial derivatives.
    #[inline(always)]
    pub fn evaluate_denominator(&self, cut: f64, mass: f64) -> Denominator {
        let compute_cheeger_denominator = |factor: f64| {
            let complement_mass = self.total_mass - mass;
            if factor * mass <= complement_mass {
                Denominator { value: factor * mass, mass_derivative: factor, cut_derivative: 0.0 }
            } else {
                Denominator { value: complement_mass, mass_derivative: -1.0, cut_derivative: 0.0 }
            }
        };
        match self.objective {
            Objective::Auto | Objective::Ncut | Objective::Ratio => {
                Denominator { value: mass, mass_derivative: 1.0, cut_derivative: 0.0 }
            }
            Objective::Ncheeger | Objective::Cheeger => compute_cheeger_denominator(1.0),
            Objective::AsymmetricCheeger => compute_cheeger_denominator((self.k - 1) as f64),
            Objective::Minmax => Denominator { value: mass - cut, mass_derivative: 1.0, cut_derivative: -1.0 },
            Objective::EdgeCut => Denominator { value: 2.0, mass_derivative: 0.0, cut_derivative: 0.0 },
            Objective::Modularity => Denominator { value: self.total_mass, mass_derivative: 0.0, cut_derivative: 0.0 },
        }
    }

    /// A cluster's term, without cancellation in the denominator.
    ///
    /// The callbacks compute V − a and a − cut by direct summation. A denominator that decreases with the cut is
    /// replaced by `sum_internal_weight()`, and one that decreases with the mass by `sum_complement_mass()`.
    pub fn evaluate_exact_term(
        &self,
        cut: f64,
        mass: f64,
        sum_complement_mass: impl FnOnce() -> f64,
        sum_internal_weight: impl FnOnce() -> f64,
    ) -> f64 {
        let denominator = match self.evaluate_denominator(cut, mass) {
            Denominator { cut_derivative, .. } if cut_derivative < 0.0 => sum_internal_weight(),
            Denominator { mass_derivative, .. } if mass_derivative < 0.0 => sum_complement_mass(),
            Denominator { value, .. } => value,
        };
        let numerator = cut + self.compute_penalty(mass);
        // An empty sum is −0, which without `abs` would give a term of −∞.
        if numerator == 0.0 { 0.0 } else { numerator / denominator.abs() }
    }

    /// A cluster's term for heuristics. It is finite even if the denominator is 0 or is lost to rounding.
    #[inline(always)]
    pub fn evaluate_term(&self, cut: f64, mass: f64) -> f64 {
        if self.objective == Objective::Modularity {
            return (cut + self.compute_penalty(mass)) / self.total_mass;
        }
        let min_denominator = if self.objective == Objective::EdgeCut {
            0.0
        } else {
            MIN_DENOMINATOR_FRACTION * cut.min(mass).abs() + MIN_DENOMINATOR_OFFSET
        };
        let denominator = self.evaluate_denominator(cut, mass).value;
        cut / if denominator > min_denominator { denominator } else { min_denominator }
    }
}
