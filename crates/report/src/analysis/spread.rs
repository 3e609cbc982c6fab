//! The least, mean and greatest of some values.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub count: usize,
    pub total: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut spread = None;
        values.into_iter().for_each(|value| Self::add(&mut spread, value));
        spread
    }

    pub fn add(spread: &mut Option<Self>, value: f64) {
        let none_yet = Self { count: 0, total: 0.0, min: value, max: value };
        *spread = Some(spread.unwrap_or(none_yet).with(value));
    }

    pub fn with(self, value: f64) -> Self {
        let (min, max) = (self.min.min(value), self.max.max(value));
        Self { count: self.count + 1, total: self.total + value, min, max }
    }

    pub fn join(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { count: self.count + other.count, total: self.total + other.total, min, max }
    }

    /// With as many zeros as make `count` values.
    pub fn padded_to(self, count: usize) -> Self {
        if count > self.count { Self { count, min: self.min.min(0.0), ..self } } else { self }
    }

    pub fn mean(self) -> f64 {
        self.total / self.count as f64
    }
}
