//! The tokenizer in the header of a GGUF file, which is llama.cpp's format for a whole model.

use super::Usage;
use crate::Result;
use crate::error::unsupported;
use crate::spec::Spec;

/// Whether these are the first bytes of a GGUF file: its mark, and then a version that no text could spell.
pub fn begins(start: &[u8]) -> bool {
    matches!(start, [b'G', b'G', b'U', b'F', _, 0, 0, _, ..])
}

/// The size of the header, which holds the tokenizer. `None` if it goes on past `start`, the file's first bytes.
pub fn header_len(_start: &[u8]) -> Result<Option<usize>> {
    Err(unsupported!("GGUF"))
}

/// `file` need hold no more than the header.
pub(super) fn read(_file: &[u8]) -> Result<(Spec, Usage)> {
    Err(unsupported!("GGUF"))
}
