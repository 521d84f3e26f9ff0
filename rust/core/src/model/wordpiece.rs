//! WordPiece: the longest token at each place, or the unknown token for the whole word.

use std::hint::select_unpredictable;

use super::allowed_vocab::TokenTrie;
use super::{AllowedVocab, Span, unknown_or_error};
use crate::Result;
use crate::spec;
use crate::tables::trie::Trie;

pub struct WordPiece {
    trie: TokenTrie,
    /// The node below which the continuations lie.
    continuations: Option<u32>,
    max_chars: usize,
    unknown: Option<u32>,
}

impl WordPiece {
    pub fn new(settings: &spec::WordPiece, allowed: AllowedVocab) -> Self {
        let trie = TokenTrie::new(allowed);
        let continuations = trie.node(settings.prefix.as_bytes());
        Self { trie, continuations, max_chars: settings.max_chars, unknown: settings.unknown }
    }

    #[inline]
    pub fn encode(&self, allowed: AllowedVocab, word: &[u8], spans: &mut Vec<Span>) -> Result<()> {
        spans.clear();
        crate::tables::memory::reserve(spans, word.len().min(self.max_chars))?;
        let is_too_long =
            word.len() > self.max_chars && word.iter().filter(|&byte| byte & 0xC0 != 0x80).count() > self.max_chars;
        if is_too_long || self.cover(allowed, word, spans).is_none() {
            spans.clear();
            spans.push(Span::new(unknown_or_error(self.unknown, word)?, 0..word.len()));
        }
        Ok(())
    }

    /// Appends the IDs of a word of ordinary text, unless it is unknown or may be too long.
    #[inline]
    pub fn cover_quickly(&self, ids_by_index: &[u32], word: &[u8], ids: &mut Vec<u32>) -> Option<()> {
        let (mut rest, mut node) = (Some(word).filter(|word| word.len() <= self.max_chars)?, Some(Trie::ROOT));
        while !rest.is_empty() {
            let (mut longest, mut chosen) = (0, usize::MAX);
            self.trie.walk(node?, rest, |len, index| {
                let is_token = index < ids_by_index.len();
                longest = select_unpredictable(is_token, len, longest);
                chosen = select_unpredictable(is_token, index, chosen);
            });
            ids.push(*ids_by_index.get(chosen)?);
            (rest, node) = (&rest[longest..], self.continuations);
        }
        Some(())
    }

    #[inline]
    fn cover(&self, allowed: AllowedVocab, word: &[u8], spans: &mut Vec<Span>) -> Option<()> {
        let (mut start, mut node) = (0, Some(Trie::ROOT));
        while start < word.len() {
            let mut longest = None;
            self.trie.prefixes(allowed, node?, &word[start..], |len, index| longest = Some((len, index)));
            let (len, index) = longest?;
            spans.push(Span::new(allowed.vocab.ids()[index], start..start + len));
            (start, node) = (start + len, self.continuations);
        }
        Some(())
    }
}
