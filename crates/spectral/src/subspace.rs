//! Subspace refinement: improves a spectral partition within the span of a few more than k eigenvectors.
//!
//! argmin's L-BFGS minimizes the soft cut F(T, c) of `soft_cut.rs` at three increasing inverse temperatures, with a
//! fixed budget of evaluations for each. The memberships are rounded after each temperature, and the best partition is
//! kept.

use std::cell::RefCell;

use argmin::core::{CostFunction, Error, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use faer::Mat;
use tightcut_model::clustering::centers::assign_to_centers;
use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::settings::{Rounding, Settings};

use crate::embedding::Embedding;
use crate::preset::Preset;
use crate::rounding::{normalize_rows, run_lloyd_iterations, select_roundings};
use crate::soft_cut::{SoftCut, SoftCutEvaluation, Variant};

/// The annealing schedule: the inverse temperature of the softmax in each stage.
const INVERSE_TEMPERATURES: [f64; 3] = [10.0, 30.0, 100.0];
/// A cluster whose soft mass is below this fraction of its initial mass is considered about to become empty.
const MIN_MASS_RATIO: f64 = 1e-3;
/// Number of correction pairs that L-BFGS stores.
const LBFGS_HISTORY_SIZE: usize = 8;

/// The result of [`refine`].
#[derive(Clone, Debug)]
pub struct Refinement {
    /// The best rounded partition, or the initial partition if that is better.
    pub partition: Partition,
    /// The final value of the soft cut. It is a local minimum over a subspace, and **not** a lower bound.
    pub relaxed_value: f64,
    /// The minimum ratio of a cluster's final soft mass to its mass in the initial partition.
    pub thinnest_cluster: f64,
    /// The ratio of the smallest to the largest singular value of the final map T. Near 0, T has lost rank.
    pub inverse_condition_number: f64,
}

/// Refines the partition `start` in the span of the `k + extra_vectors` lowest eigenvectors.
pub fn refine(
    problem: &Problem<'_>,
    embedding: &Embedding,
    start: &Partition,
    variant: Variant,
    settings: &Settings,
    control: &Control<'_>,
) -> Refinement {
    let k = problem.k();
    let dimension = k.saturating_add(settings.extra_vectors).min(embedding.values.len());
    let mut result = Refinement {
        partition: start.clone(),
        relaxed_value: start.value,
        thinnest_cluster: 1.0,
        inverse_condition_number: 1.0,
    };
    if dimension < k || start.value == 0.0 {
        return result;
    }
    let max_evaluations = Preset::for_effort(settings.effort).max_soft_cut_evaluations;
    let (mut soft_cut, mut parameters) =
        SoftCut::<f32>::new(problem, &embedding.scale_by_mass(dimension), &start.labels, variant);
    for (stage, inverse_temperature) in INVERSE_TEMPERATURES.into_iter().enumerate() {
        if control.should_stop() {
            break;
        }
        parameters = minimize_soft_cut(&mut soft_cut, parameters, inverse_temperature, max_evaluations, control);
        let relaxed_value = soft_cut.evaluate(&parameters, inverse_temperature).value * soft_cut.value_unit;
        if relaxed_value.is_finite() {
            result.relaxed_value = relaxed_value;
            result.thinnest_cluster = soft_cut.min_mass_ratio;
            result.inverse_condition_number = soft_cut.compute_inverse_condition_number(&parameters);
        }

        let memberships = &soft_cut.memberships;
        let argmax_labels = assign_to_centers(memberships, &Mat::identity(k, k), &vec![0.0; k]);
        for rounding in select_roundings(settings.rounding) {
            let points = if rounding == Rounding::Rotation { &normalize_rows(memberships) } else { memberships };
            let labels = run_lloyd_iterations(points, argmax_labels.clone(), k, rounding, control);
            result.partition = result.partition.min_by_quality(problem.evaluate(labels));
        }
        control.report_progress(Stage::Subspace, stage + 1, INVERSE_TEMPERATURES.len());
    }
    result
}

/// Minimizes the soft cut at one inverse temperature, starting from `parameters`, and returns the best parameters.
///
/// For [`Variant::Free`], T is orthogonalized and L-BFGS is restarted whenever a cluster is about to become empty.
fn minimize_soft_cut(
    soft_cut: &mut SoftCut<f32>,
    mut parameters: Vec<f64>,
    inverse_temperature: f64,
    max_evaluations: usize,
    control: &Control<'_>,
) -> Vec<f64> {
    let mut remaining_evaluations = max_evaluations;
    while remaining_evaluations > 1 && !control.should_stop() {
        if soft_cut.variant == Variant::Free {
            soft_cut.orthogonalize_map(&mut parameters);
        }
        let run = RefCell::new(LbfgsRun {
            soft_cut,
            inverse_temperature,
            remaining_evaluations,
            cache: None,
            best_value: f64::INFINITY,
            best_parameters: parameters.clone(),
        });
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), LBFGS_HISTORY_SIZE);
        let executor = Executor::new(ArgminProblem { run: &run, control }, solver)
            .configure(|state| state.param(parameters).max_iters(remaining_evaluations as u64))
            .ctrlc(false);
        // A run normally ends with an error. In every case, `run` keeps the best parameters that were evaluated.
        let _ = executor.run();
        let run = run.into_inner();
        parameters = run.best_parameters;
        remaining_evaluations = run.remaining_evaluations;
        if !needs_restart(soft_cut) {
            break;
        }
    }
    parameters
}

