//! Result files, as `psprocess --json` gives them.

use serde_json::Value;

use crate::Scratch;

/// The event that counts the writes of `write_watched` in `programs/common.h`.
pub const WATCH: &str = "mem:0x200000000:w";

#[derive(Debug)]
pub struct Records(pub Value);

impl Records {
    #[track_caller]
    pub fn load(scratch: &Scratch, arguments: &str) -> Self {
        Self(scratch.json(arguments))
    }

    pub fn threads(&self) -> &[Value] {
        self.0["threads"].as_array().unwrap()
    }

    pub fn processes(&self) -> &[Value] {
        self.0["processes"].as_array().unwrap()
    }

    /// The one thread with this rank and number.
    #[track_caller]
    pub fn thread(&self, rank: Option<u64>, number: u64) -> &Value {
        let is_wanted =
            |thread: &&Value| thread["rank"].as_u64() == rank && thread["thread"] == number;
        let found: Vec<_> = self.threads().iter().filter(is_wanted).collect();
        assert_eq!(found.len(), 1, "thread {number} of rank {rank:?}");
        found[0]
    }

    /// Only the threads and processes of which `key` is `value`.
    pub fn only(&self, key: &str, value: impl Into<Value>) -> Self {
        let (mut json, value) = (self.0.clone(), value.into());
        for list in ["threads", "processes"] {
            json[list].as_array_mut().unwrap().retain(|entry| entry[key] == value);
        }
        Self(json)
    }

    /// Each thread's count, which must be exact.
    #[track_caller]
    pub fn counts(&self, event: &str) -> Vec<u64> {
        let exact = |thread: &Value| {
            assert_eq!(thread["events"][event]["quality"], "exact", "{thread}");
            thread["events"][event]["value"].as_u64().unwrap()
        };
        self.threads().iter().map(exact).collect()
    }

    /// Each thread's writes of the watched variable, in ascending order.
    #[track_caller]
    pub fn writes(&self) -> Vec<u64> {
        let mut writes = self.counts(WATCH);
        writes.sort_unstable();
        writes
    }

    /// How each process ended, such as `signal 15`.
    pub fn endings(&self) -> Vec<String> {
        let ending = |process: &Value| {
            let (ending, code) = (process["ending"].as_str().unwrap(), &process["ending_code"]);
            if code.is_null() { ending.to_owned() } else { format!("{ending} {code}") }
        };
        self.processes().iter().map(ending).collect()
    }

    /// The ranks that were found, in ascending order.
    pub fn ranks(&self) -> Vec<u64> {
        let mut ranks: Vec<_> =
            self.processes().iter().filter_map(|process| process["rank"].as_u64()).collect();
        ranks.sort_unstable();
        ranks
    }
}
