//! A global allocator that lets a call fail, and not the process, when memory runs out.
//!
//! Rust ends the process when an ordinary allocation is refused, and most of those are in code that we cannot make
//! fallible: the standard library, serde and the regex engines. So some address space is held back, untouched. An
//! allocation that the system refuses draws on these spare blocks, and the next [`check`] stops the call with an error.
//! That covers whatever is small. What grows with the input must still go through [`memory`](super::memory).
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU8};

use crate::{Error, Result};

pub(super) const HUGE_PAGE: usize = 2 << 20;
const BLOCK: Layout = Layout::new::<[u8; 4 << 20]>();
static SPARE: [AtomicPtr<u8>; 8] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

static STATE: AtomicU8 = AtomicU8::new(SETTLED);
/// No spare block is missing, or the program does not use this allocator.
const SETTLED: u8 = 0;
const SHORT: u8 = 1;
/// A block was used up since the last check.
const DRAWN: u8 = 2;

thread_local! {
    static CAN_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// A global allocator with which running out of memory is [`Error::OutOfMemory`], and does not end the process.
pub struct Allocator;

impl Allocator {
    /// Sets the spare blocks aside. A program that installs the allocator calls this once.
    pub fn start() -> Result<()> {
        #[cfg(target_os = "linux")]
        // SAFETY: these calls only read the IDs.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid() as libc::c_long } {
            grow_stack();
        }
        refill()
    }
}

/// The main thread's stack grows on demand, and where memory has run out that is a segmentation fault. It never
/// shrinks, so it is grown now to more than any call needs.
#[cfg(target_os = "linux")]
#[inline(never)]
fn grow_stack() {
    std::hint::black_box(&mut std::mem::MaybeUninit::<[u8; 512 << 10]>::uninit());
}

/// Fails if memory has run out and has not come back. Long work calls it between steps. It costs one load.
#[inline]
pub fn check() -> Result<()> {
    if STATE.load(Relaxed) == SETTLED { Ok(()) } else { refill() }
}

/// Later calls may go on with fewer blocks, since `malloc` does not return to the system all that a failed call frees.
#[cold]
fn refill() -> Result<()> {
    let was_drawn = STATE.swap(SETTLED, Relaxed) == DRAWN;
    let fill = |slot: &&AtomicPtr<u8>| {
        if !slot.load(Relaxed).is_null() {
            return true;
        }
        // SAFETY: the size is not zero.
        let block = unsafe { Backing.alloc_zeroed(BLOCK) };
        if !block.is_null() && slot.compare_exchange(ptr::null_mut(), block, AcqRel, Relaxed).is_err() {
            // SAFETY: another thread filled the slot first, so the block is still ours.
            unsafe { Backing.dealloc(block, BLOCK) };
        }
        !block.is_null()
    };
    let held = SPARE.iter().filter(fill).count();
    if held == SPARE.len() {
        return Ok(());
    }
    STATE.fetch_max(SHORT, Relaxed);
    if was_drawn || held == 0 { Err(Error::OutOfMemory) } else { Ok(()) }
}

/// Runs a `try_reserve`, which must leave the spare blocks to the allocations that have no way to fail.
pub fn attempt<E>(try_reserve: impl FnOnce() -> Result<(), E>) -> Result<()> {
    check()?;
    CAN_FAIL.set(true);
    let result = try_reserve();
    CAN_FAIL.set(false);
    result.map_err(|_| Error::OutOfMemory)
}

#[inline(always)]
fn or_draw(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let address = allocate();
    if address.is_null() { draw(&allocate) } else { address }
}

