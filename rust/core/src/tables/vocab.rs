//! A model's tokens and their IDs.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use once_cell::race::OnceBox;

use super::memory;
use super::rows::Rows;
use crate::error::{excerpt, invalid, over_limit};
use crate::{Result, limits};

/// Tokens in the order of their IDs, which may have gaps.
#[derive(Default, Clone)]
pub struct Vocab {
    ids: Vec<u32>,
    tokens: Rows<u8>,
    /// Sorted IDs that text never matches, such as SentencePiece's byte and control pieces.
    hidden: Vec<u32>,
    by_token: OnceBox<(HashTable<u32>, RandomState)>,
    /// Two measures of the token with each ID, up to 255.
    lengths: OnceBox<Vec<u8>>,
    widths: OnceBox<Vec<u8>>,
}

/// Collects tokens in any order.
#[derive(Default)]
pub struct VocabBuilder(Vocab);

impl VocabBuilder {
    /// Adds a token. It is refused if the token or the vocabulary is over its [limit](crate::limits).
    #[inline]
    pub fn push(&mut self, id: u32, token: &[u8]) -> Result<()> {
        if token.len() > limits::TOKEN_BYTES {
            let (size, limit) = (token.len(), limits::TOKEN_BYTES);
            return Err(over_limit!(limit, Some(size), "token {id} has {size} bytes, over the limit of {limit}"));
        }
        if self.0.len() == limits::VOCAB_ENTRIES {
            let limit = limits::VOCAB_ENTRIES;
            return Err(over_limit!(limit, None, "the vocabulary is over the limit of {limit} entries"));
        }
        self.0.ids.push(id);
        self.0.tokens.push(token);
        Ok(())
    }

    /// Keeps text from ever matching the token with this ID.
    pub fn hide(&mut self, id: u32) {
        self.0.hidden.push(id);
    }

    /// Sorts the tokens by ID. It refuses an empty vocabulary, and two tokens with one ID.
    pub fn build(self) -> Result<Vocab> {
        let mut vocab = self.0;
        if vocab.is_empty() {
            return Err(invalid!("the vocabulary is empty"));
        }
        if !vocab.ids.is_sorted() {
            let mut order: Vec<_> = vocab.ids.iter().copied().zip(0..).collect();
            order.sort_unstable();
            let unsorted = std::mem::take(&mut vocab.tokens);
            order.iter().for_each(|&(_, index)| vocab.tokens.push(unsorted.get(index)));
            vocab.ids.sort_unstable();
        }
        if let Some(index) = vocab.ids.windows(2).position(|pair| pair[0] == pair[1]) {
            let (first, second) = (excerpt(vocab.tokens.get(index)), excerpt(vocab.tokens.get(index + 1)));
            return Err(invalid!("duplicate rank or ID {}: both {first} and {second} have it", vocab.ids[index]));
        }
        vocab.hidden.sort_unstable();
        Ok(vocab)
    }
}

impl Vocab {
    /// Tokens with the IDs 0, 1, 2 and so on.
    pub fn numbered(tokens: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let mut builder = VocabBuilder::default();
        (0..).zip(tokens).try_for_each(|(id, token)| builder.push(id, token.as_ref()))?;
        builder.build()
    }

    /// The number of tokens, hidden ones included.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no tokens.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(crate) fn total_bytes(&self) -> usize {
        self.tokens.items.len()
    }

    /// All IDs, in rising order.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// Each ID with its token's bytes, in the order of the IDs.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &[u8])> {
        self.ids.iter().copied().zip(self.tokens.iter())
    }

    /// The tokens that text can match.
    pub fn visible(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.iter().filter(|&(id, _)| !self.is_hidden(id))
    }

    /// Whether text never matches this token, as with SentencePiece's byte and control pieces.
    #[inline]
    pub fn is_hidden(&self, id: u32) -> bool {
        self.hidden.binary_search(&id).is_ok()
    }

    pub(crate) fn hidden(&self) -> &[u32] {
        &self.hidden
    }

    /// The position of an ID among all IDs.
    #[inline]
    pub(crate) fn index_of(&self, id: u32) -> Option<usize> {
        if self.ids.get(id as usize) == Some(&id) { Some(id as usize) } else { self.ids.binary_search(&id).ok() }
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> (u32, &[u8]) {
        (self.ids[index], self.tokens.get(index))
    }

    /// The bytes of the token with this ID.
    #[inline]
    pub fn token(&self, id: u32) -> Option<&[u8]> {
        self.index_of(id).map(|index| self.tokens.get(index))
    }

    /// The size of each token, by its ID.
    pub(crate) fn lengths(&self) -> Result<Measure<'_>> {
        Measure::new(self, &self.lengths, <[u8]>::len)
    }

    /// Twice the characters that start in each token, plus one if it begins inside a character.
    pub(crate) fn widths(&self) -> Result<Measure<'_>> {
        Measure::new(self, &self.widths, |token| {
            let is_inside = |byte: &u8| (0x80..0xC0).contains(byte);
            2 * token.iter().filter(|byte| !is_inside(byte)).count() + usize::from(token.first().is_some_and(is_inside))
        })
    }

    /// The ID of a visible token.
    #[inline]
    pub fn id(&self, token: &[u8]) -> Option<u32> {
        self.find(token).filter(|&id| !self.is_hidden(id))
    }

    /// The ID of any token. Of equal tokens, a visible one counts before a hidden one, and then the last.
    pub fn find(&self, token: &[u8]) -> Option<u32> {
        let token_at = |index: &u32| self.tokens.get(*index as usize);
        let (table, hasher) = self.by_token.get_or_init(|| {
            let (mut table, hasher) = (HashTable::with_capacity(self.len()), RandomState::default());
            let hash = |index: &u32| hasher.hash_one(token_at(index));
            for index in 0..self.len() as u32 {
                let entry = table.entry(hash(&index), |other| token_at(other) == token_at(&index), hash);
                if self.is_hidden(self.ids[index as usize]) {
                    entry.or_insert(index)
                } else {
                    entry.insert(index)
                };
            }
            Box::new((table, hasher))
        });
        table.find(hasher.hash_one(token), |index| token_at(index) == token).map(|&index| self.ids[index as usize])
    }
}

/// A number for each token, from a table that is far smaller than the tokens themselves.
#[derive(Clone, Copy)]
pub(crate) struct Measure<'a> {
    vocab: &'a Vocab,
    table: &'a [u8],
    of_token: fn(&[u8]) -> usize,
}

impl<'a> Measure<'a> {
    fn new(vocab: &'a Vocab, table: &'a OnceBox<Vec<u8>>, of_token: fn(&[u8]) -> usize) -> Result<Self> {
        let untabulated = Self { vocab, table: &[], of_token };
        let capped = (0..vocab.len() as u32).map(|id| u8::try_from(untabulated.exact(id)).unwrap_or(u8::MAX));
        Ok(Self { table: table.get_or_try_init(|| memory::collect(capped).map(Box::new))?, ..untabulated })
    }

    #[inline(always)]
    pub fn of(&self, id: u32) -> usize {
        match self.table.get(id as usize) {
            Some(&value) if value < u8::MAX => value.into(),
            _ => self.exact(id),
        }
    }

    #[inline(never)]
    fn exact(&self, id: u32) -> usize {
        self.vocab.token(id).map_or(0, self.of_token)
    }
}
