//! Splitting at delimiters, with each of the things that can become of them.

use std::ops::Range;

use unicode_categories::UnicodeCategories;

use crate::Result;
use crate::error::invalid;
use crate::pattern::Searcher;
use crate::spec::Behavior;
use crate::tables::char_memo::CharMemo;

pub enum Delimiter {
    Pattern(Searcher),
    /// The pattern of a rank file, where a match of nothing has no token to become.
    NonEmpty(Searcher),
    /// Each character of a set.
    Chars(CharMemo<bool>),
}

pub fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || c.is_punctuation()
}

impl Delimiter {
    /// Calls `emit` with each non-empty piece. With `invert`, what does not match is the delimiter.
    #[inline]
    pub fn split(
        &self,
        text: &str,
        (behavior, invert): (Behavior, bool),
        emit: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut joiner = Joiner { behavior, held: 0..0, held_is_delimiter: false, emit };
        let mut position = 0;
        let mut found = |matched: Range<usize>| {
            if position < matched.start {
                joiner.push(position..matched.start, invert)?;
            }
            position = matched.end;
            joiner.push(matched, !invert)
        };
        match self {
            Self::Pattern(searcher) => searcher.for_each(text, found)?,
            Self::NonEmpty(searcher) => searcher.for_each(text, |matched| match matched.is_empty() {
                true => {
                    Err(invalid!("the split pattern matched an empty string; make each alternative match a character"))
                }
                false => found(matched),
            })?,
            Self::Chars(set) => text
                .char_indices()
                .filter(|&(_, c)| *set.get(c))
                .try_for_each(|(start, c)| found(start..start + c.len_utf8()))?,
        }
        if position < text.len() {
            joiner.push(position..text.len(), invert)?;
        }
        joiner.release()
    }
}

/// Holds each stretch back until it is clear whether the next one joins it.
struct Joiner<F> {
    behavior: Behavior,
    held: Range<usize>,
    held_is_delimiter: bool,
    emit: F,
}

impl<F: FnMut(Range<usize>) -> Result<()>> Joiner<F> {
    #[inline]
    fn push(&mut self, stretch: Range<usize>, is_delimiter: bool) -> Result<()> {
        let joins = match self.behavior {
            Behavior::Removed | Behavior::Isolated => false,
            Behavior::Contiguous => is_delimiter == self.held_is_delimiter,
            Behavior::MergedWithPrevious => is_delimiter && !self.held_is_delimiter,
            Behavior::MergedWithNext => !is_delimiter && self.held_is_delimiter,
        };
        if !joins {
            self.release()?;
            self.held.start = stretch.start;
        }
        (self.held.end, self.held_is_delimiter) = (stretch.end, is_delimiter);
        Ok(())
    }

    #[inline]
    fn release(&mut self) -> Result<()> {
        let removed = self.behavior == Behavior::Removed && self.held_is_delimiter;
        if removed || self.held.is_empty() { Ok(()) } else { (self.emit)(self.held.clone()) }
    }
}
