//! Memory for large tables that are read at random: huge pages and prefetching.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Zeroable;
use memmap2::{MmapMut, MmapRaw};

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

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
    pub fn zeroed(len: usize) -> Result<Self> {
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

/// Makes room for `more` items, or says that memory ran out. A large buffer gets huge pages, which fault far less.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        items.try_reserve(more).map_err(|_| Error::OutOfMemory)?;
        prefer_huge_pages(items.as_ptr().cast(), items.capacity() * size_of::<T>());
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *const u8, size: usize) {
    if size >= HUGE_PAGE {
        // Whole small pages, so that the advice does not split the mapping and stop `realloc` from moving it.
        let before = start.addr() % 4096;
        // SAFETY: this advice changes neither the contents nor the rights of any memory, and a refusal is harmless.
        unsafe { libc::madvise(start.wrapping_sub(before).cast_mut().cast(), size + before, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_start: *const u8, _size: usize) {}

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
