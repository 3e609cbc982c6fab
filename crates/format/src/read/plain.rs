//! A quick way through the plain markup that programs write, which is nearly all that we read.
//! Each function gives up on anything else, and quick-xml then decides what that is.

use std::ops::Range;

const NAME: u8 = 1;
/// Stands for itself in text and in an attribute's value.
const LITERAL: u8 = 2;
const SPACE: u8 = 4;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'0'..=b'9' | b'_' => NAME | LITERAL,
            b' ' => SPACE | LITERAL,
            b'\t' | b'\n' | b'\r' => SPACE,
            0..0x20 | b'"' | b'&' | b'<' => 0,
            _ => LITERAL,
        };
        index += 1;
    }
    classes
};

/// The end of the run of that class which starts at `at`.
#[inline(always)]
fn past(class: u8, text: &[u8], mut at: usize) -> usize {
    while at < text.len() && CLASSES[usize::from(text[at])] & class != 0 {
        at += 1;
    }
    at
}

#[inline]
pub fn spaces(text: &str) -> usize {
    past(SPACE, text.as_bytes(), 0)
}

#[inline]
pub fn literal(text: &str) -> usize {
    past(LITERAL, text.as_bytes(), 0)
}

/// The length of `</name>`, if the text starts with it.
#[inline]
pub fn end_tag(text: &[u8], name: &[u8]) -> Option<usize> {
    let tag = text.get(..name.len() + 3)?;
    let is_it = matches!(tag, [b'<', b'/', inner @ .., b'>'] if same(inner, name));
    is_it.then_some(tag.len())
}

/// Names are too short for a call of `memcmp` to pay.
#[inline(always)]
pub fn same(one: &[u8], other: &[u8]) -> bool {
    fn ends_match<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            4..8 => ends_match::<4>(one, other),
            8..=16 => ends_match::<8>(one, other),
            _ => one == other,
        }
}

/// The key and the value, as places in their tag's text.
pub type Attribute = (Range<usize>, Range<usize>);

pub struct StartTag {
    pub name: Range<usize>,
    pub length: usize,
    pub empty: bool,
}

/// `<name key="value">` or `<name key="value"/>`, in lower case, with no prefix but `psx:` and
/// nothing to unescape. The prefix counts only if it `is_ours`.
#[inline]
pub fn start_tag(text: &[u8], is_ours: bool, attributes: &mut Vec<Attribute>) -> Option<StartTag> {
    let name_at = |start: usize| {
        let local =
            if is_ours && text.get(start..start + 4)? == b"psx:" { start + 4 } else { start };
        text.get(local)?.is_ascii_lowercase().then(|| start..past(NAME, text, local))
    };
    let name = name_at(1)?;
    let mut at = name.end;
    attributes.clear();
    // A bit for each key, by a rough hash: only keys that share one can be the same.
    let mut seen = 0u64;
    loop {
        match text.get(at..at + 2)? {
            [b'>', _] => return Some(StartTag { name, length: at + 1, empty: false }),
            b"/>" => return Some(StartTag { name, length: at + 2, empty: true }),
            [b' ', _] if attributes.len() < super::MAX_ATTRIBUTES => {}
            _ => return None,
        }
        let key = name_at(at + 1)?;
        let (spelt, start) = (&text[key.clone()], key.end + 2);
        let end = past(LITERAL, text, start);
        let bit = 1 << ((spelt.len() * 11 + usize::from(spelt[spelt.len() - 1])) % 64);
        let is_repeated =
            seen & bit != 0 && attributes.iter().any(|(key, _)| same(&text[key.clone()], spelt));
        if text.get(key.end..start)? != b"=\""
            || *text.get(end)? != b'"'
            || is_repeated
            || spelt == b"xmlns"
        {
            return None;
        }
        seen |= bit;
        attributes.push((key, start..end));
        at = end + 1;
    }
}
