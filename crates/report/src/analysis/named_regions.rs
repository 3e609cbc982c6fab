//! The regions that the program named, merged across threads by their path.

use foldhash::HashMap;

use super::{Spread, Sum};
use crate::job::Thread;

/// A path names no more regions than this, so that deep recursion cannot make paths quadratic.
const LONGEST_PATH: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub struct NamedRegion<'a> {
    pub name: &'a str,
    /// The index, in the same list, of the region around it.
    pub parent: Option<usize>,
    pub depth: usize,
    pub calls: u64,
    /// Across the threads that entered it, with the regions nested in it.
    pub time: Spread,
    pub counts: Vec<(&'a str, Sum)>,
}

impl NamedRegion<'_> {
    /// The names from the outermost region to this one, joined by `/`.
    pub fn path(&self, all: &[Self]) -> String {
        let chain = std::iter::successors(Some(self), |region| Some(&all[region.parent?]));
        let mut names: Vec<_> = chain.map(|region| region.name).take(LONGEST_PATH).collect();
        names.extend((self.depth >= LONGEST_PATH).then_some("..."));
        names.reverse();
        names.join("/")
    }
}

/// Each region is followed by those nested in it; of siblings, the longest comes first.
pub fn named_regions<'a>(threads: impl IntoIterator<Item = &'a Thread>) -> Vec<NamedRegion<'a>> {
    let mut merged: Vec<NamedRegion> = Vec::new();
    let mut by_place = HashMap::default();
    for thread in threads.into_iter().filter(|thread| !thread.regions.is_empty()) {
        let mut children: HashMap<_, Vec<_>> = HashMap::default();
        let ids: foldhash::HashSet<_> = thread.regions.iter().map(|one| one.info.id).collect();
        for record in &thread.regions {
            let parent = record.info.parent.filter(|parent| ids.contains(parent));
            children.entry(parent).or_default().push(record);
        }
        let mut pending = vec![(None, None::<usize>)];
        while let Some((id, parent)) = pending.pop() {
            for record in children.remove(&id).unwrap_or_default() {
                let (name, time) = (&*record.info.name, record.info.time.as_secs_f64());
                let index = *by_place.entry((parent, name)).or_insert(merged.len());
                if index == merged.len() {
                    let depth = parent.map_or(0, |parent| merged[parent].depth + 1);
                    let time = Spread { count: 0, total: 0.0, min: time, max: time };
                    merged.push(NamedRegion {
                        name,
                        parent,
                        depth,
                        calls: 0,
                        time,
                        counts: vec![],
                    });
                }
                let region = &mut merged[index];
                region.calls = region.calls.saturating_add(record.info.calls);
                region.time = region.time.with(time);
                for (event, reading) in &record.counts {
                    let known = region.counts.iter().position(|(name, _)| **name == **event);
                    let at = known.unwrap_or_else(|| {
                        region.counts.push((event, Sum::default()));
                        region.counts.len() - 1
                    });
                    region.counts[at].1.add(*reading, time);
                }
                pending.push((Some(record.info.id), Some(index)));
            }
        }
    }
    in_tree_order(&merged)
}

fn in_tree_order<'a>(merged: &[NamedRegion<'a>]) -> Vec<NamedRegion<'a>> {
    let mut shortest_first: Vec<_> = (0..merged.len()).rev().collect();
    shortest_first.sort_by(|&a, &b| merged[a].time.total.total_cmp(&merged[b].time.total));
    let mut children: HashMap<_, Vec<_>> = HashMap::default();
    for index in shortest_first {
        children.entry(merged[index].parent).or_default().push(index);
    }
    let mut under = |old, new| children.remove(&old).into_iter().flatten().map(move |at| (at, new));
    let mut pending: Vec<_> = under(None, None).collect();
    let mut ordered = Vec::with_capacity(merged.len());
    while let Some((index, parent)) = pending.pop() {
        pending.extend(under(Some(index), Some(ordered.len())));
        ordered.push(NamedRegion { parent, ..merged[index].clone() });
    }
    ordered
}
