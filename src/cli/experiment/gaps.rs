//! The `gap`, `kernel` and `cockroach` experiments, on the gap between the cut and its lower bounds.

use super::results::{ExperimentResults, Measures, compute_bound_fraction, create_measures};
use super::settings::{GAP_TOLERANCE, create_graph_settings, create_ncut_settings};
use crate::dataset::Dataset;
use tightcut_data::points::{Points, gallery};
use tightcut_model::error::Result;
use tightcut_model::graph::gallery::cockroach;
use tightcut_model::graph_settings::{GraphSettings, Width};
use tightcut_model::partition::Agreement;
use tightcut_model::settings::{Bound, Method, Settings};
use tightcut_proof::objective::Objective;

/// Number of points in each trial of the `gap` and `kernel` experiments.
const POINT_COUNT: usize = 500;
/// Maximum ladder length n of a cockroach graph for which the Fiedler cut is reported. The Fiedler vector decays
/// exponentially along the ladder, so on longer ladders rounding errors determine its sign.
const MAX_FIEDLER_LADDER_LENGTH: usize = 16;

/// One study of the `gap` experiment.
struct GapStudy {
    /// Name of the study.
    name: &'static str,
    /// Axis label of the varied parameter x.
    x_label: &'static str,
    /// Number of classes and clusters.
    k: usize,
    /// Values of the varied parameter.
    x_values: [f64; 4],
    /// Generates the points and their true classes from x and a seed.
    generate_points: fn(f64, u64) -> (Points, Vec<i32>),
}

/// The studies of the `gap` experiment: two vary the noise, and two vary the class sizes.
const GAP_STUDIES: [GapStudy; 4] = [
    GapStudy {
        name: "moons-noise",
        x_label: "noise",
        k: 2,
        x_values: [0.1, 0.15, 0.2, 0.25],
        generate_points: |noise, seed| gallery::moons(POINT_COUNT, noise, 2, 0.5, seed),
    },
    GapStudy {
        name: "gaussians-noise",
        x_label: "noise",
        k: 4,
        x_values: [0.35, 0.45, 0.55, 0.65],
        generate_points: |noise, seed| gallery::gaussians(POINT_COUNT, noise, 0.25, seed),
    },
    GapStudy {
        name: "moons-sizes",
        x_label: "fraction of points in the first class",
        k: 2,
        x_values: [0.5, 0.65, 0.8, 0.9],
        generate_points: |fraction, seed| gallery::moons(POINT_COUNT, 0.15, 2, fraction, seed),
    },
    GapStudy {
        name: "gaussians-sizes",
        x_label: "fraction of points in the first class",
        k: 4,
        x_values: [0.25, 0.45, 0.65, 0.8],
        generate_points: |fraction, seed| gallery::gaussians(POINT_COUNT, 0.45, fraction, seed),
    },
];

pub(super) fn run_gap_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    for GapStudy { name, x_label, k, x_values, generate_points } in GAP_STUDIES {
        results.run_study(name, &x_values, |x, seed| {
            let (points, true_classes) = generate_points(x, seed);
            run_ncut_trial(points, &true_classes, k, &create_graph_settings(), seed)
        })?;
        for (quantity, description) in [
            ("NCut", "the cut, both lower bounds, and the cut of plain spectral clustering"),
            ("NMI gain", "NMI minus that of plain spectral clustering, on the same points"),
            ("NMI", "NMI against the true classes"),
            ("ARI", "adjusted Rand index"),
        ] {
            results.add_plot(name, quantity, x_label, &format!("{name}: {description}."));
        }
    }
    Ok("How far is each bound below the cut, and does a lower cut recover the true classes better? 500 points per run.")
}

pub(super) fn run_kernel_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    let run_trial = |graph_settings: GraphSettings, seed: u64| {
        let (points, true_classes) = gallery::moons(POINT_COUNT, 0.15, 2, 0.5, seed);
        run_ncut_trial(points, &true_classes, 2, &graph_settings, seed)
    };
    results.run_study("width", &[0.04, 0.08, 0.15, 0.25, 0.4], |sigma, seed| {
        run_trial(GraphSettings { neighbours: 30, width: Width::Fixed(sigma), ..create_graph_settings() }, seed)
    })?;
    results.run_study("neighbours", &[5.0, 7.0, 10.0, 20.0, 40.0], |neighbor_count, seed| {
        run_trial(GraphSettings { neighbours: neighbor_count as usize, ..create_graph_settings() }, seed)
    })?;
    for (study, x_label) in [("width", "σ, with 30 neighbours"), ("neighbours", "neighbours, with local bandwidths")] {
        let caption = "Each bound as a fraction of the cut; 1 proves that the cut is optimal.";
        results.add_plot(study, "share of the cut", x_label, caption);
        results.add_plot(study, "NMI", x_label, "NMI against the true classes.");
    }
    Ok(
        "How do the kernel bandwidth and the number of neighbours affect the gap and the clusters? Two moons of 500 points, noise 0.15.",
    )
}

