//! IDs with the offsets and word numbers that `tokenizers` gives them.
//!
//! [`Encoder::locate`](super::Encoder::locate) is quicker, and its offsets cover each token's whole text. This is for
//! models that were trained with the reference's offsets.

use std::ops::Range;

use super::locate::Located;
use super::sinks::{BatchBuffers, Batcher, Call};
use super::strategy::Strategy;
use crate::Result;
use crate::added::{self, Found, Matcher, Policy};
use crate::normalize::{AlignedNormalizer, AlignedText, Normalizer};
use crate::spec::{AddedToken, Model, Spec};
use crate::split::{PieceSink, Splitter};
use crate::tables::byte_notation::fallback_token;
use crate::tables::memory;
use crate::tables::rewrite::{Buffer, Layer, Part};

/// The tokens of one or more texts, end to end.
#[derive(Debug, Default)]
pub struct Aligned {
    /// The IDs, and their offsets before any spaces are trimmed off.
    pub located: Located,
    /// For each token, the number of the piece or added token that it belongs to in its text.
    pub words: Vec<u32>,
    /// The tokens that the reference spells as the text has them and not as the vocabulary does, by their index.
    pub spelled: Vec<(usize, String)>,
    /// Whether the reference could give other offsets, as it does after a character that it drops for want of a token.
    pub is_inexact: bool,
}

/// The stages before the model, with none of the shortcuts that move the bounds of pieces.
pub(super) struct Aligner {
    raw: Matcher,
    normalizer: AlignedNormalizer,
    normalized: Matcher,
    splitter: Splitter,
    /// What begins a token that continues a word.
    prefix: String,
    unknown: Option<u32>,
    is_unigram: bool,
    /// Whether the reference loses its place at a character that has no token. It does if it drops the character, if
    /// it falls back on the bytes of an affix too, and if it gives each byte of an unknown stretch that whole stretch.
    slips: bool,
}

impl Aligner {
    pub fn new(spec: &Spec) -> Result<Self> {
        let plain = Normalizer::new(&spec.normalizers, false)?;
        let [raw, normalized] = added::by_stage(spec, |content| plain.normalized(content))?;
        let has_all_bytes = || (0..=255).all(|byte| spec.vocab.find(fallback_token(byte).as_bytes()).is_some());
        let (prefix, slips) = match &spec.model {
            Model::Bpe(bpe) => {
                let drops = bpe.unknown.is_none() && !(bpe.byte_fallback && has_all_bytes());
                (bpe.prefix.clone(), drops || (bpe.byte_fallback && bpe.prefix.len() + bpe.suffix.len() > 0))
            }
            Model::Unigram(model) => (String::new(), model.byte_fallback),
            Model::WordPiece(model) => (model.prefix.clone(), false),
            _ => Default::default(),
        };
        Ok(Self {
            prefix,
            slips,
            unknown: spec.model.unknown(),
            raw: Matcher::new(raw)?,
            normalizer: AlignedNormalizer::new(&spec.normalizers)?,
            normalized: Matcher::new(normalized)?,
            splitter: Strategy::default().splitter(spec)?,
            is_unigram: matches!(spec.model, Model::Unigram(_)),
        })
    }

    /// Appends the tokens of `text`, with offsets that count its bytes.
    pub fn run(
        &self,
        text: &str,
        policy: &Policy,
        call: Call,
        batch: &mut BatchBuffers,
        out: &mut Aligned,
    ) -> Result<()> {
        policy.check(text)?;
        let admits = |token: &AddedToken, _: Part| policy.allows(token);
        let mut buffers = Vec::from_iter((0..self.splitter.depth()).map(|_| Buffer::default()));
        let (mut aligned, mut spare, mut word) = (AlignedText::default(), AlignedText::default(), 0);
        self.raw.cut(Layer::original(text, true).whole(), admits, |found| {
            let part = match found {
                Found::Token(id, part) => return push_added(out, id, part.text(), part.origin(), &mut word),
                Found::Text(part) => part,
            };
            aligned.set(part.text(), part.origin().start)?;
            out.is_inexact |= !self.normalizer.apply(&mut aligned, &mut spare)?;
            if aligned.text.is_empty() {
                return Ok(());
            }
            let head = aligned.origins.iter().take_while(|&&origin| text.floor_char_boundary(origin) == 0).count();
            let layer = Layer::original(&aligned.text, true).with_head(head);
            let places = Places { text, origins: &aligned.origins };
            let mut sink = Placer { call, batch, out, places, word: &mut word, aligner: self };
            self.normalized.cut(layer.whole(), admits, |found| match found {
                Found::Token(id, part) => push_added(sink.out, id, part.text(), places.of(part), sink.word),
                Found::Text(part) => self.splitter.split(part, &mut buffers, &mut sink),
            })
        })
    }
}

