//! The machine's inventory. Every measured process takes it, so it reads few files.

use std::fs::{self, File};
use std::io::Read;
use std::str::FromStr;

use perfsuite_format::{Associativity, Cache, CacheUnit, Machine};

const CPU0: &str = "/sys/devices/system/cpu/cpu0";

pub fn detect() -> Machine {
    let cpuinfo = text("/proc/cpuinfo").unwrap_or_default();
    let field = |key: &str| {
        let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    };
    let integer = |key| field(key).and_then(|value| value.parse::<u32>().ok()).unwrap_or(0);
    let vendor = match field("vendor_id") {
        Some("GenuineIntel") => "Intel",
        Some("AuthenticAMD") => "AMD",
        other => other.unwrap_or("unknown"),
    };
    let mhz = field("bogomips").and_then(|value| value.parse::<f64>().ok()).map(|mips| mips / 2.0);
    let caches = caches();
    // SAFETY: sysconf only reads its argument.
    let sysconf = |name| unsafe { libc::sysconf(name) }.max(1) as u64;
    let page_bytes = sysconf(libc::_SC_PAGESIZE);
    let (family, model, stepping) = (integer("cpu family"), integer("model"), integer("stepping"));
    Machine {
        cpu_count: sysconf(libc::_SC_NPROCESSORS_ONLN) as u32,
        vendor: vendor.to_owned(),
        brand: field("model name").map(str::to_owned),
        cpuid: format!("family: {family}, model: {model}, stepping: {stepping}"),
        revision: stepping.to_string(),
        mhz: mhz.unwrap_or(1000.0),
        mhz_assumed: mhz.is_none(),
        cache_levels: caches.iter().map(|cache| cache.level).max().unwrap_or(1),
        caches,
        tlbs: Vec::new(),
        memory_mb: (sysconf(libc::_SC_PHYS_PAGES) * page_bytes) as f64 / f64::from(1 << 20),
        page_kb: (page_bytes / 1024) as u32,
    }
}

fn caches() -> Vec<Cache> {
    let cache = |index: u32| {
        let path = |name| format!("{CPU0}/cache/index{index}/{name}");
        let ways = number(&path("ways_of_associativity"));
        Some(Cache {
            level: number(&path("level"))?,
            kind: text(&path("type"))?.to_ascii_lowercase(),
            size: text(&path("size"))?.strip_suffix('K')?.parse().ok()?,
            size_unit: CacheUnit::Kilobytes,
            line_bytes: number(&path("coherency_line_size")),
            associativity: Associativity { full: false, ways: ways.unwrap_or(0) },
        })
    };
    (0..).map_while(cache).collect()
}

pub(crate) fn text(path: &str) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).trim().to_owned())
}

pub(crate) fn number<N: FromStr>(path: &str) -> Option<N> {
    text(path)?.parse().ok()
}

pub(crate) fn entries(path: &str) -> Vec<String> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    names
}
