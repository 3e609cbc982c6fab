//! Which executable or library an address lies in. That is settled as the rings are emptied, since
//! by the time of the record another library may lie there.

use std::fmt::Display;

use perfsuite_format::Module;

use super::image::{self, BuildId, Mapping};
pub use super::image::{forget_parent, prepare};
use super::list::List;
use super::ring::Pc;
use crate::os::text::{hexadecimal, lossy};

const ADDRESS_BITS: u32 = 48;
/// Code with no file, as a compiler makes at run time. Its addresses would tell nothing later.
const NAMELESS: u16 = 0;
const KERNEL: u16 = 1;
const FIRST_OBJECT: usize = 2;
const MOST_OBJECTS: usize = 4096;

/// A module, and an address as its file counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(u64);

impl Place {
    pub fn new(module: u16, address: u64) -> Self {
        Self(u64::from(module) << ADDRESS_BITS | address & ((1 << ADDRESS_BITS) - 1))
    }

    pub fn module(self) -> u16 {
        (self.0 >> ADDRESS_BITS) as u16
    }

    pub fn address(self) -> u64 {
        self.0 & ((1 << ADDRESS_BITS) - 1)
    }
}

#[derive(Clone, Copy)]
struct Object {
    /// Its start and end in `Modules::paths`.
    path: (usize, usize),
    build_id: BuildId,
    /// Of its first loading. Samples from a later one are written as if it had not moved.
    bias: u64,
}

/// Executable memory, as last seen.
#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
    module: u16,
    bias: u64,
    inode: u64,
}

#[derive(Default)]
pub struct Modules {
    objects: List<Object>,
    paths: List<u8>,
    /// In order.
    spans: List<Span>,
    earlier_spans: List<Span>,
    may_look_again: bool,
    /// A library has been unloaded since `spans` was read.
    stale: bool,
}

impl Modules {
    /// An address in no known span makes us read the mappings again, once for each call of this.
    pub fn allow_look(&mut self) {
        self.may_look_again = true;
    }

    pub fn note_unloading(&mut self) {
        self.stale = true;
    }

    pub(super) fn locate(&mut self, pc: Pc) -> Place {
        let Pc::User(pc) = pc else { return Place::new(KERNEL, 0) };
        let in_doubt = self.stale || containing(&self.spans, pc).is_none();
        if in_doubt && std::mem::take(&mut self.may_look_again) {
            self.look();
        }
        match containing(&self.spans, pc).filter(|span| span.module != NAMELESS) {
            Some(span) => Place::new(span.module, pc.wrapping_sub(span.bias)),
            None => Place::new(NAMELESS, 0),
        }
    }

    /// Reads the mappings. Only those that are new cost more than their line.
    fn look(&mut self) {
        self.stale = false;
        std::mem::swap(&mut self.spans, &mut self.earlier_spans);
        self.spans.truncate(0);
        // The address and inode of the latest mapping that starts at the start of its file.
        let mut first_page = (0, 0);
        image::for_each_mapping(|mapping| {
            if mapping.file_offset == 0 && !mapping.path.is_empty() {
                first_page = (mapping.span.start, mapping.inode);
            }
            if mapping.executable {
                let base = (first_page.1 == mapping.inode).then_some(first_page.0);
                let span = self.span(&mapping, base.filter(|_| !mapping.path.is_empty()));
                self.spans.push(span);
            }
        });
    }

    fn span(&mut self, mapping: &Mapping, base: Option<u64>) -> Span {
        let (start, end, inode) = (mapping.span.start, mapping.span.end, mapping.inode);
        let unchanged = containing(&self.earlier_spans, start).filter(|known| {
            (known.start, known.end, known.inode) == (start, end, inode)
                && self.object(known.module).is_some_and(|one| self.path(one) == mapping.path)
        });
        unchanged.unwrap_or_else(|| {
            let found = base.and_then(image::inspect).and_then(|(bias, build_id)| {
                Some((self.module(mapping.path, build_id, bias)?, bias))
            });
            let (module, bias) = found.unwrap_or((NAMELESS, 0));
            Span { start, end, module, bias, inode }
        })
    }

    fn module(&mut self, path: &[u8], build_id: BuildId, bias: u64) -> Option<u16> {
        let same = |one: &Object| one.build_id == build_id && self.path(one) == path;
        let index = self.objects.iter().position(same).or_else(|| {
            let (index, start) = (self.objects.len(), self.paths.len());
            (index < MOST_OBJECTS).then_some(())?;
            path.iter().try_for_each(|&byte| self.paths.push(byte))?;
            self.objects.push(Object { path: (start, self.paths.len()), build_id, bias })?;
            Some(index)
        })?;
        Some((FIRST_OBJECT + index) as u16)
    }

    fn object(&self, module: u16) -> Option<&Object> {
        self.objects.get(usize::from(module).checked_sub(FIRST_OBJECT)?)
    }

    fn path(&self, object: &Object) -> &[u8] {
        &self.paths[object.path.0..object.path.1]
    }

    pub(super) fn describe(&self, module: u16, take: impl FnOnce(&Module<&dyn Display>)) {
        let Some(object) = self.object(module) else {
            let path = if module == KERNEL { &"[kernel]" } else { &"??" };
            return take(&Module { path, offset: 0, build_id: None });
        };
        let build_id = object.build_id.get().map(hexadecimal);
        take(&Module {
            path: &lossy(self.path(object)),
            offset: object.bias,
            build_id: build_id.as_ref().map(|id| id as &dyn Display),
        });
    }
}

fn containing(spans: &[Span], address: u64) -> Option<Span> {
    let next = spans.get(spans.partition_point(|span| span.end <= address))?;
    (next.start <= address).then_some(*next)
}
