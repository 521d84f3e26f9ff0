//! Counts many overlapping spans of one text for about the price of counting it once.
//!
//! The text is counted in blocks, and a mark at the end of each holds the running total. A span is then its two
//! ragged ends plus a difference of totals. That sum is exact if all its marks are at seams, and close otherwise.
//! Where the [`Starts`] of the tokens are known, no marks are needed: any seam serves, and the ends are a word at most.

use std::ops::Range;

use super::starts::Starts;
use crate::{Encoder, Input, Located, Policy, Result, Text, Tokenizer};

/// The tokens in a block, as a share of the spans that will be asked about, and at the least and most.
const BLOCKS_IN_SPAN: usize = 8;
const BLOCK_TOKENS: Range<usize> = 16..4096;
/// Keeps a block short even after text that has few tokens, since a search counts its block several times.
const MOST_UNITS_IN_TOKEN: usize = 16;
/// How many blocks' length to look for a seam after one. A mark that is at none makes its spans be counted again.
const SEAM_REACH: usize = 4;
/// How far to look for a space to end a block at, where there is no seam.
const NEARBY: usize = 24;
/// How far from the end of a span to look for a seam, when the starts of the tokens are known.
const END_REACH: usize = 128;
/// More units than nearly any token has.
const AROUND: usize = 64;
/// A mark that is not at a seam adds about one token to a sum, and now and then this many, by the word that it splits.
const UNLUCKY_TOKENS: usize = 8;

#[derive(Clone, Copy)]
struct Mark {
    at: usize,
    tokens: usize,
    /// How many marks up to and including this one are not at seams.
    inexact: usize,
}

#[derive(Clone, Copy)]
pub struct Estimate {
    pub tokens: usize,
    /// How far off it is likely to be at most.
    pub doubt: usize,
}

pub struct SpanCounter<'a> {
    tokenizer: &'a Tokenizer,
    encoder: Encoder<'a>,
    policy: Policy,
    text: Text<'a>,
    starts: Starts<'a>,
    marks: Vec<Mark>,
    block_tokens: usize,
    block_units: usize,
    ends_at_seam: bool,
    /// The latest count of a span that starts a text, and of one that continues it. A search repeats one of them.
    latest: [(Range<usize>, usize); 2],
    /// The latest start of a span, and the first seam after it. A search repeats that too.
    latest_seam: Option<(usize, usize)>,
    /// Whether marks have given an estimate since [`SpanCounter::forget_before`].
    has_guessed: bool,
}

impl<'a> SpanCounter<'a> {
    /// For spans of about `tokens` tokens, none of which starts before `origin`.
    pub fn new(tokenizer: &'a Tokenizer, text: Text<'a>, origin: usize, tokens: usize) -> Self {
        let block_tokens = (tokens / BLOCKS_IN_SPAN).clamp(BLOCK_TOKENS.start, BLOCK_TOKENS.end);
        Self {
            tokenizer,
            encoder: tokenizer.encoder(),
            policy: Policy::default(),
            text,
            starts: Starts::new(tokenizer, text, origin, tokens),
            marks: vec![Mark { at: origin, tokens: 0, inexact: 0 }],
            block_tokens,
            block_units: 3 * block_tokens,
            ends_at_seam: false,
            latest: Default::default(),
            latest_seam: None,
            has_guessed: false,
        }
    }

    /// The tokens of `span` as a text by itself.
    pub fn count(&mut self, span: Range<usize>) -> Result<usize> {
        if let Some(tokens) = self.count_by_starts(span.clone())? {
            return Ok(tokens);
        }
        let inexact = self.inexact_up_to(span.start);
        while self.end().at < span.end && self.end().inexact == inexact {
            self.extend()?;
        }
        if self.has_exact_marks(&span) { Ok(self.by_marks(span)?.tokens) } else { self.count_directly(span, false) }
    }

