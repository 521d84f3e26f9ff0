//! Sets as bits: a mask for a block of text, and a filter of numbers.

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

/// Writes the position of each set bit. It writes in fixed groups and so past the last one, which saves a branch a bit.
#[inline(always)]
pub fn write_positions(mut mask: u64, base: u16, out: &mut [u16]) {
    for group in out[..BLOCK].as_chunks_mut::<16>().0 {
        for slot in group {
            *slot = base + mask.trailing_zeros() as u16;
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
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
