//! The user's limits on cluster sizes, and their conversion to numeric bounds.
//!
//! A limit is interpreted as the decimal number that it prints as: a balance of 0.15 is 15/100, and not the slightly
//! smaller binary number. If all vertex sizes are integers, the bounds are computed in exact integer arithmetic.

use std::str::FromStr;

use super::balance::SizeBounds;
use super::size_arithmetic::{RoundedValue, SizeArithmetic};
use crate::error::{Error, Result};
use crate::message::{Nested, Parameter};
use crate::{ensure, message};

/// Maximum distance from 1 of the sum of the target fractions. It allows for rounded percentages.
const TARGET_SUM_TOLERANCE: f64 = 0.01;
/// Allowance for floating-point error in the comparison with [`TARGET_SUM_TOLERANCE`].
const TARGET_SUM_EPSILON: f64 = 1e-9;

/// A cluster size, in units of vertex weight or relative to the total size. It parses from text such as `"120"` or
/// `"5%"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// A number of vertices, or an amount of vertex weight. A value that is below 1 and below every positive vertex
    /// size is interpreted as a fraction of the total size.
    Absolute(f64),
    /// A percentage of the total size.
    Percent(f64),
    /// An imbalance in percent: the size is this percentage above the average cluster size ⌈total/k⌉.
    AboveEven(f64),
}

impl Size {
    fn is_non_negative(self) -> bool {
        let (Self::Absolute(value) | Self::Percent(value) | Self::AboveEven(value)) = self;
        value >= 0.0
    }

    fn is_imbalance(self) -> bool {
        matches!(self, Self::AboveEven(_))
    }
}

impl FromStr for Size {
    type Err = Error;

    /// # Errors
    ///
    /// [`Error::Invalid`] unless `text` is a finite, non-negative number with an optional `%`.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim_suffix('%').trim().parse::<f64>() {
            Ok(value) if value.is_finite() && value >= 0.0 => {
                Ok(if text.ends_with('%') { Self::Percent(value) } else { Self::Absolute(value) })
            }
            _ => Err(Error::Invalid(message!(
                "invalid size {text:?}: expected a number such as 120, or a percentage such as 5%"
            ))),
        }
    }
}

/// Limits on the size of every cluster. The size of a cluster is the sum of its vertex sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SizeLimits {
    /// The minimum size.
    pub min: Option<Size>,
    /// The maximum size.
    pub max: Option<Size>,
    /// The allowed imbalance ε, which sets a maximum size of (1 + ε)·⌈total/k⌉. It must be in [0, 1), since other tools
    /// write 3% as 1.03, 3 or 30, and those values would be misread.
    pub balance: Option<f64>,
}

/// The limits as numbers, before the bounds of each cluster are tightened by those of the others.
struct EvaluatedLimits {
    /// The bounds of each cluster.
    bounds: Vec<SizeBounds>,
    /// The sum of all vertex sizes.
    total_size: f64,
    /// An upper bound on the rounding error in a sum of sizes.
    margin: f64,
}

impl EvaluatedLimits {
    /// The minimum size of the first cluster.
    fn min_size(&self) -> f64 {
        self.bounds[0].min
    }

    /// The largest maximum size of any cluster.
    fn max_size(&self) -> f64 {
        self.bounds.iter().map(|bounds| bounds.max).fold(0.0, f64::max)
    }
}

fn validate_balance(balance: f64) -> Result<()> {
    ensure!(
        (0.0..1.0).contains(&balance),
        "invalid balance {balance}: expected a fraction in [0, 1); write 3% or 0.03 where other tools use 3, 30 or 1.03"
    );
    Ok(())
}

impl SizeLimits {
    /// Whether any limit is set.
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    /// These limits with the allowed imbalance parsed from `text`, such as `"0.03"` or `"3%"`.
    ///
    /// An imbalance of 100% or more must be written as a percentage. It is stored in `max`, as [`Size::AboveEven`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `text` is neither a fraction in [0, 1) nor a non-negative percentage, or if it is at least
    /// 100% and `max` is already set.
    pub fn with_balance(self, text: &str) -> Result<Self> {
        let size: Size = text.parse().map_err(|_| {
            Error::Invalid(message!("invalid balance {text:?}: expected a fraction such as 0.03 or 3%"))
        })?;
        if let Size::Percent(percent @ 100.0..) = size {
            ensure!(
                self.max.is_none(),
                "a balance of {text} and a maximum size are both upper limits; specify only one"
            );
            return Ok(Self { max: Some(Size::AboveEven(percent)), ..self });
        }
        let balance = parse_share(text)?;
        validate_balance(balance)?;
        Ok(Self { balance: Some(balance), ..self })
    }

