//! The cache for most pieces: up to 15 bytes and 4 IDs, with two of them to a cache line.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u8x16, u8x32};

use super::allowance::Claim;
use crate::Result;
use crate::tables::memory::{Pages, prefetch};
use crate::tables::pieces::{CAPACITY, Pieces};

const MAX_BYTES: usize = 15;
const MAX_IDS: usize = 4;
const FIRST_BUCKETS: usize = 1 << 10;
/// How many pieces ahead of its lookup a bucket is prefetched.
const AHEAD: usize = 32;

/// A piece, filled up with 0xFF, which UTF-8 never holds. In a bucket, the last byte counts the IDs.
type Key = [u8; 16];

/// What fills a key, by the piece's length. A longer piece gets the key of no bytes, which is never stored.
static FILLERS: [u128; MAX_BYTES + 2] = {
    let (mut fillers, mut len) = ([!0; _], 0);
    while len <= MAX_BYTES {
        fillers[len] = !0 << (8 * len);
        len += 1;
    }
    fillers
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    keys: [Key; 2],
    ids: [[u32; MAX_IDS]; 2],
}

/// A piece that was not found, and the place among the found IDs where its own belong.
#[derive(Clone, Copy, Zeroable)]
pub struct Miss {
    pub piece: u16,
    pub at: u16,
}

/// What a batch's lookup found.
#[derive(Zeroable)]
pub struct Found {
    ids: [u32; MAX_IDS * CAPACITY + MAX_IDS],
    misses: [Miss; CAPACITY],
    keys: [Key; AHEAD],
    places: [u32; AHEAD],
}

pub struct ShortCache {
    buckets: Pages<Bucket>,
    seed: u128,
    /// Insertions until the table should grow.
    room: usize,
    claim: Claim,
}

#[inline(always)]
fn key_of(pieces: &Pieces, start: u16, end: u16) -> u128 {
    let bytes = pieces.bytes[usize::from(start) % CAPACITY..].first_chunk().expect("the batch has slack");
    u128::from_le_bytes(*bytes) | FILLERS[usize::from(end.wrapping_sub(start)).min(MAX_BYTES + 1)]
}

#[inline(always)]
fn hash(key: u128, seed: u128) -> usize {
    let mixed = key ^ seed;
    let product = (mixed >> 64) * u128::from(mixed as u64);
    ((product >> 64) as u64 ^ product as u64 >> 32) as usize
}

impl ShortCache {
    pub fn new() -> Result<Self> {
        let random = foldhash::quality::RandomState::default();
        let seed = u128::from(random.hash_one(0)) << 64 | u128::from(random.hash_one(1));
        Ok(Self { buckets: Pages::zeroed(1)?, seed, room: 0, claim: Claim::default() })
    }

    /// Returns the IDs of the pieces that the cache holds, end to end, and the pieces that it does not hold.
    #[inline(always)]
    pub fn look_up<'f, S: Simd>(&self, simd: S, pieces: &Pieces, found: &'f mut Found) -> (&'f [u32], &'f [Miss]) {
        let mut pass = Pass { buckets: &self.buckets, seed: self.seed, pieces, found, ids: 0, misses: 0 };
        assert!(!pass.buckets.is_empty());
        let lead = AHEAD.min(pieces.count);
        for piece in 0..lead {
            pass.ask(piece);
        }
        for piece in 0..pieces.count - lead {
            pass.answer(simd, piece);
            pass.ask(piece + AHEAD);
        }
        for piece in pieces.count - lead..pieces.count {
            pass.answer(simd, piece);
        }
        let Pass { ids, misses, .. } = pass;
        (&found.ids[..ids], &found.misses[..misses])
    }

    /// False if the piece or its IDs are too many for this cache.
    #[inline]
    pub fn insert(&mut self, pieces: &Pieces, piece: usize, ids: &[u32]) -> bool {
        if pieces.span(piece).len() > MAX_BYTES || !(1..=MAX_IDS).contains(&ids.len()) {
            return false;
        }
        if self.room == 0 {
            self.grow();
        }
        self.room -= 1;
        if !self.claim.is_empty() {
            let mut key = key_of(pieces, pieces.bounds[piece], pieces.bounds[piece + 1]).to_le_bytes();
            key[MAX_BYTES] = ids.len() as u8;
            self.store(key, std::array::from_fn(|index| ids[index.min(ids.len() - 1)]));
        }
        true
    }

    /// The older entry of the bucket makes way.
    #[inline]
    fn store(&mut self, key: Key, ids: [u32; MAX_IDS]) {
        let place = hash(u128::from_le_bytes(key) | FILLERS[MAX_BYTES], self.seed) & (self.buckets.len() - 1);
        let bucket = &mut self.buckets[place];
        *bucket = Bucket { keys: [key, bucket.keys[0]], ids: [ids, bucket.ids[0]] };
    }

    #[cold]
    fn grow(&mut self) {
        let len = FIRST_BUCKETS.max(4 * self.buckets.len());
        if self.claim.grow(len * size_of::<Bucket>(), 5)
            && let Ok(larger) = Pages::zeroed(len)
        {
            for bucket in std::mem::replace(&mut self.buckets, larger).iter() {
                for way in [1, 0].into_iter().filter(|&way| bucket.keys[way][MAX_BYTES] > 0) {
                    self.store(bucket.keys[way], bucket.ids[way]);
                }
            }
        }
        // A fuller table would push out pieces that are still in use.
        self.room = FIRST_BUCKETS.max(self.buckets.len()) * 3 / 4;
    }
}

/// One batch's lookup, with no branch on what it finds.
struct Pass<'a> {
    buckets: &'a [Bucket],
    seed: u128,
    pieces: &'a Pieces,
    found: &'a mut Found,
    ids: usize,
    misses: usize,
}

impl Pass<'_> {
    #[inline(always)]
    fn ask(&mut self, piece: usize) {
        let bounds = &self.pieces.bounds[piece % CAPACITY..];
        let key = key_of(self.pieces, bounds[0], bounds[1]);
        let place = hash(key, self.seed) & (self.buckets.len() - 1);
        (self.found.keys[piece % AHEAD], self.found.places[piece % AHEAD]) = (key.to_le_bytes(), place as u32);
        prefetch(self.buckets, place);
    }

    #[inline(always)]
    fn answer<S: Simd>(&mut self, simd: S, piece: usize) {
        let bucket = &self.buckets[self.found.places[piece % AHEAD] as usize & (self.buckets.len() - 1)];
        let (way, count) = bucket.find(simd, &self.found.keys[piece % AHEAD]);
        self.found.ids[self.ids % (MAX_IDS * CAPACITY)..][..MAX_IDS].copy_from_slice(&bucket.ids[way]);
        self.found.misses[self.misses % CAPACITY] = Miss { piece: piece as u16, at: self.ids as u16 };
        self.ids += count;
        self.misses += usize::from(count == 0);
    }
}

impl Bucket {
    /// The way that holds `key`, and the count of its IDs, which is 0 if neither does.
    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, key: &Key) -> (usize, usize) {
        let keys = u8x32::load_array_ref(simd, bytemuck::cast_ref(&self.keys));
        let differing =
            !keys.simd_eq(u8x32::block_splat(u8x16::load_array_ref(simd, key))).to_bitmask() as u32 & 0x7FFF_7FFF;
        let way = usize::from(differing as u16 != 0);
        let is_equal = (differing as u16 == 0) | (differing >> 16 == 0);
        (way, std::hint::select_unpredictable(is_equal, self.keys[way][MAX_BYTES].into(), 0))
    }
}
