//! The options that control how inputs are read and turned into a graph. clap uses the doc comments as help text.
//!
//! An absent option has no default here, because `verify` takes the defaults from the certificate.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;

use super::value_parsers::create_enum_parser;
use tightcut_model::graph::Order;
use tightcut_model::graph_settings::{Connect, GraphSettings, Kernel, Metric, Width};
use tightcut_model::read_options::{Format, Header, Kind, ReadOptions};
use tightcut_model::recipe::{Fusion, Recipe};

#[derive(Args)]
pub(super) struct InputArgs {
    /// Weight (size) of each vertex, used by size limits and by objectives that do not use degrees. With several
    /// columns, --balance applies to each
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    pub(super) vertex_weights: Option<PathBuf>,
    #[command(flatten)]
    read_args: ReadArgs,
    #[command(flatten)]
    construction_args: GraphConstructionArgs,
}

impl InputArgs {
    /// Whether an option was passed that rescales features, and therefore requires points as input.
    pub(super) fn scales_features(&self) -> bool {
        self.construction_args.standardize || self.construction_args.metric == Some(Metric::Cosine)
    }

    /// Returns `defaults`, overridden by the options that were passed.
    pub(super) fn merge_with_defaults(&self, defaults: Recipe) -> Recipe {
        let mut recipe = defaults;
        recipe.reading = Some(self.read_args.merge_with_defaults(recipe.reading.take().unwrap_or_default()));
        recipe.graph = self.construction_args.merge_with_defaults(&recipe.graph);
        recipe.fusion = self.construction_args.fusion.or(recipe.fusion);
        recipe
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
struct ReadArgs {
    /// Kind of data in the file
    #[arg(long = "input", value_parser = create_enum_parser::<Kind>())]
    kind: Option<Kind>,
    /// File format
    #[arg(long, value_parser = create_enum_parser::<Format>())]
    format: Option<Format>,
    /// Whether the first row of a table contains the column names
    #[arg(long, value_parser = create_enum_parser::<Header>())]
    header: Option<Header>,
    /// Table column with the row ids, by name or by 1-based index
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// Table column with the ground-truth classes
    #[arg(long, value_name = "COLUMN")]
    truth_column: Option<String>,
    /// Feature columns, such as x,y or 2-10, or a single column of vectors; for an edge list: source, target and weight
    #[arg(long, value_delimiter = ',')]
    columns: Vec<String>,
    /// Vertex order [default: ids for an edge list with integer ids, otherwise appearance]
    #[arg(long, value_parser = create_enum_parser::<Order>())]
    order: Option<Order>,
}

impl ReadArgs {
    fn merge_with_defaults(&self, defaults: ReadOptions) -> ReadOptions {
        ReadOptions {
            kind: self.kind.unwrap_or(defaults.kind),
            format: self.format.unwrap_or(defaults.format),
            header: self.header.unwrap_or(defaults.header),
            id_column: self.id_column.clone().or(defaults.id_column),
            truth_column: self.truth_column.clone().or(defaults.truth_column),
            columns: if self.columns.is_empty() { defaults.columns } else { self.columns.clone() },
            order: self.order.or(defaults.order),
            keep_table: defaults.keep_table,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Graph from points")]
struct GraphConstructionArgs {
    /// Rule that selects the pairs of points to join by an edge [default: neighbours]
    #[arg(long, value_parser = create_enum_parser::<Connect>())]
    connect: Option<Connect>,
    /// Number of nearest neighbours [default: 12 to 20 for heavy-tail, depending on the data's dimension; otherwise 10]
    #[arg(long, visible_alias = "neighbors", value_name = "K")]
    neighbours: Option<NonZero<usize>>,
    /// Radius for --connect ball
    #[arg(long, value_name = "EPSILON")]
    radius: Option<f64>,
    /// A shared-neighbour edge requires more than DELTA common neighbours [default: half of --neighbours]
    #[arg(long, value_name = "DELTA")]
    shared: Option<usize>,
    /// Kernel that maps distances to edge weights
    #[arg(long, value_parser = create_enum_parser::<Kernel>())]
    kernel: Option<Kernel>,
    /// Bandwidth of the Gaussian kernel: local, silhouette, or a number σ
    #[arg(long)]
    width: Option<Width>,
    /// Distance metric [default: euclidean]
    #[arg(long, value_parser = create_enum_parser::<Metric>())]
    metric: Option<Metric>,
    /// Scale each feature to mean 0 and variance 1 before computing distances
    #[arg(long, visible_alias = "standardise")]
    standardize: bool,
    /// Always use exact nearest-neighbour search
    #[arg(long)]
    exact: bool,
    /// Method that combines several inputs [default: joined for tables, otherwise sum]
    #[arg(long, value_parser = create_enum_parser::<Fusion>())]
    fusion: Option<Fusion>,
}

impl GraphConstructionArgs {
    fn merge_with_defaults(&self, defaults: &GraphSettings) -> GraphSettings {
        GraphSettings {
            connect: self.connect.unwrap_or(defaults.connect),
            neighbours: self.neighbours.map_or(defaults.neighbours, NonZero::get),
            radius: self.radius.or(defaults.radius),
            shared: self.shared.or(defaults.shared),
            kernel: self.kernel.unwrap_or(defaults.kernel),
            width: self.width.unwrap_or(defaults.width),
            metric: self.metric.unwrap_or(defaults.metric),
            standardize: self.standardize || defaults.standardize,
            exact: self.exact || defaults.exact,
        }
    }
}
