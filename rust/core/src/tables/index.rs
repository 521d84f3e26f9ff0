//! The index of a vocabulary: from a piece that becomes one token to its ID. It is never written after loading.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use fearless_simd::{prelude::*, u64x4};
use hashbrown::HashTable;

use super::memory::{self, Pages, prefetch_address};
use super::pieces::{CAPACITY, Pieces, SLACK};
use super::rows::Rows;
use crate::{Error, Result};

/// The most bytes of a piece that an entry holds.
const STORED_BYTES: usize = 13;
/// Two more choose the bucket, one to one, in a table with enough buckets for that.
const KEY_BYTES: usize = 15;
const BUCKETS_FOR_KEY: usize = 1 << (8 * (KEY_BYTES - STORED_BYTES));
const ID_BITS: u32 = 24;
const WAYS: usize = 4;
/// How many pieces ahead of its lookup a bucket is prefetched.
const AHEAD: usize = 32;

/// A piece's bytes, inverted and then filled up with zeros. UTF-8 has no 0xFF, so each piece has a key of its own.
///
/// A piece that is too long gets the key of all zeros. That is also a free entry, whose value says "not found".
#[derive(Clone, Copy)]
struct Key {
    low: u64,
    /// The rest of the stored bytes, above the place of the value.
    high: u64,
}

/// One cache line. A value is an ID plus one.
#[derive(Zeroable)]
#[repr(C)]
struct Bucket {
    lows: [u64; WAYS],
    highs_and_values: [u64; WAYS],
}

/// What the lookup of a batch found.
#[derive(Zeroable)]
pub struct Found {
    /// The ID of each piece. It means nothing for those that were missed.
    pub ids: [u32; CAPACITY + SLACK],
    /// The numbers of the pieces that were missed.
    pub misses: [u16; CAPACITY],
}

pub struct Index {
    buckets: Pages<Bucket>,
    /// The bytes of a key that count, by the piece's length. The last is for all longer pieces.
    masks: [u128; KEY_BYTES + 2],
    longest: usize,
    seed: [u64; 2],
    long: LongTokens,
}

/// The tokens that are too long for a key. Few pieces are, so an ordinary hash table serves.
#[derive(Default)]
struct LongTokens {
    tokens: Rows<u8>,
    /// The row and the ID of each.
    table: HashTable<[u32; 2]>,
    hasher: foldhash::fast::RandomState,
}

impl Index {
    /// An index with room for about `count` tokens.
    pub fn with_capacity(count: usize) -> Result<Self> {
        // With two tokens to a bucket, under one in twenty finds its bucket full. Those come last, and so are rare.
        let len =
            if count < 8192 { count.next_power_of_two() } else { (count / 2).next_power_of_two().max(BUCKETS_FOR_KEY) };
        let longest = if len < BUCKETS_FOR_KEY { STORED_BYTES } else { KEY_BYTES };
        let masks = std::array::from_fn(|len| if len <= longest { !(!0 << (8 * len)) } else { 0 });
        let random = foldhash::quality::RandomState::default();
        let seed = [0, 1].map(|half| random.hash_one(half));
        Ok(Self { buckets: Pages::zeroed(len)?, masks, longest, seed, long: LongTokens::default() })
    }

    /// Adds pieces with the one ID of each, the common ones first. A piece that finds no room is left out.
    pub fn extend(&mut self, tokens: impl Iterator<Item = (impl AsRef<[u8]>, u32)>) -> Result<()> {
        let mut waiting = [None; AHEAD];
        for (number, (token, id)) in tokens.enumerate() {
            let token = token.as_ref();
            if token.len() > self.longest {
                self.long.insert(token, id)?;
            } else if id < (1 << ID_BITS) - 1 && !token.is_empty() && !token.contains(&0xFF) {
                let (key, bucket) = self.locate_token(token);
                prefetch_address(&self.buckets[bucket]);
                if let Some(entry) = waiting[number % AHEAD].replace((key, bucket, id)) {
                    self.insert(entry);
                }
            }
        }
        waiting.into_iter().flatten().for_each(|entry| self.insert(entry));
        Ok(())
    }

    fn insert(&mut self, (key, bucket, id): (Key, usize, u32)) {
        let bucket = &mut self.buckets[bucket];
        // A lookup stops at the first entry that begins as the key does.
        if let Some(way) = bucket.lows.iter().position(|&low| low == 0 || low == key.low)
            && bucket.lows[way] == 0
        {
            (bucket.lows[way], bucket.highs_and_values[way]) = (key.low, key.high | u64::from(id + 1));
        }
    }

