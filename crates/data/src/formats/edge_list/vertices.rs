//! The mapping from the ids of an edge list to vertices: which ids are equivalent, and the order of the vertices.

use std::borrow::Cow;

use foldhash::HashMap;
use tightcut_linalg::parallel::{ParallelTasks, holds_for_any, map_indices};
use tightcut_model::graph::{EdgeBuffer, Order, VertexOrdering};
use tightcut_model::message;
use tightcut_model::message::Message;

use super::renumber::{list_by_first_appearance, renumber_ids, sort_distinct_ids};
use crate::formats::ids::{Ids, Sides, normalize_id, parse_integer_id, sort_by_id};
use crate::formats::number::{parse_digits, parse_number};
use crate::formats::text::quote_text;
use crate::table::cells::could_be_grouped;

/// Maximum number of digits of an id that is stored as a `u32`.
const MAX_SMALL_ID_DIGITS: usize = 9;

/// The vertices of an edge list.
pub(super) struct Vertices {
    /// The number of vertices.
    pub count: usize,
    /// The id of each vertex.
    pub ids: Ids,
    /// The order that is used, and the permutation to the other order. It is `None` for a bipartite graph, and for text
    /// ids in order of appearance, which no other reader would order differently.
    pub ordering: Option<VertexOrdering>,
    /// A note if ids with different text were merged into one vertex.
    pub merge_note: Option<Message>,
}

/// The endpoint columns in which a vertex occurs.
#[derive(Clone, Copy, Default)]
pub(super) struct EndpointRole {
    /// Whether it is the first endpoint of some edge.
    pub is_source: bool,
    /// Whether it is the second endpoint of some edge.
    pub is_target: bool,
}

/// Parses an id of up to [`MAX_SMALL_ID_DIGITS`] digits without a leading zero.
#[inline(always)]
pub(super) fn parse_small_id(id: &[u8]) -> Option<usize> {
    let value = parse_digits(id)?;
    let has_leading_zero = id.len() > 1 && id[0] == b'0';
    (id.len() <= MAX_SMALL_ID_DIGITS && !has_leading_zero).then_some(value)
}

/// Replaces the endpoints in `buffers` by vertex indices in `order`. `by_appearance` and `by_id` list the distinct
/// endpoints in the two possible orders. Returns the list that is in `order`, and the permutation to the other one.
fn apply_order(
    buffers: &mut [EdgeBuffer],
    by_appearance: Vec<u32>,
    by_id: Vec<u32>,
    order: Order,
) -> (Vec<u32>, VertexOrdering) {
    let (selected, mut alternative) = if order == Order::Ids { (by_id, by_appearance) } else { (by_appearance, by_id) };
    renumber_ids(buffers, &mut alternative, &selected);
    (selected, VertexOrdering::new(order, alternative))
}

impl Vertices {
    /// Replaces the endpoints in `buffers`, which are the integer ids themselves, by vertex indices. The default
    /// `order` is by id.
    pub fn from_integer_ids(buffers: &mut [EdgeBuffer], order: Option<Order>) -> Self {
        let by_appearance = list_by_first_appearance(buffers);
        let by_id = sort_distinct_ids(&by_appearance);
        let (ids, ordering) = apply_order(buffers, by_appearance, by_id, order.unwrap_or(Order::Ids));
        Self { count: ids.len(), ids: Ids::Numbers(ids), ordering: Some(ordering), merge_note: None }
    }

    /// Replaces the endpoints in `buffers`, which are indices into `names`, by vertex indices.
    ///
    /// `names` are the ids in order of first appearance, and `is_mostly_numeric` tells whether more than half of them
    /// are numbers. The default `order` is by id if all ids are integers, and otherwise by appearance.
    pub fn from_string_ids(
        buffers: &mut [EdgeBuffer],
        mut names: Vec<Vec<u8>>,
        is_mostly_numeric: bool,
        order: Option<Order>,
    ) -> Self {
        // ASCII ids that start with a letter need no normalization.
        let is_ascii_word = |name: &Vec<u8>| name[0].is_ascii_alphabetic() && name.is_ascii();
        if order != Some(Order::Ids) && !holds_for_any(&names, |name| !is_ascii_word(name)) {
            return Self { count: names.len(), ids: Ids::Names(names), ordering: None, merge_note: None };
        }
        let keys = compute_keys(&names, is_mostly_numeric);
        let mut by_appearance: Vec<u32> = (0..names.len() as u32).collect();
        let is_any_normalized = map_indices(keys.len(), |index| keys[index] != names[index].as_slice()).contains(&true);
        let merge_note =
            if is_any_normalized { merge_equivalent_ids(buffers, &mut by_appearance, &keys, &names) } else { None };

        let are_integers = !holds_for_any(&keys, |key| parse_integer_id(key).is_none());
        let order = order.unwrap_or(if are_integers { Order::Ids } else { Order::Appearance });
        let (name_indices, ordering) = if are_integers || order == Order::Ids {
            let mut by_id = by_appearance.clone();
            sort_by_id(&mut by_id, &keys, are_integers);
            let (name_indices, ordering) = apply_order(buffers, by_appearance, by_id, order);
            (name_indices, Some(ordering))
        } else {
            renumber_ids(buffers, &mut [], &by_appearance);
            (by_appearance, None)
        };

        let indices = || name_indices.iter().map(|&index| index as usize);
        let ids = match indices().map(|index| parse_small_id(&keys[index]).map(|id| id as u32)).collect() {
            Some(numbers) => Ids::Numbers(numbers),
            None if are_integers => Ids::Names(indices().map(|index| keys[index].to_vec()).collect()),
            None => Ids::Names(indices().map(|index| std::mem::take(&mut names[index])).collect()),
        };
        Self { count: name_indices.len(), ids, ordering, merge_note }
    }

