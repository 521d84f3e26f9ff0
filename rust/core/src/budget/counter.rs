//! Counting a text that is too large to hold, exactly.

use std::mem::take;

use super::words::{count_words, is_space};
use crate::error::invalid;
use crate::simd::Level;
use crate::{Error, Input, Policy, Result, Text, Tokenizer, limits};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub tokens: usize,
    pub words: usize,
    /// In UTF-8.
    pub bytes: usize,
}

/// Takes a text in blocks, which may be cut anywhere, and holds only the part since the last seam.
///
/// Every call takes the same tokenizer.
#[derive(Default)]
pub struct Counter {
    totals: Totals,
    uncounted: String,
    continued: bool,
    /// The last unit of the latest block, if it may be half of a pair.
    high_surrogate: Option<u32>,
    buffer: Vec<u8>,
}

impl Counter {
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
        ended.count_up_to(tokenizer, ended.uncounted.len())?;
        Ok(ended.totals)
    }

    fn append(&mut self, tokenizer: &Tokenizer, block: Text) -> Result<()> {
        if self.uncounted.len() > limits::UNBROKEN_BYTES {
            return Err(invalid!(
                "over {} bytes of this text cannot be cut without changing its tokens, the limit; count it in parts",
                limits::UNBROKEN_BYTES
            ));
        }
        let added = block.to_utf8(Level::new(), &mut self.buffer)?;
        self.uncounted.try_reserve(added.len()).map_err(|_| Error::OutOfMemory)?;
        // A seam is followed by a space, so the text that is held is empty only at the very start.
        let in_word = |c: char| !is_space(c.into());
        self.totals.words +=
            count_words(block) - usize::from(self.uncounted.ends_with(in_word) && added.starts_with(in_word));
        self.totals.bytes += added.len();
        let searched = self.uncounted.len();
        self.uncounted.push_str(added);
        match tokenizer.last_seam(Text::Utf8(&self.uncounted), searched..self.uncounted.len()) {
            Some(seam) => self.count_up_to(tokenizer, seam),
            None => Ok(()),
        }
    }

    fn count_up_to(&mut self, tokenizer: &Tokenizer, end: usize) -> Result<()> {
        let text = Text::Utf8(&self.uncounted[..end]);
        let input = if self.continued { Input::continued(text) } else { text.into() };
        self.totals.tokens += tokenizer.encoder().count(input, &Policy::default())?;
        self.continued = true;
        self.uncounted.drain(..end);
        Ok(())
    }
}
