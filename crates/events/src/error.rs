//! Why a list of events cannot be planned.

use crate::MAX_COUNTERS;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EventError {
    #[error("unknown event {name:?}; {}", advice(.nearest.as_deref()))]
    Unknown { name: String, nearest: Option<String> },
    #[error("bad event {name:?}: {cause}")]
    Malformed { name: String, cause: String },
    #[error("too many events: a thread can count {MAX_COUNTERS} at most")]
    TooMany,
}

impl EventError {
    /// The event at fault, as it was given.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unknown { name, .. } | Self::Malformed { name, .. } => Some(name),
            Self::TooMany => None,
        }
    }
}

fn advice(nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("did you mean {nearest}? (psinv -p lists events)"),
        None => "psinv -p lists events".to_owned(),
    }
}
