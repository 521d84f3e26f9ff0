//! Where the tokens of a text start, found in long stretches as far as they are asked for.
//!
//! The tokens between two seams are the same in every span that holds both. So they need only be looked up here.

use std::ops::Range;

use crate::tables::memory;
use crate::{Encoder, Input, Located, Policy, Result, Text, Tokenizer};

/// The longest stretch, and how far past its aim the seam that ends it may be.
const STRETCH_UNITS: usize = 1 << 14;

pub struct Starts<'a> {
    tokenizer: &'a Tokenizer,
    text: Text<'a>,
    starts: Vec<usize>,
    /// The part of the text that they are for.
    known: Range<usize>,
    /// The length of the next stretch, or 0 if there will be none.
    stretch: usize,
    latest: Located,
}

impl<'a> Starts<'a> {
    /// For spans of about `tokens` tokens, none of which starts before `origin`.
    pub fn new(tokenizer: &'a Tokenizer, text: Text<'a>, origin: usize, tokens: usize) -> Self {
        // Other tokenizers place their tokens one piece at a time, which costs more than it saves.
        let stretch = if tokenizer.compiled.locates_in_batches() { tokens.clamp(16, STRETCH_UNITS / 8) * 8 } else { 0 };
        Self { tokenizer, text, starts: Vec::new(), known: origin..origin, stretch, latest: Located::default() }
    }

    /// Whether the starts up to `end` are known, after trying to find them.
    pub fn reach(&mut self, end: usize, encoder: &mut Encoder, policy: &Policy) -> Result<bool> {
        while self.known.end < end && self.stretch > 0 {
            let (from, aim) = (self.known.end, self.known.end + self.stretch);
            let seam = match aim < self.text.len() {
                true => self.tokenizer.seams(self.text, policy, aim..aim + STRETCH_UNITS).next(),
                false => Some(self.text.len()),
            };
            let Some(to) = seam else {
                self.stretch = 0;
                break;
            };
            self.latest.ids.clear();
            self.latest.offsets.clear();
            encoder.locate(Input::continued(self.text.slice(from..to)), policy, &mut self.latest)?;
            memory::reserve(&mut self.starts, self.latest.offsets.len())?;
            self.starts.extend(self.latest.offsets.iter().map(|&[start, _]| from + start));
            (self.known.end, self.stretch) = (to, STRETCH_UNITS.min(2 * self.stretch));
        }
        Ok(end <= self.known.end)
    }

    /// The tokens between two seams that have been reached.
    pub fn between(&self, seams: Range<usize>) -> usize {
        debug_assert!(self.known.start <= seams.start && seams.end <= self.known.end);
        self.before(seams.end) - self.before(seams.start)
    }

    /// Where the token starts that has `tokens` others between a reached seam and itself. That is the end of the text
    /// if there are fewer, and `None` if the starts cannot be found so far.
    pub fn after(
        &mut self,
        seam: usize,
        tokens: usize,
        encoder: &mut Encoder,
        policy: &Policy,
    ) -> Result<Option<usize>> {
        let index = self.before(seam) + tokens;
        while index >= self.starts.len() && self.known.end < self.text.len() {
            if !self.reach(self.known.end + 1, encoder, policy)? {
                return Ok(None);
            }
        }
        Ok(Some(self.starts.get(index).copied().unwrap_or(self.text.len())))
    }

    fn before(&self, at: usize) -> usize {
        self.starts.partition_point(|&start| start < at)
    }

    /// Says that no later span starts before `start`.
    pub fn forget_before(&mut self, start: usize) {
        if self.starts.get(self.starts.len() / 2).is_some_and(|&middle| middle < start) {
            self.starts.drain(..self.before(start));
            self.known.start = start;
        }
    }
}
