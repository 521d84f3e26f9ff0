//! What a pre-tokenizer makes of the place between two characters.

use super::Family;
use crate::tables::classes::*;

/// In each case, the two sides of the place have the same pieces alone as in the whole text, except that a piece
/// which spans the place is cut in two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// One piece spans the place.
    Inside,
    /// No piece spans it.
    Between,
    /// That depends on the text around it.
    Either,
}

impl Gap {
    /// The result of two stages that run one after the other.
    pub fn then(self, later: Self) -> Self {
        match (self, later) {
            (Self::Inside, _) | (_, Self::Between) => later,
            _ => self,
        }
    }
}

/// `None` where the pattern has to see both sides at once.
pub fn family_gap(family: Family, before: char, after: char) -> Option<Gap> {
    let table = family.classes();
    let (left, right) = (table[before as usize], table[after as usize]);
    let is_o200k = matches!(family, Family::O200k { .. });
    let is_between = match (left, right) {
        // Letters without case are in no contraction. o200k reads them differently after a small letter.
        (IDEOGRAPH | CASELESS, _) if left == right && !is_o200k => return Some(Gap::Inside),
        (IDEOGRAPH..=UPPER, KANA_MARK..=UPPER) => false,
        (IDEOGRAPH..=UPPER, _) => !(is_o200k && after == '\''),
        (NUMBER, NUMBER) if family == Family::Gpt2 => return Some(Gap::Inside),
        (NUMBER, NUMBER) => family.max_digits() == Some(1),
        (NUMBER, _) | (OTHER..=MARK, NUMBER | SPACE | BLANK) => true,
        // Only GPT-2's pattern keeps newlines from the symbols before them, and the last one from those before it.
        (OTHER..=MARK, NEWLINE) => family == Family::Gpt2,
        (NEWLINE, _) => family != Family::Gpt2 && !is_whitespace(right) && !(is_o200k && after == '/'),
        _ => false,
    };
    is_between.then_some(Gap::Between)
}

/// More places, which are found by reading the run of digits or of caseless letters that ends `text` from its start.
///
/// Gives the start of that run, and the places from the last to the first. `text` must begin with a piece.
pub fn gaps_in_last_run(family: Family, text: &str) -> Option<(usize, Gap, impl Iterator<Item = usize>)> {
    let class = |c: char| family.classes()[c as usize];
    let is_caseless = |c| matches!(class(c), IDEOGRAPH | CASELESS);
    let (start, gap, step) = if text.ends_with(|c| class(c) == NUMBER) {
        (text.trim_end_matches(|c| class(c) == NUMBER).len(), Gap::Between, family.max_digits()?.into())
    } else {
        // With no small letter so far, a word goes on from any caseless letter as a new word would.
        let before = text.trim_end_matches(is_caseless);
        if !matches!(family, Family::O200k { .. }) || before.ends_with(|c| matches!(class(c), KANA_MARK..=LOWER)) {
            return None;
        }
        (before.len(), Gap::Inside, 1)
    };
    let run = &text[start..];
    let beyond = (run.chars().count().checked_sub(1)?) % step;
    let places = run.char_indices().rev().skip(beyond).step_by(step).map(move |(offset, _)| start + offset);
    Some((start, gap, places.filter(move |&at| at > start)))
}
