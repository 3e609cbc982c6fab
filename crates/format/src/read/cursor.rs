//! Walks through an XML document, element by element, in constant memory.

use std::io::{BufRead, ErrorKind};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;
use quick_xml::{Error as XmlError, Reader};

use super::input::Input;
use super::tag::{Tag, malformed};
use super::{Error, MAX_DEPTH, MAX_TOKEN_BYTES, Problem, Result, Value};

/// It stands on a start tag. Whoever is given it there consumes the element by one of: `text`,
/// `content`, `skip`, or calling `child` until that is false.
///
/// A DOCTYPE is never followed, and entities that one declares are refused.
pub struct Cursor<R> {
    reader: Reader<Input<R>>,
    buffer: Vec<u8>,
    tag: Tag,
    text: String,
    depth: usize,
    /// The current tag is also its own end.
    empty: bool,
    at_start: bool,
}

#[derive(PartialEq)]
enum Step {
    Start,
    End,
    Text,
    Eof,
}

impl<R: BufRead> Cursor<R> {
    /// Stands on the root element of a document in any encoding.
    pub fn open(bytes: R) -> Result<Self> {
        let mut cursor = Self {
            reader: Reader::from_reader(Input::new(bytes)),
            buffer: Vec::with_capacity(512),
            tag: Tag::default(),
            text: String::new(),
            depth: 0,
            empty: false,
            at_start: true,
        };
        match cursor.step(false)? {
            Step::Start => Ok(cursor),
            Step::Eof if cursor.at_start => Err(Problem::Empty.into()),
            Step::Eof => Err(cursor.fail(Problem::Truncated)),
            Step::Text | Step::End => Err(Problem::NotXml.into()),
        }
    }

    /// Checks that nothing follows the root element.
    pub fn finish(mut self) -> Result<()> {
        match self.step(false)? {
            Step::Eof => Ok(()),
            _ => Err(self.fail(malformed(
                "something follows the root element; files are combined with psprocess -c",
            ))),
        }
    }

    /// The name of the last start tag: `psx:NAME` in our namespace, whatever its prefix.
    pub fn name(&self) -> &str {
        self.tag.name()
    }

    /// Moves to the next child of the element, or past its end if it has no more.
    pub fn child(&mut self) -> Result<bool> {
        loop {
            match self.step(false)? {
                Step::Start => return Ok(true),
                Step::End => return Ok(false),
                Step::Text => {}
                Step::Eof => return Err(self.fail(Problem::Truncated)),
            }
        }
    }

