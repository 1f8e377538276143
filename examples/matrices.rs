//! Partitions a graph given as a `sprs` matrix, and processes its spectral embedding with `faer`.
//!
//!     cargo run --release --example matrices

use tightcut::{Graph, Settings, sprs};

/// Number of vertices of the path graph.
const VERTEX_COUNT: usize = 30;

fn main() -> tightcut::Result<()> {
    // A path graph in which every tenth edge has a low weight.
    let mut adjacency = sprs::TriMat::new((VERTEX_COUNT, VERTEX_COUNT));
    for vertex in 1..VERTEX_COUNT {
        let weight = if vertex % 10 == 0 { 0.1 } else { 1.0 };
        adjacency.add_triplet(vertex - 1, vertex, weight);
    }
    let graph = Graph::from_sparse(adjacency.to_csr::<usize>().view())?;
    let solution = tightcut::solve(&graph, &Settings { keep_embedding: true, ..Settings::new(3) })?;
    println!("labels {:?}", solution.labels);
    if let Some(embedding) = &solution.embedding {
        // Column 0 is the constant eigenvector.
        let coordinates = embedding.matrix().subcols(1, 2);
        let distance = (coordinates.row(0) - coordinates.row(VERTEX_COUNT - 1)).norm_l2();
        println!("distance between the endpoints in the embedding: {distance:.3}");
    }
    Ok(())
}
