//! The small files of `/proc` and `/sys`.

use std::fs::{self, File};
use std::io::Read;
use std::str::FromStr;

/// The trimmed start of a file. One short read gives all of a sysfs attribute, and makes the kernel
/// describe only the first CPUs in `/proc/cpuinfo`.
pub fn text(path: &str) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).trim().to_owned())
}

pub fn number<N: FromStr>(path: &str) -> Option<N> {
    text(path)?.parse().ok()
}

/// Sorted; none if the directory cannot be read.
pub fn entries(path: &str) -> Vec<String> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    names
}