    /// Whether the limits include a balance constraint, that is, a maximum relative to the average cluster size.
    #[doc(hidden)]
    pub fn has_balance_constraint(&self) -> bool {
        self.balance.is_some() || self.max.is_some_and(Size::is_imbalance)
    }

    /// Keeps only the balance constraint, which applies to every vertex weight. The other limits apply only to the
    /// first.
    pub(super) fn keep_balance_only(self) -> Self {
        Self { min: None, max: self.max.filter(|size| size.is_imbalance()), ..self }
    }

    /// Keeps only the limits that do not depend on the number of clusters.
    #[doc(hidden)]
    pub fn keep_k_independent_only(self) -> Self {
        let is_independent = |size: &Size| !size.is_imbalance();
        Self { min: self.min.filter(is_independent), max: self.max.filter(is_independent), balance: None }
    }

    /// The smallest interval that contains the untightened bounds of all `k` clusters, or `None` without limits.
    pub(super) fn evaluate_envelope(&self, sizes: &[f64], k: usize, targets: &[f64]) -> Result<Option<SizeBounds>> {
        if !self.any() {
            return Ok(None);
        }
        let limits = self.evaluate(sizes, k, targets)?;
        Ok(Some(SizeBounds {
            min: (limits.min_size() - limits.margin).max(0.0),
            max: limits.max_size() + limits.margin,
        }))
    }

    /// Evaluates the limits for each of `k` clusters. `targets` has each cluster's fraction, or is empty for equal
    /// fractions.
    fn evaluate(&self, sizes: &[f64], k: usize, targets: &[f64]) -> Result<EvaluatedLimits> {
        ensure!(
            self.min.iter().chain(&self.max).all(|size| size.is_non_negative()),
            "invalid size limit: expected a non-negative number"
        );
        if let Some(balance) = self.balance {
            validate_balance(balance)?;
        }
        let arithmetic = SizeArithmetic::new(sizes, targets.len());
        let total_size = arithmetic.total;
        // An absolute size below this threshold is a fraction of the total size.
        let fraction_threshold = arithmetic.min_positive_size.min(1.0);
        let evaluate_size = |size: Size, target_size: f64| match size {
            Size::Absolute(fraction) if fraction < fraction_threshold => arithmetic.multiply(fraction, 0, total_size),
            Size::Absolute(amount) => arithmetic.multiply(amount, 0, 1.0),
            Size::Percent(percent) => arithmetic.multiply(percent, -2, total_size),
            Size::AboveEven(percent) => {
                let excess = arithmetic.multiply(percent, -2, target_size);
                RoundedValue { floor: target_size + excess.floor, ceil: target_size + excess.ceil }
            }
        };
        let evaluate_cluster = |target_size: f64| {
            let min = self.min.map_or(0.0, |size| evaluate_size(size, target_size).ceil);
            let explicit_max = self.max.map_or(total_size, |size| evaluate_size(size, target_size).floor);
            let balance_max = self
                .balance
                .map_or(total_size, |balance| target_size + arithmetic.multiply(balance, 0, target_size).floor);
            SizeBounds { min, max: explicit_max.min(balance_max) }
        };
        let bounds = if targets.is_empty() {
            vec![evaluate_cluster(arithmetic.compute_average_size(k)); k]
        } else {
            targets.iter().map(|&fraction| evaluate_cluster(arithmetic.compute_target_size(fraction))).collect()
        };
        Ok(EvaluatedLimits { bounds, total_size, margin: arithmetic.margin })
    }

