//! Maximum-weight bipartite matching, where the weight of a (row, column) pair is its number of occurrences in a list.
//!
//! This is the Hungarian method by shortest augmenting paths, over only the pairs that occur. A pair costs minus its
//! weight. For each row, Dijkstra's algorithm on the reduced costs stops at the first unmatched column that it settles.
//!
//! The dense implementation in the crate `pathfinding` took 6 s for 2,000 clusters of 5 vertices each.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The partner of an unmatched row or column.
const UNMATCHED: usize = usize::MAX;

/// An alternating path from the start row to a column. The derived order is that of the search: by length, and among
/// paths of equal length first those to an unmatched column, since such a path ends the search.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AlternatingPath {
    /// The sum of the reduced costs.
    length: i64,
    /// Whether `column` is matched.
    is_matched: bool,
    /// The column at which the path ends.
    column: usize,
    /// The row from which `column` is reached.
    row: usize,
    /// The cost of the pair (`row`, `column`).
    cost: i64,
}

/// Matches each row to a distinct column, so that the number of `pairs` in the matching is maximal. Returns that number
/// and the column of each row. It requires `row_count <= column_count`.
pub fn find_max_weight_matching(
    row_count: usize,
    column_count: usize,
    pairs: impl Iterator<Item = (usize, usize)>,
) -> (i64, Vec<usize>) {
    let costs = build_cost_lists(row_count, column_count, pairs);
    let extended_column_count = column_count + row_count;
    let mut column_of_row = vec![UNMATCHED; row_count];
    let mut row_of_column = vec![UNMATCHED; extended_column_count];
    let mut potentials = vec![0; extended_column_count];
    // For each row, the cost of its pair in the matching.
    let mut matched_costs = vec![0; row_count];
    // For each column that the current search has settled, the previous row on its path and the cost of that pair.
    let mut predecessors: Vec<Option<(usize, i64)>> = vec![None; extended_column_count];
    for start_row in 0..row_count {
        let mut heap = BinaryHeap::new();
        let mut settled_columns = Vec::new();
        let mut row = start_row;
        // The length of the path to `row`, plus the row's term in the reduced cost of each of its pairs.
        let mut row_offset = 0;
        let augmenting_path = loop {
            heap.extend(costs[row].iter().map(|&(column, cost)| {
                let length = row_offset + cost + potentials[column];
                Reverse(AlternatingPath { length, is_matched: row_of_column[column] != UNMATCHED, column, row, cost })
            }));
            let Reverse(path) = std::iter::from_fn(|| heap.pop())
                .find(|Reverse(path)| predecessors[path.column].is_none())
                .expect("the dummy column of the start row is unmatched");
            predecessors[path.column] = Some((path.row, path.cost));
            settled_columns.push((path.column, path.length));
            if !path.is_matched {
                break path;
            }
            row = row_of_column[path.column];
            row_offset = path.length - matched_costs[row] - potentials[path.column];
        };
        // The augmentation ends at the start row, whose previous column `UNMATCHED` is out of range.
        let mut column = augmenting_path.column;
        while let Some(&Some((row, cost))) = predecessors.get(column) {
            row_of_column[column] = row;
            matched_costs[row] = cost;
            column = std::mem::replace(&mut column_of_row[row], column);
        }
        for (column, distance) in settled_columns {
            potentials[column] += augmenting_path.length - distance;
            predecessors[column] = None;
        }
    }
    let mut unmatched_columns = (0..column_count).filter(|&column| row_of_column[column] == UNMATCHED);
    for column in &mut column_of_row {
        let is_dummy = *column >= column_count;
        if is_dummy {
            *column = unmatched_columns.next().expect("row_count is at most column_count");
        }
    }
    (-matched_costs.iter().sum::<i64>(), column_of_row)
}

/// The `(column, cost)` entries of each row. Each row also gets the dummy column `column_count + row` at cost 0, which
/// represents leaving it unmatched.
fn build_cost_lists(
    row_count: usize,
    column_count: usize,
    pairs: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<(usize, i64)>> {
    let mut pairs: Vec<(usize, usize)> = pairs.collect();
    pairs.sort_unstable();
    let mut costs: Vec<Vec<(usize, i64)>> = (0..row_count).map(|row| vec![(column_count + row, 0)]).collect();
    for occurrences in pairs.chunk_by(|a, b| a == b) {
        let (row, column) = occurrences[0];
        costs[row].push((column, -(occurrences.len() as i64)));
    }
    costs
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::create_rng;

    const COLUMN_COUNT: usize = 7;

    /// The maximum weight of a matching of the rows of `weights` to the columns outside the bit set `used_columns`.
    fn compute_optimum(weights: &[[i64; COLUMN_COUNT]], used_columns: u32) -> i64 {
        let Some((row, remaining_rows)) = weights.split_first() else { return 0 };
        (0..COLUMN_COUNT)
            .filter(|column| used_columns >> column & 1 == 0)
            .map(|column| row[column] + compute_optimum(remaining_rows, used_columns | 1 << column))
            .max()
            .unwrap_or(0)
    }

    #[test]
    fn matching_of_random_pairs_equals_enumerated_optimum() {
        let mut rng = create_rng(0, 0);
        for trial in 0..600 {
            let row_count = 1 + trial % COLUMN_COUNT;
            let pairs: Vec<_> =
                (0..trial / 5).map(|_| (rng.random_range(0..row_count), rng.random_range(0..COLUMN_COUNT))).collect();
            let mut weights = vec![[0; COLUMN_COUNT]; row_count];
            for &(row, column) in &pairs {
                weights[row][column] += 1;
            }
            let (total_weight, columns) = find_max_weight_matching(row_count, COLUMN_COUNT, pairs.into_iter());
            assert_eq!(total_weight, compute_optimum(&weights, 0));
            assert_eq!(total_weight, columns.iter().zip(&weights).map(|(&column, row)| row[column]).sum::<i64>());
            let used_columns = columns.iter().fold(0u32, |used_columns, column| used_columns | 1 << column);
            assert_eq!(used_columns.count_ones() as usize, row_count);
        }
    }
}
