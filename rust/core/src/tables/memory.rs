//! Memory that grows with the input, and so may be refused; and for large tables, huge pages and prefetching.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Zeroable;
use memmap2::{MmapMut, MmapRaw};

use super::allocator::{HUGE_PAGE, prefer_huge_pages};
pub use super::allocator::{attempt, check};
use crate::{Error, Result};

/// A zeroed array straight from the operating system, on huge pages where it is large enough to fill one.
pub struct Pages<T> {
    /// Owns the memory, which is reached only through `items`.
    _map: MmapRaw,
    items: NonNull<[T]>,
}

// SAFETY: the items are owned as a `Box<[T]>` would own them.
unsafe impl<T: Send> Send for Pages<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T: Zeroable> Pages<T> {
    /// An array of `len` items, each of them all zeros.
    pub fn zeroed(len: usize) -> Result<Self> {
        check()?;
        let size = len.checked_mul(size_of::<T>()).ok_or(Error::OutOfMemory)?;
        let alignment = if size >= HUGE_PAGE { HUGE_PAGE } else { align_of::<T>() };
        let map = MmapMut::map_anon(size.saturating_add(alignment)).map_err(|_| Error::OutOfMemory)?;
        let map = MmapRaw::from(map);
        let start = map.as_mut_ptr().wrapping_add(map.as_ptr().align_offset(alignment));
        prefer_huge_pages(start, size);
        let start = NonNull::new(start.cast()).ok_or(Error::OutOfMemory)?;
        Ok(Self { _map: map, items: NonNull::slice_from_raw_parts(start, len) })
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the items are aligned, lie within the mapping, and began as zeros, which is valid for their type.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and the borrow of `self` is exclusive.
        unsafe { self.items.as_mut() }
    }
}

/// Makes room for `more` items, or says that memory ran out.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more { grow(items, more) } else { Ok(()) }
}

#[inline(never)]
fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    attempt(|| items.try_reserve(more))
}

/// Makes room for one more entry.
#[inline]
pub fn reserve_entry<K: Eq + Hash, V>(map: &mut HashMap<K, V, impl BuildHasher>) -> Result<()> {
    if map.len() == map.capacity() { attempt(|| map.try_reserve(1)) } else { Ok(()) }
}

/// Appends an item, or says that memory ran out.
#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1).map(|()| items.push(item))
}

/// Collects the items, or says that memory ran out.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.len())?;
    all.extend(items);
    Ok(all)
}

/// Fails unless the system would give this many more bytes now. It comes before work whose allocations cannot fail
/// softly, such as a library's. The allocator's spare blocks make up for an estimate that is somewhat low.
pub fn expect(bytes: usize) -> Result<()> {
    check()?;
    if bytes < HUGE_PAGE { Ok(()) } else { MmapMut::map_anon(bytes).map(drop).map_err(|_| Error::OutOfMemory) }
}

/// Starts loading `items[index]` into the CPU's cache. The index need not be in bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_address(items.as_ptr().wrapping_add(index));
}

/// As `prefetch`, for any address, valid or not.
#[inline(always)]
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "nothing is read")]
pub fn prefetch_address<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and has no effect that a program can see. Every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags))
    };
}
