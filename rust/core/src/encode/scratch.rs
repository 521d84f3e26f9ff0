//! What one thread changes as it encodes, lent from a pool so that a tokenizer itself stays immutable.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::sinks::BatchBuffers;
use crate::Result;
use crate::cache::{self, Cache};
use crate::tables::rewrite::Buffer;

/// After a longer stretch of text than this, the buffers that grew with it are freed.
const KEPT_UNITS: usize = 1 << 19;

pub struct Scratch {
    pub utf8: Vec<u8>,
    pub buffers: Vec<Buffer>,
    pub batch: BatchBuffers,
    /// The longest stretch of text since the scratch was lent.
    pub longest: usize,
    /// Of the limits on caches, when the scratch was made.
    revision: usize,
    keeps_cache: bool,
}

/// A cache line each, so that threads do not slow each other.
#[derive(Default)]
#[repr(align(128))]
struct Slot(Mutex<Option<Box<Scratch>>>);

/// No thread ever waits for a slot. One that was in use during a `fork` is merely lost to the child.
pub struct Pool {
    slots: Box<[Slot]>,
    /// Of the limits on caches.
    revision: AtomicUsize,
    /// Used only if caches last across calls.
    lasting: Cache,
}

pub enum Loan<'a> {
    Pooled(MutexGuard<'a, Option<Box<Scratch>>>),
    /// For a thread beyond the pool's size.
    Own(Option<Box<Scratch>>),
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            slots: (0..256).map(|_| Slot::default()).collect(),
            revision: cache::revision().into(),
            lasting: Cache::default(),
        }
    }
}

impl Pool {
    /// The first free slot, whose buffers are the likeliest to be in the CPU's cache.
    #[inline]
    pub fn lend(&self) -> Loan<'_> {
        let mut free = self.slots.iter().filter_map(|slot| slot.0.try_lock().ok());
        if self.revision.load(Relaxed) != cache::revision() {
            // A slot that no thread needs again would keep its caches, and count against the new limits.
            self.revision.store(cache::revision(), Relaxed);
            free.clone().for_each(|mut scratch| *scratch = None);
            self.lasting.clear();
        }
        free.next().map_or(Loan::Own(None), Loan::Pooled)
    }
}

impl Loan<'_> {
    #[inline]
    fn slot(&mut self) -> &mut Option<Box<Scratch>> {
        match self {
            Self::Pooled(guard) => guard,
            Self::Own(scratch) => scratch,
        }
    }

    /// The scratch, with buffers for `depth` stages.
    #[inline]
    pub fn scratch(&mut self, depth: usize, pool: &Pool) -> Result<&mut Scratch> {
        let slot = self.slot();
        // One that was in use when the limits changed may hold a cache that is no longer wanted.
        slot.take_if(|scratch| scratch.revision != cache::revision());
        match slot {
            Some(scratch) => Ok(scratch),
            empty => Ok(empty.insert(Scratch::new(depth, pool)?)),
        }
    }
}

impl Scratch {
    #[cold]
    #[inline(never)]
    fn new(depth: usize, pool: &Pool) -> Result<Box<Self>> {
        let (revision, keeps_cache) = (cache::revision(), cache::limits().across_calls);
        let batch = BatchBuffers::new(keeps_cache.then(|| pool.lasting.clone()))?;
        let buffers = (0..depth).map(|_| Buffer::default()).collect();
        Ok(Box::new(Self { utf8: Vec::new(), buffers, batch, longest: 0, revision, keeps_cache }))
    }

    #[cold]
    fn shrink(&mut self) {
        (self.utf8, self.longest) = (Vec::new(), 0);
        self.buffers.fill_with(Buffer::default);
        self.batch.shrink();
    }
}

/// The end of a loan is the end of a call.
impl Drop for Loan<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(scratch) = self.slot() {
            scratch.batch.resolver.forget(scratch.keeps_cache);
            if scratch.longest > KEPT_UNITS {
                scratch.shrink();
            }
        }
    }
}
