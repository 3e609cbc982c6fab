//! Which processor this is.

use std::sync::OnceLock;

use perfsuite_events::cpu::{Identity, Model};

use super::files::text;

const CPUINFO: &str = "/proc/cpuinfo";

#[derive(Debug, PartialEq)]
pub(crate) struct Processor {
    pub identity: Identity,
    pub vendor: String,
    pub brand: Option<String>,
    /// PerfSuite's `cpuidinfo`.
    pub description: String,
    pub revision: u32,
    /// Certainly so; an Arm machine does not tell.
    pub bare_metal: bool,
    bogomips: Option<f64>,
}

impl Processor {
    pub fn get() -> &'static Self {
        static PROCESSOR: OnceLock<Processor> = OnceLock::new();
        PROCESSOR.get_or_init(|| {
            #[cfg(target_arch = "x86_64")]
            if bare_metal::is_this() {
                return Self { bare_metal: true, ..bare_metal::processor() };
            }
            Self::from_cpuinfo(&text(CPUINFO).unwrap_or_default())
        })
    }

    pub fn bogomips(&self) -> Option<f64> {
        self.bogomips.or_else(|| Self::from_cpuinfo(&text(CPUINFO)?).bogomips)
    }

    fn from_cpuinfo(cpuinfo: &str) -> Self {
        let field = |key: &str| {
            let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
            pairs.find(|(name, _)| name.trim_end() == key).map(|(_, value)| value.trim())
        };
        let integer = |key| {
            let value = field(key).unwrap_or_default();
            let hexadecimal = |digits| u32::from_str_radix(digits, 16);
            value.strip_prefix("0x").map_or_else(|| value.parse(), hexadecimal).unwrap_or(0)
        };
        if field("CPU implementer").is_some() {
            return Self::arm(
                ["CPU implementer", "CPU part", "CPU variant", "CPU revision"].map(integer),
            );
        }
        let vendor = field("vendor_id").unwrap_or("unknown");
        let signature = ["cpu family", "model", "stepping"].map(integer);
        let bogomips = field("bogomips").and_then(|value| value.parse().ok());
        Self { bogomips, ..Self::x86(vendor, field("model name"), signature) }
    }

    fn x86(vendor: &str, brand: Option<&str>, [family, model, stepping]: [u32; 3]) -> Self {
        let (vendor, identity) = match vendor {
            "GenuineIntel" => ("Intel", Identity::Intel { family, model }),
            "AuthenticAMD" => ("AMD", Identity::Amd { family, model }),
            other => (other, Identity::Other),
        };
        Self {
            identity,
            vendor: vendor.to_owned(),
            brand: brand.map(str::to_owned),
            description: format!("family: {family}, model: {model}, stepping: {stepping}"),
            revision: stepping,
            bare_metal: false,
            bogomips: None,
        }
    }

    fn arm([implementer, part, variant, revision]: [u32; 4]) -> Self {
        let identity = Identity::Arm { implementer, part };
        let model = Model::identify(identity);
        let vendor = match implementer {
            0x41 => "Arm",
            0x43 => "Cavium",
            0x46 => "Fujitsu",
            0x48 => "HiSilicon",
            0x4e => "NVIDIA",
            0x51 => "Qualcomm",
            0x61 => "Apple",
            0xc0 => "Ampere",
            _ => "unknown",
        };
        Self {
            identity,
            vendor: vendor.to_owned(),
            brand: (!model.is_generic()).then(|| model.title.to_owned()),
            description: format!(
                "implementer: {implementer:#x}, part: {part:#x}, r{variant}p{revision}"
            ),
            revision,
            bare_metal: false,
            bogomips: None,
        }
    }
}

/// Until Linux 5.18, opening `/proc/cpuinfo` on real x86 hardware interrupts every CPU and may
/// sleep for 10 ms. There `cpuid` is cheap; in a virtual machine each one traps.
#[cfg(target_arch = "x86_64")]
mod bare_metal {
    use std::arch::x86_64::__cpuid;

    use super::{Processor, text};

    /// The kernel's number for `X86_FEATURE_HYPERVISOR`.
    const HYPERVISOR: &str = ",009F";

    pub fn is_this() -> bool {
        text("/sys/devices/system/cpu/modalias").is_some_and(|list| !list.contains(HYPERVISOR))
    }

    fn string(words: &[u32]) -> String {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|byte| *byte != 0);
        bytes.map(char::from).collect::<String>().trim().to_owned()
    }

    pub fn processor() -> Processor {
        let vendor = __cpuid(0);
        let brand = [0x8000_0002, 0x8000_0003, 0x8000_0004].map(__cpuid);
        let brand = brand.map(|part| [part.eax, part.ebx, part.ecx, part.edx]);
        let signature = __cpuid(1).eax;
        let digit = |index: u32| signature >> (4 * index) & 0xf;
        let family = digit(2) + if digit(2) == 0xf { signature >> 20 & 0xff } else { 0 };
        Processor::x86(
            &string(&[vendor.ebx, vendor.edx, vendor.ecx]),
            Some(&string(brand.as_flattened())),
            [family, digit(4) << 4 | digit(1), digit(0)],
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn cpuid_and_cpuinfo_agree() {
        let cpuinfo = text(CPUINFO).unwrap();
        let listed = Processor { bogomips: None, ..Processor::from_cpuinfo(&cpuinfo) };
        assert_eq!(bare_metal::processor(), listed);
        assert_eq!(bare_metal::is_this(), !cpuinfo.contains(" hypervisor"));
    }

    #[test]
    fn an_arm_core_is_named_from_its_part_number() {
        let processor = Processor::from_cpuinfo(
            "processor\t: 0\nBogoMIPS\t: 2100.00\nCPU implementer\t: 0x41\nCPU architecture: 8\n\
             CPU variant\t: 0x1\nCPU part\t: 0xd40\nCPU revision\t: 1\n",
        );
        assert_eq!(processor.brand.as_deref(), Some("Neoverse V1"));
        assert_eq!(processor.description, "implementer: 0x41, part: 0xd40, r1p1");
    }
}
