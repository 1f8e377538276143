//! Formatting of numbers, and a table of text cells.

/// A table of text cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells of each row.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Creates a table with the given column names and no rows.
    pub fn new(header: &[&str]) -> Self {
        Self { header: header.iter().map(|name| name.to_string()).collect(), rows: Vec::new() }
    }
}

/// Formats `value` with six significant digits. An integer below 10¹⁵ is printed in full.
pub(crate) fn format_number(value: f64) -> String {
    let exponent = value.abs().log10().floor();
    if (value.fract() == 0.0 && exponent < 15.0) || !value.is_finite() {
        format!("{value}")
    } else if (-4.0..6.0).contains(&exponent) {
        let decimal_count = (5.0 - exponent) as usize;
        format!("{value:.decimal_count$}")
    } else {
        format!("{value:.5e}")
    }
}

/// Formats `fraction` as a percentage. It is rounded up, so that it remains a valid upper bound.
pub(super) fn format_percentage(fraction: f64) -> String {
    let decimal_count = if fraction < 0.01 {
        2
    } else if fraction < 1.0 {
        1
    } else {
        0
    };
    let scale = 10f64.powi(decimal_count as i32);
    // Adding 0 turns −0 into 0.
    let percentage = (fraction * 100.0 * scale).ceil() / scale + 0.0;
    format!("{percentage:.decimal_count$}%")
}
