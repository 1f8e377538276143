//! Balanced graph cuts with proved lower bounds.
//!
//! [`solve`] partitions a [`Graph`], and reports the cut, the spectral lower bound and a tightened lower bound. No
//! partition has a cut below either bound.
//!
//! ```
//! use tightcut::{Settings, graph::gallery};
//!
//! let graph = gallery::grid(&[12, 6]); // or Graph::from_edges, or io::read_graph
//! let solution = tightcut::solve(&graph, &Settings::new(2))?;
//! assert!(solution.spectral_bound <= solution.tightened_bound);
//! assert!(solution.tightened_bound <= Some(solution.cut));
//! # Ok::<(), tightcut::Error>(())
//! ```
//!
//! [`score`] computes the same values for a given partition, and [`verify`] checks a saved [`Certificate`]. [`stages`]
//! exposes the individual stages of the pipeline. The library never prints and never exits the process. It reports
//! progress to an [`Observer`], which can also cancel a run.

#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod dataset;
#[cfg(feature = "report")]
pub mod report;

pub use dataset::{Building, Dataset, Explanation, Feature, Member, Portrait, Predictor};
pub use tightcut_data::{io, points};
pub use tightcut_dual::{verify, verify_observed};
pub use tightcut_model::certificate::Certificate;
pub use tightcut_model::control::{Observer, Stage, Status};
pub use tightcut_model::error::{Error, Result, describe_panic};
pub use tightcut_model::graph::{self, Graph};
pub use tightcut_model::message::{Mention, Message, Parameter, Severity, Wording};
pub use tightcut_model::partition::{Agreement, Cluster, Size, SizeLimits, parse_share};
pub use tightcut_model::preset::Effort;
pub use tightcut_model::recipe::{Fusion, Recipe};
pub use tightcut_model::settings::{Bound, Method, Rounding, Settings, Spectral};
pub use tightcut_model::solution::{CandidateStability, Choice, Coordinates, Solution, Trace};
pub use tightcut_proof::objective::Objective;
pub use tightcut_solver::{
    Comparison, Entry, Parts, PartsRequest, Sweep, compare, even_parts, score, score_observed, solve, solve_observed,
    sweep, with_threads,
};
pub use {faer, sprs};

/// The stages of [`solve`], for building custom pipelines.
///
/// [`Problem::new`](stages::Problem::new) and [`Problem::partition`](stages::Problem::partition) validate the input, so
/// the stages themselves return no errors. An embedding or a partition is valid only for the problem for which it was
/// computed. Passing it with another problem may panic, as an out-of-range index does.
///
/// ```
/// use tightcut::stages::{self, Control, Problem, Variant};
///
/// let graph = tightcut::graph::gallery::grid(&[12, 9]);
/// let settings = tightcut::Settings::new(3);
/// let problem = Problem::new(&graph, &settings)?;
/// let control = Control::default();
/// let embedding = stages::embed(&problem, &settings, &control);
/// let rounded = stages::round(&problem, &embedding, &settings, &control);
/// let refined = stages::refine(&problem, &embedding, &rounded, Variant::Orthogonal, &settings, &control);
/// let best = stages::search(&problem, vec![refined.partition], &settings, &control);
/// let bound_result = stages::bound(&problem, &embedding, &best, &settings, &control);
/// assert!(bound_result.certificate.bound <= best.cut() && best.cut() <= rounded.cut());
/// # Ok::<(), tightcut::Error>(())
/// ```
pub mod stages {
    pub use tightcut_dual::Proved;
    pub use tightcut_model::control::Control;
    pub use tightcut_model::partition::{Partition, Problem};
    pub use tightcut_multilevel::search;
    pub use tightcut_spectral::{Embedding, Refinement, Variant, embed, refine, round, threshold, total_variation};

    /// Proves the spectral bound from `embedding`. If `settings.bound` is [`Bound::Tight`](crate::Bound::Tight), it
    /// then tightens the bound by dual ascent, with anchors chosen from `partition`.
    pub fn bound(
        problem: &Problem<'_>,
        embedding: &Embedding,
        partition: &Partition,
        settings: &crate::Settings,
        control: &Control<'_>,
    ) -> Proved {
        let spectral_result =
            tightcut_dual::prove_spectral_bound(problem, (&embedding.vectors, &embedding.values), settings, control);
        let max_column_count = tightcut_solver::compute_optional_column_limit(problem, settings, control);
        if settings.bound != crate::Bound::Tight {
            return spectral_result;
        }
        let (tightened_result, _) =
            tightcut_dual::tighten_bound(problem, partition, spectral_result, max_column_count, settings, control);
        tightened_result
    }
}
