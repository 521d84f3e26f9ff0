//! The characters around a place in a text, followed through the steps of a normalizer.

use crate::text::Text;

/// Some characters on each side of a place. What lies beyond them is not known.
#[derive(Default)]
pub struct Window {
    chars: Vec<char>,
    /// How many of them come before the place.
    place: usize,
    spare: Vec<char>,
}

impl Window {
    /// Takes up to `reach` characters on each side of `at`, which is inside `text`.
    pub fn load(&mut self, text: Text, at: usize, reach: usize) {
        self.chars.clear();
        let mut start = at;
        while start > 0 && self.chars.len() < reach {
            start = text.char_start(start - 1);
            self.chars.push(text.char_at(start).0);
        }
        self.chars.reverse();
        self.place = self.chars.len();
        let mut end = at;
        while end < text.len() && self.chars.len() < self.place + reach {
            let (c, units) = text.char_at(end);
            self.chars.push(c);
            end += units;
        }
    }

    /// The two characters beside the place.
    pub fn pair(&self) -> [char; 2] {
        [self.chars[self.place - 1], self.chars[self.place]]
    }

    /// Forgets all but the last character before the place.
    pub fn forget_earlier(&mut self) {
        self.chars.drain(..self.place - 1);
        self.place = 1;
    }

    /// Forgets all but the first character after the place.
    pub fn forget_later(&mut self) {
        self.chars.truncate(self.place + 1);
    }

    /// Applies a step to the characters that it takes one by one, and forgets the rest.
    ///
    /// `parts` says whether the step keeps two neighbours apart, where `None` is any character. `image` appends what
    /// one character becomes. Gives `None` unless that leaves a character on each side.
    pub fn apply(
        &mut self,
        parts: impl Fn(Option<char>, Option<char>) -> bool,
        image: impl Fn(char, &mut Vec<char>),
    ) -> Option<()> {
        let Self { chars, place, spare } = self;
        let is_apart = |at: usize| parts(at.checked_sub(1).map(|before| chars[before]), chars.get(at).copied());
        let start = (0..=*place).rev().take_while(|&at| is_apart(at)).last()?;
        let end = (*place..=chars.len()).take_while(|&at| is_apart(at)).last()?;
        // A character that is removed may be beside the place in one part of the text, and not in another.
        let push = |c: char, out: &mut Vec<char>| {
            let len = out.len();
            image(c, out);
            out.len() > len
        };
        spare.clear();
        for &c in &chars[start..*place] {
            if !push(c, spare) {
                spare.clear();
            }
        }
        let before = spare.len();
        let _ = chars[*place..end].iter().all(|&c| push(c, spare));
        *place = before;
        std::mem::swap(chars, spare);
        (0 < before && before < chars.len()).then_some(())
    }
}
