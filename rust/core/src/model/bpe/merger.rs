//! Merging a batch of pieces: one pass looks up all first pairs, and then lanes take a window of symbols each.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::lanes::{LANES, Lanes, WIDTH};
use super::pairs::{EDGE, Pairs, Probe, Reader, Symbol};
use super::stitch::Stitcher;
use crate::Result;
use crate::tables::memory;
use crate::tables::rows::Rows;

/// Symbols that neighbouring windows share. With fewer, they would seldom have a token in common.
const OVERLAP: usize = 10;
/// Pairs that the first pass prefetches at a time.
const STRIDE: usize = 128;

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
        memory::reserve(&mut self.input.items, WIDTH)?;
        self.input.items.extend([EDGE; WIDTH]);
        if let Some(more) = (len + WIDTH).checked_sub(self.keys.len()) {
            memory::reserve(&mut self.keys, more)?;
            self.keys.resize(len + WIDTH, 0);
        }
        self.stitcher.reset();
        dispatch!(level, simd => look_up(simd, pairs.reader(), &self.input.items, &mut self.keys[..len]));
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
    let mut hashed = [0; STRIDE];
    for (index, keys) in keys.chunks_mut(STRIDE).enumerate() {
        let (symbols, mut count) = (&symbols[index * STRIDE..], 0);
        for ((key, pair), at) in keys.iter_mut().zip(symbols.windows(2)).zip(0_u8..=u8::MAX) {
            *key = pairs.low_key(pair[0], pair[1]);
            hashed[count % STRIDE] = at;
            count += usize::from(pair[0] | pair[1] >= 256);
        }
        let probe = |at: u8| Probe::new(symbols[usize::from(at)], symbols[usize::from(at) + 1]);
        for &at in &hashed[..count] {
            pairs.prefetch(probe(at));
        }
        for &at in &hashed[..count] {
            keys[usize::from(at)] = pairs.key(simd, probe(at));
        }
    }
}
