//! The arithmetic and the rounding from which every size limit is computed.
//!
//! Sums of integer sizes are exact, and limits on them are rounded to integers. Other sums get a margin for their
//! rounding error, which only widens the limits.

/// Integer sizes are processed exactly if their total is below this value, 2⁵².
const MAX_EXACT_TOTAL: f64 = (1u64 << 52) as f64;
/// Minimum margin for the rounding error in a sum of non-integer sizes, as a fraction of the total size.
const MIN_MARGIN_FRACTION: f64 = 1e-12;
/// Value to which a limit is clamped in exact arithmetic, so that its product with a size fits in a `u128`.
const MAX_EXACT_DECIMAL: f64 = 1e18;
/// Relative error of a target in METIS's interface. Callers compute it in single precision, where 0.1 · 100 is above
/// 10.
pub const METIS_TARGET_TOLERANCE: f64 = 1e-7;

/// The arithmetic for limits on one vertex weight.
#[derive(Clone, Copy)]
pub struct SizeArithmetic {
    /// The sum of the sizes.
    pub total: f64,
    /// The smallest positive size, or infinity if there is none.
    pub min_positive_size: f64,
    /// Whether every sum of sizes is an exact integer.
    is_integral: bool,
    /// The bound on the rounding error of a sum of sizes.
    pub(super) margin: f64,
}

impl SizeArithmetic {
    /// The arithmetic for `sizes`, and for sums of up to `target_count` limits.
    pub fn new(sizes: &[f64], target_count: usize) -> Self {
        let total: f64 = sizes.iter().sum();
        let is_integral = total < MAX_EXACT_TOTAL && sizes.iter().all(|size| size.fract() == 0.0);
        let relative_error = ((sizes.len() + target_count) as f64 * f64::EPSILON).max(MIN_MARGIN_FRACTION);
        Self {
            total,
            min_positive_size: sizes.iter().copied().filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min),
            is_integral,
            margin: if is_integral { 0.0 } else { relative_error * total },
        }
    }

    /// Computes `decimal`·10^`exponent`·`factor`. If the sizes are integers, `factor` must be one, and the result is
    /// exact.
    pub(super) fn multiply(&self, decimal: f64, exponent: i32, factor: f64) -> RoundedValue {
        if self.is_integral {
            return multiply_exactly(decimal, exponent, factor);
        }
        let value = decimal * 10f64.powi(exponent) * factor;
        RoundedValue { floor: value, ceil: value }
    }

    /// ⌈total/k⌉
    pub(super) fn compute_average_size(&self, k: usize) -> f64 {
        if self.is_integral {
            (self.total as u64).div_ceil(k as u64) as f64
        } else {
            ((self.total - self.margin) / k as f64).ceil()
        }
    }

    /// ⌈`fraction`·total⌉
    pub(super) fn compute_target_size(&self, fraction: f64) -> f64 {
        (self.multiply(fraction, 0, self.total).ceil - self.margin).ceil()
    }

    /// The maximum size by METIS's convention, which applies `imbalance` to the unrounded target. Integer sizes may
    /// always reach the rounded target.
    pub fn compute_metis_max_size(&self, fraction: f64, imbalance: f64) -> f64 {
        let target_size = self.total * fraction;
        // The margin keeps a rounding error from taking the limit below an integer.
        let max_size = (1.0 + imbalance) * target_size * (1.0 + MIN_MARGIN_FRACTION);
        let rounded_target = (target_size * (1.0 - METIS_TARGET_TOLERANCE)).ceil();
        if self.is_integral { max_size.floor().max(rounded_target) } else { max_size }
    }
}

/// A number rounded in both directions. If sizes are not integers, both fields hold the unrounded number.
pub(super) struct RoundedValue {
    /// The number rounded down, for use as a maximum size.
    pub(super) floor: f64,
    /// The number rounded up, for use as a minimum size.
    pub(super) ceil: f64,
}

/// Computes `decimal`·10^`exponent`·`factor` exactly, for an integer `factor` below [`MAX_EXACT_TOTAL`]. `decimal` is
/// interpreted as its shortest decimal representation.
fn multiply_exactly(decimal: f64, exponent: i32, factor: f64) -> RoundedValue {
    let text = format!("{:e}", decimal.abs().min(MAX_EXACT_DECIMAL));
    let (mantissa, printed_exponent) = text.split_once('e').expect("scientific notation has an exponent");
    let digits = mantissa.replace('.', "");
    let printed_exponent: i32 = printed_exponent.parse().expect("the exponent is an integer");
    let total_exponent = printed_exponent + exponent + 1 - digits.len() as i32;
    let product = digits.parse::<u128>().expect("the mantissa has at most 17 digits") * factor as u128;
    let power = 10u128.saturating_pow(total_exponent.unsigned_abs());
    if total_exponent >= 0 {
        let value = (product * power) as f64;
        RoundedValue { floor: value, ceil: value }
    } else {
        RoundedValue { floor: (product / power) as f64, ceil: product.div_ceil(power) as f64 }
    }
}
