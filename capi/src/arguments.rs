//! Validates the arguments of a call from C, and borrows its arrays as slices.

use crate::error::{CallError, Result};

/// Converts the argument `name` to a count, which must be at least `min` and fit in an `i32`.
pub(crate) fn validate_count(name: &str, value: impl Into<i64>, min: i64) -> Result<usize> {
    let value = value.into();
    if !(min..=i32::MAX.into()).contains(&value) {
        let message = format!("invalid {name} {value}: expected an integer in [{min}, {}]", i32::MAX);
        return Err(CallError::invalid_input(message));
    }
    Ok(value as usize)
}

fn create_null_error(name: &str) -> CallError {
    CallError::invalid_input(format!("invalid {name}: expected a pointer that is not NULL"))
}

/// Borrows the array at `pointer`, or returns `None` for NULL.
///
/// # Safety
///
/// `pointer` must be NULL, or point to `length` values that are not modified while they are borrowed.
pub(crate) unsafe fn borrow_optional<'a, T>(pointer: *const T, length: usize) -> Option<&'a [T]> {
    if pointer.is_null() {
        return None;
    }
    // SAFETY: `pointer` is not NULL, and the caller guarantees the rest.
    Some(unsafe { std::slice::from_raw_parts(pointer, length) })
}

/// Borrows the array `name`, which may be NULL only if `length` is 0.
///
/// # Safety
///
/// As for [`borrow_optional`].
pub(crate) unsafe fn borrow_required<'a, T>(name: &str, pointer: *const T, length: usize) -> Result<&'a [T]> {
    // SAFETY: guaranteed by the caller.
    match unsafe { borrow_optional(pointer, length) } {
        Some(values) => Ok(values),
        None if length == 0 => Ok(&[]),
        None => Err(create_null_error(name)),
    }
}

/// Fills the output array `name` with `initial_value`, and borrows it. It may be NULL only if `length` is 0.
///
/// # Safety
///
/// `pointer` must be NULL, or be valid for writing `length` values that nothing else accesses while they are borrowed.
pub(crate) unsafe fn borrow_output<'a, T: Copy>(
    name: &str,
    pointer: *mut T,
    length: usize,
    initial_value: T,
) -> Result<&'a mut [T]> {
    if pointer.is_null() {
        return if length == 0 { Ok(&mut []) } else { Err(create_null_error(name)) };
    }
    // SAFETY: the caller guarantees that the memory is writable. Each value is initialized before it is borrowed.
    unsafe {
        for index in 0..length {
            pointer.add(index).write(initial_value);
        }
        Ok(std::slice::from_raw_parts_mut(pointer, length))
    }
}

/// The structure of a graph in CSR format.
pub(crate) struct CsrArrays<'a, I> {
    /// The start of each vertex's neighbors, followed by the end of the last vertex's.
    pub(crate) offsets: &'a [I],
    /// The neighbors of all vertices.
    pub(crate) neighbors: &'a [I],
}

/// Borrows the CSR arrays of a graph whose indices start at `index_base`, and validates the offsets.
///
/// # Safety
///
/// As for [`borrow_optional`], with `vertex_count + 1` offsets and as many neighbors as the last offset implies.
pub(crate) unsafe fn borrow_csr<'a, I: Copy + Into<i64>>(
    offsets: *const I,
    neighbors: *const I,
    vertex_count: usize,
    index_base: i64,
) -> Result<CsrArrays<'a, I>> {
    // SAFETY: guaranteed by the caller.
    let offsets = unsafe { borrow_required("array of offsets", offsets, vertex_count + 1) }?;
    if offsets[0].into() != index_base || !offsets.is_sorted_by_key(|&offset| offset.into()) {
        let message = format!("invalid offsets: expected non-decreasing values that start with {index_base}");
        return Err(CallError::invalid_input(message));
    }
    let arc_count = validate_count("number of neighbours", offsets[vertex_count].into() - index_base, 0)?;
    // SAFETY: guaranteed by the caller.
    let neighbors = unsafe { borrow_required("array of neighbours", neighbors, arc_count) }?;
    Ok(CsrArrays { offsets, neighbors })
}

/// Splits a row-major matrix into its columns, and applies `convert` to each value.
pub(crate) fn split_columns<T: Copy>(values: &[T], column_count: usize, convert: impl Fn(T) -> f64) -> Vec<Vec<f64>> {
    let collect_column =
        |column: usize| values.iter().skip(column).step_by(column_count).map(|&value| convert(value)).collect();
    (0..column_count).map(collect_column).collect()
}
