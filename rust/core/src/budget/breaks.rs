//! The places where a text can be cut, and how good each is.
//!
//! Line ends stay with the text before them and spaces go with the text after them, as they do in most tokens.

use std::ops::Range;

use super::clusters::Clusters;
use super::search::Places;
use super::sentences::{self, Ending, is_unspaced};
use super::{char_around, char_before, chars_before, is_line_end};
use crate::Text;

/// A break of one level is also a break of each level below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Char,
    Cluster,
    /// After punctuation in a long word, such as a URL, or at a space that binds, as in `« oui »`.
    Punctuation,
    Word,
    /// A line end, or what may be the end of a sentence.
    Line,
    Sentence,
    Paragraph,
}

/// How far to look past spaces.
const NEARBY: usize = 32;
/// A longer line was not wrapped, so if it ends a sentence it is a paragraph.
const WRAPPED_LINE: usize = 120;
/// How many units are tested at once.
const BLOCK: usize = 16;

pub struct Breaks<'t> {
    text: Text<'t>,
    clusters: Clusters<'t>,
}

/// The breaks of one level.
struct OfLevel<'b>(&'b Breaks<'b>, Level);

impl Places for OfLevel<'_> {
    fn first(&self, within: Range<usize>) -> Option<usize> {
        self.0.first(self.1, within)
    }

    fn last(&self, within: Range<usize>) -> Option<usize> {
        self.0.last(self.1, within)
    }
}

impl<'t> Breaks<'t> {
    pub fn new(text: Text<'t>) -> Self {
        Self { text, clusters: Clusters::new(text) }
    }

    pub fn of(&self, level: Level) -> impl Places {
        OfLevel(self, level)
    }

    /// The first break in `within`. The ends of the text are not breaks.
    pub fn first(&self, level: Level, within: Range<usize>) -> Option<usize> {
        self.find::<false>(level, within)
    }

    pub fn last(&self, level: Level, within: Range<usize>) -> Option<usize> {
        self.find::<true>(level, within)
    }

    fn find<const BACKWARDS: bool>(&self, level: Level, within: Range<usize>) -> Option<usize> {
        // These are the units just before each position. Most of them rule out a high level at once.
        let mut units = within.start.max(1) - 1..within.end.min(self.text.len()).saturating_sub(1);
        let is_before_break = |&unit: &usize| self.is_break(level, unit + 1);
        let unit = match level {
            _ if units.is_empty() => None,
            Level::Paragraph => find_unit::<BACKWARDS>(self.text, units, may_end_line, is_before_break),
            Level::Sentence | Level::Line => {
                find_unit::<BACKWARDS>(self.text, units, may_end_sentence, is_before_break)
            }
            _ if BACKWARDS => units.rfind(is_before_break),
            _ => units.find(is_before_break),
        };
        Some(unit? + 1)
    }

    fn is_break(&self, level: Level, at: usize) -> bool {
        let (start, after) = char_around(self.text, at);
        start == at
            && (level <= Level::Cluster || self.level_at(at, after) >= level)
            && (level == Level::Char || self.clusters.is_boundary(at))
    }

    /// The level of a position inside the text, if it is between clusters.
    fn level_at(&self, at: usize, after: char) -> Level {
        let before = char_before(self.text, at).map_or(' ', |(_, c)| c);
        if before.is_ascii_alphanumeric() && after.is_ascii_graphic() {
            return Level::Cluster;
        }
        if is_line_end(before) {
            return if is_line_end(after) { Level::Cluster } else { self.level_of_line_end(at) };
        }
        if before.is_whitespace() && sentences::is_plain_space(after) {
            return Level::Cluster;
        }
        let ending = if is_line_end(after) { Ending::No } else { sentences::ending_at(self.text, at) };
        match ending {
            Ending::Sure => Level::Sentence,
            Ending::Doubtful => Level::Line,
            _ if is_line_end(after) && !before.is_whitespace() => Level::Word,
            _ if sentences::is_plain_space(after) && sentences::binds(self.text, at) => Level::Punctuation,
            _ if sentences::is_plain_space(after) => Level::Word,
            _ if is_unspaced(after) && (is_unspaced(before) || matches!(before, '，' | '、' | '\u{200B}')) => {
                Level::Word
            }
            // Ethiopic and Tibetan have signs of their own where other scripts have a space.
            _ if matches!(before, '፡' | '་') && after.is_alphabetic() => Level::Word,
            _ if before.is_ascii_punctuation() && after.is_alphanumeric() => Level::Punctuation,
            _ => Level::Cluster,
        }
    }

