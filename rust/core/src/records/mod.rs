//! Streams documents out of text and JSON Lines files, plain or compressed.
//!
//! A [`Reader`] does the part that must be serial: it decompresses, and finds where records end. The [`Block`]s that
//! it gives are parsed by whichever thread takes them.

mod block;
mod fault;
mod json;
mod layout;
mod reader;
mod stream;
#[cfg(test)]
mod tests;

use std::iter;
use std::path::PathBuf;

pub use block::{Block, Record, utf8};
pub use fault::Fault;
pub use layout::Layout;
pub(crate) use reader::{BLOCK_BYTES, BLOCK_RECORDS};
pub use reader::{Position, Reader};
pub use stream::is_compressed;

use crate::Result;

/// The size, after decompression, of one line of JSON, or of a stretch of plain text that has no seam.
pub const RECORD_BYTES: usize = 128 << 20;

/// Finds the last place where the start of a long plain document may be cut off, whatever follows it.
pub type Seam<'a> = &'a (dyn Fn(&str) -> Option<usize> + Sync);

/// The blocks of all these files in order, as jobs for `parallel::in_order`. An error ends its file.
pub fn blocks<'a>(
    files: impl Iterator<Item = (PathBuf, Layout)> + Send + 'a,
    seam: Seam<'a>,
) -> impl Iterator<Item = Result<Block>> + Send + 'a {
    files.flat_map(move |(path, layout)| {
        let mut reader = Reader::new(path, layout, Position::default());
        iter::from_fn(move || reader.next_block(u64::MAX, seam).transpose())
    })
}
