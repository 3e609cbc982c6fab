//! The growth of a quantity over chosen stretches of time.

use crate::os::Word;

/// Twice the sum, plus 1 while a stretch is open and its start has been subtracted. Being one word,
/// it is never seen torn, wherever its writer was stopped.
#[derive(Clone, Copy)]
pub struct Stretches<'a>(pub &'a Word);

impl Stretches<'_> {
    pub fn is_open(self) -> bool {
        self.0.get() & 1 == 1
    }

    pub fn open(self, now: u64) {
        let word = self.0.get();
        if word & 1 == 0 {
            self.0.set(word.wrapping_sub(now << 1) | 1);
        }
    }

    pub fn close(self, now: u64) {
        self.0.set(self.total(now) << 1);
    }

    pub fn total(self, now: u64) -> u64 {
        let word = self.0.get() as i64;
        let open = if word & 1 == 1 { now as i64 } else { 0 };
        (word >> 1).wrapping_add(open).max(0) as u64
    }

    pub fn total_if_closed(self) -> Option<u64> {
        let word = self.0.get();
        (word & 1 == 0).then_some(word >> 1)
    }

    pub fn add(self, amount: u64) {
        self.0.add(amount << 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_open_stretches_count() {
        let word = Word::new(0);
        let sum = Stretches(&word);
        sum.open(100);
        sum.open(105);
        assert_eq!((sum.total(110), sum.total_if_closed()), (10, None));
        sum.close(120);
        sum.close(500);
        sum.open(1000);
        sum.close(1003);
        assert_eq!((sum.total(9999), sum.total_if_closed()), (23, Some(23)));
    }
}
