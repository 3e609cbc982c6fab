//! Which regions there are: one row for each path of names.

use std::sync::atomic::{Ordering, fence};

use crate::os::Word;
use crate::os::memory::Pages;
use crate::os::text::Buffer;

pub const MOST_REGIONS: usize = 4096;
pub const LONGEST_NAME: usize = 1023;
/// The row around all regions.
pub const ROOT: usize = 0;
pub const ROWS: usize = MOST_REGIONS + 1;

const NAME_WORDS: usize = 512 * 1024 / 8;
const BUCKETS: usize = 256;

pub struct Tree {
    /// The parent, the next row in the same bucket, and the name's first word and length.
    rows: &'static [[Word; 4]],
    buckets: &'static [Word],
    names: &'static [Word],
    regions: Word,
    name_words: Word,
}

impl Tree {
    pub const BYTES: usize = Pages::room_for::<Word>(4 * ROWS + BUCKETS + NAME_WORDS);

    pub fn new(pages: &mut Pages) -> Option<Self> {
        Some(Self {
            buckets: pages.table::<1>(BUCKETS)?.as_flattened(),
            rows: pages.table(ROWS)?,
            names: pages.table::<1>(NAME_WORDS)?.as_flattened(),
            regions: Word::new(0),
            name_words: Word::new(0),
        })
    }

    pub fn clear(&self) {
        self.buckets.iter().chain([&self.regions, &self.name_words]).for_each(Word::clear);
    }

    /// The rows after the root. A parent comes before its children.
    pub fn regions(&self) -> std::ops::RangeInclusive<usize> {
        let last = self.regions.get() as usize;
        fence(Ordering::Acquire);
        1..=last
    }

    pub fn parent(&self, row: usize) -> usize {
        self.rows[row][0].get() as usize
    }

    fn stored_name(&self, row: usize) -> (impl Iterator<Item = u64>, usize) {
        let [.., first, length] = self.rows[row].each_ref().map(|word| word.get() as usize);
        (self.names[first..][..length.div_ceil(8)].iter().map(Word::get), length)
    }

    pub fn name(&self, row: usize) -> Buffer<{ LONGEST_NAME + 1 }> {
        let ((words, length), mut name) = (self.stored_name(row), Buffer::default());
        for (at, word) in words.enumerate() {
            let _ = name.push(&word.to_le_bytes()[..(length - 8 * at).min(8)]);
        }
        name
    }

    pub fn is_named(&self, row: usize, name: &[u8]) -> bool {
        let (words, length) = self.stored_name(row);
        length == name.len() && words.eq(words_of(name))
    }

    /// The row of `name` inside `parent`. `None` if it is new and there is no room.
    pub fn child(&self, parent: usize, name: &[u8]) -> Option<usize> {
        let mix =
            |hash: u64, word: u64| (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bucket = &self.buckets[(words_of(name).fold(parent as u64, mix) >> 56) as usize];
        let mut row = bucket.get() as usize;
        while row != ROOT {
            if self.parent(row) == parent && self.is_named(row, name) {
                return Some(row);
            }
            row = self.rows[row][1].get() as usize;
        }
        self.add(bucket, parent, name)
    }

    #[cold]
    fn add(&self, bucket: &Word, parent: usize, name: &[u8]) -> Option<usize> {
        let (row, first) = (self.regions.get() + 1, self.name_words.get());
        let fields = self.rows.get(row as usize)?;
        let place = self.names.get(first as usize..)?.get(..name.len().div_ceil(8))?;
        place.iter().zip(words_of(name)).for_each(|(place, word)| place.set(word));
        let values = [parent as u64, bucket.get(), first, name.len() as u64];
        fields.iter().zip(values).for_each(|(field, value)| field.set(value));
        self.name_words.add(place.len() as u64);
        // A record may be written from now on, by another thread or a signal handler.
        fence(Ordering::Release);
        self.regions.set(row);
        bucket.set(row);
        Some(row as usize)
    }
}

fn words_of(name: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = name.as_chunks();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    whole.iter().copied().map(u64::from_le_bytes).chain((!rest.is_empty()).then_some(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree() -> Tree {
        Tree::new(&mut Pages::map(Tree::BYTES).unwrap()).unwrap()
    }

    #[test]
    fn a_row_is_found_again_by_its_parent_and_whole_name() {
        let (tree, text) = (tree(), b"abcdefghijklmnopqrstuvwxyz");
        for _ in 0..2 {
            for length in 1..=text.len() {
                assert_eq!(tree.child(ROOT, &text[..length]), Some(length));
                assert_eq!(tree.name(length).as_bytes(), &text[..length]);
            }
        }
        assert_eq!(tree.child(1, b"a"), Some(text.len() + 1));
    }

    #[test]
    fn long_names_run_out_of_room_and_leave_the_others_intact() {
        let tree = tree();
        let add = |number: usize| tree.child(ROOT, format!("{number:01023}").as_bytes());
        assert_eq!((0..600).filter_map(add).count(), 512);
        assert_eq!(add(511), Some(512));
    }
}
