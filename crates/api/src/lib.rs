//! `libperfsuite`, also installed as `libpshwpc` and `libpshwpc_r`: the C and Fortran interface.
//!
//! It hooks nothing. It converts arguments, and hands each call to the process's one collector.

// The contracts are in `include/`.
#![allow(clippy::missing_safety_doc)]

mod c;
mod fortran;
mod route;
