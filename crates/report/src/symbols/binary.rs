//! One executable or library, with its symbols and DWARF.

use std::path::Path;

use addr2line::{Loader, gimli};
use foldhash::HashMap;
use perfsuite_format::Text;

use super::elf::{Elf, Symbol};
use super::{Frame, names};

/// A compiler puts an outlined function this close to the one that it was taken from.
const OUTLINING_REACH: u64 = 256 << 10;
const DEEPEST_NESTING: usize = 8;

pub struct Binary {
    /// By address, with one name for each.
    functions: Vec<Symbol>,
    dwarf: Option<Loader>,
    /// Demangling is slow, and a hot function is asked for at many addresses.
    readable: HashMap<String, Option<Text>>,
    /// By the start of an outlined function.
    parents: HashMap<u64, Option<Text>>,
}

/// A frame as the file spells it.
#[derive(Default)]
struct RawFrame {
    name: Option<String>,
    fortran: bool,
    file: Option<Text>,
    line: Option<u32>,
}

impl Binary {
    /// The DWARF is that of `main`; `other` only adds symbols.
    pub fn new(main: Elf, other: Option<Elf>, shared_debug: Option<&Path>) -> Self {
        let dwarf = main.has_dwarf.then(|| Loader::new_with_sup(&main.path, shared_debug).ok());
        let mut functions = main.functions;
        functions.extend(other.into_iter().flat_map(|other| other.functions));
        // Of `malloc` and `__libc_malloc`, the one that programmers write.
        functions.sort_by_cached_key(|symbol| {
            let underscores = symbol.name.bytes().take_while(|&byte| byte == b'_').count();
            (symbol.start, symbol.local, underscores, symbol.name.len(), symbol.name.clone())
        });
        functions.dedup_by_key(|symbol| symbol.start);
        let (readable, parents) = Default::default();
        Self { functions, dwarf: dwarf.flatten(), readable, parents }
    }

    pub fn frames(&mut self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        for raw in self.raw_frames(address) {
            let function = self.name(&raw, address, DEEPEST_NESTING);
            frames.push(Frame { function, file: raw.file, line: raw.line });
        }
        // An OpenMP region's body is often inlined into a wrapper, and both now have its name.
        frames.dedup_by(|outer, inner| outer.function == inner.function);
        frames
    }

    /// In a stripped file, what follows an exported function's end belongs to one with no name.
    fn symbol(&self, address: u64) -> Option<&Symbol> {
        let before = self.functions.partition_point(|symbol| symbol.start <= address);
        self.functions[..before].last().filter(|symbol| address - symbol.start < symbol.size)
    }

    fn raw_frames(&self, address: u64) -> Vec<RawFrame> {
        let mut frames = Vec::new();
        if let Some(Ok(mut found)) = self.dwarf.as_ref().map(|dwarf| dwarf.find_frames(address)) {
            while let Ok(Some(frame)) = found.next() {
                let (function, location) = (frame.function.as_ref(), frame.location.as_ref());
                frames.push(RawFrame {
                    name: function.and_then(|one| Some(one.raw_name().ok()?.into_owned())),
                    fortran: function.and_then(|one| one.language).is_some_and(is_fortran),
                    file: location.and_then(|at| at.file).map(Text::from),
                    line: location.and_then(|at| at.line).filter(|&line| line > 0),
                });
            }
        }
        let mut outermost = frames.pop().unwrap_or_default();
        // The symbol has the namespaces that DWARF leaves out of a local function's name.
        let symbol = self.symbol(address).filter(|symbol| symbol.name != "MAIN__");
        outermost.name = (symbol.map(|symbol| symbol.name.clone()))
            .or(outermost.name)
            .or_else(|| Some(self.symbol(address)?.name.clone()));
        frames.push(outermost);
        frames
    }

    fn name(&mut self, frame: &RawFrame, address: u64, depth: usize) -> Option<Text> {
        let raw = frame.name.as_ref()?;
        if !self.readable.contains_key(raw) {
            self.readable.insert(raw.clone(), names::readable(raw, frame.fortran).map(Text::from));
        }
        let own = self.readable[raw].clone();
        own.or_else(|| self.parent(address, depth)).or_else(|| Some(raw.as_str().into()))
    }

    /// The function from which the one at `address` was outlined, where its name does not tell.
    /// Both have code on the line of the directive: the one its entry, the other the call.
    fn parent(&mut self, address: u64, depth: usize) -> Option<Text> {
        let (start, depth) = (self.symbol(address)?.start, depth.checked_sub(1)?);
        if let Some(known) = self.parents.get(&start) {
            return known.clone();
        }
        // It is no answer to itself.
        self.parents.insert(start, None);
        let found = self.same_line_elsewhere(start).into_iter().find_map(|call| {
            let caller = self.raw_frames(call).into_iter().next()?;
            self.name(&caller, call, depth).filter(|name| !names::is_outlined_anonymously(name))
        });
        self.parents.insert(start, found.clone());
        found
    }

    fn same_line_elsewhere(&self, start: u64) -> Vec<u64> {
        let search = || {
            let dwarf = self.dwarf.as_ref()?;
            let entry = dwarf.find_location(start).ok()??;
            let wanted = (entry.file, Some(entry.line?));
            let (low, high) =
                (start.saturating_sub(OUTLINING_REACH), start.saturating_add(OUTLINING_REACH));
            let rows = dwarf.find_location_range(low, high).ok()?;
            let same = rows.filter(|(_, _, at)| (at.file, at.line) == wanted).map(|row| row.0);
            Some(same.filter(|&at| self.symbol(at).is_some_and(|one| one.start != start)).collect())
        };
        search().unwrap_or_default()
    }
}

fn is_fortran(language: gimli::DwLang) -> bool {
    language.static_string().is_some_and(|name| name.contains("Fortran"))
}
