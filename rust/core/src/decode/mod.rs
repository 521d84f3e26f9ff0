//! From IDs back to text.
//!
//! A decoder pipeline is split in two. What it does to each token alone is worked out once, into a table of the bytes
//! that each ID gives in the middle of a text. The little that it does to the joined text runs as filters over those
//! bytes. A whole list and a stream use the same table and filters, so they give the same text.

mod by_bytes;
mod filter;
mod plan;
mod stops;
mod stream;
mod table;
mod token_decoder;
mod ucs2;

use foldhash::HashSet;
use once_cell::race::OnceBox;

use by_bytes::ByBytes;
use filter::Stretch;
use plan::{Plan, TokenForm};
pub use stops::Stopper;
pub use stream::Stream;
use table::BytesById;
use token_decoder::TokenPosition;
pub use ucs2::to_ucs2;

use crate::normalize::Normalizer;
use crate::spec::{Matching, Spec};
use crate::tables::memory;
use crate::{Error, Result};

/// Refuses, by name, a decoder pipeline that cannot be run exactly.
pub(crate) fn check(spec: &Spec) -> Result<()> {
    Plan::new(spec).map(drop)
}

/// Which IDs to leave out, as if they were not there.
#[derive(Debug, Clone, Copy, Default)]
pub struct Skip {
    /// Special tokens, such as the one that ends a text.
    pub special: bool,
    /// IDs that no token has. They are an error otherwise.
    pub unassigned: bool,
}

/// How far a text has come in its [`Stretch::Opening`].
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Ahead,
    /// All tokens so far were bytes.
    InBytes,
    /// It has ended, or no filter needs to know.
    Over,
}

impl Opening {
    fn new(plan: &Plan) -> Self {
        if plan.needs_opening() { Self::Ahead } else { Self::Over }
    }
}

/// Turns IDs back into text. [`Tokenizer::decoder`](crate::Tokenizer::decoder) gives a tokenizer's own.
pub struct Decoder {
    plan: Plan,
    /// Each token's bytes in the middle of a text. Special tokens are marked.
    middle: BytesById,
    /// The strings of the tokens that may look different at either end of a text. Added tokens are marked.
    strings: BytesById,
    by_bytes: OnceBox<ByBytes>,
}

impl Decoder {
    pub(crate) fn new(spec: &Spec) -> Result<Self> {
        let plan = Plan::new(spec)?;
        let (count, max_id) = (spec.vocab.len() + spec.added.len(), spec.max_id());
        let strings = BytesById::new(if plan.depends_on_ends() { count } else { 0 }, max_id)?;
        let mut decoder = Self { plan, middle: BytesById::new(count, max_id)?, strings, by_bytes: OnceBox::new() };
        let special: HashSet<_> = spec.added.iter().filter(|token| token.special).map(|token| token.id).collect();

        for (id, token) in spec.vocab.iter() {
            match decoder.plan.form(spec, id, token, &special) {
                TokenForm::Bytes(bytes) => decoder.middle.insert(id, &bytes)?,
                TokenForm::String(string) => decoder.insert(id, &string, false)?,
            }
        }
        let is_normalized = |matching| matching == Matching::Normalized && !spec.normalizers.is_empty();
        let needs_normalizer = spec.added.iter().any(|token| is_normalized(token.matching));
        let normalizer = Normalizer::new(if needs_normalizer { &spec.normalizers } else { &[] }, true)?;
        // Backwards, so that the first of two names for one ID is the one that stays.
        for token in spec.added.iter().rev() {
            let content = match is_normalized(token.matching) {
                true => normalizer.normalized(&token.content)?,
                false => token.content.clone(),
            };
            if spec.vocab.token(token.id).is_none() || content != token.content {
                decoder.insert(token.id, &content, true)?;
            }
        }
        special.into_iter().try_for_each(|id| decoder.middle.mark(id))?;
        Ok(decoder)
    }

    fn insert(&mut self, id: u32, string: &str, is_added: bool) -> Result<()> {
        self.middle.insert(id, &self.plan.render(string, is_added, TokenPosition::MIDDLE)?)?;
        if self.plan.depends_on_ends() {
            self.strings.insert(id, string.as_bytes())?;
            if is_added {
                self.strings.mark(id)?;
            }
        }
        Ok(())
    }

    /// The bytes that a token gives in the middle of a text.
    #[inline]
    pub fn token_bytes(&self, id: u32) -> Option<&[u8]> {
        self.middle.get(id).map(|(bytes, _)| bytes)
    }