    pub fn skip(&mut self) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            self.child()?;
        }
        Ok(())
    }

    /// The element's own text, with the spaces around it.
    pub fn text(&mut self) -> Result<&str> {
        self.text.clear();
        loop {
            match self.step(true)? {
                Step::Start => self.skip()?,
                Step::End => return Ok(&self.text),
                Step::Text if self.text.len() as u64 > MAX_TOKEN_BYTES => {
                    return Err(self.fail(Problem::TooLong));
                }
                Step::Text => {}
                Step::Eof => return Err(self.fail(Problem::Truncated)),
            }
        }
    }

    /// The element's text as a value.
    pub fn content<T: Value>(&mut self) -> Result<T> {
        self.text()?;
        T::parse(self.text.trim_ascii()).ok_or_else(|| self.bad_value::<T>("", &self.text))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.tag.attribute(name)
    }

    pub fn string(&self, name: &str) -> Result<&str> {
        self.attribute(name).ok_or_else(|| self.lacks_attribute(name))
    }

    pub fn optional<T: Value>(&self, name: &str) -> Result<Option<T>> {
        let parse =
            |text: &str| T::parse(text.trim_ascii()).ok_or_else(|| self.bad_value::<T>(name, text));
        self.attribute(name).map(parse).transpose()
    }

    pub fn required<T: Value>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.lacks_attribute(name))
    }

    /// An attribute that is left out when it is zero or false.
    pub fn or_default<T: Value + Default>(&self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// Insists that `parent` had the element `child`.
    pub fn found<T>(&self, value: Option<T>, parent: &str, child: &str) -> Result<T> {
        value.ok_or_else(|| self.invalid(format!("<{parent}> has no <{child}>")))
    }

    pub fn invalid(&self, message: String) -> Error {
        self.fail(Problem::Invalid(message))
    }

    /// The error for a root element that is not what was `expected`.
    pub fn foreign(&self, expected: &'static str) -> Error {
        let root = self.name().trim_start_matches("foreign:").chars().take(60).collect();
        Problem::Foreign { root, expected }.into()
    }

    pub(super) fn fail(&self, problem: Problem) -> Error {
        Error { line: Some(self.reader.get_ref().line), problem: Box::new(problem) }
    }

    fn lacks_attribute(&self, name: &str) -> Error {
        self.invalid(format!("<{}> has no attribute {name}", self.name()))
    }

    fn bad_value<T: Value>(&self, attribute: &str, text: &str) -> Error {
        let of = if attribute.is_empty() { "" } else { " of " };
        let (element, expected) = (self.name(), T::expected());
        self.invalid(format!("{attribute}{of}<{element}> is \"{text:.60}\", not {expected}"))
    }

    fn step(&mut self, keep_text: bool) -> Result<Step> {
        if std::mem::take(&mut self.empty) {
            self.depth -= 1;
            return Ok(Step::End);
        }
        self.reader.config_mut().trim_text_start = !keep_text;
        loop {
            match self.event(keep_text) {
                Ok(Some(step)) => return Ok(step),
                Ok(None) => {}
                Err(Problem::NotXml) => return Err(Problem::NotXml.into()),
                Err(problem @ Problem::Io(_)) => return Err(problem.into()),
                Err(problem) => return Err(self.fail(problem)),
            }
        }
    }

    fn event(&mut self, keep_text: bool) -> std::result::Result<Option<Step>, Problem> {
        self.buffer.clear();
        self.reader.get_mut().begin_token();
        let event = match self.reader.read_event_into(&mut self.buffer) {
            Ok(Event::Eof) => return Ok(Some(Step::Eof)),
            Ok(event) => event,
            Err(error) => return Err(self.explain(error)),
        };
        let at_start = std::mem::take(&mut self.at_start);
        match &event {
            Event::Start(start) | Event::Empty(start) => {
                self.depth += 1;
                if self.depth > MAX_DEPTH {
                    return Err(Problem::TooDeep);
                }
                self.empty = matches!(event, Event::Empty(_));
                self.tag.set(start, self.depth)?;
                return Ok(Some(Step::Start));
            }
            Event::End(_) => {
                self.depth -= 1;
                return Ok(Some(Step::End));
            }
            Event::Text(text) if keep_text => self.text.push_str(&text.xml10_content()),
            Event::CData(text) if keep_text => self.text.push_str(&text.xml10_content()),
            Event::GeneralRef(name) if keep_text => {
                match (name.resolve_char_ref().map_err(malformed)?, resolve_xml_entity(name)) {
                    (Some(character), _) => self.text.push(character),
                    (None, Some(text)) => self.text.push_str(text),
                    (None, None) => {
                        return Err(malformed(format!("unknown entity &{:.60};", &**name)));
                    }
                }
            }
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) => {}
            Event::Decl(declaration) if at_start => {
                // The decoder can be changed only while it has seen nothing but the declaration.
                let at_head = self.reader.buffer_position() <= declaration.len() as u64 + 64;
                if let Some(encoding) = declaration.encoder().filter(|_| at_head) {
                    self.reader.get_mut().decoder.set_encoding(encoding);
                }
                return Ok(None);
            }
            _ => return Ok(None),
        }
        Ok(Some(Step::Text))
    }

    fn explain(&self, error: XmlError) -> Problem {
        let exceeded = self.reader.get_ref().exceeded();
        match error {
            XmlError::Io(error) if exceeded.is_none() && error.kind() != ErrorKind::InvalidData => {
                Problem::Io(std::io::Error::new(error.kind(), error))
            }
            XmlError::Syntax(_) => Problem::Truncated,
            _ if self.at_start => Problem::NotXml,
            XmlError::Io(_) | XmlError::Encoding(_) => exceeded.unwrap_or(Problem::Encoding),
            error => malformed(error),
        }
    }
}
