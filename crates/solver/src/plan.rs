//! The planning step: every decision that precedes the stages.

use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::partition::Problem;
use tightcut_model::settings::{Bound, Method, Settings};

use crate::budget::ResourceBudget;
use crate::selection::ModelSelection;

/// The role of a multilevel search within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SearchPass {
    /// At the fast effort. A full search follows only if the bound does not prove the requested gap.
    Preliminary,
    /// At the requested effort.
    Full,
    /// The second search of a run, after size limits were added. It has a smaller population.
    WithAddedLimits,
}

/// The problem to solve, and the resources for it. The stages do not modify it.
pub(crate) struct Plan<'a> {
    /// The settings with k and the resolution resolved, and how they were selected.
    pub(crate) selection: ModelSelection,
    /// The problem with the user's constraints.
    pub(crate) problem: Problem<'a>,
    /// The number of eigenvectors that the run may compute.
    pub(crate) budget: ResourceBudget,
    /// The role of the first search.
    pub(crate) first_pass: SearchPass,
}

impl<'a> Plan<'a> {
    /// Resolves k and the resolution if `settings` leave them open, and then the resource budget.
    pub(crate) fn new(graph: &'a Graph, settings: &Settings, control: &Control<'_>) -> Result<Self> {
        let _span = tracing::info_span!("plan").entered();
        let selection = ModelSelection::resolve(graph, settings, None, control)?;
        Self::from_selection(graph, selection, control)
    }

    /// The plan for the k and the resolution of `selection`.
    pub(crate) fn from_selection(graph: &'a Graph, selection: ModelSelection, control: &Control<'_>) -> Result<Self> {
        let problem = Problem::new(graph, &selection.settings)?;
        let budget = ResourceBudget::new(&problem, &selection.settings, control)?;
        let first_pass = select_first_pass(&selection.settings);
        Ok(Self { selection, problem, budget, first_pass })
    }

    /// The plan for `k` clusters, after no feasible partition was found for the selected number.
    pub(crate) fn with_fallback_count(&self, k: usize, control: &Control<'_>) -> Result<Self> {
        Self::from_selection(self.problem.graph, self.selection.with_fallback_count(k), control)
    }

    /// The resolved settings.
    pub(crate) fn settings(&self) -> &Settings {
        &self.selection.settings
    }
}

/// Selects a preliminary search if the requested gap is wide enough that its result may already be within it.
fn select_first_pass(settings: &Settings) -> SearchPass {
    let is_gap_wide = settings.gap >= tightcut_spectral::Preset::for_effort(settings.effort).min_gap_for_fast_pass;
    // Under constraints, a search at the fast effort might find no feasible partition.
    let may_be_constrained =
        settings.allows_auto_limits() || settings.has_size_limits() || settings.fixed.is_some() || settings.connected;
    if is_gap_wide && settings.method == Method::Auto && settings.bound == Bound::Tight && !may_be_constrained {
        SearchPass::Preliminary
    } else {
        SearchPass::Full
    }
}
