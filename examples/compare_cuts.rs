//! Compares spectral clustering with the other methods on two noisy moons, and prints the proved lower bound.
//!
//!     cargo run --release --example compare_cuts

use tightcut::points::{GraphSettings, gallery};
use tightcut::{Agreement, Dataset, Settings};

fn main() -> tightcut::Result<()> {
    let (points, true_classes) = gallery::moons(1000, 0.15, 2, 0.5, 1);
    let dataset = Dataset::from_points(points, &GraphSettings::default())?;
    // No existing partitions to include, one seed per method, and no observer.
    let comparison = dataset.compare(&Settings::new(2), &[], 1, &())?;
    for entry in &comparison.entries {
        let solution = &entry.runs[0];
        let agreement = Agreement::between(&solution.labels, &true_classes)?;
        println!("{:28} NCut {:.5}  NMI {:.3}", entry.name, solution.cut, agreement.nmi);
    }
    println!("No partition has an NCut below {:.5}.", comparison.best.bound().unwrap_or(0.0));
    Ok(())
}
