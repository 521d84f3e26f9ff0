//! The cache of a long call. The call's threads share its table, so each learns from the others.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::allowance::revision;
use super::table::{CacheTable, View};
use crate::Result;

/// New pieces are reported in lots, since each report takes a cache line from the other threads.
const LOT: usize = 64;
/// How much text brings one more distinct piece that the index lacks, in a language that the vocabulary knows well.
const BYTES_PER_PIECE: usize = 128;

/// What the encoders of one call have learned. It holds no memory until one of them needs a table.
///
/// All of them must be encoders of the same tokenizer.
#[derive(Clone, Default)]
pub struct Cache(Arc<Newest>);

/// No thread waits for the newest table: one that finds it locked goes on with the table that it has.
#[derive(Default)]
struct Newest {
    table: Mutex<Option<Arc<CacheTable>>>,
    /// The last process to take the lock. One that was held during a `fork` stays locked in the child.
    locker: AtomicU32,
    expected_pieces: usize,
}

impl Cache {
    /// A cache whose first table suits so much text, which saves growing it.
    pub fn for_bytes(bytes: usize) -> Self {
        Self(Arc::new(Newest { expected_pieces: bytes / BYTES_PER_PIECE, ..Newest::default() }))
    }

    /// Frees the table, unless a thread is replacing it just now.
    pub(crate) fn clear(&self) {
        if let Ok(mut table) = self.0.table.try_lock() {
            *table = None;
        }
    }
}

/// One thread's hold on a cache.
pub struct Hold {
    cache: Cache,
    table: Option<Arc<CacheTable>>,
    /// The pieces that were missed and taken since the last report.
    unreported: (usize, usize),
}

impl Hold {
    pub fn new(cache: Cache) -> Self {
        Self { cache, table: None, unreported: (0, 0) }
    }

    /// The table to use for the next batch. There is none while another thread is making the first.
    #[inline]
    pub fn table(&mut self) -> Result<Option<View<'_>>> {
        if self.table.as_ref().is_none_or(|table| table.is_due()) {
            self.renew()?;
        }
        Ok(self.table.as_deref().map(CacheTable::view))
    }

    /// Moves on to a newer table, or makes one.
    #[cold]
    fn renew(&mut self) -> Result<()> {
        let is_current = |table: &Arc<CacheTable>| table.revision == revision();
        self.table = self.table.take().filter(is_current);
        let shared = Arc::clone(&self.cache.0);
        let Ok(mut newest) = shared.table.try_lock() else {
            if ![0, process::id()].contains(&shared.locker.load(Relaxed)) {
                self.cache = Cache::default();
            }
            return Ok(());
        };
        shared.locker.store(process::id(), Relaxed);
        let table = match newest.take().filter(is_current) {
            Some(table) if table.is_due() => table.successor()?.map_or(table, Arc::new),
            Some(table) => table,
            None => CacheTable::with_room_for(shared.expected_pieces)?.into(),
        };
        self.table = Some(Arc::clone(newest.insert(table)));
        Ok(())
    }

    /// See [`CacheTable::report`].
    #[inline]
    pub fn report(&mut self, missed: usize, taken: usize) {
        self.unreported = (self.unreported.0 + missed, self.unreported.1 + taken);
        if self.unreported.0 >= LOT
            && let Some(table) = &self.table
        {
            let (missed, taken) = std::mem::take(&mut self.unreported);
            table.report(missed, taken);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lock_that_another_process_holds_is_given_up() {
        let cache = Cache::default();
        let mut hold = Hold::new(cache.clone());
        let mut gets_a_table = || (0..2).any(|_| hold.table().unwrap().is_some());
        let _held = cache.0.table.lock();
        cache.0.locker.store(process::id(), Relaxed);
        assert!(!gets_a_table());
        cache.0.locker.store(process::id() + 1, Relaxed);
        assert!(gets_a_table());
    }
}
