//! Whether a position lies between two grapheme clusters, without reading the text from its start.

use std::cell::Cell;
use std::collections::BTreeSet;

use unicode_segmentation::GraphemeCursor;

use super::{char_around, char_before, chars_before};
use crate::Text;

pub struct Clusters<'t> {
    text: Text<'t>,
    /// A boundary among flags. Only counting finds those, and counting from here keeps a long run of them linear.
    between_flags: Cell<usize>,
}

impl<'t> Clusters<'t> {
    pub fn new(text: Text<'t>) -> Self {
        Self { text, between_flags: Cell::new(0) }
    }

    /// `at` is the start of a character.
    pub fn is_boundary(&self, at: usize) -> bool {
        let Some((_, before)) = char_before(self.text, at) else { return true };
        let after = char_around(self.text, at).1;
        if before.is_ascii() && after.is_ascii() {
            return (before, after) != ('\r', '\n');
        }
        if is_flag_half(before) && is_flag_half(after) {
            return self.is_between_flags(at);
        }
        if are_joined(before, after) {
            return false;
        }
        // Emoji sequences and Indic conjuncts reach back across marks and joiners, to the character that they follow.
        let is_mark = |c: char| !c.is_ascii() && are_joined('a', c);
        if !is_mark(before) {
            return true;
        }
        // A run of marks can be as long as the text, but before the last of them only their kinds matter.
        let mut earlier = chars_before(self.text, at).skip(1).map(|(_, c)| c).peekable();
        let mut marks = BTreeSet::new();
        marks.extend(std::iter::from_fn(|| earlier.next_if(|&c| is_mark(c))));
        ends_apart(&earlier.take(1).chain(marks).chain([before, after]).collect::<String>(), after)
    }

    fn is_between_flags(&self, at: usize) -> bool {
        let halves = |from: usize, to: usize| {
            let run = chars_before(self.text, to).take_while(|&(start, c)| start >= from && is_flag_half(c));
            run.fold((to, 0), |(_, count), (start, _)| (start, count + 1))
        };
        let known = self.between_flags.get();
        let count = match halves(known.min(at), known.max(at)) {
            (start, _) if at < known && start > at => halves(0, at).1,
            (_, count) => count,
        };
        let is_boundary = count % 2 == 0;
        self.between_flags.set(if is_boundary { at } else { self.text.char_start(at - 1) });
        is_boundary
    }
}

fn is_flag_half(c: char) -> bool {
    matches!(c, '\u{1F1E6}'..='\u{1F1FF}')
}

fn are_joined(before: char, after: char) -> bool {
    let mut pair = [0; 8];
    let middle = before.encode_utf8(&mut pair).len();
    let len = middle + after.encode_utf8(&mut pair[middle..]).len();
    str::from_utf8(&pair[..len]).is_ok_and(|pair| !ends_apart(pair, after))
}

/// Whether `last`, the last character of `text`, starts a cluster.
fn ends_apart(text: &str, last: char) -> bool {
    GraphemeCursor::new(text.len() - last.len_utf8(), text.len(), true).is_boundary(text, 0) == Ok(true)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unicode_segmentation::UnicodeSegmentation;

    use super::*;

    proptest! {
        #[test]
        fn boundaries_asked_for_in_any_order_are_those_of_a_pass_from_the_start(
            text in "([a \r\n\u{301}\u{200d}\u{600}\u{fe0f}👩🏽क\u{94d}\u{93f}\u{1100}\u{1161}\u{11a8}가]|[🇩🇪]{1,5}){1,30}",
            picks in prop::collection::vec(any::<prop::sample::Index>(), 60),
        ) {
            let expected: Vec<_> = text.grapheme_indices(true).map(|(start, _)| start).collect();
            let clusters = Clusters::new(Text::Utf8(&text));
            for pick in picks {
                let at = text.floor_char_boundary(pick.index(text.len()));
                prop_assert_eq!(clusters.is_boundary(at), expected.contains(&at), "at {}", at);
            }
        }
    }
}