    /// Whether the estimate that was given for `span` is known to be its count.
    pub fn is_exact(&self, span: &Range<usize>) -> bool {
        !self.has_guessed || self.has_exact_marks(span)
    }

    fn has_exact_marks(&self, span: &Range<usize>) -> bool {
        self.end().at >= span.end && self.inexact_up_to(span.start) == self.inexact_up_to(span.end)
    }

    pub fn estimate(&mut self, span: Range<usize>) -> Result<Estimate> {
        if let Some(tokens) = self.count_by_starts(span.clone())? {
            return Ok(Estimate { tokens, doubt: 0 });
        }
        self.has_guessed = true;
        self.by_marks(span)
    }

    fn by_marks(&mut self, span: Range<usize>) -> Result<Estimate> {
        while self.end().at < span.end {
            self.extend()?;
        }
        let (first, last) = (self.marks_up_to(span.start), self.marks_up_to(span.end) - 1);
        if first > last {
            return Ok(Estimate { tokens: self.count_directly(span, false)?, doubt: 0 });
        }
        let head = self.count_directly(span.start..self.marks[first].at, false)?;
        let tail = self.count_directly(self.marks[last].at..span.end, true)?;
        Ok(self.between(first, last, head + tail))
    }

    /// A position that no span from `start` reaches within `tokens`, or else the end of the text.
    pub fn horizon(&mut self, start: usize, tokens: usize) -> Result<usize> {
        if let Some(horizon) = self.horizon_by_starts(start, tokens)? {
            return Ok(horizon);
        }
        while self.end().at <= start {
            self.extend()?;
        }
        let first = self.marks_up_to(start);
        let head = start..self.marks[first].at;
        let head = self.count_by_starts(head.clone())?.map_or_else(|| self.count_directly(head, false), Ok)?;
        let mut last = first;
        loop {
            let estimate = self.between(first, last, head);
            if self.marks[last].at == self.text.len() || estimate.tokens - estimate.doubt > tokens {
                return Ok(self.marks[last].at);
            }
            last += 1;
            if last == self.marks.len() {
                self.extend()?;
            }
        }
    }

    /// The spans of the tokens near `at`. Those far from it may not be the whole text's.
    pub fn tokens_around(&mut self, at: usize) -> Result<Vec<Range<usize>>> {
        let (text, mut located) = (self.text, Located::default());
        let start = text.char_start(at.saturating_sub(AROUND));
        let end = if at + AROUND < text.len() { text.char_start(at + AROUND) } else { text.len() };
        self.encoder.locate(Input::part(text.slice(start..end), start > 0, None), &self.policy, &mut located)?;
        Ok(located.offsets.iter().map(|&[from, to]| start + from..start + to).collect())
    }

    /// Says that no later span starts before `start`.
    pub fn forget_before(&mut self, start: usize) {
        self.has_guessed = false;
        self.starts.forget_before(start);
        if self.end().at < start {
            (self.marks[0], self.ends_at_seam) = (Mark { at: start, tokens: 0, inexact: 0 }, false);
            self.marks.truncate(1);
        }
        let unused = self.marks_up_to(start) - 1;
        if unused > self.marks.len() / 2 {
            self.marks.drain(..unused);
        }
    }

    fn between(&self, first: usize, last: usize, ends: usize) -> Estimate {
        let tokens = ends + self.marks[last].tokens - self.marks[first].tokens;
        let inexact = self.marks[last].inexact - self.marks[first - 1].inexact;
        let doubt = if inexact == 0 { 0 } else { 2 * inexact + UNLUCKY_TOKENS };
        Estimate { tokens, doubt: doubt.min(tokens.div_ceil(2)) }
    }

    fn end(&self) -> Mark {
        self.marks[self.marks.len() - 1]
    }

    fn marks_up_to(&self, at: usize) -> usize {
        self.marks.partition_point(|mark| mark.at <= at)
    }

    fn inexact_up_to(&self, at: usize) -> usize {
        self.marks[self.marks_up_to(at) - 1].inexact
    }

