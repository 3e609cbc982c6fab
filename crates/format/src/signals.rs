//! Sets of signals, as `-S` names them.

use std::str::FromStr;

/// The signals that can be caught and whose default action ends a process, with their numbers on
/// Linux for x86-64 and aarch64.
const FATAL_SIGNALS: [(&str, i32); 21] = [
    ("HUP", 1),
    ("INT", 2),
    ("QUIT", 3),
    ("ILL", 4),
    ("TRAP", 5),
    ("ABRT", 6),
    ("BUS", 7),
    ("FPE", 8),
    ("USR1", 10),
    ("SEGV", 11),
    ("USR2", 12),
    ("PIPE", 13),
    ("ALRM", 14),
    ("TERM", 15),
    ("XCPU", 24),
    ("XFSZ", 25),
    ("VTALRM", 26),
    ("PROF", 27),
    ("IO", 29),
    ("PWR", 30),
    ("SYS", 31),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalSet(u32);

impl SignalSet {
    pub const NONE: Self = Self(0);

    pub const FATAL: Self = {
        let (mut bits, mut index) = (0, 0);
        while index < FATAL_SIGNALS.len() {
            bits |= 1 << FATAL_SIGNALS[index].1;
            index += 1;
        }
        Self(bits)
    };

    pub fn contains(self, signal: i32) -> bool {
        (1..32).contains(&signal) && self.0 & (1 << signal) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = i32> {
        (1..32).filter(move |&signal| self.contains(signal))
    }
}

impl FromStr for SignalSet {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
        words.try_fold(Self::NONE, |set, word| Ok(Self(set.0 | parse_one(word)?.0)))
    }
}

fn parse_one(word: &str) -> Result<SignalSet, String> {
    let upper = word.to_ascii_uppercase();
    match upper.strip_prefix("SIG").unwrap_or(&upper) {
        "NONE" => Ok(SignalSet::NONE),
        "ALL" => Ok(SignalSet::FATAL),
        "KILL" | "9" => {
            Err("SIGKILL cannot be caught; --supervise records totals despite it".into())
        }
        wanted => FATAL_SIGNALS
            .iter()
            .find(|(name, number)| *name == wanted || wanted.parse() == Ok(*number))
            .map(|(_, number)| SignalSet(1 << number))
            .ok_or_else(|| {
                let names = FATAL_SIGNALS.map(|(name, _)| name).join(", ");
                format!("'{word}' is not a signal that ends a process; expected all, none, {names}")
            }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_mix_in_any_case() {
        let set: SignalSet = "SIGTERM, int,24,".parse().unwrap();
        assert_eq!(set.iter().collect::<Vec<_>>(), [2, 15, 24]);
    }

    #[test]
    fn signals_that_end_nothing_or_cannot_be_caught_are_refused() {
        assert!("CHLD".parse::<SignalSet>().unwrap_err().contains("'CHLD' is not a signal"));
        assert!("9".parse::<SignalSet>().unwrap_err().contains("--supervise"));
    }
}
