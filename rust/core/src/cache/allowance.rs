//! How much memory caches may take, and how much they hold.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static PER_THREAD: AtomicUsize = AtomicUsize::new(32 << 20);
static TOTAL: AtomicUsize = AtomicUsize::new(256 << 20);
static ACROSS_CALLS: AtomicBool = AtomicBool::new(false);
static USED: AtomicUsize = AtomicUsize::new(0);
static REVISION: AtomicUsize = AtomicUsize::new(0);

/// How much memory caches may take. Sizes are in bytes, and either at 0 turns caching off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// For the table that a thread uses, which it may share with others.
    pub per_thread: usize,
    /// For the process.
    pub total: usize,
    /// Each tokenizer keeps one cache for all its calls, whose time then shows what earlier calls were given.
    pub across_calls: bool,
}

/// The limits that hold now, for all tokenizers of the process.
pub fn limits() -> Limits {
    Limits {
        per_thread: PER_THREAD.load(Relaxed),
        total: TOTAL.load(Relaxed),
        across_calls: ACROSS_CALLS.load(Relaxed),
    }
}

/// Sets the limits for the whole process. Each existing cache is emptied before its next use.
pub fn set_limits(limits: Limits) {
    PER_THREAD.store(limits.per_thread, Relaxed);
    TOTAL.store(limits.total, Relaxed);
    ACROSS_CALLS.store(limits.across_calls, Relaxed);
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
    /// `None` if that would be over a limit.
    pub fn new(size: usize) -> Option<Self> {
        let Limits { per_thread, total, .. } = limits();
        let fits = |used: usize| used.checked_add(size).filter(|&used| used <= total);
        (size <= per_thread && USED.fetch_update(Relaxed, Relaxed, fits).is_ok()).then(|| Self(size))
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
