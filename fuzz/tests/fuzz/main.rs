//! A quick, seeded slice of everything here.

mod targets;
