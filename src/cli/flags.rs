//! The command-line flag for each parameter that a library message can refer to.

use tightcut_model::message::{Mention, Parameter};

/// Formats a parameter and its optional value as a command-line option, such as `--effort strong`.
pub(super) fn format_flag(mention: &Mention) -> String {
    let flag = match mention.parameter {
        Parameter::K => "-k".into(),
        Parameter::Kind => "--input".into(),
        parameter => format!("--{}", parameter.name().replace('_', "-")),
    };
    match &mention.value {
        Some(value) => format!("{flag} {value}"),
        None => flag,
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use strum::VariantArray;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn format_flag_for_each_parameter_returns_an_option_of_cut() {
        let mut command = Cli::command();
        // This propagates the global options to the subcommands.
        command.build();
        let help = command.find_subcommand_mut("cut").unwrap().render_long_help().to_string();
        for &parameter in Parameter::VARIANTS {
            let flag = format_flag(&Mention { parameter, value: None });
            assert!(help.lines().any(|line| line.split_whitespace().take(2).any(|word| word == flag)), "{flag}");
        }
    }
}
