//! A table that can be shown on a terminal or on a page.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::words::{self, plain};

/// A longer name loses its middle on a terminal.
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    /// What a number sorts by.
    pub value: Option<f64>,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: None }
    }

    /// A dash if the value is unknown.
    pub fn number(value: impl Into<Option<f64>>, format: fn(f64) -> String) -> Self {
        let value = value.into();
        Self { text: value.map_or("-".into(), format), value }
    }

    pub fn integer(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self { text: words::integer(value), value: Some(value as f64) }
    }
}

impl Table {
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
        Self { headings, rows: rows.into_iter().collect() }
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].value.is_some())
    }

    /// Takes out the columns in which nothing is known.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (1..self.headings.len()).rev() {
            if self.rows.iter().all(|row| matches!(&*row[column].text, "-" | "")) {
                self.headings.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// The first heading stands out to the left, as the title.
    pub fn write(&self, out: &mut dyn Write, most_rows: usize) -> io::Result<()> {
        let mut lines = vec![self.headings.iter().map(|text| shortened(text)).collect::<Vec<_>>()];
        for row in self.rows.iter().take(most_rows) {
            let indent = |column| if column == 0 { "  " } else { "" };
            lines.push(
                row.iter()
                    .enumerate()
                    .map(|(at, cell)| indent(at).to_owned() + &shortened(&cell.text))
                    .collect(),
            );
        }
        if self.rows.len() > most_rows {
            lines[0][0] += &format!(" ({most_rows} of {})", words::integer(self.rows.len() as u64));
        }
        let columns: Vec<_> = (0..self.headings.len())
            .map(|at| {
                (
                    lines.iter().map(|line| line[at].width()).max().unwrap_or(0),
                    at > 0 && self.is_numeric(at),
                )
            })
            .collect();
        for line in lines {
            let padded = line.iter().zip(&columns).map(|(text, &(width, numeric))| {
                let padding = " ".repeat(width - text.width());
                if numeric { padding + text } else { format!("{text}{padding}") }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Both ends of a name tell most: its namespace, and its function and line.
fn shortened(text: &str) -> String {
    let characters: Vec<_> = plain(text).chars().collect();
    if characters.len() <= LONGEST_NAME {
        return characters.into_iter().collect();
    }
    let kept = (LONGEST_NAME - 3) / 2;
    characters[..kept]
        .iter()
        .chain(&['.'; 3])
        .chain(&characters[characters.len() - kept..])
        .collect()
}
