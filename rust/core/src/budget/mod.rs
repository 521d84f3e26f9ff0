//! Making text fit a number of tokens.
//!
//! Counts do not add up, and a longer text can have fewer tokens. So estimates only guide the search for a cut, and
//! whatever is returned has been counted as a text by itself.

mod breaks;
mod chunker;
mod chunks;
mod clusters;
mod code;
mod code_lines;
mod edge;
mod headings;
mod markdown;
mod outline;
mod prefixed;
mod search;
mod sentences;
mod span_counter;
mod split_characters;
mod starts;
mod stream_counter;
mod truncate;
mod unknown;
mod words;

pub use chunks::{Chunk, Chunking, Chunks, Format, chunks};
pub use split_characters::count_split_characters;
pub use stream_counter::{StreamCounter, Totals};
pub use truncate::{Keep, Truncation, truncate};
pub use unknown::count_unknown;
pub use words::count_words;

use std::ops::Range;

use crate::error::argument;
use crate::spec::Slot;
use crate::{Error, Result, Text, Tokenizer};

/// How many tokens a text may have.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// The most tokens that the result may have.
    pub max_tokens: usize,
    /// The model's start and end tokens count too.
    pub add_special_tokens: bool,
}

impl Budget {
    /// The tokens left for the text, and those that frame it.
    fn split(self, tokenizer: &Tokenizer) -> Result<(usize, usize)> {
        let template = &tokenizer.spec().template.single;
        let frame = if self.add_special_tokens { template.iter().filter_map(Slot::token).count() } else { 0 };
        let most = self.max_tokens;
        let room = most.checked_sub(frame).ok_or_else(
            || argument!(["max_tokens"] " is {most}, but the model's start and end tokens alone take {frame}"),
        )?;
        // More than any text has, and little enough that sums and small multiples cannot overflow.
        Ok((room.min(usize::MAX >> 8), frame))
    }

    /// The error for a character that does not fit, where `beside` tokens are taken already.
    fn too_small(self, tokenizer: &Tokenizer, text: Text, at: usize, beside: usize) -> Error {
        let (c, len) = text.char_at(at);
        match tokenizer.encoder().count(text.slice(at..at + len), &crate::Policy::default()) {
            Ok(tokens) => {
                let (most, needed) = (self.max_tokens, (tokens + beside).max(self.max_tokens + 1));
                argument!(
                    ["max_tokens"] " is {most}, too small for the character {c:?} at {at}; raise it to {needed} or more"
                )
            }
            Err(error) => error,
        }
    }
}

/// The character that holds the unit `index`, and its start. The search for breaks asks often, and mostly of ASCII.
#[inline(always)]
fn char_around(text: Text, index: usize) -> (usize, char) {
    match text.unit(index) {
        ascii @ ..0x80 => (index, char::from(ascii as u8)),
        _ => {
            let start = text.char_start(index);
            (start, text.char_at(start).0)
        }
    }
}

/// The character that ends at `end`, and its start.
#[inline(always)]
fn char_before(text: Text, end: usize) -> Option<(usize, char)> {
    Some(char_around(text, end.checked_sub(1)?))
}

/// The characters before `end`, backwards, each with its start.
#[inline]
fn chars_before(text: Text, mut end: usize) -> impl Iterator<Item = (usize, char)> {
    std::iter::from_fn(move || char_before(text, end).inspect(|&(start, _)| end = start))
}

/// The characters from `start` on.
#[inline]
fn chars_from(text: Text, mut start: usize) -> impl Iterator<Item = char> {
    std::iter::from_fn(move || {
        let (c, len) = (start < text.len()).then(|| text.char_at(start))?;
        start += len;
        Some(c)
    })
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}')
}

/// Whether the unit `index` belongs to neither whitespace, as Python has it, nor a byte-order mark.
#[inline]
fn is_visible(text: Text, index: usize) -> bool {
    let c = char_around(text, index).1;
    !c.is_whitespace() && !matches!(c, '\u{1C}'..='\u{1F}' | '\u{FEFF}')
}

fn first_visible(text: Text, mut within: Range<usize>) -> Option<usize> {
    within.find(|&index| is_visible(text, index))
}
