//! Counting a text that is too large to hold, exactly.

use std::cell::Cell;
use std::mem::take;

use super::words::{count_words, is_space};
use crate::cache::Cache;
use crate::error::over_limit;
use crate::simd::Level;
use crate::{Error, Input, Policy, Result, Seam, Text, Tokenizer, limits};

/// Less text than this waits for more, so that tiny blocks cost little.
const LEAST_BYTES: usize = 16 << 10;

/// The size of a whole text, in three measures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// The tokens that encoding the text in one call would give.
    pub tokens: usize,
    /// The words, as [`count_words`] finds them.
    pub words: usize,
    /// The size in UTF-8.
    pub bytes: usize,
}

/// Takes a text in blocks, which may be cut anywhere, and holds only the part since the last seam.
///
/// Every call takes the same tokenizer.
#[derive(Default)]
pub struct StreamCounter {
    totals: Totals,
    uncounted: String,
    /// How much of it had no seam when that was last looked for.
    searched: usize,
    continued: bool,
    /// The running sum that the latest seam carries.
    sum: Option<f64>,
    /// The last unit of the latest block, if it may be half of a pair.
    high_surrogate: Option<u32>,
    buffer: Vec<u8>,
    cache: Cache,
}

impl StreamCounter {
    /// Takes the next block of the text, and counts as much as can be counted already.
    pub fn feed(&mut self, tokenizer: &Tokenizer, mut block: Text) -> Result<()> {
        if !block.is_empty()
            && let Some(high) = self.high_surrogate.take()
        {
            let taken = usize::from((0xDC00..0xE000).contains(&block.unit(0)));
            self.append(tokenizer, Text::Ucs4(&[high, block.unit(0)][..=taken]))?;
            block = block.slice(taken..block.len());
        }
        if let Some(last) = block.len().checked_sub(1)
            && let high @ 0xD800..0xDC00 = block.unit(last)
        {
            (self.high_surrogate, block) = (Some(high), block.slice(0..last));
        }
        self.append(tokenizer, block)
    }

    /// The totals of the whole text. The counter then starts a new one.
    pub fn finish(&mut self, tokenizer: &Tokenizer) -> Result<Totals> {
        let mut ended = take(self);
        if let Some(high) = ended.high_surrogate {
            ended.append(tokenizer, Text::Ucs4(&[high]))?;
        }
        ended.count_up_to(tokenizer, Seam { at: ended.uncounted.len(), carries_sum: false })?;
        Ok(ended.totals)
    }

    fn append(&mut self, tokenizer: &Tokenizer, block: Text) -> Result<()> {
        if self.uncounted.len() > limits::UNBROKEN_BYTES {
            let limit = limits::UNBROKEN_BYTES;
            return Err(over_limit!(
                limit,
                None,
                "over {limit} bytes of this text cannot be cut without changing its tokens, the limit; "
                "count it in parts"
            ));
        }
        let added = block.to_utf8(Level::new(), &mut self.buffer)?;
        self.uncounted.try_reserve(added.len()).map_err(|_| Error::OutOfMemory)?;
        // A character follows each seam, so the text that is held is empty only at the very start.
        let in_word = |c: char| !is_space(c.into());
        self.totals.words +=
            count_words(block) - usize::from(self.uncounted.ends_with(in_word) && added.starts_with(in_word));
        self.totals.bytes += added.len();
        self.uncounted.push_str(added);
        // Doubling keeps the repeated searches linear.
        if self.uncounted.len() < (2 * self.searched).clamp(LEAST_BYTES, limits::UNBROKEN_BYTES) {
            return Ok(());
        }
        if let Some(seam) = tokenizer.last_cut(&self.uncounted, &Policy::default()) {
            self.count_up_to(tokenizer, seam)?;
        }
        self.searched = self.uncounted.len();
        Ok(())
    }

    fn count_up_to(&mut self, tokenizer: &Tokenizer, end: Seam) -> Result<()> {
        let sum = Cell::new(self.sum.unwrap_or_default());
        let needs_sum = self.sum.is_some() || end.carries_sum;
        let input = Input::part(&self.uncounted[..end.at], self.continued, needs_sum.then_some(&sum));
        // A table would cost more than it saves on a short text.
        let mut encoder = if self.totals.bytes < 4 * LEAST_BYTES {
            tokenizer.encoder()
        } else {
            tokenizer.encoder().sharing(&self.cache)
        };
        self.totals.tokens += encoder.count(input, &Policy::default())?;
        (self.continued, self.sum) = (true, end.carries_sum.then(|| sum.get()));
        self.uncounted.drain(..end.at);
        Ok(())
    }
}
