//! Unigram: the tokens whose scores have the greatest sum.

use std::hint::select_unpredictable;

use super::allowed_vocab::TokenTrie;
use super::{AllowedVocab, Span, unknown_or_error};
use crate::spec::{self, Scoring};
use crate::tables::memory;
use crate::tables::trie::Trie;
use crate::{Result, limits};

/// How far an unknown character scores below the worst token, in each reference.
const UNKNOWN_PENALTY: f64 = 10.0;
/// Past this sum, `sentencepiece` starts again from zero, to keep its precision.
pub const RESTART: f64 = 100_000.0;
const UNKNOWN: u32 = u32::MAX;

/// The best way to reach one position: its sum, and its last token. A length of 0 means that there is none yet.
#[derive(Clone, Copy)]
pub struct Best {
    sum: f64,
    len: u32,
    index: u32,
}

pub struct Unigram {
    pub trie: TokenTrie,
    pub unknown_score: f64,
    /// For [`Unigram::search_quickly`]: the scores, and then one for no token, which loses to all.
    quick_scores: Option<Vec<f64>>,
    /// How many tokens the strictest vocabulary bans.
    banned: usize,
}

impl Unigram {
    pub fn new(settings: &spec::Unigram, allowed: AllowedVocab, plain: bool) -> Self {
        let unknown_score = match settings.scoring {
            Scoring::Double => settings.scores.iter().copied().fold(f64::INFINITY, f64::min) - UNKNOWN_PENALTY,
            Scoring::Single { lowest } | Scoring::Mixed { lowest } => {
                (f32::from_bits(lowest) - UNKNOWN_PENALTY as f32).into()
            }
        };
        // No sum of such scores overflows, so minus infinity is free to mean that a place has not been reached.
        let is_quick = !plain && settings.scores.iter().chain([&unknown_score]).all(|score| score.abs() < 1e20);
        let quick_scores = is_quick.then(|| settings.scores.iter().copied().chain([f64::NEG_INFINITY]).collect());
        Self { trie: TokenTrie::new(allowed), unknown_score, quick_scores, banned: allowed.banned.len() }
    }

    /// Starts from `sum`, and gives the sum at the end of the piece.
    pub fn encode(
        &self,
        settings: &spec::Unigram,
        allowed: AllowedVocab,
        piece: &[u8],
        sum: f64,
        lattice: &mut Vec<Best>,
        spans: &mut Vec<Span>,
    ) -> Result<f64> {
        lattice.clear();
        memory::reserve(lattice, piece.len() + 1)?;
        lattice.resize(piece.len() + 1, Best { sum: f64::NEG_INFINITY, len: 0, index: 0 });
        lattice[0].sum = sum;
        match (self.quick_scores.as_ref().filter(|_| allowed.banned.len() == self.banned), settings.scoring.is_single())
        {
            (Some(scores), false) => self.search_quickly::<false>(scores, piece, lattice),
            (Some(scores), true) => self.search_quickly::<true>(scores, piece, lattice),
            (None, _) => self.search(settings, allowed, piece, lattice),
        }

        spans.clear();
        memory::reserve(spans, piece.len())?;
        let is_unknown =
            |best: Best| best.index == UNKNOWN || Some(allowed.vocab.ids()[best.index as usize]) == settings.unknown;
        let mut end = piece.len();
        while end > 0 {
            let mut start = end - lattice[end].len as usize;
            if !is_unknown(lattice[end]) {
                spans.push(Span::new(allowed.vocab.ids()[lattice[end].index as usize], start..end));
                end = start;
                continue;
            }
            while start > 0 && is_unknown(lattice[start]) {
                start -= lattice[start].len as usize;
            }
            let run = &piece[start..end];
            // `tokenizers` looks the run up once more, since it fuses text and not IDs.
            if settings.scoring == Scoring::Double
                && let Some(id) = allowed.id(run)
            {
                spans.push(Span::new(id, start..end));
            } else if settings.byte_fallback
                && let Some(ids) = allowed.fallback(run)
            {
                spans.extend((start..end).zip(ids).rev().map(|(at, id)| Span::new(id, at..at + 1)));
            } else {
                spans.push(Span::new(unknown_or_error(settings.unknown, run)?, start..end));
            }
            end = start;
        }
        spans.reverse();
        Ok(lattice[piece.len()].sum)
    }

    /// Of equal sums, the first that is found stays: the one with the longer last token.
    fn search(&self, settings: &spec::Unigram, allowed: AllowedVocab, piece: &[u8], lattice: &mut [Best]) {
        let (scores, is_single) = (&settings.scores, settings.scoring.is_single());
        let round = |sum: f64| if is_single { f64::from(sum as f32) } else { sum };
        let (mut start, mut frontier) = (0, 0);
        while start < piece.len() {
            if is_single && lattice[start].sum.abs() > RESTART {
                let offset = lattice[start].sum;
                lattice[start..=frontier].iter_mut().for_each(|best| best.sum = round(best.sum - offset));
            }
            let (so_far, width) =
                (lattice[start].sum, (piece[start].leading_ones() as usize).clamp(1, piece.len() - start));
            let mut offer = |len: usize, index: u32, score: f64| {
                let (best, sum) = (&mut lattice[start + len], round(so_far + score));
                if best.len == 0 || sum > best.sum {
                    *best = Best { sum, len: len as u32, index };
                }
                frontier = frontier.max(start + len);
            };
            let mut is_known = false;
            self.trie.prefixes(allowed, Trie::ROOT, &piece[start..], |len, index| {
                is_known |= len == width;
                offer(len, index as u32, scores[index]);
            });
            if !is_known {
                offer(width, UNKNOWN, self.unknown_score);
            }
            start += width;
        }
    }

    /// The same for ordinary text. Each node of the trie makes an offer, so that only the end of a walk is a branch.
    #[inline]
    fn search_quickly<const SINGLE: bool>(&self, scores: &[f64], piece: &[u8], lattice: &mut [Best]) {
        let round = |sum: f64| if SINGLE { f64::from(sum as f32) } else { sum };
        let (mut start, no_token) = (0, scores.len() - 1);
        while start < piece.len() {
            let ahead = &mut lattice[start..];
            let offset = ahead[0].sum;
            if SINGLE && offset.abs() > RESTART {
                let reached = ahead.iter_mut().take(limits::MATCHED_BYTES + 4);
                reached.for_each(|best| best.sum = round(best.sum - offset));
            }
            let (so_far, width) = (ahead[0].sum, (piece[start].leading_ones() as usize).clamp(1, piece.len() - start));
            let mut offer = |len: usize, index: u32, score: f64| {
                let (best, sum) = (&mut ahead[len], round(so_far + score));
                let is_better = sum > best.sum;
                best.len = select_unpredictable(is_better, len as u32, best.len);
                best.index = select_unpredictable(is_better, index, best.index);
                best.sum = if is_better { sum } else { best.sum };
            };
            let mut is_known = false;
            self.trie.walk(Trie::ROOT, &piece[start..], |len, index| {
                is_known |= (len == width) & (index < no_token);
                offer(len, index as u32, scores[index.min(no_token)]);
            });
            if !is_known {
                offer(width, UNKNOWN, self.unknown_score);
            }
            start += width;
        }
    }
}
