//! The `predict` subcommand.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::error::{CommandError, CommandResult};
use super::input_args::InputArgs;
use super::outputs::OutputRegistry;
use super::terminal::{Terminal, sanitize_text};
use crate::dataset::Predictor;
use tightcut_data::io;
use tightcut_data::io::{Content, Input};
use tightcut_data::points::Points;
use tightcut_model::error::{Error, Result};
use tightcut_model::read_options::{Kind, ReadOptions};
use tightcut_model::recipe::Recipe;

#[derive(Args)]
pub(super) struct PredictArgs {
    /// Table of points that was clustered
    #[arg(value_name = "INPUT")]
    training_path: PathBuf,
    /// Labels of INPUT
    #[arg(value_name = "LABELS")]
    labels_path: PathBuf,
    /// Table of new points, with the same features as INPUT
    #[arg(value_name = "NEW")]
    query_path: PathBuf,
    /// Save the predicted labels, in the same formats as cut [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input_args: InputArgs,
}

pub(super) fn run_predict(args: &PredictArgs, terminal: &Terminal) -> CommandResult {
    let mut registry = OutputRegistry::new(terminal);
    registry.protect_inputs([&args.training_path, &args.labels_path, &args.query_path]);
    // With --json, standard output receives the JSON object, which contains the labels.
    let default_path = if terminal.is_json() { None } else { Some(Path::new("-")) };
    let output = registry.register_optional_output(args.output.as_deref().or(default_path))?;
    let recipe = args.input_args.merge_with_defaults(Recipe::default());
    if recipe.fusion.is_some() || args.input_args.vertex_weights.is_some() {
        let message = "predict takes one table without vertex weights; remove --fusion and --vertex-weights";
        return Err(Error::Invalid(message.into()).into());
    }

    let read_options = recipe.reading.unwrap_or_default();
    let training_input = io::read(&args.training_path, &read_options)?;
    let training_labels = io::read_labels(&args.labels_path, &training_input.ids, training_input.rows())?;
    let query_input = read_query_input(&args.query_path, &training_input, read_options)?;
    terminal.print_notes(&training_input.notes);
    terminal.print_notes(&query_input.notes);

    let query_ids = query_input.ids.clone();
    let query_name = query_input.name.clone();
    let predictor = Predictor::new(extract_points(training_input)?, training_labels, &recipe.graph)?;
    let labels = predictor
        .predict(extract_points(query_input)?)
        .map_err(|error| CommandError::with_input_name(error, &query_name))?;
    if let Some(output) = &output {
        io::write_labels(output, &labels, &query_ids)?;
    }

    let row_count = labels.len();
    let cluster_count = labels.iter().collect::<BTreeSet<_>>().len();
    let text = format!("{}: {row_count} rows, in {cluster_count} of the clusters", sanitize_text(&query_name));
    Ok(terminal.print_result(&json!({"rows": row_count, "labels": labels}), &text)?)
}

/// Reads the new points. Their features are selected by the column names of `training_input` where possible, and the
/// table then needs no column of ground-truth classes.
fn read_query_input(path: &Path, training_input: &Input, mut options: ReadOptions) -> Result<Input> {
    let feature_names = &training_input.sheet.features;
    let is_unique_name =
        |name: &String| !name.is_empty() && feature_names.iter().filter(|&other| other == name).count() == 1;
    let is_numpy_file = path.extension().is_some_and(|extension| extension == "npy" || extension == "npz");
    let selects_by_name = !feature_names.is_empty() && feature_names.iter().all(is_unique_name) && !is_numpy_file;
    options.kind = Kind::Points;
    if selects_by_name {
        options.columns = feature_names.clone();
    }
    if selects_by_name || training_input.sheet.is_embedding {
        options.truth_column = None;
    }
    io::read(path, &options)
}

fn extract_points(input: Input) -> Result<Points> {
    match input.content {
        Content::Points(points) => Ok(points),
        _ => {
            let message = "the file contains no points; predict requires a table of points".into();
            Err(Error::Format { file: input.name, line: None, message })
        }
    }
}
