//! Writes man pages and shell completions under a `share` directory. `scripts/install.sh` runs it.

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use perfsuite_format::settings::Mode;
use perfsuite_rs::{pscheck, psinv, psprocess, psrun};

fn main() -> std::io::Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).expect("usage: manuals SHARE"));
    let directory = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    let commands = [
        psrun::command(Mode::Psrun),
        psrun::command(Mode::Preload),
        psprocess::Arguments::command(),
        psinv::Arguments::command(),
        pscheck::Arguments::command(),
    ];
    for mut command in commands {
        let name = command.get_name().to_owned();
        clap_mangen::generate_to(command.clone(), directory("man/man1")?)?;
        let completions = [
            (Shell::Bash, directory("bash-completion/completions")?.join(&name)),
            (Shell::Zsh, directory("zsh/site-functions")?.join(format!("_{name}"))),
            (Shell::Fish, directory("fish/vendor_completions.d")?.join(format!("{name}.fish"))),
        ];
        for (shell, path) in completions {
            clap_complete::generate(shell, &mut command, &name, &mut fs::File::create(path)?);
        }
    }
    Ok(())
}