    fn extend(&mut self) -> Result<()> {
        let (start, len) = (self.end(), self.text.len());
        let aim = len.min(start.at + self.block_units);
        let reach = self.block_units * if self.ends_at_seam { SEAM_REACH } else { 1 };
        let seam = match aim < len {
            true => self.seams(aim..len.min(aim + reach)).next(),
            false => Some(len),
        };
        let at = seam.unwrap_or_else(|| {
            let space = (aim..len.min(aim + NEARBY)).find(|&at| matches!(self.text.unit(at), 0x20 | 0x3001 | 0xFF0C));
            space.unwrap_or_else(|| self.text.char_start(aim))
        });
        let is_between_seams = seam.is_some() && (self.ends_at_seam || self.marks.len() == 1 && start.tokens == 0);
        let tokens = match is_between_seams && self.starts.reach(at, &mut self.encoder, &self.policy)? {
            true => self.starts.between(start.at..at),
            false => self.encoder.count(Input::continued(self.text.slice(start.at..at)), &self.policy)?,
        };
        crate::memory::reserve(&mut self.marks, 1)?;
        self.marks.push(Mark {
            at,
            tokens: start.tokens + tokens,
            inexact: start.inexact + usize::from(seam.is_none()),
        });
        self.ends_at_seam = seam.is_some();
        let fitting = (at - start.at) * self.block_tokens / tokens.max(1);
        self.block_units = self.block_units.midpoint(fitting).clamp(8, self.block_tokens * MOST_UNITS_IN_TOKEN);
        Ok(())
    }

    /// The count of `span`, if it has a seam near each end.
    fn count_by_starts(&mut self, span: Range<usize>) -> Result<Option<usize>> {
        if !self.starts.reach(span.end, &mut self.encoder, &self.policy)? {
            return Ok(None);
        }
        let Some(first) = self.first_seam(span.start) else { return Ok(None) };
        let Some(last) = self.seams(first.max(span.end.saturating_sub(END_REACH))..span.end + 1).next_back() else {
            return Ok(None);
        };
        let ends = self.count_directly(span.start..first, false)? + self.count_directly(last..span.end, true)?;
        Ok(Some(ends + self.starts.between(first..last)))
    }

    /// The first seam with more than `tokens` tokens between it and the first seam of a span from `start`.
    fn horizon_by_starts(&mut self, start: usize, tokens: usize) -> Result<Option<usize>> {
        let len = self.text.len();
        if !self.starts.reach(len.min(start + END_REACH), &mut self.encoder, &self.policy)? {
            return Ok(None);
        }
        let Some(first) = self.first_seam(start) else { return Ok(None) };
        let Some(over) = self.starts.after(first, tokens, &mut self.encoder, &self.policy)? else { return Ok(None) };
        Ok(self.seams(over + 1..over + END_REACH).next().or((len < over + END_REACH).then_some(len)))
    }

    /// The first seam after `start`, if it is near.
    fn first_seam(&mut self, start: usize) -> Option<usize> {
        if self.latest_seam.is_none_or(|(latest, _)| latest != start) {
            let seam = self.seams(start + 1..start + END_REACH).next();
            self.latest_seam = seam.map(|seam| (start, seam));
        }
        self.latest_seam.map(|(_, seam)| seam)
    }

    pub fn seams(&self, within: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        self.tokenizer.seams(self.text, &self.policy, within)
    }

    fn count_directly(&mut self, span: Range<usize>, continued: bool) -> Result<usize> {
        if span.is_empty() {
            return Ok(0);
        }
        let latest = &mut self.latest[usize::from(continued)];
        if latest.0 != span {
            let text = self.text.slice(span.clone());
            let input = if continued { Input::continued(text) } else { text.into() };
            *latest = (span, self.encoder.count(input, &self.policy)?);
        }
        Ok(latest.1)
    }
}
