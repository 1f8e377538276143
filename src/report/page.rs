//! The HTML page. The template escapes all text. Only the SVG charts, which contain no user input, are inserted
//! unescaped.

use askama::Template;

use super::Report;
use super::chart;
use super::cluster_cards::ClusterCard;
use super::text::{Table, format_number};
use crate::dataset::Dataset;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::partition::membership;

/// Maximum number of clusters in the cluster table and in the cluster summaries. With more clusters, the plot of plain
/// spectral clustering is omitted too.
pub(super) const MAX_CLUSTER_COUNT: usize = 200;
/// Maximum number of member ids per row of the cluster table.
const MAX_LISTED_MEMBER_COUNT: usize = 3;
/// Maximum number of characters of an id in the cluster table.
const MAX_ID_LENGTH: usize = 60;

/// The caption of a chart, and its SVG element.
pub(crate) type CaptionedSvg = (String, String);

/// The content of a page.
#[derive(Template)]
#[template(path = "page.html")]
pub(crate) struct Page {
    /// The main heading and the document title.
    pub title: String,
    /// The line below the main heading.
    pub subtitle: String,
    /// The lead paragraph, which states the main result.
    pub lead: String,
    /// The sections, in order.
    pub sections: Vec<Section>,
}

impl Page {
    /// Renders the page as an HTML document.
    pub fn render_html(&self) -> String {
        self.render().expect("rendering into a string cannot fail")
    }
}

/// One section of a page. Empty parts are not rendered.
#[derive(Default)]
pub(crate) struct Section {
    /// The HTML `id` attribute.
    pub id: &'static str,
    /// The section heading.
    pub heading: &'static str,
    /// The paragraphs below the heading.
    pub paragraphs: Vec<String>,
    /// The charts.
    pub figures: Vec<CaptionedSvg>,
    /// The cluster summaries.
    pub cards: Vec<ClusterCard>,
    /// The table at the end of the section.
    pub table: Table,
    /// The SVG marker of each cluster. Element i precedes card i and table row i.
    pub swatches: Vec<String>,
}

impl Section {
    /// Whether the section has no content apart from its heading.
    fn is_empty(&self) -> bool {
        self.paragraphs.is_empty() && self.figures.is_empty() && self.cards.is_empty() && self.table.rows.is_empty()
    }
}