    #[inline(always)]
    fn hasher(&self) -> Hasher<'_> {
        assert!(!self.buckets.is_empty());
        Hasher { masks: &self.masks, seed: self.seed, last_bucket: self.buckets.len() - 1 }
    }

    #[inline]
    fn locate_token(&self, token: &[u8]) -> (Key, usize) {
        let mut bytes = [0; 16];
        bytes[..token.len()].copy_from_slice(token);
        self.hasher().locate(bytes, token.len())
    }

    /// The ID of one piece.
    #[inline]
    pub fn get(&self, piece: &[u8]) -> Option<u32> {
        if piece.len() > self.longest {
            return self.long.get(piece);
        }
        let (key, bucket) = self.locate_token(piece);
        let bucket = &self.buckets[bucket];
        bucket.value(bucket.lows.iter().position(|&low| low == key.low)?, key).checked_sub(1)
    }

    /// The ID of a piece that [`Index::look_up`] missed, if that was only for its length.
    #[inline]
    pub fn get_long(&self, piece: &[u8]) -> Option<u32> {
        if piece.len() > self.longest { self.long.get(piece) } else { None }
    }

    /// Fills `found` from a batch, and says with how many misses. No branch depends on what is found.
    #[inline(always)]
    pub fn look_up<S: Simd>(&self, simd: S, pieces: &Pieces, found: &mut Found) -> usize {
        let (buckets, hasher) = (&*self.buckets, self.hasher());
        let ask = |piece: usize| {
            let (bytes, len) = pieces.padded(piece);
            let (key, bucket) = hasher.locate(*bytes, len);
            let bucket = &buckets[bucket];
            prefetch_address(bucket);
            (key, bucket)
        };
        let mut misses = 0;
        let mut answer = |piece: usize, (key, bucket): (Key, &Bucket)| {
            let ways = u64x4::load_array_ref(simd, &bucket.lows).simd_eq(key.low).to_bitmask();
            let value = select_unpredictable(ways != 0, bucket.value(ways.trailing_zeros() as usize % WAYS, key), 0);
            found.ids[piece % CAPACITY] = value.wrapping_sub(1);
            found.misses[misses % CAPACITY] = piece as u16;
            misses += usize::from(value == 0);
        };
        let count = pieces.count;
        if count <= 8 {
            // The processor looks this far ahead by itself.
            (0..count).for_each(|piece| answer(piece, ask(piece)));
            return misses;
        }
        let mut asked = [ask(0); AHEAD];
        (1..count.min(AHEAD)).for_each(|piece| asked[piece] = ask(piece));
        let last = count.saturating_sub(AHEAD);
        for piece in 0..last {
            answer(piece, asked[piece % AHEAD]);
            asked[piece % AHEAD] = ask(piece + AHEAD);
        }
        (last..count).for_each(|piece| answer(piece, asked[piece % AHEAD]));
        misses
    }
}

/// What finds a piece's key and bucket, by value, so that a loop keeps it in registers.
#[derive(Clone, Copy)]
struct Hasher<'a> {
    masks: &'a [u128; KEY_BYTES + 2],
    seed: [u64; 2],
    last_bucket: usize,
}

impl Hasher<'_> {
    #[inline(always)]
    fn locate(self, bytes: [u8; 16], len: usize) -> (Key, usize) {
        let bits = !u128::from_le_bytes(bytes) & self.masks[len.min(KEY_BYTES + 1)];
        let key = Key { low: bits as u64, high: ((bits >> 64) as u64) << ID_BITS };
        let product = u128::from(key.low ^ self.seed[0]) * u128::from(key.high ^ self.seed[1]);
        // Keys with the same stored bytes have the same product, so their last two bytes put them in different buckets.
        let hash = (product >> 64) as u64 ^ product as u64 ^ (bits >> (8 * STORED_BYTES)) as u64;
        (key, hash as usize & self.last_bucket)
    }
}

impl Bucket {
    /// The value of an entry whose low half is the key's, or 0 if the rest differs.
    #[inline(always)]
    fn value(&self, way: usize, key: Key) -> u32 {
        let value = self.highs_and_values[way] ^ key.high;
        select_unpredictable(value < 1 << ID_BITS, value as u32, 0)
    }
}

impl LongTokens {
    fn insert(&mut self, token: &[u8], id: u32) -> Result<()> {
        let Self { tokens, table, hasher } = self;
        memory::reserve(&mut tokens.items, token.len())?;
        tokens.push(token);
        let hash = |&[row, _]: &[u32; 2]| hasher.hash_one(tokens.get(row as usize));
        table.try_reserve(1, hash).map_err(|_| Error::OutOfMemory)?;
        table.insert_unique(hasher.hash_one(token), [tokens.len() as u32 - 1, id], hash);
        Ok(())
    }

    #[inline]
    fn get(&self, piece: &[u8]) -> Option<u32> {
        let found = self.table.find(self.hasher.hash_one(piece), |&[row, _]| self.tokens.get(row as usize) == piece);
        found.map(|&[_, id]| id)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use fearless_simd::dispatch;
    use proptest::prelude::*;

    use super::*;

    /// Many of these differ only in their length, or in the bytes that an entry does not hold.
    const PIECE: &str = "(\0{8}|a{8}|a{12})?[\0ab]{1,5}";

    proptest! {
        #[test]
        fn a_piece_finds_its_own_id_or_none(
            ids in prop::collection::hash_map(PIECE, 0..1u32 << 25, 1..50),
            others in prop::collection::vec(PIECE, 0..50),
            room in prop::sample::select(&[1, 64, 10_000]),
        ) {
            let ids: HashMap<String, u32> = ids;
            let (mut index, mut pieces, mut found) = (Index::with_capacity(room)?, Pieces::default(), Found::zeroed());
            index.extend(ids.iter().map(|(piece, &id)| (piece, id)))?;
            let asked = Vec::from_iter(ids.keys().chain(&others));
            asked.iter().for_each(|piece| pieces.push(piece.as_bytes(), piece.len()));
            for (_, level) in crate::simd::levels() {
                let misses = dispatch!(level, simd => index.look_up(simd, &pieces, &mut found));
                for (number, &piece) in asked.iter().enumerate() {
                    let is_missed = found.misses[..misses].contains(&(number as u16));
                    let id = if is_missed { index.get_long(piece.as_bytes()) } else { Some(found.ids[number]) };
                    prop_assert_eq!(id, index.get(piece.as_bytes()));
                    prop_assert!(id.is_none() || id == ids.get(piece).copied());
                    let has_room = room > 64 && piece.len() < 8 && ids.get(piece).is_some_and(|&id| id < 1 << 23);
                    prop_assert!(id.is_some() || !has_room);
                }
            }
        }
    }
}
