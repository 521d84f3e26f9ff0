//! How often each distinct piece occurs: one table for all threads, and a small tally in front of it for each.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::error::over_limit;
use crate::parallel::lock;
use crate::tables::memory;
use crate::tables::pieces::Pieces;
use crate::tables::rows::Rows;
use crate::{Error, Result};

/// The bytes of all distinct pieces, and one more for each. Places among them must fit 32 bits.
pub const DISTINCT_BYTES: usize = 4_000_000_000;

const SHARDS: usize = 64;
/// A tally's slots, which fit a core's own cache.
const SLOTS: usize = 1 << 14;
/// A piece of up to this many bytes is its own key, with its length in the last byte.
const KEY_BYTES: usize = 15;
/// Pieces wait until there are this many bytes for one shard, which makes locks rare.
const PARCEL_BYTES: usize = 4096;

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    len: u32,
    count: u64,
}

impl Entry {
    fn piece(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..][..self.len as usize]
    }
}

#[derive(Default)]
struct Shard {
    /// Indices of entries.
    table: HashTable<u32>,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

pub struct SharedCounts {
    shards: [Mutex<Shard>; SHARDS],
    hasher: RandomState,
}

impl Default for SharedCounts {
    fn default() -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), hasher: RandomState::default() }
    }
}

impl SharedCounts {
    fn deliver(&self, shard: usize, parcel: &mut Parcel) -> Result<()> {
        let Shard { table, entries, bytes } = &mut *lock(&self.shards[shard]);
        if bytes.len() + parcel.pieces.items.len() > DISTINCT_BYTES {
            return Err(too_varied());
        }
        let rehash = |entry: Entry, bytes: &[u8]| self.hasher.hash_one(entry.piece(bytes));
        memory::attempt(|| table.try_reserve(parcel.pieces.len(), |&index| rehash(entries[index as usize], bytes)))?;
        memory::reserve(entries, parcel.pieces.len())?;
        memory::reserve(bytes, parcel.pieces.items.len())?;
        for (piece, (hash, count)) in parcel.pieces.iter().zip(parcel.hashes_and_counts.drain(..)) {
            if let Some(&index) = table.find(hash, |&index| entries[index as usize].piece(bytes) == piece) {
                entries[index as usize].count += count;
            } else {
                table.insert_unique(hash, entries.len() as u32, |&index| rehash(entries[index as usize], bytes));
                entries.push(Entry { start: bytes.len() as u32, len: piece.len() as u32, count });
                bytes.extend_from_slice(piece);
            }
        }
        parcel.pieces.clear();
        Ok(())
    }

    pub fn check_size(&self) -> Result<()> {
        let size: usize = self.shards.iter().map(lock).map(|shard| shard.bytes.len() + shard.entries.len()).sum();
        if size > DISTINCT_BYTES { Err(too_varied()) } else { Ok(()) }
    }

    pub fn finish(self) -> Result<Counts> {
        self.check_size()?;
        let shards = self.shards.map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(Counts(shards.map(|shard| (shard.entries, shard.bytes)).into()))
    }
}

fn too_varied() -> Error {
    over_limit!(
        DISTINCT_BYTES,
        None,
        "the corpus's distinct pieces are over the limit of {DISTINCT_BYTES} bytes; train on a sample of it"
    )
}

/// The finished counts, in no fixed order.
#[derive(Default)]
pub struct Counts(Vec<(Vec<Entry>, Vec<u8>)>);

impl Counts {
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn retain(&mut self, keep: impl Fn(&[u8]) -> bool) {
        self.0.iter_mut().for_each(|(entries, bytes)| entries.retain(|entry| keep(entry.piece(bytes))));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.0.iter().flat_map(|(entries, bytes)| entries.iter().map(|entry| (entry.piece(bytes), entry.count)))
    }
}

#[derive(Default)]
struct Parcel {
    pieces: Rows<u8>,
    hashes_and_counts: Vec<(u64, u64)>,
}

#[derive(Default, Clone, Copy)]
struct Slot {
    key: [u64; 2],
    count: u64,
}

/// Keeps the count of a short piece until another needs its slot, so that common pieces seldom reach the shared table.
pub struct Tally {
    slots: Box<[Slot; SLOTS]>,
    parcels: [Parcel; SHARDS],
}

impl Default for Tally {
    fn default() -> Self {
        let slots = vec![Slot::default(); SLOTS].try_into().unwrap_or_else(|_| unreachable!("made with this length"));
        Self { slots, parcels: std::array::from_fn(|_| Parcel::default()) }
    }
}

impl Tally {
    /// Counts the first `len` bytes of `onward`.
    #[inline(always)]
    pub fn add(&mut self, onward: &[u8], len: usize, counts: &SharedCounts) -> Result<()> {
        let (Some(&bytes), ..=KEY_BYTES) = (onward.first_chunk(), len) else {
            return self.send(&onward[..len], 1, counts);
        };
        let key = u128::from_le_bytes(bytes) & ((1 << (8 * len)) - 1) | (len as u128) << (8 * KEY_BYTES);
        let (slot, key) = (counts.hasher.hash_one(key) as usize % SLOTS, [key as u64, (key >> 64) as u64]);
        let slot = &mut self.slots[slot];
        if slot.key == key {
            slot.count += 1;
            return Ok(());
        }
        let evicted = std::mem::replace(slot, Slot { key, count: 1 });
        self.send_slot(evicted, counts)
    }

    pub fn add_all(&mut self, pieces: &Pieces, counts: &SharedCounts) -> Result<()> {
        let mut spans = (0..pieces.count).map(|index| pieces.span(index));
        spans.try_for_each(|span| self.add(&pieces.bytes[span.start..], span.len(), counts))
    }

    fn send_slot(&mut self, Slot { key, count }: Slot, counts: &SharedCounts) -> Result<()> {
        let bytes = (u128::from(key[0]) | u128::from(key[1]) << 64).to_le_bytes();
        if count == 0 { Ok(()) } else { self.send(&bytes[..bytes[KEY_BYTES].into()], count, counts) }
    }

    fn send(&mut self, piece: &[u8], count: u64, counts: &SharedCounts) -> Result<()> {
        let hash = counts.hasher.hash_one(piece);
        // The table takes its own bits from both ends of the hash.
        let shard = (hash >> 32) as usize % SHARDS;
        let parcel = &mut self.parcels[shard];
        parcel.pieces.reserve(1, piece.len())?;
        parcel.pieces.push(piece);
        parcel.hashes_and_counts.push((hash, count));
        if parcel.pieces.items.len() >= PARCEL_BYTES { counts.deliver(shard, parcel) } else { Ok(()) }
    }

    pub fn finish(mut self, counts: &SharedCounts) -> Result<()> {
        (0..SLOTS).try_for_each(|slot| self.send_slot(self.slots[slot], counts))?;
        self.parcels.iter_mut().enumerate().try_for_each(|(shard, parcel)| counts.deliver(shard, parcel))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_go_past_32_bits() {
        let (counts, mut tally) = (SharedCounts::default(), Tally::default());
        (0..3).try_for_each(|_| tally.send(b"the", u32::MAX.into(), &counts)).unwrap();
        tally.finish(&counts).unwrap();
        assert_eq!(counts.finish().unwrap().iter().collect::<Vec<_>>(), [(&b"the"[..], 3 * u64::from(u32::MAX))]);
    }
}
