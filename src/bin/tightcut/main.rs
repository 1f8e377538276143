//! The `tightcut` binary. The implementation is in the library's `cli` module, so that the Python package can run it
//! too.

/// The solver allocates and frees large buffers frequently, and mimalloc keeps their pages mapped between uses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tightcut::cli::main(|| std::env::args_os().collect()).into()
}
