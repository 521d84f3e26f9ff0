//! A text, with what the caller knows about it.

use std::cell::Cell;
use std::ops::Range;

use crate::text::Text;

/// A text, with what the caller knows about it. A plain `&str` or [`Text`] converts to one.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The text to encode.
    pub text: Text<'a>,
    /// The text follows a seam, so nothing is put before it.
    pub continued: bool,
    shielded: &'a [Range<usize>],
    /// Where the text starts, as those ranges count.
    origin: usize,
    /// For a text beside a seam that [carries a sum](super::Seam::carries_sum). Unigram starts from this, and leaves
    /// its last sum here.
    pub sum: Option<&'a Cell<f64>>,
}

impl<'a> Input<'a> {
    /// A part of a longer text, which is `continued` unless it is the first.
    pub fn part(text: impl Into<Text<'a>>, continued: bool, sum: Option<&'a Cell<f64>>) -> Self {
        Self { continued, sum, ..text.into().into() }
    }

    /// A text that follows a seam. It gets none of what a tokenizer puts at a text's start, such as a space.
    pub fn continued(text: impl Into<Text<'a>>) -> Self {
        Self { continued: true, ..text.into().into() }
    }

    /// No added token matches in these ranges of positions, and the model makes no special one.
    pub fn shielded(text: impl Into<Text<'a>>, shielded: &'a [Range<usize>]) -> Self {
        Self { shielded, ..text.into().into() }
    }

    pub(super) fn is_shielded(self) -> bool {
        !self.shielded.is_empty()
    }

    /// The stretch between two seams.
    pub fn slice(self, range: Range<usize>) -> Self {
        let (continued, origin) = (self.continued || range.start > 0, self.origin + range.start);
        Self { continued, origin, text: self.text.slice(range), ..self }
    }

    /// The shielded ranges as UTF-8 offsets, in order and apart.
    pub(super) fn shielded_bytes(self) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = self.shielded.iter().filter(|range| !range.is_empty()).cloned().collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut unit, mut byte) = (0, 0);
        // Never goes back, which trims a range that overlaps the one before.
        let mut offset = |position: usize| {
            while unit < position.saturating_sub(self.origin).min(self.text.len()) {
                let (c, units) = self.text.char_at(unit);
                (unit, byte) = (unit + units, byte + c.len_utf8());
            }
            byte
        };
        ranges
            .into_iter()
            .map(|range| offset(range.start)..offset(range.end))
            .filter(|range| !range.is_empty())
            .collect()
    }
}

impl<'a> From<Text<'a>> for Input<'a> {
    #[inline]
    fn from(text: Text<'a>) -> Self {
        Self { text, continued: false, shielded: &[], origin: 0, sum: None }
    }
}

impl<'a> From<&'a str> for Input<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Text::Utf8(text).into()
    }
}