    /// The size bounds of each of exactly `k` clusters, tightened by the bounds of the other clusters. Empty without
    /// limits.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a limit is out of range, and [`Error::Infeasible`] if the total size or the largest of
    /// `sizes` rules out every partition.
    #[doc(hidden)]
    pub fn compute_bounds(&self, sizes: &[f64], k: usize, targets: &[f64]) -> Result<Vec<SizeBounds>> {
        if !self.any() {
            return Ok(Vec::new());
        }
        let limits = self.evaluate(sizes, k, targets)?;
        let min_size = limits.min_size();
        let max_size = limits.max_size();
        let EvaluatedLimits { bounds: cluster_bounds, total_size, margin } = limits;
        let required_size = k as f64 * min_size;
        let capacity =
            if targets.is_empty() { k as f64 * max_size } else { cluster_bounds.iter().map(|bounds| bounds.max).sum() };
        let max_vertex_size = sizes.iter().copied().fold(0.0, f64::max);
        let reject = |reason| Err(Error::Infeasible(message!("the size limits are infeasible: {}", Nested(&reason))));
        if required_size > total_size + margin {
            return reject(message!(
                "{k} clusters of at least {min_size} need {required_size}, but the total size is {total_size}; \
                 lower {} or k",
                Parameter::MinSize
            ));
        }
        if capacity < total_size - margin {
            return reject(message!(
                "{k} clusters of at most {max_size} hold {capacity}, but the total size is {total_size}; \
                 raise the limit or k"
            ));
        }
        if max_vertex_size > max_size + margin {
            return reject(message!(
                "a vertex has size {max_vertex_size}, but the maximum cluster size is {max_size}; raise the limit"
            ));
        }
        if let Some(cluster) = cluster_bounds.iter().position(|bounds| bounds.min > bounds.max + margin) {
            return reject(message!(
                "cluster {cluster} has a maximum size of only {}; lower {}",
                cluster_bounds[cluster].max,
                Parameter::MinSize
            ));
        }
        let other_count = k as f64 - 1.0;
        let tighten_bounds = |bounds: &SizeBounds| {
            let other_capacity = if targets.is_empty() { other_count * max_size } else { capacity - bounds.max };
            SizeBounds {
                min: (bounds.min.max(total_size - other_capacity) - margin).max(0.0),
                max: bounds.max.min(total_size - other_count * min_size) + margin,
            }
        };
        Ok(cluster_bounds.iter().map(tighten_bounds).collect())
    }
}

/// Scales `targets` to fractions that sum to 1. The input may be rounded, as 33%, 33% and 33% are, or empty.
///
/// # Errors
///
/// [`Error::Invalid`] if `targets` is not empty and does not consist of `k` positive fractions with a sum within 0.01
/// of 1.
pub fn normalize_targets(targets: &[f64], k: usize) -> Result<Vec<f64>> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    ensure!(
        targets.len() == k,
        "{} has {} fractions, but k is {k}; expected one per cluster",
        Parameter::Targets,
        targets.len()
    );
    ensure!(
        targets.iter().all(|&fraction| fraction > 0.0),
        "invalid {}: expected fractions above 0",
        Parameter::Targets
    );
    let sum: f64 = targets.iter().sum();
    let deviation = (sum - 1.0).abs();
    ensure!(
        deviation <= TARGET_SUM_TOLERANCE + TARGET_SUM_EPSILON,
        "the fractions in {} add up to {}, and not to 1; write them as 50%,30%,20% or 0.5,0.3,0.2",
        Parameter::Targets,
        sum as f32
    );
    // A sum that differs from 1 only by rounding is not divided out, which preserves the decimal values.
    let divisor = if deviation <= k as f64 * f64::EPSILON { 1.0 } else { sum };
    Ok(targets.iter().map(|fraction| fraction / divisor).collect())
}

