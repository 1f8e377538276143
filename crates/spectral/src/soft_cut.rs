//! The soft cut: the expected cut of softmax cluster memberships, and its gradient.
//!
//! ```text
//! P = row-wise softmax of β·(E T diag(√a) + 1cᵀ)
//! F(T, c) = Σ_j (dᵀp_j − p_jᵀ W p_j) / B(mᵀp_j)
//! ```
//!
//! E = M^-½ Y is the scaled embedding, T is a linear map with one column for each cluster, c is a bias, and β is the
//! inverse temperature. The vector a holds the cluster masses of the initial partition, and p_j is column j of P. W is
//! the adjacency matrix, d its row sums, m the vertex masses, and B the denominator of the objective. All masses are
//! fractions of the total mass.
//!
//! A parameter vector is the matrix [T; cᵀ] in column-major order: each column of T is followed by its bias.

use faer::{Accum, Mat, MatRef};
use tightcut_linalg::dense::{
    QrFactors, compute_polar_factor, compute_positive_qr, compute_product, solve_upper_triangular,
};
use tightcut_linalg::multivector::LANES;
use tightcut_linalg::spectrum::compute_eigenvalues;
use tightcut_linalg::{Csr, MultiVector, Operator, Real, array_from_fn, reduce_lanes};
use tightcut_model::partition::{ObjectiveFunction, Problem, compute_cluster_cuts};

/// Weight of the penalty ‖TᵀT − I‖²/k in [`Variant::Free`], relative to the objective value of the initial partition.
const PENALTY_WEIGHT: f64 = 0.01;
/// Lower limit on the denominator B, as a fraction of the cluster mass.
const MIN_DENOMINATOR_FRACTION: f64 = 1e-9;
/// [`approximate_exp`] clamps its argument to at least this value.
const MIN_EXPONENT: f64 = -24.0;

/// The constraint that keeps the linear map T of subspace refinement from losing rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// T is replaced by the Q factor of its QR factorisation in every evaluation.
    Orthogonal,
    /// T is unconstrained, with a small penalty on ‖TᵀT − I‖². It is orthogonalised by QR at each inverse temperature,
    /// and whenever a cluster is about to become empty.
    Free,
    /// T is unconstrained, with neither the penalty nor QR. This is a baseline for experiments that measure their
    /// effect.
    Unguarded,
}

/// The result of [`SoftCut::evaluate`].
pub(crate) struct SoftCutEvaluation {
    /// F.
    pub(crate) value: f64,
    /// F plus the orthogonality penalty.
    pub(crate) penalized_value: f64,
    /// The gradient of `penalized_value`, in the layout of a parameter vector.
    pub(crate) gradient: Vec<f64>,
}

/// The function F for one problem and one initial partition, with the buffers of its evaluation.
pub(crate) struct SoftCut<T> {
    /// W, scaled to a mean degree of about 1.
    adjacency: Csr<T>,
    /// d, the row sums of `adjacency`.
    degrees: Vec<T>,
    /// The vertex masses, scaled to a mean of 1.
    masses: Vec<T>,
    /// E, followed by a column of ones for the bias.
    features: MultiVector<T>,
    /// √a.
    sqrt_initial_masses: Vec<f64>,
    /// The objective, for a total mass of 1.
    objective_function: ObjectiveFunction,
    /// The constraint on T.
    pub(crate) variant: Variant,
    /// The factor that converts F to the units of the input graph.
    pub(crate) value_unit: f64,
    /// Σ cut/B of the initial partition, in the units of F.
    pub(crate) initial_value: f64,
    /// P from the last evaluation.
    pub(crate) memberships: MultiVector<T>,
    /// Holds W·P during an evaluation, and then the gradient of F with respect to the logits.
    scratch: MultiVector<T>,
    /// The minimum ratio of a cluster's soft mass to its initial mass in the last evaluation.
    pub(crate) min_mass_ratio: f64,
}

