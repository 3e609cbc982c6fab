//! The XML of a configuration.

use std::path::Path;
use std::str::FromStr;

use perfsuite_format::{Class, Domain, EventKind};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Config, ConfigError, ConfigEvent};
use crate::{EventError, MAX_COUNTERS};

const LIST: &str = "ps_hwpc_eventlist";
const PROFILE: &str = "ps_hwpc_profile";
const EVENT: &str = "ps_hwpc_event";

/// An element needs three. Looking for duplicates takes time in the square of their number.
const MAX_ATTRIBUTES: usize = 64;

pub(super) fn parse(file: &Path, text: &str) -> Result<Config, ConfigError> {
    let mut parser = Parser { reader: Reader::from_str(text), text, at: 0 };
    parser.reader.config_mut().expand_empty_elements = true;
    parser.document(file).map_err(|cause| ConfigError {
        file: file.to_owned(),
        line: Some(parser.line()),
        cause,
    })
}

struct Parser<'a> {
    reader: Reader<&'a [u8]>,
    text: &'a str,
    /// The offset of what is being read.
    at: u64,
}

impl<'a> Parser<'a> {
    fn line(&self) -> usize {
        let before = self.text.bytes().take(self.at as usize);
        1 + before.filter(|byte| *byte == b'\n').count()
    }

    /// The next thing that has meaning.
    fn next(&mut self) -> Result<Event<'a>, String> {
        loop {
            self.at = self.reader.buffer_position();
            match self.reader.read_event() {
                Ok(Event::Comment(_) | Event::Decl(_) | Event::DocType(_) | Event::PI(_)) => {}
                Ok(Event::Text(text)) if text.trim().is_empty() => {}
                Ok(Event::Text(text)) => {
                    self.at += (text.len() - text.trim_start().len()) as u64;
                    return Ok(Event::Text(text));
                }
                Ok(event) => return Ok(event),
                Err(error) => {
                    self.at = self.reader.error_position();
                    return Err(error.to_string());
                }
            }
        }
    }

    fn document(&mut self, file: &Path) -> Result<Config, String> {
        let root = match self.next()? {
            Event::Start(root) if [LIST, PROFILE].contains(&name(&root)) => root,
            other => return Err(unexpected(&other, &format!("<{LIST}> or <{PROFILE}>"))),
        };
        check_attributes(&root, &["class", "domain"])?;
        let mut config = Config {
            source: file.to_owned(),
            class: keyword(&root, "class")?.unwrap_or(Class::Papi),
            domain: keyword::<Domain>(&root, "domain")?,
            profile: name(&root) == PROFILE,
            events: Vec::new(),
        };
        let timer = matches!(config.class, Class::Itimer | Class::Profil);
        if timer && !config.profile {
            return Err(format!("the class {} belongs in <{PROFILE}>", config.class));
        }
        let needs_events = !timer && config.class != Class::Null;
        loop {
            match self.next()? {
                Event::Start(element) if name(&element) == EVENT => {
                    if config.profile && !config.events.is_empty() {
                        return Err("a profile samples one event, and this is a second".to_owned());
                    }
                    if config.events.len() == MAX_COUNTERS {
                        return Err(EventError::TooMany.to_string());
                    }
                    config.events.push(self.event(&element, needs_events)?);
                }
                Event::End(_) => break,
                other => {
                    return Err(unexpected(&other, &format!("<{EVENT}> or </{}>", name(&root))));
                }
            }
        }
        if needs_events && config.events.is_empty() {
            return Err("it names no event; to count none, use class=\"null\"".to_owned());
        }
        match self.next()? {
            Event::Eof => Ok(config),
            other => Err(unexpected(&other, "the end of the file")),
        }
    }

    fn event(&mut self, element: &BytesStart, needs_name: bool) -> Result<ConfigEvent, String> {
        let (start, line) = (self.at, self.line());
        check_attributes(element, &["type", "name", "threshold"])?;
        if needs_name {
            keyword::<EventKind>(element, "type")?;
        }
        let threshold = attribute(element, "threshold")?.map(|text| {
            let threshold = text.parse().ok().filter(|threshold| *threshold > 0);
            threshold.ok_or_else(|| format!("threshold={text:?} is not a whole number above 0"))
        });
        let threshold = threshold.transpose()?;
        let attribute = attribute(element, "name")?.filter(|name| !name.is_empty());
        let mut text = String::new();
        loop {
            match self.next()? {
                Event::Text(part) => text += &part,
                Event::CData(part) => text += &part,
                Event::GeneralRef(entity) => {
                    text += &unescape(&format!("&{};", &*entity)).map_err(|e| e.to_string())?;
                }
                Event::End(_) => break,
                other => return Err(unexpected(&other, &format!("</{EVENT}>"))),
            }
        }
        self.at = start;
        let name = match (attribute, text.trim()) {
            (None, "") if needs_name => return Err("the event has no name".to_owned()),
            (None, text) => text.to_owned(),
            (Some(name), text) if text.is_empty() || text == name => name,
            (Some(name), text) => return Err(format!("the event is both {name:?} and {text:?}")),
        };
        Ok(ConfigEvent { name, threshold, line })
    }
}

fn name<'a>(element: &'a BytesStart) -> &'a str {
    element.local_name().into_inner()
}

fn attribute(element: &BytesStart, key: &str) -> Result<Option<String>, String> {
    let mut found = None;
    for attribute in element.attributes() {
        let attribute = attribute.map_err(|error| error.to_string())?;
        if attribute.key.into_inner() == key {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            found = Some(value.map_err(|error| error.to_string())?.trim().to_owned());
        }
    }
    Ok(found)
}

/// Refuses a near miss of a `known` one. Others, such as PerfSuite's `generator`, are ignored.
fn check_attributes(element: &BytesStart, known: &[&str]) -> Result<(), String> {
    if element.attributes().nth(MAX_ATTRIBUTES).is_some() {
        return Err(format!("the element has more than {MAX_ATTRIBUTES} attributes"));
    }
    for attribute in element.attributes().flatten() {
        let key = attribute.key.into_inner();
        let near = |known: &&&str| strsim::osa_distance(&key.to_ascii_lowercase(), known) <= 1;
        if let Some(meant) = known.iter().find(near).filter(|meant| **meant != key) {
            return Err(format!("unknown attribute {key}; did you mean {meant}?"));
        }
    }
    Ok(())
}

fn keyword<K: FromStr<Err = String>>(element: &BytesStart, key: &str) -> Result<Option<K>, String> {
    let parse = |word: String| word.parse().map_err(|cause| format!("{key}={word:?}: {cause}"));
    attribute(element, key)?.map(parse).transpose()
}

fn unexpected(event: &Event, expected: &str) -> String {
    let found = match event {
        Event::Start(element) => format!("<{}>", name(element)),
        Event::Eof => "the end of the file".to_owned(),
        _ => "text".to_owned(),
    };
    format!("expected {expected}, found {found}")
}
