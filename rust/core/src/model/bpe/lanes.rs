//! Merging many short stretches in step, so that one's wait for memory is the others' time to work.

use fearless_simd::{prelude::*, u32x8};

use super::pairs::{EDGE, NO_KEY, POSITION_BITS, Probe, Reader, Symbol};

const SLOTS: usize = 1 << POSITION_BITS;
/// Symbols in a lane. The last slot holds the edge, which is the neighbour on both sides.
pub const WIDTH: usize = SLOTS - 1;
pub const LANES: usize = 128;

/// A symbol stays in the slot where it starts. Its key says what it would become with the next one, and where.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lane {
    keys: [u32; SLOTS],
    symbols: [Symbol; SLOTS],
    /// A bit for each slot that still holds a symbol.
    alive: u32,
}

/// One lane's merge, between its choice and the lookup of the two pairs that it made.
#[derive(Clone, Copy, Default)]
struct PendingMerge {
    lane: u8,
    before: u8,
    key: u32,
    probes: [Probe; 2],
}

pub struct Lanes {
    lanes: [Lane; LANES],
    steps: [PendingMerge; LANES],
}

impl Default for Lanes {
    fn default() -> Self {
        Self { lanes: [Lane { keys: [0; _], symbols: [0; _], alive: 0 }; _], steps: [PendingMerge::default(); _] }
    }
}

impl Lanes {
    /// Loads the first `len` symbols, and their pairs' keys. Both slices must reach [`WIDTH`] further.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, lane: usize, symbols: &[Symbol], keys: &[u32], len: usize) {
        self.steps[lane].lane = lane as u8;
        let lane = &mut self.lanes[lane];
        lane.symbols.copy_from_slice(&symbols[..SLOTS]);
        lane.symbols[WIDTH] = EDGE;
        lane.alive = ((1 << len) - 1) | 1 << WIDTH;
        let mut positions = u32x8::load_array(simd, std::array::from_fn(|slot| slot as u32));
        for (from, to) in keys[..SLOTS].as_chunks::<8>().0.iter().zip(lane.keys.as_chunks_mut::<8>().0) {
            let has_next = (positions + 1).simd_lt(len as u32);
            has_next.select(u32x8::load_array_ref(simd, from) | positions, u32x8::splat(simd, NO_KEY)).store_array(to);
            positions += 8;
        }
    }

    /// Merges the first `count` lanes to the end. No loop here branches on what a lane holds.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, pairs: Reader, mut count: usize) {
        let Self { lanes, steps } = self;
        while count > 0 {
            let mut kept = 0;
            for index in 0..count {
                let lane = steps[index % LANES].lane;
                let key = lanes[usize::from(lane) % LANES].least_key(simd);
                (steps[kept % LANES].lane, steps[kept % LANES].key) = (lane, key);
                kept += usize::from(key != NO_KEY);
            }
            count = kept;
            for step in &mut steps[..count] {
                lanes[usize::from(step.lane) % LANES].merge(step);
                pairs.prefetch(step.probes[0]);
                pairs.prefetch(step.probes[1]);
            }
            for step in &steps[..count] {
                let keys = &mut lanes[usize::from(step.lane) % LANES].keys;
                let (before, at) = (usize::from(step.before) % SLOTS, step.key as usize % SLOTS);
                keys[before] = pairs.key(simd, step.probes[0]) | before as u32;
                keys[at] = pairs.key(simd, step.probes[1]) | at as u32;
            }
        }
    }

    /// The symbols that are left in a lane, each with its position.
    #[inline(always)]
    pub fn symbols(&self, lane: usize) -> impl ExactSizeIterator<Item = (usize, Symbol)> {
        let lane = &self.lanes[lane];
        let mut alive = lane.alive ^ 1 << WIDTH;
        (0..alive.count_ones()).map(move |_| {
            let slot = alive.trailing_zeros() as usize % SLOTS;
            alive &= alive.wrapping_sub(1);
            (slot, lane.symbols[slot])
        })
    }
}

impl Lane {
    #[inline(always)]
    fn least_key<S: Simd>(&self, simd: S) -> u32 {
        let eights = self.keys.as_chunks::<8>().0;
        let load = |index: usize| u32x8::load_array_ref(simd, &eights[index]);
        load(0).min(load(1)).min(load(2).min(load(3))).reduce_min()
    }

    #[inline(always)]
    fn merge(&mut self, step: &mut PendingMerge) {
        let (at, merged) = (step.key as usize % SLOTS, step.key >> POSITION_BITS);
        let later = self.alive & !1 << at;
        let right = later.trailing_zeros() as usize % SLOTS;
        let after = (later & later.wrapping_sub(1)).trailing_zeros() as usize % SLOTS;
        // With nothing before it, this wraps round to the edge.
        let before = WIDTH.wrapping_sub((self.alive & !(!0 << at)).leading_zeros() as usize) % SLOTS;
        self.alive ^= 1 << right;
        self.symbols[at] = merged;
        self.keys[right] = NO_KEY;
        step.before = before as u8;
        step.probes = [Probe::new(self.symbols[before], merged), Probe::new(merged, self.symbols[after])];
    }
}
