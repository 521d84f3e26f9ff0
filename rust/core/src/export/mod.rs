//! What leaves the process: a tokenizer's fingerprint, and its files for other libraries.
//!
//! The two belong together, because a file is given out only if it reads back with the same fingerprint.

mod fingerprint;
mod live_merges;
mod save;

pub use fingerprint::{fingerprint, live_merges};
pub use save::{rank_pattern, to_rank_file, to_tokenizer_json};
