//! A max-priority queue of vertices, in which a new key for a vertex replaces its old one.

use std::collections::BinaryHeap;

/// After a refill with n entries and n / `SORT_DIVISOR` pops, the remaining entries are sorted. That costs far less
/// than popping them from the heap.
const SORT_DIVISOR: usize = 16;
/// The bits of an entry that hold an index. The other bits hold the key.
const INDEX_MASK: u64 = u32::MAX as u64;

/// Packs the upper 32 bits of `key` and the 32-bit `index` into an integer that sorts by key and then by index.
#[inline(always)]
pub(crate) fn encode_entry(key: f64, index: usize) -> u64 {
    // Adding 0 turns −0 into +0.
    let bits = (key + 0.0).to_bits();
    (bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)) & !INDEX_MASK | index as u64
}

/// The key that [`encode_entry`] was given, truncated to its upper 32 bits.
pub(crate) fn decode_key(entry: u64) -> f64 {
    f64::from_bits((entry ^ ((!entry as i64 >> 63) as u64 | 1 << 63)) & !INDEX_MASK)
}

/// The index that [`encode_entry`] was given.
#[inline(always)]
pub(crate) fn decode_index(entry: u64) -> usize {
    (entry & INDEX_MASK) as usize
}

/// Among equal keys, the most recently pushed vertex is popped first, which keeps a sequence of moves local.
pub(crate) struct VertexQueue {
    /// The encoded key and push index of each entry.
    heap: BinaryHeap<u64>,
    /// The entries that were moved out of the heap, in ascending order.
    sorted_entries: Vec<u64>,
    /// The number of pops until the heap is moved to `sorted_entries`.
    pops_until_sort: usize,
    /// The vertex of each push.
    pushed_vertices: Vec<u32>,
    /// The index of the latest push of each vertex. Its earlier entries are stale.
    latest_pushes: Vec<u32>,
}

impl VertexQueue {
    pub(crate) fn new(vertex_count: usize) -> Self {
        Self {
            heap: BinaryHeap::new(),
            sorted_entries: Vec::new(),
            pops_until_sort: usize::MAX,
            pushed_vertices: Vec::new(),
            latest_pushes: vec![0; vertex_count],
        }
    }

    pub(crate) fn clear(&mut self) {
        self.heap.clear();
        self.sorted_entries.clear();
        self.pops_until_sort = usize::MAX;
        self.pushed_vertices.clear();
    }

    /// Replaces all entries by the (vertex, key) pairs of `items`, in linear time.
    pub(crate) fn refill(&mut self, items: impl Iterator<Item = (usize, f64)>) {
        self.clear();
        let mut entries = std::mem::take(&mut self.heap).into_vec();
        items.for_each(|(vertex, key)| entries.push(self.register_push(vertex, key)));
        self.pops_until_sort = entries.len() / SORT_DIVISOR;
        self.heap = entries.into();
    }

    #[cold]
    fn sort_entries(&mut self) {
        self.sorted_entries.extend(self.heap.drain());
        self.sorted_entries.sort_unstable();
        self.pops_until_sort = usize::MAX;
    }

    /// Makes the earlier entries of `vertex` stale, and returns its new entry.
    #[inline(always)]
    fn register_push(&mut self, vertex: usize, key: f64) -> u64 {
        let push_index = self.pushed_vertices.len() as u32;
        self.latest_pushes[vertex] = push_index;
        self.pushed_vertices.push(vertex as u32);
        encode_entry(key, push_index as usize)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, vertex: usize, key: f64) {
        let entry = self.register_push(vertex, key);
        self.heap.push(entry);
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<usize> {
        if self.pops_until_sort == 0 {
            self.sort_entries();
        }
        self.pops_until_sort -= 1;
        loop {
            let heap_top = self.heap.peek().copied();
            let entry = self.sorted_entries.pop_if(|last| Some(*last) > heap_top).or_else(|| self.heap.pop())?;
            let push_index = decode_index(entry);
            let vertex = self.pushed_vertices[push_index] as usize;
            if self.latest_pushes[vertex] as usize == push_index {
                return Some(vertex);
            }
        }
    }

    /// Whether no entry, stale ones included, has a higher key than `key`.
    #[inline(always)]
    pub(crate) fn is_highest_key(&self, key: f64) -> bool {
        let top = self.heap.peek().max(self.sorted_entries.last());
        top.is_none_or(|&top| encode_entry(key, INDEX_MASK as usize) >= top)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A queue of the vertices below 50, each with its index as its key, whose entries have been sorted.
    fn create_sorted_queue() -> VertexQueue {
        let mut queue = VertexQueue::new(100);
        queue.refill((0..100).map(|vertex| (vertex, vertex as f64)));
        assert!((50..100).rev().all(|vertex| queue.pop() == Some(vertex)));
        queue
    }

    #[test]
    fn highest_key_test_after_sort_sees_sorted_entries() {
        let queue = create_sorted_queue();
        assert!(queue.is_highest_key(49.0));
        assert!(!queue.is_highest_key(48.5));
    }

    #[test]
    fn push_after_sort_keeps_pop_order() {
        let mut queue = create_sorted_queue();
        queue.push(49, 1.5);
        queue.push(99, 47.0);
        let expected = [48, 99].into_iter().chain((2..48).rev()).chain([49, 1, 0]);
        assert!(std::iter::from_fn(|| queue.pop()).eq(expected));
    }
}
