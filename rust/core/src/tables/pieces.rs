//! A batch of pieces on their way from the splitter to the model.

use std::ops::Range;

use fearless_simd::Simd;

use super::bits::{BLOCK, write_positions};

/// Bytes in a batch: enough to hold many cache misses to work on together, and few enough to stay in the L1 cache.
pub const CAPACITY: usize = 8192;
/// Vector code may read or write this far past the end.
pub const SLACK: usize = 128;

/// Pieces lie end to end: piece `i` is `bytes[bounds[i]..bounds[i + 1]]`, and none is empty.
pub struct Pieces {
    pub bytes: [u8; CAPACITY + SLACK],
    pub bounds: [u16; CAPACITY + SLACK],
    pub count: usize,
}

impl Default for Pieces {
    fn default() -> Self {
        Self { bytes: [0; _], bounds: [0; _], count: 0 }
    }
}

impl Pieces {
    #[inline(always)]
    pub fn used(&self) -> usize {
        self.bounds[self.count].into()
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        CAPACITY - self.used()
    }

    #[inline(always)]
    pub fn span(&self, index: usize) -> Range<usize> {
        self.bounds[index].into()..self.bounds[index + 1].into()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.span(index)]
    }

    /// A piece's first `N` bytes, of which those past its end may be anything, and its length. Nothing is checked.
    #[inline(always)]
    pub fn padded<const N: usize>(&self, index: usize) -> (&[u8; N], usize) {
        let (start, end) = (usize::from(self.bounds[index % CAPACITY]), usize::from(self.bounds[index % CAPACITY + 1]));
        (self.bytes[start % CAPACITY..].first_chunk().expect("the batch has slack"), end.wrapping_sub(start))
    }

    /// Appends the first `len` bytes of `source`, for which there must be room.
    #[inline(always)]
    pub fn push(&mut self, source: &[u8], len: usize) {
        let start = self.used();
        match source.first_chunk::<32>() {
            // A copy of fixed size is one instruction, where a call to `memcpy` would cost more than the lookup.
            Some(chunk) if len <= 32 => self.bytes[start..start + 32].copy_from_slice(chunk),
            _ => self.bytes[start..start + len].copy_from_slice(&source[..len]),
        }
        self.count += 1;
        self.bounds[self.count] = (start + len) as u16;
    }

    /// Cuts the pieces after each byte whose bit is set. Bits past the last piece do not count.
    #[inline(always)]
    pub fn add_ends<S: Simd>(&mut self, simd: S, ends: &mut [u64; CAPACITY / BLOCK]) {
        let last = self.used() - 1;
        for &end in &self.bounds[1..=self.count] {
            let byte = usize::from(end - 1) % CAPACITY;
            ends[byte / BLOCK] |= 1 << (byte % BLOCK);
        }
        ends[last / BLOCK] &= !0 >> (BLOCK - 1 - last % BLOCK);
        self.count = 0;
        for (block, &mask) in ends[..=last / BLOCK].iter().enumerate() {
            write_positions(simd, mask, (block * BLOCK + 1) as u16, &mut self.bounds[self.count + 1..]);
            self.count += mask.count_ones() as usize;
        }
    }
}
