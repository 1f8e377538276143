//! The C library. It validates and converts arguments, calls the solver, and keeps panics from crossing into C.
//!
//! The headers in `include/` document each function.

#![expect(unsafe_code, reason = "it borrows the arrays of C callers")]

mod arguments;
mod error;
mod memory;
mod metis;
mod native;
mod threads;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
