//! Runs LLMOL programs on a Temporal cluster.
//!
//! A run is one workflow. The VM lives in the workflow, whose history is its journal, and each call of a provider is an
//! activity, which a [worker](serve) carries out under its own grants. A [`Client`] submits, answers and follows runs.

#![cfg(feature = "sdk")]
#![forbid(unsafe_code)]

mod activities;
mod client;
mod cluster;
mod course;
mod driver;
mod history;
mod keeper;
mod wire;
mod worker;
mod workflow;

pub use client::{Client, Standing, Update};
pub use cluster::{CREDENTIALS, Cluster, Error};
pub use wire::{Answer, Decisions, Ending};
pub use worker::serve;