/// Whether the variant is [`Variant::Free`], and a cluster was about to become empty in the last evaluation.
fn needs_restart(soft_cut: &SoftCut<f32>) -> bool {
    soft_cut.variant == Variant::Free && soft_cut.min_mass_ratio < MIN_MASS_RATIO
}

/// An evaluation in the scaling that L-BFGS receives.
struct ScaledEvaluation {
    /// The argument of the evaluation.
    parameters: Vec<f64>,
    /// The scaled soft cut, including the penalty.
    value: f64,
    /// The gradient of `value`.
    gradient: Vec<f64>,
}

/// The mutable state of one run of L-BFGS.
struct LbfgsRun<'a> {
    /// The function to minimize.
    soft_cut: &'a mut SoftCut<f32>,
    /// The inverse temperature of the softmax.
    inverse_temperature: f64,
    /// Number of evaluations that the budget still allows.
    remaining_evaluations: usize,
    /// The last evaluation. argmin requests the value and the gradient in separate calls.
    cache: Option<ScaledEvaluation>,
    /// The lowest penalized value that was evaluated, without scaling.
    best_value: f64,
    /// The parameters that gave `best_value`.
    best_parameters: Vec<f64>,
}

impl LbfgsRun<'_> {
    /// Returns the evaluation at `parameters`, from the cache if possible. An error ends the run.
    fn evaluate(&mut self, parameters: &[f64], control: &Control<'_>) -> Result<&ScaledEvaluation, Error> {
        let evaluation = match self.cache.take() {
            Some(cached) if cached.parameters == parameters => cached,
            _ => self.evaluate_uncached(parameters, control)?,
        };
        Ok(self.cache.insert(evaluation))
    }

    fn evaluate_uncached(&mut self, parameters: &[f64], control: &Control<'_>) -> Result<ScaledEvaluation, Error> {
        if self.remaining_evaluations == 0 || control.should_stop() {
            return Err(Error::msg("the evaluation budget is exhausted, or the run was stopped"));
        }
        self.remaining_evaluations -= 1;
        let SoftCutEvaluation { penalized_value, mut gradient, .. } =
            self.soft_cut.evaluate(parameters, self.inverse_temperature);
        // The first trial step of L-BFGS is the negative gradient itself. This scale gives it a moderate length.
        let scale = 1.0 / (self.soft_cut.initial_value * self.inverse_temperature);
        gradient.iter_mut().for_each(|derivative| *derivative *= scale);
        if !penalized_value.is_finite() || gradient.iter().any(|derivative| !derivative.is_finite()) {
            return Err(Error::msg("the soft cut or its gradient is not finite"));
        }
        if penalized_value < self.best_value {
            if needs_restart(self.soft_cut) {
                return Err(Error::msg("a cluster is about to become empty"));
            }
            self.best_value = penalized_value;
            self.best_parameters = parameters.to_vec();
        }
        Ok(ScaledEvaluation { parameters: parameters.to_vec(), value: penalized_value * scale, gradient })
    }
}

/// Adapts an [`LbfgsRun`] to argmin's traits, whose methods take `&self`.
struct ArgminProblem<'a, 'b> {
    /// The state of the run.
    run: &'a RefCell<LbfgsRun<'b>>,
    /// Deadline and cancellation.
    control: &'a Control<'a>,
}

impl CostFunction for ArgminProblem<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, parameters: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.run.borrow_mut().evaluate(parameters, self.control)?.value)
    }
}

impl Gradient for ArgminProblem<'_, '_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, parameters: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.run.borrow_mut().evaluate(parameters, self.control)?.gradient.clone())
    }
}
