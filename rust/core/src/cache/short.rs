//! The cache for most pieces: up to 15 bytes and 4 IDs. Threads share its table, so each learns from the others.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytemuck::Zeroable;

use super::allowance::{limits, revision, usage};
use super::table::{Key, MAX_BYTES, MAX_IDS, Table};
use crate::Result;
use crate::tables::memory::prefetch_address;
use crate::tables::pieces::{CAPACITY, Pieces};

/// How many pieces ahead of its lookup a bucket is prefetched.
const AHEAD: usize = 32;
/// New pieces are reported in lots, since each report takes a cache line from the other threads.
const LOT: usize = 64;

/// A piece that was not found, and the place among the found IDs where its own belong.
#[derive(Clone, Copy, Zeroable)]
pub struct Miss {
    pub piece: u16,
    pub at: u16,
}

/// What a batch's lookup found.
#[derive(Zeroable)]
pub struct Found {
    /// The IDs of the pieces that the cache holds, end to end.
    pub ids: [u32; MAX_IDS * CAPACITY + MAX_IDS],
    pub misses: [Miss; CAPACITY],
}

/// A tokenizer's newest table. No thread waits for it: one that finds it locked goes on with the table that it has.
#[derive(Clone)]
pub struct Shared(Arc<Newest>);

struct Newest {
    table: Mutex<Option<Arc<Table>>>,
    /// The last process to take the lock. One that was held during a `fork` stays locked in the child.
    locker: AtomicU32,
}

impl Shared {
    pub fn empty() -> Self {
        Self::new(None)
    }

    fn new(table: Option<Table>) -> Self {
        Self(Arc::new(Newest { table: Mutex::new(table.map(Arc::new)), locker: process::id().into() }))
    }

    /// A table that starts as an index of the vocabulary, so that a word that is one of its `count` tokens needs no
    /// merging. A tokenizer that is loaded may never be used, so such tables get only a quarter of the total limit.
    pub fn with_tokens<'a>(count: usize, tokens: impl Iterator<Item = (&'a [u8], u32)>) -> Self {
        let table = Table::with_room_for(2 * count).filter(|_| usage() <= limits().total / 4);
        if let Some(table) = &table {
            let (view, mut keys) = (table.view(), tokens.filter_map(|(token, id)| Some((Key::of_token(token)?, id))));
            let mut lot = Vec::from_iter(keys.next());
            while !lot.is_empty() {
                lot.drain(..).for_each(|(key, id)| _ = view.insert(key, &[id]));
                lot.extend(keys.by_ref().take(AHEAD).inspect(|&(key, _)| prefetch_address(view.bucket(key))));
            }
        }
        Self::new(table)
    }
}

/// One thread's hold on the cache.
pub struct ShortCache {
    shared: Shared,
    table: Arc<Table>,
    unreported: usize,
}

impl ShortCache {
    pub fn new(shared: &Shared) -> Result<Self> {
        Ok(Self { shared: shared.clone(), table: Table::empty()?.into(), unreported: 0 })
    }

    /// Moves on to a newer table, or makes one, if this one has had its time.
    #[inline]
    pub fn refresh(&mut self) -> Result<()> {
        if self.table.is_due() { self.renew() } else { Ok(()) }
    }

    #[cold]
    fn renew(&mut self) -> Result<()> {
        if self.table.revision != revision() {
            self.table = Table::empty()?.into();
        }
        let shared = Arc::clone(&self.shared.0);
        let Ok(mut newest) = shared.table.try_lock() else {
            if shared.locker.load(Relaxed) != process::id() {
                self.shared = Shared::empty();
            }
            return Ok(());
        };
        shared.locker.store(process::id(), Relaxed);
        if let Some(table) = newest.take().filter(|table| table.revision == self.table.revision) {
            self.table = table;
        }
        if self.table.is_due()
            && let Some(successor) = self.table.successor()?
        {
            self.table = successor.into();
        }
        *newest = Some(Arc::clone(&self.table));
        Ok(())
    }

    /// Fills `found` from a batch that is not empty, and says with how many IDs and misses.
    #[inline(always)]
    pub fn look_up(&self, pieces: &Pieces, found: &mut Found) -> (usize, usize) {
        let (table, bounds) = (self.table.view(), &pieces.bounds[..=pieces.count]);
        let ask = |bounds: &[u16]| {
            let key = Key::of(pieces, bounds[0], bounds[1]);
            let bucket = table.bucket(key);
            prefetch_address(bucket);
            (key, bucket)
        };
        let mut asked = [ask(bounds); AHEAD];
        asked.iter_mut().zip(bounds.windows(2)).for_each(|(slot, bounds)| *slot = ask(bounds));
        let mut tally = Tally { found, piece: 0, ids: 0, misses: 0 };
        for bounds in bounds.windows(2).skip(AHEAD) {
            let slot = &mut asked[usize::from(tally.piece) % AHEAD];
            tally.add(slot.1.find(slot.0));
            *slot = ask(bounds);
        }
        while usize::from(tally.piece) < pieces.count {
            let (key, bucket) = asked[usize::from(tally.piece) % AHEAD];
            tally.add(bucket.find(key));
        }
        (tally.ids, tally.misses)
    }

    /// Offers a piece that was missed. False if the cache does not take it.
    #[inline]
    pub fn insert(&mut self, pieces: &Pieces, piece: usize, ids: &[u32], is_new: bool) -> bool {
        if pieces.span(piece).len() > MAX_BYTES || !(1..=MAX_IDS).contains(&ids.len()) {
            return false;
        }
        self.unreported += usize::from(is_new);
        if self.unreported == LOT {
            self.table.report(std::mem::take(&mut self.unreported));
        }
        self.table.view().insert(Key::of(pieces, pieces.bounds[piece], pieces.bounds[piece + 1]), ids)
    }
}

/// Notes what each lookup found, with no branch on that.
struct Tally<'a> {
    found: &'a mut Found,
    piece: u16,
    ids: usize,
    misses: usize,
}

impl Tally<'_> {
    #[inline(always)]
    fn add(&mut self, (ids, count): ([u32; MAX_IDS], usize)) {
        self.found.ids[self.ids % (MAX_IDS * CAPACITY)..][..MAX_IDS].copy_from_slice(&ids);
        self.found.misses[self.misses % CAPACITY] = Miss { piece: self.piece, at: self.ids as u16 };
        self.piece += 1;
        self.ids += count;
        self.misses += usize::from(count == 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lock_that_another_process_holds_is_given_up() {
        let (shared, mut pieces) = (Shared::empty(), Pieces::default());
        let mut cache = ShortCache::new(&shared).unwrap();
        pieces.push(b"word", 4);
        let mut takes_a_piece = || {
            (0..2).for_each(|_| cache.refresh().unwrap());
            cache.insert(&pieces, 0, &[7], true)
        };
        let _held = shared.0.table.lock();
        assert!(!takes_a_piece());
        shared.0.locker.store(process::id() + 1, Relaxed);
        assert!(takes_a_piece());
    }
}
