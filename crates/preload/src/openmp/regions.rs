//! From the address of a parallel region to its row in the threads' tables.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use perfsuite_collector::os::text::hexadecimal;
use perfsuite_collector::session::sites::{self, OTHER_REGIONS, REGION_ROWS};

use crate::linking::objects;
use crate::shielded;

const CELLS: usize = 2 * REGION_ROWS;
const ROW_BITS: u32 = REGION_ROWS.ilog2();
/// Past this many collisions a region is summed with the others, rather than slow its every call.
const MOST_PROBES: usize = 64;

/// An address and its row in one word, or 0.
static ROWS: [AtomicUsize; CELLS] = [const { AtomicUsize::new(0) }; _];
static USED: AtomicBool = AtomicBool::new(false);

/// The cells to try for an address, in a table of `CELLS`.
#[inline(always)]
pub fn probes<const CELLS: usize>(address: usize) -> impl Iterator<Item = usize> {
    let first = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    (first..first + MOST_PROBES).map(|cell| cell % CELLS)
}

#[inline]
pub fn row(address: usize) -> usize {
    for cell in probes::<CELLS>(address).map(|cell| &ROWS[cell]) {
        match cell.load(Relaxed) {
            0 => return add(cell, address),
            known if known >> ROW_BITS == address => return known % REGION_ROWS,
            _ => {}
        }
    }
    OTHER_REGIONS
}

/// The object is noted now, since it may be unloaded before the record is written.
#[cold]
fn add(cell: &AtomicUsize, address: usize) -> usize {
    let row = shielded(|| {
        let object = objects::containing(address)?;
        let path = if object.path.is_empty() {
            std::env::current_exe().ok()?
        } else {
            std::path::absolute(&*object.path.to_string_lossy()).ok()?
        };
        let build_id = object.build_id().map(|id| hexadecimal(id).to_string());
        Some(sites::row_for(
            &path.to_string_lossy(),
            build_id.as_deref(),
            address.wrapping_sub(object.bias) as u64,
        ))
    });
    let row = row.flatten().unwrap_or(OTHER_REGIONS);
    USED.store(true, Relaxed);
    // Losing a race only means looking it up again.
    let _ = cell.compare_exchange(0, address << ROW_BITS | row, Relaxed, Relaxed);
    row
}

pub fn forget_addresses() {
    if USED.swap(false, Relaxed) {
        ROWS.iter().filter(|cell| cell.load(Relaxed) != 0).for_each(|cell| cell.store(0, Relaxed));
    }
}