    /// Returns the role of each vertex in the edges of `buffers`.
    pub fn find_endpoint_roles(&self, buffers: &[EdgeBuffer]) -> Vec<EndpointRole> {
        let mut roles = vec![EndpointRole::default(); self.count];
        for &[u, v] in buffers.iter().flat_map(|buffer| &buffer.endpoints) {
            roles[u as usize].is_source = true;
            roles[v as usize].is_target = true;
        }
        roles
    }

    /// Makes the sources the first side of a bipartite graph and the targets the second, and renumbers the endpoints in
    /// `buffers`. An id that occurs in both columns becomes two vertices.
    pub fn into_bipartite(self, buffers: &mut [EdgeBuffer], side_names: [String; 2]) -> Self {
        let roles = self.find_endpoint_roles(buffers);
        let sources = || (0..self.count).filter(|&vertex| roles[vertex].is_source);
        let targets = || (0..self.count).filter(|&vertex| roles[vertex].is_target);
        let source_count = sources().count();
        let mut source_indices = vec![0; self.count];
        for (new_index, vertex) in (0..).zip(sources()) {
            source_indices[vertex] = new_index;
        }
        let mut target_indices = vec![0; self.count];
        for (new_index, vertex) in (source_count as u32..).zip(targets()) {
            target_indices[vertex] = new_index;
        }
        for buffer in buffers {
            for [u, v] in &mut buffer.endpoints {
                *u = source_indices[*u as usize];
                *v = target_indices[*v as usize];
            }
            buffer.self_loop_count = 0;
        }
        let side_ids = [self.ids.select_rows(sources()), self.ids.select_rows(targets())];
        Self {
            count: source_count + targets().count(),
            ids: Ids::Sides(Box::new(Sides { names: side_names, ids: side_ids, split: source_count })),
            ordering: None,
            merge_note: self.merge_note,
        }
    }
}

/// Returns the key by which each of `names` is compared. It is the normalized id, unless that could merge distinct ids.
fn compute_keys(names: &[Vec<u8>], is_mostly_numeric: bool) -> Vec<Cow<'_, [u8]>> {
    // If there is an id such as `1.234`, then `1.000` may mean one thousand.
    let has_thousands_separators =
        holds_for_any(names, |name| could_be_grouped(name, b'.') && !name.ends_with(b".000"));
    // Among text ids, `1E2` is more likely a well of a microplate or a hash than a number.
    let is_alphanumeric_code = |name: &[u8]| !is_mostly_numeric && name.iter().all(u8::is_ascii_alphanumeric);
    let is_verbatim =
        |name: &[u8]| is_alphanumeric_code(name) || (has_thousands_separators && parse_number(name).is_some());
    map_indices(names.len(), |index| {
        let name = &names[index];
        if is_verbatim(name) { name.into() } else { normalize_id(name) }
    })
}

/// Merges the `names` that have equal `keys`. It replaces each endpoint in `buffers` by the first index with the same
/// key, and removes the other indices from `by_appearance`. Returns a note with an example if any were merged.
fn merge_equivalent_ids(
    buffers: &mut [EdgeBuffer],
    by_appearance: &mut Vec<u32>,
    keys: &[Cow<'_, [u8]>],
    names: &[Vec<u8>],
) -> Option<Message> {
    let mut first_indices = HashMap::default();
    let mut representatives = vec![0; keys.len()];
    let mut first_duplicate = None;
    by_appearance.retain(|&index| {
        let representative = *first_indices.entry(&keys[index as usize]).or_insert(index);
        representatives[index as usize] = representative;
        if representative != index {
            first_duplicate.get_or_insert(index as usize);
        }
        representative == index
    });
    buffers.iter_mut().for_each_parallel(|buffer| buffer.map_endpoints(|index| representatives[index as usize]));
    let duplicate = first_duplicate?;
    Some(message!(
        "ids that are different notations of one number or name, such as {} and {}, are one vertex",
        quote_text(&names[representatives[duplicate] as usize]),
        quote_text(&names[duplicate])
    ))
}
