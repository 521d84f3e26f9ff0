//! Splitting into words at whitespace, at punctuation, or before a space marker.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::Gap;
use super::delimiters::punctuation;
use crate::Result;
use crate::tables::bits::{BLOCK, bits};
use crate::tables::char_table::CharTable;
use crate::tables::rewrite::Rewrite;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    InWord,
    Dropped,
    Alone,
}

/// Drops whitespace and, for BERT, makes each punctuation character a word.
pub struct Words {
    level: Level,
    /// Some for BERT.
    punctuation: Option<&'static CharTable<bool>>,
}

/// A bit for each byte of a block, and for the rest of a character that reaches past it.
#[derive(Clone, Copy, Default)]
struct Masks {
    dropped: u128,
    alone: u128,
    /// Just the first bytes of those that stand alone.
    alone_starts: u128,
}

impl Words {
    pub fn new(isolate_punctuation: bool) -> Self {
        Self { level: Level::new(), punctuation: isolate_punctuation.then(punctuation) }
    }

    #[inline(always)]
    fn role(&self, c: char) -> Role {
        match self.punctuation {
            _ if c.is_whitespace() => Role::Dropped,
            Some(punctuation) if punctuation.get(c) => Role::Alone,
            _ => Role::InWord,
        }
    }

    #[inline]
    pub fn split(&self, text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        // What the last block hands on: its overhang, its last byte's bits, and the start of the word that it is in.
        let (mut masks, mut was_kept, mut was_in_word, mut start) = (Masks::default(), 0, 0, 0);
        for base in (0..=text.len()).step_by(BLOCK) {
            masks = dispatch!(self.level, simd => self.classify(simd, text, base, masks));
            let (kept, in_word) = (!masks.dropped as u64, !(masks.dropped | masks.alone) as u64);
            let mut starts = (in_word & !(in_word << 1 | was_in_word)) | masks.alone_starts as u64;
            let ends = (starts | !kept) & (kept << 1 | was_kept);
            let mut next_start = || {
                let start = base + starts.trailing_zeros() as usize;
                starts &= starts.wrapping_sub(1);
                start
            };
            if was_kept == 0 {
                start = next_start();
            }
            for end in bits(ends) {
                emit(start..base + end as usize)?;
                start = next_start();
            }
            (was_kept, was_in_word) = (kept >> (BLOCK - 1), in_word >> (BLOCK - 1));
        }
        Ok(())
    }

    /// The masks of the block at `base`, which follows the one with the masks `before`. Spaces follow the text.
    #[inline(always)]
    fn classify<S: Simd>(&self, simd: S, text: &str, base: usize, before: Masks) -> Masks {
        let (rest, mut padded) = (&text.as_bytes()[base..], [b' '; BLOCK]);
        let bytes = match rest.first_chunk() {
            Some(block) => u8x64::load_array_ref(simd, block),
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                u8x64::load_array(simd, padded)
            }
        };
        let alphanumeric = among(bytes, b'0', b'9') | among(bytes | 0x20, b'a', b'z');
        let alone = if self.punctuation.is_some() { among(bytes, b'!', b'~') & !alphanumeric } else { 0 };
        let mut masks = Masks {
            dropped: before.dropped >> BLOCK | u128::from(among(bytes, b'\t', b'\r') | among(bytes, b' ', b' ')),
            alone: before.alone >> BLOCK | u128::from(alone),
            alone_starts: alone.into(),
        };
        for at in bits(among(bytes, 0xC0, 0xFF)) {
            let c = text[base + at as usize..].chars().next().unwrap_or_default();
            let all_bytes = || ((1 << c.len_utf8()) - 1) << at;
            match self.role(c) {
                Role::InWord => {}
                Role::Dropped => masks.dropped |= all_bytes(),
                Role::Alone => {
                    (masks.alone, masks.alone_starts) = (masks.alone | all_bytes(), masks.alone_starts | 1 << at)
                }
            }
        }
        masks
    }

    pub fn gap(&self, pair: [char; 2]) -> Gap {
        if pair.iter().all(|&c| self.role(c) == Role::InWord) { Gap::Inside } else { Gap::Between }
    }

    /// Drops whitespace, and puts `marker` before each word that has none, unless it `continues` one.
    pub fn mark(&self, marker: char, continues: bool, rewrite: &mut Rewrite) -> Result<()> {
        let (text, mut done) = (rewrite.input, 0);
        let prefix = marker.to_string();
        self.split(text, |word| {
            if done < word.start {
                rewrite.replace(done..word.start, "");
            }
            if !text[word.start..].starts_with([marker]) && (word.start > 0 || !continues) {
                rewrite.replace(word.start..word.start, &prefix);
            }
            done = word.end;
            Ok(())
        })?;
        rewrite.replace(done..text.len(), "");
        Ok(())
    }
}

#[inline(always)]
fn among<S: Simd>(bytes: u8x64<S>, first: u8, last: u8) -> u64 {
    (bytes - first).simd_le(last - first).to_bitmask()
}

/// Cuts before each `marker`, unless it follows a character in `joined`.
#[derive(Clone)]
pub struct Marked {
    pub marker: char,
    pub joined: Vec<char>,
}

impl Marked {
    pub fn gap(&self, [before, after]: [char; 2]) -> Gap {
        if after == self.marker && !self.joined.contains(&before) { Gap::Between } else { Gap::Inside }
    }

    #[inline]
    pub fn split(&self, text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        let mut start = 0;
        let lead = self.marker.encode_utf8(&mut [0; 4]).as_bytes()[0];
        for at in memchr::memchr_iter(lead, text.as_bytes()) {
            let (before, after) = text.split_at(at);
            let is_cut = |previous| !self.joined.contains(&previous);
            if after.starts_with([self.marker]) && before.ends_with(is_cut) {
                emit(start..at)?;
                start = at;
            }
        }
        emit(start..text.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::split::delimiters::is_punctuation;

    proptest! {
        #[test]
        fn words_by_masks_equal_words_by_characters(text in r"([\x00-\x7F]|[aé中🦊 \u{85}\u{3000}¿。𐄀]{1,9}|a{60}){0,40}", bert: bool) {
            let is_alone = |c| bert && is_punctuation(c);
            let mut expected = Vec::new();
            for word in text.split_whitespace() {
                let chars = Vec::from_iter(word.chars());
                expected.extend(chars.chunk_by(|&a, &b| !is_alone(a) && !is_alone(b)).map(String::from_iter));
            }
            for (_, level) in crate::simd::levels() {
                let mut words = Vec::new();
                Words { level, ..Words::new(bert) }.split(&text, |word| {
                    words.push(&text[word]);
                    Ok(())
                })?;
                prop_assert_eq!(&words, &expected);
            }
        }
    }
}
