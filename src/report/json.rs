//! The report as JSON.

use serde_json::{Map, Value, json};

use super::Report;

/// Cluster sizes below this value are written as JSON integers if they are integral.
const MAX_INTEGER_SIZE: f64 = 1e15;

fn convert_size_to_json(size: f64) -> Value {
    if size.fract() == 0.0 && size < MAX_INTEGER_SIZE { json!(size as u64) } else { json!(size) }
}

impl Report<'_> {
    /// Returns the report as one JSON object. `docs/command-line.md` lists its keys.
    pub fn json(&self) -> Value {
        let solution = self.solution;
        let mut stage_seconds = Map::new();
        let mut total_seconds = 0.0;
        for (stage, seconds) in &solution.seconds {
            stage_seconds.insert(stage.to_string(), json!(seconds));
            total_seconds += seconds;
        }
        stage_seconds.insert("total".into(), json!(total_seconds));
        let mut object = json!({
            "objective": solution.objective,
            "k": solution.clusters.len(),
            "vertices": self.graph.vertex_count(),
            "edges": self.graph.edge_count(),
            "cut": solution.cut,
            "spectral_bound": solution.spectral_bound,
            "tightened_bound": solution.tightened_bound,
            "gap": solution.gap(),
            "size_limits": solution.size_limits.map(|(min, max)| [min, max].map(convert_size_to_json)),
            "sizes": solution.clusters.iter().map(|cluster| convert_size_to_json(cluster.size)).collect::<Vec<_>>(),
            "terms": solution.clusters.iter().map(|cluster| cluster.term).collect::<Vec<_>>(),
            "edge_cut": solution.edge_cut(),
            "communication_volume": solution.communication_volume,
            "imbalance": solution.imbalance(),
            "status": solution.status,
            "seconds": stage_seconds,
        });
        if let Some(modularity) = solution.modularity() {
            object["modularity"] = json!(modularity);
            object["modularity_bound"] = json!(solution.bound().map(|bound| 1.0 - bound));
        }
        if let Some(selection) = &solution.choice {
            let contrasts = selection.contrasts.iter().map(|&(k, contrast)| json!({"k": k, "contrast": contrast}));
            object["suggested_k"] = json!(solution.clusters.len());
            object["rule"] = json!(if selection.is_by_contrast { "contrast" } else { "modularity" });
            object["stands_out"] = json!(selection.stands_out);
            object["contrasts"] = contrasts.collect();
            object["stability"] = json!(selection.stability);
            object["stabilities"] = json!(selection.stabilities);
        }
        if solution.outlier_count > 0 {
            object["outlier_count"] = json!(solution.outlier_count);
        }
        let optional_values = [
            ("resolution", solution.resolution),
            ("unlimited_cut", solution.unlimited_cut),
            ("spectral_cut", solution.spectral_cut),
            ("subspace_cut", solution.subspace_cut),
            ("relaxed_value", solution.relaxed_value),
        ];
        for (key, value) in optional_values {
            if let Some(value) = value {
                object[key] = json!(value);
            }
        }
        if let Some(metrics) = self.compute_metrics(&solution.labels) {
            object["accuracy"] = json!(metrics.accuracy);
            object["purity"] = json!(metrics.purity);
            object["nmi"] = json!(metrics.nmi);
            object["ari"] = json!(metrics.ari);
        }
        if self.comparison.is_some() {
            object["methods"] = json!(self.summarize_methods());
        }
        if let Some(explanation) = self.explanation {
            object["clusters"] = json!(explanation.clusters);
        }
        object["notes"] = json!(self.format_notes());
        object
    }
}
