//! The tokens that a model may give.

use crate::Result;
use crate::error::{excerpt, invalid};
use crate::spec::Vocab;
use crate::tables::byte_notation::fallback_token;
use crate::tables::trie::Trie;

/// A vocabulary, less the special tokens that the caller has not allowed.
#[derive(Clone, Copy)]
pub struct AllowedVocab<'a> {
    pub vocab: &'a Vocab,
    /// Sorted.
    pub banned: &'a [u32],
}

impl<'a> AllowedVocab<'a> {
    #[inline]
    pub fn permits(self, id: u32) -> bool {
        self.banned.binary_search(&id).is_err()
    }

    #[inline]
    pub fn id(self, token: &[u8]) -> Option<u32> {
        self.vocab.id(token).filter(|&id| self.permits(id))
    }

    /// Each token that text can become, after its index in the vocabulary and its ID.
    pub fn indexed(self) -> impl Iterator<Item = (usize, u32, &'a [u8])> {
        let all = self.vocab.iter().enumerate().map(|(index, (id, token))| (index, id, token));
        all.filter(move |&(_, id, _)| self.permits(id) && !self.vocab.is_hidden(id))
    }

    pub fn iter(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.indexed().map(|(_, id, token)| (id, token))
    }

    /// The tokens `<0x..>` for these bytes, if the vocabulary has them all.
    pub fn fallback(self, bytes: &[u8]) -> Option<Vec<u32>> {
        bytes.iter().map(|&byte| self.vocab.find(fallback_token(byte).as_bytes())).collect()
    }
}

/// Finds the tokens that begin a text.
pub struct TokenTrie(Trie);

/// Marks the tokens that a vocabulary may ban, so that the others need no check.
const MAY_BE_BANNED: u32 = 1 << 30;

impl TokenTrie {
    /// Later searches may ban fewer tokens than `strictest` does, but no others.
    pub fn new(strictest: AllowedVocab) -> Self {
        let flag = |id| if strictest.permits(id) { 0 } else { MAY_BE_BANNED };
        let all = AllowedVocab { banned: &[], ..strictest }.indexed();
        Self(Trie::new(all.map(|(index, id, token)| (token, index as u32 | flag(id))).collect()))
    }

    pub fn node(&self, prefix: &[u8]) -> Option<u32> {
        self.0.node(prefix)
    }

    /// Calls `visit` with the length of each start of `text` that begins a token below `node`, shortest first. It also
    /// gets the index of the token, or a number above all indices if the strictest vocabulary has none of that length.
    #[inline(always)]
    pub fn walk(&self, node: u32, text: &[u8], mut visit: impl FnMut(usize, usize)) {
        self.0.walk(node, text, |len, value| visit(len, value as usize));
    }

    /// Calls `found` with the length and the index of each token below `node` that begins `text`, shortest first.
    #[inline(always)]
    pub fn prefixes(&self, allowed: AllowedVocab, node: u32, text: &[u8], mut found: impl FnMut(usize, usize)) {
        self.0.prefixes(node, text, |len, value| {
            let index = (value & !MAY_BE_BANNED) as usize;
            if value & MAY_BE_BANNED == 0 || allowed.permits(allowed.vocab.ids()[index]) {
                found(len, index);
            }
        });
    }
}

/// The unknown token, for a `text` that has no token of its own.
pub fn unknown_or_error(unknown: Option<u32>, text: &[u8]) -> Result<u32> {
    unknown.ok_or_else(|| invalid!("the vocabulary has no token for {}, and no unknown token; add one", excerpt(text)))
}
