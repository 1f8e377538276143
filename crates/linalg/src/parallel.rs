//! Parallel loops over coarse tasks.
//!
//! Each use of a rayon iterator compiles its own copy of the scheduler, which was about a third of the machine code of
//! the numerical crates. These functions pass the task to one copy as a trait object. That costs a lock and an indirect
//! call for each item, so an item should be a chunk of work and not a single element.

use std::sync::Mutex;

use rayon::prelude::*;

/// Number of consecutive indices in one task of [`map_indices`].
const INDICES_PER_TASK: usize = 1024;

/// Runs one parallel task for each item of a sequential iterator.
pub trait ParallelTasks: Iterator<Item: Send> + Sized {
    /// Calls `task` with each item.
    fn for_each_parallel(self, task: impl Fn(Self::Item) + Sync) {
        let items: Vec<_> = self.map(|item| Mutex::new(Some(item))).collect();
        run_indexed(items.len(), &|index| task(take_value(&items[index])));
    }

    /// Calls `task` with each item, and returns the results in the order of the items.
    fn map_parallel<T: Send>(self, task: impl Fn(Self::Item) -> T + Sync) -> Vec<T> {
        let items: Vec<_> = self.map(|item| Mutex::new(Some(item))).collect();
        collect_indexed(items.len(), &|index| task(take_value(&items[index])))
    }
}

impl<I: Iterator<Item: Send>> ParallelTasks for I {}

/// Returns `compute(index)` for each index below `count`, in order. Suitable for inexpensive elements.
pub fn map_indices<T: Send>(count: usize, compute: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let chunks = collect_indexed(count.div_ceil(INDICES_PER_TASK), &|task| {
        (task * INDICES_PER_TASK..count.min((task + 1) * INDICES_PER_TASK)).map(&compute).collect::<Vec<T>>()
    });
    let mut results = Vec::with_capacity(count);
    for mut chunk in chunks {
        results.append(&mut chunk);
    }
    results
}

/// Whether `predicate` holds for any of `items`. Suitable for inexpensive elements.
pub fn holds_for_any<T: Sync>(items: &[T], predicate: impl Fn(&T) -> bool + Sync) -> bool {
    items.chunks(INDICES_PER_TASK).map_parallel(|chunk| chunk.iter().any(&predicate)).contains(&true)
}

/// Runs `first` and `second`, in parallel if a thread is idle.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let mut first = Some(first);
    let mut second = Some(second);
    let mut first_result = None;
    let mut second_result = None;
    join_dyn(&mut || first_result = first.take().map(|run| run()), &mut || {
        second_result = second.take().map(|run| run());
    });
    first_result.zip(second_result).expect("both closures have run")
}

fn take_value<T>(slot: &Mutex<Option<T>>) -> T {
    slot.lock().expect("no task runs under the lock").take().expect("each slot is filled, and taken once")
}

fn collect_indexed<T: Send>(count: usize, task: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    let results: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
    run_indexed(count, &|index| {
        let result = task(index);
        *results[index].lock().expect("no task runs under the lock") = Some(result);
    });
    results.iter().map(take_value).collect()
}

#[inline(never)]
fn run_indexed(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(task);
}

#[inline(never)]
fn join_dyn(first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
    rayon::join(first, second);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_parallel_returns_results_in_item_order() {
        assert_eq!((0..500).map_parallel(|item| 2 * item), Vec::from_iter((0..1000).step_by(2)));
    }

    #[test]
    fn map_indices_at_task_boundaries_covers_each_index() {
        for count in [0, 1, INDICES_PER_TASK, INDICES_PER_TASK + 1] {
            assert_eq!(map_indices(count, |index| index), Vec::from_iter(0..count));
        }
    }
}
