//! Splitting into words at whitespace, at punctuation, or before a space marker.

use std::ops::Range;

use super::delimiters::is_punctuation;
use crate::Result;
use crate::tables::char_memo::CharMemo;
use crate::tables::rewrite::Rewrite;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    InWord,
    Dropped,
    Alone,
}

/// Drops whitespace and, for BERT, makes each punctuation character a word.
pub struct Words(CharMemo<Role>);

impl Words {
    pub fn new(isolate_punctuation: bool) -> Self {
        Self(CharMemo::new(move |c| match c {
            _ if c.is_whitespace() => Role::Dropped,
            _ if isolate_punctuation && is_punctuation(c) => Role::Alone,
            _ => Role::InWord,
        }))
    }

    #[inline]
    pub fn split(&self, text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        let mut start = 0;
        for (at, c) in text.char_indices() {
            let role = *self.0.get(c);
            if role == Role::InWord {
                continue;
            }
            if start < at {
                emit(start..at)?;
            }
            start = at + c.len_utf8();
            if role == Role::Alone {
                emit(at..start)?;
            }
        }
        if start < text.len() { emit(start..text.len()) } else { Ok(()) }
    }

    /// Drops whitespace, and puts `marker` before each word that has none.
    pub fn mark(&self, marker: char, rewrite: &mut Rewrite) -> Result<()> {
        let (text, mut done) = (rewrite.input, 0);
        let spelled = marker.to_string();
        self.split(text, |word| {
            if done < word.start {
                rewrite.replace(done..word.start, "");
            }
            if !text[word.start..].starts_with([marker]) {
                rewrite.replace(word.start..word.start, &spelled);
            }
            done = word.end;
            Ok(())
        })?;
        rewrite.replace(done..text.len(), "");
        Ok(())
    }
}

/// Cuts before each `marker`, unless it follows a character in `joined`.
#[derive(Clone)]
pub struct Marked {
    pub marker: char,
    pub joined: Vec<char>,
}

impl Marked {
    #[inline]
    pub fn split(&self, text: &str, mut emit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        let mut start = 0;
        let lead = self.marker.encode_utf8(&mut [0; 4]).as_bytes()[0];
        for at in memchr::memchr_iter(lead, text.as_bytes()) {
            let (before, after) = text.split_at(at);
            let is_cut = |previous| !self.joined.contains(&previous);
            if after.starts_with([self.marker]) && before.ends_with(is_cut) {
                emit(start..at)?;
                start = at;
            }
        }
        emit(start..text.len())
    }
}
