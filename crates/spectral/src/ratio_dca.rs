//! RatioDCA, for the tight relaxation of a two-way balanced cut by Hein and Setzer.
//!
//! It minimizes TV(f)/S(f), where TV(f) = Σ w|f_u − f_v| and S is the Lovász extension of the balancing function. With
//! D the degree matrix, each iteration computes
//!
//! ```text
//! λ = TV(f)/S(f),      s ∈ ∂S(f),      f ← argmin_g TV(g) − λ⟨g, s⟩ + ½ gᵀDg.
//! ```
//!
//! FISTA solves the dual of the inner problem, which has one variable y in [−1, 1] for each edge. Whenever λ decreases
//! by less than 0.3%, the number of FISTA iterations is tripled. RatioDCA stops when that number would exceed 450, or
//! after 25 iterations.

use tightcut_model::control::Control;
use tightcut_proof::objective::Objective;

use crate::sweep_cut::{ClusterSubgraph, SweepCut};

/// Maximum number of outer iterations.
const MAX_ITERATIONS: usize = 25;
/// Minimum relative decrease of λ for which an outer iteration counts as progress.
const MIN_RELATIVE_DECREASE: f64 = 0.003;
/// Number of FISTA iterations in the first inner problem.
const INITIAL_FISTA_ITERATIONS: usize = 50;
/// Factor on the number of FISTA iterations after an outer iteration without progress.
const FISTA_ITERATION_GROWTH: usize = 3;
/// Maximum number of FISTA iterations in an inner problem.
const MAX_FISTA_ITERATIONS: usize = 450;
/// Lower limit on a degree before it is inverted.
const MIN_DEGREE: f64 = 1e-12;

/// Runs RatioDCA from `f`, whose sweep cut is `initial_cut`. Returns the best sweep cut of any iterate.
pub(crate) fn run_ratio_dca(
    subgraph: &ClusterSubgraph,
    mut f: Vec<f32>,
    initial_cut: SweepCut,
    control: &Control<'_>,
) -> SweepCut {
    let mut inner_solver = FistaSolver::new(subgraph);
    let mut subgradient = compute_subgradient(subgraph, &initial_cut.order);
    let mut best_cut = initial_cut;
    let mut min_ratio = f64::INFINITY;
    let mut fista_iterations = INITIAL_FISTA_ITERATIONS;
    for _ in 0..MAX_ITERATIONS {
        if control.should_stop() {
            break;
        }
        // S(f) = ⟨f, s⟩, because S is positively homogeneous.
        let balance: f64 = f.iter().zip(&subgradient).map(|(&x, &s)| f64::from(x) * f64::from(s)).sum();
        let ratio = inner_solver.compute_total_variation(&f) / balance;
        // A small decrease may be caused by an inexact inner solution, so first try a more accurate one.
        if ratio > (1.0 - MIN_RELATIVE_DECREASE) * min_ratio {
            fista_iterations *= FISTA_ITERATION_GROWTH;
        }
        if ratio.is_nan() || ratio <= 0.0 || fista_iterations > MAX_FISTA_ITERATIONS {
            break;
        }
        min_ratio = min_ratio.min(ratio);
        inner_solver.solve(min_ratio as f32, &subgradient, fista_iterations, &mut f);
        let sweep_cut = subgraph.find_sweep_cut(&f);
        subgradient = compute_subgradient(subgraph, &sweep_cut.order);
        if sweep_cut.objective_increase < best_cut.objective_increase {
            best_cut = sweep_cut;
        }
    }
    best_cut
}

