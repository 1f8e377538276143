//! The `graph` subcommand.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::json;

use super::flags::format_flag;
use super::input_args::InputArgs;
use super::load::{LoadedInput, format_input_name};
use super::outputs::OutputRegistry;
use super::terminal::{Terminal, sanitize_text};
use crate::dataset::Building;
use crate::report::format_number;
use tightcut_data::io;
use tightcut_linalg::parallel;
use tightcut_model::error::Result;
use tightcut_model::recipe::Recipe;

#[derive(Args)]
pub(super) struct GraphArgs {
    /// Graph or table of points. Several inputs are views of the same points
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Save the graph as .mtx, .graph (METIS), .edges or .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Number of clusters; required by some fusions and by --width silhouette
    #[arg(short)]
    k: Option<usize>,
    #[command(flatten)]
    input_args: InputArgs,
}

pub(super) fn run_graph(args: &GraphArgs, terminal: &Terminal) -> Result<()> {
    let mut registry = OutputRegistry::new(terminal);
    registry.protect_inputs(args.inputs.iter().chain(&args.input_args.vertex_weights));
    let output = registry.register_optional_output(args.output.as_deref())?;

    let start_time = Instant::now();
    let input = LoadedInput::from_files(
        &args.inputs,
        &args.input_args,
        Recipe::default(),
        |defaults| Building { k: args.k, ..defaults },
        terminal,
    )?;
    let input_seconds = start_time.elapsed().as_secs_f64();
    let dataset = &input.dataset;
    let graph = &dataset.graph;

    let mut format_warning = None;
    if let Some(output) = &output {
        io::write_graph(output, graph, &dataset.vertex_ids())?;
        format_warning = output.caveat(graph);
    }
    terminal.print_notes(&format_warning);

    let vertex_count = graph.vertex_count();
    let edge_count = graph.edge_count();
    let isolated_count = graph.isolated_count();
    let (total_weight, component_count) = parallel::join(|| graph.total_weight(), || graph.component_count());
    let notes = dataset.notes.iter().chain(&dataset.warnings).chain(&format_warning);
    let note_texts: Vec<String> = notes.map(|note| note.worded(format_flag)).collect();
    let json = json!({
        "vertices": vertex_count,
        "edges": edge_count,
        "total_weight": total_weight,
        "components": component_count,
        "isolated": isolated_count,
        "seconds": {"input": input_seconds},
        "notes": note_texts,
    });
    let text = format!(
        "{}: {vertex_count} vertices ({isolated_count} isolated), {edge_count} edges of total weight {} in {component_count} {}",
        sanitize_text(&format_input_name(&args.inputs)),
        format_number(total_weight),
        if component_count == 1 { "component" } else { "components" }
    );
    terminal.print_result(&json, &text)
}
