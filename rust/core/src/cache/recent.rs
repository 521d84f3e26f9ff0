//! The distinct pieces that one thread has met lately. It is all the cache that a short call needs.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::key::{Key, Seed};
use crate::tables::pieces::{CAPACITY, Pieces};
use crate::{Error, Result};

/// With more pieces than this, the list is full.
const KEPT: usize = 2048;
const SLOTS: usize = 4 * KEPT;

#[derive(Zeroable)]
struct Arrays {
    /// With room for one more batch.
    keys: [Key; KEPT + CAPACITY + 1],
    /// The latest number with each hash. It may be stale, so forgetting need not clear it.
    slots: [u16; SLOTS],
}

/// Gives each distinct piece a number, counting from 0.
pub struct Recent {
    arrays: Box<Arrays>,
    len: usize,
    seed: Seed,
}

impl Recent {
    pub fn new() -> Result<Self> {
        Ok(Self { arrays: bytemuck::try_zeroed_box().map_err(|()| Error::OutOfMemory)?, len: 0, seed: Seed::random() })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len > KEPT
    }

    #[inline]
    pub fn forget(&mut self) {
        self.len = 0;
        self.seed.change();
    }

    /// The piece's number, which is the former length if the piece is new. The list must not be full when a batch
    /// begins.
    #[inline(always)]
    pub fn number(&mut self, pieces: &Pieces, piece: u16) -> usize {
        let (Arrays { keys, slots }, key) = (&mut *self.arrays, Key::of(pieces, piece));
        let slot = &mut slots[self.seed.hash(key) % SLOTS];
        // A stale number leads to the key itself, in the next free place.
        keys[self.len] = key;
        let held = usize::from(*slot).min(self.len);
        let number = select_unpredictable(key.matches(keys[held]), held, self.len);
        *slot = number as u16;
        self.len += usize::from(number == self.len);
        number
    }
}
