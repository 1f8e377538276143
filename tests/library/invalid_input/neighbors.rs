//! Invalid nearest-neighbor lists and invalid arguments of the sharded search.

use tightcut::points::shards::{self, Neighbours, Plan};
use tightcut::points::{Connect, GraphSettings, Kernel, Points, gallery as point_generators};
use tightcut::{Building, Dataset, Result};

use crate::assert_error;

/// The lists of the `list_length` nearest neighbors of each of the points 0, 1, …, `point_count` − 1 on a line.
fn create_neighbor_lists(point_count: u32, list_length: usize) -> Neighbours {
    let mut indices = Vec::new();
    let mut squared_distances = Vec::new();
    for point in 0..point_count {
        let mut others: Vec<u32> = (0..point_count).filter(|&other| other != point).collect();
        others.sort_by_key(|other| other.abs_diff(point));
        indices.extend(&others[..list_length]);
        squared_distances.extend(others[..list_length].iter().map(|other| f64::from(other.abs_diff(point).pow(2))));
    }
    Neighbours::from_lists(&indices, &squared_distances, list_length, point_count as usize).unwrap()
}

fn build_from_lists(lists: Neighbours, point_count: u32, settings: &GraphSettings) -> Result<Dataset> {
    let fetch_points = |indices: &[u32]| Points::new(indices.iter().map(|&index| f64::from(index)).collect(), 1);
    Dataset::from_neighbours(lists, (0..point_count).collect(), &fetch_points, &Building::new(settings))
}

#[test]
fn from_neighbours_with_short_lists_builds_a_graph() {
    let rules = [Connect::Neighbours, Connect::Mutual, Connect::Shared];
    for (list_length, connect) in (1..7).flat_map(|length| rules.map(|connect| (length, connect))) {
        for kernel in [Kernel::Auto, Kernel::Gaussian, Kernel::Unit] {
            let settings = GraphSettings { connect, kernel, ..GraphSettings::default() };
            let graph = build_from_lists(create_neighbor_lists(30, list_length), 30, &settings).unwrap().graph;
            assert_eq!(graph.vertex_count(), 30);
            assert_eq!(graph.isolated_count(), 0);
        }
    }
}

#[test]
fn from_neighbours_with_fewer_neighbors_than_requested_returns_error() {
    let settings = GraphSettings { neighbours: 10, ..GraphSettings::default() };
    assert_error(
        build_from_lists(create_neighbor_lists(30, 8), 30, &settings),
        "invalid `neighbours` 10: expected at most 8",
    );
}

#[test]
fn from_neighbours_with_all_other_points_accepts_any_neighbor_count() {
    let settings = GraphSettings { neighbours: 10, ..GraphSettings::default() };
    assert_eq!(build_from_lists(create_neighbor_lists(4, 3), 4, &settings).unwrap().graph.edge_count(), 6);
}

#[test]
fn from_neighbours_with_index_beyond_the_lists_returns_error() {
    let lists = Neighbours::from_lists(&[1, 7], &[1.0, 1.0], 1, 8).unwrap();
    assert_error(build_from_lists(lists, 2, &GraphSettings::default()), "invalid neighbour index 7");
}

#[test]
fn from_neighbours_without_lists_returns_error() {
    let lists = Neighbours::from_lists(&[], &[], 3, 0).unwrap();
    assert_error(build_from_lists(lists, 0, &GraphSettings::default()), "invalid neighbours with 0 lists");
}

#[test]
fn from_neighbours_with_only_padding_links_all_points() {
    let lists = Neighbours::from_lists(&Vec::from_iter(0..20), &[f64::INFINITY; 20], 1, 20).unwrap();
    assert_eq!(build_from_lists(lists, 20, &GraphSettings::default()).unwrap().graph.component_count(), 1);
}

#[test]
fn from_lists_with_zero_count_returns_error() {
    assert_error(Neighbours::from_lists(&[], &[], 0, 2), "invalid count 0");
}

#[test]
fn from_lists_with_different_lengths_returns_error() {
    assert_error(Neighbours::from_lists(&[1, 0], &[1.0], 1, 2), "invalid lengths 2 of indices and 1 of squares");
}

#[test]
fn from_lists_with_index_out_of_range_returns_error() {
    assert_error(Neighbours::from_lists(&[1, 2], &[1.0; 2], 1, 2), "invalid neighbour index 2");
}

#[test]
fn from_lists_with_nan_distance_returns_error() {
    assert_error(Neighbours::from_lists(&[1, 0], &[1.0, f64::NAN], 1, 2), "invalid squared distance NaN");
}

#[test]
fn vote_with_too_few_labels_ignores_unlabeled_neighbors() {
    let lists = Neighbours::from_lists(&[2, 0, 1, 2], &[1.0, 4.0, 1.0, 4.0], 2, 3).unwrap();
    assert_eq!(lists.vote(&[5]), [5, -1]);
}

#[test]
fn in_shard_with_repeated_cell_returns_error() {
    let points = point_generators::moons(10, 0.1, 8, 0.5, 0).0;
    let probes = vec![vec![1, 1]; 10];
    assert_error(Neighbours::in_shard(&points, &points, Some((&[5, 10], &probes)), 2), "invalid cell 1");
}

#[test]
fn cell_centres_with_sparse_sample_matches_dense_sample() {
    let sparse = Points::from_sparse(3, 2, [(0, 0, 1.0), (2, 1, 4.0)].into_iter()).unwrap();
    let dense = Points::new(vec![1.0, 0.0, 0.0, 0.0, 0.0, 4.0], 2).unwrap();
    assert_eq!(shards::cell_centres(&sparse, 2), shards::cell_centres(&dense, 2));
}

#[test]
fn probe_count_with_huge_rank_returns_none() {
    for rank in [usize::MAX / 2, usize::MAX] {
        assert_eq!(shards::probe_count(vec![rank], 100), None);
    }
}

#[test]
fn plan_with_huge_dimension_uses_approximate_search() {
    assert!(Plan::new(100, usize::MAX, &GraphSettings::default()).unwrap().sample > 0);
}
