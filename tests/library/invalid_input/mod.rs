//! Invalid arguments and inconsistent public fields give an error or a documented result, and never an undocumented
//! panic.

mod dataset;
mod files;
mod generators;
mod neighbors;
#[cfg(feature = "report")]
mod report;
mod results;

use tightcut::Dataset;
use tightcut::io::Ids;
use tightcut::points::{GraphSettings, Points};

/// The points 0, 1, …, `point_count` − 1 on a line.
fn create_collinear_points(point_count: usize) -> Points {
    Points::new((0..point_count).map(|index| index as f64).collect(), 1).unwrap()
}

/// A dataset of 6 points in the plane, of which 4 are distinct.
fn create_merged_dataset() -> Dataset {
    let values = [0.0, 0.0, 1.0, 5.0, 6.0, 6.0].into_iter().flat_map(|x| [x, x]).collect();
    Dataset::from_points(Points::new(values, 2).unwrap(), &GraphSettings::default()).unwrap()
}

fn create_ids(count: u32) -> Ids {
    Ids::Numbers((0..count).collect())
}
