//! A random small graph with a random combination of options.

use std::ops::{Range, RangeInclusive};

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use strum::VariantArray;
use tightcut::{Bound, Effort, Graph, Method, Objective, Settings, Size, SizeLimits};

/// Maximum number of vertices, which keeps the enumeration of all partitions fast.
const MAX_VERTEX_COUNT: usize = 8;

/// The input of one run.
#[derive(Debug)]
pub struct Case {
    /// The endpoints and the weight of each edge, listed once, and of each self-loop.
    pub edges: Vec<(usize, usize, f64)>,
    /// The size of each vertex.
    pub sizes: Vec<f64>,
    /// The settings, whose seed is also the seed of the case.
    pub settings: Settings,
    /// The range of k, if the case is a sweep.
    pub range: Option<RangeInclusive<usize>>,
}

impl Case {
    pub fn generate(seed: u64) -> Self {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let n = rng.random_range(1..=MAX_VERTEX_COUNT).max(rng.random_range(1..=MAX_VERTEX_COUNT));
        let objective =
            if rng.random_bool(0.35) { Objective::Modularity } else { *Objective::VARIANTS.choose(rng).unwrap() };
        let k = rng.random_range(1..=n.min(4)).max(rng.random_range(1..=n.min(3)));
        let (given_k, range) = match rng.random_range(0..4) {
            0 => (0, None),
            1 => (0, Some(k..=k + rng.random_range(1..=3))),
            _ => (k, None),
        };
        let sizes = generate_sizes(n, objective.uses_degrees() || objective == Objective::EdgeCut, rng);
        let mut limits = generate_limits(sizes.iter().sum::<f64>(), k, rng);
        if objective == Objective::EdgeCut && !limits.any() {
            limits.balance = Some(0.25);
        }
        let settings = Settings {
            objective,
            resolution: (objective == Objective::Modularity && rng.random()).then(|| rng.random_range(0.2..3.0)),
            limits,
            targets: if given_k > 0 && rng.random_bool(0.25) { generate_targets(k, rng) } else { Vec::new() },
            fixed: rng
                .random_bool(0.3)
                .then(|| (0..n).map(|_| rng.random_range(-2 * k as i32..k as i32).max(-1)).collect()),
            // A negative end gives an empty range, so most cases have no initial partition.
            init: (0..rng.random_range(-4..=2)).map(|_| generate_labels(n, k, rng)).collect(),
            connected: rng.random_bool(0.25),
            method: if rng.random_bool(0.7) { Method::Auto } else { *Method::VARIANTS.choose(rng).unwrap() },
            effort: if rng.random_bool(0.1) { Effort::Default } else { Effort::Fast },
            bound: if rng.random_bool(0.1) { Bound::Spectral } else { Bound::Tight },
            gap: *[0.001, 0.001, 0.1].choose(rng).unwrap(),
            keep_certificate: true,
            skip_exact_methods: rng.random_bool(0.7),
            seed,
            ..Settings::new(given_k)
        };
        Self { edges: generate_edges(n, rng), sizes, settings, range }
    }

    pub fn build_graph(&self) -> Graph {
        let mut graph = Graph::from_edges(self.sizes.len(), self.edges.iter().copied()).unwrap();
        graph.set_sizes(self.sizes.clone()).unwrap();
        graph
    }
}

fn generate_edges(n: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<(usize, usize, f64)> {
    let edge_probability = rng.random_range(0.15..0.8);
    let self_loop_probability = *[0.0, 0.0, 0.3, 1.0].choose(rng).unwrap();
    let isolated_probability = *[0.0, 0.0, 0.25].choose(rng).unwrap();
    let is_isolated: Vec<bool> = (0..n).map(|_| rng.random_bool(isolated_probability)).collect();
    let is_weighted: bool = rng.random();
    let mut edges = Vec::new();
    for (u, v) in (0..n).flat_map(|u| (0..=u).map(move |v| (u, v))) {
        let probability = if u == v {
            self_loop_probability
        } else if is_isolated[u] || is_isolated[v] {
            0.0
        } else {
            edge_probability
        };
        if rng.random_bool(probability) {
            edges.push((u, v, if is_weighted { 10f64.powf(rng.random_range(-2.0..1.0)) } else { 1.0 }));
        }
    }
    edges
}

fn generate_sizes(n: usize, allows_zero: bool, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let unit = *[1.0, 1.0, 0.25].choose(rng).unwrap();
    let min_multiple: u8 = if allows_zero { 0 } else { 1 };
    let mut sizes = vec![1.0; n];
    if rng.random() {
        // The first size stays 1, so that the total size is positive.
        sizes[1..].fill_with(|| unit * f64::from(rng.random_range(min_multiple..=5)));
    }
    sizes
}

fn generate_limits(total_size: f64, k: usize, rng: &mut Xoshiro256PlusPlus) -> SizeLimits {
    let mut generate_size = |factors: Range<f64>| {
        let fraction = rng.random_range(factors) / k as f64;
        let is_absolute: bool = rng.random();
        let size = if is_absolute {
            Size::Absolute((fraction * total_size).ceil())
        } else {
            Size::Percent((100.0 * fraction).round())
        };
        rng.random_bool(0.3).then_some(size)
    };
    let min = generate_size(0.2..1.0);
    let max = generate_size(0.9..1.8);
    SizeLimits { min, max, balance: rng.random_bool(0.25).then(|| *[0.0, 0.1, 0.5].choose(rng).unwrap()) }
}

/// `k` positive multiples of 1/20 that sum to 1.
fn generate_targets(k: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let mut counts = vec![1u8; k];
    while counts.iter().sum::<u8>() < 20 {
        counts[rng.random_range(0..k).min(rng.random_range(0..k))] += 1;
    }
    counts.into_iter().map(|count| f64::from(count) / 20.0).collect()
}

/// Labels for `n` vertices, with `k` non-empty clusters.
fn generate_labels(n: usize, k: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<i32> {
    let mut labels: Vec<i32> = (0..n).map(|v| if v < k { v } else { rng.random_range(0..k) } as i32).collect();
    labels.shuffle(rng);
    labels
}
