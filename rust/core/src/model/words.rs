//! Taking a text word by word, for a Unigram model of `sentencepiece`, which searches the whole text at once.
//!
//! Every path passes through the place before a space marker that no token spans. So only the running sum links one
//! word to the next, and it matters only through its rounding. Below 2¹⁷, each addition in 32 bits errs by at most
//! 2⁻⁸. The best sum at a place is then off by at most that much for each character of the word so far, since a
//! maximum errs no more than its terms. If, at each place on the best path, the winner leads by over twice that, it
//! wins from any running sum. The tokens of such a word can be remembered. All others are searched from the true sum.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::AllowedVocab;
use super::marker::MARKER_BYTES;
use super::unigram::{RESTART, Unigram};
use crate::spec;
use crate::tables::bits::{BLOCK, bits};
use crate::tables::pieces::{CAPACITY, Pieces};
use crate::tables::trie::Trie;

/// A word with more places than this is always searched from the true sum.
const PLACES: usize = 64;
const ERROR_PER_CHAR: f64 = 1.0 / 256.0;

/// For each place in a word: the best sum, the second best, and the length and ID of the token that gives the best.
pub struct Lattice {
    sums: [f64; PLACES],
    seconds: [f64; PLACES],
    lasts: [u64; PLACES],
}

impl Default for Lattice {
    fn default() -> Self {
        Self { sums: [0.0; _], seconds: [0.0; _], lasts: [0; _] }
    }
}

pub struct Words {
    level: Level,
    /// By ID, and then one for no token, which loses to all.
    scores: Vec<f32>,
    /// From a smaller sum than this, no word reaches the sum at which the search starts again from zero.
    safe_sum: f32,
    /// The bytes that some token has just before a marker, with a space for the marker itself.
    joined: Option<Box<[bool; 256]>>,
}

impl Words {
    /// `None` if the proof does not hold for this model.
    pub fn new(level: Level, settings: &spec::Unigram, allowed: AllowedVocab) -> Option<Self> {
        let mut scores = Vec::from_iter(settings.scores.iter().map(|&score| score as f32));
        let is_single = settings.scoring.is_single()
            && scores.iter().map(|&score| f64::from(score)).eq(settings.scores.iter().copied());
        // A run of unknown characters is one token, so it must end before a marker.
        let ends_unknowns =
            allowed.id(MARKER_BYTES).is_some() && settings.unknown.is_none_or(|id| allowed.vocab.is_hidden(id));
        if !is_single || !ends_unknowns || !allowed.banned.is_empty() {
            return None;
        }
        let mut joined: Option<Box<[bool; 256]>> = None;
        for (_, token) in allowed.iter() {
            for at in (1..token.len()).filter(|&at| token[at..].starts_with(MARKER_BYTES)) {
                let joined = joined.get_or_insert_with(|| Box::new([false; 256]));
                joined[usize::from(token[at - 1])] = true;
                joined[usize::from(b' ')] |= token[..at].ends_with(MARKER_BYTES);
            }
        }
        let largest = allowed.indexed().map(|(index, _, _)| scores[index].abs()).fold(0.0, f32::max);
        scores.push(f32::NEG_INFINITY);
        Some(Self { level, scores, safe_sum: RESTART as f32 - (largest + 1.0) * PLACES as f32, joined })
    }

    /// Whether `piece` can be cut at `at`, which is inside it.
    #[inline]
    pub fn allow(&self, piece: &[u8], at: usize) -> bool {
        piece[at] == b' ' && self.joined.as_ref().is_none_or(|joined| !joined[usize::from(piece[at - 1])])
    }

    /// Cuts a batch into words.
    pub fn cut(&self, pieces: &mut Pieces) {
        dispatch!(self.level, simd => {
            let mut ends = [0; CAPACITY / BLOCK];
            for (ends, start) in ends.iter_mut().zip((0..pieces.used()).step_by(BLOCK)) {
                // A bit stands for the place after its byte.
                let bytes = &pieces.bytes[start..=start + BLOCK];
                *ends = u8x64::from_slice(simd, &bytes[1..]).simd_eq(b' ').to_bitmask();
                if self.joined.is_some() {
                    *ends = bits(*ends).fold(0, |ends, at| ends | u64::from(self.allow(bytes, at as usize + 1)) << at);
                }
            }
            pieces.add_ends(simd, &mut ends);
        });
    }

    /// Appends the IDs of `word`, if they are the same from every running sum.
    pub fn encode(&self, unigram: &Unigram, word: &[u8], lattice: &mut Lattice, ids: &mut Vec<u32>) -> Option<()> {
        let Lattice { sums, seconds, lasts } = lattice;
        sums.get_mut(..=word.len())?.fill(f64::NEG_INFINITY);
        seconds[..=word.len()].fill(f64::NEG_INFINITY);
        sums[0] = 0.0;
        let (mut start, mut chars, no_token) = (0, 0, self.scores.len() - 1);
        while start < word.len() {
            let (so_far, width) = (sums[start], (word[start].leading_ones() as usize).max(1));
            let mut is_known = false;
            unigram.trie.walk(Trie::ROOT, &word[start..], |len, id| {
                let (end, sum) = ((start + len) % PLACES, so_far + f64::from(self.scores[id.min(no_token)]));
                let (best, last) = (sums[end], (len as u64) << 32 | id as u64);
                let loser = if sum < best { sum } else { best };
                lasts[end] = std::hint::select_unpredictable(sum > best, last, lasts[end]);
                sums[end] = if sum > best { sum } else { best };
                seconds[end] = if loser > seconds[end] { loser } else { seconds[end] };
                is_known |= (len == width) & (id < no_token);
            });
            // The sum after an unknown character cannot be told from the IDs.
            is_known.then_some(())?;
            (start, chars) = (start + width, chars + 1);
        }
        let (first, mut end) = (ids.len(), word.len());
        while end > 0 {
            if sums[end] - seconds[end] <= 2.0 * ERROR_PER_CHAR * f64::from(chars + 1) {
                ids.truncate(first);
                return None;
            }
            ids.push(lasts[end] as u32);
            end -= (lasts[end] >> 32) as usize;
        }
        ids[first..].reverse();
        Some(())
    }

    /// The running sum after a word, given what [`Words::encode`] made of it. `None` if it must be searched.
    #[inline(always)]
    pub fn sum_after(&self, sum: f32, ids: &[u32]) -> Option<f32> {
        (!ids.is_empty() && sum.abs() < self.safe_sum)
            .then(|| ids.iter().fold(sum, |sum, &id| sum + self.scores[id as usize]))
    }
}
