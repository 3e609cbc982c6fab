//! The CPUs that we have presets for.

mod capacity;
mod definitions;
mod design;
mod models;

pub use capacity::Capacity;
pub(crate) use capacity::Demand;
pub use definitions::{Absent, Definitions, Mapping, Operand};
pub use design::Design;
pub use models::{GENERIC, MODELS};

use std::ops::RangeInclusive;

/// Other names that people use for the models.
const ALIASES: [(&str, &str); 9] = [
    ("cascadelake", "skylake"),
    ("clx", "skylake"),
    ("skylakex", "skylake"),
    ("icl", "icelake"),
    ("icelakex", "icelake"),
    ("a57", "cortexa57"),
    ("n1", "neoversen1"),
    ("v1", "neoversev1"),
    ("v2", "neoversev2"),
];

/// What a CPU says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    Intel { family: u32, model: u32 },
    Amd { family: u32, model: u32 },
    Arm { implementer: u32, part: u32 },
    Other,
}

/// A set of identities.
#[derive(Debug)]
enum Matcher {
    /// Models of family 6.
    Intel(&'static [u32]),
    Amd {
        family: u32,
        models: &'static [RangeInclusive<u32>],
    },
    Arm {
        implementer: u32,
        part: u32,
    },
    None,
}

#[derive(Debug)]
pub struct Model {
    /// As `psinv --cpu` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// libpfm4's name for its PMU, which `psinv --cpu` takes too.
    pub libpfm: Option<&'static str>,
    pub design: &'static Design,
    matcher: Matcher,
    /// Files of `data/`, the most specific first.
    layers: &'static [&'static str],
}

impl Model {
    pub fn identify(identity: Identity) -> &'static Self {
        MODELS.iter().find(|model| model.matcher.matches(identity)).unwrap_or(&GENERIC)
    }

    /// Case and punctuation do not matter.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |text: &str| -> String {
            text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
        };
        let name = plain(name);
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |alias| alias.1);
        let names = |model: &Self| [model.name, model.title].into_iter().chain(model.libpfm);
        Self::all().find(|model| names(model).any(|known| plain(known) == name))
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        MODELS.iter().chain([&GENERIC])
    }

    pub fn is_generic(&self) -> bool {
        matches!(self.matcher, Matcher::None)
    }

    pub fn definitions(&self) -> Definitions {
        Definitions::index(self.layers)
    }
}

impl Matcher {
    fn matches(&self, identity: Identity) -> bool {
        match (self, identity) {
            (Self::Intel(models), Identity::Intel { family: 6, model }) => models.contains(&model),
            (Self::Amd { family: known, models }, Identity::Amd { family, model }) => {
                *known == family && models.iter().any(|range| range.contains(&model))
            }
            (&Self::Arm { implementer, part }, _) => {
                identity == Identity::Arm { implementer, part }
            }
            _ => false,
        }
    }
}
