//! Finds the files that a command line means.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use perfsuite_format::read::{self, Problem};

#[derive(Debug, thiserror::Error)]
#[error("{}: {error}", path.display())]
pub struct Failure {
    pub path: PathBuf,
    pub error: read::Error,
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: Arc<Path>,
    /// The user named it, rather than its directory.
    pub named: bool,
}

#[derive(Debug, Default)]
pub struct Files {
    pub found: Vec<File>,
    pub failures: Vec<Failure>,
}

impl Files {
    /// A directory stands for the `.xml` files in it, apart from hidden ones.
    pub fn find(paths: &[PathBuf]) -> Self {
        let mut files = Self::default();
        for path in paths {
            // Sparing a look at each of 100,000 files; reading one that is a directory tells.
            if is_xml(path) && paths.len() > 100 || !path.is_dir() {
                files.found.push(File { path: path.as_path().into(), named: true });
            } else if let Err(error) = files.add_directory(path) {
                files.failures.push(Failure { path: path.clone(), error });
            }
        }
        files
    }

    fn add_directory(&mut self, directory: &Path) -> read::Result<()> {
        let mut paths: Vec<_> =
            fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.retain(|path| is_xml(path) && !is_hidden(path));
        if paths.is_empty() {
            return Err(Problem::Invalid("the directory holds no .xml files".into()).into());
        }
        paths.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        self.found.extend(paths.into_iter().map(|path| File { path: path.into(), named: false }));
        Ok(())
    }
}

impl File {
    /// Results often share their directory with event lists and other programs' XML.
    pub fn may_be_passed_over(&self, error: &read::Error) -> bool {
        !self.named && matches!(*error.problem, Problem::Foreign { .. })
    }
}

fn is_xml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
