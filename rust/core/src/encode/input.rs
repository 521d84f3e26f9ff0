//! A text, with what the caller knows about it.

use std::cell::Cell;
use std::ops::Range;

use crate::spec::AddedToken;
use crate::text::Text;

/// Says whether an added token may match at a range of bytes. A token that opens turns comes to it as a special one.
pub type Gate<'a> = &'a dyn Fn(&AddedToken, Range<usize>) -> bool;

/// A text, with what the caller knows about it. A plain `&str` or [`Text`] converts to one.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The text to encode.
    pub text: Text<'a>,
    /// The text follows a seam, so nothing is put before it.
    pub continued: bool,
    pub(super) gate: Option<Gate<'a>>,
    /// Where the text starts, as the gate counts.
    pub(super) origin: usize,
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

    /// An added token matches only where `gate` lets it, and the model makes no special one.
    pub fn shielded(text: &'a str, gate: Gate<'a>) -> Self {
        Self { gate: Some(gate), ..text.into() }
    }

    /// The stretch between two seams.
    pub fn slice(self, range: Range<usize>) -> Self {
        let (continued, origin) = (self.continued || range.start > 0, self.origin + range.start);
        Self { continued, origin, text: self.text.slice(range), ..self }
    }
}

impl<'a> From<Text<'a>> for Input<'a> {
    #[inline]
    fn from(text: Text<'a>) -> Self {
        Self { text, continued: false, gate: None, origin: 0, sum: None }
    }
}

impl<'a> From<&'a str> for Input<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Text::Utf8(text).into()
    }
}
