//! The places where a text can be cut, and how good each is.
//!
//! Line ends stay with the text before them and spaces go with the text after them, as they do in most tokens.

use std::ops::Range;

use super::clusters::Clusters;
use super::{char_around, char_before, chars_before};
use crate::Text;

/// A break of one level is also a break of each level below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Char,
    Cluster,
    /// After punctuation in a long word, such as a URL.
    Punctuation,
    Word,
    /// A line end, or a full stop that may only end an abbreviation.
    Line,
    Sentence,
    Paragraph,
}

/// How far to look past spaces and closing quotes.
const NEARBY: usize = 32;
/// A longer line was not wrapped, so if it ends a sentence it is a paragraph.
const WRAPPED_LINE: usize = 120;
/// How many units are tested at once.
const BLOCK: usize = 16;

pub struct Breaks<'t> {
    text: Text<'t>,
    clusters: Clusters<'t>,
}

impl<'t> Breaks<'t> {
    pub fn new(text: Text<'t>) -> Self {
        Self { text, clusters: Clusters::new(text) }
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
        let is_space = after.is_whitespace() && !matches!(after, '\u{A0}' | '\u{2007}' | '\u{202F}');
        match self.stop_before(at) {
            Some('.' | '…') if is_space && !is_line_end(after) && self.goes_on_in_lower_case(at) => Level::Line,
            Some(_) if is_space && !is_line_end(after) => Level::Sentence,
            Some(stop) if is_wide_stop(stop) && !is_space && !is_stop(after) && !is_closer(after) => Level::Sentence,
            _ if is_space && !before.is_whitespace() => Level::Word,
            _ if is_unspaced(after) && (is_unspaced(before) || matches!(before, '，' | '、' | '\u{200B}')) => {
                Level::Word
            }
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
        match self.stop_before(visible_end) {
            _ if line_ends > 1 => Level::Paragraph,
            Some(_) if is_long() => Level::Paragraph,
            Some(_) => Level::Sentence,
            None => Level::Line,
        }
    }

    /// The sign that ends a sentence at `end`, with any closing quotes and brackets after it.
    fn stop_before(&self, end: usize) -> Option<char> {
        chars_before(self.text, end).take(NEARBY).map(|(_, c)| c).find(|&c| !is_closer(c)).filter(|&c| is_stop(c))
    }

    fn goes_on_in_lower_case(&self, at: usize) -> bool {
        let ahead = at..self.text.len().min(at + NEARBY);
        ahead.map(|index| char_around(self.text, index).1).find(|c| !c.is_whitespace()).is_some_and(char::is_lowercase)
    }
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}')
}

fn is_stop(c: char) -> bool {
    is_wide_stop(c) || matches!(c, '.' | '!' | '?' | '…' | '։' | '؟' | '۔' | '।' | '॥' | '။' | '።' | '។')
}

/// These need no space after them.
fn is_wide_stop(c: char) -> bool {
    matches!(c, '。' | '！' | '？' | '｡')
}

fn is_closer(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '«' | '»' | '‘' | '’' | '“' | '”' | '」' | '』' | '）')
}

/// Thai, Lao, Burmese, Khmer, kana and Han, which put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xE00..0xF00 | 0x1000..0x10A0 | 0x1780..0x1800 | 0x3041..0x3100 | 0x3400..0xA000)
}

/// The last bytes of U+2028 and U+2029 are here for UTF-8.
#[inline]
fn may_end_line(unit: u32) -> bool {
    (unit == 0x0A) | (unit == 0x0D) | (unit | 1 == 0xA9) | (unit | 1 == 0x2029)
}

/// True for the last unit of each line end, stop and closer, and false for most letters.
#[inline]
fn may_end_sentence(unit: u32) -> bool {
    let is_ascii_sign = b"\n\r.!?\"')]".iter().fold(false, |any, &sign| any | (unit == u32::from(sign)));
    is_ascii_sign | (0x80..0xC0).contains(&unit) | (0x589..0x3041).contains(&unit) | (0xFF00..0xFF62).contains(&unit)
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
        for c in ('\0'..=char::MAX).filter(|&c| is_line_end(c) || is_stop(c) || is_closer(c)) {
            let last_byte = c.to_string().bytes().last().expect("a character has bytes");
            for unit in [c.into(), last_byte.into()] {
                assert!(may_end_sentence(unit) && (may_end_line(unit) || !is_line_end(c)), "{c:?}");
            }
        }
    }
}
