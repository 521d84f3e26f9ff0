//! The cache's table: one entry to a cache line, which any thread reads and adds to with no lock.
//!
//! An entry is written once, and its head last. So a reader that sees the head sees the rest, for good. Since nothing
//! is ever pushed out, a full table makes way for a larger copy or, at the limit, for a fresh start.

use std::hint::select_unpredictable;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};

use bytemuck::Zeroable;

use super::allowance::{Claim, revision};
use super::key::{Key, Seed};
use crate::Result;
use crate::tables::memory::Pages;

pub const MAX_IDS: usize = 8;
const FEWEST_ENTRIES: usize = 1 << 10;
const FIRST_ENTRIES: usize = 1 << 15;
/// A table that cannot grow stays in use until it has missed this many more pieces for each of its entries. By then
/// the texts may have changed, so it is replaced by an empty one.
const MISSES_WHEN_FULL: usize = 3;

/// The head of a free entry, and that of one that is being written.
const FREE: u64 = 0;
const BUSY: u64 = 0xFF << COUNT_SHIFT;
/// Where a head has its count.
const COUNT_SHIFT: u32 = 56;

#[derive(Zeroable)]
#[repr(C)]
pub struct Entry {
    key: [AtomicU64; 3],
    /// The key's last word. Its last byte, which no piece reaches, holds the count of IDs.
    head: AtomicU64,
    ids: [AtomicU64; MAX_IDS / 2],
}

pub struct CacheTable {
    entries: Pages<Entry>,
    seed: Seed,
    /// New pieces until the table is due for its successor.
    room: AtomicIsize,
    is_full: AtomicBool,
    pub revision: usize,
    claim: Claim,
}

impl CacheTable {
    /// A table for about so many pieces, or the largest that the limits allow. That may be one that holds nothing.
    pub fn with_room_for(pieces: usize) -> Result<Self> {
        let wanted = pieces.saturating_mul(2).clamp(FIRST_ENTRIES, 1 << 30).next_power_of_two();
        Self::largest(FEWEST_ENTRIES..=wanted).map_or_else(|| Self::new(1, revision(), Claim::default()), Ok)
    }

    fn largest(entries: RangeInclusive<usize>) -> Option<Self> {
        // Read first, so that a table that was granted under older limits is due at once.
        let revision = revision();
        let sizes = std::iter::successors(Some(*entries.end()), |len| Some(len / 2));
        let mut claims = sizes.take_while(|len| entries.contains(len));
        let (len, claim) = claims.find_map(|len| Some((len, Claim::new(len * size_of::<Entry>())?)))?;
        Self::new(len, revision, claim).ok()
    }

    fn new(len: usize, revision: usize, claim: Claim) -> Result<Self> {
        // In a fuller table, too many pieces would find their place taken.
        let room = AtomicIsize::new((len.max(FEWEST_ENTRIES) / 2) as isize);
        Ok(Self { entries: Pages::zeroed(len)?, seed: Seed::random(), room, is_full: false.into(), revision, claim })
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.room.load(Relaxed) <= 0 || self.revision != revision()
    }

    /// Says how many pieces the table lacked, and how many of those it took. Only the latter make it grow, since a
    /// piece that does not fit is missed again each time that it comes.
    pub fn report(&self, missed: usize, taken: usize) {
        let takes_no_more = self.is_full.load(Relaxed) || self.claim.is_empty();
        self.room.fetch_sub(if takes_no_more { missed } else { taken } as isize, Relaxed);
    }

    /// `None` if this table is to stay in use.
    pub fn successor(&self) -> Result<Option<Self>> {
        let len = self.entries.len().max(FEWEST_ENTRIES / 2);
        if let Some(larger) = Self::largest(2 * len..=4 * len) {
            // With the same hash, the entries move in a few streams, and not at random.
            let larger = Self { seed: self.seed, revision: self.revision, ..larger };
            let view = larger.view();
            for entry in self.entries.iter() {
                if let Some(key) = entry.key() {
                    let (ids, count) = entry.read(key);
                    view.insert(key, &ids[..count]);
                }
            }
            return Ok(Some(larger));
        }
        if self.is_full.swap(true, Relaxed) {
            return Self::with_room_for(0).map(Some);
        }
        self.room.store((MISSES_WHEN_FULL * len) as isize, Relaxed);
        Ok(None)
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        assert!(!self.entries.is_empty());
        View { entries: &self.entries, seed: self.seed, is_closed: self.claim.is_empty() }
    }
}

/// The table's fields by value, so that a loop keeps them in registers.
#[derive(Clone, Copy)]
pub struct View<'a> {
    entries: &'a [Entry],
    seed: Seed,
    is_closed: bool,
}

impl<'a> View<'a> {
    /// The only entry that may hold `key`.
    #[inline(always)]
    pub fn entry(self, key: Key) -> &'a Entry {
        &self.entries[self.seed.hash(key) & (self.entries.len() - 1)]
    }

    /// Adds a piece, if it fits and its place is free. Says whether it did.
    #[inline]
    pub fn insert(self, key: Key, ids: &[u32]) -> bool {
        let entry = self.entry(key);
        let is_claimed = !self.is_closed
            && !key.is_too_long()
            && (1..=MAX_IDS).contains(&ids.len())
            && entry.head.load(Relaxed) == FREE
            && entry.head.compare_exchange(FREE, BUSY, Relaxed, Relaxed).is_ok();
        if is_claimed {
            let padded: [u32; MAX_IDS] = std::array::from_fn(|index| ids[index.min(ids.len() - 1)]);
            let words: [u64; MAX_IDS / 2] = bytemuck::cast(padded);
            entry.ids.iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
            entry.key.iter().zip(key.0).for_each(|(slot, word)| slot.store(word, Relaxed));
            entry.head.store(key.0[3] | (ids.len() as u64) << COUNT_SHIFT, Release);
        }
        is_claimed
    }
}

impl Entry {
    #[inline]
    fn key(&self) -> Option<Key> {
        let head = self.head.load(Acquire);
        let [a, b, c] = self.key.each_ref().map(|word| word.load(Relaxed));
        (head != FREE && head != BUSY).then_some(Key([a, b, c, head & !BUSY]))
    }

    /// The IDs for `key` and their count, which is 0 if the entry does not hold it.
    #[inline(always)]
    pub fn read(&self, Key(key): Key) -> ([u32; MAX_IDS], usize) {
        // Any other key leaves a difference above the count's byte. That byte is 0 or 0xFF in an entry with no key.
        let count = (self.head.load(Acquire) ^ key[3]).rotate_right(COUNT_SHIFT);
        let differences = (0..3).fold(count >> 4, |all, word| all | (self.key[word].load(Relaxed) ^ key[word]));
        let [a, b, c, d] = &self.ids;
        let ids = bytemuck::cast([a.load(Relaxed), b.load(Relaxed), c.load(Relaxed), d.load(Relaxed)]);
        (ids, select_unpredictable(differences == 0, count as usize, 0))
    }
}
