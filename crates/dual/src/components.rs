//! The bound on modularity for a graph with many small components, which outnumber the anchors of a dual ascent.
//!
//! Multipliers Λ on a binary tree of anchors cancel ρ·mmᵀ/V between different parts of the graph, so the operator
//! becomes block diagonal. If block b has mass V_b and lowest eigenvalue λ_b, then δ = λ_b·m on each block proves
//! Σ λ_b·V_b/V.
//!
//! A component with λ₂ ≥ ρ·V_b/V is *indivisible*: with α = 1 it has λ_b = ρ·V_b/V, which is its exact term. All other
//! components form one block, the *remainder*, whose dual variables come from a dual ascent.

use std::ops::Range;
use std::time::Duration;

use faer::Mat;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{Csr, MultiVector, spectrum};
use tightcut_model::certificate::Certificate;
use tightcut_model::clustering::Clustering;
use tightcut_model::control::{Control, GracePeriod, Status};
use tightcut_model::graph::components::find_components;
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;
use tightcut_proof::dual::Dual;

use crate::bound::Proved;
use crate::certify::{CertificationResult, CertificationTarget, Certifier};

/// Minimum number of indivisible components. With fewer, an ascent on the full graph has enough anchors for each of
/// them.
const MIN_INDIVISIBLE_COUNT: usize = 16;
/// Maximum number of vertices in a component whose λ₂ is computed.
const MAX_COMPONENT_SIZE: usize = 200;
/// Relative margin below the estimated bound in the first certification attempt.
const PROOF_MARGIN: f64 = 1e-4;
/// Time for which the proof may continue after a cancellation.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// Identifier of the proof's random stream.
const PROOF_STREAM_ID: u64 = 0xb10c;
/// Index of the remainder among the blocks.
const REMAINDER: usize = 0;

/// The active vertices of a problem, split into the remainder and the indivisible components.
pub struct ComponentSplit<'a> {
    /// The full problem.
    problem: &'a Problem<'a>,
    /// The vertices of each block, ascending. The first block is the remainder, which may be empty.
    blocks: Vec<Vec<u32>>,
}

impl<'a> ComponentSplit<'a> {
    /// Returns `None` unless the objective is modularity and the split is preferable to an ascent on the full graph.
    pub fn new(problem: &'a Problem<'a>) -> Option<Self> {
        let resolution = problem.objective_function.modularity_resolution()?;
        let members = find_components(&problem.adjacency, |_, _| true).list_members(|_| 0f32);
        if members.row_count() < MIN_INDIVISIBLE_COUNT {
            return None;
        }
        let is_indivisible = |index: usize| {
            let vertices = members.neighbors(index);
            vertices.len() <= MAX_COMPONENT_SIZE
                && compute_second_eigenvalue(problem, vertices) >= resolution * compute_mass_fraction(problem, vertices)
        };
        let are_indivisible: Vec<bool> = (0..members.row_count()).map_parallel(is_indivisible);
        let mut blocks = vec![Vec::new()];
        for (index, is_indivisible) in are_indivisible.into_iter().enumerate() {
            if is_indivisible {
                blocks.push(members.neighbors(index).to_vec());
            } else {
                blocks[REMAINDER].extend(members.neighbors(index));
            }
        }
        blocks[REMAINDER].sort_unstable();
        // The split cannot use size limits, so with limits it is used only if the remainder has less than half of the
        // mass.
        let is_split_preferred =
            problem.bound_limits.is_none() || compute_mass_fraction(problem, &blocks[REMAINDER]) < 0.5;
        (blocks.len() > MIN_INDIVISIBLE_COUNT && is_split_preferred).then_some(Self { problem, blocks })
    }