#[inline]
fn push(out: &mut Aligned, id: u32, place: Range<usize>, word: u32) -> Result<()> {
    memory::push(&mut out.located.ids, id)?;
    memory::push(&mut out.located.offsets, [place.start, place.end])?;
    memory::push(&mut out.words, word)
}

fn push_added(out: &mut Aligned, id: u32, text: &str, place: Range<usize>, word: &mut u32) -> Result<()> {
    memory::push(&mut out.spelled, (out.words.len(), text.into()))?;
    push(out, id, place, std::mem::replace(word, *word + 1))
}

/// Leads from the normalized text back to the caller's.
#[derive(Clone, Copy)]
struct Places<'a> {
    text: &'a str,
    origins: &'a [usize],
}

impl Places<'_> {
    /// A marker that the splitter put before a word comes from nothing, and so gets the word's first character.
    #[inline]
    fn of(self, part: Part) -> Range<usize> {
        let Range { start, end } = part.origin();
        let origin = |at: usize| self.origins[at.min(self.origins.len() - 1)];
        let (first, last) = (origin(start), origin(end.max(start + 1) - 1));
        self.text.floor_char_boundary(first)..self.text.ceil_char_boundary(last + 1)
    }
}

struct Placer<'a, 'b> {
    call: Call<'a>,
    batch: &'b mut BatchBuffers,
    out: &'b mut Aligned,
    places: Places<'b>,
    word: &'b mut u32,
    aligner: &'b Aligner,
}

impl Placer<'_, '_> {
    /// Encodes by the fast path, if the tokens' own bytes then show where each lies.
    fn by_lengths(&mut self, piece: Part, word: u32) -> Result<bool> {
        let (Aligned { located: Located { ids, offsets }, words, .. }, model) = (&mut *self.out, self.call.model);
        let (first, vocab) = (ids.len(), model.allowed_vocab().vocab);
        let mut batcher = Batcher::new(self.call, self.batch, &mut *ids);
        batcher.piece(piece)?;
        batcher.flush()?;
        memory::reserve(offsets, ids.len() - first)?;
        memory::reserve(words, ids.len() - first)?;
        let (bytes, mut end) = (piece.text().as_bytes(), 0);
        for &id in &ids[first..] {
            let token = vocab.token(id).unwrap_or_default();
            let token =
                if end > 0 { token.strip_prefix(self.aligner.prefix.as_bytes()).unwrap_or(token) } else { token };
            if token.is_empty() || !bytes[end..].starts_with(token) || self.aligner.unknown == Some(id) {
                break;
            }
            let place = self.places.of(piece.slice(end..end + token.len()));
            offsets.push([place.start, place.end]);
            end += token.len();
        }
        let is_placed = end == bytes.len() && offsets.len() == ids.len();
        let len = if is_placed { ids.len() } else { first };
        ids.truncate(len);
        offsets.truncate(len);
        words.resize(len, word);
        Ok(is_placed)
    }
}

impl PieceSink for Placer<'_, '_> {
    fn piece(&mut self, piece: Part) -> Result<()> {
        let (bytes, model) = (piece.text().as_bytes(), self.call.model);
        let word = std::mem::replace(self.word, *self.word + 1);
        let whole = self.call.fast_level(bytes).and_then(|_| model.whole_token(bytes));
        if let Some(id) = whole.filter(|&id| self.aligner.unknown != Some(id)) {
            return push(self.out, id, self.places.of(piece), word);
        }
        if self.by_lengths(piece, word)? {
            return Ok(());
        }
        self.out.is_inexact |= self.aligner.slips;
        let mut covered = 0;
        for span in self.call.plain(bytes, &mut 0.0, &mut self.batch.resolver.work)? {
            let range = span.range();
            if self.aligner.is_unigram && self.aligner.unknown == Some(span.id) {
                let text = String::from_utf8_lossy(&bytes[range.clone()]).into();
                memory::push(&mut self.out.spelled, (self.out.words.len(), text))?;
            }
            // BPE can put an unknown token after bytes that follow it in the text, and then counts them in that order.
            self.out.is_inexact |= range.end < covered;
            covered = range.end;
            push(self.out, span.id, self.places.of(piece.slice(range)), word)?;
        }
        Ok(())
    }
}
