//! The lists of `xml/pshwpc`, compiled in so that a launcher works when copied alone.

use std::path::Path;

macro_rules! lists {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../../xml/pshwpc/", $name, ".xml")))),+]
    };
}

const LISTS: &[(&str, &str)] = lists![
    "flops",
    "cache",
    "branch",
    "tlb",
    "stalls",
    "papi_sandybridge",
    "papi_profile_cycles",
    "itimer",
    "null"
];

pub fn stock_names() -> impl Iterator<Item = &'static str> {
    LISTS.iter().map(|(name, _)| *name)
}

pub(super) fn find(name: &Path) -> Option<&'static str> {
    let name = name.to_str()?;
    let name = name.strip_suffix(".xml").unwrap_or(name);
    LISTS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}