    /// The problem on the remainder and its part of `partition`, if the remainder has vertices.
    pub fn restrict_to_remainder(&self, partition: &Partition) -> Option<(Problem<'a>, Partition)> {
        let vertices = &self.blocks[REMAINDER];
        if vertices.is_empty() {
            return None;
        }
        let clusters = Clustering::from_keys(vertices.iter().map(|&v| partition.labels[v as usize]));
        let mut remainder = self.problem.restrict_to(vertices, clusters.cluster_count);
        remainder.objective_function.resolution *= compute_mass_fraction(self.problem, vertices);
        let partition = remainder.evaluate(clusters.labels);
        Some((remainder, partition))
    }

    /// Proves the bound for the full problem. `remainder` is the certificate for [`Self::restrict_to_remainder`], if
    /// any.
    pub fn prove_bound(&self, remainder: Option<&Certificate>, settings: &Settings, control: &Control<'_>) -> Proved {
        let _span = tracing::debug_span!("component_bound", block_count = self.blocks.len()).entered();
        let mut proved = Proved::create_trivial(self.problem, Status::Done);
        let mut certificate = proved.certificate.clone();
        self.fill_dual(remainder, &mut certificate.dual);
        certificate.eigenvectors = Some(self.create_start_vectors(remainder));

        let grace_period = GracePeriod::new(GRACE_PERIOD);
        let proof_control = control.with_grace_period(&grace_period);
        let certifier = Certifier::new(self.problem.to_bound_problem(), settings, &proof_control);
        let target = CertificationTarget::Maximum { initial_margin: PROOF_MARGIN };
        match certifier.certify(&mut certificate, target, &mut create_rng(settings.seed, PROOF_STREAM_ID)) {
            CertificationResult::Proved(certified_bound) => {
                proved.certificate = Certificate { bound: certified_bound.claimed_bound(), ..certificate };
            }
            _ => proved.status = control.stop_reason().unwrap_or(Status::Unproved),
        }
        proved
    }

    /// Turns the spectral `dual` of the full problem into the block diagonal one.
    fn fill_dual(&self, remainder: Option<&Certificate>, dual: &mut Dual) {
        let mut multipliers = Vec::new();
        if let Some(remainder) = remainder {
            self.copy_arc_coefficients(&remainder.dual, dual);
            dual.anchors = remainder.dual.anchors.clone();
            multipliers.extend(remainder.dual.anchor_multipliers.triplets());
        } else {
            dual.anchors = Csr::default();
        }
        self.decouple_blocks(0..1, 1..self.blocks.len(), &mut dual.anchors, &mut multipliers);
        dual.anchor_multipliers = Csr::from_entries(self.problem.graph.vertex_count(), multipliers.into_iter());
        dual.assignment_multipliers = self.compute_assignment_multipliers(remainder);
    }

    /// Copies α and β from the arcs of the remainder to the same arcs of the full problem.
    fn copy_arc_coefficients(&self, source: &Dual, destination: &mut Dual) {
        let arcs: Vec<usize> =
            self.blocks[REMAINDER].iter().flat_map(|&v| self.problem.adjacency.row_range(v as usize)).collect();
        for (&arc, &alpha) in arcs.iter().zip(&source.laplacian_coefficients) {
            destination.laplacian_coefficients[arc] = alpha;
        }
        let entries = source.flow_coefficients.triplets().map(|(arc, anchor, beta)| (arcs[arc], anchor, beta));
        destination.flow_coefficients = Csr::from_entries(destination.laplacian_coefficients.len(), entries);
    }

    /// Adds an anchor for each of the block ranges `left` and `right`, and gives the vertices of the opposite range the
    /// multipliers that cancel the rank-one term between the two. Then it recurses into the halves of each range.
    /// `multipliers` has the entries of Λ as (vertex, anchor, value).
    fn decouple_blocks(
        &self,
        left: Range<usize>,
        right: Range<usize>,
        anchors: &mut Csr<f64>,
        multipliers: &mut Vec<(usize, usize, f64)>,
    ) {
        let problem = self.problem;
        let list_vertices = |range: &Range<usize>| self.blocks[range.clone()].iter().flatten().map(|&v| v as usize);
        for (range, opposite_range) in [(&left, &right), (&right, &left)] {
            let anchor = anchors.row_count();
            let mass: f64 = list_vertices(range).map(|v| problem.masses[v]).sum();
            let factor = problem.objective_function.resolution * (mass / problem.objective_function.total_mass);
            for v in list_vertices(opposite_range) {
                multipliers.push((problem.graph_index(v), anchor, factor * problem.masses[v]));
            }
            for v in list_vertices(range) {
                anchors.push(problem.graph_index(v), problem.masses[v] / mass);
            }
            anchors.end_row();
            if range.len() > 1 {
                let middle = range.start.midpoint(range.end);
                self.decouple_blocks(range.start..middle, middle..range.end, anchors, multipliers);
            }
        }
    }

