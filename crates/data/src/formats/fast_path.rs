//! The fast path for lines of plain decimal numbers.
//!
//! It never reports an error. Input that it does not accept is left to the format's general parser.

use std::ops::Range;

use tightcut_linalg::dispatch_simd;
use tightcut_model::graph::EdgeBuffer;

use crate::table::Table;

/// A number that was parsed from the start of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ParsedNumber<'a, T> {
    /// The number.
    pub value: T,
    /// The byte that follows the number.
    pub terminator: u8,
    /// The text after `terminator`.
    pub rest: &'a [u8],
}

/// A run of 1 to 8 decimal digits.
struct DigitRun {
    /// The value of the digits.
    value: usize,
    /// The number of digits.
    length: usize,
    /// The byte that follows the digits. It is a digit itself if there are more than 8.
    terminator: u8,
}

/// Parses up to 8 leading digits with SWAR arithmetic, which treats a `u64` as 8 bytes. Returns `None` if `text` does
/// not start with a digit, or is shorter than 9 bytes.
#[inline(always)]
fn parse_digit_run(text: &[u8]) -> Option<DigitRun> {
    /// Multiplying by this repeats a byte 8 times.
    const BROADCAST: u64 = 0x0101_0101_0101_0101;
    let head: &[u8; 9] = text.first_chunk()?;
    let digits = u64::from_le_bytes(*head.first_chunk()?) ^ (0x30 * BROADCAST);
    // The high bit is set in each byte above 9. A carry can only affect bytes after the first such byte.
    let non_digit_mask = (digits.wrapping_add(0x76 * BROADCAST) | digits) & (0x80 * BROADCAST);
    let length = non_digit_mask.trailing_zeros() as usize / 8;
    if length == 0 {
        return None;
    }
    // Adjacent digits are combined into groups of 2, then 4, then 8.
    let mut value = digits << (64 - 8 * length);
    value = (value.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    value = (value.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    value = value.wrapping_mul(10_000 << 32 | 1) >> 32;
    Some(DigitRun { value: value as usize, length, terminator: head[length] })
}

/// Parses an integer of up to 8 digits, without a leading zero, at the start of `text`.
#[inline(always)]
pub(super) fn parse_integer_prefix(text: &[u8]) -> Option<ParsedNumber<'_, usize>> {
    let digits = parse_digit_run(text).filter(|digits| text[0] != b'0' || digits.length == 1)?;
    Some(ParsedNumber { value: digits.value, terminator: digits.terminator, rest: &text[digits.length + 1..] })
}

/// Parses a decimal floating-point number at the start of `text`.
#[inline(always)]
pub(super) fn parse_float_prefix(text: &[u8]) -> Option<ParsedNumber<'_, f64>> {
    /// Entry `i` is 10 to the power of `i`.
    const POWERS_OF_TEN: [u32; 8] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    // Unweighted graphs are often exported with a constant weight column of `1.0`.
    if let Some(rest) = text.strip_prefix(b"1.0\n") {
        return Some(ParsedNumber { value: 1.0, terminator: b'\n', rest });
    }
    match parse_integer_prefix(text) {
        Some(ParsedNumber { value, terminator: terminator @ (b' ' | b'\n'), rest }) => {
            return Some(ParsedNumber { value: f64::from(value as u32), terminator, rest });
        }
        Some(ParsedNumber { value: integer_part, terminator: b'.', rest }) => {
            if let Some(fraction @ DigitRun { length: ..8, terminator: b' ' | b'\n', .. }) = parse_digit_run(rest) {
                // The numerator has at most 15 digits and is exact, so the single division is correctly rounded.
                let scale = f64::from(POWERS_OF_TEN[fraction.length]);
                let value = (f64::from(integer_part as u32) * scale + f64::from(fraction.value as u32)) / scale;
                return Some(ParsedNumber {
                    value,
                    terminator: fraction.terminator,
                    rest: &rest[fraction.length + 1..],
                });
            }
        }
        _ => {}
    }
    let (value, length) = fast_float2::parse_partial(text).ok()?;
    let (&terminator, rest) = text[length..].split_first()?;
    Some(ParsedNumber { value, terminator, rest })
}

