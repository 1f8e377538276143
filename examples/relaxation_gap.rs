//! Prints each lower bound as a fraction of the cut, for square grids of increasing size.
//!
//!     cargo run --release --example relaxation_gap

use tightcut::{Settings, graph::gallery};

fn main() -> tightcut::Result<()> {
    println!("side  NCut     spectral  tightened");
    for side_length in [8, 16, 32, 64] {
        let solution = tightcut::solve(&gallery::grid(&[side_length, side_length]), &Settings::new(4))?;
        let spectral_fraction = solution.spectral_bound.unwrap_or(0.0) / solution.cut;
        let tightened_fraction = solution.tightened_bound.unwrap_or(0.0) / solution.cut;
        println!("{side_length:4}  {:.5}  {spectral_fraction:8.3}  {tightened_fraction:9.3}", solution.cut);
    }
    Ok(())
}
