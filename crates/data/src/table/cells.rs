//! Classification and parsing of spreadsheet cells: decimal commas, thousands separators and missing values.

use crate::formats::number::{parse_digits, parse_number};

/// The texts that denote a missing value, in lowercase.
const MISSING_VALUES: [&str; 9] = ["", "na", "n/a", "null", "none", "?", "-", "#n/a", "<na>"];

/// Whether `cell` could be an integer with the thousands separator `separator`, such as `1,234`.
pub(crate) fn could_be_grouped(cell: &[u8], separator: u8) -> bool {
    let mut groups = cell.trim_prefix(b"-").split(|&byte| byte == separator);
    let is_first_group_valid =
        groups.next().is_some_and(|group| group.len() <= 3 && parse_digits(group).is_some() && group[0] != b'0');
    is_first_group_valid
        && cell.contains(&separator)
        && groups.all(|group| group.len() == 3 && parse_digits(group).is_some())
}

/// Whether `cell` is a number in any notation, including those that are rejected later, such as currency amounts.
pub(crate) fn is_numeric(cell: &[u8]) -> bool {
    if parse_number(cell).is_some() {
        return true;
    }
    let is_decoration = |character: char| "$€£%()\u{fffd}".contains(character) || character.is_whitespace();
    let text = String::from_utf8_lossy(cell).trim_matches(is_decoration).replace('−', "-");
    parse_number(text.replace([',', '.', '\'', '’', '\u{a0}', '\u{202f}', ' '], "").as_bytes()).is_some()
}

/// Whether `cell` is empty or one of the [`MISSING_VALUES`].
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    MISSING_VALUES.iter().any(|text| cell.eq_ignore_ascii_case(text.as_bytes()))
}

/// Whether `cell` is neither a number nor missing.
pub(crate) fn is_text(cell: &[u8]) -> bool {
    !is_missing(cell) && !is_numeric(cell)
}

/// Whether `cell` shows that the decimal separator is a comma. If `delimiter` is a semicolon, any number with a comma
/// and no point does. Otherwise the comma must not be a possible thousands separator.
pub(super) fn implies_decimal_comma(cell: &[u8], delimiter: Option<u8>) -> bool {
    let is_unambiguous = delimiter == Some(b';') || !could_be_grouped(cell, b',');
    cell.contains(&b',') && !cell.contains(&b'.') && is_unambiguous && is_numeric(cell)
}

/// Parses a finite number that may have a decimal comma or thousands separators. The error is a relative clause that
/// describes the cell and how to fix it.
pub(super) fn parse_spreadsheet_number(cell: &[u8], has_decimal_comma: bool) -> Result<f64, &'static str> {
    if could_be_grouped(cell, if has_decimal_comma { b'.' } else { b',' }) {
        return Err("which could have a decimal or a thousands separator; save it without thousands separators");
    }
    let mut text = String::from_utf8_lossy(cell).replace('−', "-");
    let mut decimal_separator = if has_decimal_comma { ',' } else { '.' };
    // Thousands separators are unambiguous if a different decimal separator follows them.
    if let Some(offset) = text.rfind(['.', ',']) {
        let integer_part = text[..offset].replace(['\u{a0}', '\u{202f}', '’', '\''], " ");
        let last_separator = text.as_bytes()[offset];
        let is_thousands_separator =
            |&byte: &u8| byte != last_separator && could_be_grouped(integer_part.as_bytes(), byte);
        if let Some(thousands_separator) = b"., ".iter().copied().find(is_thousands_separator) {
            text = integer_part.replace(char::from(thousands_separator), "") + &text[offset..];
            decimal_separator = char::from(last_separator);
        }
    }
    match parse_number(text.replace(decimal_separator, ".").as_bytes()) {
        Some(value) if value.is_finite() => Ok(value),
        _ if is_missing(cell) || parse_number(cell).is_some() => {
            Err("which is a missing value; fill it in, or remove the row or the column")
        }
        _ => Err("which is not a plain number; fix it, or select other columns"),
    }
}
