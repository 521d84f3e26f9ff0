//! All segmentations of all words in one number a character, and the two steps of EM over them.
//!
//! The pieces that begin at a place are the longest one and those of its prefixes that are pieces. So each place
//! holds the longest, each piece links to its longest such prefix, and no text is searched again after the start.

use std::ops::Range;

use crate::tables::rows::Rows;
use crate::tables::trie::Trie;
use crate::train::alphabet::{GAP, chars_in};
use crate::train::options::WINDOW;
use crate::train::progress::Watch;
use crate::train::words::Words;
use crate::{Result, parallel};

/// A probability counts as at least 2^-30, and is multiplied by this for each character. That favours no segmentation
/// of a window over another, and keeps every product between 2^-960 and 2^960.
const LIFT: f64 = (1 << 15) as f64;
/// Added to each count, so that a piece that is out of use can come back when its rivals are gone.
const PRIOR: f64 = 0.1;

#[derive(Clone, Copy)]
struct Piece {
    /// The lifted probability.
    weight: f64,
    /// The longest prefix that is a piece, or [`GAP`].
    shorter: u32,
    chars: u32,
}

pub struct Lattice {
    /// In the place of each symbol, the longest piece that begins there.
    longest: Words,
    pieces: Vec<Piece>,
}

impl Lattice {
    pub fn new(words: Words, tokens: &Rows<u8>, trie: &Trie, threads: usize, watch: &Watch) -> Result<Self> {
        let longest_prefix = |text: &[u8]| {
            let mut longest = GAP;
            trie.prefixes(Trie::ROOT, text, |_, id| longest = id);
            longest
        };
        let piece = |token: &[u8]| Piece {
            weight: 0.0,
            shorter: longest_prefix(&token[..token.len() - 1]),
            chars: chars_in(token) as u32,
        };
        let longest = words.mapped(threads, watch, |symbols| {
            let (mut longest, mut text) = (vec![GAP; symbols.len()], Vec::new());
            for window in windows(symbols) {
                text.clear();
                symbols[window.clone()].iter().for_each(|&symbol| text.extend_from_slice(tokens.get(symbol as usize)));
                let mut rest = &text[..];
                for at in window {
                    longest[at] = longest_prefix(rest);
                    rest = &rest[tokens.get(symbols[at] as usize).len()..];
                }
            }
            longest
        })?;
        Ok(Self { longest, pieces: tokens.iter().map(piece).collect() })
    }

    /// Takes out all pieces but `kept`, among which is the alphabet.
    pub fn retain(&mut self, kept: &[u32], watch: &Watch) -> Result<()> {
        let mut is_kept = vec![false; self.pieces.len()];
        kept.iter().for_each(|&id| is_kept[id as usize] = true);
        let heir = |id| self.chain(id).map(|(id, _)| id).find(|&id| is_kept[id]).map_or(GAP, |id| id as u32);
        let heirs: Vec<_> = (0..self.pieces.len() as u32).map(heir).collect();
        let pass_on = |id: &mut u32| *id = heirs.get(*id as usize).copied().unwrap_or(GAP);
        self.pieces.iter_mut().for_each(|piece| pass_on(&mut piece.shorter));
        self.longest.symbols.chunks_mut(1 << 20).try_for_each(|chunk| {
            chunk.iter_mut().for_each(pass_on);
            watch.check()
        })
    }

    /// A piece and its prefixes.
    #[inline(always)]
    fn chain(&self, mut id: u32) -> impl Iterator<Item = (usize, &Piece)> {
        std::iter::from_fn(move || {
            let piece = self.pieces.get(id as usize)?;
            Some((std::mem::replace(&mut id, piece.shorter) as usize, piece))
        })
    }

    /// How often each piece occurs in the corpus, on average over its segmentations.
    pub fn expected_counts(&mut self, probabilities: &[f64], threads: usize, watch: &Watch) -> Result<Vec<f64>> {
        for (piece, probability) in self.pieces.iter_mut().zip(probabilities) {
            piece.weight = probability.max(1.0 / (LIFT * LIFT)) * LIFT.powi(piece.chars as i32);
        }
        // Sums in fixed point are the same in any order. No piece occurs more often than the corpus has symbols.
        let one = (1_u64 << (self.longest.total | 1).leading_zeros().saturating_sub(2)) as f64;
        let mut sums = vec![0; self.pieces.len()];
        let spans = self.longest.spans(self.pieces.len().max(1 << 19)).into_iter();
        let work = |(): &mut (), span: Range<usize>| {
            let (mut sums, mut weight_at) = (vec![0; self.pieces.len()], self.longest.runs.cursor());
            let (longest, mut paths) = (&self.longest.symbols[span.clone()], [[0.0; WINDOW + 1]; 2]);
            for window in windows(longest) {
                let weight = weight_at(span.start + window.start) as f64 * one;
                self.add_window(&longest[window], weight, &mut paths, &mut sums);
            }
            Ok(sums)
        };
        parallel::in_order(spans, threads, Default::default, work, |more| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            watch.check()
        })?;
        Ok(sums.into_iter().map(|sum: i64| sum as f64 / one).collect())
    }

    /// The forward-backward algorithm. `paths` is for the weights of all paths up to each place, and on from it.
    #[inline(always)]
    fn add_window(&self, longest: &[u32], weight: f64, paths: &mut [[f64; WINDOW + 1]; 2], sums: &mut [i64]) {
        let ([up_to, on_from], len) = (paths, longest.len());
        up_to[0] = 1.0;
        up_to[1..=len].fill(0.0);
        for (at, &id) in longest.iter().enumerate() {
            let here = up_to[at];
            self.chain(id).for_each(|(_, piece)| up_to[at + piece.chars as usize] += here * piece.weight);
        }
        on_from[len] = 1.0 / up_to[len];
        for (at, &id) in longest.iter().enumerate().rev() {
            let mut all = 0.0;
            for (id, piece) in self.chain(id) {
                let through = piece.weight * on_from[at + piece.chars as usize];
                sums[id] += (up_to[at] * through * weight) as i64;
                all += through;
            }
            on_from[at] = all;
        }
    }
}

/// The M step.
pub fn probabilities(counts: &[f64], kept: &[u32]) -> Vec<f64> {
    let total: f64 = kept.iter().map(|&id| counts[id as usize] + PRIOR).sum();
    let mut probabilities = vec![0.0; counts.len()];
    kept.iter().for_each(|&id| probabilities[id as usize] = (counts[id as usize] + PRIOR) / total);
    probabilities
}

fn windows(symbols: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + symbols[end..].iter().position(|&symbol| symbol != GAP)?;
        end = start + symbols[start..].iter().take(WINDOW).take_while(|&&symbol| symbol != GAP).count();
        Some(start..end)
    })
}
