//! The process's own mappings and memory, read through `/proc`: that takes none of the loader's
//! locks, and cannot fault on a library that is being unloaded.

use std::ffi::CStr;
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

use libc::{Elf64_Ehdr, Elf64_Phdr};
use rustix::fs::{OFlags, fstat};

use crate::image::build_id_in;
use crate::os::Word;
use crate::os::descriptors::Room;
use crate::os::file::{self, File};

const MOST_NOTE_BYTES: usize = 4096;

// Those of `self` are empty once the main thread has ended.
static MAPS: Kept = Kept::new(c"/proc/self/maps", c"/proc/thread-self/maps");
static MEMORY: Kept = Kept::new(c"/proc/self/mem", c"/proc/thread-self/mem");

/// A file that stays open out of the program's way. Opening it later, on our own thread, would
/// take for a moment the low descriptor that the program may be counting on.
struct Kept {
    paths: [&'static CStr; 2],
    fd: Word,
    /// Its device and inode, since the program may close the descriptor and reuse its number.
    identity: [Word; 2],
}

impl Kept {
    const fn new(path: &'static CStr, fallback: &'static CStr) -> Self {
        Self { paths: [path, fallback], fd: Word::new(0), identity: [const { Word::new(0) }; 2] }
    }

    fn if_still_ours(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: it is only asked for its identity, until that shows it to be ours.
        let fd = unsafe { BorrowedFd::borrow_raw(self.fd.get() as i32) };
        let status = fstat(Some(fd).filter(|_| self.fd.get() != 0)?).ok()?;
        ([status.st_dev, status.st_ino] == self.identity.each_ref().map(Word::get)).then_some(fd)
    }

    fn get(&self) -> Option<BorrowedFd<'_>> {
        self.if_still_ours().or_else(|| {
            let room = Room::make();
            let leader_lives = rustix::fs::stat(c"/proc/self/exe").is_ok();
            let opened = File::open(self.paths[usize::from(!leader_lives)], OFlags::RDONLY).ok()?;
            let lifted = room.lift(&opened).ok()?;
            let status = fstat(&lifted).ok()?;
            self.identity[0].set(status.st_dev);
            self.identity[1].set(status.st_ino);
            self.fd.set(lifted.leak() as u64);
            self.if_still_ours()
        })
    }
}

pub fn prepare() {
    let _ = (MAPS.get(), MEMORY.get());
}

/// In the child of a `fork`, where they still show the parent.
pub fn forget_parent() {
    for kept in [&MAPS, &MEMORY] {
        drop(kept.if_still_ours().map(|fd| File::own(fd.as_raw_fd())));
        kept.fd.set(0);
    }
}

pub struct Mapping<'a> {
    pub span: Range<u64>,
    pub executable: bool,
    pub file_offset: u64,
    pub inode: u64,
    /// Empty for anonymous memory.
    pub path: &'a [u8],
}

/// In order of their addresses.
pub fn for_each_mapping(mut take: impl FnMut(Mapping)) {
    let Some(maps) = MAPS.get() else { return };
    let (mut buffer, mut held, mut position) = ([0; 16 << 10], 0, 0);
    while let Ok(length @ 1..) = file::read_at(maps, &mut buffer[held..], position) {
        position += length as u64;
        held += length;
        let whole = buffer[..held].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        buffer[..whole].split(|&byte| byte == b'\n').filter_map(parse).for_each(&mut take);
        buffer.copy_within(whole..held, 0);
        held -= whole;
    }
}

/// `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`
fn parse(line: &[u8]) -> Option<Mapping<'_>> {
    let number = |text, base| u64::from_str_radix(str::from_utf8(text).ok()?, base).ok();
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut ends = fields.next()?.split(|&byte| byte == b'-');
    let span = number(ends.next()?, 16)?..number(ends.next()?, 16)?;
    let executable = fields.next()?.contains(&b'x');
    let (file_offset, inode) = (number(fields.next()?, 16)?, number(fields.nth(1)?, 10)?);
    let path = fields.next().unwrap_or_default().trim_ascii_start();
    let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
    Some(Mapping { span, executable, file_offset, inode, path })
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct BuildId {
    bytes: [u8; 32],
    length: usize,
}

impl BuildId {
    pub fn get(&self) -> Option<&[u8]> {
        self.bytes.get(..self.length).filter(|id| !id.is_empty())
    }
}

/// What the loader added to the addresses of the object whose first page is at `base`, and its id.
pub fn inspect(base: u64) -> Option<(u64, BuildId)> {
    let memory = Memory(MEMORY.get()?);
    memory.bytes(base).filter(|start| start == b"\x7fELF\x02")?;
    let table = base.checked_add(memory.field::<8>(base, offset_of!(Elf64_Ehdr, e_phoff))?)?;
    let count = memory.field::<2>(base, offset_of!(Elf64_Ehdr, e_phnum))?.min(64);
    let segments = |kind: u32| {
        let headers = (0..count).map(|at| table.wrapping_add(at * size_of::<Elf64_Phdr>() as u64));
        headers.filter(move |&header| memory.field::<4>(header, 0) == Some(kind.into()))
    };
    let address = |header| memory.field::<8>(header, offset_of!(Elf64_Phdr, p_vaddr));
    let first = segments(libc::PT_LOAD).next()?;
    let first_offset = memory.field::<8>(first, offset_of!(Elf64_Phdr, p_offset))?;
    let bias = base.wrapping_sub(address(first)?.wrapping_sub(first_offset));
    let build_id = segments(libc::PT_NOTE).find_map(|header| {
        let start = bias.wrapping_add(address(header)?);
        let size = memory.field::<8>(header, offset_of!(Elf64_Phdr, p_memsz))?;
        let alignment = memory.field::<8>(header, offset_of!(Elf64_Phdr, p_align))?.clamp(4, 8);
        memory.build_id(start, size, alignment)
    });
    Some((bias, build_id.unwrap_or_default()))
}

#[derive(Clone, Copy)]
struct Memory<'a>(BorrowedFd<'a>);

impl Memory<'_> {
    fn fill(self, address: u64, bytes: &mut [u8]) -> Option<()> {
        (file::read_at(self.0, bytes, address).ok()? == bytes.len()).then_some(())
    }

    fn bytes<const COUNT: usize>(self, address: u64) -> Option<[u8; COUNT]> {
        let mut bytes = [0; COUNT];
        self.fill(address, &mut bytes).map(|()| bytes)
    }

    /// A little-endian field of `BYTES` bytes.
    fn field<const BYTES: usize>(self, structure: u64, offset: usize) -> Option<u64> {
        let mut bytes = [0; 8];
        self.fill(structure.checked_add(offset as u64)?, &mut bytes[..BYTES])?;
        Some(u64::from_le_bytes(bytes))
    }

    fn build_id(self, notes: u64, size: u64, alignment: u64) -> Option<BuildId> {
        let mut buffer = [0; MOST_NOTE_BYTES];
        let buffer = &mut buffer[..MOST_NOTE_BYTES.min(size as usize)];
        self.fill(notes, buffer)?;
        let found = build_id_in(buffer, alignment as usize)?;
        let mut id = BuildId { length: found.len(), ..BuildId::default() };
        id.bytes.get_mut(..found.len())?.copy_from_slice(found);
        Some(id)
    }
}
