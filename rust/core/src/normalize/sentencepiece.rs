//! The normalizer of `sentencepiece` itself: the longest key of the map at each step, and its rules for spaces.

use foldhash::HashSet;
use once_cell::race::OnceBox;

use super::charsmap::CharsMap;
use super::window::Window;
use crate::Result;
use crate::spec::SentencePieceNormalizer;
use crate::tables::rewrite::Rewrite;
use crate::tables::trie::Trie;
use crate::text::char_pairs;

pub struct SentencePiece {
    map: CharsMap,
    /// The characters that a key of the map has after its first.
    later_chars: OnceBox<Option<HashSet<char>>>,
    protected: Trie,
    protected_pairs: HashSet<[char; 2]>,
    /// The ASCII characters that stay as they are where ASCII follows them.
    unchanged: [bool; 256],
    space: &'static str,
    /// What counts as a space at the end of the result.
    trimmed: &'static [char],
    dummy_prefix: bool,
    dummy_suffix: bool,
    remove_extra_spaces: bool,
}

impl SentencePiece {
    /// With `plain`, every character is looked up.
    pub fn new(settings: &SentencePieceNormalizer, plain: bool) -> Result<Self> {
        let map = CharsMap::parse(&settings.charsmap.0)?;
        let mut unchanged = std::array::from_fn(|byte| !plain && byte < 0x80 && !map.changes_in_ascii(byte as u8));
        settings
            .protected
            .iter()
            .filter_map(|piece| piece.bytes().next())
            .for_each(|byte| unchanged[usize::from(byte)] = false);
        Ok(Self {
            map,
            unchanged,
            trimmed: if settings.escape_spaces { &['▁'] } else { &[' '] },
            protected: Trie::new(settings.protected.iter().map(|piece| (piece.as_bytes(), 0)).collect()),
            later_chars: OnceBox::new(),
            protected_pairs: settings.protected.iter().flat_map(|piece| char_pairs(piece)).collect(),
            space: if settings.escape_spaces { "▁" } else { " " },
            dummy_prefix: settings.add_dummy_space && !settings.space_is_suffix,
            dummy_suffix: settings.add_dummy_space && settings.space_is_suffix,
            remove_extra_spaces: settings.remove_extra_spaces,
        })
    }

    /// Leaves it to a later stage to turn spaces into markers. False if they are to stay spaces anyway.
    pub fn leave_spaces(&mut self) -> bool {
        let marks_spaces = self.space != " ";
        if marks_spaces {
            (self.space, self.trimmed) = (" ", &[' ', '▁']);
        }
        marks_spaces
    }

    /// How many bytes at the start of `text` need no change.
    #[inline]
    fn unchanged_run(&self, text: &[u8], mut after_space: bool) -> usize {
        let marks_spaces = self.space != " ";
        let may_change = |&byte: &u8| {
            let is_changed_space = (byte == b' ') & (marks_spaces | after_space);
            after_space = self.remove_extra_spaces & (byte == b' ');
            !self.unchanged[usize::from(byte)] | is_changed_space
        };
        match text.iter().position(may_change) {
            // A letter and the accent after it may be one key.
            Some(len) if !text[len].is_ascii() => len.saturating_sub(1),
            len => len.unwrap_or(text.len()),
        }
    }

    /// How much of `text` the next step takes, and what that becomes.
    #[inline]
    fn step<'a>(&'a self, text: &'a str) -> (usize, &'a str) {
        let mut protected = None;
        self.protected.prefixes(Trie::ROOT, text.as_bytes(), |len, _| protected = Some(len));
        let unchanged = |len| (len, &text[..len]);
        let mapped = || self.map.prefixes(text).last();
        protected.map(unchanged).or_else(mapped).unwrap_or_else(|| unchanged(text.ceil_char_boundary(1)))
    }

    pub fn follow(&self, window: &mut Window) -> Option<()> {
        // The left side would get a space at its end.
        let later = self
            .later_chars
            .get_or_init(|| Box::new(self.map.later_chars()))
            .as_ref()
            .filter(|_| !self.dummy_suffix)?;
        let space = self.space.parse().ok()?;
        window.apply(
            |before, after| {
                let is_in_key = after.is_none_or(|c| later.contains(&c));
                !is_in_key
                    && before.zip(after).is_some_and(|pair| !self.protected_pairs.contains(&<[char; 2]>::from(pair)))
            },
            |c, out| {
                out.extend(self.step(c.encode_utf8(&mut [0; 4])).1.chars().map(|c| if c == ' ' { space } else { c }))
            },
        )?;
        // Spaces are added and removed around all but these two.
        window.forget_earlier();
        window.forget_later();
        (!self.trimmed.contains(&window.pair()[0])).then_some(())
    }

    /// A `continued` text follows a seam, and so follows something other than a space.
    pub fn apply(&self, rewrite: &mut Rewrite, continued: bool) {
        let text = rewrite.input;
        let mut position = 0;
        while self.remove_extra_spaces
            && !continued
            && position < text.len()
            && let (len, " ") = self.step(&text[position..])
        {
            position += len;
        }
        rewrite.replace(0..position, "");
        if position == text.len() {
            return;
        }
        if self.dummy_prefix && !continued {
            rewrite.replace(position..position, self.space);
        }
        let mut after_space = self.remove_extra_spaces && !continued;
        while position < text.len() {
            if let len @ 1.. = self.unchanged_run(&text.as_bytes()[position..], after_space) {
                position += len;
                after_space = self.remove_extra_spaces && text.as_bytes()[position - 1] == b' ';
                continue;
            }
            let (len, whole) = self.step(&text[position..]);
            let (old, new) =
                (position..position + len, if after_space { whole.trim_start_matches(' ') } else { whole });
            if !new.is_empty() {
                after_space = self.remove_extra_spaces && new.ends_with(' ');
            }
            match new {
                " " => rewrite.replace(old, self.space),
                _ if new.len() > 1 && new.contains(' ') => rewrite.replace(old, &new.replace(' ', self.space)),
                _ if !std::ptr::eq(new, &text[old.clone()]) => rewrite.replace(old, new),
                _ => {}
            }
            position += len;
        }
        if self.remove_extra_spaces {
            rewrite.trim_end(self.trimmed);
        }
        if self.dummy_suffix {
            rewrite.replace(text.len()..text.len(), self.space);
        }
    }
}
