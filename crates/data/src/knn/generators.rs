//! Synthetic point sets with their true class labels. The same `seed` gives the same points.
//!
//! `n` is the number of points, and 0 counts as 1. `noise` is the standard deviation of the Gaussian noise on each
//! coordinate, and is clamped to ±10⁹⁸. `first_class_fraction` is clamped to [0, 1]. NaN counts as 0 for both.
//!
//! # Panics
//!
//! Each function panics if `n` is above `u32::MAX`, or if the coordinates exceed the capacity of a `Vec`.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::point_set::Points;
use tightcut_model::graph::MAX_WEIGHT;
use tightcut_model::random::create_rng;

/// Maximum standard deviation of the noise. It keeps the coordinates within the range of [`Points`].
const MAX_NOISE: f64 = MAX_WEIGHT / 100.0;
/// The id of the random stream of all generators.
const STREAM_ID: u64 = 0x9a11e;

/// A mixture of classes, each of which is a plane curve with Gaussian noise.
struct Mixture {
    /// Number of classes.
    class_count: usize,
    /// The fraction of the points that are in class 0. The other classes have equal fractions of the remainder.
    first_class_fraction: f64,
    /// Number of coordinates. All except the first two are only noise.
    dimension: usize,
    /// The standard deviation of the noise on each coordinate.
    noise: f64,
    /// Returns the point at the parameter `t` in [0, 1] on the curve of `class`.
    evaluate_curve: fn(class: i32, t: f64) -> [f64; 2],
}

impl Mixture {
    /// Returns `n` points with uniformly distributed curve parameters, sorted by class, and their classes.
    fn sample_points(&self, n: usize, seed: u64) -> (Points, Vec<i32>) {
        assert!(n <= u32::MAX as usize, "invalid n {n}: expected at most {}", u32::MAX);
        let n = n.max(1);
        let noise = if self.noise.is_nan() { 0.0 } else { self.noise.clamp(-MAX_NOISE, MAX_NOISE) };
        let first_class_size = ((self.first_class_fraction * n as f64).round() as usize).min(n);
        let assign_class = |row: usize| {
            if row < first_class_size {
                0
            } else {
                1 + (row - first_class_size) * (self.class_count - 1) / (n - first_class_size)
            }
        };
        let true_labels: Vec<i32> = (0..n).map(|row| assign_class(row) as i32).collect();
        let mut rng = create_rng(seed, STREAM_ID);
        let mut values = Vec::with_capacity(n.saturating_mul(self.dimension));
        for &class in &true_labels {
            let curve_point = (self.evaluate_curve)(class, rng.random());
            for column in 0..self.dimension {
                let mean = curve_point.get(column).unwrap_or(&0.0);
                values.push(mean + noise * rng.sample::<f64, _>(StandardNormal));
            }
        }
        let points = Points::new(values, self.dimension).expect("n is at least 1, and the noise is finite");
        (points, true_labels)
    }
}

fn evaluate_moon(class: i32, t: f64) -> [f64; 2] {
    let (sin, cos) = (PI * t).sin_cos();
    if class == 0 { [cos, sin] } else { [1.0 - cos, 0.5 - sin] }
}

fn evaluate_ring(class: i32, t: f64) -> [f64; 2] {
    let (sin, cos) = (TAU * t).sin_cos();
    let radius = f64::from(class + 1);
    [radius * cos, radius * sin]
}

fn get_square_corner(class: i32, _t: f64) -> [f64; 2] {
    [f64::from(class % 2 * 2), f64::from(class / 2 * 2)]
}

/// Generates two interlocking half circles of radius 1, in the first two of `dimension` coordinates. The first half
/// circle has the fraction `first_class_fraction` of the points. A `dimension` below 2 counts as 2.
pub fn moons(n: usize, noise: f64, dimension: usize, first_class_fraction: f64, seed: u64) -> (Points, Vec<i32>) {
    Mixture { class_count: 2, first_class_fraction, dimension: dimension.max(2), noise, evaluate_curve: evaluate_moon }
        .sample_points(n, seed)
}

/// Generates four Gaussians at the corners of a square with side length 2. The first has the fraction
/// `first_class_fraction` of the points, and the others have equal fractions of the remainder.
pub fn gaussians(n: usize, noise: f64, first_class_fraction: f64, seed: u64) -> (Points, Vec<i32>) {
    Mixture { class_count: 4, first_class_fraction, dimension: 2, noise, evaluate_curve: get_square_corner }
        .sample_points(n, seed)
}

/// Generates three concentric rings with the radii 1, 2 and 3. Each has a third of the points.
pub fn rings(n: usize, noise: f64, seed: u64) -> (Points, Vec<i32>) {
    Mixture { class_count: 3, first_class_fraction: 1.0 / 3.0, dimension: 2, noise, evaluate_curve: evaluate_ring }
        .sample_points(n, seed)
}

/// Calls `generate_view` with two different seeds, so that the curve parameters and the noise of the views are
/// independent.
fn generate_two_views(seed: u64, generate_view: impl Fn(u64) -> (Points, Vec<i32>)) -> ([Points; 2], Vec<i32>) {
    let (first_view, true_labels) = generate_view(seed);
    let (second_view, _) = generate_view(!seed);
    ([first_view, second_view], true_labels)
}

/// Generates two views of three [`rings`], which are conditionally independent given the class.
pub fn ring_views(n: usize, noise: f64, seed: u64) -> ([Points; 2], Vec<i32>) {
    generate_two_views(seed, |seed| rings(n, noise, seed))
}

/// Generates two views of two [`moons`], which are conditionally independent given the class.
pub fn moon_views(n: usize, noise: f64, seed: u64) -> ([Points; 2], Vec<i32>) {
    generate_two_views(seed, |seed| moons(n, noise, 2, 0.5, seed))
}
