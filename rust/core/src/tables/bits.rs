//! Sets as bits: a mask for a block of text, and a filter of numbers.

use fearless_simd::{prelude::*, u16x8};

/// The bytes that one mask covers.
pub const BLOCK: usize = 64;

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// The positions of the set bits of each byte.
static POSITIONS: [[u16; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut rest, mut count) = (byte, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros() as u16;
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Writes `base` plus the position of each set bit. It writes eight at a time and so past the last, with no branch.
#[inline(always)]
pub fn write_positions<S: Simd>(simd: S, mask: u64, base: u16, out: &mut [u16]) {
    let out: &mut [u16; BLOCK + 8] = out.first_chunk_mut().expect("the caller has slack");
    let (mut count, mut base) = (0, u16x8::splat(simd, base));
    for byte in mask.to_le_bytes() {
        (u16x8::load_array_ref(simd, &POSITIONS[usize::from(byte)]) + base).store_slice(&mut out[count..count + 8]);
        (count, base) = (count + byte.count_ones() as usize, base + 8);
    }
}

/// A set of numbers as one bit for each hash. It may claim a number that it was never given.
pub struct Filter<const WORDS: usize>(Box<[u32; WORDS]>);

impl<const WORDS: usize> Default for Filter<WORDS> {
    fn default() -> Self {
        Self(bytemuck::zeroed_box())
    }
}

impl<const WORDS: usize> Filter<WORDS> {
    pub fn insert(&mut self, number: u64) {
        let hash = Self::hash(number);
        self.0[hash / 32] |= 1 << (hash % 32);
    }

    #[inline(always)]
    pub fn may_have(&self, number: u64) -> bool {
        let hash = Self::hash(number);
        self.0[hash / 32] >> (hash % 32) & 1 == 1
    }

    #[inline(always)]
    fn hash(number: u64) -> usize {
        (number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - (32 * WORDS).ilog2())) as usize
    }
}
