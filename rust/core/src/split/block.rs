//! The families' patterns as arithmetic on bit masks: all the piece starts in 64 bytes at once.
//!
//! Bit `i` of a mask is byte `i` of the block, so `mask << 1` marks what follows `mask`. Every byte of a character has
//! that character's class. A block begins where a piece begins, so nothing before it matters. Starts that could depend
//! on what comes after it are left to the next block.

use fearless_simd::{i8x64, prelude::*, u8x64};

use super::family::{Case, Family};
use super::scalar::contraction;
use crate::tables::bits::bits;
use crate::tables::classes::*;

pub struct ClassifiedBlock<'a, S: Simd> {
    bytes: u8x64<S>,
    classes: i8x64<S>,
    /// Bytes that continue a character.
    inner: u64,
    /// All the text from the block's start.
    text: &'a [u8],
}

impl<'a, S: Simd> ClassifiedBlock<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, bytes: &[u8], classes: &[u8], text: &'a [u8]) -> Self {
        let bytes = u8x64::from_slice(simd, bytes);
        let inner = bytes.bitcast::<i8x64<S>>().simd_lt(-64).to_bitmask();
        Self { bytes, classes: u8x64::from_slice(simd, classes).bitcast(), inner, text }
    }

    /// The first few starts of pieces after the block's own, counting the end of the text as one. May be none.
    #[inline(always)]
    pub fn starts(&self, family: Family) -> u64 {
        let (starts, hard) = match family {
            Family::Gpt2 => (self.gpt2(), 0),
            Family::Cl100k { max_digits, marks, whole_tail, case } => {
                (self.cl100k(max_digits, marks, whole_tail, case), 0)
            }
            Family::O200k { max_digits, contractions, case } => self.o200k(max_digits, contractions, case),
            Family::DeepSeek { tilde } => self.deepseek(tilde),
        };
        // Nothing from the first hard case on is known, nor how the whitespace just before the unknown is cut.
        let known = below(hard.trailing_zeros());
        let solid = known & !self.among(SPACE, NEWLINE);
        let certain = known & (below(64 - solid.leading_zeros()) << 1 | 1);
        (starts | run_starts(self.from(END))) & certain & !1
    }

    #[inline(always)]
    fn from(&self, lowest: u8) -> u64 {
        self.classes.simd_gt(lowest as i8 - 1).to_bitmask()
    }

    #[inline(always)]
    fn among(&self, lowest: u8, highest: u8) -> u64 {
        (if lowest == OTHER { !0 } else { self.from(lowest) }) & !self.from(highest + 1)
    }

    #[inline(always)]
    fn class(&self, class: u8) -> u64 {
        self.among(class, class)
    }

    #[inline(always)]
    fn byte(&self, byte: u8) -> u64 {
        self.bytes.simd_eq(byte).to_bitmask()
    }

    /// The characters after those that start at `starts`.
    #[inline(always)]
    fn next_chars(&self, starts: u64) -> u64 {
        (starts << 1).wrapping_add(self.inner) & !self.inner
    }

    /// The starts of the characters that end at `ends`.
    #[inline(always)]
    fn char_starts(&self, mut ends: u64) -> u64 {
        while ends & self.inner != 0 {
            ends = (ends & !self.inner) | (ends & self.inner) >> 1;
        }
        ends
    }

    /// `\p{N}{1,most}`
    #[inline(always)]
    fn digit_groups(&self, most: u8) -> u64 {
        let digits = self.class(NUMBER);
        if most == 1 {
            return digits & !self.inner;
        }
        let (mut starts, mut latest) = (0, run_starts(digits));
        while latest != 0 {
            starts |= latest;
            latest = (0..most).fold(latest, |chars, _| self.next_chars(chars) & digits);
        }
        starts
    }

    /// `\s*[\r\n]+|\s+(?!\S)|\s+`. Newlines in `taken` belong to symbols, and the pattern cannot see into `beyond`.
    #[inline(always)]
    fn whitespace(&self, taken: u64, beyond: u64) -> u64 {
        let (all, blanks) = (self.among(SPACE, NEWLINE), self.among(SPACE, BLANK));
        let newlines = all & !blanks;
        let mut indents = blanks & newlines << 1;
        // Blanks before a newline belong to the piece that it ends.
        for newline in bits(newlines & blanks << 1) {
            indents &= !run_before(blanks, newline);
        }
        run_starts(all & !taken) | indents | self.char_starts(blanks & !(all | beyond) >> 1)
    }

    /// Where contractions end, if they start at one of `starts`, and which of them do.
    #[inline(always)]
    fn leading_contractions(&self, starts: u64, case: Case) -> (u64, u64) {
        let (mut ends, mut apostrophes) = (0, 0);
        for at in bits(starts & self.byte(b'\'') & !self.from(END)) {
            if let len @ 1.. = contraction(&self.text[at as usize..], case) {
                (ends, apostrophes) = (ends | 1 << at << len, apostrophes | 1 << at);
            }
        }
        (ends, apostrophes)
    }

    #[inline(always)]
    fn gpt2(&self) -> u64 {
        let (others, letters, whitespace) =
            (self.among(OTHER, MARK), self.among(IDEOGRAPH, UPPER), self.among(SPACE, NEWLINE));
        let runs = run_starts(others) | run_starts(letters) | run_starts(self.class(NUMBER));
        let runs = runs & !(self.class(SPACE) << 1);
        let (after_contractions, apostrophes) = self.leading_contractions(runs, Case::None);
        let last_spaces = self.char_starts(whitespace & !self.from(SPACE) >> 1);
        (runs & !(apostrophes << 1)) | after_contractions | run_starts(whitespace) | last_spaces
    }

    #[inline(always)]
    fn cl100k(&self, max_digits: u8, marks: bool, whole_tail: bool, case: Case) -> u64 {
        let lowest_letter = if marks { KANA_MARK } else { IDEOGRAPH };
        let (symbols, letters) = (self.among(OTHER, lowest_letter - 1), self.among(lowest_letter, UPPER));
        let symbol_starts = run_starts(symbols) & !(self.class(SPACE) << 1);
        let prefixed = self.next_chars(symbol_starts) | self.among(SPACE, BLANK) << 1;
        let taken = fill(symbols << 1, self.class(NEWLINE));
        let mut whitespace = self.whitespace(taken, self.from(END));
        if whole_tail && self.from(END) != 0 {
            let tail = run_before(self.among(SPACE, NEWLINE) & !taken, self.from(END).trailing_zeros());
            whitespace &= !tail | run_starts(tail);
        }
        let words = (run_starts(letters) & !prefixed) | self.leading_contractions(symbol_starts, case).0;
        words | symbol_starts | self.digit_groups(max_digits) | whitespace
    }

    /// Also gives the hard cases: a mark after a symbol, which may belong to either.
    #[inline(always)]
    fn o200k(&self, max_digits: u8, contractions: bool, case: Case) -> (u64, u64) {
        let (mut letters, mut symbols) = (self.among(KANA_MARK, UPPER), self.among(OTHER, KANA_SIGN));
        let hard = self.among(KANA_MARK, MARK) & symbols << 1;
        for at in bits(if contractions { self.byte(b'\'') & symbols & letters << 1 } else { 0 }) {
            // A contraction ends its word, so what follows it begins afresh.
            if letters >> (at - 1) & 1 != 0 {
                let suffix = below(contraction(&self.text[at as usize..], case) as u32) << at;
                (letters, symbols) = (letters & !suffix, symbols & !suffix);
            }
        }
        let newlines = self.class(NEWLINE);
        let taken = fill(symbols << 1 & newlines, newlines | (self.byte(b'/') & symbols));
        let symbol_starts = run_starts(symbols & !taken) & !(self.class(SPACE) << 1);
        let prefixed = self.next_chars(symbol_starts) | self.among(SPACE, BLANK) << 1;

        let (capitals, caseless) = (self.class(UPPER) & letters, self.among(KANA_MARK, CASELESS));
        let small = fill(self.class(LOWER) & letters, letters & !capitals);
        let mut words = (run_starts(letters) & !prefixed) | (capitals & small << 1);
        // Capitals after a caseless letter are a word of their own if no other letter follows them.
        for at in bits(capitals & caseless << 1) {
            let after = capitals.wrapping_add(1 << at) & !capitals;
            words |= u64::from(after & !letters != 0) << at;
        }
        (words | symbol_starts | self.digit_groups(max_digits) | self.whitespace(taken, self.from(END)), hard)
    }

    /// Also gives the hard cases: characters that the last pattern may leave unmatched, and signs among kana.
    #[inline(always)]
    fn deepseek(&self, tilde: bool) -> (u64, u64) {
        let (symbols, ideographs) = (self.class(SYMBOL), self.class(IDEOGRAPH));
        let letters = self.class(MARK) | self.among(CASELESS, UPPER);
        let ascii = self.bytes.simd_lt(0x80).to_bitmask();
        let symbol_starts = run_starts(symbols) & !(self.class(SPACE) << 1);
        let attached = fill((symbol_starts & ascii) << 1, letters & ascii);
        let words = run_starts(letters & !attached) & !(self.among(SPACE, BLANK) << 1);
        let taken = fill(symbols << 1, self.class(NEWLINE));
        let whitespace = self.whitespace(taken, self.from(END) | self.class(NUMBER) | ideographs);
        let starts = words | symbol_starts | run_starts(ideographs) | self.digit_groups(3) | whitespace;
        let strays = if tilde { 0 } else { self.byte(b'~') };
        (starts, strays | self.class(OTHER) | self.among(KANA_SIGN, KANA_MARK))
    }
}

#[inline(always)]
fn below(position: u32) -> u64 {
    1_u64.unbounded_shl(position).wrapping_sub(1)
}

#[inline(always)]
fn run_starts(mask: u64) -> u64 {
    mask & !(mask << 1)
}

/// The run of `mask` that ends just before `position`.
#[inline(always)]
fn run_before(mask: u64, position: u32) -> u64 {
    below(position) & !below(64 - (below(position) & !mask).leading_zeros())
}

/// Each seed in `through`, and the rest of its run. The carry of an addition does the walking.
#[inline(always)]
fn fill(seeds: u64, through: u64) -> u64 {
    let seeds = seeds & through;
    (through & !through.wrapping_add(seeds)) | seeds
}