impl<T: Real> SoftCut<T> {
    /// Creates the function for E = `coordinates` and the initial partition `labels`. Also returns the parameter vector
    /// that approximates that partition.
    pub(crate) fn new(
        problem: &Problem<'_>,
        coordinates: &MultiVector<f32>,
        labels: &[u32],
        variant: Variant,
    ) -> (Self, Vec<f64>) {
        let n = problem.vertex_count();
        let k = problem.k();
        let dimension = coordinates.column_count();
        let scaled = problem.rescale();
        // The scaled masses sum to n, so this factor converts them to fractions.
        let inverse_total_mass = 1.0 / n as f64;

        // The initial T is the orthonormal matrix that is nearest to EᵀMH·diag(a)^-½, for the indicator matrix H.
        let mut cluster_masses = vec![f64::MIN_POSITIVE; k];
        let mut cluster_sums = Mat::<f64>::zeros(dimension, k);
        for (v, &label) in labels.iter().enumerate() {
            let mass = scaled.masses[v] * inverse_total_mass;
            cluster_masses[label as usize] += mass;
            for (sum, &x) in cluster_sums.col_as_slice_mut(label as usize).iter_mut().zip(coordinates.row(v)) {
                *sum += mass * f64::from(x);
            }
        }
        let sqrt_initial_masses: Vec<f64> = cluster_masses.iter().map(|mass| mass.sqrt()).collect();
        let scaled_sums = Mat::from_fn(dimension, k, |i, j| cluster_sums[(i, j)] / sqrt_initial_masses[j]);
        let map = compute_polar_factor(scaled_sums.as_ref());
        let parameters = (0..k).flat_map(|j| map.col_as_slice(j).iter().copied().chain([0.0])).collect();

        let objective_function = ObjectiveFunction::new(problem.objective_function.objective.to_surrogate(), 1.0, k);
        let initial_value = compute_cluster_cuts(&scaled.adjacency, labels, k)
            .iter()
            .zip(&cluster_masses)
            .map(|(cut, &mass)| objective_function.evaluate_term(cut * inverse_total_mass, mass))
            .sum();
        let features = MultiVector::from_fn(n, dimension + 1, |v, column| {
            if column < dimension { T::from_f64(f64::from(coordinates.row(v)[column])) } else { T::one() }
        });
        let soft_cut = Self {
            adjacency: scaled.adjacency.map(|_, _, weight| T::from_f64(weight)),
            degrees: scaled.adjacency.compute_row_sums().into_iter().map(T::from_f64).collect(),
            masses: scaled.masses.iter().map(|&mass| T::from_f64(mass)).collect(),
            features,
            sqrt_initial_masses,
            objective_function,
            variant,
            value_unit: scaled.value_unit(),
            initial_value,
            memberships: MultiVector::zeros(n, k),
            scratch: MultiVector::zeros(n, k),
            min_mass_ratio: 1.0,
        };
        (soft_cut, parameters)
    }

    /// The number of columns of E, and of rows of T.
    fn dimension(&self) -> usize {
        self.features.column_count() - 1
    }

