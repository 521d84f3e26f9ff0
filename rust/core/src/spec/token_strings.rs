//! Finding a model's tokens by the strings that a tokenizer.json has for them.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Vocab;
use crate::tables::byte_notation::from_chars;

/// Keep one for many look-ups: the first of a hidden token reads them all.
pub(crate) struct TokenStrings<'a> {
    vocab: &'a Vocab,
    is_byte_level: bool,
    hidden: OnceCell<HashMap<&'a [u8], u32>>,
}

impl<'a> TokenStrings<'a> {
    pub fn new(vocab: &'a Vocab, is_byte_level: bool) -> Self {
        Self { vocab, is_byte_level, hidden: OnceCell::new() }
    }

    pub fn id(&self, string: &str) -> Option<u32> {
        let (vocab, mut bytes) = (self.vocab, Vec::new());
        if !self.is_byte_level {
            return vocab.find(string.as_bytes());
        }
        if from_chars(string, &mut bytes) {
            return vocab.id(&bytes);
        }
        // A string that is not in GPT-2's notation for bytes is hidden and kept as text, which a visible
        // token's bytes may equal.
        let index = || vocab.hidden().iter().rev().filter_map(|&id| Some((vocab.token(id)?, id))).collect();
        self.hidden.get_or_init(index).get(string.as_bytes()).copied()
    }
}
