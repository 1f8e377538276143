//! Parsers for the number notations that common programs write.

/// Maximum number of digits that [`parse_digits`] accepts. Any such number fits in a `u64`.
const MAX_DIGIT_COUNT: usize = 18;
/// Exclusive upper limit of an integer in floating-point notation. Below it (and 2⁵³), `f64` holds every integer.
const EXACT_INTEGER_LIMIT: f64 = 9e15;
/// Maximum decimal exponent of an [`IntegralFloat`].
const MAX_INTEGRAL_EXPONENT: usize = 20;
/// Minimum number of digits of an integer that a spreadsheet rounds to scientific notation.
const MIN_ROUNDED_LENGTH: usize = 12;
/// Minimum number of significant digits that a spreadsheet writes for such an integer.
const MIN_ROUNDED_PRECISION: usize = 5;

/// Parses a token that consists of 1 to [`MAX_DIGIT_COUNT`] decimal digits.
#[inline(always)]
pub(crate) fn parse_digits(token: &[u8]) -> Option<usize> {
    let mut value = 0u64;
    let mut is_valid = (1..=MAX_DIGIT_COUNT).contains(&token.len());
    // This hot loop is branch-free: validity is accumulated, and tested once at the end.
    for &byte in token {
        let digit = byte.wrapping_sub(b'0');
        is_valid &= digit < 10;
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
    }
    if is_valid { usize::try_from(value).ok() } else { None }
}

/// Parses a decimal number, or one in the notation of Fortran (`1.5D+00`), C (`0x1.8p+1`) or NumPy (`np.float64(1.5)`).
#[inline(always)]
pub(crate) fn parse_number(token: &[u8]) -> Option<f64> {
    fast_float2::parse(token).ok().or_else(|| parse_alternative_notation(token))
}

#[cold]
fn parse_alternative_notation(token: &[u8]) -> Option<f64> {
    // Most tokens that reach this function are names, so those are rejected before any allocation.
    if token.first()?.is_ascii_alphabetic() && !token.ends_with(b")") {
        return None;
    }
    let text = str::from_utf8(token).ok()?.to_ascii_lowercase().replace('−', "-");
    let is_numpy_scalar = ["np.", "numpy."].iter().any(|module| text.starts_with(module));
    let text = if is_numpy_scalar { text.split_once('(')?.1.strip_suffix(')')?.trim_matches('\'') } else { &text };
    if let Some(unsigned) = text.trim_prefix(['+', '-']).strip_prefix("0x") {
        return parse_hexadecimal_float(unsigned).map(|value| if text.starts_with('-') { -value } else { value });
    }
    // Fortran's exponent needs a decimal point, because a token such as `1d2` is more likely a name.
    let text = if text.contains('.') { text.replacen('d', "e", 1) } else { text.into() };
    fast_float2::parse(text).ok()
}

/// Parses the part of a hexadecimal float that follows `0x`.
fn parse_hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (integer_part, fraction_part) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let significand = u128::from_str_radix(&[integer_part, fraction_part].concat(), 16).ok()?;
    let power = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::from(u8::try_from(fraction_part.len()).ok()?);
    // The power of two is applied in two halves, each of which is in range whenever the result is.
    Some(significand as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2))
}

/// Parses a non-negative integer, which may be in floating-point notation: `3` or `3.000000000000000000e+00`.
#[inline(always)]
pub(crate) fn parse_unsigned(token: &[u8]) -> Option<usize> {
    let is_exact_integer = |value: &f64| value.fract() == 0.0 && (0.0..EXACT_INTEGER_LIMIT).contains(value);
    parse_digits(token).or_else(|| parse_number(token).filter(is_exact_integer).map(|value| value as usize))
}

/// If `cells` are consecutive integers that start at 0 or 1, returns the first of them.
pub(crate) fn find_counter_start<'a>(mut cells: impl Iterator<Item = &'a [u8]>) -> Option<usize> {
    let start = cells.next().and_then(parse_unsigned).filter(|&start| start <= 1)?;
    cells.zip(start + 1..).all(|(cell, expected)| parse_unsigned(cell) == Some(expected)).then_some(start)
}

