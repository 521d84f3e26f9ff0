//! The limits on a template's work. No clock is read, so a busy machine refuses nothing that an idle one takes.

use std::cell::Cell;

use super::fault::{Fault, Outcome};
use crate::error::message;
use crate::limits::template as limits;
use crate::{Error, memory};

/// An operation on a string takes a step for this many of its bytes.
const BYTES_A_STEP: usize = 16;

/// Counts the steps and the memory of one chat's rendering.
pub struct Meter {
    steps: Cell<usize>,
    bytes: Cell<usize>,
    max_steps: usize,
    max_bytes: usize,
    /// The most bytes in the output, or in any one value.
    pub(super) max_text: usize,
}

/// `what` follows the words "the chat template".
#[cold]
pub(super) fn over_limit(what: &str, limit: usize, amount: Option<usize>) -> Fault {
    let message = message!("the chat template {what}; pass another as " ["chat_template="] ", or a shorter chat");
    Error::TemplateLimit { limit: limit as u64, amount: amount.map(|amount| amount as u64), message }.into()
}

impl Meter {
    pub fn new(chat_size: usize) -> Self {
        let [max_steps, max_bytes, max_text] = [limits::STEPS, limits::MEMORY, limits::TEXT]
            .map(|(fixed, per_unit)| chat_size.saturating_mul(per_unit).saturating_add(fixed));
        // Positions in a text have 32 bits.
        let max_text = max_text.min(u32::MAX as usize);
        Self { steps: Cell::new(0), bytes: Cell::new(0), max_steps, max_bytes, max_text }
    }

    /// For the few short messages with which a template is tried out. A faulty one must not slow down loading.
    pub fn for_trial() -> Self {
        Self { max_steps: limits::STEPS.0 / 200, ..Self::new(0) }
    }

    /// Starts counting steps anew, for another chat over the same values.
    pub fn restart(&self) {
        self.steps.set(0);
    }

    pub(super) fn steps(&self) -> usize {
        self.steps.get()
    }

    /// Counts steps, and leaves the check to the next [`Meter::spend`].
    #[inline]
    pub(super) fn note(&self, steps: usize) {
        self.steps.set(self.steps.get().wrapping_add(steps));
    }

    #[inline]
    pub(super) fn spend(&self, steps: usize) -> Outcome<()> {
        self.note(steps);
        if self.steps.get() > self.max_steps { Err(self.out_of_steps()) } else { Ok(()) }
    }

    /// Counts the work of reading a text.
    #[inline]
    pub(super) fn read(&self, text: &str) -> Outcome<()> {
        self.spend(1 + text.len() / BYTES_A_STEP)
    }

    #[cold]
    fn out_of_steps(&self) -> Fault {
        over_limit(&format!("is over the limit of {} steps", self.max_steps), self.max_steps, None)
    }

    /// Refuses, before it is built, a value that would be too large.
    #[inline]
    pub(super) fn afford(&self, size: usize) -> Outcome<()> {
        if size > self.max_text { Err(self.too_large(size)) } else { Ok(()) }
    }

    #[cold]
    fn too_large(&self, size: usize) -> Fault {
        over_limit(&format!("builds a text over the limit of {} bytes", self.max_text), self.max_text, Some(size))
    }
}

/// Memory that counts against the limit until this is dropped.
pub(super) struct Charge<'a> {
    pub meter: &'a Meter,
    bytes: usize,
}

impl<'a> Charge<'a> {
    /// For a value on the heap, apart from its buffers.
    #[inline]
    pub fn new(meter: &'a Meter) -> Self {
        let bytes = 128;
        meter.bytes.set(meter.bytes.get() + bytes);
        Self { meter, bytes }
    }

    #[inline]
    pub fn add(&mut self, bytes: usize) -> Outcome<()> {
        let (held, limit) = (self.meter.bytes.get().saturating_add(bytes), self.meter.max_bytes);
        if held > limit {
            return Err(over_limit(&format!("is over the limit of {} MB of memory", limit / 1_000_000), limit, None));
        }
        self.meter.bytes.set(held);
        self.bytes += bytes;
        Ok(())
    }

    /// Makes room for `more` items.
    #[inline]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, more: usize) -> Outcome<()> {
        if items.capacity() - items.len() < more { self.grow(items, more) } else { Ok(()) }
    }

    fn grow<T>(&mut self, items: &mut Vec<T>, more: usize) -> Outcome<()> {
        let capacity = items.len().saturating_add(more).max(2 * items.capacity()).max(4);
        self.add((capacity - items.capacity()).saturating_mul(size_of::<T>()))?;
        Ok(memory::attempt(|| items.try_reserve_exact(capacity - items.len()))?)
    }
}

impl Drop for Charge<'_> {
    #[inline]
    fn drop(&mut self) {
        self.meter.bytes.set(self.meter.bytes.get() - self.bytes);
    }
}

#[cold]
pub(super) fn overflow() -> Fault {
    over_limit("computes a number over the limit of 64 bits", 64, None)
}
