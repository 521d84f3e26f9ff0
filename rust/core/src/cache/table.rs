//! The short cache's table: two entries to a cache line, which any thread reads and adds to with no lock.
//!
//! An entry is written once, and its head last. So a reader that sees the head sees the rest, for good. Since nothing
//! is ever pushed out, a full table makes way for a larger copy or, at the limit, for a fresh start.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};

use bytemuck::Zeroable;

use super::allowance::{Claim, revision};
use crate::Result;
use crate::tables::memory::Pages;
use crate::tables::pieces::{CAPACITY, Pieces};

pub const MAX_BYTES: usize = 15;
pub const MAX_IDS: usize = 4;
const FIRST_BUCKETS: usize = 1 << 10;
/// A table that cannot grow serves for this many more new pieces to a bucket. By then, the texts may have changed.
const LAST_TERM: usize = 3;

/// A piece, filled up with 0xFF, which UTF-8 never holds.
#[derive(Clone, Copy)]
pub struct Key([u64; 2]);

/// What fills a key, by the piece's length. A longer piece gets the key of no bytes, which is never stored.
static FILLERS: [u128; MAX_BYTES + 2] = {
    let (mut fillers, mut len) = ([!0; _], 0);
    while len <= MAX_BYTES {
        fillers[len] = !0 << (8 * len);
        len += 1;
    }
    fillers
};

impl Key {
    #[inline(always)]
    pub fn of(pieces: &Pieces, start: u16, end: u16) -> Self {
        let bytes = pieces.bytes[usize::from(start) % CAPACITY..].first_chunk().expect("the batch has slack");
        let len = usize::from(end).wrapping_sub(start.into());
        Self(bytemuck::cast(u128::from_le_bytes(*bytes) | FILLERS[len.min(MAX_BYTES + 1)]))
    }

    /// `None` for a token that is too long, or that no piece can spell.
    pub fn of_token(token: &[u8]) -> Option<Self> {
        let mut bytes = [0xFF; MAX_BYTES + 1];
        bytes[..MAX_BYTES].get_mut(..token.len())?.copy_from_slice(token);
        token.last().is_some_and(|&last| last != 0xFF).then(|| Self(bytemuck::cast(bytes)))
    }
}

/// A free entry's head, and that of one that is being written.
const FREE: u64 = 0;
const BUSY: u64 = 1;
/// Where a head has its count.
const COUNT_SHIFT: u32 = 56;

#[derive(Zeroable)]
struct Entry {
    /// The key's second half. Its last byte is always 0xFF, and has the count of IDs taken off.
    head: AtomicU64,
    first_half: AtomicU64,
    ids: [AtomicU64; MAX_IDS / 2],
}

#[derive(Zeroable)]
pub struct Bucket([Entry; 2]);

pub struct Table {
    buckets: Pages<Bucket>,
    seed: [u64; 2],
    /// New pieces until the table is due for its successor.
    room: AtomicIsize,
    is_in_last_term: AtomicBool,
    pub revision: usize,
    claim: Claim,
}

impl Table {
    /// A table that holds nothing, and is due at once.
    pub fn empty() -> Result<Self> {
        Self::new(1, revision(), Claim::default())
    }

    /// A table for so many pieces, or the largest that the limits allow.
    pub fn with_room_for(pieces: usize) -> Option<Self> {
        Self::largest(FIRST_BUCKETS..=pieces.max(FIRST_BUCKETS).next_power_of_two())
    }

    fn largest(buckets: RangeInclusive<usize>) -> Option<Self> {
        // Read first, so that a table that was granted under older limits is due at once.
        let (revision, mut claim) = (revision(), Claim::default());
        let sizes = std::iter::successors(Some(*buckets.end()), |len| Some(len / 2));
        let len = sizes.take_while(|len| buckets.contains(len)).find(|len| claim.grow(len * size_of::<Bucket>(), 5))?;
        Self::new(len, revision, claim).ok()
    }