    /// Views a parameter vector as the matrix [T; cᵀ].
    fn view_parameters<'p>(&self, parameters: &'p [f64]) -> MatRef<'p, f64> {
        MatRef::from_column_major_slice(parameters, self.dimension() + 1, self.objective_function.k)
    }

    /// Views the matrix T within a parameter vector.
    fn view_map<'p>(&self, parameters: &'p [f64]) -> MatRef<'p, f64> {
        self.view_parameters(parameters).subrows(0, self.dimension())
    }

    /// Replaces T in `parameters` by the Q factor of its QR factorization.
    pub(crate) fn orthogonalize_map(&self, parameters: &mut [f64]) {
        let dimension = self.dimension();
        let q = compute_positive_qr(self.view_map(parameters)).q;
        for (j, column) in parameters.chunks_mut(dimension + 1).enumerate() {
            column[..dimension].copy_from_slice(q.col_as_slice(j));
        }
    }

    /// Returns the ratio of the smallest to the largest singular value of the map that [`Self::evaluate`] applies.
    pub(crate) fn compute_inverse_condition_number(&self, parameters: &[f64]) -> f64 {
        if self.variant == Variant::Orthogonal {
            return 1.0;
        }
        let map = self.view_map(parameters);
        let gram = compute_product(map.transpose(), map);
        let Some(eigenvalues) = compute_eigenvalues(gram.as_ref()) else { return 1.0 };
        (eigenvalues[0].max(0.0) / eigenvalues[eigenvalues.len() - 1]).sqrt()
    }

    /// Evaluates F and its gradient. Updates `memberships` and `min_mass_ratio`.
    pub(crate) fn evaluate(&mut self, parameters: &[f64], inverse_temperature: f64) -> SoftCutEvaluation {
        let dimension = self.dimension();
        let k = self.objective_function.k;
        let mut effective_parameters = self.view_parameters(parameters).to_owned();
        let qr = (self.variant == Variant::Orthogonal).then(|| compute_positive_qr(self.view_map(parameters)));
        if let Some(qr) = &qr {
            effective_parameters.subrows_mut(0, dimension).copy_from(&qr.q);
        }

        // The logits are [E 1] times the coefficients β·[T·diag(√a); cᵀ].
        let scales = Mat::from_fn(dimension + 1, k, |i, j| {
            if i < dimension { inverse_temperature * self.sqrt_initial_masses[j] } else { inverse_temperature }
        });
        let coefficients = Mat::from_fn(dimension + 1, k, |i, j| scales[(i, j)] * effective_parameters[(i, j)]);
        self.update_memberships(coefficients.as_ref());
        let (value, coefficient_gradient) = self.compute_value_and_gradient();
        let mut gradient = Mat::from_fn(dimension + 1, k, |i, j| scales[(i, j)] * coefficient_gradient[(i, j)]);

        let mut map_gradient = gradient.subrows(0, dimension).to_owned();
        let mut penalty = 0.0;
        if let Some(qr) = &qr {
            backpropagate_through_qr(qr, &mut map_gradient);
        } else if self.variant == Variant::Free {
            let map = self.view_map(parameters).to_owned();
            let deviation = compute_product(map.transpose(), map.as_ref()) - Mat::<f64>::identity(k, k);
            let weight = PENALTY_WEIGHT * self.initial_value / k as f64;
            penalty = weight * deviation.squared_norm_l2();
            map_gradient += faer::Scale(4.0 * weight) * compute_product(map.as_ref(), deviation.as_ref());
        }
        gradient.subrows_mut(0, dimension).copy_from(map_gradient);
        SoftCutEvaluation {
            value,
            penalized_value: value + penalty,
            gradient: (0..k).flat_map(|j| gradient.col_as_slice(j).iter().copied()).collect(),
        }
    }

    /// Sets P to the row-wise softmax of `features`·`coefficients`.
    fn update_memberships(&mut self, coefficients: MatRef<'_, f64>) {
        self.memberships.combine_products(Accum::Replace, &[(&self.features, coefficients)]);
        // An additive mask: 0 for a cluster, and the most negative value for a padding lane.
        let mut mask = vec![T::min_value(); self.memberships.stride()];
        mask[..self.objective_function.k].fill(T::zero());
        let mask = mask.as_chunks::<LANES>().0;
        self.memberships.update_padded_rows(
            #[inline(always)]
            |_, row| {
                // Unlike `Float::max`, this compiles to a single SIMD instruction.
                let select_max = |a: T, b: T| if a > b { a } else { b };
                let mut lane_maxima = [T::min_value(); LANES];
                for (logits, mask) in row.iter().zip(mask) {
                    lane_maxima = array_from_fn(|i| select_max(lane_maxima[i], logits[i] + mask[i]));
                }
                let max_logit = reduce_lanes(lane_maxima, select_max);
                let mut lane_sums = [T::zero(); LANES];
                for (x, mask) in row.iter_mut().zip(mask) {
                    *x = array_from_fn(
                        |i| if mask[i] < T::zero() { T::zero() } else { approximate_exp(x[i] - max_logit) },
                    );
                    lane_sums = array_from_fn(|i| lane_sums[i] + x[i]);
                }
                let inverse_sum = reduce_lanes(lane_sums, |a, b| a + b).recip();
                row.iter_mut().for_each(|x| *x = array_from_fn(|i| x[i] * inverse_sum));
            },
        );
    }

    /// Returns F for the current P, and its gradient with respect to the coefficients of [`Self::update_memberships`].
    fn compute_value_and_gradient(&mut self) -> (f64, Mat<f64>) {
        let inverse_total_mass = 1.0 / self.masses.len() as f64;
        let Self { memberships, scratch, degrees, masses, .. } = self;
        self.adjacency.apply(memberships, scratch);
        let cluster_cuts = memberships.compute_column_sums(|v, sums| {
            for ((sum, &p), &neighbor_sum) in sums.iter_mut().zip(memberships.padded_row(v)).zip(scratch.padded_row(v))
            {
                *sum += p * (degrees[v] - neighbor_sum);
            }
        });
        let cluster_masses = memberships.compute_column_sums(|v, sums| {
            sums.iter_mut().zip(memberships.padded_row(v)).for_each(|(sum, &p)| *sum += p * masses[v]);
        });

        // F, and its partial derivatives with respect to each element of `cluster_cuts` and of `cluster_masses`.
        let mut value = 0.0;
        let mut cut_derivatives = vec![T::zero(); scratch.stride()];
        let mut mass_derivatives = vec![T::zero(); scratch.stride()];
        self.min_mass_ratio = f64::INFINITY;
        for j in 0..self.objective_function.k {
            let cut = cluster_cuts[j] * inverse_total_mass;
            let mass = cluster_masses[j] * inverse_total_mass;
            let denominator = self.objective_function.evaluate_denominator(cut, mass);
            let b = denominator.value.max(MIN_DENOMINATOR_FRACTION * mass);
            value += cut / b;
            cut_derivatives[j] = T::from_f64(inverse_total_mass * (1.0 - cut / b * denominator.cut_derivative) / b);
            mass_derivatives[j] = T::from_f64(-inverse_total_mass * cut / b * denominator.mass_derivative / b);
            self.min_mass_ratio = self.min_mass_ratio.min(mass / self.sqrt_initial_masses[j].powi(2));
        }

        // Overwrite each row of W·P with g = ∂F/∂P, and then with the gradient through the softmax, p∘(g − ⟨p, g⟩).
        let cut_derivatives = cut_derivatives.as_chunks::<LANES>().0;
        let mass_derivatives = mass_derivatives.as_chunks::<LANES>().0;
        scratch.update_padded_rows(
            #[inline(always)]
            |v, row| {
                let probabilities = memberships.padded_row(v).as_chunks::<LANES>().0;
                let degree = degrees[v];
                let mass = masses[v];
                let mut lane_sums = [T::zero(); LANES];
                let operands = row.iter_mut().zip(probabilities).zip(cut_derivatives).zip(mass_derivatives);
                for (((x, p), df_dcut), df_dmass) in operands {
                    *x = array_from_fn(|i| (degree - x[i] - x[i]) * df_dcut[i] + mass * df_dmass[i]);
                    lane_sums = array_from_fn(|i| lane_sums[i] + p[i] * x[i]);
                }
                let mean_gradient = reduce_lanes(lane_sums, |a, b| a + b);
                for (g, p) in row.iter_mut().zip(probabilities) {
                    *g = array_from_fn(|i| p[i] * (g[i] - mean_gradient));
                }
            },
        );
        (value, self.features.compute_gram_matrix(scratch))
    }
}

