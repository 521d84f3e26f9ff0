//! Runs a [`Rule`] fast: each character's own result is remembered, and only clusters of bound characters are worked out.

use super::rules::{Bond, Rule};
use crate::tables::char_memo::CharMemo;
use crate::tables::rewrite::Rewrite;

struct Effect {
    bond: Bond,
    /// What the character becomes by itself, if not itself.
    changed: Option<Box<str>>,
}

impl Effect {
    #[inline(always)]
    fn is_inert(&self) -> bool {
        self.bond == Bond::Free && self.changed.is_none()
    }
}

pub struct Local {
    rule: Rule,
    effects: CharMemo<Effect>,
    inert: CharMemo<bool>,
    ascii_is_inert: bool,
    plain: bool,
}

impl Local {
    pub fn new(rule: Rule, plain: bool) -> Self {
        let effect = move |c: char| {
            let (mut spelled, mut result) = ([0; 4], String::new());
            let spelled = &*c.encode_utf8(&mut spelled);
            rule.apply(spelled, &mut result);
            Effect { bond: rule.bond(c), changed: (result != spelled).then(|| result.into()) }
        };
        let inert = CharMemo::new(move |c| effect(c).is_inert());
        let ascii_is_inert = ('\0'..='\x7F').all(|c| *inert.get(c));
        Self { rule, effects: CharMemo::new(effect), inert, ascii_is_inert, plain }
    }

    /// The one character that `c` becomes, if nothing before it can change that.
    pub fn alone(&self, c: char) -> Option<char> {
        let effect = Some(self.effects.get(c)).filter(|effect| effect.bond == Bond::Free)?;
        effect.changed.as_deref().map_or(Some(c), |changed| changed.parse().ok())
    }

    pub fn apply(&self, rewrite: &mut Rewrite) {
        let text = rewrite.input;
        let mut result = String::new();
        if self.plain {
            self.rule.apply(text, &mut result);
            return rewrite.replace(0..text.len(), &result);
        }
        let mut position = 0;
        while let Some((at, c)) = self.next_active(text, position) {
            let (effect, next) = (self.effects.get(c), at + c.len_utf8());
            let is_bound = |c| self.effects.get(c).bond != Bond::Free;
            let is_last = !text[next..].starts_with(is_bound);
            position = match (effect.bond, &effect.changed) {
                (Bond::Free, Some(changed)) if is_last => {
                    rewrite.replace(at..next, changed);
                    next
                }
                // One mark after an inert character has nothing to change places with.
                (Bond::Reorders, None) if is_last => next,
                _ => self.cluster(rewrite, position, at, &mut result),
            };
        }
    }

    /// Works out the cluster of the character at `at`, where all before `done` is settled. Returns the cluster's end.
    fn cluster(&self, rewrite: &mut Rewrite, done: usize, at: usize, result: &mut String) -> usize {
        let text = rewrite.input;
        let is_free = text[at..].starts_with(|c| self.effects.get(c).bond == Bond::Free);
        let start = if is_free || at == done { at } else { text.floor_char_boundary(at - 1) };
        // Marks meet across a character that is removed.
        let ends_cluster = |c| {
            let effect = self.effects.get(c);
            effect.bond == Bond::Free && effect.changed.as_deref() != Some("")
        };
        let second = text.ceil_char_boundary(at + 1);
        let end = text[second..].find(ends_cluster).map_or(text.len(), |offset| second + offset);
        result.clear();
        self.rule.apply(&text[start..end], result);
        if *result != text[start..end] {
            rewrite.replace(start..end, result);
        }
        end
    }

    #[inline(always)]
    fn next_active(&self, text: &str, mut position: usize) -> Option<(usize, char)> {
        loop {
            while self.ascii_is_inert
                && text.as_bytes()[position..].first_chunk::<16>().is_some_and(|run| run.is_ascii())
            {
                position += 16;
            }
            let mut chars = text[position..].chars();
            for _ in 0..16 {
                let c = chars.next()?;
                if !self.inert.get(c) {
                    return Some((text.len() - chars.as_str().len() - c.len_utf8(), c));
                }
            }
            position = text.len() - chars.as_str().len();
        }
    }
}
