//! A start tag, with its names resolved against the namespaces in scope.

use std::ops::Range;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use quick_xml::name::{PrefixDeclaration, QName};

use super::{MAX_ATTRIBUTES, Problem, plain};
use crate::NAMESPACE;

const PERFSUITE_NAMESPACE: &str = "http://perfsuite.ncsa.uiuc.edu/";

/// Names are kept with the prefix `psx:` in our namespace, whatever prefix the document chose,
/// with none in PerfSuite's or in no namespace, and with `foreign:` in any other.
#[derive(Default)]
pub(super) struct Tag {
    text: String,
    name: Range<usize>,
    attributes: Vec<plain::Attribute>,
    bindings: Vec<Binding>,
}

struct Binding {
    depth: usize,
    /// Empty for the default namespace.
    prefix: String,
    canonical: &'static str,
}

impl Tag {
    #[inline]
    pub fn name(&self) -> &str {
        &self.text[self.name.clone()]
    }

    #[inline]
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let is_it = |key: &Range<usize>| {
            key.len() == name.len()
                && plain::same(&self.text.as_bytes()[key.clone()], name.as_bytes())
        };
        let (_, value) = self.attributes.iter().find(|(key, _)| is_it(key))?;
        Some(&self.text[value.clone()])
    }

    #[inline]
    fn leave_scopes(&mut self, depth: usize) {
        while self.bindings.last().is_some_and(|binding| binding.depth >= depth) {
            self.bindings.pop();
        }
    }

    /// Takes the tag at the start of `text` if it is plain and its names are already as we keep them.
    #[inline]
    pub fn set_plain(&mut self, text: &str, depth: usize) -> Option<plain::StartTag> {
        self.leave_scopes(depth);
        let mut is_ours = false;
        for binding in &self.bindings {
            match (&*binding.prefix, binding.canonical) {
                ("psx", canonical) => is_ours = canonical == "psx:",
                ("", canonical) if !canonical.is_empty() => return None,
                _ => {}
            }
        }
        let Some(tag) = plain::start_tag(text.as_bytes(), is_ours, &mut self.attributes) else {
            self.attributes.clear();
            return None;
        };
        self.text.clear();
        self.text.push_str(&text[..tag.length]);
        self.name = tag.name.clone();
        Some(tag)
    }

    pub fn set(&mut self, start: &BytesStart, depth: usize) -> Result<(), Problem> {
        self.leave_scopes(depth);
        let has_attributes = !start.attributes_raw().is_empty();
        if has_attributes && start.attributes_raw().contains("xmlns") {
            self.bind(start, depth)?;
        }
        self.text.clear();
        self.attributes.clear();
        self.name = self.push_name(start.name(), true)?;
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
