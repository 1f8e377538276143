//! The `man` subcommand.

use std::io::Write;

use clap::CommandFactory;

use super::args::Cli;

/// Writes a single man page in roff format, with a section for the options of each subcommand.
pub(super) fn write_man_page(writer: &mut dyn Write) -> std::io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(writer)?;
    page.render_name_section(writer)?;
    page.render_synopsis_section(writer)?;
    page.render_description_section(writer)?;
    for subcommand in command.get_subcommands() {
        writeln!(writer, ".SH \"TIGHTCUT {}\"", subcommand.get_name().to_uppercase())?;
        writeln!(writer, "{}", subcommand.get_about().unwrap_or_default())?;
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
        // The option headings become subsections (.SS) of the subcommand's section (.SH).
        writer.write_all(String::from_utf8_lossy(&options).replace(".SH ", ".SS ").as_bytes())?;
    }
    Ok(())
}
