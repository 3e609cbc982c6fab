//! Hardware counts, native names and `psinv`.

mod counts;
mod libpfm;
mod psinv;
mod selftest;

use perfsuite_tests::Scratch;
use serde_json::Value;

#[track_caller]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[track_caller]
fn psinv(arguments: &str) -> Value {
    parse(&Scratch::new().ok(&format!("psinv --json {arguments}")).stdout)
}

/// The entry of a list that has this name.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}