    /// The assignment multipliers δ. They shift the lowest eigenvalue of each block to 0, before any uniform shift.
    fn compute_assignment_multipliers(&self, remainder: Option<&Certificate>) -> Vec<f64> {
        let problem = self.problem;
        let mut diagonal = remainder.map_or_default(|remainder| remainder.dual.assignment_multipliers.clone());
        diagonal.resize(problem.graph.vertex_count(), 0.0);
        let diagonal_sum: f64 = diagonal.iter().sum();
        for (index, vertices) in self.blocks.iter().enumerate() {
            let mass_fraction = compute_mass_fraction(problem, vertices);
            let eigenvalue = match remainder {
                Some(remainder) if index == REMAINDER => {
                    remainder.bound - diagonal_sum / (mass_fraction * problem.objective_function.total_mass)
                }
                _ => problem.objective_function.resolution * mass_fraction,
            };
            for v in vertices.iter().map(|&v| v as usize) {
                diagonal[problem.graph_index(v)] += eigenvalue * problem.masses[v];
            }
        }
        diagonal
    }

    /// The lowest eigenvector of one indivisible component, followed by the eigenvectors of the remainder.
    fn create_start_vectors(&self, remainder: Option<&Certificate>) -> MultiVector<f32> {
        let remainder_vectors = remainder.and_then(|remainder| remainder.eigenvectors.as_ref());
        let mut vectors =
            MultiVector::zeros(self.problem.vertex_count(), 1 + remainder_vectors.map_or(0, MultiVector::column_count));
        let mass: f64 = self.blocks[1].iter().map(|&v| self.problem.masses[v as usize]).sum();
        for v in self.blocks[1].iter().map(|&v| v as usize) {
            vectors.row_mut(v)[0] = (self.problem.masses[v] / mass).sqrt() as f32;
        }
        if let Some(remainder_vectors) = remainder_vectors {
            for (row, &v) in self.blocks[REMAINDER].iter().enumerate() {
                vectors.row_mut(v as usize)[1..].copy_from_slice(remainder_vectors.row(row));
            }
        }
        vectors
    }
}

/// The mass of `vertices`, divided by the total mass.
fn compute_mass_fraction(problem: &Problem<'_>, vertices: &[u32]) -> f64 {
    vertices.iter().map(|&v| problem.masses[v as usize]).sum::<f64>() / problem.objective_function.total_mass
}

/// λ₂ of M^-½ L M^-½ on the component with these ascending `vertices`. It is infinite for a single vertex.
fn compute_second_eigenvalue(problem: &Problem<'_>, vertices: &[u32]) -> f64 {
    let mut laplacian = Mat::<f64>::zeros(vertices.len(), vertices.len());
    for (row, &u) in vertices.iter().enumerate() {
        let mass = problem.masses[u as usize];
        for (v, weight) in problem.adjacency.row(u as usize) {
            let column = vertices.partition_point(|&vertex| (vertex as usize) < v);
            laplacian[(row, column)] = -weight / mass.sqrt() / problem.masses[v].sqrt();
            laplacian[(row, row)] += weight / mass;
        }
    }
    spectrum::compute_eigenvalues(laplacian.as_ref())
        .map_or(0.0, |values| values.get(1).copied().unwrap_or(f64::INFINITY))
}
