//! The command-line interface. This is the only module that prints.
//!
//! Each subcommand has a module with its arguments and a `run_*` function.

mod args;
mod compare;
mod cut;
mod error;
mod experiment;
mod flags;
mod generate;
mod graph;
mod huge_pages;
mod input_args;
mod job;
mod load;
mod logging;
mod man_page;
mod outputs;
mod predict;
mod score;
mod solver_args;
mod summary;
mod terminal;
mod value_parsers;
mod verify;

use std::ffi::OsString;
use std::io::Write;

use clap::CommandFactory;

use args::{Cli, Command};
use error::{CommandError, CommandResult, EXIT_INTERRUPTED, EXIT_SUCCESS};
use terminal::Terminal;

/// Runs the command and returns its exit status.
///
/// `get_arguments` returns the command line, including the program name. It is a function so that it can run after
/// transparent huge pages have been disabled.
pub fn main(get_arguments: impl FnOnce() -> Vec<OsString>) -> u8 {
    let arguments = huge_pages::configure_huge_pages(get_arguments);
    let cli = match Cli::parse_arguments(arguments) {
        Ok(cli) => cli,
        Err(usage_error) => {
            let _ = usage_error.print();
            return usage_error.exit_code() as u8;
        }
    };
    logging::configure_logging(cli.verbose);
    let terminal = Terminal::new(&cli);
    let result = tightcut_solver::with_threads(cli.threads, || Ok(run_command(&cli.command, &terminal)))
        .map_err(CommandError::from)
        .flatten();
    terminal.clear_progress_bar();
    match result {
        Ok(()) if terminal::is_interrupted() => EXIT_INTERRUPTED,
        Ok(()) => EXIT_SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {}", terminal::sanitize_text(&error.to_string()));
            error.exit_status()
        }
    }
}

fn run_command(command: &Command, terminal: &Terminal) -> CommandResult {
    match command {
        Command::Cut(args) => cut::run_cut(args, terminal)?,
        Command::Score(args) => score::run_score(args, terminal)?,
        Command::Compare(args) => compare::run_compare(args, terminal)?,
        Command::Predict(args) => predict::run_predict(args, terminal)?,
        Command::Verify(args) => verify::run_verify(args, terminal)?,
        Command::Graph(args) => graph::run_graph(args, terminal)?,
        Command::Generate(args) => generate::run_generate(args, terminal)?,
        Command::Experiment(args) => experiment::run_experiment(args, terminal)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "tightcut", &mut script);
            terminal.write_output(|writer| writer.write_all(&script))?;
        }
        Command::Man => terminal.write_output(man_page::write_man_page)?,
    }
    Ok(())
}
