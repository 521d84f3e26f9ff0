//! How much memory caches may take, and how much they hold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static PER_THREAD: AtomicUsize = AtomicUsize::new(32 << 20);
static TOTAL: AtomicUsize = AtomicUsize::new(256 << 20);
static USED: AtomicUsize = AtomicUsize::new(0);
static REVISION: AtomicUsize = AtomicUsize::new(0);

/// In bytes. Either at 0 turns caching off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// For one thread's use of one tokenizer, including the table that it shares with the others.
    pub per_thread: usize,
    /// For the process.
    pub total: usize,
}

pub fn limits() -> Limits {
    Limits { per_thread: PER_THREAD.load(Relaxed), total: TOTAL.load(Relaxed) }
}

/// Each existing cache is emptied before its next use.
pub fn set_limits(limits: Limits) {
    PER_THREAD.store(limits.per_thread, Relaxed);
    TOTAL.store(limits.total, Relaxed);
    REVISION.fetch_add(1, std::sync::atomic::Ordering::Release);
}

/// The bytes that all caches hold.
pub fn usage() -> usize {
    USED.load(Relaxed)
}

/// Changes whenever the limits are set.
#[inline]
pub fn revision() -> usize {
    REVISION.load(std::sync::atomic::Ordering::Acquire)
}

/// One table's part of the total, given back when it is dropped.
#[derive(Default)]
pub struct Claim(usize);

impl Claim {
    /// Grows the claim to `size`, if that fits in the total and in so many `eighths` of a thread's limit.
    pub fn grow(&mut self, size: usize, eighths: usize) -> bool {
        let Limits { per_thread, total } = limits();
        let fits = |used: usize| Some(used + size - self.0).filter(|&used| used <= total);
        let granted = size <= per_thread / 8 * eighths && USED.fetch_update(Relaxed, Relaxed, fits).is_ok();
        self.0 = if granted { size } else { self.0 };
        granted
    }

    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        USED.fetch_sub(self.0, Relaxed);
    }
}