/// Parses a fraction from a decimal number or a percentage, such as `"0.3"` or `"30%"`.
///
/// # Errors
///
/// [`Error::Invalid`] unless `text` is a finite, non-negative number with an optional `%`.
pub fn parse_share(text: &str) -> Result<f64> {
    let fraction = match text.trim().parse() {
        // Shifting the exponent preserves the decimal value, which a division by 100 would not.
        Ok(Size::Percent(percent)) => format!("{percent}e-2").parse().ok(),
        Ok(Size::Absolute(fraction)) => Some(fraction),
        _ => None,
    };
    fraction.ok_or_else(|| Error::Invalid(message!("invalid fraction {text:?}: expected a value such as 0.3 or 30%")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Calls `assert_case(text, thousandths, vertex_count)` for each multiple of 0.001 in (0, 1), written both as a
    /// decimal and as a percentage, and for several vertex counts.
    fn for_each_decimal_case(assert_case: impl Fn(&str, usize, usize)) {
        for thousandths in 1..1000 {
            for vertex_count in [200, 2000, 3001] {
                assert_case(&format!("0.{thousandths:03}"), thousandths, vertex_count);
                assert_case(&format!("{}.{}%", thousandths / 10, thousandths % 10), thousandths, vertex_count);
            }
        }
    }

    /// The bounds of a cluster in a bisection of `vertex_count` vertices of size 1, or `None` if `limits` are rejected.
    fn compute_bisection_bounds(limits: SizeLimits, vertex_count: usize) -> Option<SizeBounds> {
        Some(limits.compute_bounds(&vec![1.0; vertex_count], 2, &[]).ok()?[0])
    }

    /// The maximum sizes of 3 clusters of 100 vertices with `targets` and no imbalance.
    fn compute_target_max_sizes(targets: &[f64]) -> Vec<f64> {
        let limits = SizeLimits::default().with_balance("0").unwrap();
        let bounds = limits.compute_bounds(&[1.0; 100], 3, &normalize_targets(targets, 3).unwrap()).unwrap();
        bounds.iter().map(|bounds| bounds.max).collect()
    }

    /// The maximum size of each of 8 clusters of 80 vertices with the balance `text`.
    fn compute_balanced_max_size(text: &str) -> Result<f64> {
        Ok(SizeLimits::default().with_balance(text)?.compute_bounds(&[1.0; 80], 8, &[])?[0].max)
    }

    #[test]
    fn balance_in_thousandths_matches_integer_arithmetic() {
        for_each_decimal_case(|text, thousandths, vertex_count| {
            let limits = SizeLimits::default().with_balance(text).unwrap();
            let max_size = compute_bisection_bounds(limits, vertex_count).unwrap().max;
            let expected = vertex_count.min(vertex_count.div_ceil(2) * (1000 + thousandths) / 1000);
            assert_eq!(max_size as usize, expected, "{text} of {vertex_count}");
        });
    }

    #[test]
    fn min_size_in_thousandths_matches_integer_arithmetic() {
        for_each_decimal_case(|text, thousandths, vertex_count| {
            let limits = SizeLimits { min: Some(text.parse().unwrap()), ..SizeLimits::default() };
            let min_size = compute_bisection_bounds(limits, vertex_count).map(|bounds| bounds.min as usize);
            let expected = (vertex_count * thousandths).div_ceil(1000);
            assert_eq!(min_size, (2 * expected <= vertex_count).then_some(expected), "{text} of {vertex_count}");
        });
    }

    #[test]
    fn max_size_in_thousandths_matches_integer_arithmetic() {
        for_each_decimal_case(|text, thousandths, vertex_count| {
            let limits = SizeLimits { max: Some(text.parse().unwrap()), ..SizeLimits::default() };
            let max_size = compute_bisection_bounds(limits, vertex_count).map(|bounds| bounds.max as usize);
            let expected = vertex_count * thousandths / 1000;
            assert_eq!(max_size, (2 * expected >= vertex_count).then_some(expected), "{text} of {vertex_count}");
        });
    }

    #[test]
    fn targets_in_decimals_give_exact_max_sizes() {
        assert_eq!(compute_target_max_sizes(&[0.07, 0.28, 0.65]), [7.0, 28.0, 65.0]);
    }

    #[test]
    fn targets_with_rounded_sum_are_normalized() {
        assert_eq!(compute_target_max_sizes(&[0.33; 3]), [34.0; 3]);
    }

    #[test]
    fn targets_with_sum_of_100_are_rejected() {
        assert!(normalize_targets(&[50.0, 30.0, 20.0], 3).unwrap_err().to_string().contains("add up to 100"));
    }

    #[test]
    fn average_size_of_fractional_sizes_with_integer_sum_is_not_rounded_up() {
        let bounds = SizeLimits::default().with_balance("0").unwrap().compute_bounds(&[0.1; 30], 3, &[]).unwrap()[0];
        assert!((1.0..1.0 + 1e-9).contains(&bounds.max));
    }

    #[test]
    fn balance_above_100_percent_is_accepted_as_percentage() {
        assert_eq!(compute_balanced_max_size("150%").unwrap(), 25.0);
    }

    #[test]
    fn balance_of_1_or_more_without_percent_sign_is_rejected() {
        for text in ["1", "1.03", "3", "30"] {
            assert!(compute_balanced_max_size(text).unwrap_err().to_string().contains("3%"), "{text}");
        }
    }
}
