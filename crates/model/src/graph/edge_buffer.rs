//! Lists of directed matrix entries, from which a graph is assembled.

use std::ops::Range;

/// The maximum weight of an edge or a vertex. Sums of squares of such numbers stay finite.
pub const MAX_WEIGHT: f64 = 1e100;
/// Maximum number of entries in a chunk, the unit of parallel work.
const CHUNK_LENGTH: usize = 1 << 19;

/// A list of directed entries, whose weights are validated on insertion.
#[derive(Clone, Debug, Default)]
pub struct EdgeBuffer {
    /// The source and target vertex of each entry.
    pub endpoints: Vec<[u32; 2]>,
    /// The weights of a prefix of the entries. All later entries have weight 1.
    pub(super) weights: Vec<f64>,
    /// The number of entries `(u, u)` with a positive weight. If it is 0, assembly ignores all entries `(u, u)`.
    pub self_loop_count: usize,
}

/// Consecutive entries of an [`EdgeBuffer`].
#[derive(Clone, Copy)]
pub(super) struct EdgeSlice<'a> {
    /// The source and target vertex of each entry.
    pub endpoints: &'a [[u32; 2]],
    /// The weights of a prefix of the entries. All later entries have weight 1.
    weights: &'a [f64],
}

impl EdgeBuffer {
    /// An empty buffer with capacity for `entry_count` entries.
    pub fn with_capacity(entry_count: usize) -> Self {
        Self { endpoints: Vec::with_capacity(entry_count), weights: Vec::new(), self_loop_count: 0 }
    }

    /// Appends the entry `(u, v, weight)`.
    ///
    /// # Errors
    ///
    /// A message without a location if `weight` is not in [0, [`MAX_WEIGHT`]].
    #[inline(always)]
    pub fn push(&mut self, u: usize, v: usize, weight: f64) -> Result<(), String> {
        if weight != 1.0 && !(0.0..=MAX_WEIGHT).contains(&weight) {
            return Err(describe_invalid_weight(weight));
        }
        if u == v && weight > 0.0 {
            self.self_loop_count += 1;
        }
        self.push_unchecked([u as u32, v as u32], weight);
        Ok(())
    }

    /// Appends an entry without validating `weight` or counting a self-loop.
    #[inline(always)]
    pub(super) fn push_unchecked(&mut self, endpoints: [u32; 2], weight: f64) {
        if weight != 1.0 {
            if self.weights.len() < self.endpoints.len() || self.weights.is_empty() {
                self.weights.reserve(self.endpoints.capacity() - self.weights.len());
                self.weights.resize(self.endpoints.len(), 1.0);
            }
            self.weights.push(weight);
        }
        self.endpoints.push(endpoints);
    }

    /// Replaces each endpoint v by `map_vertex(v)`, and recounts the self-loops, since that may create some.
    pub fn map_endpoints(&mut self, map_vertex: impl Fn(u32) -> u32) {
        for endpoint in self.endpoints.as_flattened_mut() {
            *endpoint = map_vertex(*endpoint);
        }
        let entries = self.as_slice();
        let is_self_loop = |&(index, [u, v]): &(usize, &[u32; 2])| u == v && entries.weight(index) > 0.0;
        self.self_loop_count = entries.endpoints.iter().enumerate().filter(is_self_loop).count();
    }

    /// The entries with an index in `range`.
    pub(super) fn slice(&self, range: Range<usize>) -> EdgeSlice<'_> {
        let weight_count = self.weights.len();
        let weights = &self.weights[range.start.min(weight_count)..range.end.min(weight_count)];
        EdgeSlice { endpoints: &self.endpoints[range], weights }
    }

    /// Splits the entries into non-empty chunks for parallel work.
    pub(super) fn split_into_chunks(&self) -> Vec<EdgeSlice<'_>> {
        let entry_count = self.endpoints.len();
        let chunk_starts = (0..entry_count).step_by(CHUNK_LENGTH);
        chunk_starts.map(|start| self.slice(start..entry_count.min(start + CHUNK_LENGTH))).collect()
    }

    pub(super) fn as_slice(&self) -> EdgeSlice<'_> {
        self.slice(0..self.endpoints.len())
    }
}

impl EdgeSlice<'_> {
    #[inline(always)]
    pub fn weight(&self, index: usize) -> f64 {
        self.weights.get(index).copied().unwrap_or(1.0)
    }

    pub fn has_zero_weight(&self) -> bool {
        self.weights.contains(&0.0)
    }

    /// Whether any weight is stored. If none is, all weights are 1.
    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }
}

/// The total number of entries in `slices`.
pub(super) fn count_entries(slices: &[EdgeSlice<'_>]) -> usize {
    slices.iter().map(|slice| slice.endpoints.len()).sum()
}

/// Packs a pair into one integer that sorts like the pair.
#[inline(always)]
pub(super) fn pack_pair([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[cold]
fn describe_invalid_weight(weight: f64) -> String {
    if weight < 0.0 {
        format!("the weight {weight} is negative; weights are similarities, so shift them or set such entries to 0")
    } else if weight.is_finite() {
        format!("the weight {weight:e} is above the limit of {MAX_WEIGHT:e}; scale all weights down")
    } else {
        format!("invalid weight {weight}: expected a finite number; correct or omit the entry")
    }
}
