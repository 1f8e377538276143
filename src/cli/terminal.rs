//! Terminal I/O: the result on standard output, notes and the progress bar on standard error, and Ctrl-C handling.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::args::Cli;
use super::error::EXIT_INTERRUPTED;
use super::flags::format_flag;
use tightcut_model::control::{Observer, Stage};
use tightcut_model::error::{Error, Result};
use tightcut_model::message::Message;

/// Number of progress bar steps in one stage.
const PROGRESS_STEP_COUNT: u64 = 1000;

/// Whether the process has received Ctrl-C since [`install_interrupt_handler`].
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// After this call, the first Ctrl-C cancels the run, and the second terminates the process.
pub(super) fn install_interrupt_handler() {
    static INSTALL_ONCE: Once = Once::new();
    INSTALL_ONCE.call_once(|| {
        // If the handler cannot be installed, Ctrl-C still terminates the process.
        let _ = ctrlc::set_handler(|| {
            if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(EXIT_INTERRUPTED.into())
            }
        });
    });
}

/// Replaces each control character by U+FFFD, so that text from a user's file cannot send escape sequences.
pub(super) fn sanitize_text(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// The output streams of a command. As an [`Observer`], it shows progress and cancels the run on Ctrl-C.
pub(super) struct Terminal {
    /// Whether the result is printed as JSON.
    is_json: bool,
    /// Whether notes are suppressed.
    is_quiet: bool,
    /// Whether an output file is written to standard output, so that the summary must go to standard error.
    is_standard_output_reserved: AtomicBool,
    /// Hidden with `--quiet` or `--verbose`, or if standard error is not a terminal.
    progress_bar: ProgressBar,
    /// The stage that the progress bar shows.
    current_stage: Mutex<Option<Stage>>,
}

impl Terminal {
    pub(super) fn new(cli: &Cli) -> Self {
        let progress_bar =
            if cli.quiet || cli.verbose > 0 { ProgressBar::hidden() } else { ProgressBar::new(PROGRESS_STEP_COUNT) };
        progress_bar.set_style(
            ProgressStyle::with_template("{msg:16} {bar:30} {elapsed} {prefix}")
                .unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        Self {
            is_json: cli.json,
            is_quiet: cli.quiet,
            is_standard_output_reserved: AtomicBool::new(false),
            progress_bar,
            current_stage: Mutex::new(None),
        }
    }

    pub(super) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Reserves standard output for an output file. The summary then goes to standard error.
    pub(super) fn reserve_standard_output(&self) {
        self.is_standard_output_reserved.store(true, Ordering::Relaxed);
    }

    pub(super) fn clear_progress_bar(&self) {
        self.progress_bar.finish_and_clear();
    }

    pub(super) fn print_notes<'a>(&self, notes: impl IntoIterator<Item = &'a Message>) {
        if self.is_quiet {
            return;
        }
        for note in notes {
            let text = sanitize_text(&note.worded(format_flag));
            let _ = self.progress_bar.suspend(|| writeln!(std::io::stderr(), "note: {text}"));
        }
    }

    /// Calls `write` with standard output, or with standard error if standard output is reserved.
    /// A broken pipe, such as from `| head`, is not an error.
    pub(super) fn write_output(&self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        let result = self.progress_bar.suspend(|| {
            if self.is_standard_output_reserved.load(Ordering::Relaxed) {
                write(&mut std::io::stderr())
            } else {
                write(&mut std::io::stdout())
            }
        });
        match result {
            Err(source) if source.kind() != ErrorKind::BrokenPipe => {
                Err(Error::Io { file: "standard output".into(), source })
            }
            _ => Ok(()),
        }
    }

    /// Prints `json` with `--json`, and `text` otherwise.
    pub(super) fn print_result(&self, json: &serde_json::Value, text: &str) -> Result<()> {
        self.clear_progress_bar();
        self.write_output(|writer| if self.is_json { writeln!(writer, "{json:#}") } else { writeln!(writer, "{text}") })
    }
}

impl Observer for Terminal {
    fn progress(&self, stage: Stage, completed_fraction: f64) {
        if self.progress_bar.is_hidden() {
            return;
        }
        let is_new_stage = self.current_stage.lock().is_ok_and(|mut current| current.replace(stage) != Some(stage));
        if is_new_stage {
            self.progress_bar.set_message(stage.to_string().replace('_', " "));
            self.progress_bar.set_prefix("");
            self.progress_bar.reset_eta();
        }
        self.progress_bar.set_position((PROGRESS_STEP_COUNT as f64 * completed_fraction) as u64);
    }

    fn gap(&self, gap: f64) {
        let gap_percent = 100.0 * gap.max(0.0);
        let remaining_time = HumanDuration(self.progress_bar.eta());
        self.progress_bar.set_prefix(format!("gap {gap_percent:.1}%, up to {remaining_time:#} left"));
    }

    fn cancelled(&self) -> bool {
        is_interrupted()
    }
}
