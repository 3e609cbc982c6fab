//! What an event's name means.

mod breakpoint;
pub mod kernel;
mod resolve;
mod suggest;
pub mod sysfs;

pub(crate) use resolve::{Meaning, Resolver, Source};
pub use suggest::nearest;

/// Splits `A,B,pmu/x=1,y=2/` at the commas between events.
pub fn split_list(list: &str) -> Vec<String> {
    let mut names = Vec::new();
    let (mut start, mut slashes) = (0, 0);
    for (at, mark) in list.match_indices([',', '/']).chain([(list.len(), "")]) {
        // A breakpoint's slash comes before its length, and opens nothing.
        if mark == "/" || mark == "," && slashes == 1 {
            slashes +=
                usize::from(mark == "/" && !list[start..at].trim_start().starts_with("mem:"));
            continue;
        }
        let name = list[start..at].trim();
        names.extend((!name.is_empty()).then(|| name.to_owned()));
        (start, slashes) = (at + 1, 0);
    }
    names
}

/// Decimal, or hexadecimal after `0x`.
pub(crate) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
