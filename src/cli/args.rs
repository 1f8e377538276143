//! The global options and the list of subcommands. clap uses the doc comments as help text.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use super::compare::CompareArgs;
use super::cut::CutArgs;
use super::experiment::ExperimentArgs;
use super::generate::GenerateArgs;
use super::graph::GraphArgs;
use super::predict::PredictArgs;
use super::score::ScoreArgs;
use super::verify::VerifyArgs;

/// Balanced graph cuts (NCut, RatioCut, Cheeger) with proved lower bounds
#[derive(Parser)]
#[command(name = "tightcut", bin_name = "tightcut", version)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    /// Print the result as one JSON object on standard output
    #[arg(long, global = true, help_heading = "General")]
    pub(super) json: bool,
    /// Suppress notes and the progress bar
    #[arg(long, short, global = true, help_heading = "General")]
    pub(super) quiet: bool,
    /// Log each stage with its duration on standard error, instead of the progress bar; -vv and -vvv add detail
    #[arg(long, short, global = true, action = ArgAction::Count, conflicts_with = "quiet", help_heading = "General")]
    pub(super) verbose: u8,
    /// Number of threads; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub(super) threads: Option<usize>,
}

impl Cli {
    /// Parses `arguments`, and applies the checks that clap's attributes cannot express.
    pub(super) fn parse_arguments(arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        let cli = Self::try_parse_from(arguments)?;
        // clap misses this conflict if one flag precedes the subcommand and the other follows it.
        if cli.quiet && cli.verbose > 0 {
            let message = "the argument '--quiet' cannot be used with '--verbose...'";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        match &cli.command {
            Command::Score(args) if args.paths.len() < 2 => Err(create_missing_argument_error("score", "LABELS")),
            Command::Verify(args) if args.paths.len() < 2 => {
                Err(create_missing_argument_error("verify", "CERTIFICATE"))
            }
            _ => Ok(cli),
        }
    }
}

fn create_missing_argument_error(subcommand_name: &str, argument_name: &str) -> clap::Error {
    let mut command = Cli::command();
    let subcommand = command.find_subcommand_mut(subcommand_name).expect("the subcommand was just parsed");
    subcommand.error(ErrorKind::MissingRequiredArgument, format!("the required argument <{argument_name}> is missing"))
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Partition a graph or cluster points; report the cut and its spectral and tightened lower bounds
    Cut(CutArgs),
    /// Report the cut and both lower bounds for an existing partition
    Score(ScoreArgs),
    /// Run every method on the same input, and tabulate the results
    Compare(CompareArgs),
    /// Assign new points to the clusters of their nearest labelled neighbours
    Predict(PredictArgs),
    /// Verify a saved certificate, without running the optimiser
    Verify(VerifyArgs),
    /// Print graph statistics; build a graph from points, or convert its format
    Graph(GraphArgs),
    /// Generate a synthetic data set
    Generate(GenerateArgs),
    /// Reproduce an experiment on the relaxation gap
    Experiment(ExperimentArgs),
    /// Print a shell completion script
    Completions {
        /// Shell to generate the script for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}
