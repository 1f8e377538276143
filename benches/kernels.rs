//! Criterion benchmarks of the sparse × dense kernel, of each pipeline stage, and of complete runs: `cargo bench`.
//!
//! `bandwidth/product` counts the minimum number of bytes that the kernel must transfer. `bandwidth/triad` is a
//! streaming loop on the same threads. The ratio of their throughputs is the fraction of the memory bandwidth that the
//! kernel reaches.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rayon::prelude::*;
use tightcut::graph::gallery;
use tightcut::points::GraphSettings;
use tightcut::stages::{self, Control, Problem, Variant};
use tightcut::{Bound, Dataset, Effort, Graph, Objective, Settings, SizeLimits};
use tightcut_linalg::{MultiVector, Operator};

/// Number of columns of the dense matrix in the bandwidth benchmarks.
const COLUMN_COUNT: usize = 32;
/// Bytes transferred for each `f32` entry of the dense matrix: the input is read, and the output is read and written.
const BYTES_PER_DENSE_ENTRY: usize = 12;
/// Bytes of the sparse matrix for each edge: a `u32` column index and an `f32` value in each direction.
const BYTES_PER_EDGE: usize = 16;
/// Bytes of the sparse matrix for each vertex: a `u32` row offset.
const BYTES_PER_VERTEX: usize = 4;
/// Number of entries in each parallel task of the streaming loop.
const TRIAD_CHUNK_LENGTH: usize = 1 << 14;
/// Number of samples for the slow benchmarks. This is Criterion's minimum.
const SAMPLE_COUNT: usize = 10;

fn benchmark_bandwidth(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bandwidth");
    let graph = gallery::grid(&[1000, 1000]);
    let entry_count = graph.vertex_count() * COLUMN_COUNT;
    let dense_bytes = BYTES_PER_DENSE_ENTRY * entry_count;

    let source = vec![1f32; entry_count];
    let mut target = vec![1f32; entry_count];
    group.throughput(Throughput::Bytes(dense_bytes as u64));
    group.bench_function("triad", |bencher| bencher.iter(|| add_scaled(&mut target, &source)));

    let matrix = graph.adjacency().map(|_, _, weight| weight as f32);
    let input = MultiVector::from_fn(graph.vertex_count(), COLUMN_COUNT, |_, _| 1.0);
    let mut output = input.clone();
    let sparse_bytes = BYTES_PER_EDGE * graph.edge_count() + BYTES_PER_VERTEX * graph.vertex_count();
    group.throughput(Throughput::Bytes((dense_bytes + sparse_bytes) as u64));
    group.bench_function("product", |bencher| bencher.iter(|| matrix.apply(&input, &mut output)));
}

/// Computes `target += 0.5 * source` in parallel.
fn add_scaled(target: &mut [f32], source: &[f32]) {
    let chunks = target.par_chunks_mut(TRIAD_CHUNK_LENGTH).zip(source.par_chunks(TRIAD_CHUNK_LENGTH));
    chunks.for_each(|(target_chunk, source_chunk)| {
        for (target_entry, source_entry) in target_chunk.iter_mut().zip(source_chunk) {
            *target_entry += 0.5 * source_entry;
        }
    });
}

/// Times each stage for k = 10, on the nearest-neighbour graph of 10,000 points in 30 dimensions.
fn benchmark_stages(criterion: &mut Criterion) {
    let (points, _) = tightcut::points::gallery::moons(10_000, 0.1, 30, 0.5, 0);
    let build_graph = || Dataset::from_points(points.clone(), &GraphSettings::default()).unwrap().graph;
    let graph = build_graph();
    let settings = Settings { effort: Effort::Fast, ..Settings::new(10) };
    let control = Control::default();
    let problem = Problem::new(&graph, &settings).unwrap();
    let embedding = stages::embed(&problem, &settings, &control);
    let partition = stages::round(&problem, &embedding, &settings, &control);

    let mut group = criterion.benchmark_group("stages");
    group.sample_size(SAMPLE_COUNT);
    group.bench_function("neighbours", |bencher| bencher.iter(build_graph));
    group.bench_function("embed", |bencher| bencher.iter(|| stages::embed(&problem, &settings, &control)));
    group.bench_function("round", |bencher| bencher.iter(|| stages::round(&problem, &embedding, &settings, &control)));
    group.bench_function("refine", |bencher| {
        bencher.iter(|| stages::refine(&problem, &embedding, &partition, Variant::Orthogonal, &settings, &control))
    });
    group.bench_function("total variation", |bencher| {
        bencher.iter(|| stages::total_variation(&problem, &embedding, &settings, &control))
    });
    group
        .bench_function("search", |bencher| bencher.iter(|| stages::search(&problem, Vec::new(), &settings, &control)));
    group.bench_function("bound", |bencher| {
        bencher.iter(|| stages::bound(&problem, &embedding, &partition, &settings, &control))
    });
}

/// Times balanced 16-way partitioning of a 200 × 200 grid, at 3% imbalance.
fn benchmark_edge_cut(criterion: &mut Criterion) {
    let graph = gallery::grid(&[200, 200]);
    let limits = SizeLimits { balance: Some(0.03), ..SizeLimits::default() };
    let settings = Settings { objective: Objective::EdgeCut, limits, ..Settings::new(16) };
    benchmark_efforts(criterion, "edge cut", &graph, &settings);
}

/// Times modularity maximization on a planted partition with 20,000 vertices, 40 clusters, a mean degree of about 10,
/// and 30% random edges. The solver selects the number of clusters.
fn benchmark_modularity(criterion: &mut Criterion) {
    let (graph, _) = gallery::planted(20_000, 40, 10, 0.3, 0);
    let settings = Settings { objective: Objective::Modularity, ..Settings::new(0) };
    benchmark_efforts(criterion, "modularity", &graph, &settings);
}

/// Times a complete run without bounds, at the fast and at the default effort. The throughput is in edges per second.
fn benchmark_efforts(criterion: &mut Criterion, group_name: &str, graph: &Graph, settings: &Settings) {
    let mut group = criterion.benchmark_group(group_name);
    group.sample_size(SAMPLE_COUNT).throughput(Throughput::Elements(graph.edge_count() as u64));
    for effort in [Effort::Fast, Effort::Default] {
        let settings = Settings { effort, bound: Bound::None, ..settings.clone() };
        group.bench_function(effort.to_string(), |bencher| bencher.iter(|| tightcut::solve(graph, &settings).unwrap()));
    }
}

criterion_group!(benches, benchmark_bandwidth, benchmark_stages, benchmark_edge_cut, benchmark_modularity);
criterion_main!(benches);
