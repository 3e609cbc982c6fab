//! The reader.

mod documents;
mod round_trip;
