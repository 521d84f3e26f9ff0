//! Cutting a whole text into spans that each fit a budget.

use std::ops::Range;

use super::Budget;
use super::breaks::{Breaks, Level};
use super::edge::Edge;
use super::search::{Bracket, Cut};
use super::span_counter::SpanCounter;
use crate::error::{argument, over_limit};
use crate::tables::memory;
use crate::{Result, Text, Tokenizer, limits};

/// Overlapping chunks may hold this many units together, or [`limits::GROWTH`] times the text if that is more.
const REPEATED_UNITS: usize = 256 << 20;
/// How much text is cut between two calls of `check`.
const CHECK_UNITS: usize = 1 << 18;
/// An overlap may start inside a longer word.
const LONG_WORD: usize = 32;

/// A span of a text that fits a budget.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    /// Where it lies, in the positions of its [`Text`].
    pub span: Range<usize>,
    /// Its count as a text by itself, with the start and end tokens if the budget has them.
    pub tokens: usize,
}

/// Chunks that cover `text`, in order. Each repeats up to `overlap` tokens of the one before it.
pub fn chunks(
    tokenizer: &Tokenizer,
    text: Text,
    budget: Budget,
    overlap: usize,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<Chunk>> {
    let (room, frame) = budget.split(tokenizer)?;
    if overlap > 0 && overlap >= room {
        return Err(argument!(
            ["overlap"] " is {overlap}, but it must be less than the {room} tokens that a chunk has for text"
        ));
    }
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let (breaks, counter) = (Breaks::new(text), SpanCounter::new(tokenizer, text, 0, room));
    let mut chunker = Chunker { text, room, breaks, counter, split_word_end: 0, split_cluster_end: 0 };
    if let Some(tokens) = chunker.whole(tokenizer)? {
        return Ok(vec![Chunk { span: 0..text.len(), tokens: tokens + frame }]);
    }
    let most_units = text.len().saturating_mul(limits::GROWTH).max(REPEATED_UNITS);
    let (mut chunks, mut latest, mut units) = (Vec::new(), Chunk { span: 0..0, tokens: 0 }, 0);
    while latest.span.end < text.len() {
        let Some(chunk) = chunker.after(&latest, overlap)? else {
            return Err(budget.too_small(tokenizer, text, latest.span.end, frame));
        };
        if units % CHECK_UNITS + chunk.span.len() >= CHECK_UNITS {
            check()?;
        }
        units += chunk.span.len();
        if units > most_units {
            return Err(over_limit!(
                most_units,
                None,
                "the chunks would hold over {most_units} characters, the limit; lower the "["overlap"]
            ));
        }
        memory::reserve(&mut chunks, 1)?;
        chunks.push(Chunk { span: chunk.span.clone(), tokens: chunk.tokens + frame });
        latest = chunk;
    }
    Ok(chunks)
}

struct Chunker<'a> {
    text: Text<'a>,
    room: usize,
    breaks: Breaks<'a>,
    counter: SpanCounter<'a>,
    /// The ends of the latest word and cluster that did not fit. A long one is read once, not for each of its chunks.
    split_word_end: usize,
    split_cluster_end: usize,
}

/// A chunk whose end is being looked for.
#[derive(Clone, Copy)]
struct Opening {
    start: usize,
    /// The end of the chunk before, and the tokens of the overlap.
    repeated: Cut,
    /// Whether estimates may not stand in for counts.
    exact: bool,
}

