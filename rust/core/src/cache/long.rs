//! The cache for pieces with more bytes or IDs than the short one takes: an index into entries that lie end to end.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};

use super::allowance::Claim;
use crate::Result;
use crate::tables::memory::{Pages, prefetch};

/// A longer piece seldom comes again.
const MAX_BYTES: usize = 256;
const WAYS: usize = 4;
const FIRST_BUCKETS: usize = 1 << 8;
/// Room in the entries for each bucket, in words: about two entries.
const WORDS_PER_BUCKET: usize = 32;

/// The newest entry comes first. A place of 0 is no entry.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    hashes: [u32; WAYS],
    places: [u32; WAYS],
}

pub struct LongCache {
    buckets: Pages<Bucket>,
    /// An entry is a word with its two lengths, then its bytes, then its IDs.
    words: Pages<u32>,
    used: usize,
    hasher: foldhash::fast::RandomState,
    claim: Claim,
}

impl LongCache {
    pub fn new() -> Result<Self> {
        Ok(Self {
            buckets: Pages::zeroed(1)?,
            words: Pages::zeroed(1)?,
            used: 1,
            hasher: Default::default(),
            claim: Claim::default(),
        })
    }

    /// The first of three steps to a piece's IDs. Each step prefetches what the next one reads.
    #[inline(always)]
    pub fn hash(&self, piece: &[u8]) -> u32 {
        let hash = (self.hasher.hash_one(piece) >> 32) as u32;
        prefetch(&self.buckets, hash as usize & (self.buckets.len() - 1));
        hash
    }

    /// The place of the entry with this hash, or 0.
    #[inline(always)]
    pub fn place(&self, hash: u32) -> u32 {
        let bucket = &self.buckets[hash as usize & (self.buckets.len() - 1)];
        let choose =
            |place, way: usize| std::hint::select_unpredictable(bucket.hashes[way] == hash, bucket.places[way], place);
        let place = (0..WAYS).rev().fold(0, choose);
        prefetch(&self.words, place as usize);
        prefetch(&self.words, place as usize + 12);
        place
    }

    #[inline(always)]
    pub fn holds(&self, place: u32, piece: &[u8]) -> bool {
        let entry = &self.words[place as usize..];
        entry[0] as usize & 0xFFFF == piece.len() && bytemuck::cast_slice(&entry[1..]).starts_with(piece)
    }

    /// The words from the entry's IDs on, and how many of them are its IDs.
    #[inline(always)]
    pub fn ids(&self, place: u32) -> (&[u32], usize) {
        let entry = &self.words[place as usize..];
        (&entry[1 + (entry[0] as usize & 0xFFFF).div_ceil(4)..], entry[0] as usize >> 16)
    }

    pub fn insert(&mut self, hash: u32, piece: &[u8], ids: &[u32]) {
        let size = 1 + piece.len().div_ceil(4) + ids.len();
        if piece.len().max(ids.len()) > MAX_BYTES || (self.used + size > self.words.len() && !self.make_room()) {
            return;
        }
        let (head, entry_ids) = self.words[self.used..self.used + size].split_at_mut(size - ids.len());
        head[0] = (piece.len() | ids.len() << 16) as u32;
        bytemuck::cast_slice_mut(&mut head[1..])[..piece.len()].copy_from_slice(piece);
        entry_ids.copy_from_slice(ids);
        self.link(hash, self.used as u32);
        self.used += size;
    }

    fn link(&mut self, hash: u32, place: u32) {
        let index = hash as usize & (self.buckets.len() - 1);
        let Bucket { hashes: [a, b, c, _], places: [p, q, r, _] } = self.buckets[index];
        self.buckets[index] = Bucket { hashes: [hash, a, b, c], places: [place, p, q, r] };
    }

    /// Grows the cache or, at its limit, empties it. False if it may hold nothing at all.
    #[cold]
    fn make_room(&mut self) -> bool {
        let len = FIRST_BUCKETS.max(4 * self.buckets.len());
        if len * WORDS_PER_BUCKET <= u32::MAX as usize
            && self.claim.grow(len * (size_of::<Bucket>() + 4 * WORDS_PER_BUCKET), 3)
            && let (Ok(buckets), Ok(mut words)) = (Pages::zeroed(len), Pages::zeroed(len * WORDS_PER_BUCKET))
        {
            words[..self.used].copy_from_slice(&self.words[..self.used]);
            self.words = words;
            for bucket in std::mem::replace(&mut self.buckets, buckets).iter() {
                for way in (0..WAYS).rev().filter(|&way| bucket.places[way] != 0) {
                    self.link(bucket.hashes[way], bucket.places[way]);
                }
            }
        } else {
            self.buckets.fill(Bucket::zeroed());
            self.used = 1;
        }
        self.words.len() > 1
    }
}