    fn level_of_line_end(&self, at: usize) -> Level {
        let (mut visible_end, mut line_ends, mut next) = (at, 0, ' ');
        for (start, c) in chars_before(self.text, at).take(NEARBY).take_while(|(_, c)| c.is_whitespace()) {
            line_ends += usize::from(is_line_end(c) && (c, next) != ('\r', '\n')) + usize::from(c == '\u{2029}');
            (visible_end, next) = (start, c);
        }
        let is_long = || {
            let line = chars_before(self.text, visible_end).take_while(|&(_, c)| !is_line_end(c));
            line.take(WRAPPED_LINE + 1).count() > WRAPPED_LINE
        };
        if line_ends > 1 {
            return Level::Paragraph;
        }
        match sentences::ending_at(self.text, visible_end) {
            Ending::Sure | Ending::Doubtful if is_long() => Level::Paragraph,
            Ending::Sure => Level::Sentence,
            Ending::Doubtful | Ending::No => Level::Line,
        }
    }
}

/// The last bytes of U+2028 and U+2029 are here for UTF-8.
#[inline]
fn may_end_line(unit: u32) -> bool {
    (unit == 0x0A) | (unit == 0x0D) | (unit | 1 == 0xA9) | (unit | 1 == 0x2029)
}

/// True for the last unit of each line end, stop and closer, and false for most letters.
#[inline]
fn may_end_sentence(unit: u32) -> bool {
    let is_ascii_sign = b"\n\r.!?;:\"')]*".iter().fold(false, |any, &sign| any | (unit == u32::from(sign)));
    let is_in = |range: Range<u32>| range.contains(&unit);
    is_ascii_sign
        | is_in(0x80..0xC0)
        | (unit == 0x37E)
        | is_in(0x589..0x3041)
        | is_in(0xA4FF..0xAC00)
        | (unit >= 0xDC00)
}

/// The first or last unit in `within` that passes a `quick` test of its value, and then a `full` one of its position.
#[inline]
fn find_unit<const BACKWARDS: bool>(
    text: Text,
    within: Range<usize>,
    quick: impl Fn(u32) -> bool,
    full: impl Fn(&usize) -> bool,
) -> Option<usize> {
    let starts = (0..within.len().div_ceil(BLOCK)).map(|block| within.start + block * BLOCK);
    let in_block = |start: usize| {
        let block = start..within.end.min(start + BLOCK);
        let mut passed = match text {
            Text::Utf8(text) => test_block(&text.as_bytes()[block], &quick),
            Text::Latin1(units) => test_block(&units[block], &quick),
            Text::Ucs2(units) => test_block(&units[block], &quick),
            Text::Ucs4(units) => test_block(&units[block], &quick),
        };
        while passed != 0 {
            let bit = if BACKWARDS { passed.ilog2() } else { passed.trailing_zeros() };
            let unit = start + bit as usize / 8;
            if full(&unit) {
                return Some(unit);
            }
            passed ^= 1 << bit;
        }
        None
    };
    if BACKWARDS { starts.rev().find_map(in_block) } else { starts.into_iter().find_map(in_block) }
}

/// A byte for each of up to [`BLOCK`] units, which is 1 if it passes. Having no branches makes vector code of this.
#[inline(always)]
fn test_block<U: Copy + Into<u32>>(units: &[U], test: impl Fn(u32) -> bool) -> u128 {
    let mut passed = [0; BLOCK];
    let mut fill =
        |units: &[U]| passed.iter_mut().zip(units).for_each(|(byte, &unit)| *byte = test(unit.into()).into());
    match units.first_chunk::<BLOCK>() {
        Some(whole) => fill(whole),
        None => fill(units),
    }
    u128::from_le_bytes(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_tests_of_units_miss_no_sign() {
        for c in ('\0'..=char::MAX).filter(|&c| is_line_end(c) || sentences::is_stop(c) || sentences::is_closer(c)) {
            let last_byte = c.to_string().bytes().last().expect("a character has bytes");
            let last_half = c.encode_utf16(&mut [0; 2]).last().copied().expect("a character has units");
            for unit in [c.into(), last_byte.into(), last_half.into()] {
                assert!(may_end_sentence(unit) && (may_end_line(unit) || !is_line_end(c)), "{c:?}");
            }
        }
    }
}
