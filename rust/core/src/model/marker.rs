//! SentencePiece's stand-in for a space.

use crate::Result;
use crate::tables::memory;

pub const SPACE_MARKER: char = '▁';
pub const MARKER_BYTES: &[u8] = "▁".as_bytes();

/// The piece with spaces that stands for `token`. `None` if the token has a space of its own.
pub fn unmark(token: &[u8]) -> Option<Vec<u8>> {
    let token = str::from_utf8(token).ok().filter(|token| !token.contains(' '))?;
    Some(token.replace(SPACE_MARKER, " ").into_bytes())
}

/// Appends `piece`, with a [`SPACE_MARKER`] for each space.
pub fn mark_spaces(piece: &[u8], marked: &mut Vec<u8>) -> Result<()> {
    memory::reserve(marked, MARKER_BYTES.len() * piece.len())?;
    // Most pieces are a word, with or without one space before it.
    let word = piece.strip_prefix(b" ").inspect(|_| marked.extend_from_slice(MARKER_BYTES)).unwrap_or(piece);
    if !word.contains(&b' ') {
        marked.extend_from_slice(word);
        return Ok(());
    }
    for &byte in word {
        if byte == b' ' { marked.extend_from_slice(MARKER_BYTES) } else { marked.push(byte) }
    }
    Ok(())
}