    fn new(len: usize, revision: usize, claim: Claim) -> Result<Self> {
        let random = foldhash::quality::RandomState::default();
        let seed = [0, 1].map(|half| random.hash_one(half));
        // In a fuller table, too many pieces would find their bucket taken.
        let room = AtomicIsize::new((len * 3 / 4) as isize);
        Ok(Self { buckets: Pages::zeroed(len)?, seed, room, is_in_last_term: false.into(), revision, claim })
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.room.load(Relaxed) <= 0 || self.revision != revision()
    }

    pub fn report(&self, new_pieces: usize) {
        self.room.fetch_sub(new_pieces as isize, Relaxed);
    }

    /// `None` if this table is to serve for another term.
    pub fn successor(&self) -> Result<Option<Self>> {
        let len = self.buckets.len();
        if let Some(larger) = Self::largest(FIRST_BUCKETS.max(2 * len)..=FIRST_BUCKETS.max(4 * len)) {
            // With the same hash, the entries move in a few streams, and not at random.
            let larger = Self { seed: self.seed, revision: self.revision, ..larger };
            let view = larger.view();
            for entry in self.buckets.iter().flat_map(|bucket| &bucket.0) {
                if let Some(key) = entry.key() {
                    let (ids, count) = entry.read(key);
                    view.insert(key, &ids[..count]);
                }
            }
            return Ok(Some(larger));
        }
        if self.is_in_last_term.swap(true, Relaxed) {
            return Self::empty().map(Some);
        }
        self.room.store((LAST_TERM * FIRST_BUCKETS.max(self.buckets.len())) as isize, Relaxed);
        Ok(None)
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        assert!(!self.buckets.is_empty());
        View { buckets: &self.buckets, seed: self.seed, is_closed: self.claim.is_empty() }
    }
}

/// The table's fields by value, so that a loop keeps them in registers.
#[derive(Clone, Copy)]
pub struct View<'a> {
    buckets: &'a [Bucket],
    seed: [u64; 2],
    is_closed: bool,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn bucket(self, Key(key): Key) -> &'a Bucket {
        let product = u128::from(key[0] ^ self.seed[0]) * u128::from(key[1] ^ self.seed[1]);
        &self.buckets[((product >> 64) as u64 ^ product as u64) as usize & (self.buckets.len() - 1)]
    }

    /// True if the table now holds `key`.
    #[inline]
    pub fn insert(self, key: Key, ids: &[u32]) -> bool {
        for entry in self.bucket(key).0.iter().filter(|_| !self.is_closed) {
            match entry.key() {
                // `find` would not look past this entry.
                Some(Key(held)) if held[0] == key.0[0] => return held[1] == key.0[1],
                None if entry.head.compare_exchange(FREE, BUSY, Relaxed, Relaxed).is_ok() => {
                    let padded: [u32; MAX_IDS] = std::array::from_fn(|index| ids[index.min(ids.len() - 1)]);
                    let words: [u64; MAX_IDS / 2] = bytemuck::cast(padded);
                    entry.ids.iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
                    entry.first_half.store(key.0[0], Relaxed);
                    entry.head.store(key.0[1] ^ (ids.len() as u64) << COUNT_SHIFT, Release);
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}

impl Bucket {
    /// The IDs for `key` and their count, which is 0 if the bucket does not hold it.
    #[inline(always)]
    pub fn find(&self, key: Key) -> ([u32; MAX_IDS], usize) {
        let [first, second] = &self.0;
        select_unpredictable(first.first_half.load(Relaxed) == key.0[0], first, second).read(key)
    }
}

impl Entry {
    #[inline]
    fn key(&self) -> Option<Key> {
        let head = self.head.load(Acquire);
        (head > BUSY).then(|| Key([self.first_half.load(Relaxed), head | 0xFF << COUNT_SHIFT]))
    }

    #[inline(always)]
    fn read(&self, Key(key): Key) -> ([u32; MAX_IDS], usize) {
        // Any other key leaves a difference above the count's byte. An entry with no key gives 0xFF in that byte.
        let count = (self.head.load(Acquire) ^ key[1]).rotate_right(COUNT_SHIFT);
        let is_equal = (self.first_half.load(Relaxed) ^ key[0]) | count >> 3 == 0;
        let ids = bytemuck::cast([self.ids[0].load(Relaxed), self.ids[1].load(Relaxed)]);
        (ids, select_unpredictable(is_equal, count as usize, 0))
    }
}
