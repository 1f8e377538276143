//! The measurements of one experiment, and their export as CSV, charts and a summary table.
//!
//! Charts and the table show the mean over the n seeds, with the 95% confidence interval ± t·s/√n. Here s is the sample
//! standard deviation, and t is the 97.5% quantile of Student's t distribution with n − 1 degrees of freedom.

use crate::report::chart;
use crate::report::chart::Series;
use crate::report::{Table, format_number};
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::error::Result;

/// Terms in the names of measures, each with the label that charts and tables show instead.
/// The names themselves are part of the CSV format and of the charts' file names, so scripts depend on them.
const DISPLAY_LABELS: [(&str, &str); 4] = [
    ("share of the cut", "fraction of the cut"),
    ("ceiling", "upper bound"),
    ("thinnest cluster", "minimum volume ratio"),
    ("least singular value", "singular value ratio"),
];

/// The measures of one trial, as pairs of a name and a value. A name has the form `quantity: series`.
pub(super) type Measures = Vec<(String, f64)>;

pub(super) fn create_measures<const N: usize>(values: [(&str, f64); N]) -> Measures {
    values.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// Returns `bound / cut`, or 1 for a cut of 0, which is optimal.
pub(super) fn compute_bound_fraction(bound: Option<f64>, cut: f64) -> f64 {
    if cut > 0.0 { bound.unwrap_or(0.0) / cut } else { 1.0 }
}

/// One row of the CSV file. The field names are its column names.
#[derive(serde::Serialize)]
struct Measurement {
    /// Name of the study.
    study: String,
    /// Value of the parameter that the study varies.
    x: f64,
    /// Random seed of the trial.
    seed: u64,
    /// Name of the measure.
    measure: String,
    /// Value of the measure.
    value: f64,
}

/// The statistics of one measure at one value of x.
struct CurvePoint {
    /// Value of the parameter that the study varies.
    x: f64,
    /// Mean of the measure over the seeds.
    mean: f64,
    /// Half the width of the 95% confidence interval of the mean.
    margin_of_error: f64,
}

impl CurvePoint {
    fn from_samples(x: f64, samples: &[f64]) -> Self {
        let sample_count = samples.len() as f64;
        let degrees_of_freedom = (sample_count - 1.0).max(1.0);
        let mean = samples.iter().sum::<f64>() / sample_count;
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / degrees_of_freedom;
        // A series in 1/degrees_of_freedom, which is accurate to 1% for 5 or more samples.
        let t_quantile =
            1.96 + 2.372 / degrees_of_freedom + 2.823 / degrees_of_freedom.powi(2) + 2.556 / degrees_of_freedom.powi(3);
        Self { x, mean, margin_of_error: t_quantile * (variance / sample_count).sqrt() }
    }
}

/// A rendered chart.
pub(super) struct ExperimentPlot {
    /// The part of the SVG file's name that identifies the study and the quantity.
    pub(super) file_stem: String,
    /// The caption on the HTML page.
    pub(super) caption: String,
    /// The SVG element.
    pub(super) svg: String,
}

/// The measurements and charts of one experiment.
pub(super) struct ExperimentResults {
    /// The seeds with which each trial is repeated. There is at least one.
    seeds: Vec<u64>,
    /// All measurements, in the order in which they were added.
    measurements: Vec<Measurement>,
    /// All charts, in the order in which they were added.
    plots: Vec<ExperimentPlot>,
}

impl ExperimentResults {
    pub(super) fn new(first_seed: u64, seed_count: u64) -> Self {
        Self {
            seeds: (0..seed_count).map(|offset| first_seed.wrapping_add(offset)).collect(),
            measurements: Vec::new(),
            plots: Vec::new(),
        }
    }

    pub(super) fn first_seed(&self) -> u64 {
        self.seeds[0]
    }

    pub(super) fn plots(&self) -> &[ExperimentPlot] {
        &self.plots
    }

    pub(super) fn add_measures(&mut self, study: &str, x: f64, seed: u64, measures: Measures) {
        for (measure, value) in measures {
            self.measurements.push(Measurement { study: study.into(), x, seed, measure, value });
        }
    }

    /// Calls `run_trial(x, seed)` in parallel for each of `x_values` and each seed, and adds the measures.
    pub(super) fn run_study(
        &mut self,
        study: &str,
        x_values: &[f64],
        run_trial: impl Fn(f64, u64) -> Result<Measures> + Sync,
    ) -> Result<()> {
        let trials: Vec<(f64, u64)> =
            x_values.iter().flat_map(|&x| self.seeds.iter().map(move |&seed| (x, seed))).collect();
        let trial_measures =
            trials.iter().map_parallel(|&(x, seed)| run_trial(x, seed)).into_iter().collect::<Result<Vec<_>>>()?;
        for ((x, seed), measures) in trials.into_iter().zip(trial_measures) {
            self.add_measures(study, x, seed, measures);
        }
        Ok(())
    }

    /// Adds a chart with one curve for each measure of `study` that is named `quantity: series`.
    pub(super) fn add_plot(&mut self, study: &str, quantity: &str, x_label: &str, caption: &str) {
        let prefix = format!("{quantity}: ");
        let study_measurements = self.measurements.iter().filter(|measurement| measurement.study == study);
        let series_names =
            collect_distinct(study_measurements.filter_map(|measurement| measurement.measure.strip_prefix(&prefix)));
        let create_series = |name: &str| {
            let curve = self.compute_curve(study, &format!("{prefix}{name}"));
            let points = curve.iter().map(|point| [point.x, point.mean, point.margin_of_error]).collect();
            Series { name: format_label(name), points }
        };
        let series: Vec<Series> = series_names.into_iter().map(create_series).collect();
        let file_stem = format!("{study}-{quantity}").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let svg = chart::render_line_chart(&series, x_label, &format_label(quantity));
        self.plots.push(ExperimentPlot { file_stem, caption: caption.into(), svg });
    }

    /// Creates a table with one row for each study, measure and value of x.
    pub(super) fn create_summary_table(&self) -> Table {
        let mut table = Table::new(&["study and measure", "x", "mean", "±"]);
        let curve_names = self.measurements.iter().map(|measurement| (&measurement.study, &measurement.measure));
        for (study, measure) in collect_distinct(curve_names) {
            for point in self.compute_curve(study, measure) {
                table.rows.push(vec![
                    format!("{study}, {}", format_label(measure)),
                    point.x.to_string(),
                    format_number(point.mean),
                    format!("{:.2e}", point.margin_of_error),
                ]);
            }
        }
        table
    }

    pub(super) fn serialize_csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for measurement in &self.measurements {
            writer.serialize(measurement).expect("writing to memory cannot fail");
        }
        writer.into_inner().expect("writing to memory cannot fail")
    }

    /// Computes the statistics of `measure` for each value of x in `study`.
    fn compute_curve(&self, study: &str, measure: &str) -> Vec<CurvePoint> {
        let measurements: Vec<&Measurement> = self
            .measurements
            .iter()
            .filter(|measurement| measurement.study == study && measurement.measure == measure)
            .collect();
        let compute_point = |x: f64| {
            let measurements_at_x = measurements.iter().filter(|measurement| measurement.x == x);
            let samples: Vec<f64> = measurements_at_x.map(|measurement| measurement.value).collect();
            CurvePoint::from_samples(x, &samples)
        };
        collect_distinct(measurements.iter().map(|measurement| measurement.x)).into_iter().map(compute_point).collect()
    }
}

/// Applies [`DISPLAY_LABELS`] to the name of a measure, a quantity or a series.
fn format_label(name: &str) -> String {
    DISPLAY_LABELS.iter().fold(name.to_owned(), |text, &(term, label)| text.replace(term, label))
}

/// Collects the distinct `values`, in the order of their first occurrence.
fn collect_distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut distinct_values = Vec::new();
    for value in values {
        if !distinct_values.contains(&value) {
            distinct_values.push(value);
        }
    }
    distinct_values
}