/// An integer that is written with a decimal separator or an exponent, such as `2.0` or `1e+05`.
pub(super) struct IntegralFloat {
    /// The integer in plain notation: its sign and its digits.
    pub digits: String,
    /// Whether trailing digits were evidently lost to rounding, as in `1.23457E+11`: the integer has at least
    /// [`MIN_ROUNDED_LENGTH`] digits, of which at least [`MIN_ROUNDED_PRECISION`], but not all, are written.
    pub is_rounded: bool,
}

impl IntegralFloat {
    /// Returns `None` for any other token, including plain digits. It works on the text, so long integers stay exact.
    pub fn parse(token: &[u8]) -> Option<Self> {
        let unsigned = token.trim_prefix(b"-");
        if !unsigned.first()?.is_ascii_digit() || !token.iter().any(|byte| b".,eE".contains(byte)) {
            return None;
        }
        let text = str::from_utf8(unsigned).ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        // Only `,0` counts as a decimal comma. Before more zeros, the comma may be a thousands separator.
        let mantissa = mantissa.trim_suffix(",0");
        let (integer_part, fraction_part) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<usize>().ok().filter(|&exponent| exponent <= MAX_INTEGRAL_EXPONENT)?;
        let length = integer_part.len() + exponent;
        let significand = [integer_part, fraction_part].concat();
        let has_leading_zero = integer_part.starts_with('0') && length > 1;
        let (integer_digits, fraction_digits) = significand.split_at_checked(length.min(significand.len()))?;
        if has_leading_zero
            || !integer_digits.bytes().all(|byte| byte.is_ascii_digit())
            || fraction_digits.bytes().any(|byte| byte != b'0')
        {
            return None;
        }
        let sign = if unsigned.len() < token.len() && integer_digits != "0" { "-" } else { "" };
        Some(Self {
            digits: format!("{sign}{integer_digits:0<length$}"),
            is_rounded: !fraction_part.is_empty()
                && length >= MIN_ROUNDED_LENGTH
                && (MIN_ROUNDED_PRECISION..length).contains(&significand.len()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_integral_digits(token: &str) -> Option<String> {
        IntegralFloat::parse(token.as_bytes()).map(|float| float.digits)
    }

    #[test]
    fn parse_number_in_each_notation_returns_value() {
        for token in ["1.5", "1.5D+00", "0.15d1", "0x1.8p+0", "0XCP-3", "NP.FLOAT64(1.5)", "np.longdouble('1.5')"] {
            assert_eq!(parse_number(token.as_bytes()), Some(1.5), "{token}");
        }
    }

    #[test]
    fn parse_number_with_extreme_hexadecimal_returns_nearest_value() {
        let tokens = ["-0xc.ccccccccccccccdp-7", "0x0.0000000000001p-1022", "0x1.fffffffffffffp1023", "0x1p-25125"];
        assert_eq!(tokens.map(|token| parse_number(token.as_bytes())), [-0.1, 5e-324, f64::MAX, 0.0].map(Some));
    }

    #[test]
    fn parse_number_with_name_returns_none() {
        assert_eq!(["1d2", "0x1A", "np.str_(a)", "f(1.5)"].map(|token| parse_number(token.as_bytes())), [None; 4]);
    }

    #[test]
    fn integral_float_with_integer_value_keeps_every_digit() {
        for (token, expected) in [
            ("2.0", "2"),
            ("2,0", "2"),
            ("-3.", "-3"),
            ("-0.0", "0"),
            ("1e+05", "100000"),
            ("1.2E7", "12000000"),
            ("0.000000000000000000e+00", "0"),
            ("9007199254740993.0", "9007199254740993"),
        ] {
            assert_eq!(parse_integral_digits(token).as_deref(), Some(expected));
        }
    }

    #[test]
    fn integral_float_with_other_token_returns_none() {
        for token in ["2", "2.5", "1.10", "007.0", "0e12", "1e-3", "1,000", "1e999", "1.2.0", "1é.0"] {
            assert_eq!(parse_integral_digits(token), None, "{token}");
        }
    }
}