    /// An ID whose [`Decoder::token_bytes`] are `bytes`. `spec` is the one that the decoder was made from.
    pub(crate) fn id_of_bytes(&self, spec: &Spec, bytes: &[u8]) -> Result<Option<u32>> {
        // A token that is stored as these very bytes goes first, so byte-level models seldom need the index.
        if let Some(id) = spec.vocab.id(bytes).filter(|&id| self.token_bytes(id) == Some(bytes)) {
            return Ok(Some(id));
        }
        let index = self.by_bytes.get_or_try_init(|| ByBytes::new(spec, &self.middle).map(Box::new))?;
        Ok(index.find(&self.middle, bytes))
    }

    /// The text of `ids`. It is not UTF-8 where the tokens' bytes are not.
    pub fn decode(&self, mut ids: &[u32], skip: Skip) -> Result<Vec<u8>> {
        let opening = self.opening_len(ids, skip)?;
        let (mut bytes, mut first, mut last) = (Vec::new(), self.plan.depends_on_ends(), None);
        if first {
            let is_skipped = |&id: &u32| matches!(self.kept(id, skip), Ok(None));
            ids = &ids[..ids.iter().rposition(|id| !is_skipped(id)).map_or(0, |index| index + 1)];
            last = ids.split_off_last();
        }
        while first && let Some(&id) = ids.split_off_first() {
            if self.kept(id, skip)?.is_some() {
                bytes = self.placed(id, TokenPosition { first, last: false })?;
                first = self.plan.stays_first(&bytes);
            }
        }
        self.middle.join(ids, &mut bytes, |id| Ok(self.kept(id, skip)?.unwrap_or_default()))?;
        if let Some(&id) = last {
            let token = self.placed(id, TokenPosition { first, last: true })?;
            memory::reserve(&mut bytes, token.len())?;
            bytes.extend(token);
        }
        let mut progress = self.plan.start();
        if opening == 0 {
            return self.plan.filter(bytes, &mut progress, Stretch::End);
        }
        let mut text = self.plan.filter(memory::collect(bytes.drain(..opening))?, &mut progress, Stretch::Opening)?;
        let rest = self.plan.filter(bytes, &mut progress, Stretch::End)?;
        memory::reserve(&mut text, rest.len())?;
        text.extend(rest);
        Ok(text)
    }

    /// How many bytes the tokens of the [`Stretch::Opening`] give, if a filter needs to know.
    fn opening_len(&self, ids: &[u32], skip: Skip) -> Result<usize> {
        let (mut opening, mut len) = (Opening::new(&self.plan), 0);
        for &id in ids {
            if opening == Opening::Over {
                break;
            }
            let place = TokenPosition { first: opening == Opening::Ahead, last: false };
            if self.kept(id, skip)?.is_some() && self.stretch_of(id, &mut opening)? == Stretch::Opening {
                len += self.placed(id, place)?.len();
            }
        }
        Ok(len)
    }

    /// The stretch that the next token of a text belongs to.
    fn stretch_of(&self, id: u32, opening: &mut Opening) -> Result<Stretch> {
        if *opening == Opening::Over {
            return Ok(Stretch::Middle);
        }
        let place = TokenPosition { first: *opening == Opening::Ahead, last: false };
        let (string, _) = self.strings.get(id).ok_or(Error::UnassignedId(id))?;
        let is_byte = self.plan.is_byte(&String::from_utf8_lossy(string), place)?;
        *opening = if is_byte { Opening::InBytes } else { Opening::Over };
        Ok(if is_byte || place.first { Stretch::Opening } else { Stretch::Middle })
    }

    /// The bytes of a token in the middle of a text, unless it is skipped.
    #[inline]
    fn kept(&self, id: u32, skip: Skip) -> Result<Option<&[u8]>> {
        match self.middle.get(id) {
            Some((bytes, is_special)) => Ok((!(is_special && skip.special)).then_some(bytes)),
            None if skip.unassigned => Ok(None),
            None => Err(Error::UnassignedId(id)),
        }
    }

    fn placed(&self, id: u32, place: TokenPosition) -> Result<Vec<u8>> {
        match self.strings.get(id).filter(|_| self.plan.depends_on(place)) {
            Some((string, is_added)) => self.plan.render(&String::from_utf8_lossy(string), is_added, place),
            None => self.token_bytes(id).map(<[u8]>::to_vec).ok_or(Error::UnassignedId(id)),
        }
    }
}