/// Converts `gradient` from G = ∂F/∂Q to ∂F/∂T = (G − Q·S)·R⁻ᵀ, where T = QR and S is the symmetric matrix that has the
/// lower triangle of GᵀQ.
fn backpropagate_through_qr(qr: &QrFactors, gradient: &mut Mat<f64>) {
    let k = qr.q.ncols();
    let inner_products = compute_product(gradient.transpose(), qr.q.as_ref());
    let symmetrized = Mat::from_fn(k, k, |i, j| inner_products[(i.max(j), i.min(j))]);
    *gradient -= compute_product(qr.q.as_ref(), symmetrized.as_ref());
    solve_upper_triangular(qr.r.as_ref(), gradient.as_mut().transpose_mut());
}

/// Approximates eˣ for x ≤ 0 with an error of about 10⁻⁵, in arithmetic that vectorizes. It evaluates the Taylor
/// polynomial of degree 6 at x/32, and squares the result five times.
#[inline(always)]
fn approximate_exp<T: Real>(x: T) -> T {
    let clamped = if x > T::from_f64(MIN_EXPONENT) { x } else { T::from_f64(MIN_EXPONENT) };
    let reduced = clamped * T::from_f64(1.0 / 32.0);
    let polynomial = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]
        .into_iter()
        .fold(T::from_f64(1.0 / 720.0), |sum, coefficient| sum * reduced + T::from_f64(coefficient));
    (0..5).fold(polynomial, |power, _| power * power)
}

#[cfg(test)]
mod tests {
    use tightcut_model::control::Control;
    use tightcut_model::graph::gallery;
    use tightcut_model::settings::Settings;
    use tightcut_proof::objective::Objective;

    use super::*;
    use crate::embedding::embed;

    #[test]
    fn gradient_for_each_objective_matches_finite_differences() {
        let inverse_temperature = 2.0;
        let (graph, true_labels) = gallery::planted(60, 3, 6, 0.3, 1);
        let mut labels: Vec<u32> = true_labels.iter().map(|&label| label as u32).collect();
        labels[..6].fill(2);
        for objective in
            [Objective::Ncut, Objective::Ratio, Objective::Ncheeger, Objective::AsymmetricCheeger, Objective::Minmax]
        {
            let settings = Settings { objective, ..Settings::new(3) };
            let problem = Problem::new(&graph, &settings).unwrap();
            let coordinates = embed(&problem, &settings, &Control::default()).scale_by_mass(6);
            for variant in [Variant::Orthogonal, Variant::Free] {
                let (mut soft_cut, mut parameters) = SoftCut::<f64>::new(&problem, &coordinates, &labels, variant);
                for (index, parameter) in parameters.iter_mut().enumerate() {
                    *parameter += 0.1 * (index as f64).sin();
                }
                let gradient = soft_cut.evaluate(&parameters, inverse_temperature).gradient;
                for (index, derivative) in gradient.into_iter().enumerate() {
                    let mut evaluate_perturbed = |step: f64| {
                        let mut perturbed = parameters.clone();
                        perturbed[index] += step;
                        soft_cut.evaluate(&perturbed, inverse_temperature).penalized_value
                    };
                    let expected = (evaluate_perturbed(1e-6) - evaluate_perturbed(-1e-6)) / 2e-6;
                    assert!(
                        (derivative - expected).abs() < 1e-5,
                        "{objective}, {variant:?}: derivative {index} is {derivative}, expected {expected}"
                    );
                }
            }
        }
    }
}
