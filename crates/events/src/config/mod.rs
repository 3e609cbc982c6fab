//! PerfSuite's configuration files: `ps_hwpc_eventlist` and `ps_hwpc_profile`.

mod parse;
mod stock;
mod write;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use perfsuite_format::{Class, Domain};

pub use stock::stock_names;
pub use write::to_xml;

use crate::{Host, Plan, Selection};

/// The longest stock list takes 2 KB.
pub const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file, or the name of the stock list.
    pub source: PathBuf,
    pub class: Class,
    pub domain: Option<Domain>,
    /// It asks for samples of one event, not for counts.
    pub profile: bool,
    pub events: Vec<ConfigEvent>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigEvent {
    pub name: String,
    pub threshold: Option<u64>,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, cause } = self;
        match line {
            Some(line) => write!(f, "{}:{line}: {cause}", file.display()),
            None => write!(f, "{}: {cause}", file.display()),
        }
    }
}

impl std::error::Error for ConfigError {}

/// Reads the file `name`, or the stock list of that name if there is no such file.
pub fn load(name: &Path, stock_only: bool) -> Result<Config, ConfigError> {
    let error = |cause| ConfigError { file: name.to_owned(), line: None, cause };
    let lists = || stock_names().collect::<Vec<_>>().join(", ");
    // A directory called `cache` or `flops` must not hide the list.
    let is_file = || name.metadata().is_ok_and(|found| !found.is_dir());
    if let Some(text) = stock::find(name).filter(|_| stock_only || !is_file()) {
        return parse::parse(name, text);
    }
    if stock_only {
        return Err(error(format!("there is no such stock list; they are {}", lists())));
    }
    let mut bytes = Vec::new();
    let read = File::open(name).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|cause| error(format!("{cause}; the stock lists are {}", lists())))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(error("it is too large for a configuration, whose limit is 1 MiB".to_owned()));
    }
    // All that has meaning is ASCII, so an 8-bit encoding can only garble comments.
    parse::parse(name, &encoding_rs::UTF_8.decode(&bytes).0)
}

impl Config {
    /// The events to count or sample: none for the classes `null`, `itimer` and `profil`.
    pub fn names(&self) -> Vec<String> {
        let counted = matches!(self.class, Class::Papi | Class::Perfmon);
        self.events.iter().filter(|_| counted).map(|event| event.name.clone()).collect()
    }

    /// `domain` is the one in force: the caller weighs [`Config::domain`] against its options.
    pub fn plan(&self, domain: Domain, host: &Host) -> Result<Plan, ConfigError> {
        crate::plan(&Selection::Named(self.names()), domain, host).map_err(|error| {
            let event = self.events.iter().find(|event| Some(&*event.name) == error.name());
            let line = event.map(|event| event.line);
            ConfigError { file: self.source.clone(), line, cause: error.to_string() }
        })
    }
}
