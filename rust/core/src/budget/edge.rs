//! The start or the end of a text, read only as far as a budget reaches.

use super::breaks::{Breaks, Level};
use super::ruler::Ruler;
use super::search::{Bracket, Cut};
use crate::{Policy, Result, Text, Tokenizer};

/// How far a part of a text must be over the budget to show that the whole text is.
const MARGIN_TOKENS: usize = 16;
/// A part that does not end at a seam must also be this long, since its last word may have fewer tokens when whole.
const MARGIN_UNITS: usize = 4096;

pub struct Edge<'a> {
    at: usize,
    /// A part of the text that is over the budget, or else all of it.
    part: Cut,
    ruler: Ruler<'a>,
}

impl<'a> Edge<'a> {
    pub fn new(tokenizer: &'a Tokenizer, text: Text<'a>, is_end: bool, room: usize) -> Result<Self> {
        let (len, wanted) = (text.len(), room + MARGIN_TOKENS);
        let policy = Policy::default();
        let mut size = len.min(5 * wanted);
        loop {
            let near = size..len.min(size + size / 4);
            let (seam, plain) = match is_end {
                true => (tokenizer.seams(text, &policy, len - near.end..len - near.start).next_back(), len - size),
                false => (tokenizer.seams(text, &policy, near).next(), size),
            };
            let at = seam.unwrap_or_else(|| if plain < len { text.char_start(plain) } else { len });
            let span = if is_end { at..len } else { 0..at };
            let mut ruler = Ruler::new(tokenizer, text, span.start, room);
            let tokens = ruler.count(span)?;
            let is_over = tokens > wanted && (seam.is_some() || size >= MARGIN_UNITS && tokens > wanted + wanted / 8);
            if is_over || size == len {
                return Ok(Self { at: if is_end { len } else { 0 }, part: Cut { at, tokens }, ruler });
            }
            size = len.min(size.saturating_mul((wanted / tokens.max(1) + 1).clamp(2, 8)));
        }
    }

    /// The tokens of the whole text, if they are no more than the `room` that the edge was made for.
    pub fn whole_within(&self, room: usize) -> Option<usize> {
        (self.part.tokens <= room).then_some(self.part.tokens)
    }

    /// The longest part within `room`, which may be empty. With `may_split`, a first cluster that is over is split.
    pub fn longest(&mut self, breaks: &Breaks, room: usize, may_split: bool) -> Result<Cut> {
        let mut bracket = Bracket { fits: Cut { at: self.at, tokens: 0 }, over: self.part };
        // Words come first, because a part of one often has more tokens than all of it.
        for level in [Level::Word, Level::Cluster, Level::Char] {
            if level > Level::Char || may_split && bracket.fits.at == self.at {
                bracket.narrow(breaks, level, room, |at| self.ruler.count(self.at.min(at)..self.at.max(at)))?;
            }
        }
        Ok(bracket.fits)
    }
}
