//! SVG charts, drawn with plotters.
//!
//! The colors are from the Okabe–Ito palette, which color-blind readers can distinguish, and the markers of clusters
//! also differ in shape. Text inherits the color of the page, so it suits light and dark themes. All lengths are in
//! pixels.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::text::format_number;

/// A placeholder that [`render_svg`] replaces by the text color of the page.
const TEXT_COLOR: RGBColor = RGBColor(1, 2, 3);
/// [`TEXT_COLOR`] as plotters writes it.
const TEXT_COLOR_HEX: &str = "#010203";
/// The color of the first cluster or series, and of the bar of the tightened bound.
const BLUE: RGBColor = RGBColor(0, 114, 178);
/// The color of the second cluster or series, and of the bar of the objective value.
const ORANGE: RGBColor = RGBColor(230, 159, 0);
/// The color of the fifth cluster or series, and of the bar of the spectral bound.
const SKY_BLUE: RGBColor = RGBColor(86, 180, 233);
/// The colors of clusters and series, which repeat cyclically.
const PALETTE: [RGBColor; 7] = [
    BLUE,
    ORANGE,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    SKY_BLUE,
    RGBColor(213, 94, 0),
    RGBColor(140, 140, 140),
];
/// The font size of all text.
const FONT_SIZE: u32 = 17;
/// The width of a chart.
const CHART_WIDTH: u32 = 480;
/// The height of a scatter plot, and of a line chart without its legend.
const CHART_HEIGHT: u32 = 330;
/// The height of one bar with its label and its spacing.
const BAR_ROW_HEIGHT: u32 = 62;
/// The margin to the left and to the right of a bar.
const BAR_MARGIN: i32 = 6;
/// The height of a row of the legend.
const LEGEND_ROW_HEIGHT: u32 = 20;
/// The width of a column of the legend.
const LEGEND_COLUMN_WIDTH: i32 = 232;
/// Number of columns of the legend.
const LEGEND_COLUMN_COUNT: usize = 2;
/// The radius of a marker in a legend.
const LEGEND_MARKER_RADIUS: i32 = 5;
/// A scatter plot with more points than this uses small markers.
const MAX_LARGE_MARKER_COUNT: usize = 300;
/// Maximum number of markers on one curve.
const MAX_MARKERS_PER_SERIES: usize = 25;
/// A curve omits points beyond this magnitude, so that the length of an axis stays finite.
const MAX_COORDINATE: f64 = 1e300;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type DrawResult = Result<(), Box<dyn std::error::Error>>;

fn create_text_style() -> TextStyle<'static> {
    ("sans-serif", FONT_SIZE).into_font().color(&TEXT_COLOR)
}

