//! The executable and libraries that are loaded now.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{Elf64_Phdr, dl_phdr_info};

use perfsuite_collector::image::build_id_in;

use super::DLCLOSE;
use super::exports::Export;
use super::next::{clear_error, symbol};

/// Its references hold for as long as it stays loaded, as an object that is calling us does.
#[derive(Clone)]
pub struct Object {
    /// Its place in the order of loading.
    pub order: usize,
    /// What the loader added to the addresses in the file.
    pub bias: usize,
    pub span: Range<usize>,
    /// Empty for the executable.
    pub path: &'static CStr,
    segments: &'static [Elf64_Phdr],
}

/// The first object that `wanted` accepts. It runs under the loader's lock, so must not load anything.
pub fn find(mut wanted: impl FnMut(&Object) -> bool) -> Option<Object> {
    struct Search<'a> {
        wanted: &'a mut dyn FnMut(&Object) -> bool,
        seen: usize,
        found: Option<Object>,
    }

    unsafe extern "C" fn visit(
        info: *mut dl_phdr_info,
        _size: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description of a loaded object, and our own `Search`.
        let (search, bias, path, segments) = unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (
                &mut *search.cast::<Search>(),
                info.dlpi_addr as usize,
                CStr::from_ptr(info.dlpi_name),
                segments,
            )
        };
        let loaded = || segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let start = loaded().map(|segment| segment.p_vaddr).min().unwrap_or(0) as usize;
        let end =
            loaded().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0) as usize;
        let span = bias.wrapping_add(start)..bias.wrapping_add(end);
        search.found = Some(Object { order: search.seen, bias, span, path, segments })
            .filter(&mut search.wanted);
        search.seen += 1;
        search.found.is_some().into()
    }

    let mut search = Search { wanted: &mut wanted, seen: 0, found: None };
    // SAFETY: `visit` takes the pointer for what it is, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}

pub fn containing(address: usize) -> Option<Object> {
    find(|object| object.span.contains(&address))
}

pub fn count() -> usize {
    let mut count = 0;
    find(|_| {
        count += 1;
        false
    });
    count
}

impl Object {
    fn open(&self) -> Option<*mut c_void> {
        if self.path.is_empty() {
            return None;
        }
        // SAFETY: the path is a string, and with `RTLD_NOLOAD` no code is loaded or run.
        let library =
            unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if library.is_null() {
            clear_error();
        }
        (!library.is_null()).then_some(library)
    }

    /// A symbol of this library or of those that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        let library = self.open()?;
        let address = symbol(library, name);
        // SAFETY: this gives back the reference that was taken just above.
        unsafe { DLCLOSE.get()(library) };
        address
    }

    pub fn defines(&self, name: &CStr) -> bool {
        match self.export(name) {
            Export::Unknown => {
                self.symbol(name).is_some_and(|address| self.span.contains(&address))
            }
            export => export != Export::Absent,
        }
    }

    pub(super) fn segment_address(&self, kind: u32) -> Option<usize> {
        let segment = self.segments.iter().find(|segment| segment.p_type == kind)?;
        Some(self.bias.wrapping_add(segment.p_vaddr as usize))
    }

    /// Keeps it loaded for good, as the loader would for as long as a caller is bound to it.
    pub fn pin(&self) {
        self.open();
    }

    pub fn build_id(&self) -> Option<&'static [u8]> {
        self.segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE).find_map(|segment| {
            let start =
                std::ptr::with_exposed_provenance(self.bias.wrapping_add(segment.p_vaddr as usize));
            let mapped = self.span.contains(&(start as usize));
            // SAFETY: the notes lie in a loaded segment, which the loader itself reads them from.
            let notes = mapped
                .then(|| unsafe { std::slice::from_raw_parts(start, segment.p_memsz as usize) })?;
            build_id_in(notes, segment.p_align.max(4) as usize)
        })
    }
}

static OWN_SPAN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn note_own_span() {
    if let Some(own) = containing((&raw const OWN_SPAN).addr()) {
        OWN_SPAN[0].store(own.span.start, Relaxed);
        OWN_SPAN[1].store(own.span.end, Relaxed);
    }
}

/// Whether an address lies in this library.
pub fn is_ours(address: usize) -> bool {
    (OWN_SPAN[0].load(Relaxed)..OWN_SPAN[1].load(Relaxed)).contains(&address)
}
