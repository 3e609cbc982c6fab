//! Documents as editors, transfers and accidents leave them.

use std::io::{BufReader, Read, repeat};

use perfsuite_format::read::{self, MAX_ATTRIBUTES, MAX_DEPTH, MAX_EVENTS, Problem};
use perfsuite_format::{Reading, Reason, Report};

const CLEAN: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<hwpcreport version="0.2" generator="test" xmlns:psx="urn:perfsuite-rs:record" psx:format="1">
 <hostname>n1</hostname>
 <command>café &amp; co</command>
 <wallclock units="ticks">1000</wallclock>
 <hwpceventdata class="PAPI" domain="user" multiplexed="no">
  <hwpcevent type="preset" name="A" derived="no" psx:quality="exact">12</hwpcevent>
  <psx:unavailable type="preset" name="B" derived="no" psx:reason="no-pmu"/>
 </hwpceventdata>
</hwpcreport>
"#;

fn clean() -> Vec<Report> {
    let reports = read::reports(CLEAN.as_bytes()).unwrap();
    let readings: Vec<_> = reports[0].events.iter().map(|event| event.reading).collect();
    assert_eq!(readings, [Reading::Exact(12), Reading::Unavailable(Reason::NoPmu)]);
    assert_eq!(reports[0].header.command.as_deref(), Some("café & co"));
    reports
}

#[track_caller]
fn changed(from: &str, to: &str) -> String {
    assert!(CLEAN.contains(from));
    CLEAN.replace(from, to)
}

fn variants() -> Vec<Vec<u8>> {
    let utf16 = format!("\u{feff}{}", changed("UTF-8", "UTF-16"));
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        changed("\n", "\r\n"),
        changed("\n", ""),
        changed("\"", "'"),
        changed("\" ", "\"\n\t"),
        changed("psx", "ours"),
        changed("?>", "?><!DOCTYPE hwpcreport SYSTEM \"/dev/zero\"><?note a?>"),
        changed("<?xml version=\"1.0\" encoding=\"UTF-8\"?>", ""),
        changed(">12<", "> 1<!-- <a> -->2\n<"),
        changed("café &amp; co", "caf&#xe9; <![CDATA[&]]> co"),
        changed("type=\"preset\" name=\"A\"", "name = \"&#65;\" type=\"preset\""),
        changed("</hostname>", "</hostname >"),
        changed(
            "<hostname>",
            "<psx:later a=\"1\"><hostname>no</hostname></psx:later><hostname psx:b=\"\">",
        ),
        changed("</command>", "</command><command xmlns=\"urn:other\">no</command>"),
        changed("</command>", "</command><psx:task xmlns:psx=\"urn:other\"><psx:life/></psx:task>"),
    ];
    let encoded = [
        changed("UTF-8", "ISO-8859-1").chars().map(|one| one as u8).collect(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    texts.into_iter().map(String::into_bytes).chain(encoded).collect()
}

#[test]
fn spelling_changes_nothing_wherever_the_reads_end() {
    for variant in variants() {
        for capacity in (1..40).chain([1 << 16]) {
            let reports = read::reports(BufReader::with_capacity(capacity, &variant[..]));
            let shown = String::from_utf8_lossy(&variant);
            assert_eq!(
                reports.map_err(|error| error.to_string()),
                Ok(clean()),
                "{capacity}: {shown}"
            );
        }
    }
}

#[test]
fn every_truncation_is_called_that() {
    for length in (1..CLEAN.trim_end().len()).filter(|&length| CLEAN.is_char_boundary(length)) {
        let error = read::reports(&CLEAN.as_bytes()[..length]).unwrap_err();
        assert!(matches!(*error.problem, Problem::Truncated), "at {length}: {error}");
    }
}

#[test]
fn no_damaged_byte_makes_it_panic() {
    let mut refused = 0;
    for variant in variants() {
        for (at, byte) in (0..variant.len()).zip(b"<>&\"/\xff\0!?:".iter().cycle()) {
            let mut damaged = variant.clone();
            damaged[at] = *byte;
            refused += usize::from(read::reports(&damaged[..]).is_err());
        }
    }
    assert!(refused > 5000, "{refused}");
}

#[test]
fn errors_give_the_line_and_the_cause() {
    let attributes: String = (0..=MAX_ATTRIBUTES).map(|index| format!(" a{index}=\"\"")).collect();
    let events = "<hwpcevent type=\"native\" name=\"e\">1</hwpcevent>".repeat(MAX_EVENTS);
    for (document, message) in [
        (String::new(), "the file is empty"),
        ("hwpcreport version=0.2".into(), "not an XML file"),
        ("<svg/>".into(), "not a PerfSuite report: its root element is <svg>"),
        (changed("format=\"1\"", "format=\"2\""), "format version 2"),
        (changed(">12<", ">1,2<"), "line 7: <hwpcevent> is \"1,2\", not a whole number"),
        (changed(">12<", ">-12<"), "not a whole number from 0"),
        (changed("\"user\"", "\"us\""), "line 6: domain of <hwpceventdata> is \"us\", not one of"),
        (changed("</command>", "</comand>"), "line 4: not well-formed XML: </comand> stands where"),
        (changed("name=\"A\"", "name=\"A\" name=\"C\""), "the attribute name is given twice"),
        (changed("&amp;", "&bomb;"), "unknown entity &bomb;"),
        (changed("xmlns:psx", "xmlns:p"), "the prefix psx is not declared"),
        (changed("wallclock", "clock"), "<hwpcreport> has no <wallclock>"),
        (changed("</hwpcevent>", &format!("</hwpcevent>{events}")), "more events than the limit"),
        (CLEAN.repeat(2), "something follows the root element"),
        (changed("n1", &"<a>".repeat(MAX_DEPTH)), "nested deeper than the limit"),
        (changed("<hostname>", &format!("<hostname{attributes}>")), "more attributes"),
    ] {
        let error = read::reports(document.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let latin: Vec<_> = CLEAN.chars().map(|one| one as u8).collect();
    assert!(matches!(*read::reports(&latin[..]).unwrap_err().problem, Problem::Encoding));
}

#[test]
fn an_endless_token_is_refused() {
    let error = read::reports(BufReader::new(b"<hwpcreport><!--".chain(repeat(b'a')))).unwrap_err();
    assert!(matches!(*error.problem, Problem::TooLong), "{error}");
    let error = read::reports(BufReader::new(repeat(0))).unwrap_err();
    assert!(matches!(*error.problem, Problem::NotXml), "{error}");
}

#[test]
fn a_reason_from_a_later_release_is_unknown() {
    let reports = read::reports(changed("no-pmu", "solar-flare").as_bytes()).unwrap();
    assert_eq!(reports[0].events[1].reading, Reading::Unavailable(Reason::Unknown));
}