/// Returns a subgradient of S at any f that is descending along `order`. Its entry for a vertex is the change of the
/// balancing function when that vertex is appended to the prefix before it.
fn compute_subgradient(subgraph: &ClusterSubgraph, order: &[u32]) -> Vec<f32> {
    let total_mass: f64 = subgraph.masses.iter().sum();
    let objective = subgraph.objective_function.objective;
    let is_two_way_cheeger = subgraph.objective_function.k == 2
        && matches!(objective, Objective::Cheeger | Objective::Ncheeger | Objective::AsymmetricCheeger);
    let compute_balance = |mass: f64| {
        if is_two_way_cheeger { mass.min(total_mass - mass) } else { mass * (total_mass - mass) / total_mass }
    };
    let mut subgradient = vec![0.0; order.len()];
    let mut prefix_mass = 0.0;
    for &v in order {
        let extended_mass = prefix_mass + subgraph.masses[v as usize];
        subgradient[v as usize] = (compute_balance(extended_mass) - compute_balance(prefix_mass)) as f32;
        prefix_mass = extended_mass;
    }
    subgradient
}

/// An undirected edge with its dual variable.
struct DualEdge {
    /// The endpoint with the lower index.
    u: u32,
    /// The endpoint with the higher index.
    v: u32,
    /// The edge weight w.
    weight: f32,
    /// The current iterate y.
    dual: f32,
    /// The extrapolation of y at which FISTA evaluates the gradient.
    extrapolated_dual: f32,
}

/// The solver of the inner problems. Each solve starts from the dual variables of the previous one.
struct FistaSolver {
    /// Each edge of the subgraph, once.
    edges: Vec<DualEdge>,
    /// The diagonal of D⁻¹.
    inverse_degrees: Vec<f32>,
}

impl FistaSolver {
    fn new(subgraph: &ClusterSubgraph) -> Self {
        let edges = subgraph.adjacency.triplets().filter(|&(u, v, _)| u < v).map(|(u, v, weight)| DualEdge {
            u: u as u32,
            v: v as u32,
            weight: weight as f32,
            dual: 0.0,
            extrapolated_dual: 0.0,
        });
        let inverse_degrees = subgraph.degrees.iter().map(|degree| degree.max(MIN_DEGREE).recip() as f32).collect();
        Self { edges: edges.collect(), inverse_degrees }
    }

    /// Returns TV(`f`).
    fn compute_total_variation(&self, f: &[f32]) -> f64 {
        self.edges.iter().map(|edge| f64::from(edge.weight * (f[edge.u as usize] - f[edge.v as usize]).abs())).sum()
    }

    /// Approximately solves the inner problem for λ = `lambda` and s = `subgradient`, and writes the solution to `f`.
    fn solve(&mut self, lambda: f32, subgradient: &[f32], iteration_count: usize, f: &mut [f32]) {
        // λs − div(w·y) at the extrapolated y. The primal iterate is D⁻¹ times this vector.
        let mut residuals: Vec<f32> = subgradient.iter().map(|s| lambda * s).collect();
        for edge in &mut self.edges {
            edge.extrapolated_dual = edge.dual;
            residuals[edge.u as usize] -= edge.weight * edge.dual;
            residuals[edge.v as usize] += edge.weight * edge.dual;
        }
        // The last two iterations have no momentum, so the final `f` corresponds to a feasible y.
        for iteration in 0..=iteration_count {
            for ((x, residual), inverse_degree) in f.iter_mut().zip(&residuals).zip(&self.inverse_degrees) {
                *x = residual * inverse_degree;
            }
            let momentum =
                if iteration + 1 < iteration_count { iteration as f32 / (iteration as f32 + 3.0) } else { 0.0 };
            for edge in &mut self.edges {
                let u = edge.u as usize;
                let v = edge.v as usize;
                // A projected gradient step. The norm that is weighted by D makes ½ a valid step size on every graph.
                let dual = (edge.extrapolated_dual + 0.5 * (f[u] - f[v])).clamp(-1.0, 1.0);
                let extrapolated_dual = dual + momentum * (dual - edge.dual);
                let flow_change = edge.weight * (extrapolated_dual - edge.extrapolated_dual);
                residuals[u] -= flow_change;
                residuals[v] += flow_change;
                edge.dual = dual;
                edge.extrapolated_dual = extrapolated_dual;
            }
        }
    }
}
