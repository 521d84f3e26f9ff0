//! Counts spans of a text with a prefix before each, as the two are encoded together.
//!
//! Tokens can merge across the join, so the prefix has no count of its own. But its effect ends at a seam, and is then
//! the same for all spans with one start.

use std::ops::Range;

use super::chars_from;
use super::span_counter::{Estimate, SpanCounter};
use crate::tables::memory;
use crate::{Policy, Result, Text, Tokenizer};

/// Where to look for that seam, from the start of a span. A nearer one might depend on what comes before the span.
const SEAM_WITHIN: Range<usize> = 32..256;

pub struct PrefixedCounter<'a> {
    /// Counts without the prefix.
    pub bare: SpanCounter<'a>,
    tokenizer: &'a Tokenizer,
    text: Text<'a>,
    /// The code points of the prefix, and after them those of the latest span.
    joined: Vec<u32>,
    prefix_len: usize,
    /// The count of the prefix by itself.
    pub prefix_tokens: usize,
    /// The latest span from a start to its seam, and the tokens that the prefix adds to it.
    head: Option<(Range<usize>, isize)>,
}

impl<'a> PrefixedCounter<'a> {
    /// For spans of about `tokens` tokens.
    pub fn new(tokenizer: &'a Tokenizer, prefix: Text, text: Text<'a>, tokens: usize) -> Result<Self> {
        let mut joined = Vec::new();
        append(&mut joined, prefix)?;
        let prefix_tokens =
            if prefix.is_empty() { 0 } else { tokenizer.encoder().count(prefix, &Policy::default())? };
        let bare = SpanCounter::new(tokenizer, text, 0, tokens);
        Ok(Self { bare, tokenizer, text, prefix_len: joined.len(), joined, prefix_tokens, head: None })
    }

    pub fn has_prefix(&self) -> bool {
        self.prefix_len > 0
    }

    pub fn count(&mut self, span: Range<usize>) -> Result<usize> {
        match self.added(&span)? {
            Some(added) => Ok(self.bare.count(span)?.saturating_add_signed(added)),
            None => self.count_joined(span),
        }
    }

    pub fn estimate(&mut self, span: Range<usize>) -> Result<Estimate> {
        let (added, doubt) = match self.added(&span)? {
            Some(added) => (added, 0),
            None if span.len() <= SEAM_WITHIN.end => {
                return Ok(Estimate { tokens: self.count_joined(span)?, doubt: 0 });
            }
            None => (self.prefix_tokens as isize, self.prefix_tokens + 2),
        };
        let bare = self.bare.estimate(span)?;
        let tokens = bare.tokens.saturating_add_signed(added);
        Ok(Estimate { tokens, doubt: tokens.min(bare.doubt + doubt) })
    }

    /// Whether the estimate that was given for `span` is known to be its count.
    pub fn is_exact(&self, span: &Range<usize>) -> bool {
        !self.has_prefix() && self.bare.is_exact(span)
    }

    /// The tokens that the prefix adds to `span`, if that holds a seam.
    #[inline]
    fn added(&mut self, span: &Range<usize>) -> Result<Option<isize>> {
        if !self.has_prefix() {
            return Ok(Some(0));
        }
        let start = span.start;
        if self.head.as_ref().is_none_or(|(head, _)| head.start != start) {
            let within = start + SEAM_WITHIN.start..span.end.min(start + SEAM_WITHIN.end);
            let Some(seam) = self.bare.seams(within).next() else { return Ok(None) };
            let added = self.count_joined(start..seam)? as isize - self.bare.count(start..seam)? as isize;
            self.head = Some((start..seam, added));
        }
        Ok(self.head.as_ref().filter(|(head, _)| head.end < span.end).map(|&(_, added)| added))
    }

    fn count_joined(&mut self, span: Range<usize>) -> Result<usize> {
        self.joined.truncate(self.prefix_len);
        append(&mut self.joined, self.text.slice(span))?;
        self.tokenizer.encoder().count(Text::Ucs4(&self.joined), &Policy::default())
    }
}

/// Surrogates stay as they are, since two lone ones can become a pair.
fn append(joined: &mut Vec<u32>, text: Text) -> Result<()> {
    memory::reserve(joined, text.len())?;
    match text {
        Text::Utf8(_) => joined.extend(chars_from(text, 0).map(u32::from)),
        _ => joined.extend((0..text.len()).map(|index| text.unit(index))),
    }
    Ok(())
}
