//! The log of `--verbose`: one line on standard error for each `tracing` span when it closes, with its duration.

use std::sync::OnceLock;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Registry, fmt, reload};

/// The prefix of the tracing targets of this project's crates. Dependencies are not logged, because kiddo emits a trace
/// event for each k-d tree node that it visits.
const TARGET_PREFIX: &str = "tightcut";

type FilterHandle = reload::Handle<Targets, Registry>;

/// Replaces the filter of the installed subscriber. Empty until the first run with `--verbose`.
static FILTER_HANDLE: OnceLock<FilterHandle> = OnceLock::new();

/// Sets the log level from `verbosity`, the number of `--verbose` flags.
///
/// A process can install only one global subscriber, but the Python package may run the command several times. The
/// first verbose run therefore installs the subscriber, and every later run sets its level.
pub(super) fn configure_logging(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::OFF,
        1 => LevelFilter::INFO,
        2 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    if level == LevelFilter::OFF && FILTER_HANDLE.get().is_none() {
        return;
    }
    let filter = Targets::new().with_target(TARGET_PREFIX, level);
    // This fails only if the host program has installed its own subscriber, which then stays in effect.
    let _ = FILTER_HANDLE.get_or_init(install_subscriber).reload(filter);
}

fn install_subscriber() -> FilterHandle {
    let (filter_layer, filter_handle) = reload::Layer::new(Targets::new());
    let format_layer = fmt::layer()
        .with_writer(std::io::stderr)
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(fmt::time::uptime())
        .with_target(false);
    let _ = tracing_subscriber::registry().with(filter_layer).with(format_layer).try_init();
    filter_handle
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn configure_logging_called_repeatedly_applies_each_level() {
        for (verbosity, expected) in
            [(1, LevelFilter::INFO), (3, LevelFilter::TRACE), (2, LevelFilter::DEBUG), (0, LevelFilter::OFF)]
        {
            configure_logging(verbosity);
            assert_eq!(LevelFilter::current(), expected);
        }
    }
}
