//! The `machineinfo` element.

use std::io::BufRead;
use std::sync::Arc;

use super::{Cursor, Reader, Result};
use crate::{Associativity, Cache, CacheUnit, Machine, Tlb};

const NO_WAYS: Associativity = Associativity { full: false, ways: 0 };

impl Reader {
    pub fn machine(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<Arc<Machine>> {
        // With a file for each thread, this is a third of all the text, and the same on each host.
        if let Some((machine, Some(spelling))) = &self.machine
            && xml.tokens.skip_known(spelling)
        {
            return Ok(machine.clone());
        }
        let start = xml.tokens.input.offset();
        let mut machine = Machine {
            cpu_count: 0,
            vendor: String::new(),
            brand: None,
            cpuid: String::new(),
            revision: String::new(),
            mhz: 0.0,
            mhz_assumed: false,
            cache_levels: 0,
            caches: Vec::new(),
            tlbs: Vec::new(),
            memory_mb: 0.0,
            page_kb: 0,
        };
        fields(xml, &mut machine)?;
        let spelling =
            xml.tokens.input.since(start).filter(|text| text.ends_with("</machineinfo>"));
        let known = self.machine.take().map(|(known, _)| known).filter(|known| **known == machine);
        let machine = known.unwrap_or_else(|| Arc::new(machine));
        self.machine = Some((machine.clone(), spelling.map(str::to_owned)));
        Ok(machine)
    }
}

fn fields(xml: &mut Cursor<impl BufRead>, machine: &mut Machine) -> Result<()> {
    while xml.child()? {
        match xml.name() {
            "cpuinfo" | "cacheinfo" | "tlbinfo" => fields(xml, machine)?,
            "cpucount" => machine.cpu_count = xml.content()?,
            "vendor" => machine.vendor = xml.content()?,
            "brand" => machine.brand = Some(xml.content()?),
            "cpuidinfo" => machine.cpuid = xml.content()?,
            "revision" => machine.revision = xml.content()?,
            "clockspeed" => {
                machine.mhz_assumed = xml.or_default("psx:assumed")?;
                machine.mhz = xml.content()?;
            }
            "levels" => machine.cache_levels = xml.content()?,
            "cache" => machine.caches.push(cache(xml)?),
            "tlb" => machine.tlbs.push(tlb(xml)?),
            "memoryinfo" => machine.memory_mb = xml.content()?,
            "syspagesize" => machine.page_kb = xml.content()?,
            _ => xml.skip()?,
        }
    }
    Ok(())
}

fn cache(xml: &mut Cursor<impl BufRead>) -> Result<Cache> {
    let mut cache = Cache {
        kind: xml.required("type")?,
        level: xml.required("level")?,
        size: 0,
        size_unit: CacheUnit::Kilobytes,
        line_bytes: None,
        associativity: NO_WAYS,
    };
    while xml.child()? {
        match xml.name() {
            "size" => (cache.size_unit, cache.size) = (xml.required("units")?, xml.content()?),
            "linesize" => cache.line_bytes = Some(xml.content()?),
            "associativity" => cache.associativity = associativity(xml)?,
            _ => xml.skip()?,
        }
    }
    Ok(cache)
}

fn tlb(xml: &mut Cursor<impl BufRead>) -> Result<Tlb> {
    let (kind, level) = (xml.required("type")?, xml.required("level")?);
    let mut tlb = Tlb { kind, level, entries: 0, associativity: NO_WAYS };
    while xml.child()? {
        match xml.name() {
            "entries" => tlb.entries = xml.content()?,
            "associativity" => tlb.associativity = associativity(xml)?,
            _ => xml.skip()?,
        }
    }
    Ok(tlb)
}

fn associativity(xml: &mut Cursor<impl BufRead>) -> Result<Associativity> {
    Ok(Associativity { full: xml.attribute("type") == Some("full"), ways: xml.content()? })
}
