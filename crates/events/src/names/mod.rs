//! What an event's name means.

mod breakpoint;
pub mod kernel;

use perfsuite_format::Domain;

use crate::{Counter, EventError, TYPE_RAW};

const PRESETS: [(&str, &str); 8] = [
    ("PAPI_TOT_CYC", "cycles"),
    ("PAPI_TOT_INS", "instructions"),
    ("PAPI_REF_CYC", "ref-cycles"),
    ("PAPI_BR_INS", "branches"),
    ("PAPI_BR_MSP", "branch-misses"),
    ("PAPI_L1_LDM", "L1-dcache-load-misses"),
    ("PAPI_L1_ICM", "L1-icache-load-misses"),
    ("PAPI_TLB_IM", "iTLB-load-misses"),
];

/// Splits `A,B,pmu/x=1,y=2/` at the commas between events.
pub fn split_list(list: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut start = 0;
    for end in list.match_indices(',').map(|(at, _)| at).chain([list.len()]) {
        let name = list[start..end].trim();
        let within_slashes = !name.starts_with("mem:") && name.matches('/').count() == 1;
        if within_slashes && end < list.len() {
            continue;
        }
        names.extend((!name.is_empty()).then(|| name.to_owned()));
        start = end + 1;
    }
    names
}

fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

pub(crate) fn resolve(name: &str, domain: Domain) -> Result<Counter, EventError> {
    let (base, domain) = match name.rsplit_once(':') {
        Some((base, "u")) => (base, Domain::User),
        Some((base, "k")) => (base, Domain::Kernel),
        Some((base, "uk" | "ku")) => (base, Domain::All),
        _ => (name, domain),
    };
    let base = PRESETS.iter().find(|(preset, _)| *preset == base).map_or(base, |preset| preset.1);
    let raw = || u64::from_str_radix(base.strip_prefix('r')?, 16).ok();
    let counter = if let Some(text) = base.strip_prefix("mem:") {
        breakpoint::parse(text)
            .map_err(|cause| EventError::Malformed { name: name.to_owned(), cause })?
    } else if let Some(counter) = kernel::hardware(base).or_else(|| kernel::software(base)) {
        counter
    } else if let Some(config) = raw() {
        Counter { perf_type: TYPE_RAW, config, hardware: true, ..Counter::default() }
    } else {
        let presets = PRESETS.iter().map(|preset| preset.0.to_owned());
        let known = presets.chain(kernel::hardware_names()).chain(kernel::software_names());
        let nearest = known.min_by_key(|known| strsim::osa_distance(known, base));
        return Err(EventError::Unknown { name: name.to_owned(), nearest });
    };
    Ok(Counter { domain: kernel::forced_domain(&counter).unwrap_or(domain), ..counter })
}
