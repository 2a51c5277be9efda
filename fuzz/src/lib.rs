//! Generators, simulators and fuzz targets. Every failure replays from its bytes or its seed.

#![forbid(unsafe_code)]

pub mod campaign;
pub mod crashes;
pub mod generate;
pub mod soundness;
pub mod targets;
pub mod virtual_time;
