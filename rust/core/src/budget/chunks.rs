//! Cutting a whole text into spans that each fit a budget.

use std::ops::Range;

use super::Budget;
use super::breaks::{Breaks, Level};
use super::ruler::Ruler;
use super::search::{Bracket, Cut};
use crate::error::invalid;
use crate::tables::memory;
use crate::{Result, Text, Tokenizer, limits};

/// Overlapping chunks may hold this many units together, or [`limits::GROWTH`] times the text if that is more.
const REPEATED_UNITS: usize = 256 << 20;
/// How much text is cut between two calls of `check`.
const CHECK_UNITS: usize = 1 << 18;
/// An overlap may start inside a longer word.
const LONG_WORD: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    pub span: Range<usize>,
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
        return Err(invalid!(
            "overlap is {overlap}, but it must be less than the {room} tokens that a chunk has for text"
        ));
    }
    let mut chunker =
        Chunker { text, room, breaks: Breaks::new(text), ruler: Ruler::new(tokenizer, text, 0, room), split_until: 0 };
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
            return Err(invalid!("the chunks would hold over {most_units} characters, the limit; lower the overlap"));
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
    ruler: Ruler<'a>,
    /// The end of the latest cluster that did not fit.
    split_until: usize,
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
    /// The next chunk, unless not one character fits.
    fn after(&mut self, latest: &Chunk, mut overlap: usize) -> Result<Option<Chunk>> {
        self.ruler.forget_before(latest.span.start);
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
        let mut bracket = Bracket { fits: Cut { at: end, tokens: 0 }, over: Cut { at: start, tokens: latest.tokens } };
        if overlap == 0 {
            return Ok(bracket.fits);
        }
        bracket.narrow(&self.breaks, Level::Word, overlap, |at| self.ruler.count(at..end))?;
        if bracket.fits.at == end && (end - bracket.over.at > LONG_WORD || bracket.over.at == start) {
            bracket.narrow(&self.breaks, Level::Cluster, overlap, |at| self.ruler.count(at..end))?;
        }
        let word = bracket.fits;
        if let Some(at) = self.breaks.first(Level::Sentence, word.at..word.at.midpoint(end))
            && let tokens = self.ruler.count(at..end)?
            && tokens <= overlap
        {
            return Ok(Cut { at, tokens });
        }
        Ok(word)
    }

    /// Searches by estimates, and again by counts if they have misled.
    fn counted_end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        if let Some(Cut { at, tokens: estimate }) = self.end(opening)? {
            let tokens = self.ruler.count(opening.start..at)?;
            if tokens <= self.room && (estimate <= tokens + self.room / 16 + 2 || at == self.text.len()) {
                return Ok(Some(Cut { at, tokens }));
            }
        }
        self.end(Opening { exact: true, ..opening })
    }

    /// The best place to end a chunk. There is none if the overlap leaves no room, or a character does not fit.
    fn end(&mut self, opening: Opening) -> Result<Option<Cut>> {
        let Opening { start, repeated, .. } = opening;
        let horizon = self.ruler.horizon(start, self.room)?.max(repeated.at + 1);
        let horizon = self.breaks.first(Level::Char, horizon..self.text.len()).unwrap_or(self.text.len());
        let mut bracket = Bracket { fits: repeated, over: self.measure(Opening { exact: false, ..opening }, horizon)? };
        if horizon == self.text.len()
            && let Some(cut) = self.fitting(start..horizon, self.room)?
        {
            return Ok(Some(cut));
        }
        // Positions say well enough how full a chunk is, and cost nothing.
        let reach = (horizon - start) as f64 * self.room as f64 / bracket.over.tokens.max(self.room + 1) as f64;
        let half_full = repeated.at.midpoint(start + reach as usize).max(repeated.at + 1);

        use Level::{Char, Cluster, Line, Paragraph, Punctuation, Sentence, Word};
        let is_in_one_cluster = horizon < self.split_until;
        for level in [Paragraph, Sentence, Line, Word, Punctuation, Cluster].into_iter().filter(|_| !is_in_one_cluster)
        {
            self.narrow(&mut bracket, level, opening)?;
            let cut = bracket.fits;
            let has_text = cut.at > repeated.at;
            if cut.at >= half_full || (has_text && level == Cluster) {
                return Ok(Some(cut));
            }
            // A short chunk is better than cutting what the next chunk can hold whole.
            let whole = match level {
                Paragraph | Line => self.whole_end(level, cut.at, self.room - repeated.tokens)?,
                Word => self.whole_end(level, cut.at, self.room)?,
                Cluster => self.whole_cluster_end(cut.at)?,
                _ => None,
            };
            match whole {
                Some(_) if has_text => return Ok(Some(cut)),
                Some(end) if let Some(cut) = self.fitting(start..end, self.room)? => return Ok(Some(cut)),
                Some(_) if level <= Word => return Ok(None),
                _ => {}
            }
        }
        self.narrow(&mut bracket, Char, opening)?;
        if bracket.fits.at > repeated.at {
            return Ok(Some(bracket.fits));
        }
        self.fitting(start..repeated.at + self.text.char_at(repeated.at).1, self.room)
    }

    fn narrow(&mut self, bracket: &mut Bracket, level: Level, opening: Opening) -> Result<()> {
        let Self { breaks, ruler, .. } = self;
        bracket.narrow(breaks, level, self.room, |end| opening.tokens(ruler, end))
    }

    fn measure(&mut self, opening: Opening, at: usize) -> Result<Cut> {
        Ok(Cut { at, tokens: opening.tokens(&mut self.ruler, at)? })
    }

    /// The end of the paragraph, line or word at `start`, if that has no more than `room` tokens.
    fn whole_end(&mut self, level: Level, start: usize, room: usize) -> Result<Option<usize>> {
        let horizon = self.ruler.horizon(start, room)?;
        let end = self.breaks.first(level, start + 1..horizon).or((horizon == self.text.len()).then_some(horizon));
        let Some(end) = end else { return Ok(None) };
        Ok(self.fitting(start..end, room)?.map(|cut| cut.at))
    }

    /// The same for a cluster. That none is split if it fits is a promise, so no estimate has a say.
    fn whole_cluster_end(&mut self, start: usize) -> Result<Option<usize>> {
        if start >= self.split_until {
            let end = self.breaks.first(Level::Cluster, start + 1..self.text.len()).unwrap_or(self.text.len());
            if self.ruler.count(start..end)? <= self.room {
                return Ok(Some(end));
            }
            self.split_until = end;
        }
        Ok(None)
    }

    /// The end and the count of `span`, if that is no more than `room`.
    fn fitting(&mut self, span: Range<usize>, room: usize) -> Result<Option<Cut>> {
        let (at, estimate) = (span.end, self.ruler.estimate(span.clone())?);
        if estimate.tokens - estimate.doubt > room {
            return Ok(None);
        }
        let tokens = self.ruler.count(span)?;
        Ok((tokens <= room).then_some(Cut { at, tokens }))
    }
}

impl Opening {
    fn tokens(self, ruler: &mut Ruler, end: usize) -> Result<usize> {
        if self.exact { ruler.count(self.start..end) } else { Ok(ruler.estimate(self.start..end)?.tokens) }
    }
}
