//! Model selection: resolves k and the resolution of modularity, if the settings leave them open.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use tightcut_model::control::{Control, Stage};
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::graph::components::find_components;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter, Severity};
use tightcut_model::partition::{ClusterCount, Problem, membership};
use tightcut_model::preset::Effort;
use tightcut_model::settings::Settings;
use tightcut_model::solution::Choice;
use tightcut_proof::objective::Objective;

use crate::budget::require_search_memory;
use crate::cluster_count::select_cluster_count;
use crate::communities::{find_communities, find_resolution};
use crate::feasibility::evaluate_initial_partitions;
use crate::stages::recorder::create_span;

/// Fraction of the remaining time for selecting k and the resolution.
const TIME_FRACTION: f64 = 0.4;

/// Settings in which k and the resolution are resolved, and the results of selecting them.
#[derive(Clone)]
pub(crate) struct ModelSelection {
    /// The resolved settings. [`Objective::Auto`] may still add size limits.
    pub(crate) settings: Settings,
    /// A feasible partition that needs no further search, if the selection found one.
    pub(crate) labels: Option<Vec<i32>>,
    /// The evidence for k, if separation ratios were computed to select it.
    pub(crate) choice: Option<Choice>,
    /// The values of k to try in order, if no feasible partition is found for the selected one.
    pub(crate) fallback_counts: Vec<usize>,
    /// Notes on how k was selected.
    pub(crate) notes: Vec<Message>,
    /// The duration of the selection, or `None` if there was nothing to select.
    pub(crate) duration: Option<Duration>,
}

impl ModelSelection {
    /// Takes `settings` unchanged, and selects nothing.
    pub(crate) fn from_settings(settings: Settings) -> Self {
        Self { settings, labels: None, choice: None, fallback_counts: Vec::new(), notes: Vec::new(), duration: None }
    }

    /// Selects k if `requested.k` is 0 or there is a `k_range` to select it from, and the resolution of modularity.
    pub(crate) fn resolve(
        graph: &Graph,
        requested: &Settings,
        k_range: Option<RangeInclusive<usize>>,
        control: &Control<'_>,
    ) -> Result<Self> {
        let start_time = Instant::now();
        let control = control.with_time_fraction(TIME_FRACTION);
        let mut selection = Self::from_settings(requested.clone());
        let is_k_free = requested.k == 0 || k_range.is_some();
        if !is_k_free && requested.objective != Objective::Modularity {
            return Ok(selection);
        }
        let _span = create_span(Stage::Choice).entered();
        control.report_progress(Stage::Choice, 0, 1);
        let objective = requested.objective;
        require_search_memory(&Problem::unconstrained(graph, ClusterCount::ANY, objective)?, requested.memory)?;
        for labels in &mut selection.settings.init {
            *labels = membership::complete_labels(objective, graph, labels).0;
        }
        match objective {
            Objective::Modularity if is_k_free => selection.select_communities(graph, k_range, &control)?,
            Objective::Modularity => selection.select_resolution(graph, &control)?,
            _ if requested.init.is_empty() => selection.select_k(graph, k_range, &control)?,
            _ => selection.take_k_from_initial_partitions(graph, k_range)?,
        }
        // Communities are made connected unless another constraint could conflict with that.
        if selection.settings.objective == Objective::Modularity && is_unconstrained(requested) {
            selection.connect_communities(graph, &control)?;
        }
        // These labels come from the multilevel search, so they are not the result of any other method.
        if !requested.method.is_search() {
            selection.labels = None;
        }
        selection.duration = Some(start_time.elapsed());
        Ok(selection)
    }

    /// The same selection with `k` clusters, after no feasible partition was found for the selected number.
    pub(crate) fn with_fallback_count(&self, k: usize) -> Self {
        let note = message!("no feasible partition into {} clusters was found, so k is {k}", self.settings.k);
        Self {
            settings: Settings { k, ..self.settings.clone() },
            choice: None,
            notes: vec![note.with_severity(Severity::Info)],
            ..self.clone()
        }
    }

    /// For modularity with k free: one search under all constraints finds both the partition and k.
    fn select_communities(
        &mut self,
        graph: &Graph,
        k_range: Option<RangeInclusive<usize>>,
        control: &Control<'_>,
    ) -> Result<()> {
        let settings = &mut self.settings;
        // If the default resolution gives a k outside the range, use the resolution for the nearest k inside it.
        if settings.resolution.is_none()
            && let Some(k_range) = &k_range
        {
            let fast_settings = Settings { effort: Effort::Fast, ..settings.clone() };
            if let Ok(communities) = find_communities(graph, &fast_settings, ClusterCount::ANY.range(), control)
                && !k_range.contains(&communities.count)
            {
                let k = communities.count.clamp(*k_range.start(), *k_range.end());
                settings.resolution = Some(find_resolution(graph, k, settings, control)?.value);
            }
        }
        settings.resolution.get_or_insert(1.0);
        let communities = find_communities(graph, settings, k_range.unwrap_or(ClusterCount::ANY.range()), control)?;
        let k = communities.count;
        settings.k = k;
        settings.init.retain(|labels| membership::count_clusters(Objective::Modularity, graph, labels) == k);
        self.labels = Some(communities.labels);
        Ok(())
    }

