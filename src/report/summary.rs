//! The main results as sentences and as a bar chart: the optimality gap, and the automatically selected parameters.

use super::Report;
use super::chart::{self, Bar, BarKind};
use super::text::{format_number, format_percentage};
use tightcut_model::solution::Choice;

/// Data without clusters often reach a stability up to this value.
const MIN_CONVINCING_STABILITY: f64 = 0.8;
/// Maximum number of contrasts in the sentence on the selection of k.
const MAX_LISTED_CONTRAST_COUNT: usize = 3;
/// From this ratio of the cut to the bound on, the gap is stated as a factor instead of a percentage.
const MIN_RATIO_AS_FACTOR: f64 = 11.0;
/// Maximum number of decimal places of the gap in modularity.
const MAX_DECIMAL_COUNT: f64 = 15.0;

impl Report<'_> {
    /// Returns one sentence that states how far the cut can be from the optimum.
    pub fn verdict(&self) -> String {
        let solution = self.solution;
        let cut = solution.cut;
        if solution.bound().is_some() && solution.gap().is_none() {
            return "These labels violate a constraint, so no gap is reported.".into();
        }
        if cut == 0.0 {
            return "No edge is cut, so this partition is optimal.".into();
        }
        let Some(bound) = solution.bound() else {
            return "No bound was requested, so nothing is known about the optimum.".into();
        };
        if bound == cut {
            "This cut is optimal: it equals the bound.".into()
        } else if solution.resolution.is_some() {
            let scope = if solution.size_limits.is_some() { " within the size limits" } else { "" };
            format!("No partition{scope} has a modularity more than {} higher.", format_modularity_gap(cut - bound))
        } else if bound > 0.0 && cut < MIN_RATIO_AS_FACTOR * bound {
            format!("This cut is at most {} above the optimum.", format_percentage(cut / bound - 1.0))
        } else if bound > 0.0 {
            format!("This cut is at most {} times the optimum.", format_number((cut / bound).ceil()))
        } else {
            "No bound above 0 was proved, so nothing is known about the optimum.".into()
        }
    }

    /// Returns one description for each parameter that the run selected automatically, with the evidence: the number of
    /// clusters, and the size limits.
    pub fn decisions(&self) -> Vec<String> {
        let solution = self.solution;
        let mut descriptions = Vec::new();
        if let Some(selection) = &solution.choice {
            descriptions.push(describe_k_selection(selection, solution.clusters.len()));
        }
        if solution.outlier_count > 0 {
            descriptions.push(format!(
                "{} vertices in tiny components or whiskers joined other clusters.",
                solution.outlier_count
            ));
        }
        if let Some(unconstrained_cut) = solution.unlimited_cut
            && let Some((min_size, max_size)) = solution.size_limits
        {
            descriptions.push(format!(
                "Limits were added: each cluster has a size from {} to {}. Without them the cut is {}.",
                format_number(min_size),
                format_number(max_size),
                format_number(unconstrained_cut)
            ));
        }
        descriptions
    }

    /// Returns a bar chart of the objective value and its two bounds, as a standalone SVG document.
    pub fn bars(&self) -> String {
        chart::convert_to_standalone(&self.render_bound_chart())
    }

    /// Renders the objective value and the available bounds as bars, in ascending order.
    pub(super) fn render_bound_chart(&self) -> String {
        let solution = self.solution;
        let mut bars = Vec::new();
        let mut add_bar = |kind: BarKind, label: &str, value: Option<f64>| {
            if let Some(value) = value {
                bars.push(Bar { kind, label: label.into(), value });
            }
        };
        if let Some(modularity) = solution.modularity() {
            // The solver minimizes 1 − modularity, so its lower bounds become upper bounds.
            let convert_bound = |bound: Option<f64>| bound.map(|bound| 1.0 - bound);
            add_bar(BarKind::Objective, "Modularity", Some(modularity));
            add_bar(BarKind::TightenedBound, "Tightened upper bound", convert_bound(solution.tightened_bound));
            add_bar(BarKind::SpectralBound, "Spectral upper bound", convert_bound(solution.spectral_bound));
        } else {
            add_bar(BarKind::SpectralBound, "Spectral bound", solution.spectral_bound);
            add_bar(BarKind::TightenedBound, "Tightened bound", solution.tightened_bound);
            add_bar(BarKind::Objective, &format!("Discrete cut ({})", solution.objective), Some(solution.cut));
        }
        chart::render_bar_chart(&bars)
    }
}

/// Formats `gap`, rounded up to two significant digits.
fn format_modularity_gap(gap: f64) -> String {
    let decimal_count = (1.0 - gap.log10().floor()).clamp(0.0, MAX_DECIMAL_COUNT) as usize;
    let scale = 10f64.powi(decimal_count as i32);
    format!("{:.decimal_count$}", (gap * scale).ceil() / scale)
}

/// States why `k` was selected, and lists the highest contrasts.
fn describe_k_selection(selection: &Choice, k: usize) -> String {
    let mut contrasts = selection.contrasts.clone();
    contrasts.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let highest_contrasts: Vec<String> = contrasts
        .iter()
        .take(MAX_LISTED_CONTRAST_COUNT)
        .map(|(k, contrast)| format!("{contrast:.1} at k = {k}"))
        .collect();
    let evidence = if highest_contrasts.is_empty() { "none".into() } else { highest_contrasts.join(", ") };
    if let Some(preferred_k) = selection.preferred_k {
        return format!(
            "k = {k} is the allowed value nearest to {preferred_k}, which the evidence favors. \
             The highest contrasts: {evidence}."
        );
    }
    let reason = if selection.stands_out {
        format!("k = {k} stands out: any further cut is far worse")
    } else if selection.is_incomplete {
        format!("The time limit cut the selection short, so k = {k} rests on incomplete evidence")
    } else if selection.stability.is_none() && !selection.is_by_contrast {
        format!(
            "No k stands out, and no partition is stable: the data show no cluster structure, so k = {k} is arbitrary"
        )
    } else if selection.is_by_contrast {
        format!("No k stands out; k = {k} has the best combination of contrast and stability")
    } else {
        format!("No k stands out; k = {k} is the number of communities at the best resolution for stability and detail")
    };
    let stability = match selection.stability {
        Some(value) if value < MIN_CONVINCING_STABILITY && !selection.stands_out => {
            format!(" Its stability is only {value:.2}, so the data may have no distinct clusters.")
        }
        Some(value) => format!(" Its stability is {value:.2}."),
        None => String::new(),
    };
    format!("{reason}.{stability} The highest contrasts: {evidence}.")
}
