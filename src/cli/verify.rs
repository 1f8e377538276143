//! The `verify` subcommand.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::flags::format_flag;
use super::input_args::InputArgs;
use super::load::{LoadedInput, format_input_name};
use super::terminal::{Terminal, sanitize_text};
use crate::dataset::Building;
use tightcut_data::io;
use tightcut_model::certificate::Certificate;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::partition::membership;
use tightcut_model::recipe::Recipe;
use tightcut_proof::objective::Objective;

// The inputs and the certificate are a single list, for the same reason as in `ScoreArgs`.
#[derive(Args)]
#[command(override_usage = "tightcut verify [OPTIONS] <INPUT>... <CERTIFICATE>")]
pub(super) struct VerifyArgs {
    /// INPUT is the input that the certificate was computed for, or its saved graph. CERTIFICATE is the .npz file
    /// written by --certificate
    #[arg(required = true, value_name = "FILE")]
    pub(super) paths: Vec<PathBuf>,
    #[command(flatten)]
    input_args: InputArgs,
}

pub(super) fn run_verify(args: &VerifyArgs, terminal: &Terminal) -> Result<()> {
    let (certificate_path, input_paths) = args.paths.split_last().expect("the parser requires at least two paths");
    match verify_certificate(certificate_path, input_paths, &args.input_args, terminal) {
        Ok((certificate, graph)) => print_claim(&certificate, &graph, input_paths, &args.input_args, terminal),
        Err(error) => {
            if terminal.is_json() {
                let json = json!({"verified": false, "reason": error.message().worded(format_flag)});
                terminal.print_result(&json, "")?;
            }
            Err(error)
        }
    }
}

/// Reads a certificate, rebuilds its graph from `input_paths`, and verifies the certificate against that graph.
fn verify_certificate(
    certificate_path: &Path,
    input_paths: &[PathBuf],
    input_args: &InputArgs,
    terminal: &Terminal,
) -> Result<(Certificate, Graph)> {
    let certificate = io::read_certificate(certificate_path)?;
    let k = Some(certificate.k);
    let mut recipe = certificate.recipe.clone().unwrap_or_default();
    recipe.reading.get_or_insert_default().order = certificate.order;
    let load_input = |recipe| {
        LoadedInput::from_files(input_paths, input_args, recipe, |defaults| Building { k, ..defaults }, terminal)
    };
    let input = match load_input(recipe.clone()) {
        Ok(input) => input,
        Err(original_error) => {
            // The input may be the saved graph, to which the read options of the original input do not apply.
            let mut saved_graph_recipe = Recipe::default();
            saved_graph_recipe.sizes = recipe.sizes;
            load_input(saved_graph_recipe).map_err(|_| original_error)?
        }
    };
    tightcut_dual::verify(&input.dataset.graph, &certificate)?;
    Ok((certificate, input.dataset.graph))
}

/// Prints the statement that a verified `certificate` proves about `graph`, with its assumptions.
fn print_claim(
    certificate: &Certificate,
    graph: &Graph,
    input_paths: &[PathBuf],
    input_args: &InputArgs,
    terminal: &Terminal,
) -> Result<()> {
    let &Certificate { k, objective, bound, .. } = certificate;
    let size_limits = certificate.size_limits();
    let ignores_self_loops = certificate.ignores_self_loops_of(graph);
    let uses_certificate_sizes =
        input_args.vertex_weights.is_none() && certificate.recipe.as_ref().is_some_and(|recipe| recipe.sizes.is_some());
    let mut json = json!({
        "verified": true,
        "objective": objective,
        "k": k,
        "bound": bound,
        "size_limits": size_limits,
        "sizes_from_certificate": uses_certificate_sizes,
        "ignores_self_loops": ignores_self_loops,
    });

    let size_clause = size_limits.map_or_default(|(min, max)| format!(" of size {min} to {max}"));
    let claim = if objective == Objective::Modularity {
        let resolution = certificate.resolution.unwrap_or(0.0);
        let upper_bound = 1.0 - bound;
        json["resolution"] = json!(resolution);
        json["modularity_bound"] = json!(upper_bound);
        format!("any number of clusters{size_clause} has a modularity above {upper_bound}, at resolution {resolution}")
    } else {
        format!("{k} clusters{size_clause} has {objective} below {bound}")
    };

    let input_name = sanitize_text(&format_input_name(input_paths));
    let graph_clause =
        if ignores_self_loops && graph.has_merged_points { ", with identical rows counted once," } else { "" };
    let mut lines = vec![format!("Verified: no partition of {input_name}{graph_clause} into {claim}.")];
    if uses_certificate_sizes {
        lines.push(
            "The vertex weights are those in the certificate; pass --vertex-weights to verify with yours.".into(),
        );
    }
    if ignores_self_loops {
        lines.push("This certificate applies to the graph without its self-loops.".into());
    }
    let certified_graph = certificate.select_graph(graph);
    let excluded_count = (0..graph.vertex_count())
        .filter(|&vertex| membership::excludes_vertex(objective, &certified_graph, vertex))
        .count();
    if excluded_count > 0 {
        lines.push(format!("Isolated vertices are in no cluster ({excluded_count} of them)."));
    }
    terminal.print_result(&json, &lines.join("\n"))
}
