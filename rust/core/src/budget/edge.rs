//! The start or the end of a text, read only as far as a budget reaches.

use std::ops::Range;

use super::breaks::{Breaks, Level};
use super::search::{Bracket, Cut};
use super::span_counter::SpanCounter;
use crate::{Policy, Result, Text, Tokenizer};

/// How far a part of a text must be over the budget to show that the whole text is.
const MARGIN_TOKENS: usize = 16;
/// A part that does not end at a seam must also be this long, since its last word may have fewer tokens when whole.
const MARGIN_UNITS: usize = 4096;
/// How many tokens a longer part may have fewer, because the word at its cut is split in another way.
const SWING_TOKENS: usize = 3;

pub struct Edge<'a> {
    at: usize,
    /// A part of the text that is over the budget, or else all of it.
    part: Cut,
    counter: SpanCounter<'a>,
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
            let mut counter = SpanCounter::new(tokenizer, text, span.start, room);
            let tokens = counter.count(span)?;
            let is_over = tokens > wanted && (seam.is_some() || size >= MARGIN_UNITS && tokens > wanted + wanted / 8);
            if is_over || size == len {
                return Ok(Self { at: if is_end { len } else { 0 }, part: Cut { at, tokens }, counter });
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
        bracket.narrow(&breaks.of(Level::Word), room, |at| self.count(at))?;
        bracket.narrow(&breaks.of(Level::Cluster), room, |at| self.count(at))?;
        if let Some(further) = self.by_whole_tokens(breaks, bracket.fits.at, room)? {
            bracket = further;
            bracket.narrow(&breaks.of(Level::Cluster), room, |at| self.count(at))?;
        }
        if may_split && bracket.fits.at == self.at {
            bracket.narrow(&breaks.of(Level::Char), room, |at| self.count(at))?;
        }
        Ok(bracket.fits)
    }

    /// The text of length `len` without the cluster or character at this edge, unless that is known to be over.
    pub fn all_but_one(&self, breaks: &Breaks, level: Level, len: usize) -> Option<Range<usize>> {
        match self.at < self.part.at {
            true => breaks.first(level, 1..self.part.at).map(|at| at..len),
            false => breaks.last(level, self.part.at + 1..len).map(|at| 0..at),
        }
    }

    /// A part of a token can need more tokens than all of it, which stops a search early. So this tries the ends of the
    /// tokens beyond `cut`, and gives a new bracket if one of them fits.
    fn by_whole_tokens(&mut self, breaks: &Breaks, cut: usize, room: usize) -> Result<Option<Bracket>> {
        let (spans, far) = (self.counter.tokens_around(cut)?, self.part.at);
        let places = match self.at < far {
            true => Vec::from_iter(spans.iter().map(|span| span.end).filter(|&at| cut < at && at < far)),
            false => Vec::from_iter(spans.iter().rev().map(|span| span.start).filter(|&at| far < at && at < cut)),
        };
        let (mut fits, mut over) = (None, None);
        for at in places.into_iter().filter_map(|at| breaks.first(Level::Cluster, at..at + 1)) {
            let cut = Cut { at, tokens: self.count(at)? };
            (fits, over) = if cut.tokens <= room { (Some(cut), None) } else { (fits, over.or(Some(cut))) };
            if cut.tokens > room + SWING_TOKENS {
                break;
            }
        }
        Ok(fits.map(|fits| Bracket { fits, over: over.unwrap_or(self.part) }))
    }

    /// The tokens between the edge and `at`.
    fn count(&mut self, at: usize) -> Result<usize> {
        self.counter.count(self.at.min(at)..self.at.max(at))
    }
}
