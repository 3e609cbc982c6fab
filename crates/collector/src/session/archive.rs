//! The first threads to end, each of which keeps a report of its own.

use crate::os::memory::{MappedString, Pages};
use crate::thread::ledger::{Tally, Totals};
use crate::usage::CpuMask;

/// Later ones are summed, so that memory and the file stay bounded.
const MOST_THREADS: usize = 1024;
/// Threads with many named regions reach this first.
const MOST_TEXT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Archive {
    /// The reports of those that had tables of calls, regions or samples.
    pub text: MappedString,
    threads: usize,
    /// The others are only copied, which keeps whoever joins them waiting for less long.
    copies: Option<Copies>,
}

struct Copies {
    list: &'static mut [Option<&'static Totals<'static>>],
    length: usize,
    pages: Pages,
}

impl Archive {
    /// Takes the room for one more thread, if there is any.
    pub fn admit(&mut self) -> bool {
        let has_room = self.threads < MOST_THREADS && self.text.as_str().len() <= MOST_TEXT_BYTES;
        self.threads += usize::from(has_room);
        has_room
    }

    pub fn copy(&mut self, totals: &Totals) -> Option<()> {
        if self.copies.is_none() {
            let each = size_of::<usize>()
                + Pages::room_for::<Totals>(1)
                + Pages::room_for::<Tally>(totals.tallies.len())
                + Pages::room_for::<CpuMask>(1);
            let mut pages = Pages::map(MOST_THREADS * each)?;
            self.copies = Some(Copies { list: pages.defaults(MOST_THREADS)?, length: 0, pages });
        }
        let Copies { list, length, pages } = self.copies.as_mut()?;
        let (tallies, affinity) = (pages.copy(totals.tallies)?, pages.copy(totals.affinity)?);
        *list.get_mut(*length)? = pages.copy(&[Totals { tallies, affinity, ..*totals }])?.first();
        *length += 1;
        Some(())
    }

    pub fn copies(&self) -> impl Iterator<Item = &'static Totals<'static>> {
        self.copies.iter().flat_map(|copies| copies.list.iter().map_while(|copy| *copy))
    }
}
