//! The solver's entry points for a dataset, with labels for rows instead of vertices.

use super::rows::{Dataset, VertexLabels};
use tightcut_model::control::{Observer, Status};
use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::partition::{Problem, membership};
use tightcut_model::settings::Settings;
use tightcut_model::solution::Solution;
use tightcut_solver::{Comparison, score_observed, solve_observed};

impl Dataset {
    /// Runs [`crate::solve`], with labels for rows in `settings` and in the result. `observer` receives labels for
    /// vertices.
    ///
    /// If the fusion computed a clustering, that clustering is scored instead. If it violates a constraint, or if
    /// `settings` have initial partitions, it is only used as an additional initial partition.
    ///
    /// # Errors
    ///
    /// The errors of [`Self::settings_for_vertices`] and of [`crate::solve_observed`].
    pub fn solve(&self, settings: &Settings, observer: &dyn Observer) -> Result<Solution> {
        let mut settings = self.settings_for_vertices(settings)?;
        if let Some(fusion_labels) = &self.fusion_labels {
            let problem = Problem::new(&self.graph, &settings)?;
            let partition = problem.partition(fusion_labels)?;
            if partition.is_feasible() && settings.init.is_empty() {
                let labels = problem.labels(&partition);
                observer.partition(&labels, partition.cut());
                let solution = score_observed(&self.graph, &labels, &settings, observer)?;
                return Ok(self.solution_for_rows(solution));
            }
            settings.init.push(fusion_labels.clone());
        }
        let solution = solve_observed(&self.graph, &settings, observer)?;
        Ok(self.solution_for_rows(solution))
    }

    /// Runs [`crate::score`] on one label for each row. The number of clusters is taken from `labels`.
    ///
    /// If identical points have different labels, the status is [`Status::Infeasible`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `labels` does not have one label for each row, and the errors of
    /// [`Self::settings_for_vertices`] and of [`crate::score_observed`].
    pub fn score(&self, labels: &[i32], settings: &Settings, observer: &dyn Observer) -> Result<Solution> {
        let VertexLabels { labels: vertex_labels, conflict } = self.reduce_to_vertices(labels)?;
        let k = membership::count_clusters(settings.objective, &self.graph, &vertex_labels);
        let settings = Settings { k: k.max(1), ..self.settings_for_vertices(settings)? };
        let mut solution = self.solution_for_rows(score_observed(&self.graph, &vertex_labels, &settings, observer)?);
        solution.labels = labels.to_vec();
        if let Some(conflict) = conflict {
            solution.status = Status::Infeasible;
            solution.notes.push(message!(
                "{conflict}, so no gap is reported; the cut counts each point in the cluster of its first copy"
            ));
        }
        Ok(solution)
    }

    /// Runs [`crate::compare`], with labels for rows in `settings`, in the named `external_partitions` and in the
    /// result.
    ///
    /// If the fusion computed a clustering, that clustering is compared too, under the name `fusion`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if an external partition does not have one label for each row or assigns different labels to
    /// identical points, and the errors of [`Self::settings_for_vertices`] and of [`crate::compare`].
    pub fn compare(
        &self,
        settings: &Settings,
        external_partitions: &[(String, Vec<i32>)],
        repeat_count: usize,
        observer: &dyn Observer,
    ) -> Result<Comparison> {
        let mut vertex_partitions = Vec::new();
        for (name, row_labels) in external_partitions {
            let VertexLabels { labels, conflict } = self.reduce_to_vertices(row_labels)?;
            if let Some(conflict) = conflict {
                return Err(Error::Invalid(message!("{name}: {conflict}; assign the same label to identical points")));
            }
            vertex_partitions.push((name.clone(), labels));
        }
        if let Some(fusion_labels) = &self.fusion_labels {
            vertex_partitions.push(("fusion".into(), fusion_labels.clone()));
        }
        let settings = self.settings_for_vertices(settings)?;
        let mut comparison =
            tightcut_solver::compare(&self.graph, &settings, &vertex_partitions, repeat_count, observer)?;
        comparison.best = self.solution_for_rows(comparison.best);
        for run in comparison.entries.iter_mut().flat_map(|entry| &mut entry.runs) {
            run.labels = self.spread(&run.labels);
        }
        Ok(comparison)
    }
}
