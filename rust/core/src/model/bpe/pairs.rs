//! The table from a pair of symbols to the symbol that they merge into. One lookup reads one cache line.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x8};
use foldhash::HashMap;

use crate::Result;
use crate::tables::memory::{Pages, prefetch};

/// A unit or a token. Merged symbols are numbered by priority, so the least of them is the next merge.
pub type Symbol = u32;

pub const SYMBOL_BITS: u32 = 22;
/// Stands before and after each piece, and merges with nothing.
pub const EDGE: Symbol = 0;
/// A key is a symbol shifted by this much, which leaves room for a position.
pub const POSITION_BITS: u32 = 5;
/// The key of a pair that does not merge.
pub const NO_KEY: u32 = u32::MAX;

#[inline(always)]
pub fn symbol_of_byte(byte: u8) -> Symbol {
    Symbol::from(byte) + 1
}

/// The one merge that makes `token`.
pub struct LiveMerge<'a> {
    pub parts: [Symbol; 2],
    pub merged: Symbol,
    pub token: &'a [u8],
    /// The size of the first part.
    pub cut: usize,
}

const WAYS: usize = 7;
/// In a bucket's last value: more pairs belong here than fit.
const OVERFLOWED: u32 = 1;
const SPARE_BITS: u32 = u64::BITS - 2 * SYMBOL_BITS;

/// Values are inverted keys, so that fresh, zeroed memory says "no merge". The last value answers a miss.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    tags: [u32; WAYS + 1],
    values: [u32; WAYS + 1],
}

/// A pair, scrambled one to one. Its top bits pick a bucket and its low bits are the tag, which together are exact.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Probe(u64);

impl Probe {
    #[inline(always)]
    pub fn new(left: Symbol, right: Symbol) -> Self {
        // All pairs with an edge go to one bucket, which then stays in the CPU's cache.
        let pair = std::hint::select_unpredictable(
            left.min(right) == EDGE,
            0,
            u64::from(left) << SYMBOL_BITS | u64::from(right),
        );
        Self(pair.wrapping_mul(0x9E3_779B_97F5 << SPARE_BITS))
    }

    #[inline(always)]
    fn tag(self) -> u32 {
        (self.0 >> SPARE_BITS) as u32
    }
}

type LowPairs = [[u32; 256]; 256];

pub struct Pairs {
    buckets: Pages<Bucket>,
    /// The same values for pairs of low symbols, which most text starts from, without the hashing.
    low: Pages<LowPairs>,
    shift: u32,
    overflow: HashMap<Probe, u32>,
}

impl Pairs {
    pub fn with_capacity(pairs: usize) -> Result<Self> {
        // The bucket must give the bits that the tag has no room for.
        let len = (pairs * 2 / 7).next_power_of_two().max(1 << (2 * SYMBOL_BITS - u32::BITS));
        let (buckets, low) = (Pages::zeroed(len)?, Pages::zeroed(1)?);
        Ok(Self { buckets, low, shift: u64::BITS - len.ilog2(), overflow: HashMap::default() })
    }

    /// False if the pair is there already.
    pub fn insert(&mut self, [left, right]: [Symbol; 2], merged: Symbol) -> bool {
        let (probe, value) = (Probe::new(left, right), !(merged << POSITION_BITS));
        if left | right < 256 {
            self.low[0][left as usize][right as usize] = value;
        }
        let bucket = &mut self.buckets[(probe.0 >> self.shift) as usize];
        let Some(way) = (0..WAYS).find(|&way| bucket.values[way] == 0 || bucket.tags[way] == probe.tag()) else {
            bucket.values[WAYS] = OVERFLOWED;
            return self.overflow.insert(probe, value).is_none();
        };
        bucket.tags[way] = probe.tag();
        std::mem::replace(&mut bucket.values[way], value) == 0
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        Reader { buckets: &self.buckets, low: &self.low[0], shift: self.shift, overflow: &self.overflow }
    }
}

/// The table's fields by value, so that a loop keeps them in registers.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    buckets: &'a [Bucket],
    low: &'a LowPairs,
    shift: u32,
    overflow: &'a HashMap<Probe, u32>,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn prefetch(self, probe: Probe) {
        prefetch(self.buckets, (probe.0 >> self.shift) as usize);
    }

    /// As [`Reader::key`], for two symbols below 256, of which the left one is shifted by eight bits.
    #[inline(always)]
    pub fn low_key(self, pair: u32) -> u32 {
        !self.low.as_flattened()[pair as usize % (1 << 16)]
    }

    /// The pair's key, with no position in it, or [`NO_KEY`].
    #[inline(always)]
    pub fn key<S: Simd>(self, simd: S, probe: Probe) -> u32 {
        let bucket = &self.buckets[(probe.0 >> self.shift) as usize];
        let matches = u32x8::load_array_ref(simd, &bucket.tags).simd_eq(probe.tag()).to_bitmask();
        let value = bucket.values[(matches | 1 << WAYS).trailing_zeros() as usize];
        !if value == OVERFLOWED { overflowed(self.overflow, probe) } else { value }
    }
}

#[cold]
#[inline(never)]
fn overflowed(overflow: &HashMap<Probe, u32>, probe: Probe) -> u32 {
    overflow.get(&probe).copied().unwrap_or(0)
}
