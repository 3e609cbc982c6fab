//! `psprocess`: turns measurements into reports.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use perfsuite_report::{load, render};

#[derive(Debug, clap::Parser)]
#[command(name = "psprocess", version, about = "Reports on the files that psrun writes")]
pub struct Arguments {
    /// Reports, or directories of them
    #[arg(required = true, value_name = "FILE|DIR")]
    pub paths: Vec<PathBuf>,
    /// Everything, as JSON
    #[arg(long, required = true)]
    pub json: bool,
    /// The run to report, if the files hold several; by default the newest
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let mut loaded = load::load(&arguments.paths);
    loaded.failures.iter().for_each(|failure| eprintln!("psprocess: {failure}"));
    loaded.warnings.iter().for_each(|warning| eprintln!("psprocess: warning: {warning}"));
    let mut report = || -> Result<(), Box<dyn std::error::Error>> {
        let job = loaded.take_job(arguments.run.as_deref())?;
        for other in &loaded.runs.0 {
            eprintln!("psprocess: left out another run: --run {}", other.id);
        }
        let mut out = BufWriter::new(std::io::stdout().lock());
        render::json::write(&mut out, &job)?;
        Ok(out.flush()?)
    };
    let result = report().inspect_err(|error| eprintln!("psprocess: {error}"));
    if result.is_ok() && loaded.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
