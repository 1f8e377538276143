//! The `subspace` and `cheeger` experiments, on subspace refinement and on the total-variation relaxation.

use super::results::{ExperimentResults, Measures, create_measures};
use super::settings::{create_graph_settings, create_ncut_settings};
use crate::dataset::{Building, Dataset};
use crate::stages;
use crate::stages::{Control, Problem, Variant};
use tightcut_data::io::read_bytes;
use tightcut_data::points::gallery;
use tightcut_model::error::Result;
use tightcut_model::partition::Agreement;
use tightcut_model::read_options::ReadOptions;
use tightcut_model::settings::{Bound, Method, Rounding, Settings};
use tightcut_proof::objective::Objective;

/// The UCI handwritten digits, as a gzipped CSV file with the classes in the column `digit`.
const DIGITS_FILE: &[u8] = include_bytes!("../../../examples/digits.csv.gz");

pub(super) fn run_subspace_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    let options = ReadOptions { truth_column: Some("digit".into()), ..ReadOptions::default() };
    let input = read_bytes("digits.csv.gz", DIGITS_FILE.to_vec(), &options)?;
    let dataset = Dataset::build(vec![input], &Building::new(&create_graph_settings()))?;
    results.run_study("digits", &[0.0, 1.0, 2.0, 3.0, 6.0, 10.0, 20.0], |extra_vector_count, seed| {
        run_subspace_trial(&dataset, extra_vector_count as usize, seed)
    })?;
    for (quantity, caption) in [
        ("NCut", "The cut after refinement, by variant and rounding."),
        ("NMI", "NMI against the digit classes, after rounding by k-means."),
        ("thinnest cluster", "The minimum, over the soft clusters, of the final volume divided by the initial volume."),
        (
            "least singular value",
            "The minimum singular value of the map T divided by its maximum; 0 is a rank collapse.",
        ),
    ] {
        results.add_plot("digits", quantity, "eigenvectors beyond k", caption);
    }
    Ok(
        "How do additional eigenvectors, the two variants and the two roundings affect the result? The UCI digits (1,797 images), k = 10.",
    )
}

pub(super) fn run_cheeger_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    results.run_study("moons", &[0.01, 0.015, 0.02, 0.025], run_cheeger_trial)?;
    results.add_plot("moons", "Cheeger sum", "noise variance", "The Cheeger sum, which is twice the Cheeger constant.");
    results.add_plot("moons", "error", "noise variance", "The fraction of misclassified points.");
    Ok(
        "The best sweep cut of the second eigenvector compared with total variation, on two moons of 2,000 points in 100 noisy dimensions.",
    )
}

/// Refines the spectral partition of the digits with each variant and each rounding.
fn run_subspace_trial(dataset: &Dataset, extra_vector_count: usize, seed: u64) -> Result<Measures> {
    let true_classes = dataset.truth.as_deref().unwrap_or_default();
    let control = Control::default();
    let settings = Settings { extra_vectors: extra_vector_count, seed, ..create_ncut_settings(10) };
    let problem = Problem::new(&dataset.graph, &settings)?;
    let embedding = stages::embed(&problem, &settings, &control);
    let initial_partition = stages::round(&problem, &embedding, &settings, &control);
    let mut measures = create_measures([("NCut: spectral start", initial_partition.cut())]);
    for (variant_name, variant) in
        [("orthogonal", Variant::Orthogonal), ("free", Variant::Free), ("free without QR", Variant::Unguarded)]
    {
        for rounding in [Rounding::Kmeans, Rounding::Rotation] {
            let settings = Settings { rounding, ..settings.clone() };
            let refinement = stages::refine(&problem, &embedding, &initial_partition, variant, &settings, &control);
            measures.push((format!("NCut: {variant_name}, {rounding}"), refinement.partition.cut()));
            if rounding == Rounding::Kmeans {
                let labels = dataset.spread(&problem.labels(&refinement.partition));
                measures.push((format!("NMI: {variant_name}"), Agreement::between(&labels, true_classes)?.nmi));
                measures.push((format!("thinnest cluster: {variant_name}"), refinement.thinnest_cluster));
                measures.push((format!("least singular value: {variant_name}"), refinement.inverse_condition_number));
            }
        }
    }
    Ok(measures)
}

/// Measures the Cheeger sum and the error rate of three methods, on two moons in 100 dimensions.
fn run_cheeger_trial(noise_variance: f64, seed: u64) -> Result<Measures> {
    let (points, true_classes) = gallery::moons(2000, noise_variance.sqrt(), 100, 0.5, seed);
    let dataset = Dataset::from_points(points, &create_graph_settings())?;
    let settings = Settings { objective: Objective::Cheeger, seed, gap: 0.01, ..Settings::new(2) };
    let problem = Problem::new(&dataset.graph, &settings)?;
    let embedding = stages::embed(&problem, &settings, &Control::default());
    let sweep_partition = stages::threshold(&problem, &embedding);
    let sweep_labels = dataset.spread(&problem.labels(&sweep_partition));
    let tv_solution = dataset.solve(&Settings { method: Method::Tv, bound: Bound::None, ..settings.clone() }, &())?;
    let auto_solution = dataset.solve(&settings, &())?;
    let compute_error_rate =
        |labels: &[i32]| Agreement::between(labels, &true_classes).map(|agreement| 1.0 - agreement.accuracy);
    Ok(create_measures([
        ("Cheeger sum: second eigenvector", sweep_partition.cut()),
        ("Cheeger sum: total variation", tv_solution.cut),
        ("Cheeger sum: auto", auto_solution.cut),
        ("Cheeger sum: tightened bound", auto_solution.tightened_bound.unwrap_or(0.0)),
        ("error: second eigenvector", compute_error_rate(&sweep_labels)?),
        ("error: total variation", compute_error_rate(&tv_solution.labels)?),
        ("error: auto", compute_error_rate(&auto_solution.labels)?),
    ]))
}
