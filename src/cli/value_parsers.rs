//! Parsers for option values. clap prefixes their errors with the option and the invalid value.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use tightcut_model::error::Error;
use tightcut_model::partition::SizeLimits;

/// Minimum value of `--memory`, in bytes.
const MIN_MEMORY_BYTES: f64 = 1e6;

/// The value of `cut -k`.
#[derive(Clone)]
pub(super) enum ClusterCount {
    /// The solver selects k.
    Auto,
    /// The user specifies k.
    Exact(usize),
    /// The solver partitions for each k in the range, and selects one.
    Range(RangeInclusive<usize>),
}

/// Creates a parser for one of the library's enums. The help lists each variant with its documentation.
pub(super) fn create_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantArray + strum::EnumMessage + FromStr<Err = strum::ParseError> + Copy + Send + Sync,
    &'static str: From<T>,
{
    let describe_variant = |&variant: &T| PossibleValue::new(<&str>::from(variant)).help(variant.get_documentation());
    PossibleValuesParser::new(T::VARIANTS.iter().map(describe_variant)).try_map(|name| name.parse::<T>())
}

/// Parses `auto`, an integer, or an inclusive range written as `2..20` or `2..=20`.
pub(super) fn parse_cluster_count(text: &str) -> Result<ClusterCount, &'static str> {
    if text == "auto" {
        return Ok(ClusterCount::Auto);
    }
    let (start, end) = text.split_once("..").unwrap_or((text, text));
    match (start.parse(), end.trim_start_matches('=').parse()) {
        (Ok(start), Ok(end)) if start == end => Ok(ClusterCount::Exact(start)),
        (Ok(start), Ok(end)) => Ok(ClusterCount::Range(start..=end)),
        _ => Err("expected an integer such as 8, auto, or a range such as 2..20"),
    }
}

/// Returns `text` if it is a valid `--balance`. It stays a string because its meaning depends on `--max-size`.
pub(super) fn validate_balance(text: &str) -> Result<String, Error> {
    SizeLimits::default().with_balance(text)?;
    Ok(text.to_owned())
}

pub(super) fn parse_gap(text: &str) -> Result<f64, &'static str> {
    parse_quantity(text, &[("%", 0.01)])
        .filter(|&gap| gap < 1.0)
        .ok_or("expected a fraction in [0, 1), such as 0.1 or 10%")
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    parse_quantity(text, &[("s", 1.0), ("m", 60.0), ("h", 3600.0)])
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected seconds such as 30 or 0.5, or a duration such as 5m or 1h")
}

pub(super) fn parse_memory_bytes(text: &str) -> Result<u64, &'static str> {
    parse_quantity(text.to_uppercase().trim_end_matches('B'), &[("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12)])
        .filter(|&bytes| bytes >= MIN_MEMORY_BYTES)
        .map(|bytes| bytes as u64)
        .ok_or("expected at least 1M, with a unit, such as 500M or 16G")
}

/// Parses a finite, non-negative number with an optional suffix. `units` pairs each suffix with its multiplier.
fn parse_quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, multiplier) = units
        .iter()
        .find_map(|&(suffix, multiplier)| Some((text.strip_suffix(suffix)?, multiplier)))
        .unwrap_or((text, 1.0));
    let value = number.trim().parse::<f64>().ok()? * multiplier;
    (value.is_finite() && value >= 0.0).then_some(value)
}
