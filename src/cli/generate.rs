//! The `generate` subcommand: synthetic point sets and graphs.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::experiment::multiview::{MOON_VIEW_NOISE, RING_VIEW_NOISE};
use super::outputs::OutputRegistry;
use super::terminal::Terminal;
use tightcut_data::io;
use tightcut_data::io::{Ids, Output};
use tightcut_data::points::{Points, gallery as point_generators};
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::{Graph, gallery as graph_generators};

/// Minimum value of `-n`.
const MIN_ROW_COUNT: usize = 4;
/// Maximum number of points or vertices that `-n` may request.
const MAX_ROW_COUNT: f64 = 1e8;
/// Maximum number of coordinates or edges in a generated data set.
const MAX_ENTRY_COUNT: f64 = 5e8;
/// Maximum value of `--noise`.
const MAX_NOISE: f64 = 1e6;

#[derive(Clone, Copy, ValueEnum)]
enum GeneratorName {
    /// Two interlocking half circles; --dimension 100 embeds them in 100 noisy dimensions
    Moons,
    /// Four Gaussians at the corners of a square
    Gaussians,
    /// Three concentric rings
    Rings,
    /// Two noisy views of two moons, saved with the file name suffixes -1 and -2
    MoonViews,
    /// Two noisy views of three rings, saved with the file name suffixes -1 and -2
    RingViews,
    /// The cockroach graph; -n must be a multiple of 4
    Cockroach,
    /// A random graph with a planted partition into k clusters
    Planted,
    /// A grid graph with the side lengths --sides
    Grid,
    /// A random graph with a power-law degree distribution
    PowerLaw,
}

#[derive(Args)]
pub(super) struct GenerateArgs {
    /// Data set to generate
    name: GeneratorName,
    /// Output file: .csv or .npy for points; .mtx, .graph, .edges or .csv for graphs
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Save the ground-truth classes
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Number of points or vertices
    #[arg(short, default_value_t = 1000)]
    n: usize,
    /// Standard deviation of the noise; for planted, the fraction of edges drawn regardless of the clusters [default:
    /// depends on the data set]
    #[arg(long)]
    noise: Option<f64>,
    /// For moons: the number of coordinates
    #[arg(long, default_value_t = 2)]
    dimension: usize,
    /// For moons and gaussians: the fraction of the points in the first class [default: equal class sizes]
    #[arg(long = "first", value_name = "FRACTION")]
    first_class_fraction: Option<f64>,
    /// For planted: the number of clusters
    #[arg(short, default_value_t = 4)]
    k: usize,
    /// For planted and power-law: the approximate mean degree
    #[arg(long, default_value_t = 10)]
    degree: usize,
    /// For grid: the side lengths, such as 30,20,10 [default: a square with about -n vertices]
    #[arg(long, value_delimiter = ',')]
    sides: Vec<usize>,
    /// Random seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl GenerateArgs {
    fn resolve_grid_sides(&self) -> Vec<usize> {
        if self.sides.is_empty() { vec![self.n.isqrt(); 2] } else { self.sides.clone() }
    }

    /// Estimates the number of coordinates or edges in the data set.
    fn estimate_entry_count(&self) -> f64 {
        match self.name {
            GeneratorName::Grid => {
                let sides = self.resolve_grid_sides();
                sides.iter().map(|&side| side as f64).product::<f64>() * sides.len() as f64
            }
            GeneratorName::Planted | GeneratorName::PowerLaw => self.n as f64 * self.degree as f64,
            _ => self.n as f64 * self.dimension as f64,
        }
    }

    fn validate_parameters(&self) -> Result<()> {
        let &Self { n, dimension, k, .. } = self;
        let entry_count = self.estimate_entry_count();
        ensure!(n >= MIN_ROW_COUNT, "invalid -n {n}: expected at least {MIN_ROW_COUNT}");
        ensure!(dimension >= 2, "invalid --dimension {dimension}: expected at least 2");
        ensure!(
            (1.0..=MAX_ENTRY_COUNT).contains(&entry_count),
            "invalid size of {entry_count} coordinates or edges: expected 1 to {MAX_ENTRY_COUNT:e}; change -n, --dimension, --degree or --sides"
        );
        if let Some(noise) = self.noise {
            ensure!(
                (0.0..=MAX_NOISE).contains(&noise),
                "invalid --noise {noise}: expected a value in [0, {MAX_NOISE:e}]"
            );
        }
        if let Some(fraction) = self.first_class_fraction {
            ensure!((0.0..=1.0).contains(&fraction), "invalid --first {fraction}: expected a fraction in [0, 1]");
        }
        // A small grid with explicit sides does not use -n.
        ensure!(entry_count.min(n as f64) <= MAX_ROW_COUNT, "invalid -n {n}: expected at most {MAX_ROW_COUNT:e}");
        ensure!((1..=n).contains(&k), "invalid -k {k}: expected 1 to {n}, the value of -n");
        Ok(())
    }