impl Report<'_> {
    /// Returns the report as a self-contained HTML page. It shows the embedding and the spectrum if the solution has
    /// them.
    ///
    /// If the solution does not have one label for each row, a note replaces the scatter plots and the cluster table. A
    /// point without finite coordinates is not drawn.
    pub fn html(&self) -> String {
        let cluster_labels = self.collect_cluster_labels();
        let mut sections = vec![
            Section {
                id: "numbers",
                figures: vec![(self.describe_bounds(), self.render_bound_chart())],
                ..Section::default()
            },
            Section {
                id: "decisions",
                heading: "Automatically selected parameters",
                paragraphs: self.decisions(),
                figures: self.plot_contrasts().into_iter().chain(self.plot_stabilities()).collect(),
                ..Section::default()
            },
            Section { id: "methods", heading: "Methods", table: self.build_comparison_table(), ..Section::default() },
            Section {
                id: "pictures",
                heading: "Cluster plots",
                figures: self.plot_clusters(&cluster_labels),
                ..Section::default()
            },
            Section {
                id: "curves",
                heading: "Spectrum and progress",
                figures: self.plot_spectrum().into_iter().chain(self.plot_progress()).collect(),
                ..Section::default()
            },
            self.build_card_section(),
            self.build_table_section(&cluster_labels),
            Section { id: "notes", heading: "Notes", paragraphs: self.collect_page_notes(), ..Section::default() },
        ];
        sections.retain(|section| !section.is_empty());
        let subtitle = format!(
            "{} vertices, {} edges, {} clusters; status: {}",
            self.graph.vertex_count(),
            self.graph.edge_count(),
            self.solution.clusters.len(),
            self.solution.status
        );
        Page { title: self.title.into(), subtitle, lead: self.verdict(), sections }.render_html()
    }

    /// Returns the caption of the bar chart.
    fn describe_bounds(&self) -> String {
        if let Some(resolution) = self.solution.resolution {
            format!("The modularity at resolution {resolution}; higher is better. No partition exceeds an upper bound.")
        } else if self.solution.bound().is_some() {
            "No partition has a cut below either bound, so the optimum lies between the highest bound and the cut."
                .into()
        } else {
            "Lower is better.".into()
        }
    }

    /// Checks that the solution has a label for each row, and that each row has a vertex.
    fn validate_labels(&self) -> Result<()> {
        if let Some(dataset) = self.dataset {
            dataset.validate_graph()?;
        }
        let actual = self.solution.labels.len();
        let expected = self.dataset.map_or(self.graph.vertex_count(), Dataset::rows);
        ensure!(
            actual == expected,
            "invalid labels of length {actual}: expected {expected}, one for each row or vertex"
        );
        Ok(())
    }

    /// Returns the distinct labels in ascending order, which is the order of the solution's clusters. The result is
    /// empty if the labels are invalid.
    fn collect_cluster_labels(&self) -> Vec<i32> {
        if self.validate_labels().is_err() {
            return Vec::new();
        }
        let get_vertex = |row: usize| self.dataset.map_or(row, |dataset| dataset.vertex(row));
        let vertex_labels = self.solution.labels.iter().enumerate().map(|(row, &label)| (get_vertex(row), label));
        membership::collect_distinct_labels(self.solution.objective, self.graph, vertex_labels)
    }

    /// Returns the notes of the solution, preceded by a note on invalid labels and by the metrics against the true
    /// classes.
    fn collect_page_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Err(error) = self.validate_labels() {
            notes.push(format!("the clusters are not shown: {error}"));
        }
        if let Some(metrics) = self.compute_metrics(&self.solution.labels) {
            notes.push(format!(
                "against the true classes: accuracy {:.3}, purity {:.3}, NMI {:.3}, ARI {:.3}",
                metrics.accuracy, metrics.purity, metrics.nmi, metrics.ari
            ));
        }
        notes.extend(self.format_notes());
        notes
    }

    /// Builds the section with the cluster summaries. It is empty if the report has no explanation.
    fn build_card_section(&self) -> Section {
        let mut cards = self.build_cluster_cards();
        if cards.is_empty() {
            return Section::default();
        }
        cards.truncate(MAX_CLUSTER_COUNT);
        let introduction = "The firmness of a member is the fraction of its edge weight that stays inside its \
                            cluster. The most typical members are listed.";
        Section {
            id: "portraits",
            heading: "Cluster summaries",
            paragraphs: vec![introduction.into()],
            swatches: (0..cards.len()).map(chart::render_swatch).collect(),
            cards,
            ..Section::default()
        }
    }

    /// Returns the ids of the first [`MAX_LISTED_MEMBER_COUNT`] rows with each of `cluster_labels`.
    fn list_first_members(&self, cluster_labels: &[i32]) -> Vec<Vec<String>> {
        let format_id = |row: usize| match self.dataset {
            Some(dataset) => dataset.get_valid_ids().text(row).chars().take(MAX_ID_LENGTH).collect(),
            None => row.to_string(),
        };
        let mut member_ids = vec![Vec::new(); cluster_labels.len()];
        for (row, label) in self.solution.labels.iter().enumerate() {
            if let Ok(cluster_index) = cluster_labels.binary_search(label)
                && member_ids[cluster_index].len() < MAX_LISTED_MEMBER_COUNT
            {
                member_ids[cluster_index].push(format_id(row));
            }
        }
        member_ids
    }

    /// Builds the section with the cluster table.
    fn build_table_section(&self, cluster_labels: &[i32]) -> Section {
        let mut table = Table::new(&["cluster", "size", "volume", "cut weight", "objective term", "first members"]);
        let clusters = self.solution.clusters.iter().zip(cluster_labels).zip(self.list_first_members(cluster_labels));
        for ((cluster, label), member_ids) in clusters.take(MAX_CLUSTER_COUNT) {
            table.rows.push(vec![
                label.to_string(),
                format_number(cluster.size),
                format_number(cluster.mass),
                format_number(cluster.cut),
                format_number(cluster.term),
                member_ids.join(", "),
            ]);
        }
        let mut paragraphs = Vec::new();
        if cluster_labels.len() > MAX_CLUSTER_COUNT {
            paragraphs.push(format!("The first {MAX_CLUSTER_COUNT} of {} clusters.", cluster_labels.len()));
        }
        Section {
            id: "clusters",
            heading: "Clusters",
            paragraphs,
            swatches: (0..table.rows.len()).map(chart::render_swatch).collect(),
            table,
            ..Section::default()
        }
    }
}