/// Frees spare blocks until `allocate` succeeds.
#[cold]
fn draw(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    if CAN_FAIL.get() {
        return ptr::null_mut();
    }
    for slot in &SPARE {
        let block = slot.swap(ptr::null_mut(), AcqRel);
        if !block.is_null() {
            // SAFETY: the slot owned the block, and the swap gave it to this thread alone.
            unsafe { Backing.dealloc(block, BLOCK) };
        }
        STATE.store(DRAWN, Relaxed);
        // Even after an empty slot, since another thread may just have freed its block.
        let address = allocate();
        if !address.is_null() {
            return address;
        }
    }
    ptr::null_mut()
}

// SAFETY: each call goes to `Backing` under the caller's own promises. A call that failed changed nothing, and so may
// be repeated.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_draw(|| unsafe { Backing.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_draw(|| unsafe { Backing.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_draw(|| unsafe { Backing.realloc(address, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { Backing.dealloc(address, layout) }
    }
}

/// Only for a mapping of our own, since the advice lasts as long as the mapping does.
#[cfg(target_os = "linux")]
pub(super) fn prefer_huge_pages(start: *mut u8, size: usize) {
    if size >= HUGE_PAGE {
        // SAFETY: this advice changes neither the contents nor the rights of any memory, and a refusal is harmless.
        unsafe { libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prefer_huge_pages(_start: *mut u8, _size: usize) {}

#[cfg(not(target_os = "linux"))]
use System as Backing;
#[cfg(target_os = "linux")]
use mapped::Backing;

#[cfg(target_os = "linux")]
mod mapped {
    use super::{GlobalAlloc, HUGE_PAGE, Layout, System, prefer_huge_pages, ptr};

    /// `malloc`, but a large buffer is a mapping of its own, on huge pages, which fault far less. The advice for
    /// those ends with the mapping. On `malloc`'s memory it would pass to whatever the program keeps there next.
    pub struct Backing;

    #[inline]
    fn is_large(size: usize, layout: Layout) -> bool {
        size >= HUGE_PAGE && layout.align() <= 4096
    }

    fn or_null(address: *mut libc::c_void) -> *mut u8 {
        if address == libc::MAP_FAILED { ptr::null_mut() } else { address.cast() }
    }

    fn map(size: usize) -> *mut u8 {
        let (rights, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping, wherever the system has room, touches no memory that is in use.
        or_null(unsafe { libc::mmap(ptr::null_mut(), size, rights, kind, -1, 0) })
    }

    fn map_huge(size: usize) -> *mut u8 {
        let address = map(size);
        if !address.is_null() {
            prefer_huge_pages(address, size);
        }
        address
    }

    // SAFETY: a mapping is zeroed, and aligned to at least 4096 bytes. The layout that comes back with an address says
    // whether it was mapped or came from `System`.
    unsafe impl GlobalAlloc for Backing {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the caller's promises are those that `System` needs.
            if is_large(layout.size(), layout) { map_huge(layout.size()) } else { unsafe { System.alloc(layout) } }
        }

        /// Zeroed tables are often filled only here and there, which on huge pages would make them all resident.
        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as in `alloc`.
            if is_large(layout.size(), layout) { map(layout.size()) } else { unsafe { System.alloc_zeroed(layout) } }
        }

        #[inline]
        unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: `address` is a live allocation of `layout`, and the caller promises that `size` makes a layout.
            unsafe {
                match (is_large(layout.size(), layout), is_large(size, layout)) {
                    (false, false) => System.realloc(address, layout, size),
                    (true, true) => or_null(libc::mremap(address.cast(), layout.size(), size, libc::MREMAP_MAYMOVE)),
                    _ => {
                        let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                        if !moved.is_null() {
                            moved.copy_from_nonoverlapping(address, size.min(layout.size()));
                            self.dealloc(address, layout);
                        }
                        moved
                    }
                }
            }
        }

        #[inline]
        unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
            // SAFETY: `address` is a live allocation of `layout`.
            unsafe {
                match is_large(layout.size(), layout) {
                    true => _ = libc::munmap(address.cast(), layout.size()),
                    false => System.dealloc(address, layout),
                }
            }
        }
    }
}
