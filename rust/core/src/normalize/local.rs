//! Runs a [`Rule`] fast: each character's own result is tabulated, and only clusters of bound characters are worked out.

use std::ops::Range;

use super::effects::Effects;
use super::rules::{Bond, Rule};
use super::window::Window;
use crate::tables::rewrite::Rewrite;

pub struct Local {
    rule: Rule,
    effects: &'static Effects,
    plain: bool,
}

impl Local {
    pub fn new(rule: Rule, plain: bool) -> Self {
        Self { rule, effects: Effects::of(rule), plain }
    }

    pub fn follow(&self, window: &mut Window) -> Option<()> {
        let is_free = |c| self.effects.get(c).starts_cluster();
        window.apply(
            |_, after| after.is_some_and(is_free),
            |c, out| match self.effects.changed(c) {
                Some(changed) => out.extend(changed.chars()),
                None => out.push(c),
            },
        )
    }

    pub fn apply(&self, rewrite: &mut Rewrite) {
        let text = rewrite.input;
        let mut result = String::new();
        let mut position = 0;
        while self.plain && position < text.len() {
            position = self.cluster(rewrite, position, position, &mut result);
        }
        while let Some((at, c)) = self.effects.unchanged.next_candidate(text, position) {
            let (effect, next) = (self.effects.get(c), at + c.len_utf8());
            let is_bound = |c| self.effects.get(c).bond != Bond::Free;
            let is_last = !text[next..].starts_with(is_bound);
            position = match (effect.bond, self.effects.changed(c)) {
                (Bond::Free, Some(changed)) if is_last => {
                    rewrite.replace(at..next, &changed);
                    next
                }
                // One mark after an unchanged character has nothing to change places with.
                (Bond::Free | Bond::Reorders, None) if is_last => next,
                _ => self.cluster(rewrite, position, at, &mut result),
            };
        }
        if self.rule.lowercases() && !self.plain {
            rewrite.lowercase_ascii();
        }
    }

    /// Works out the cluster of the character at `at`, where all before `done` is settled. Returns the cluster's end.
    fn cluster(&self, rewrite: &mut Rewrite, done: usize, at: usize, result: &mut String) -> usize {
        let text = rewrite.input;
        let is_free = text[at..].starts_with(|c| self.effects.get(c).bond == Bond::Free);
        let start = if is_free || at == done { at } else { text.floor_char_boundary(at - 1) };
        let ends_cluster = |c| self.effects.get(c).starts_cluster();
        let second = text.ceil_char_boundary(at + 1);
        let end = text[second..].find(ends_cluster).map_or(text.len(), |offset| second + offset);
        result.clear();
        self.rule.apply(&text[start..end], result);
        if *result != text[start..end] {
            self.hand_out(rewrite, start..end, result);
        }
        end
    }

    /// Gives each character of a cluster as much of the result as it would have alone. That is how the reference
    /// aligns them, and Metaspace asks whether a piece comes from the text's very first character.
    fn hand_out(&self, rewrite: &mut Rewrite, cluster: Range<usize>, mut result: &str) {
        for (offset, c) in rewrite.input[cluster.clone()].char_indices() {
            let (at, next) = (cluster.start + offset, cluster.start + offset + c.len_utf8());
            let share = self.effects.changed(c).map_or(1, |changed| changed.chars().count());
            match result.char_indices().nth(share).filter(|_| next < cluster.end) {
                Some((cut, _)) => {
                    rewrite.replace(at..next, &result[..cut]);
                    result = &result[cut..];
                }
                None => {
                    // Characters that are removed belong to no token, unlike those that are composed with this one.
                    let is_removed = |c| self.effects.changed(c).is_some_and(|changed| changed.is_empty());
                    let end = next + rewrite.input[next..cluster.end].trim_end_matches(is_removed).len();
                    rewrite.replace(at..end, result);
                    return rewrite.replace(end..cluster.end, "");
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::spec::Form::{Nfc, Nfd, Nfkc, Nfkd};
    use crate::tables::rewrite::{Buffer, Layer};

    const BERT: Rule = Rule::Bert { clean_text: true, space_han: true, strip_accents: true, lowercase: true };
    /// Letters, marks of several classes, jamo, vowel signs that compose, and characters that BERT removes.
    const HARD: &str = "([ -~]{5,20}|[aE\x7F\x1F\n \0é¨ǅ中ｶﾞ한\u{301}\u{323}\u{344}\u{34F}\u{9C7}\u{9BE}\u{F73}\u{1112}\u{1161}\u{11AB}\u{200D}\
        \u{2F800}\u{20000}\u{E0100}\u{1D15F}\u{1D165}\u{1D16D}]{1,4}){0,4}";

    proptest! {
        #[test]
        fn working_by_clusters_equals_the_rule_on_the_whole_text(text in HARD, plain: bool) {
            for rule in [Nfc, Nfd, Nfkc, Nfkd].map(Rule::Unicode).into_iter().chain([Rule::StripAccents, Rule::Lowercase, Rule::Nmt, Rule::LlamaCppBert, BERT]) {
                let (original, mut buffer, mut expected) = (Layer::original(&text, true), Buffer::default(), String::new());
                rule.apply(&text, &mut expected);
                let rewritten = original.whole().rewrite(&mut buffer, |rewrite| {
                    Local::new(rule, plain).apply(rewrite);
                    Ok(())
                })?;
                prop_assert_eq!(rewritten.whole().text(), expected);
            }
        }
    }
}
