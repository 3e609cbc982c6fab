//! The OpenMP regions of the process: each has a row in every thread's table.

use std::sync::OnceLock;

use perfsuite_format::{CodeObject, CodeSite};

use crate::os::{Word, gate};

/// One row is for time outside regions, and one sums the regions that find no room.
pub const REGION_ROWS: usize = 2048;
pub const OTHER_REGIONS: usize = 1;
const MOST_OBJECTS: usize = 128;

static OBJECTS: [OnceLock<CodeObject<String>>; MOST_OBJECTS] = [const { OnceLock::new() }; _];
static OBJECTS_TAKEN: Word = Word::new(0);
/// The object and the address of each row after the first two.
static SITES: [[Word; 2]; REGION_ROWS - 2] = [const { [Word::new(0), Word::new(0)] }; _];
static SITES_TAKEN: Word = Word::new(0);

pub(crate) fn rows_in_use() -> usize {
    2 + SITES_TAKEN.get() as usize
}

/// The row of the region at `address` of an object. It allocates for an object that is new.
pub fn row_for(path: &str, build_id: Option<&str>, address: u64) -> usize {
    let row = gate::enter(|_| {
        let site = CodeSite { object: object_id(path, build_id)?, address };
        (2..rows_in_use()).find(|&row| site_of(row) == Some(site)).or_else(|| {
            let [object, address] = SITES.get(SITES_TAKEN.get() as usize)?;
            object.set(site.object.into());
            address.set(site.address);
            SITES_TAKEN.add(1);
            Some(rows_in_use() - 1)
        })
    });
    row.flatten().unwrap_or(OTHER_REGIONS)
}

fn object_id(path: &str, build_id: Option<&str>) -> Option<u32> {
    let known =
        objects().find(|object| object.path == path && object.build_id.as_deref() == build_id);
    known.map(|object| object.id).or_else(|| {
        let id = OBJECTS_TAKEN.get() as u32;
        let cell = OBJECTS.get(id as usize)?;
        // Taken first, so that a child forked in between never waits on this cell.
        OBJECTS_TAKEN.add(1);
        cell.set(CodeObject { id, path: path.to_owned(), build_id: build_id.map(str::to_owned) })
            .ok()?;
        Some(id)
    })
}

pub(crate) fn objects() -> impl Iterator<Item = &'static CodeObject<String>> {
    OBJECTS.iter().take(OBJECTS_TAKEN.get() as usize).filter_map(OnceLock::get)
}

pub(crate) fn site_of(row: usize) -> Option<CodeSite> {
    let [object, address] = SITES.get(row.checked_sub(2)?)?;
    Some(CodeSite { object: object.get() as u32, address: address.get() })
}
