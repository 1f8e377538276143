//! The cluster summaries as text, for the HTML page and the terminal.

use super::Report;
use crate::dataset::{Feature, Member, Portrait};

/// The formatted summary of one cluster.
pub(crate) struct ClusterCard {
    /// The title, which contains the cluster label.
    pub heading: String,
    /// The member count and the mean firmness.
    pub statistics: String,
    /// The distinctive words and the distinctive features, each as a title and a nonempty list of descriptions.
    pub feature_lists: Vec<(&'static str, Vec<String>)>,
    /// The id and the text of each exemplar. The text is empty if it starts with the id.
    pub members: Vec<(String, String)>,
}

impl ClusterCard {
    fn new(summary: &Portrait) -> Self {
        let Portrait { cluster, rows: member_count, firmness, .. } = summary;
        let plural_suffix = if *member_count == 1 { "" } else { "s" };
        let mut feature_lists = Vec::new();
        if !summary.words.is_empty() {
            feature_lists.push(("Words", summary.words.iter().map(format_word).collect()));
        }
        if !summary.features.is_empty() {
            feature_lists.push(("Features", summary.features.iter().map(format_feature).collect()));
        }
        Self {
            heading: format!("Cluster {cluster}"),
            statistics: format!("{member_count} member{plural_suffix}, firmness {firmness:.2}"),
            feature_lists,
            members: summary.typical.iter().map(format_exemplar).collect(),
        }
    }
}

/// Formats `value` with at most three significant digits.
fn format_mean(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        // Adding 0 turns −0 into 0.
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}

fn format_word(word: &Feature) -> String {
    format!("{} ({:.0}%)", word.name, 100.0 * word.inside)
}

fn format_feature(feature: &Feature) -> String {
    let direction = if feature.effect > 0.0 { "high" } else { "low" };
    format!(
        "{direction} {} ({}, elsewhere {})",
        feature.name,
        format_mean(feature.inside),
        format_mean(feature.outside)
    )
}

/// Returns one element of [`ClusterCard::members`].
fn format_exemplar(exemplar: &Member) -> (String, String) {
    let text = if exemplar.text.starts_with(&exemplar.id) { String::new() } else { exemplar.text.clone() };
    (exemplar.id.clone(), text)
}

impl Report<'_> {
    /// Returns a card for each cluster, or no cards if the report has no explanation.
    pub(crate) fn build_cluster_cards(&self) -> Vec<ClusterCard> {
        self.explanation.map_or_default(|explanation| explanation.clusters.iter().map(ClusterCard::new).collect())
    }
}
