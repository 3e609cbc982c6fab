//! Raw samples, under PerfSuite's names or, beside counts, under ours.

use std::io::BufRead;

use super::{Cursor, Hex, Reader, Result};
use crate::{Class, Module, ModuleRecord, Profile, ProfileRecord, Sample};

impl Reader {
    pub(super) fn profile(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<ProfileRecord> {
        let (class, lost_samples) = (xml.required("class")?, xml.or_default("psx:lost")?);
        let (mut info, mut total, mut modules) = (None, None, Vec::new());
        while xml.child()? {
            match xml.name() {
                "profileinfo" | "psx:samplinginfo" => {
                    while xml.child()? {
                        match xml.name() {
                            "profileevent" | "psx:samplingevent" => {
                                info = Some(self.sampled_event(xml, class)?);
                            }
                            _ => xml.skip()?,
                        }
                    }
                }
                "totalsamples" | "psx:totalhits" => total = Some(xml.content()?),
                "module" | "psx:mapping" => modules.push(self.module(xml)?),
                _ => xml.skip()?,
            }
        }
        // This one stands in where there is no module, because the DTD wants one.
        modules.retain(|module| !module.samples.is_empty() || &*module.info.path != "??");
        let info = xml.found(info, "hwpcprofiledata", "profileevent")?;
        let total_samples = xml.found(total, "hwpcprofiledata", "totalsamples")?;
        Ok(ProfileRecord {
            info: Profile { total_samples, lost_samples, ..info },
            modules,
            processed: None,
        })
    }

    fn sampled_event(&mut self, xml: &mut Cursor<impl BufRead>, class: Class) -> Result<Profile> {
        let mut profile = Profile {
            class,
            event: self.required(xml, "name")?,
            kind: xml.required("type")?,
            domain: xml.required("domain")?,
            instead_of: self.optional(xml, "psx:insteadof"),
            period: None,
            total_samples: 0,
            lost_samples: 0,
        };
        while xml.child()? {
            match xml.name() {
                "threshold" | "psx:interval" => profile.period = Some(xml.content()?),
                _ => xml.skip()?,
            }
        }
        Ok(profile)
    }

    fn module(&mut self, xml: &mut Cursor<impl BufRead>) -> Result<ModuleRecord> {
        let info = Module {
            path: self.required(xml, "file")?,
            offset: xml.required::<Hex>("offset")?.0,
            build_id: self.optional(xml, "psx:buildid"),
        };
        let mut samples = Vec::new();
        while xml.child()? {
            match xml.name() {
                "samples" | "psx:hits" => read_samples(xml, &mut samples)?,
                _ => xml.skip()?,
            }
        }
        samples.shrink_to_fit();
        Ok(ModuleRecord { info, samples })
    }
}

fn read_samples(xml: &mut Cursor<impl BufRead>, samples: &mut Vec<Sample>) -> Result<()> {
    let decimal = xml.attribute("pcbase") == Some("10");
    while xml.child()? {
        match xml.name() {
            "sample" | "psx:hit" => {
                let pc = if decimal { xml.required("pc")? } else { xml.required::<Hex>("pc")?.0 };
                samples.push(Sample { pc, count: xml.content()? });
            }
            _ => xml.skip()?,
        }
    }
    Ok(())
}
