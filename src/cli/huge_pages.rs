//! Enables transparent huge pages only for large inputs.
//!
//! On a virtual machine, allocating huge pages can take longer than partitioning a small graph.

use std::ffi::OsString;

/// Disables transparent huge pages and returns the result of `get_arguments`, which thus allocates on regular pages.
/// Restores the previous setting if an argument is the path of a large file.
#[cfg(target_os = "linux")]
pub(super) fn configure_huge_pages(get_arguments: impl FnOnce() -> Vec<OsString>) -> Vec<OsString> {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

    /// File size in bytes above which huge pages are used.
    const LARGE_FILE_BYTES: u64 = 32 << 20;

    let was_disabled = transparent_huge_pages_are_disabled().unwrap_or(true);
    let _ = disable_transparent_huge_pages(true);
    let arguments = get_arguments();
    let is_large_file = |path| std::fs::metadata(path).is_ok_and(|metadata| metadata.len() > LARGE_FILE_BYTES);
    if arguments.iter().skip(1).any(is_large_file) {
        let _ = disable_transparent_huge_pages(was_disabled);
    }
    arguments
}

/// Returns the result of `get_arguments`. Only Linux has transparent huge pages.
#[cfg(not(target_os = "linux"))]
pub(super) fn configure_huge_pages(get_arguments: impl FnOnce() -> Vec<OsString>) -> Vec<OsString> {
    get_arguments()
}
