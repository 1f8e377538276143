//! A sparse accumulator of edge weights by cluster.

use tightcut_linalg::{Csr, allocate_zeros};

/// Sums positive weights by key. Iterating and clearing take time proportional to the number of keys in use.
#[derive(Clone, Debug)]
pub struct DenseRatingMap {
    /// The sum for each key, which is 0 for an unused key.
    sums: Vec<f64>,
    /// `used_keys[..used_count]` has the keys in use, in order of first insertion. An insertion always writes the next
    /// slot, to avoid a branch, so there is one more slot than there are keys.
    used_keys: Vec<u32>,
    /// The number of keys in use.
    used_count: usize,
}

impl DenseRatingMap {
    /// An empty map for the keys `0..key_count`.
    pub fn new(key_count: usize) -> Self {
        Self { sums: allocate_zeros(key_count), used_keys: vec![0; key_count + 1], used_count: 0 }
    }

    /// Adds the weight of each entry in `row` of `adjacency` to the key `get_key(column)`.
    #[inline(always)]
    pub fn add_row(&mut self, adjacency: &Csr<f64>, row: usize, get_key: impl Fn(usize) -> u32) {
        let mut used_count = self.used_count;
        // Branch-free hot loop.
        for (column, weight) in adjacency.row(row) {
            let key = get_key(column);
            let sum = &mut self.sums[key as usize];
            self.used_keys[used_count] = key;
            used_count += usize::from(*sum == 0.0 && weight > 0.0);
            *sum += weight;
        }
        self.used_count = used_count;
    }

    /// Adds a positive `weight` to `key`, without a branch.
    pub fn add(&mut self, key: u32, weight: f64) {
        self.used_keys[self.used_count] = key;
        self.used_count += usize::from(self.sums[key as usize] == 0.0);
        self.sums[key as usize] += weight;
    }

    /// The sum for `key`, or 0 if it is unused.
    #[inline(always)]
    pub fn get(&self, key: usize) -> f64 {
        self.sums[key]
    }

    /// The keys in use with their sums, in order of first insertion.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.used_keys[..self.used_count].iter().map(|&key| (key as usize, self.sums[key as usize]))
    }

    /// Calls `visit(key, sum)` for each key in use, and clears the map.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, f64)) {
        for &key in &self.used_keys[..self.used_count] {
            visit(key as usize, std::mem::take(&mut self.sums[key as usize]));
        }
        self.used_count = 0;
    }
}