impl Chunker<'_> {
    /// The tokens of the whole text, if it fits. A part can have more than the whole, unless it ends at a seam.
    fn whole(&mut self, tokenizer: &Tokenizer) -> Result<Option<usize>> {
        let Self { text, room, .. } = *self;
        let horizon = self.counter.horizon(0, room)?;
        if horizon == text.len() {
            return Ok(self.counted(0..horizon, room)?.map(|cut| cut.tokens));
        }
        if self.counter.seams(horizon..horizon + 1).next().is_some() && self.counter.count(0..horizon)? > room {
            return Ok(None);
        }
        Ok(Edge::new(tokenizer, text, false, room)?.whole_within(room))
    }

    /// The next chunk, unless not one character fits.
    fn after(&mut self, latest: &Chunk, mut overlap: usize) -> Result<Option<Chunk>> {
        self.counter.forget_before(latest.span.start);
        loop {
            let Cut { at: start, tokens } = self.overlap_start(latest, overlap)?;
            let opening = Opening { start, repeated: Cut { at: latest.span.end, tokens }, exact: false };
            match self.counted_end(opening)? {
                Some(Cut { at, tokens }) => return Ok(Some(Chunk { span: start..at, tokens })),
                None if start == latest.span.end => return Ok(None),
                None => overlap = tokens / 2,
            }
        }
    }

    /// The earliest word that the overlap can start at, or a sentence if that keeps at least half as much.
    fn overlap_start(&mut self, latest: &Chunk, overlap: usize) -> Result<Cut> {
        let Range { start, end } = latest.span;
        let none = Cut { at: end, tokens: 0 };
        if overlap == 0 {
            return Ok(none);
        }
        // A chunk of few tokens could be repeated almost whole, again and again. Always moving on by a part of it
        // keeps the work linear.
        let least_step = (end - start) as f64 * (self.room - overlap) as f64 / (4.0 * self.room as f64);
        let too_early = start + least_step as usize;
        let mut bracket = Bracket { fits: none, over: Cut { at: too_early, tokens: latest.tokens } };
        bracket.narrow(&self.breaks, Level::Word, overlap, |at| self.counter.count(at..end))?;
        if bracket.fits.at == end && (end - bracket.over.at > LONG_WORD || bracket.over.at == too_early) {
            bracket.narrow(&self.breaks, Level::Cluster, overlap, |at| self.counter.count(at..end))?;
        }
        let word = bracket.fits;
        if let Some(at) = self.breaks.first(Level::Sentence, word.at..word.at.midpoint(end))
            && let tokens = self.counter.count(at..end)?
            && tokens <= overlap
        {
            return Ok(Cut { at, tokens });
        }
        Ok(word)
    }

    /// Searches by estimates, and again by counts if they have misled.
    fn counted_end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        if let Some(Cut { at, tokens: estimate }) = self.end(opening)? {
            let span = opening.start..at;
            let tokens = if self.counter.is_exact(&span) { estimate } else { self.counter.count(span)? };
            if tokens <= self.room && (estimate <= tokens + self.room / 16 + 2 || at == self.text.len()) {
                return Ok(Some(Cut { at, tokens }));
            }
        }
        self.end(Opening { exact: true, ..opening })
    }

    /// The best place to end a chunk. There is none if the overlap leaves no room, or a character does not fit.
    fn end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        let Opening { start, repeated, .. } = opening;
        let mut bracket = Bracket { fits: repeated, over: self.horizon(opening)? };
        let horizon = bracket.over.at;
        if horizon == self.text.len() {
            if bracket.over.tokens <= self.room {
                return Ok(Some(bracket.over));
            }
            if let Some(rest) = self.fitting(start..horizon, self.room)? {
                return Ok(Some(rest));
            }
        }
        // Positions say well enough how full a chunk is, and cost nothing.
        let reach = (horizon - start) as f64 * self.room as f64 / bracket.over.tokens as f64;
        let half_full = repeated.at.midpoint(start + reach as usize).max(repeated.at + 1);

        use Level::{Char, Cluster, Line, Paragraph, Punctuation, Sentence, Word};
        let levels: &[Level] = match horizon {
            _ if horizon < self.split_cluster_end => &[],
            _ if horizon < self.split_word_end => &[Punctuation, Cluster],
            _ => &[Paragraph, Sentence, Line, Word, Punctuation, Cluster],
        };
        for &level in levels {
            self.narrow(&mut bracket, level, opening)?;
            let cut = bracket.fits;
            let has_text = cut.at > repeated.at;
            if cut.at >= half_full || (has_text && level == Cluster) {
                return Ok(Some(cut));
            }
            // A short chunk is better than cutting what the next chunk can hold whole.
            let whole = match level {
                Paragraph | Line => self.passage_end(level, cut.at, self.room - repeated.tokens)?,
                Word | Cluster => self.unit_end(level, cut.at)?,
                _ => None,
            };
            let Some(end) = whole else { continue };
            let cut = if has_text { Some(cut) } else { self.counted(start..end, self.room)? };
            if cut.is_some() || level <= Word {
                return Ok(cut);
            }
        }
        self.narrow(&mut bracket, Char, opening)?;
        if bracket.fits.at > repeated.at {
            return Ok(Some(bracket.fits));
        }
        self.counted(start..repeated.at + self.text.char_at(repeated.at).1, self.room)
    }

    fn narrow(&mut self, bracket: &mut Bracket, level: Level, opening: Opening) -> Result<()> {
        let Self { breaks, counter, .. } = self;
        bracket.narrow(breaks, level, self.room, |end| opening.tokens(counter, end))
    }

    /// An end that is over the budget, or else the end of the text.
    fn horizon(&mut self, opening: Opening) -> Result<Cut> {
        let len = self.text.len();
        let mut wanted = self.counter.horizon(opening.start, self.room)?.max(opening.repeated.at + 1);
        loop {
            let at = self.breaks.first(Level::Char, wanted..len).unwrap_or(len);
            let tokens = opening.tokens(&mut self.counter, at)?;
            if tokens > self.room || at == len {
                return Ok(Cut { at, tokens });
            }
            wanted = at + (at - opening.start);
        }
    }

    /// The end of the paragraph or line at `start`, if that has no more than `room` tokens.
    fn passage_end(&mut self, level: Level, start: usize, room: usize) -> Result<Option<usize>> {
        let horizon = self.counter.horizon(start, room)?;
        let end = self.breaks.first(level, start + 1..horizon).or((horizon == self.text.len()).then_some(horizon));
        let Some(end) = end else { return Ok(None) };
        Ok(self.fitting(start..end, room)?.map(|cut| cut.at))
    }

    /// The end of the word or cluster at `start`, if that fits. Estimates are at their worst inside one, and are not used.
    fn unit_end(&mut self, level: Level, start: usize) -> Result<Option<usize>> {
        let split_end = if level == Level::Word { &mut self.split_word_end } else { &mut self.split_cluster_end };
        if start >= *split_end {
            let end = self.breaks.first(level, start + 1..self.text.len()).unwrap_or(self.text.len());
            if self.counter.count(start..end)? <= self.room {
                return Ok(Some(end));
            }
            *split_end = end;
        }
        Ok(None)
    }

    /// As `counted`, but trusts an estimate that is clearly over.
    fn fitting(&mut self, span: Range<usize>, room: usize) -> Result<Option<Cut>> {
        let estimate = self.counter.estimate(span.clone())?;
        if estimate.tokens - estimate.doubt > room { Ok(None) } else { self.counted(span, room) }
    }

    /// The end and the count of `span`, if that is no more than `room`.
    fn counted(&mut self, span: Range<usize>, room: usize) -> Result<Option<Cut>> {
        let cut = Cut { at: span.end, tokens: self.counter.count(span)? };
        Ok((cut.tokens <= room).then_some(cut))
    }
}

impl Opening {
    fn tokens(self, counter: &mut SpanCounter, end: usize) -> Result<usize> {
        if self.exact { counter.count(self.start..end) } else { Ok(counter.estimate(self.start..end)?.tokens) }
    }
}
