//! How much worse each measure may get: from flags, or from a TOML file.

use std::str::FromStr;

use serde::Deserialize;

use crate::{Direction, names};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub limits: Vec<Limit>,
    pub confidence: Confidence,
    /// An inconclusive verdict fails the gate.
    pub strict: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub measure: String,
    /// A share of the baseline's value.
    pub share: f64,
    /// In place of the measure's own.
    pub worse: Option<Direction>,
}

/// That the gate as a whole raises no false alarm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence(pub f64);

impl Default for Confidence {
    fn default() -> Self {
        Self(0.95)
    }
}

impl FromStr for Confidence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
        let share = number.map(|number| if number > 1.0 { number / 100.0 } else { number });
        let share = share.filter(|share| (0.5..=0.999_999).contains(share));
        share.map(Self).ok_or("expected a confidence from 50% to 99.9999%, such as 95%".into())
    }
}

impl FromStr for Limit {
    type Err = String;

    /// An event's name may have `=` in it.
    fn from_str(text: &str) -> Result<Self, String> {
        let (measure, amount) = text.rsplit_once('=').unwrap_or((text, ""));
        Self::new(measure, amount)
    }
}

impl Limit {
    fn new(measure: &str, amount: &str) -> Result<Self, String> {
        let (measure, amount) = (measure.trim(), amount.trim());
        let percent = amount.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
        let Some(percent) = percent.filter(|percent| percent.is_finite() && !measure.is_empty())
        else {
            return Err(
                "expected a measure and a percentage with its sign %, such as instructions=0.5%"
                    .into(),
            );
        };
        let worse = match amount.as_bytes()[0] {
            b'+' => Some(Direction::Higher),
            b'-' => Some(Direction::Lower),
            _ => None,
        };
        Ok(Self { measure: names::canonical(measure), share: percent.abs() / 100.0, worse })
    }
}

impl Limits {
    pub fn from_toml(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            confidence: Option<toml::Value>,
            #[serde(default)]
            strict: bool,
            #[serde(default)]
            limits: toml::Table,
        }
        let file: File = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = 1 + before.matches('\n').count();
            format!(
                "line {line}: {}; limits are written as instructions = \"0.5%\", under [limits]",
                error.message()
            )
        })?;
        let confidence = match file.confidence {
            None => Confidence::default(),
            Some(toml::Value::Float(number)) => number.to_string().parse()?,
            Some(toml::Value::Integer(number)) => number.to_string().parse()?,
            Some(other) => other.as_str().unwrap_or_default().parse()?,
        };
        let mut limits = Self { limits: Vec::new(), confidence, strict: file.strict };
        limits.add_table("", &file.limits)?;
        if limits.limits.is_empty() {
            return Err(
                "it sets no limit; add one such as instructions = \"0.5%\", under [limits]".into(),
            );
        }
        Ok(limits)
    }

    /// TOML reads an unquoted `efficiency.parallel` as a table in a table.
    fn add_table(&mut self, prefix: &str, table: &toml::Table) -> Result<(), String> {
        for (key, value) in table {
            let name = format!("{prefix}{key}");
            if let toml::Value::Table(inner) = value {
                self.add_table(&format!("{name}."), inner)?;
            } else {
                let limit = Limit::new(&name, value.as_str().unwrap_or_default());
                self.set(limit.map_err(|_| {
                    format!("{name}: expected a percentage in quotes, such as \"0.5%\"")
                })?);
            }
        }
        Ok(())
    }

    /// It replaces an earlier limit on the same measure and direction.
    pub fn set(&mut self, limit: Limit) {
        self.limits
            .retain(|earlier| (&earlier.measure, earlier.worse) != (&limit.measure, limit.worse));
        self.limits.push(limit);
    }
}
