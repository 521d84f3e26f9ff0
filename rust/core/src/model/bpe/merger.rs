//! Merging a batch of pieces: one pass looks up all first pairs, and then lanes take a window of symbols each.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use super::lanes::{LANES, Lanes, WIDTH};
use super::pairs::{EDGE, Pairs, Probe, Reader, Symbol};
use super::stitch::Stitcher;
use crate::Result;
use crate::tables::bits::bits;
use crate::tables::memory;
use crate::tables::rows::Rows;

/// Symbols that neighbouring windows share. With fewer, they would seldom have a token in common.
const OVERLAP: usize = 10;
/// Pairs that the first pass prefetches at a time.
const STRIDE: usize = 64;

#[derive(Default)]
pub struct Merger {
    /// One row for each piece: its symbols, and then [`EDGE`].
    pub input: Rows<Symbol>,
    keys: Vec<u32>,
    lanes: Box<Lanes>,
    /// What each lane holds: its part of the input, and its piece's.
    windows: Vec<(Range<usize>, Range<usize>)>,
    stitcher: Stitcher,
}

impl Merger {
    /// Appends one row of merged symbols for each row of the input, and clears the input.
    pub fn run(&mut self, level: Level, pairs: &Pairs, merged: &mut Rows<Symbol>) -> Result<()> {
        let len = self.input.items.len();
        memory::reserve(&mut merged.items, len)?;
        // Both passes read past the end.
        let (strides, slack) = (len.next_multiple_of(STRIDE), STRIDE + WIDTH + 1);
        memory::reserve(&mut self.input.items, slack)?;
        self.input.items.extend([EDGE; STRIDE + WIDTH + 1]);
        if let Some(more) = (len + slack).checked_sub(self.keys.len()) {
            memory::reserve(&mut self.keys, more)?;
            self.keys.resize(len + slack, 0);
        }
        self.stitcher.reset();
        dispatch!(level, simd => look_up(simd, pairs.reader(), &self.input.items, &mut self.keys[..strides]));
        let result = dispatch!(level, simd => self.merge(simd, pairs.reader(), merged));
        self.input.clear();
        result
    }

    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, pairs: Reader, merged: &mut Rows<Symbol>) -> Result<()> {
        let Self { input, keys, lanes, windows, stitcher } = self;
        let (mut row, mut start) = (0, 0);
        while row < input.len() {
            windows.clear();
            // A repair may have gone past the windows that would come next.
            start = start.max(stitcher.covered().saturating_sub(OVERLAP));
            while windows.len() < LANES && row < input.len() {
                let piece = input.span(row).start..input.span(row).end - 1;
                let window = start..piece.end.min(start + WIDTH);
                lanes.load(simd, windows.len(), &input.items[start..], &keys[start..], window.len());
                (row, start) =
                    if window.end == piece.end { (row + 1, piece.end + 1) } else { (row, window.end - OVERLAP) };
                windows.push((window, piece));
            }
            lanes.run(simd, pairs, windows.len());
            for (lane, (window, piece)) in windows.iter().enumerate() {
                if window == piece {
                    merged.items.extend(lanes.symbols(lane).map(|(_, symbol)| symbol));
                    merged.end_row();
                    continue;
                }
                stitcher.add(simd, pairs, &input.items[..piece.end], window.clone(), lanes.symbols(lane))?;
                if window.end == piece.end {
                    merged.items.extend(stitcher.finish());
                    merged.end_row();
                }
            }
        }
        Ok(())
    }
}

/// Gives each symbol the key of its pair with the next.
#[inline(always)]
fn look_up<S: Simd>(simd: S, pairs: Reader, symbols: &[Symbol], keys: &mut [u32]) {
    // Each stride's hashed pairs are read after the next stride's are prefetched.
    let (mut waiting, mut waiting_start) = (0, 0);
    let probe = |at: usize| Probe::new(symbols[at], symbols[at + 1]);
    for start in (0..keys.len()).step_by(STRIDE) {
        let window: &[Symbol; STRIDE + 1] = symbols[start..].first_chunk().expect("the input has slack");
        let (mut places, mut hashed) = ([0; STRIDE], 0);
        for (at, places) in (0..).step_by(16).zip(places.as_chunks_mut::<16>().0) {
            let left = u32x16::from_slice(simd, &window[at..at + 16]);
            let right = u32x16::from_slice(simd, &window[at + 1..at + 17]);
            let is_high = (left | right).simd_gt(255);
            // Other pairs all read one entry, which keeps the rest of the table out of the CPU's cache.
            is_high.select(u32x16::splat(simd, 0), left << 8 | right).store_array(places);
            hashed |= (is_high & left.min(right).simd_gt(EDGE)).to_bitmask() << at;
        }
        keys[start..start + STRIDE].iter_mut().zip(places).for_each(|(key, place)| *key = pairs.low_key(place));
        bits(hashed).for_each(|at| pairs.prefetch(probe(start + at as usize)));
        for at in bits(waiting).map(|at| waiting_start + at as usize) {
            keys[at] = pairs.key(simd, probe(at));
        }
        (waiting, waiting_start) = (hashed, start);
    }
    for at in bits(waiting).map(|at| waiting_start + at as usize) {
        keys[at] = pairs.key(simd, probe(at));
    }
}
