//! Streams texts out of files: plain text, JSON Lines and JSON arrays, each plain or compressed.
//!
//! A [`Reader`] does the part that must be serial: it decompresses, and finds where records end. It gives
//! [`RecordBlock`]s, which any thread can parse. Counting, training and packing all read through it.

mod block;
mod compression;
mod contents;
mod fault;
mod json;
mod json_array;
mod layout;
mod reader;
#[cfg(test)]
mod tests;
mod text;

pub use block::{Record, RecordBlock};
pub use compression::is_compressed;
pub use contents::Contents;
pub use fault::Fault;
pub use layout::Layout;
pub(crate) use reader::{BLOCK_BYTES, BLOCK_RECORDS};
pub use reader::{FindSeam, Position, Reader};
pub use text::{RECORD_BYTES, column_text, utf8};
