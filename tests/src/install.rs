//! The installed copy under test.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `PS_TEST_PREFIX`, or else a debug build that is installed on first use.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        std::env::var_os("PS_TEST_PREFIX").map_or_else(install_debug_build, PathBuf::from)
    });
    &PREFIX
}

fn install_debug_build() -> PathBuf {
    let prefix = project_root().join("target/installed/debug");
    std::fs::create_dir_all(&prefix).unwrap();
    let lock = File::create(prefix.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut install = installer(&project_root().join("scripts/install.sh"));
    let output = install.arg("--debug").arg(&prefix).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    prefix
}

pub(crate) fn installer(script: &Path) -> Command {
    let mut install = Command::new(script);
    // Cargo's variables for this package would make it rebuild the dependencies that watch them.
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("CARGO_PKG_") || name == "CARGO_MANIFEST_DIR" {
            install.env_remove(name);
        }
    }
    install
}
