//! The `multiview` experiment: single views compared with each fusion method.

use strum::VariantArray;

use super::results::{ExperimentResults, Measures, create_measures};
use super::settings::{create_graph_settings, create_ncut_settings};
use crate::dataset::{Building, Dataset};
use tightcut_data::io::{Content, Input};
use tightcut_data::points::{Points, gallery};
use tightcut_model::error::Result;
use tightcut_model::graph_settings::GraphSettings;
use tightcut_model::partition::Agreement;
use tightcut_model::recipe::Fusion;
use tightcut_model::settings::{Bound, Settings};

/// Standard deviation of the noise at which a single view of the rings fails and the `snn` fusion succeeds.
pub(in crate::cli) const RING_VIEW_NOISE: f64 = 0.15;
/// Standard deviation of the noise at which a single view of the moons fails and the `snn` fusion succeeds.
pub(in crate::cli) const MOON_VIEW_NOISE: f64 = 0.15;
/// Number of points in each class.
const POINTS_PER_CLASS: usize = 100;

/// Generates two views and the true classes from a point count, a noise level and a seed.
type ViewGenerator = fn(usize, f64, u64) -> ([Points; 2], Vec<i32>);

/// One data set of the experiment.
struct MultiviewStudy {
    /// Name of the study.
    name: &'static str,
    /// Number of classes and clusters.
    k: usize,
    /// Standard deviation of the noise for the convergence curves.
    default_noise: f64,
    /// Generates the data set.
    generate_views: ViewGenerator,
}

pub(super) fn run_multiview_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    for study in [
        MultiviewStudy { name: "rings", k: 3, default_noise: RING_VIEW_NOISE, generate_views: gallery::ring_views },
        MultiviewStudy { name: "moons", k: 2, default_noise: MOON_VIEW_NOISE, generate_views: gallery::moon_views },
    ] {
        results.run_study(study.name, &[0.05, 0.1, 0.125, 0.15, 0.175, 0.2, 0.25], |noise, seed| {
            run_accuracy_trial(&study, noise, seed)
        })?;
        let caption = format!("{}: each fusion, and the better of the two single views.", study.name);
        results.add_plot(study.name, "accuracy", "noise", &caption);
        add_convergence_curves(results, &study)?;
    }
    Ok(
        "Two views of three rings and of two moons, with 100 points per class. The views are independent given the class. 10 neighbours, δ = 5.",
    )
}

/// Measures the accuracy of the better single view and of each fusion.
fn run_accuracy_trial(study: &MultiviewStudy, noise: f64, seed: u64) -> Result<Measures> {
    let (views, true_classes) = (study.generate_views)(POINTS_PER_CLASS * study.k, noise, seed);
    let settings = Settings { bound: Bound::None, seed, ..create_ncut_settings(study.k) };
    let compute_accuracy = |views: &[Points], fusion: Option<Fusion>| {
        let solution = build_dataset(views, fusion, study.k)?.solve(&settings, &())?;
        Agreement::between(&solution.labels, &true_classes).map(|agreement| agreement.accuracy)
    };
    let first_view_accuracy = compute_accuracy(&views[..1], None)?;
    let second_view_accuracy = compute_accuracy(&views[1..], None)?;
    let mut measures =
        create_measures([("accuracy: better single view", first_view_accuracy.max(second_view_accuracy))]);
    for &fusion in Fusion::VARIANTS {
        measures.push((format!("accuracy: {fusion}"), compute_accuracy(&views, Some(fusion))?));
    }
    Ok(measures)
}

/// Records the eigenvalue sum and the component count after each round of two rank-constrained fusions, for one seed.
fn add_convergence_curves(results: &mut ExperimentResults, study: &MultiviewStudy) -> Result<()> {
    let &MultiviewStudy { name, k, default_noise, generate_views } = study;
    let seed = results.first_seed();
    let (views, _) = generate_views(POINTS_PER_CLASS * k, default_noise, seed);
    let convergence_study = format!("{name}-rounds");
    for fusion in [Fusion::Snn, Fusion::Learned] {
        let rounds = build_dataset(&views, Some(fusion), k)?.rounds;
        for (round, (component_count, eigenvalue_sum)) in (1..).zip(rounds) {
            let measures = vec![
                (format!("eigenvalue sum: {fusion}"), eigenvalue_sum),
                (format!("components: {fusion}"), component_count as f64),
            ];
            results.add_measures(&convergence_study, f64::from(round), seed, measures);
        }
    }
    let caption = format!(
        "{name} at noise {default_noise}, one seed: the k smallest eigenvalues reach 0 as the learned graph splits into k components."
    );
    results.add_plot(&convergence_study, "eigenvalue sum", "round", &caption);
    Ok(())
}

fn build_dataset(views: &[Points], fusion: Option<Fusion>, k: usize) -> Result<Dataset> {
    let inputs = views.iter().map(|points| Input::new("a view", Content::Points(points.clone()))).collect();
    let graph_settings = GraphSettings { shared: Some(5), ..create_graph_settings() };
    Dataset::build(inputs, &Building { fusion, k: Some(k), ..Building::new(&graph_settings) })
}
