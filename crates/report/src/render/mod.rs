//! Writes a job as text, JSON, CSV or HTML.

pub mod csv;
pub mod html;
pub mod json;
mod quality;
pub mod scaling;
pub mod summary;
pub mod table;
pub mod text;

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// Writes text on lines of at most `width`, with one indent for the first and one for the rest.
fn wrap(out: &mut dyn Write, text: &str, width: usize, [first, rest]: [&str; 2]) -> io::Result<()> {
    let text = crate::words::plain(text);
    let mut words = text.split(' ');
    let mut line = format!("{first}{}", words.next().unwrap_or_default());
    for word in words {
        if line.width() + 1 + word.width() > width {
            writeln!(out, "{line}")?;
            line = format!("{rest}{word}");
        } else {
            line = format!("{line} {word}");
        }
    }
    writeln!(out, "{line}")
}
