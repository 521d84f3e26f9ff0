//! BPE as each reference defines it. It handles every setting, and is the oracle for the fast merge.

use foldhash::HashMap;
use once_cell::race::OnceBox;

use super::heap::{Heap, Offer};
use crate::Result;
use crate::error::invalid;
use crate::model::{AllowedVocab, Span};
use crate::spec::{Alphabet, Bpe, Priority};
use crate::tables::memory;

/// Holds the place of a unit that has no token, while the others merge.
const GAP: u32 = u32::MAX;

/// A merge list by its pairs of IDs, made on first use.
#[derive(Default)]
pub struct MergeIndex(OnceBox<HashMap<[u32; 2], Offer>>);

pub struct Plain<'a> {
    pub bpe: &'a Bpe,
    pub allowed: AllowedVocab<'a>,
    pub index: &'a MergeIndex,
}

/// A priority that puts higher scores first.
pub fn priority_of_score(score: f32) -> u32 {
    // Adding zero makes -0.0 equal to 0.0.
    let bits = (score + 0.0).to_bits();
    if bits >> 31 == 1 { bits } else { !bits ^ 1 << 31 }
}

impl Plain<'_> {
    pub fn encode(&self, piece: &[u8], heap: &mut Heap, spans: &mut Vec<Span>) -> Result<()> {
        if let Some(id) = self.bpe.whole_piece.then(|| self.allowed.id(piece)).flatten() {
            spans.clear();
            spans.push(Span::new(id, 0..piece.len()));
            return Ok(());
        }
        self.merge(piece, heap, spans, |_, _| true)
    }

    /// Replaces `spans` by what merging makes of `piece`. `accept` sees each merge first, and may pass it over.
    pub fn merge(
        &self,
        piece: &[u8],
        heap: &mut Heap,
        spans: &mut Vec<Span>,
        accept: impl FnMut(Span, Span) -> bool,
    ) -> Result<()> {
        spans.clear();
        memory::reserve(spans, piece.len())?;
        let joined = |left: Span, right: Span| self.allowed.id(&piece[left.start as usize..right.end as usize]);
        match &self.bpe.priority {
            Priority::List(merges) => {
                let offers = self.index.0.get_or_init(|| {
                    let offer =
                        |(priority, &[left, right, id]): (u32, &[u32; 3])| ([left, right], Offer { priority, id });
                    Box::new((0..).zip(merges).map(offer).collect())
                });
                self.name_units(piece, spans)?;
                let offer = |left: Span, right: Span| offers.get(&[left.id, right.id]).copied();
                heap.merge(
                    spans,
                    |left, right| offer(left, right).filter(|offer| self.allowed.permits(offer.id)),
                    accept,
                )?;
                if self.bpe.keeps_gaps {
                    spans.retain(|span| span.id != GAP);
                }
                Ok(())
            }
            Priority::Rank => {
                spans.extend(self.units(piece));
                // tiktoken takes the greatest rank to mean "no merge".
                let offer =
                    |left, right| joined(left, right).filter(|&id| id < u32::MAX).map(|id| Offer { priority: id, id });
                heap.merge(spans, offer, accept)?;
                self.name_merged(piece, spans)
            }
            Priority::Score(scores) => {
                spans.extend(self.units(piece));
                let offer = |left, right| {
                    let id = joined(left, right)?;
                    Some(Offer { priority: priority_of_score(scores[self.allowed.vocab.index_of(id)?]), id })
                };
                heap.merge(spans, offer, accept)?;
                self.name_merged(piece, spans)
            }
        }
    }

    /// Each byte or character, with no ID yet.
    fn units(&self, piece: &[u8]) -> impl Iterator<Item = Span> {
        let is_bytes = self.bpe.alphabet == Alphabet::Bytes;
        piece.chunk_by(move |_, next| !is_bytes && next & 0xC0 == 0x80).scan(0, |start, unit| {
            *start += unit.len();
            Some(Span::new(0, *start - unit.len()..*start))
        })
    }

    /// `tokenizers` deals with unknown characters before it merges, and drops them if it has no token for them.
    fn name_units(&self, piece: &[u8], spans: &mut Vec<Span>) -> Result<()> {
        let Bpe { prefix, suffix, unknown, fuse_unknown, byte_fallback, keeps_gaps, .. } = self.bpe;
        let (mut token, mut pending) = (Vec::new(), None::<Span>);
        for unit in self.units(piece) {
            token.clear();
            token.extend(prefix.bytes().filter(|_| unit.start > 0));
            token.extend(&piece[unit.range()]);
            token.extend(suffix.bytes().filter(|_| unit.end as usize == piece.len()));
            if let Some(id) = self.allowed.id(&token) {
                spans.extend(pending.take());
                spans.push(Span { id, ..unit });
            } else if *byte_fallback && let Some(ids) = self.fallback(&token) {
                memory::reserve(spans, ids.len() + piece.len() - unit.start as usize)?;
                spans.extend(ids.into_iter().map(|id| Span { id, ..unit }));
            } else if let Some(id) = *unknown {
                match &mut pending {
                    Some(run) if *fuse_unknown => run.end = unit.end,
                    _ => spans.extend(pending.replace(Span { id, ..unit })),
                }
            } else if *keeps_gaps {
                spans.push(Span { id: GAP, ..unit });
            }
        }
        spans.extend(pending);
        Ok(())
    }

    /// With bytes for an alphabet, the reference falls back on the UTF-8 of the character that GPT-2 writes for a byte.
    fn fallback(&self, token: &[u8]) -> Option<Vec<u32>> {
        match self.bpe.alphabet {
            Alphabet::Bytes => self.allowed.fallback(crate::tables::byte_notation::to_chars(token).as_bytes()),
            Alphabet::Chars => self.allowed.fallback(token),
        }
    }

    /// tiktoken and SentencePiece merge text, and look up what is left.
    fn name_merged(&self, piece: &[u8], spans: &mut Vec<Span>) -> Result<()> {
        let mut named = Vec::new();
        memory::reserve(&mut named, spans.len())?;
        for &span in &*spans {
            let token = &piece[span.range()];
            if let Some(id) = self.allowed.id(token) {
                named.push(Span { id, ..span });
            } else if self.bpe.byte_fallback
                && let Some(ids) = self.fallback(token)
            {
                named.extend(ids.into_iter().map(|id| Span { id, ..span }));
            } else {
                let missing =
                    || invalid!("the vocabulary has no token for the byte 0x{:02X}; add all 256 bytes", token[0]);
                let id = self.bpe.unknown.ok_or_else(missing)?;
                match named.last_mut() {
                    Some(run) if self.bpe.fuse_unknown && run.id == id => run.end = span.end,
                    _ => named.push(Span { id, ..span }),
                }
            }
        }
        *spans = named;
        Ok(())
    }
}
