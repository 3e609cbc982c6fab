//! The tags and texts of a document, checked to be well formed.

use std::io::BufRead;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, Event};

use super::input::Input;
use super::tag::{Tag, malformed};
use super::{Error, MAX_DEPTH, Problem, plain};

pub(super) struct Tokens<R> {
    /// The last start tag.
    pub tag: Tag,
    /// Where text is gathered.
    pub text: String,
    /// Nothing but spaces has been read.
    pub at_start: bool,
    pub input: Input<R>,
    open: OpenElements,
}

#[derive(PartialEq)]
pub(super) enum Step {
    Start,
    End,
    Text,
    Eof,
}

#[derive(Default)]
struct OpenElements {
    /// As they were spelt, one after another.
    names: Vec<u8>,
    starts: Vec<usize>,
    /// The innermost is also its own end.
    empty: bool,
}

impl OpenElements {
    #[inline]
    fn push(&mut self, name: &str, empty: bool) -> Result<Step, Problem> {
        if self.starts.len() == MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.starts.push(self.names.len());
        if !empty {
            self.names.extend_from_slice(name.as_bytes());
        }
        self.empty = empty;
        Ok(Step::Start)
    }

    #[inline]
    fn innermost(&self) -> Option<&[u8]> {
        Some(&self.names[*self.starts.last()?..])
    }

    #[inline]
    fn pop(&mut self) -> Step {
        self.names.truncate(self.starts.pop().unwrap_or(0));
        self.empty = false;
        Step::End
    }

    fn close(&mut self, name: &str) -> Result<Step, Problem> {
        match self.innermost().map(String::from_utf8_lossy) {
            Some(open) if open == name => Ok(self.pop()),
            Some(open) => {
                Err(malformed(format!("</{name:.60}> stands where <{open:.60}> should end")))
            }
            None => Err(malformed(format!("</{name:.60}> ends no element"))),
        }
    }
}

impl<R: BufRead> Tokens<R> {
    pub fn new(bytes: R) -> Self {
        let (tag, open) = Default::default();
        Self { tag, text: String::new(), at_start: true, input: Input::new(bytes), open }
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.open.starts.len()
    }

    #[cold]
    pub fn fail(&self, problem: Problem) -> Error {
        let has_place = !matches!(problem, Problem::NotXml | Problem::Io(_) | Problem::Encoding);
        Error { line: has_place.then(|| self.input.line()), problem: Box::new(problem) }
    }

    /// Reads the element's text and its end, if they are plain.
    #[inline]
    pub fn plain_leaf(&mut self) -> bool {
        let rest = self.input.rest();
        let (text, after) = rest.split_at(plain::literal(rest));
        let name = self.open.innermost().filter(|_| !self.open.empty);
        let Some(end) = name.and_then(|name| plain::end_tag(after.as_bytes(), name)) else {
            return false;
        };
        self.text.push_str(text);
        self.input.advance(text.len() + end);
        self.open.pop();
        true
    }

    /// Passes over the rest of the element if that is `known`: the rest of a sound one of its name.
    pub fn skip_known(&mut self, known: &str) -> bool {
        let is_known = !self.open.empty && self.input.rest().starts_with(known);
        if is_known {
            self.input.advance(known.len());
            self.open.pop();
        }
        is_known
    }

    /// Unless it is to `keep_text`, spaces are passed over.
    #[inline]
    pub fn step(&mut self, keep_text: bool) -> super::Result<Step> {
        if self.open.empty {
            return Ok(self.open.pop());
        }
        self.next(keep_text).map_err(|problem| self.fail(problem))
    }

    fn next(&mut self, keep_text: bool) -> Result<Step, Problem> {
        loop {
            if !keep_text {
                self.input.advance(plain::spaces(self.input.rest()));
            }
            let rest = self.input.rest();
            match rest.as_bytes() {
                [b'<', b'/', ..] => {
                    let name = self.open.innermost();
                    if let Some(length) =
                        name.and_then(|name| plain::end_tag(rest.as_bytes(), name))
                    {
                        self.input.advance(length);
                        return Ok(self.open.pop());
                    }
                }
                [b'<', ..] => {
                    if let Some(tag) = self.tag.set_plain(rest, self.open.starts.len() + 1) {
                        self.input.advance(tag.length);
                        self.at_start = false;
                        return self.open.push(self.tag.name(), tag.empty);
                    }
                }
                [] => match self.extend()? {
                    true => continue,
                    false => return Ok(Step::Eof),
                },
                // A large file that is not XML need not be read up to its first `<`.
                _ if self.depth() == 0 => return Ok(Step::Text),
                _ => {}
            }
            if let Some(step) = self.any_token(keep_text)? {
                return Ok(step);
            }
        }
    }

    fn extend(&mut self) -> Result<bool, Problem> {
        self.input.extend().map_err(|problem| match problem {
            Problem::Encoding if self.at_start => Problem::NotXml,
            problem => problem,
        })
    }

    /// Nothing, for a token that does not matter or that is not yet wholly in the window.
    #[inline(never)]
    fn any_token(&mut self, keep_text: bool) -> Result<Option<Step>, Problem> {
        let rest = self.input.rest();
        // quick-xml would take it for the byte-order mark of a new document.
        if rest.starts_with('\u{feff}') {
            self.text.extend(keep_text.then_some('\u{feff}'));
            self.input.advance('\u{feff}'.len_utf8());
            return Ok(Some(Step::Text));
        }
        let mut reader = quick_xml::Reader::from_str(rest);
        reader.config_mut().allow_unmatched_ends = true;
        let event = reader.read_event();
        let length = reader.buffer_position() as usize;
        let is_cut_off = match &event {
            Err(XmlError::Syntax(SyntaxError::InvalidBangMarkup)) => rest.len() < "<![CDATA[".len(),
            Err(XmlError::Syntax(_)) => true,
            Ok(Event::Text(_)) | Err(XmlError::IllFormed(IllFormedError::UnclosedReference)) => {
                length >= rest.len()
            }
            _ => false,
        };
        if is_cut_off {
            return if self.extend()? { Ok(None) } else { Err(Problem::Truncated) };
        }
        let event = event.map_err(malformed)?;
        let mut declared = None;
        let step = match &event {
            Event::Start(start) | Event::Empty(start) => {
                self.tag.set(start, self.open.starts.len() + 1)?;
                Some(self.open.push(start.name().into_inner(), matches!(event, Event::Empty(_)))?)
            }
            Event::End(end) => Some(self.open.close(end.name().into_inner())?),
            Event::Text(text) => Some(gather(&mut self.text, keep_text, &text.xml10_content())),
            Event::CData(text) => Some(gather(&mut self.text, keep_text, &text.xml10_content())),
            Event::GeneralRef(name) => Some(gather(&mut self.text, keep_text, &resolve(name)?)),
            Event::Decl(declaration) if self.at_start => {
                declared = declaration.encoder().filter(|_| self.input.can_change_encoding());
                None
            }
            _ => None,
        };
        self.at_start = false;
        self.input.advance(length);
        if let Some(encoding) = declared {
            self.input.decoder.set_encoding(encoding);
        }
        Ok(step)
    }
}

fn gather(text: &mut String, keep: bool, more: &str) -> Step {
    if keep {
        text.push_str(more);
    }
    Step::Text
}

fn resolve(name: &BytesRef) -> Result<String, Problem> {
    let character = name.resolve_char_ref().map_err(malformed)?.map(String::from);
    let text = character.or_else(|| resolve_xml_entity(name).map(String::from));
    text.ok_or_else(|| malformed(format!("unknown entity &{:.60};", &**name)))
}
