//! Balance constraints: the minimum and maximum size of each cluster, in each vertex weight.
//!
//! No other code compares the size of a cluster with its bounds.

/// The interval of allowed sizes for a cluster, in units of vertex weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeBounds {
    /// The minimum size, inclusive.
    pub min: f64,
    /// The maximum size, inclusive.
    pub max: f64,
}

impl SizeBounds {
    /// The bounds that allow every size.
    pub const UNBOUNDED: Self = Self { min: 0.0, max: f64::INFINITY };

    /// These bounds with the minimum lowered by `amount`, but not below 0.
    pub(super) fn relax_min(self, amount: f64) -> Self {
        Self { min: (self.min - amount).max(0.0), ..self }
    }
}

/// The size bounds of each cluster in one vertex weight. The constraints of the first weight contain those of the
/// others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BalanceConstraints {
    /// The bounds of each cluster. Empty if sizes are unconstrained.
    bounds: Vec<SizeBounds>,
    /// The factor that scales sizes in this weight to the magnitude of the first weight. It is a power of 2, so scaling
    /// is exact.
    pub scale: f64,
    /// The constraints of the second and later vertex weights.
    extra_weights: Vec<BalanceConstraints>,
}

impl BalanceConstraints {
    /// `bounds_by_weight` has, for each vertex weight, the bounds of each cluster.
    pub fn new(bounds_by_weight: impl IntoIterator<Item = Vec<SizeBounds>>) -> Self {
        let mut unscaled =
            bounds_by_weight.into_iter().map(|bounds| Self { bounds, scale: 1.0, extra_weights: Vec::new() });
        let Some(first) = unscaled.next() else { return Self::default() };
        let set_scale = |constraint: Self| {
            let ratio = first.capacity() / constraint.capacity();
            Self { scale: if ratio.is_normal() { ratio.log2().round().exp2() } else { 1.0 }, ..constraint }
        };
        Self { extra_weights: unscaled.map(set_scale).collect(), ..first }
    }

    #[inline(always)]
    pub fn is_constrained(&self) -> bool {
        !self.bounds.is_empty()
    }

    /// The bounds of each cluster in this weight. Empty if sizes are unconstrained.
    pub fn bounds(&self) -> &[SizeBounds] {
        &self.bounds
    }

    /// The constraints of each vertex weight, starting with `self`. Empty if sizes are unconstrained.
    pub fn iter_weights(&self) -> impl Iterator<Item = &Self> + Clone {
        self.is_constrained().then_some(self).into_iter().chain(&self.extra_weights)
    }

    /// The sum of the maximum sizes of all clusters in this weight.
    pub fn capacity(&self) -> f64 {
        self.bounds.iter().map(|bounds| bounds.max).sum()
    }

    /// Whether the clusters' bounds differ in any weight, so that the clusters cannot be renumbered.
    pub fn has_unequal_bounds(&self) -> bool {
        self.iter_weights().any(|constraint| constraint.bounds.array_windows().any(|[a, b]| a != b))
    }

    /// The smallest interval that contains the bounds of all clusters, or `None` if sizes are unconstrained.
    pub fn envelope(&self) -> Option<SizeBounds> {
        self.bounds.iter().copied().reduce(|a, b| SizeBounds { min: a.min.min(b.min), max: a.max.max(b.max) })
    }

    /// The maximum size of `cluster` minus `size`. It is negative if the cluster is overloaded.
    #[inline(always)]
    pub fn remaining_capacity(&self, cluster: usize, size: f64) -> f64 {
        self.bounds.get(cluster).map_or(f64::INFINITY, |bounds| bounds.max - size)
    }

    /// `size` minus the minimum size of `cluster`. It is negative if the cluster is underloaded.
    #[inline(always)]
    pub fn surplus(&self, cluster: usize, size: f64) -> f64 {
        size.max(0.0) - self.bounds.get(cluster).map_or(0.0, |bounds| bounds.min)
    }

    /// The distance from `size` to the bounds of `cluster`, or 0 if it is within them.
    #[inline(always)]
    pub fn violation(&self, cluster: usize, size: f64) -> f64 {
        let slack = self.remaining_capacity(cluster, size).min(self.surplus(cluster, size));
        if slack < 0.0 { -slack } else { 0.0 }
    }

    /// The sum over the vertex weights of the squared, scaled violation of `cluster` at the size
    /// `get_size(weight index)`. Squaring favors several small violations over one large one.
    #[inline(always)]
    pub fn squared_violation(&self, cluster: usize, get_size: impl Fn(usize) -> f64) -> f64 {
        let mut sum = self.violation(cluster, get_size(0)).powi(2);
        for (weight_index, constraint) in (1..).zip(&self.extra_weights) {
            let violation = constraint.scale * constraint.violation(cluster, get_size(weight_index));
            sum += violation * violation;
        }
        sum
    }

    /// The constraints for `cluster_count` clusters that all have the bounds of cluster 0, in the first weight only.
    pub fn repeat_first(&self, cluster_count: usize) -> Self {
        Self::new(self.bounds.first().map(|&bounds| vec![bounds; cluster_count]))
    }

    /// The constraints with all bounds replaced by `transform(weight index, cluster, bounds)`. The scales are
    /// unchanged.
    pub fn map(&self, transform: impl Fn(usize, usize, SizeBounds) -> SizeBounds) -> Self {
        let mut result = self.clone();
        let extra_bounds = result.extra_weights.iter_mut().map(|constraint| &mut constraint.bounds);
        for (weight_index, cluster_bounds) in std::iter::once(&mut result.bounds).chain(extra_bounds).enumerate() {
            for (cluster, bounds) in cluster_bounds.iter_mut().enumerate() {
                *bounds = transform(weight_index, cluster, *bounds);
            }
        }
        result
    }
}
