//! A start tag, with its names resolved against the namespaces in scope.

use std::ops::Range;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use quick_xml::name::{PrefixDeclaration, QName};

use super::{MAX_ATTRIBUTES, Problem};
use crate::NAMESPACE;

const PERFSUITE_NAMESPACE: &str = "http://perfsuite.ncsa.uiuc.edu/";

/// Names are kept with the prefix `psx:` in our namespace, whatever prefix the document chose,
/// with none in PerfSuite's or in no namespace, and with `foreign:` in any other.
#[derive(Default)]
pub(super) struct Tag {
    text: String,
    name_length: usize,
    attributes: Vec<(Range<usize>, Range<usize>)>,
    bindings: Vec<Binding>,
}

struct Binding {
    depth: usize,
    /// Empty for the default namespace.
    prefix: String,
    canonical: &'static str,
}

impl Tag {
    pub fn name(&self) -> &str {
        &self.text[..self.name_length]
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let bytes = self.text.as_bytes();
        let is_it =
            |key: &Range<usize>| key.len() == name.len() && bytes[key.clone()] == *name.as_bytes();
        let (_, value) = self.attributes.iter().find(|(key, _)| is_it(key))?;
        Some(&self.text[value.clone()])
    }

    pub fn set(&mut self, start: &BytesStart, depth: usize) -> Result<(), Problem> {
        while self.bindings.last().is_some_and(|binding| binding.depth >= depth) {
            self.bindings.pop();
        }
        let has_attributes = !start.attributes_raw().is_empty();
        if has_attributes && start.attributes_raw().contains("xmlns") {
            self.bind(start, depth)?;
        }
        self.text.clear();
        self.attributes.clear();
        self.name_length = self.push_name(start.name(), true)?.end;
        if has_attributes { self.push_attributes(start) } else { Ok(()) }
    }

    fn push_attributes(&mut self, start: &BytesStart) -> Result<(), Problem> {
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            let key = self.push_name(attribute.key, false)?;
            let name = &self.text[key.clone()];
            if self.attribute(name).is_some() && !name.starts_with("foreign:") {
                return Err(Problem::Malformed(format!("the attribute {name} is given twice")));
            }
            if self.attributes.len() == MAX_ATTRIBUTES {
                return Err(Problem::TooManyAttributes);
            }
            let value = attribute.normalized_value(XmlVersion::Explicit1_0).map_err(malformed)?;
            self.text.push_str(&value);
            self.attributes.push((key.clone(), key.end..self.text.len()));
        }
        Ok(())
    }

    fn bind(&mut self, start: &BytesStart, depth: usize) -> Result<(), Problem> {
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            let prefix = match attribute.key.as_namespace_binding() {
                Some(PrefixDeclaration::Named(prefix)) => prefix,
                Some(PrefixDeclaration::Default) => "",
                None => continue,
            };
            if self.bindings.len() == MAX_ATTRIBUTES {
                return Err(Problem::TooManyAttributes);
            }
            let canonical = match &*attribute.value {
                NAMESPACE => "psx:",
                PERFSUITE_NAMESPACE | "" => "",
                _ => "foreign:",
            };
            self.bindings.push(Binding { depth, prefix: prefix.to_owned(), canonical });
        }
        Ok(())
    }

    fn push_name(&mut self, name: QName, is_element: bool) -> Result<Range<usize>, Problem> {
        let name = name.into_inner();
        let bound = |prefix: &str| {
            let binding = self.bindings.iter().rfind(|binding| binding.prefix == prefix);
            binding.map(|binding| binding.canonical)
        };
        let (canonical, local) = match name.bytes().position(|byte| byte == b':') {
            None if is_element => (bound("").unwrap_or(""), name),
            None => ("", name),
            Some(colon) => match (bound(&name[..colon]), &name[..colon]) {
                (Some(canonical), _) => (canonical, &name[colon + 1..]),
                (None, "xml" | "xmlns") => ("foreign:", name),
                (None, prefix) => {
                    return Err(Problem::Malformed(format!("the prefix {prefix} is not declared")));
                }
            },
        };
        let start = self.text.len();
        self.text.push_str(canonical);
        self.text.push_str(local);
        Ok(start..self.text.len())
    }
}

pub(super) fn malformed(error: impl ToString) -> Problem {
    Problem::Malformed(error.to_string())
}
