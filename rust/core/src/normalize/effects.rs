//! What a [`Rule`] makes of each character by itself. A process works that out once for each rule that it uses.

use std::borrow::Cow;

use once_cell::race::OnceBox;

use super::rules::{Bond, Rule};
use super::unchanged::UnchangedChars;
use crate::tables::char_table::{CharTable, tabulated};

#[derive(Clone, Copy)]
pub struct Effect {
    pub bond: Bond,
    pub is_changed: bool,
    /// The size of what the character becomes, and where [`Effects::images`] has that, if it does.
    len: u8,
    start: u32,
}

const NOT_KEPT: u32 = u32::MAX;

impl Effect {
    /// Leaves what `c` becomes in `image`.
    fn of(rule: Rule, c: char, image: &mut String) -> Self {
        let original = &mut [0; 4];
        let original = &*c.encode_utf8(original);
        image.clear();
        rule.apply(original, image);
        Self { bond: rule.bond(c), is_changed: image != original, len: image.len() as u8, start: NOT_KEPT }
    }

    /// Marks meet across a character that is removed.
    #[inline]
    pub fn starts_cluster(self) -> bool {
        self.bond == Bond::Free && self.len > 0
    }
}

pub struct Effects {
    rule: Rule,
    table: CharTable<Effect>,
    images: String,
    pub unchanged: UnchangedChars,
}

impl Effects {
    pub fn of(rule: Rule) -> &'static Self {
        static ALL: [OnceBox<Effects>; Rule::COUNT] = [const { OnceBox::new() }; _];
        ALL[rule.number()].get_or_init(|| Box::new(Self::new(rule)))
    }

    fn new(rule: Rule) -> Self {
        let (mut images, mut image) = (String::new(), String::new());
        let effects = tabulated().map(|c| {
            let mut effect = Effect::of(rule, c, &mut image);
            if effect.is_changed {
                effect.start = images.len() as u32;
                images.push_str(&image);
            }
            effect
        });
        let table = CharTable::with_values(effects.collect(), move |c| Effect::of(rule, c, &mut String::new()));
        let unchanged = UnchangedChars::new(|c| {
            let Effect { bond, is_changed, .. } = table.get(c);
            // ASCII capitals wait for one pass at the end.
            (bond == Bond::Free && !is_changed) || (rule.lowercases() && c.is_ascii_uppercase())
        });
        Self { rule, table, images, unchanged }
    }

    #[inline(always)]
    pub fn get(&self, c: char) -> Effect {
        self.table.get(c)
    }

    /// What `c` becomes by itself, if not itself.
    #[inline]
    pub fn changed(&self, c: char) -> Option<Cow<'_, str>> {
        let Effect { is_changed: true, len, start, .. } = self.get(c) else { return None };
        if start == NOT_KEPT {
            let mut image = String::new();
            Effect::of(self.rule, c, &mut image);
            return Some(image.into());
        }
        Some(self.images[start as usize..start as usize + usize::from(len)].into())
    }
}