    /// Returns the path of each view: `--output` itself, or `views-1.csv` and `views-2.csv` for `views.csv`.
    fn resolve_output_paths(&self) -> Result<Vec<PathBuf>> {
        if !matches!(self.name, GeneratorName::MoonViews | GeneratorName::RingViews) {
            return Ok(vec![self.output.clone()]);
        }
        ensure!(
            Output::new(&self.output)?.is_file(),
            "two views require two files; pass -o views.csv to write views-1.csv and views-2.csv"
        );
        let file_name = self.output.file_name().unwrap_or_default().to_string_lossy();
        let (stem, extension) = file_name.split_at(file_name.find('.').unwrap_or(file_name.len()));
        Ok((1..=2).map(|view| self.output.with_file_name(format!("{stem}-{view}{extension}"))).collect())
    }
}

enum GeneratedContent {
    /// One point set for each output file.
    Views(Vec<Points>),
    Graph(Graph),
}

struct GeneratedData {
    /// The points or the graph.
    content: GeneratedContent,
    /// The class of each point or vertex, if the generator defines classes.
    true_classes: Option<Vec<i32>>,
}

impl GeneratedData {
    fn from_views(views: impl Into<Vec<Points>>, true_classes: Vec<i32>) -> Self {
        Self { content: GeneratedContent::Views(views.into()), true_classes: Some(true_classes) }
    }

    fn from_graph(graph: Graph, true_classes: Option<Vec<i32>>) -> Self {
        Self { content: GeneratedContent::Graph(graph), true_classes }
    }
}

pub(super) fn run_generate(args: &GenerateArgs, terminal: &Terminal) -> Result<()> {
    let output_paths = args.resolve_output_paths()?;
    let mut registry = OutputRegistry::new(terminal);
    let outputs = output_paths.iter().map(|path| registry.register_output(path)).collect::<Result<Vec<_>>>()?;
    let truth_output = registry.register_optional_output(args.truth.as_deref())?;

    args.validate_parameters()?;
    let data = generate_data(args)?;
    ensure!(
        data.true_classes.is_some() || truth_output.is_none(),
        "this graph has no ground-truth classes; remove --truth"
    );

    // Vertices are numbered from 1, and the rows of a table from 0.
    let ids = match &data.content {
        GeneratedContent::Graph(graph) => {
            let vertex_ids = Ids::From(1);
            io::write_graph(&outputs[0], graph, &vertex_ids)?;
            vertex_ids
        }
        GeneratedContent::Views(views) => {
            for (points, output) in views.iter().zip(&outputs) {
                write_points(output, points)?;
            }
            Ids::From(0)
        }
    };
    if let Some(output) = &truth_output
        && let Some(true_classes) = &data.true_classes
    {
        io::write_labels(output, true_classes, &ids)?;
    }

    if outputs[0].is_file() {
        let file_names: Vec<String> =
            output_paths.iter().chain(&args.truth).map(|path| path.display().to_string()).collect();
        terminal.print_result(&json!({"files": file_names}), &format!("Wrote {}.", file_names.join(", ")))?;
    }
    Ok(())
}

fn generate_data(args: &GenerateArgs) -> Result<GeneratedData> {
    let &GenerateArgs { n, noise, dimension, first_class_fraction, k, degree, seed, .. } = args;
    Ok(match args.name {
        GeneratorName::Moons => {
            let default_noise = if dimension > 2 { 0.02f64.sqrt() } else { 0.1 };
            let fraction = first_class_fraction.unwrap_or(0.5);
            let (points, classes) =
                point_generators::moons(n, noise.unwrap_or(default_noise), dimension, fraction, seed);
            GeneratedData::from_views([points], classes)
        }
        GeneratorName::Gaussians => {
            let fraction = first_class_fraction.unwrap_or(0.25);
            let (points, classes) = point_generators::gaussians(n, noise.unwrap_or(0.4), fraction, seed);
            GeneratedData::from_views([points], classes)
        }
        GeneratorName::Rings => {
            let (points, classes) = point_generators::rings(n, noise.unwrap_or(0.1), seed);
            GeneratedData::from_views([points], classes)
        }
        GeneratorName::MoonViews => {
            let (views, classes) = point_generators::moon_views(n, noise.unwrap_or(MOON_VIEW_NOISE), seed);
            GeneratedData::from_views(views, classes)
        }
        GeneratorName::RingViews => {
            let (views, classes) = point_generators::ring_views(n, noise.unwrap_or(RING_VIEW_NOISE), seed);
            GeneratedData::from_views(views, classes)
        }
        GeneratorName::Cockroach => {
            ensure!(n % 4 == 0, "invalid -n {n}: expected a multiple of 4 for the cockroach graph");
            GeneratedData::from_graph(graph_generators::cockroach(n / 4), None)
        }
        GeneratorName::Planted => {
            let (graph, classes) = graph_generators::planted(n, k, degree, noise.unwrap_or(0.2), seed);
            GeneratedData::from_graph(graph, Some(classes))
        }
        GeneratorName::Grid => GeneratedData::from_graph(graph_generators::grid(&args.resolve_grid_sides()), None),
        GeneratorName::PowerLaw => {
            GeneratedData::from_graph(graph_generators::power_law(n, degree.div_ceil(2), seed), None)
        }
    })
}

/// Writes `points` as a matrix with the column names x1, x2, ….
fn write_points(output: &Output, points: &Points) -> Result<()> {
    let dimension = points.dimension();
    let values: Vec<f64> =
        (0..points.len()).flat_map(|row| (0..dimension).map(move |column| points.get(row, column))).collect();
    let column_names: Vec<String> = (1..=dimension).map(|column| format!("x{column}")).collect();
    io::write_matrix(output, &values, &column_names, None)
}
