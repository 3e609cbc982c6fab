//! How often each place was sampled.

use super::list::List;
use super::modules::Place;

/// 4 MiB. A thread that is sampled at more addresses than fit loses the samples of the later ones.
const MOST_ROWS: usize = 1 << 18;

/// Ordered rows, and after them the newcomers, which are sorted in when the room runs out.
#[derive(Default)]
pub struct Table {
    rows: List<(Place, u64)>,
    ordered: usize,
}

impl Table {
    /// False if there is no room for another place.
    pub fn add(&mut self, place: Place, count: u64) -> bool {
        if let Ok(row) = self.rows[..self.ordered].binary_search_by_key(&place, |row| row.0) {
            self.rows[row].1 += count;
            return true;
        }
        // Sorting ever more often for the last few rows would cost more than they are worth.
        if self.ordered > MOST_ROWS / 8 * 7 {
            return false;
        }
        let capacity = self.rows.capacity();
        if self.rows.len() == capacity {
            let crowded = self.in_order().len() > capacity / 2;
            if crowded && capacity < MOST_ROWS {
                self.rows.grow();
            }
        }
        self.rows.len() < MOST_ROWS && self.rows.push((place, count)).is_some()
    }

    /// Each place once.
    pub fn in_order(&mut self) -> &[(Place, u64)] {
        self.rows.sort_unstable_by_key(|row| row.0);
        let mut kept = 0;
        for index in 0..self.rows.len() {
            let row = self.rows[index];
            if kept > 0 && self.rows[kept - 1].0 == row.0 {
                self.rows[kept - 1].1 += row.1;
            } else {
                self.rows[kept] = row;
                kept += 1;
            }
        }
        self.rows.truncate(kept);
        self.ordered = kept;
        &self.rows
    }

    pub fn unordered(&self) -> &[(Place, u64)] {
        &self.rows
    }

    pub fn clear(&mut self) {
        self.rows.truncate(0);
        self.ordered = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_places_take_no_more_room() {
        let mut table = Table::default();
        assert!((0..100_000).all(|step| table.add(Place::new(3, step * 7 % 1000), 1)));
        let expected: Vec<_> = (0..1000).map(|address| (Place::new(3, address), 100)).collect();
        assert_eq!(table.in_order(), expected);
        assert!(table.rows.capacity() <= 4096);
    }

    #[test]
    fn a_full_table_refuses_new_places_and_still_counts_old_ones() {
        let mut table = Table::default();
        let kept = (0..300_000).filter(|&address| table.add(Place::new(3, address), 1)).count();
        assert_eq!((kept, table.rows.capacity()), (MOST_ROWS, MOST_ROWS));
        assert!(table.add(Place::new(3, 0), 1));
        assert_eq!(table.in_order()[0].1, 2);
    }
}