/// Calls `draw` on an empty canvas, and returns the SVG element.
fn render_svg(width: u32, height: u32, draw: impl FnOnce(&Canvas<'_>) -> DrawResult) -> String {
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area();
    draw(&canvas).and_then(|()| Ok(canvas.present()?)).expect("drawing into a string cannot fail");
    drop(canvas);
    svg.replace(TEXT_COLOR_HEX, "currentColor").replace(" opacity=\"1\"", "")
}

/// Converts an inline chart to a standalone SVG document, whose text and background colors follow the viewer's theme.
pub(crate) fn convert_to_standalone(svg: &str) -> String {
    let style = "<style>svg{color:#1a1a1a;background:#fff}\
                 @media(prefers-color-scheme:dark){svg{color:#e8e8e8;background:#16181c}}</style>";
    svg.replacen('>', &format!(">{style}"), 1)
}

/// Formats the label of an axis tick.
fn format_tick(value: &f64) -> String {
    // The tick at 0 may have a rounding error.
    if value.abs() < 1e-16 {
        return "0".into();
    }
    if !(1e-3..1e5).contains(&value.abs()) {
        return format!("{value:.1e}");
    }
    format!("{value:.5}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Returns a nonempty range that contains the finite `values` with a margin, or [0, 1] if there are none.
fn compute_axis_range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let mut min = f64::MAX;
    let mut max = f64::MIN;
    for value in values.filter(|value| value.is_finite()) {
        min = min.min(value);
        max = max.max(value);
    }
    if min > max {
        return 0.0..1.0;
    }
    let margin = (0.04 * (max - min)).max(1e-3 * max.abs()).max(1e-100);
    min - margin..max + margin
}

/// The quantity that a [`Bar`] shows.
#[derive(Clone, Copy)]
pub(super) enum BarKind {
    /// The cut or the modularity.
    Objective,
    /// The bound from the Laplacian's eigenvalues.
    SpectralBound,
    /// The bound from the dual ascent.
    TightenedBound,
}

/// One bar of a bar chart.
pub(super) struct Bar {
    /// The quantity, which determines the color.
    pub kind: BarKind,
    /// The text above the bar.
    pub label: String,
    /// The value, which determines the length.
    pub value: f64,
}

/// Renders horizontal `bars`. The bar with the largest finite value spans the full width.
pub(super) fn render_bar_chart(bars: &[Bar]) -> String {
    let max_value =
        bars.iter().map(|bar| bar.value).filter(|value| value.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    let left = BAR_MARGIN;
    let right = CHART_WIDTH as i32 - BAR_MARGIN;
    render_svg(CHART_WIDTH, BAR_ROW_HEIGHT * bars.len() as u32 + 10, |canvas| {
        for (row, bar) in (0..).zip(bars) {
            let text_top = BAR_ROW_HEIGHT as i32 * row + 8;
            let bar_top = text_top + 20;
            let bar_bottom = bar_top + 26;
            let length = ((bar.value / max_value).clamp(0.0, 1.0) * f64::from(right - left)) as i32;
            let color = match bar.kind {
                BarKind::Objective => ORANGE,
                BarKind::SpectralBound => SKY_BLUE,
                BarKind::TightenedBound => BLUE,
            };
            let value_style = create_text_style().pos(Pos::new(HPos::Right, VPos::Top));
            canvas.draw(&Text::new(bar.label.as_str(), (left, text_top), create_text_style()))?;
            canvas.draw(&Text::new(format_number(bar.value), (right, text_top), value_style))?;
            canvas.draw(&Rectangle::new([(left, bar_top), (right, bar_bottom)], TEXT_COLOR.mix(0.07).filled()))?;
            canvas.draw(&Rectangle::new([(left, bar_top), (left + length, bar_bottom)], color.filled()))?;
        }
        Ok(())
    })
}

/// Draws the marker of the cluster or series `index`, centered at (`x`, `y`).
fn draw_marker(canvas: &Canvas<'_>, x: i32, y: i32, index: usize, radius: i32) -> DrawResult {
    let style = PALETTE[index % PALETTE.len()].filled();
    match index % 3 {
        0 => canvas.draw(&Circle::new((x, y), radius, style))?,
        1 => canvas.draw(&Rectangle::new([(x - radius, y - radius), (x + radius, y + radius)], style))?,
        _ => canvas.draw(&TriangleMarker::new((x, y), radius + 1, style))?,
    }
    Ok(())
}

/// Renders the marker of the cluster `cluster_index` alone, for a legend.
pub(super) fn render_swatch(cluster_index: usize) -> String {
    render_svg(14, 14, |canvas| draw_marker(canvas, 7, 7, cluster_index, LEGEND_MARKER_RADIUS))
}

/// One point of a scatter plot.
pub(super) struct ScatterPoint {
    /// The coordinates in the plane.
    pub position: [f32; 2],
    /// The index of the cluster, which determines the marker.
    pub cluster_index: usize,
}

/// Renders a scatter plot without axes. With `use_equal_scales`, x and y have the same scale.
pub(super) fn render_scatter_plot(points: &[ScatterPoint], use_equal_scales: bool) -> String {
    let [x_range, y_range] =
        [0, 1].map(|axis| compute_axis_range(points.iter().map(|point| f64::from(point.position[axis]))));
    let width = f64::from(CHART_WIDTH);
    let height = f64::from(CHART_HEIGHT);
    let mut x_scale = width / (x_range.end - x_range.start);
    let mut y_scale = height / (y_range.end - y_range.start);
    if use_equal_scales {
        x_scale = x_scale.min(y_scale);
        y_scale = x_scale;
    }
    let radius = if points.len() > MAX_LARGE_MARKER_COUNT { 2 } else { 4 };
    render_svg(CHART_WIDTH, CHART_HEIGHT, |canvas| {
        for point in points {
            let [x, y] = point.position.map(f64::from);
            let pixel_x = width / 2.0 + (x - (x_range.start + x_range.end) / 2.0) * x_scale;
            let pixel_y = height / 2.0 - (y - (y_range.start + y_range.end) / 2.0) * y_scale;
            draw_marker(canvas, pixel_x as i32, pixel_y as i32, point.cluster_index, radius)?;
        }
        Ok(())
    })
}

/// One curve of a line chart.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// The name in the legend.
    pub name: String,
    /// The points as `[x, y, error]`, where the error bar extends from `y − error` to `y + error`.
    pub points: Vec<[f64; 3]>,
}

impl Series {
    /// Creates a series without error bars from `(x, y)` points.
    pub(super) fn from_points(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.into(), points: points.into_iter().map(|(x, y)| [x, y, 0.0]).collect() }
    }

    /// The points without a NaN or a magnitude above [`MAX_COORDINATE`].
    fn drawable_points(&self) -> impl Iterator<Item = [f64; 3]> {
        self.points.iter().copied().filter(|point| point.iter().all(|value| value.abs() <= MAX_COORDINATE))
    }
}

/// Renders a line chart of `series` on common axes. If there are several series, a legend is above the chart.
pub(crate) fn render_line_chart(series: &[Series], x_label: &str, y_label: &str) -> String {
    let x_range = compute_axis_range(series.iter().flat_map(Series::drawable_points).map(|[x, _, _]| x));
    let y_range = compute_axis_range(
        series.iter().flat_map(Series::drawable_points).flat_map(|[_, y, error]| [y - error, y + error]),
    );
    let has_legend = series.len() > 1;
    let legend_row_count = series.len().div_ceil(LEGEND_COLUMN_COUNT) as u32;
    let legend_height = if has_legend { LEGEND_ROW_HEIGHT * legend_row_count + 4 } else { 0 };
    render_svg(CHART_WIDTH, CHART_HEIGHT + legend_height, |canvas| {
        let mut chart = ChartBuilder::on(canvas)
            .margin(10)
            .margin_top(legend_height + 10)
            .x_label_area_size(46)
            .y_label_area_size(76)
            .build_cartesian_2d(x_range, y_range)?;
        chart
            .configure_mesh()
            .x_labels(6)
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(TEXT_COLOR.mix(0.12))
            .axis_style(TEXT_COLOR.mix(0.6))
            .label_style(create_text_style())
            .axis_desc_style(create_text_style())
            .x_label_formatter(&format_tick)
            .y_label_formatter(&format_tick)
            .x_desc(x_label)
            .y_desc(y_label)
            .draw()?;
        for (index, curve) in series.iter().enumerate() {
            let points: Vec<[f64; 3]> = curve.drawable_points().collect();
            let color = PALETTE[index % PALETTE.len()];
            chart.draw_series(LineSeries::new(points.iter().map(|&[x, y, _]| (x, y)), color.stroke_width(2)))?;
            let error_bars = points
                .iter()
                .filter(|&&[_, _, error]| error > 0.0)
                .map(|&[x, y, error]| PathElement::new([(x, y - error), (x, y + error)], color.stroke_width(1)));
            chart.draw_series(error_bars)?;
            for &[x, y, _] in points.iter().step_by(points.len().div_ceil(MAX_MARKERS_PER_SERIES).max(1)) {
                let (pixel_x, pixel_y) = chart.backend_coord(&(x, y));
                draw_marker(canvas, pixel_x, pixel_y, index, 3)?;
            }
            if has_legend {
                draw_legend_entry(canvas, index, &curve.name)?;
            }
        }
        Ok(())
    })
}

/// Draws the marker and the `name` of the series `index` in the legend, which is filled row by row.
fn draw_legend_entry(canvas: &Canvas<'_>, index: usize, name: &str) -> DrawResult {
    let x = 16 + LEGEND_COLUMN_WIDTH * (index % LEGEND_COLUMN_COUNT) as i32;
    let y = 12 + LEGEND_ROW_HEIGHT as i32 * (index / LEGEND_COLUMN_COUNT) as i32;
    draw_marker(canvas, x, y, index, LEGEND_MARKER_RADIUS)?;
    canvas.draw(&Text::new(name, (x + 12, y), create_text_style().pos(Pos::new(HPos::Left, VPos::Center))))?;
    Ok(())
}
