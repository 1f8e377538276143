//! The `experiment` subcommand: seeded experiments, each saved as a CSV table, SVG charts and an HTML page.
//!
//! An experiment consists of studies. A study varies one parameter x, and records named measures for each x and seed.

mod gaps;
pub(super) mod multiview;
mod objectives;
mod relaxations;
mod results;
mod settings;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::outputs::OutputRegistry;
use super::terminal::Terminal;
use crate::report::chart;
use crate::report::page::{Page, Section};
use results::ExperimentResults;
use tightcut_data::io::Output;
use tightcut_model::ensure;
use tightcut_model::error::{Error, Result};
use tightcut_model::message;

/// Maximum value of `--seeds`.
const MAX_SEED_COUNT: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum ExperimentName {
    /// The cut, both lower bounds, NMI and ARI, for increasing noise and class imbalance
    Gap,
    /// The objective and both bounds for balanced k-way partitioning, the Cheeger constant and modularity
    Forms,
    /// Cockroach graphs of increasing size, on which the Fiedler vector gives a poor cut
    Cockroach,
    /// Subspace refinement by eigenvector count, variant and rounding, and its rank collapse without QR
    Subspace,
    /// The gap and NMI by kernel bandwidth and neighbour count
    Kernel,
    /// The second eigenvector compared with total variation, on two moons in 100 dimensions
    Cheeger,
    /// Single views compared with each fusion method, with convergence curves
    Multiview,
    /// All experiments
    All,
}

#[derive(Args)]
pub(super) struct ExperimentArgs {
    /// Experiment to run
    name: ExperimentName,
    /// Output directory; it is created if it does not exist
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    output_directory: PathBuf,
    /// Number of seeds for each point of a curve
    #[arg(long = "seeds", value_name = "N", default_value_t = 20)]
    seed_count: u64,
    /// First seed
    #[arg(long = "seed", value_name = "N", default_value_t = 0)]
    first_seed: u64,
}

/// Writes files into the output directory, and records their paths.
struct DirectoryWriter<'a> {
    /// The output directory.
    directory: &'a Path,
    /// Rejects two names for the same file.
    registry: OutputRegistry<'a>,
    /// The path of each file that has been written.
    written_paths: Vec<String>,
}

impl DirectoryWriter<'_> {
    fn write_file(&mut self, file_name: &str, content: &[u8]) -> Result<()> {
        let path = self.directory.join(file_name);
        self.registry.register_output(&path)?.write(|writer| writer.write_all(content))?;
        self.written_paths.push(path.display().to_string());
        Ok(())
    }
}

pub(super) fn run_experiment(args: &ExperimentArgs, terminal: &Terminal) -> Result<()> {
    let &ExperimentArgs { seed_count, first_seed, .. } = args;
    ensure!((1..=MAX_SEED_COUNT).contains(&seed_count), "invalid --seeds {seed_count}: expected 1 to {MAX_SEED_COUNT}");
    let directory = &args.output_directory;
    std::fs::create_dir_all(directory).map_err(|source| Error::Io { file: directory.display().to_string(), source })?;
    let mut writer = DirectoryWriter { directory, registry: OutputRegistry::new(terminal), written_paths: Vec::new() };

    for &name in ExperimentName::value_variants() {
        if args.name != name && args.name != ExperimentName::All {
            continue;
        }
        // Each function returns the introduction of its HTML page.
        let run_studies = match name {
            ExperimentName::Gap => gaps::run_gap_experiment,
            ExperimentName::Forms => objectives::run_forms_experiment,
            ExperimentName::Cockroach => gaps::run_cockroach_experiment,
            ExperimentName::Subspace => relaxations::run_subspace_experiment,
            ExperimentName::Kernel => gaps::run_kernel_experiment,
            ExperimentName::Cheeger => relaxations::run_cheeger_experiment,
            ExperimentName::Multiview => multiview::run_multiview_experiment,
            ExperimentName::All => continue,
        };
        // An unwritable directory is an error before the experiment runs.
        Output::new(directory.join(format!("{name}.html")))?;
        terminal.print_notes(&[message!("running {name}")]);
        let mut results = ExperimentResults::new(first_seed, seed_count);
        let introduction = run_studies(&mut results)?;

        writer.write_file(&format!("{name}.csv"), &results.serialize_csv())?;
        for plot in results.plots() {
            writer.write_file(
                &format!("{name}-{}.svg", plot.file_stem),
                chart::convert_to_standalone(&plot.svg).as_bytes(),
            )?;
        }
        writer.write_file(&format!("{name}.html"), render_page(name, args, introduction, &results).as_bytes())?;
    }

    let file_count = writer.written_paths.len();
    let text = format!("Wrote {file_count} files to {}; open the .html files to see the results.", directory.display());
    terminal.print_result(&json!({"files": writer.written_paths}), &text)
}

fn render_page(name: ExperimentName, args: &ExperimentArgs, introduction: &str, results: &ExperimentResults) -> String {
    let figures = results.plots().iter().map(|plot| (plot.caption.clone(), plot.svg.clone())).collect();
    let table = results.create_summary_table();
    let page = Page {
        title: format!("Experiment: {name}"),
        subtitle: format!("tightcut experiment {name} --seeds {} --seed {}", args.seed_count, args.first_seed),
        lead: introduction.into(),
        sections: vec![
            Section { id: "figures", figures, ..Section::default() },
            Section { id: "table", heading: "Means, with 95% confidence intervals", table, ..Section::default() },
        ],
    };
    page.render_html()
}