pub(super) fn run_cockroach_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    let seed = results.first_seed();
    for ladder_length in [4, 8, 16, 32, 64, 128] {
        results.add_measures("cockroach", ladder_length as f64, seed, run_cockroach_trial(ladder_length, seed)?);
    }
    let x_label = "n (4n vertices)";
    results.add_plot(
        "cockroach",
        "RatioCut",
        x_label,
        "The cut by the sign of the Fiedler vector, and our cut. For n > 16, rounding errors determine that sign.",
    );
    results.add_plot(
        "cockroach",
        "n × RatioCut",
        x_label,
        "Our cut and both bounds, multiplied by n. Cutting off one antenna gives 4/3.",
    );
    Ok(
        "On the cockroach graph, the Fiedler vector cuts every edge between the two sides of the ladder, although one or two edges suffice.",
    )
}

/// Measures NCut and both bounds, the bounds as fractions of the cut, and the agreement of three methods with
/// `true_classes`.
fn run_ncut_trial(
    points: Points,
    true_classes: &[i32],
    k: usize,
    graph_settings: &GraphSettings,
    seed: u64,
) -> Result<Measures> {
    let dataset = Dataset::from_points(points, graph_settings)?;
    let solve_with_method =
        |method: Method| dataset.solve(&Settings { seed, method, bound: Bound::None, ..create_ncut_settings(k) }, &());
    let solution = dataset.solve(&Settings { seed, gap: GAP_TOLERANCE, ..create_ncut_settings(k) }, &())?;
    let spectral_solution = solve_with_method(Method::Spectral)?;
    let subspace_solution = solve_with_method(Method::Subspace)?;
    let spectral_agreement = Agreement::between(&spectral_solution.labels, true_classes)?;
    let subspace_agreement = Agreement::between(&subspace_solution.labels, true_classes)?;
    let auto_agreement = Agreement::between(&solution.labels, true_classes)?;
    Ok(create_measures([
        ("NCut: tightened bound", solution.tightened_bound.unwrap_or(0.0)),
        ("NCut: discrete cut", solution.cut),
        ("NCut: spectral bound", solution.spectral_bound.unwrap_or(0.0)),
        ("NCut: spectral clustering", spectral_solution.cut),
        ("share of the cut: tightened bound", compute_bound_fraction(solution.tightened_bound, solution.cut)),
        ("share of the cut: spectral bound", compute_bound_fraction(solution.spectral_bound, solution.cut)),
        ("NMI: spectral", spectral_agreement.nmi),
        ("NMI: subspace", subspace_agreement.nmi),
        ("NMI: auto", auto_agreement.nmi),
        ("ARI: spectral", spectral_agreement.ari),
        ("ARI: subspace", subspace_agreement.ari),
        ("ARI: auto", auto_agreement.ari),
        ("NMI gain: subspace", subspace_agreement.nmi - spectral_agreement.nmi),
        ("NMI gain: auto", auto_agreement.nmi - spectral_agreement.nmi),
    ]))
}

/// Measures RatioCut, both bounds and the Fiedler cut, on the cockroach graph with 4 · `ladder_length` vertices.
fn run_cockroach_trial(ladder_length: usize, seed: u64) -> Result<Measures> {
    let graph = cockroach(ladder_length);
    let settings = Settings { objective: Objective::Ratio, keep_embedding: true, seed, ..Settings::new(2) };
    let solution = tightcut_solver::solve(&graph, &settings)?;
    let n = ladder_length as f64;
    let mut measures = create_measures([
        ("n × RatioCut: tightened bound", n * solution.tightened_bound.unwrap_or(0.0)),
        ("n × RatioCut: our cut", n * solution.cut),
        ("n × RatioCut: spectral bound", n * solution.spectral_bound.unwrap_or(0.0)),
    ]);
    if ladder_length <= MAX_FIEDLER_LADDER_LENGTH {
        // The Fiedler vector is column 1 of the embedding.
        let rows = solution.embedding.iter().flat_map(|embedding| embedding.rows.chunks(embedding.values.len()));
        let sign_labels: Vec<i32> = rows.map(|row| i32::from(row[1] > 0.0)).collect();
        let fiedler_cut =
            tightcut_solver::score(&graph, &sign_labels, &Settings { bound: Bound::None, ..settings })?.cut;
        measures.push(("RatioCut: sign of Fiedler vector".into(), fiedler_cut));
    }
    measures.push(("RatioCut: our cut".into(), solution.cut));
    measures.push(("RatioCut: across the ladder, 2/n".into(), 2.0 / n));
    Ok(measures)
}
