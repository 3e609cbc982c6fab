//! Walks through an XML document, element by element, in constant memory.

use std::io::BufRead;

use super::tokens::{Step, Tokens};
use super::{Error, MAX_TOKEN_BYTES, Problem, Result, Value};

/// It stands on a start tag. Whoever is given it there consumes the element by one of: `text`,
/// `content`, `skip`, or calling `child` until that is false.
///
/// A DOCTYPE is never followed, and entities that one declares are refused.
pub struct Cursor<R> {
    pub(super) tokens: Tokens<R>,
}

impl<R: BufRead> Cursor<R> {
    /// Stands on the root element of a document in any encoding.
    pub fn open(bytes: R) -> Result<Self> {
        let mut cursor = Self { tokens: Tokens::new(bytes) };
        match cursor.tokens.step(false)? {
            Step::Start => Ok(cursor),
            Step::Eof if cursor.tokens.at_start => Err(Problem::Empty.into()),
            Step::Eof => Err(cursor.fail(Problem::Truncated)),
            Step::Text | Step::End => Err(Problem::NotXml.into()),
        }
    }

    /// Checks that nothing follows the root element.
    pub fn finish(mut self) -> Result<()> {
        match self.tokens.step(false)? {
            Step::Eof => Ok(()),
            _ => Err(self.fail(Problem::Malformed(
                "something follows the root element; files are combined with psprocess -c".into(),
            ))),
        }
    }

    /// The name of the last start tag: `psx:NAME` in our namespace, whatever its prefix.
    #[inline]
    pub fn name(&self) -> &str {
        self.tokens.tag.name()
    }

    /// Moves to the next child of the element, or past its end if it has no more.
    #[inline]
    pub fn child(&mut self) -> Result<bool> {
        loop {
            match self.tokens.step(false)? {
                Step::Start => return Ok(true),
                Step::End => return Ok(false),
                Step::Text => {}
                Step::Eof => return Err(self.fail(Problem::Truncated)),
            }
        }
    }

    pub fn skip(&mut self) -> Result<()> {
        let depth = self.tokens.depth();
        while self.tokens.depth() >= depth {
            self.child()?;
        }
        Ok(())
    }

    /// The element's own text, with the spaces around it.
    pub fn text(&mut self) -> Result<&str> {
        self.tokens.text.clear();
        if self.tokens.plain_leaf() {
            return Ok(&self.tokens.text);
        }
        loop {
            match self.tokens.step(true)? {
                Step::Start => self.skip()?,
                Step::End => return Ok(&self.tokens.text),
                Step::Text if self.tokens.text.len() as u64 > MAX_TOKEN_BYTES => {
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
        T::parse(self.tokens.text.trim_ascii())
            .ok_or_else(|| self.bad_value::<T>("", &self.tokens.text))
    }

    #[inline]
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.tokens.tag.attribute(name)
    }

    #[inline]
    pub fn string(&self, name: &str) -> Result<&str> {
        self.attribute(name).ok_or_else(|| self.lacks_attribute(name))
    }

    #[inline]
    pub fn optional<T: Value>(&self, name: &str) -> Result<Option<T>> {
        let parse =
            |text: &str| T::parse(text.trim_ascii()).ok_or_else(|| self.bad_value::<T>(name, text));
        self.attribute(name).map(parse).transpose()
    }

    #[inline]
    pub fn required<T: Value>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.lacks_attribute(name))
    }

    /// An attribute that is left out when it is zero or false.
    #[inline]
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
        self.tokens.fail(problem)
    }

    #[cold]
    fn lacks_attribute(&self, name: &str) -> Error {
        self.invalid(format!("<{}> has no attribute {name}", self.name()))
    }

    #[cold]
    fn bad_value<T: Value>(&self, attribute: &str, text: &str) -> Error {
        let of = if attribute.is_empty() { "" } else { " of " };
        let (element, expected) = (self.name(), T::expected());
        self.invalid(format!("{attribute}{of}<{element}> is \"{text:.60}\", not {expected}"))
    }
}
