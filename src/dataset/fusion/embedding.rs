//! Spectral embedding and rounding for the fusions that use eigenvectors.

use tightcut_linalg::MultiVector;
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::random::create_rng;
use tightcut_model::settings::{Rounding, Settings};
use tightcut_proof::objective::Objective;
use tightcut_spectral::{Embedding, embed, initialize_labels, normalize_rows, run_lloyd_iterations};

/// Number of k-means runs in [`round_embedding`].
const RESTART_COUNT: usize = 10;
/// The id of the random stream that initializes k-means.
const KMEANS_STREAM_ID: u64 = 0xc04e9;

/// Returns a copy of `graph` with the degrees as vertex sizes, so that its ratio cut is the normalized cut of `graph`.
///
/// An isolated vertex gets the mean degree. It therefore keeps its row in the embedding, from which [`Objective::Ncut`]
/// would exclude it.
pub(super) fn clone_with_degree_sizes(graph: &Graph) -> Result<Graph> {
    let degrees = graph.adjacency().compute_row_sums();
    let mean_degree = degrees.iter().sum::<f64>() / degrees.len() as f64;
    let mut sized_graph = graph.clone();
    sized_graph.set_sizes(degrees.iter().map(|&degree| if degree > 0.0 { degree } else { mean_degree }).collect())?;
    Ok(sized_graph)
}

/// Computes the spectral embedding of `graph` for `settings`. Fails if the observer cancelled the work.
pub(super) fn compute_embedding(graph: &Graph, settings: &Settings, control: &Control<'_>) -> Result<Embedding> {
    let embedding = embed(&Problem::new(graph, settings)?, settings, control);
    if control.observer.cancelled() { Err(Error::Cancelled) } else { Ok(embedding) }
}

/// Computes the `k` lowest eigenvectors of the normalized Laplacian of `graph`.
pub(super) fn compute_normalized_eigenvectors(
    graph: &Graph,
    k: usize,
    control: &Control<'_>,
) -> Result<MultiVector<f32>> {
    let settings = Settings { objective: Objective::Ratio, ..Settings::new(k) };
    let embedding = compute_embedding(&clone_with_degree_sizes(graph)?, &settings, control)?;
    Ok(embedding.vectors.copy_columns(0..k))
}

/// Clusters the normalized rows of `embedding` by k-means, and returns the labels of the run with the lowest cut of
/// `graph`. It stops after [`RESTART_COUNT`] runs or at the deadline, but always completes the first run.
pub(super) fn round_embedding(
    embedding: &MultiVector<f32>,
    graph: &Graph,
    k: usize,
    control: &Control<'_>,
) -> Result<Vec<i32>> {
    let unit_rows = normalize_rows(embedding);
    let mut rng = create_rng(0, KMEANS_STREAM_ID);
    let objective = if graph.isolated_count() > 0 { Objective::Ratio } else { Objective::Ncut };
    let problem = Problem::new(graph, &Settings { objective, ..Settings::new(k) })?;
    let run_kmeans = |_| {
        let initial_labels = initialize_labels(&unit_rows, k, Rounding::Kmeans, control, &mut rng);
        problem.evaluate(run_lloyd_iterations(&unit_rows, initial_labels, k, Rounding::Kmeans, control))
    };
    let best_partition = (0..RESTART_COUNT)
        .take_while(|&run| run == 0 || !control.should_stop())
        .map(run_kmeans)
        .min_by(Partition::compare_quality)
        .expect("the first run is unconditional");
    Ok(problem.labels(&best_partition))
}
