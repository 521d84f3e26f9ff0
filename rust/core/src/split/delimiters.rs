//! Splitting at delimiters, with each of the things that can become of them.

use std::ops::Range;

use once_cell::race::OnceBox;
use unicode_categories::UnicodeCategories;

use super::Gap;
use crate::Result;
use crate::error::invalid;
use crate::pattern::Searcher;
use crate::spec::{Behavior, Pattern};
use crate::tables::char_table::CharTable;

pub enum Delimiter {
    Pattern {
        searcher: Searcher,
        /// As for a rank file, where a match of nothing has no token to become.
        refuses_empty: bool,
        /// Text between matches is an error, since it would be lost.
        refuses_gaps: bool,
    },
    /// Each character of a set.
    Chars(&'static CharTable<bool>),
}

pub fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || c.is_punctuation()
}

pub fn punctuation() -> &'static CharTable<bool> {
    static TABLE: OnceBox<CharTable<bool>> = OnceBox::new();
    TABLE.get_or_init(|| Box::new(CharTable::new(is_punctuation)))
}

pub fn digits() -> &'static CharTable<bool> {
    static TABLE: OnceBox<CharTable<bool>> = OnceBox::new();
    TABLE.get_or_init(|| Box::new(CharTable::new(char::is_numeric)))
}

impl Delimiter {
    /// Calls `emit` with each non-empty piece. With `invert`, what does not match is the delimiter.
    #[inline]
    pub fn split(
        &self,
        text: &str,
        (behavior, invert): (Behavior, bool),
        emit: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut joiner = Joiner { behavior, held: 0..0, held_is_delimiter: false, emit };
        let mut position = 0;
        let check_gap = |start: usize| match self {
            Self::Pattern { searcher, refuses_gaps: true, .. } => Err(skipped(searcher.pattern(), &text[start..])),
            _ => Ok(()),
        };
        let mut found = |matched: Range<usize>| {
            if position < matched.start {
                check_gap(position)?;
                joiner.push(position..matched.start, invert)?;
            }
            position = matched.end;
            joiner.push(matched, !invert)
        };
        match self {
            Self::Pattern { searcher, refuses_empty, .. } => {
                searcher.for_each(text, |matched| match *refuses_empty && matched.is_empty() {
                    true => Err(invalid!(
                        "the split pattern matched an empty string; make each alternative match a character"
                    )),
                    false => found(matched),
                })?
            }
            Self::Chars(set) => text
                .char_indices()
                .filter(|&(_, c)| set.get(c))
                .try_for_each(|(start, c)| found(start..start + c.len_utf8()))?,
        }
        if position < text.len() {
            check_gap(position)?;
            joiner.push(position..text.len(), invert)?;
        }
        joiner.release()
    }

    /// `None` if a match could span the place between the two characters.
    pub fn gap(&self, [before, after]: [char; 2], (behavior, invert): (Behavior, bool)) -> Option<Gap> {
        // Whether each of the two is in a match, where that is certain.
        let [left, right] = match self {
            Self::Chars(set) => [before, after].map(|c| Some(set.get(c))),
            Self::Pattern { searcher, .. } => {
                let adjacency = searcher.adjacency().filter(|adjacency| !adjacency.joins(Some(before), Some(after)))?;
                let unless_outside = |c, inside: &dyn Fn() -> bool| match adjacency.may_match(c) {
                    true => inside().then_some(true),
                    false => Some(false),
                };
                // What follows `before` is as good as the end of the text. What follows `after` may matter.
                let is_alone = || !adjacency.joins(Some(after), None) && searcher.matches_alone(after);
                [unless_outside(before, &|| searcher.matches_alone(before)), unless_outside(after, &is_alone)]
            }
        };
        let cases =
            |known: Option<bool>| [false, true].into_iter().filter(move |&case| known.is_none_or(|is| is == case));
        let gaps = cases(left).flat_map(|left| cases(right).map(move |right| (left, right))).map(|(left, right)| {
            let delimiters = (left != invert, right != invert);
            let is_removed = behavior == Behavior::Removed && (delimiters.0 || delimiters.1);
            if !is_removed && (!(left || right) || joins(behavior, delimiters)) { Gap::Inside } else { Gap::Between }
        });
        gaps.reduce(|one, other| if one == other { one } else { Gap::Either })
    }
}

#[cold]
fn skipped(pattern: &Pattern, text: &str) -> crate::Error {
    let advice = match pattern {
        Pattern::Regex(source, _) if source.ends_with(['\r', '\n']) => {
            "remove the line end from the end of the pattern"
        }
        _ => r"end the pattern with |[\s\S] to keep such text",
    };
    let skipped = text.chars().next().unwrap_or_default();
    invalid!("the pattern skips {skipped:?} in the text, which would be lost; {advice}")
}

/// Whether two neighbouring stretches become one piece, given whether each is a delimiter.
#[inline]
fn joins(behavior: Behavior, (first, second): (bool, bool)) -> bool {
    match behavior {
        Behavior::Removed | Behavior::Isolated => false,
        Behavior::Contiguous => first == second,
        Behavior::MergedWithPrevious => second && !first,
        Behavior::MergedWithNext => first && !second,
    }
}

/// Holds each stretch back until it is clear whether the next one joins it.
struct Joiner<F> {
    behavior: Behavior,
    held: Range<usize>,
    held_is_delimiter: bool,
    emit: F,
}

impl<F: FnMut(Range<usize>) -> Result<()>> Joiner<F> {
    #[inline]
    fn push(&mut self, stretch: Range<usize>, is_delimiter: bool) -> Result<()> {
        if !joins(self.behavior, (self.held_is_delimiter, is_delimiter)) {
            self.release()?;
            self.held.start = stretch.start;
        }
        (self.held.end, self.held_is_delimiter) = (stretch.end, is_delimiter);
        Ok(())
    }

    #[inline]
    fn release(&mut self) -> Result<()> {
        let removed = self.behavior == Behavior::Removed && self.held_is_delimiter;
        if removed || self.held.is_empty() { Ok(()) } else { (self.emit)(self.held.clone()) }
    }
}
