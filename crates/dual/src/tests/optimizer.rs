//! Tests of the optimizer's checkpoints.

use tightcut_linalg::MultiVector;
use tightcut_model::control::Control;
use tightcut_model::graph::gallery;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::partition::Problem;
use tightcut_model::preset::Effort;
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

use super::support::prove_bound;
use crate::budget::Budget;
use crate::formulation::BoundFormulation;
use crate::initializer::MultilevelInitializer;
use crate::preset::Preset;

#[test]
fn optimizer_after_failed_proof_restores_provable_fallback() {
    let graph = gallery::grid(&[18, 14]);
    let settings = Settings { objective: Objective::Ncut, ..Settings::new(2) };
    let problem = Problem::new(&graph, &settings).unwrap();
    let control = Control::default();
    let preset = Preset::from_effort(Effort::Default);
    let partition = problem.evaluate((0..18 * 14).map(|v| v % 18 / 9).collect());
    let formulation = &BoundFormulation::create_all(&problem, &partition, &preset.smoothing)[0];
    let budget = Budget::new(&problem, formulation, preset, MemoryBudget::new(0), usize::MAX, 0.2).unwrap();
    let initializer = MultilevelInitializer {
        problem: &problem,
        formulation,
        budget,
        labels: &partition.labels,
        spectral_value: 0.0,
    };
    let no_vectors = MultiVector::zeros(problem.vertex_count(), 0);
    let mut optimizer = initializer.initialize(no_vectors, partition.value, create_rng(0, 0), &control);
    optimizer.maximize_dual(partition.value, &control, &mut |_| {});
    let final_estimate = optimizer.estimate();

    assert!(optimizer.restore_fallback_above(0.0, &control));
    assert_ne!(optimizer.estimate(), final_estimate);
    let mut certificate = optimizer.export_certificate(&problem, 1e-3, &control);
    let bound = prove_bound(&problem, &mut certificate, &mut create_rng(0, 1));
    assert!((0.8 * partition.value..partition.value).contains(&bound), "{bound}");
}
