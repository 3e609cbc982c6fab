//! Reads what a loaded object exports from its own hash table.
//!
//! `dlsym` needs the loader's lock, which a constructor under `dlopen` holds while it waits for its
//! threads; and it erases an error that the program has yet to fetch with `dlerror`.

use std::ffi::CStr;
use std::ptr::with_exposed_provenance as at;

use libc::Elf64_Sym;

use super::objects::Object;

const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const STT_GNU_IFUNC: u8 = 10;
const NOT_THE_DEFAULT_VERSION: u16 = 0x8000;

#[derive(Clone, Copy, PartialEq)]
pub enum Export {
    Absent,
    At(usize),
    /// Only the loader can say: the table is of the old kind, or the function is chosen at run time.
    Unknown,
}

impl Object {
    fn table(&self, tag: usize) -> Option<usize> {
        let entries = at::<[usize; 2]>(self.segment_address(libc::PT_DYNAMIC)?);
        // SAFETY: a dynamic section is loaded, and is a list of pairs up to one with the tag 0.
        let entries = (0..).map(|index| unsafe { entries.add(index).read() });
        let [_, address] =
            entries.take_while(|[tag, _]| *tag != 0).find(|[found, _]| *found == tag)?;
        // The loader adds the bias wherever the section is writable.
        Some(if self.span.contains(&address) { address } else { address.wrapping_add(self.bias) })
    }

    pub fn export(&self, name: &CStr) -> Export {
        let (Some(table), Some(symbols), Some(strings)) =
            (self.table(DT_GNU_HASH), self.table(DT_SYMTAB), self.table(DT_STRTAB))
        else {
            return Export::Unknown;
        };
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: these are the loader's own tables, walked as it walks them. Four words and a
        // filter come before the buckets; then a hash for each symbol, odd at the end of a chain.
        unsafe {
            let [buckets, first_hashed, filter_words, _] =
                at::<[u32; 4]>(table).read().map(|word| word as usize);
            let bucket_table = at::<u32>(table + 16 + filter_words * 8);
            let first = (hash as usize)
                .checked_rem(buckets)
                .map_or(0, |bucket| bucket_table.add(bucket).read() as usize);
            for index in (first..).take_while(|_| first >= first_hashed.max(1)) {
                let symbol = &*at::<Elf64_Sym>(symbols).add(index);
                let chained = bucket_table.add(buckets + index - first_hashed).read();
                if chained | 1 == hash | 1
                    && symbol.st_shndx != 0
                    && CStr::from_ptr(at(strings + symbol.st_name as usize)) == name
                    && self.table(DT_VERSYM).is_none_or(|versions| {
                        at::<u16>(versions).add(index).read() & NOT_THE_DEFAULT_VERSION == 0
                    })
                {
                    let direct = symbol.st_info & 0xf != STT_GNU_IFUNC;
                    return if direct {
                        Export::At(self.bias.wrapping_add(symbol.st_value as usize))
                    } else {
                        Export::Unknown
                    };
                }
                if chained & 1 == 1 {
                    break;
                }
            }
        }
        Export::Absent
    }
}
