//! Co-regularized spectral clustering, in its centroid form.
//!
//! It alternates between two updates. The embedding U_v of each view becomes the k lowest eigenvectors of L_v − λ·UUᵀ,
//! where L_v is the view's normalized Laplacian. The centroid U becomes the k highest eigenvectors of Σ U_v U_vᵀ. It
//! stops after [`ITERATION_COUNT`] iterations, or at the deadline.
//!
//! Each U_v is computed by the Rayleigh–Ritz method in the span of U and the 2k + 4 lowest eigenvectors of L_v, so an
//! iteration needs only one sparse matrix product for each view.

use faer::Mat;

use super::embedding::clone_with_degree_sizes;
use tightcut_linalg::{MultiVector, Operator, SymmetricMatrix, dense};
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::message;
use tightcut_model::message::Parameter;
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;
use tightcut_spectral::embed;
use tightcut_spectral::lobpcg::solve_rayleigh_ritz;

/// Number of alternating updates.
const ITERATION_COUNT: usize = 10;
/// Number of eigenvectors per view beyond 2k.
const EXTRA_VECTOR_COUNT: usize = 4;
/// The coupling strength λ, as a fraction of the mean over the views of the highest computed eigenvalue.
const COUPLING_FRACTION: f64 = 0.4;

/// The co-regularized embeddings, each with k columns.
pub(super) struct Embeddings {
    /// U_v for each view.
    pub views: Vec<MultiVector<f32>>,
    /// U.
    pub centroid: MultiVector<f32>,
}

/// The normalized Laplacian of one view, with the low end of its spectrum.
struct ViewSpectrum {
    /// L_v.
    laplacian: SymmetricMatrix<f32>,
    /// The lowest eigenvectors of L_v.
    eigenvectors: MultiVector<f32>,
    /// The eigenvalue of the last of `eigenvectors`.
    max_eigenvalue: f64,
}

impl ViewSpectrum {
    fn new(graph: &Graph, k: usize, control: &Control<'_>) -> Result<Self> {
        let settings =
            Settings { objective: Objective::Ratio, extra_vectors: k + EXTRA_VECTOR_COUNT, ..Settings::new(k) };
        let sized_graph = clone_with_degree_sizes(graph)?;
        let problem = Problem::new(&sized_graph, &settings)?;
        let embedding = embed(&problem, &settings, control);
        let eigenvector_count = embedding.values.len();
        Ok(Self {
            laplacian: SymmetricMatrix::new_laplacian(&problem.adjacency, &problem.masses, 0.0),
            eigenvectors: embedding.vectors.copy_columns(0..eigenvector_count),
            max_eigenvalue: embedding.values[eigenvector_count - 1],
        })
    }

    /// Returns the `k` lowest Ritz vectors of L_v − `coupling`·UUᵀ for the `centroid` U, or `None` if the Rayleigh–Ritz
    /// step fails.
    fn compute_coupled_embedding(
        &self,
        centroid: &MultiVector<f32>,
        coupling: f64,
        k: usize,
    ) -> Option<MultiVector<f32>> {
        let basis = self.eigenvectors.hstack(centroid);
        let mut laplacian_times_basis = MultiVector::zeros(basis.row_count(), basis.column_count());
        self.laplacian.apply(&basis, &mut laplacian_times_basis);
        let overlap = basis.compute_gram_matrix(centroid);
        let projected_operator = basis.compute_gram_matrix(&laplacian_times_basis)
            - faer::Scale(coupling) * (&overlap * overlap.transpose());
        let (_, coefficients) = solve_rayleigh_ritz::<f32>(&basis.compute_gram_matrix(&basis), &projected_operator)?;
        Some(basis.multiply(coefficients.subcols(0, k)))
    }
}

/// Computes the co-regularized embeddings of `graphs`.
pub(super) fn compute_embeddings(graphs: &[Graph], k: usize, control: &Control<'_>) -> Result<Embeddings> {
    let create_error = || {
        if control.observer.cancelled() {
            return Error::Cancelled;
        }
        Error::Invalid(message!(
            "the views' embeddings are numerically degenerate; use {}",
            Parameter::Fusion.with_value("sum")
        ))
    };
    let spectra = graphs.iter().map(|graph| ViewSpectrum::new(graph, k, control)).collect::<Result<Vec<_>>>()?;
    let max_eigenvalue_sum: f64 = spectra.iter().map(|spectrum| spectrum.max_eigenvalue).sum();
    let coupling = COUPLING_FRACTION * max_eigenvalue_sum / spectra.len() as f64;
    let mut views: Vec<MultiVector<f32>> =
        spectra.iter().map(|spectrum| spectrum.eigenvectors.copy_columns(0..k)).collect();
    let mut centroid = compute_centroid(&views, k).ok_or_else(create_error)?;
    for _ in 0..ITERATION_COUNT {
        if control.should_stop() {
            break;
        }
        for (spectrum, view) in spectra.iter().zip(&mut views) {
            *view = spectrum.compute_coupled_embedding(&centroid, coupling, k).ok_or_else(create_error)?;
            if control.observer.cancelled() {
                return Err(Error::Cancelled);
            }
        }
        centroid = compute_centroid(&views, k).ok_or_else(create_error)?;
    }
    Ok(Embeddings { views, centroid })
}

/// Returns the `k` highest eigenvectors of Σ U_v U_vᵀ, which are the leading left singular vectors of [U_1 U_2 …]. The
/// result is `None` if the eigendecomposition of the Gram matrix fails.
fn compute_centroid(views: &[MultiVector<f32>], k: usize) -> Option<MultiVector<f32>> {
    let stacked = views[1..].iter().fold(views[0].clone(), |stacked, view| stacked.hstack(view));
    let (eigenvalues, eigenvectors) =
        dense::compute_eigendecomposition(stacked.compute_gram_matrix(&stacked).as_ref())?;
    let last = eigenvalues.len() - 1;
    let coefficients = Mat::from_fn(eigenvalues.len(), k, |row, column| {
        eigenvectors[(row, last - column)] / eigenvalues[last - column].sqrt()
    });
    Some(stacked.multiply(coefficients.as_ref()))
}
