//! A thread's event counts, packed so that 100,000 threads fit in memory.

use std::sync::Arc;

use perfsuite_format::{Event, EventKind, Reading, Text};

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Shared among threads that counted the same events.
    list: Arc<[Definition]>,
    life: Box<[Reading]>,
    /// These two are empty unless an event has such a reading.
    window: Box<[Option<Reading>]>,
    useful: Box<[Option<Reading>]>,
}

#[derive(Debug)]
struct Definition {
    name: Text,
    kind: EventKind,
    derived: bool,
    approximate: bool,
}

impl Counts {
    /// Shares its list of events with `neighbour` if that has the same.
    pub fn new(events: &[Event], neighbour: Option<&Self>) -> Self {
        let same = |(known, event): (&Definition, &Event)| {
            known.name == event.name
                && (known.kind, known.derived, known.approximate)
                    == (event.kind, event.derived, event.approximate)
        };
        let define = |event: &Event| Definition {
            name: event.name.clone(),
            kind: event.kind,
            derived: event.derived,
            approximate: event.approximate,
        };
        let list = neighbour
            .map(|neighbour| &neighbour.list)
            .filter(|list| list.len() == events.len() && list.iter().zip(events).all(same))
            .map_or_else(|| events.iter().map(define).collect(), Arc::clone);
        let part = |reading: fn(&Event) -> Option<Reading>| {
            let any = events.iter().any(|event| reading(event).is_some());
            if any { events.iter().map(reading).collect() } else { Box::default() }
        };
        Self {
            list,
            life: events.iter().map(|event| event.reading).collect(),
            window: part(|event| event.window),
            useful: part(|event| event.useful),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Event<&str>> + Clone {
        (0..self.list.len()).map(|index| self.at(index))
    }

    pub fn get(&self, name: &str) -> Option<Event<&str>> {
        self.list.iter().position(|event| *event.name == *name).map(|index| self.at(index))
    }

    fn at(&self, index: usize) -> Event<&str> {
        let Definition { ref name, kind, derived, approximate } = self.list[index];
        Event {
            name,
            kind,
            derived,
            approximate,
            reading: self.life[index],
            window: self.window.get(index).copied().flatten(),
            useful: self.useful.get(index).copied().flatten(),
        }
    }
}
