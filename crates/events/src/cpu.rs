//! The CPUs that we have presets for.

#[derive(Debug)]
pub struct Model {
    pub name: &'static str,
}

pub static GENERIC: Model = Model { name: "generic" };
