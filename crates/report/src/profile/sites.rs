//! The distinct places that samples fell on, each looked up once for all threads and ranks.

use foldhash::HashMap;
use perfsuite_format::{ProfileRecord, Text};

use super::{Function, Module, Part};
use crate::job::Process;
use crate::symbols::{Frame, Object, Symbols};

pub struct Site {
    pub module: Module,
    pub build_id: Option<Text>,
    /// As the module's file counts them; 0 in a processed profile, which has none.
    pub address: u64,
    /// The innermost first, and never empty.
    pub frames: Vec<Frame>,
}

impl Site {
    pub fn function(&self) -> Function {
        let name = self.frames.last().and_then(|frame| frame.function.clone());
        Function { name, module: self.module.clone() }
    }
}

pub struct Sites<'a> {
    symbols: &'a mut Symbols,
    pub all: Vec<Site>,
    /// By identity: the module under its first path, and the site of each address.
    objects: HashMap<Text, (Module, HashMap<u64, usize>)>,
    named: HashMap<(Text, Frame), usize>,
}

impl<'a> Sites<'a> {
    pub fn new(symbols: &'a mut Symbols) -> Self {
        Self { symbols, all: Vec::new(), objects: HashMap::default(), named: HashMap::default() }
    }

    /// Gives `take` an index into `all` and a number of samples, for each entry of the profile.
    pub fn visit(
        &mut self,
        process: &Process,
        profile: &ProfileRecord,
        mut take: impl FnMut(usize, u64),
    ) {
        let Self { symbols, all, objects, named } = self;
        let module_at = |path: &Text| Module { path: path.clone(), part: Part::of(path) };
        for record in &profile.modules {
            let (path, build_id) = (&record.info.path, record.info.build_id.as_ref());
            let object = Object { path, build_id, process };
            let known = objects.entry(object.identity().clone());
            let (module, sites) = known.or_insert_with(|| (module_at(path), HashMap::default()));
            for sample in record.samples.iter().filter(|sample| sample.count > 0) {
                let address = sample.pc.wrapping_sub(record.info.offset);
                let site = sites.entry(address).or_insert_with(|| {
                    let (module, frames) = (module.clone(), symbols.frames(object, address));
                    all.push(Site { module, build_id: build_id.cloned(), address, frames });
                    all.len() - 1
                });
                take(*site, sample.count);
            }
        }
        for one in profile.processed.iter().flat_map(|processed| &processed.lines) {
            let frame =
                Frame { function: one.function.clone(), file: one.file.clone(), line: one.line };
            let site = named.entry((one.module.clone(), frame.clone())).or_insert_with(|| {
                let module = module_at(&one.module);
                all.push(Site { module, build_id: None, address: 0, frames: vec![frame] });
                all.len() - 1
            });
            take(*site, one.count);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> =
            self.objects.keys().filter_map(|identity| self.symbols.warning(identity)).collect();
        warnings.sort();
        warnings
    }
}
