//! A text, with what the caller knows about it.

use std::ops::Range;

use crate::text::Text;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: Text<'a>,
    /// The text follows a seam, so nothing is put before it.
    pub continued: bool,
    /// Ranges of positions where no added token matches, and where the model makes no special one.
    pub shielded: &'a [Range<usize>],
}

impl<'a> Input<'a> {
    pub fn continued(text: impl Into<Text<'a>>) -> Self {
        Self { continued: true, ..text.into().into() }
    }

    /// The stretch between two seams.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { continued: self.continued || range.start > 0, text: self.text.slice(range), ..self }
    }

    /// The shielded ranges as UTF-8 offsets, in order and apart.
    pub(super) fn shielded_bytes(self) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = self.shielded.iter().filter(|range| !range.is_empty()).cloned().collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut unit, mut byte) = (0, 0);
        // Never goes back, which trims a range that overlaps the one before.
        let mut offset = |position: usize| {
            while unit < position.min(self.text.len()) {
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
        Self { text, continued: false, shielded: &[] }
    }
}

impl<'a> From<&'a str> for Input<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Text::Utf8(text).into()
    }
}