/// A parser for lines of two integers and optionally a weight, with exactly one separator between fields.
#[derive(Clone)]
pub(super) struct FastEdgeParser {
    /// The bytes that are accepted between fields.
    pub separators: [u8; 2],
    /// Whether each line has a weight.
    pub is_weighted: bool,
    /// The valid vertex numbers. The first of them becomes vertex 0.
    pub vertex_numbers: Range<usize>,
}

/// One line that a [`FastEdgeParser`] accepted.
struct ParsedLine<'a> {
    /// The first vertex number, as written.
    source: usize,
    /// The second vertex number, as written.
    target: usize,
    /// The weight, which is 1 if lines have none.
    weight: f64,
    /// The text after the line.
    rest: &'a [u8],
}

impl FastEdgeParser {
    /// Creates a parser for the rows of `table`. Returns `None` if its decimal separator is a comma.
    pub fn for_table(table: &Table<'_>, is_weighted: bool) -> Option<Self> {
        if table.has_decimal_comma() {
            return None;
        }
        Some(Self { separators: table.separators(), is_weighted, vertex_numbers: 0..usize::MAX })
    }

    /// Appends the leading lines of `text` to `edges` for as long as they are valid, and returns the remaining text.
    pub fn consume_lines<'a>(&self, mut text: &'a [u8], edges: &mut EdgeBuffer) -> &'a [u8] {
        if edges.endpoints.capacity() == 0 && self.parse_line(text).is_some() {
            edges.endpoints.reserve_exact(memchr::memchr_iter(b'\n', text).count() + 1);
        }
        let parser = self.clone();
        dispatch_simd(
            #[inline(always)]
            move || {
                let first_number = parser.vertex_numbers.start;
                while let Some(line) = parser.parse_line(text)
                    && edges.push(line.source - first_number, line.target - first_number, line.weight).is_ok()
                {
                    text = line.rest;
                }
                text
            },
        )
    }

    #[inline(always)]
    fn parse_line<'a>(&self, text: &'a [u8]) -> Option<ParsedLine<'a>> {
        let is_separator = |byte: u8| byte == self.separators[0] || byte == self.separators[1];
        let source = parse_integer_prefix(text)
            .filter(|source| is_separator(source.terminator) && self.vertex_numbers.contains(&source.value))?;
        let target = parse_integer_prefix(source.rest).filter(|target| self.vertex_numbers.contains(&target.value))?;
        let line = ParsedLine { source: source.value, target: target.value, weight: 1.0, rest: target.rest };
        if !self.is_weighted {
            return (target.terminator == b'\n').then_some(line);
        }
        let weight = parse_float_prefix(target.rest).filter(|weight| weight.terminator == b'\n')?;
        is_separator(target.terminator).then_some(ParsedLine { weight: weight.value, rest: weight.rest, ..line })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn parse_integer_prefix_with_any_terminator_returns_value() {
        for value in (0..9).flat_map(|power| [10usize.pow(power) - 1, 98_765_432 / 10usize.pow(power)]) {
            for terminator in (0..=255u8).filter(|byte| !byte.is_ascii_digit()) {
                let text = [value.to_string().as_bytes(), &[terminator], b"12345678"].concat();
                assert_eq!(parse_integer_prefix(&text), Some(ParsedNumber { value, terminator, rest: b"12345678" }));
            }
        }
    }

    #[test]
    fn parse_integer_prefix_with_unsupported_text_returns_none() {
        for text in ["007 12345", "-7 123456", "7 "] {
            assert_eq!(parse_integer_prefix(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn parse_integer_prefix_with_nine_digits_stops_at_the_ninth() {
        assert!(parse_integer_prefix(b"123456789 ").is_some_and(|number| number.terminator == b'9'));
    }

    #[test]
    fn parse_float_prefix_with_random_decimals_matches_standard_parser() {
        let mut rng = tightcut_model::random::create_rng(0, 0);
        let mut generate_digits =
            || -> String { (0..rng.random_range(1..=10)).map(|_| char::from(rng.random_range(b'0'..=b'9'))).collect() };
        for exponent in ["", "", "", "e-3"].into_iter().cycle().take(20_000) {
            let number = format!("{}.{}{exponent}", generate_digits(), generate_digits());
            let text = format!("{number}\n12345678");
            let expected = ParsedNumber { value: number.parse().unwrap(), terminator: b'\n', rest: b"12345678" };
            assert_eq!(parse_float_prefix(text.as_bytes()), Some(expected), "{number}");
        }
    }
}
