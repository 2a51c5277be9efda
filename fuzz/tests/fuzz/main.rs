//! A quick, seeded slice of everything here.

mod crashes;
mod targets;
