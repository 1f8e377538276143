//! Validation of the inputs, and permutation of their rows into one common order.

use tightcut_data::io::{Content, Ids, Input};
use tightcut_model::clustering::Clustering;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::VertexOrdering;
use tightcut_model::{ensure, message};

/// The common row order of the inputs.
pub(super) struct Alignment {
    /// The id of each row.
    pub ids: Ids,
    /// The vertex ordering of the reference input, if that is a graph and has one.
    pub ordering: Option<VertexOrdering>,
}

/// Permutes the rows of each input with explicit ids into the order of a reference input. An input with consecutive ids
/// ([`Ids::From`]) is assumed to be in that order already.
///
/// The reference is the first input with text ids. If there is none, it is the first with consecutive ids, and if there
/// is none of those either, it is the first input.
pub(super) fn align_inputs(inputs: &mut [Input]) -> Result<Alignment> {
    inputs.iter().try_for_each(validate_input)?;
    let row_count = inputs[0].rows();
    for input in &inputs[1..] {
        ensure!(
            input.rows() == row_count,
            "{} has {} rows, but {} has {row_count}; views must describe the same objects",
            input.name,
            input.rows(),
            inputs[0].name
        );
    }
    let reference = inputs
        .iter()
        .find(|input| matches!(input.ids, Ids::Names(_) | Ids::Sides(_)))
        .or_else(|| inputs.iter().find(|input| matches!(input.ids, Ids::From(_))))
        .unwrap_or(&inputs[0]);
    let reference_name = reference.name.clone();
    let ordering = match &reference.content {
        Content::Graph(graph) => graph.ordering.clone(),
        _ => None,
    };
    let mut ids = reference.ids.clone();
    // An edge list has no row order, so its numeric ids refer to the row numbers of the reference. Those start at 0 if
    // the edge list contains the id 0, and at 1 otherwise.
    let numeric_ids = inputs.iter().find_map(|input| match &input.ids {
        Ids::Numbers(numbers) => Some(numbers),
        _ => None,
    });
    if let Ids::From(first_id) = &mut ids
        && let Some(numeric_ids) = numeric_ids
    {
        *first_id = if numeric_ids.contains(&0) { 0 } else { 1 };
    }
    for input in inputs {
        if !matches!(input.ids, Ids::From(_)) && input.ids != ids {
            let permutation = match_rows(input, &ids, &reference_name)?;
            permute_rows(input, &permutation)?;
        }
    }
    Ok(Alignment { ids, ordering })
}

/// Checks that the public fields of `input` are consistent with each other.
fn validate_input(input: &Input) -> Result<()> {
    let name = &input.name;
    let row_count = input.rows();
    input.ids.validate_count(row_count).map_err(|error| Error::Invalid(message!("{name}: {error}")))?;
    if let Some(true_labels) = &input.truth {
        ensure!(
            true_labels.len() == row_count,
            "{name}: invalid truth of length {}: expected {row_count}, one for each row",
            true_labels.len()
        );
    }
    if let Content::Distances(distances) = &input.content {
        let column_count = distances.dimension();
        ensure!(
            column_count == row_count,
            "{name}: invalid distances of shape {row_count} × {column_count}: expected a square matrix"
        );
    }
    Ok(())
}

/// Returns the row of `input` that has each of `reference_ids`. Fails unless that is a permutation.
fn match_rows(input: &Input, reference_ids: &Ids, reference_name: &str) -> Result<Vec<usize>> {
    let name = &input.name;
    let row_count = input.rows();
    let id_index = input.ids.build_index(row_count);
    ensure!(
        id_index.is_unique && reference_ids.build_index(row_count).is_unique,
        "{name} and {reference_name} cannot be aligned, because they have duplicate ids; make the ids unique"
    );
    let mut permutation = Vec::with_capacity(row_count);
    for reference_row in 0..row_count {
        let Some(row) = id_index.find_row(&reference_ids.bytes(reference_row)) else {
            let id = reference_ids.text(reference_row);
            return Err(Error::Invalid(message!(
                "{name} lacks the id {id:?} of {reference_name}; views must describe the same objects"
            )));
        };
        permutation.push(row);
    }
    ensure!(
        Clustering::from_keys(permutation.iter()).cluster_count == row_count,
        "{name} and {reference_name} cannot be aligned, because two spellings of an id match the same row; \
         make the ids unique"
    );
    Ok(permutation)
}

/// Reorders the content and the true labels of `input`, so that row `permutation[i]` becomes row i.
fn permute_rows(input: &mut Input, permutation: &[usize]) -> Result<()> {
    if let Some(true_labels) = &mut input.truth {
        *true_labels = permutation.iter().map(|&row| true_labels[row]).collect();
    }
    let rows: Vec<u32> = permutation.iter().map(|&row| row as u32).collect();
    input.content = match &input.content {
        Content::Points(points) => {
            // Selecting all columns converts the points to double precision.
            let all_columns: Vec<usize> = (0..points.dimension()).collect();
            Content::Points(points.select_rows(&rows).select_columns(&all_columns)?)
        }
        Content::Distances(distances) => Content::Distances(distances.select_rows(&rows).select_columns(permutation)?),
        Content::Graph(graph) => Content::Graph(graph.permute(&rows)?),
    };
    Ok(())
}

/// Returns the vertex weights of the aligned `inputs`, with one vector for each balance constraint. All inputs that
/// have vertex weights must have the same ones.
pub(super) fn find_common_vertex_weights(inputs: &[Input]) -> Result<Option<Vec<Vec<f64>>>> {
    let mut weighted_graphs = inputs.iter().filter_map(|input| match &input.content {
        Content::Graph(graph) if graph.has_sizes() => Some((&input.name, graph)),
        _ => None,
    });
    let Some((first_name, first_graph)) = weighted_graphs.next() else { return Ok(None) };
    for (name, graph) in weighted_graphs {
        ensure!(
            graph.sizes() == first_graph.sizes() && graph.extra_sizes == first_graph.extra_sizes,
            "{first_name} and {name} assign different weights to their vertices; keep them in only one input"
        );
    }
    Ok(Some(first_graph.collect_all_sizes()))
}
