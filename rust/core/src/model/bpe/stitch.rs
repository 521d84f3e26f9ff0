//! Joining the results of overlapping windows into the result for a long piece.
//!
//! A row of tokens is what merging makes of its text exactly if each two neighbours are what merging makes of theirs:
//! the first merge to cross between two of them in the whole would also cross in those two alone. So where two
//! results have one token in the same place, the first up to that token and the second from it form a result too.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::heap::{Heap, Offer};
use super::pairs::{NO_KEY, POSITION_BITS, Probe, Reader, Symbol};
use crate::Result;
use crate::model::Span;

/// The least and the most that a repair reads ahead.
const REACH: Range<usize> = 128..4096;

#[derive(Default)]
pub struct Stitcher {
    /// The result for the piece so far: where each symbol starts.
    done: Vec<(usize, Symbol)>,
    /// Where `done` ends.
    covered: usize,
    reach: usize,
    heap: Heap,
    /// The last repair's input and result. In a run of one character, the next input is the same.
    repaired: (Vec<Symbol>, Vec<Span>),
}

impl Stitcher {
    pub fn covered(&self) -> usize {
        self.covered
    }

    /// Forgets the last repair, which holds only for the table that it was made with.
    pub fn reset(&mut self) {
        self.done.clear();
        self.repaired.0.clear();
        self.covered = 0;
    }

    /// Adds a window's result. `symbols` are those before merging, up to the end of the piece.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        pairs: Reader,
        symbols: &[Symbol],
        window: Range<usize>,
        result: impl Iterator<Item = (usize, Symbol)>,
    ) -> Result<()> {
        if window.end <= self.covered {
            return Ok(());
        }
        let mut result = result.map(|(slot, symbol)| (window.start + slot, symbol));
        if self.done.is_empty() {
            crate::tables::memory::reserve(&mut self.done, symbols.len() - window.start)?;
        } else {
            let mut index = self.done.iter().rposition(|&(start, _)| start <= window.start).unwrap_or(0);
            let is_shared = |token: (usize, Symbol)| {
                index += self.done[index..].iter().take_while(|&&(start, _)| start < token.0).count();
                self.done.get(index) == Some(&token)
            };
            if !result.any(is_shared) {
                return simd.vectorize(|| self.repair(simd, pairs, symbols));
            }
            self.done.truncate(index + 1);
        }
        self.done.extend(result);
        (self.covered, self.reach) = (window.end, 0);
        Ok(())
    }

    /// Merges a longer stretch with the heap, starting further back until its first token is one that is done.
    ///
    /// The stretch reaches at least as far ahead as it does back, so the work stays in proportion to the progress.
    #[inline(always)]
    fn repair<S: Simd>(&mut self, simd: S, pairs: Reader, symbols: &[Symbol]) -> Result<()> {
        self.reach = (2 * self.reach).clamp(REACH.start, REACH.end);
        let offer = |left: Span, right: Span| {
            let key = pairs.key(simd, Probe::new(left.id, right.id));
            (key != NO_KEY).then_some(Offer { priority: key, id: key >> POSITION_BITS })
        };
        let (input, result) = &mut self.repaired;
        for back in (1..).map(|doublings| 1 << doublings) {
            let index = self.done.len().saturating_sub(back);
            let (start, first) = self.done[index];
            let end = symbols.len().min(start + self.reach.max(2 * (self.covered - start)));
            if *input != symbols[start..end] {
                input.clear();
                result.clear();
                result.extend(symbols[start..end].iter().enumerate().map(|(at, &id)| Span::new(id, at..at + 1)));
                self.heap.merge(result, offer, |_, _| true)?;
                input.extend(&symbols[start..end]);
            }
            if index == 0 || result[0].id == first {
                self.done.truncate(index);
                self.done.extend(result.iter().map(|span| (start + span.start as usize, span.id)));
                self.covered = end;
                break;
            }
        }
        Ok(())
    }

    /// Hands over the result, and is ready for the next piece.
    pub fn finish(&mut self) -> impl Iterator<Item = Symbol> {
        self.done.drain(..).map(|(_, symbol)| symbol)
    }
}
