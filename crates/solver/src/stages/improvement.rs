//! The stage that improves the partition after the bounds, if they do not prove the requested gap.

use tightcut_linalg::MultiVector;
use tightcut_model::control::{Stage, Status};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::settings::{Method, Settings};
use tightcut_spectral::{Embedding, Variant};

use super::bounds::LowerBounds;
use super::context::StageContext;
use super::incumbent::Incumbent;
use super::partitioning::run_search;
use crate::plan::SearchPass;

/// Runs the full search if `first_pass` was preliminary, and then rounds `dual_eigenvectors`. Returns the resulting
/// partition if it is strictly better than `incumbent`.
pub(crate) fn improve_partition(
    context: &mut StageContext<'_>,
    first_pass: SearchPass,
    incumbent: &Incumbent<'_>,
    bounds: &LowerBounds,
    dual_eigenvectors: Option<MultiVector<f32>>,
) -> Option<Partition> {
    let _span = tracing::info_span!("improvement").entered();
    // A minimum size does not keep many outlier groups from forming a cluster together.
    if incumbent.outlier_count > 0 {
        return None;
    }
    let settings = context.settings;
    let problem = &*incumbent.problem;
    let mut best = incumbent.partition.clone();

    let is_gap_proved = bounds.tightened.is_some_and(|bound| bound >= (1.0 - settings.gap) * best.value);
    if first_pass == SearchPass::Preliminary && !is_gap_proved && !context.control.should_stop() {
        best = run_search(context, problem, vec![best], SearchPass::Full).best;
    }
    if let Some(eigenvectors) = dual_eigenvectors
        && settings.method == Method::Auto
        && bounds.status != Status::Gap
        && !context.control.should_stop()
    {
        best = round_dual_eigenvectors(context, problem, best, eigenvectors);
    }
    best.compare_quality(&incumbent.partition).is_lt().then_some(best)
}

/// Rounds and refines the `eigenvectors` of the dual operator, and recombines both results with `partition`. If the
/// bound stays below the cut, these eigenvectors often indicate a better partition.
fn round_dual_eigenvectors(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    partition: Partition,
    eigenvectors: MultiVector<f32>,
) -> Partition {
    let settings = context.settings;
    context.run_timed(Stage::Search, 1.0, |control| {
        let embedding = Embedding { values: vec![0.0; eigenvectors.column_count()], vectors: eigenvectors };
        let fast_settings = Settings { effort: Effort::Fast, ..settings.clone() };
        let rounded = tightcut_spectral::round(problem, &embedding, &fast_settings, control);
        let refinement =
            tightcut_spectral::refine(problem, &embedding, &rounded, Variant::Orthogonal, settings, control);
        tightcut_multilevel::recombine_partitions(
            problem,
            vec![partition, rounded, refinement.partition],
            settings,
            control,
        )
    })
}
