//! Finding a model's tokens by the way a tokenizer.json spells them.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Vocab;
use crate::tables::byte_spelling::unspell;

/// Keep one for many look-ups: the first of a hidden token reads them all.
pub(crate) struct Spellings<'a> {
    vocab: &'a Vocab,
    is_byte_level: bool,
    hidden: OnceCell<HashMap<&'a [u8], u32>>,
}

impl<'a> Spellings<'a> {
    pub fn new(vocab: &'a Vocab, is_byte_level: bool) -> Self {
        Self { vocab, is_byte_level, hidden: OnceCell::new() }
    }

    pub fn id(&self, spelling: &str) -> Option<u32> {
        let (vocab, mut bytes) = (self.vocab, Vec::new());
        if !self.is_byte_level {
            return vocab.find(spelling.as_bytes());
        }
        if unspell(spelling, &mut bytes) {
            return vocab.id(&bytes);
        }
        // What spells no bytes is hidden and kept as text, which a visible token's bytes may equal.
        let index = || vocab.hidden().iter().rev().filter_map(|&id| Some((vocab.token(id)?, id))).collect();
        self.hidden.get_or_init(index).get(spelling.as_bytes()).copied()
    }
}