    /// For modularity with k given: selects a resolution that gives k communities, unless the settings have one.
    fn select_resolution(&mut self, graph: &Graph, control: &Control<'_>) -> Result<()> {
        let settings = &mut self.settings;
        if settings.resolution.is_some() {
            return Ok(());
        }
        // Reject invalid constraints before the bisection.
        Problem::new(graph, settings)?;
        let resolution = find_resolution(graph, settings.k, settings, control)?;
        settings.resolution = Some(resolution.value);
        // A search with k free is faster than one with k fixed.
        if resolution.gives_k && is_unconstrained(settings) && settings.method.is_search() {
            let communities = find_communities(graph, settings, ClusterCount::ANY.range(), control)?;
            self.labels = (communities.count == settings.k).then_some(communities.labels);
        }
        Ok(())
    }

    /// For the other objectives. If modularity selects k and the objective is automatic, it becomes the objective.
    fn select_k(&mut self, graph: &Graph, k_range: Option<RangeInclusive<usize>>, control: &Control<'_>) -> Result<()> {
        let settings = &mut self.settings;
        let selected = select_cluster_count(graph, k_range, settings, control)?;
        settings.k = selected.k;
        if settings.allows_auto_limits() {
            if let Some(communities) = selected.communities {
                settings.objective = Objective::Modularity;
                settings.resolution = Some(communities.resolution);
                self.labels = Some(communities.labels);
            } else if selected.is_partition_final {
                settings.objective = Objective::Ncut;
            }
        }
        if selected.outlier_cluster_count > 0 {
            let note = message!(
                "{} of the {} clusters are tiny components, which did not take part in the selection of k",
                selected.outlier_cluster_count,
                selected.k
            );
            self.notes.push(note.with_severity(Severity::Info));
        }
        self.choice = Some(selected.choice);
        self.fallback_counts = selected.fallback_counts;
        Ok(())
    }

    /// The result must be no worse than `settings.init`, and only modularity is comparable between values of k.
    fn take_k_from_initial_partitions(&mut self, graph: &Graph, k_range: Option<RangeInclusive<usize>>) -> Result<()> {
        let problem = Problem::from_settings(graph, &self.settings, ClusterCount::ANY)?;
        let partitions = evaluate_initial_partitions(&problem, &self.settings)?;
        let cluster_counts: Vec<usize> = partitions.iter().map(|partition| partition.cluster_count()).collect();
        let k = cluster_counts[0];
        ensure!(
            cluster_counts.iter().all(|&count| count == k),
            "the starting labels have {cluster_counts:?} clusters: expected the same number in each, because only \
             modularity is comparable between values of k"
        );
        if let Some(k_range) = k_range {
            ensure!(
                k_range.contains(&k),
                "the starting labels have {k} clusters: expected a number in the range of {}, which allows {} to {}",
                Parameter::K,
                k_range.start(),
                k_range.end()
            );
        }
        self.settings.k = k;
        self.notes.push(message!("k is {k}, as in the starting labels").with_severity(Severity::Info));
        Ok(())
    }

    /// Adds the constraint that each community is connected, unless the graph has more than k components.
    fn connect_communities(&mut self, graph: &Graph, control: &Control<'_>) -> Result<()> {
        let settings = &mut self.settings;
        let relaxed_problem = Problem::new(graph, &Settings { connected: false, ..settings.clone() })?;
        if find_components(&relaxed_problem.adjacency, |_, _| true).cluster_count > settings.k {
            return Ok(());
        }
        settings.connected = true;
        if settings.method.is_search() {
            // Search without the constraint and repair afterward. Communities are nearly always connected already, and
            // a search that maintains connectivity is several times slower.
            let relaxed = match &self.labels {
                Some(labels) => relaxed_problem.partition(labels)?,
                None => tightcut_multilevel::search(&relaxed_problem, Vec::new(), settings, control),
            };
            let problem = Problem::new(graph, settings)?;
            let repaired = tightcut_multilevel::enforce_constraints(
                &problem,
                problem.evaluate(relaxed.labels),
                settings.seed,
                control,
            );
            self.labels = Some(problem.labels(&repaired));
        }
        Ok(())
    }
}

/// Whether `settings` have no size limits, fixed vertices or initial partitions.
fn is_unconstrained(settings: &Settings) -> bool {
    !settings.has_size_limits() && settings.fixed.is_none() && settings.init.is_empty()
}
