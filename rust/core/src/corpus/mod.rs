//! Tokenizes documents into a shard: three NumPy files, or four for chats, whose format docs/corpora.md gives.
//!
//! Which documents make a shard, and how its files come into place, is decided by the Python package.

mod chats;
mod encoded;
mod npy;
mod packer;
mod settings;
mod shard;

pub use chats::Chats;
pub use packer::Packer;
pub use settings::Settings;
pub use shard::{BadRecord, Failure, Summary};
