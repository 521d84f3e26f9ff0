//! Tokenizes documents into a shard: three NumPy files, whose format docs/corpora.md gives.
//!
//! Which documents make a shard, and how its files come into place, is decided by the Python package.

mod batch;
mod npy;
mod packer;
mod shard;

use std::io;

pub use packer::{Packer, Settings};
pub use shard::{BadRecord, Summary};

/// Why a shard could not be finished.
#[derive(Debug)]
pub enum Failure {
    Engine(crate::Error),
    Write(io::Error),
    Record(BadRecord),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}
