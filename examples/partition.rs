//! Balanced k-way partitioning: minimizes the edge cut for k = 8, with at most 3% imbalance.
//!
//!     cargo run --release --example partition [GRAPH_FILE]

use tightcut::{Bound, Objective, Settings, SizeLimits};

fn main() -> tightcut::Result<()> {
    let graph = match std::env::args_os().nth(1) {
        Some(path) => tightcut::io::read_graph(path)?,
        None => tightcut::graph::gallery::grid(&[120, 60]),
    };
    let limits = SizeLimits { balance: Some(0.03), ..SizeLimits::default() };
    let settings = Settings { objective: Objective::EdgeCut, limits, bound: Bound::None, ..Settings::new(8) };
    let solution = tightcut::solve(&graph, &settings)?;
    println!("edge cut {}, imbalance {:.1}%", solution.cut, 100.0 * solution.imbalance());
    Ok(())
}
