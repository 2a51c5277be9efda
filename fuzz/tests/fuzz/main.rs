//! A quick, seeded slice of everything here.

mod crashes;
mod soundness;
mod targets;
