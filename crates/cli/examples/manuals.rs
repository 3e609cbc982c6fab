//! Writes man pages and shell completions under a `share` directory. `scripts/install.sh` runs it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use perfsuite_format::settings::Mode;
use perfsuite_rs::{pscheck, psinv, psprocess, psrun};

fn main() -> io::Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).expect("usage: manuals SHARE"));
    let directory = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    let commands = [
        psrun::command(Mode::Psrun),
        psrun::command(Mode::Preload),
        psprocess::Arguments::command(),
        psinv::Arguments::command(),
        pscheck::Arguments::command(),
    ];
    let names = commands.each_ref().map(|command| command.get_name().to_owned());
    for (command, name) in commands.into_iter().zip(&names) {
        let mut described = command.clone().disable_help_subcommand(true);
        described.build();
        for page in [&described].into_iter().chain(described.get_subcommands()) {
            write_man_page(page, &names, &directory("man/man1")?)?;
        }
        let completions = [
            (Shell::Bash, directory("bash-completion/completions")?.join(name)),
            (Shell::Zsh, directory("zsh/site-functions")?.join(format!("_{name}"))),
            (Shell::Fish, directory("fish/vendor_completions.d")?.join(format!("{name}.fish"))),
        ];
        let mut command = command.mut_args(offer_listed_words);
        for (shell, path) in completions {
            clap_complete::generate(shell, &mut command, name, &mut File::create(path)?);
        }
    }
    Ok(())
}

/// A value that is named like `xml|text` is one of those words.
fn offer_listed_words(argument: Arg) -> Arg {
    let is_list = |name: &&str| name.contains('|') && !name.contains(char::is_uppercase);
    let name = argument.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    match name.map(|name| &*name.leak()).filter(is_list) {
        Some(list) => argument.value_parser(PossibleValuesParser::new(list.split('|'))),
        None => argument,
    }
}

/// The generator's own synopsis leaves out the values of options, and it has no SEE ALSO.
fn write_man_page(command: &Command, all: &[String], directory: &Path) -> io::Result<()> {
    let man = Man::new(command.clone());
    let page = &mut File::create(directory.join(man.get_filename()))?;
    man.render_title(page)?;
    man.render_name_section(page)?;
    let usage = command.clone().render_usage().to_string();
    section("SYNOPSIS", usage.trim_start_matches("Usage: ")).to_writer(page)?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(page)?;
    }
    if let Some(notes) = command.get_after_help() {
        section("NOTES", &notes.to_string()).to_writer(page)?;
    }
    let others = all.iter().filter(|name| *name != command.get_name());
    let others: Vec<_> = others.map(|name| format!("{name}(1)")).collect();
    let manual = "The manual is in share/doc/perfsuite-rs, beside the directory of the commands.";
    section("SEE ALSO", &format!("{}\n\n{manual}", others.join(", "))).to_writer(page)
}

fn section(title: &str, text: &str) -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", [title]).text([roman(text)]);
    roff
}
