//! Options for reading an input file.

use tightcut_proof::string_enum;

use crate::graph::Order;

string_enum! {
    /// The kind of data in a file.
    Kind {
        /// Detect from the file extension, the banner and the header
        #[default]
        Auto,
        /// An edge list or a sparse adjacency matrix
        Graph,
        /// A feature matrix with one point per row
        Points,
        /// A dense square matrix of similarities
        Affinity,
        /// A square matrix of distances; a sparse one lists the neighbors of each row
        Distance,
        /// A bipartite graph: rows and columns, or sources and targets, are separate vertex sets
        Bipartite,
    }
}

string_enum! {
    /// The format of a file.
    Format {
        /// Detect from the file extension and the first bytes
        #[default]
        Auto,
        /// Matrix Market
        Mtx,
        /// METIS
        Metis,
        /// An edge list with one edge per line
        Edges,
        /// CSV, TSV, or columns separated by spaces
        Table,
        /// GML
        Gml,
        /// GraphML
        Graphml,
        /// GEXF
        Gexf,
        /// DIMACS
        Dimacs,
        /// Pajek
        Pajek,
        /// A NumPy array
        Npy,
        /// A SciPy sparse matrix, or an archive of NumPy arrays
        Npz,
        /// Parquet
        Parquet,
        /// JSON Lines: one JSON object per line
        Jsonl,
    }
}

string_enum! {
    /// Whether the first row of a table is a header.
    Header {
        /// Detect from the content of the first row
        #[default]
        Auto,
        /// The first row contains the column names
        Yes,
        /// The first row contains data
        No,
    }
}

/// Options for reading a file. A column is specified by its name, or by its one-based number.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The kind of data in the file.
    pub kind: Kind,
    /// The format of the file.
    pub format: Format,
    /// Whether the first row of a table is a header.
    pub header: Header,
    /// The column of a table that contains the row ids.
    pub id_column: Option<String>,
    /// The column of a table that contains the ground-truth classes.
    pub truth_column: Option<String>,
    /// The feature columns, such as `x`, `y` or the range `2-10`. For an edge list: the source, target and weight
    /// columns.
    pub columns: Vec<String>,
    /// The vertex order. The default is [`Order::Ids`] for an edge list with integer ids, and [`Order::Appearance`]
    /// otherwise.
    pub order: Option<Order>,
    /// Whether to keep a table's text and the file's content in memory, for explaining the clusters and for writing the
    /// table back.
    #[serde(skip)]
    pub keep_table: bool,
}
