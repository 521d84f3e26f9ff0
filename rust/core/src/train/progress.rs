//! Telling the caller how far training is, which is also the caller's chance to stop it.

use std::cell::{Cell, RefCell};

use crate::Result;

/// A phase of training. The phases come in this order, and only Unigram has the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Measured in the units of texts, and in the stored bytes of files.
    Counting,
    /// Measured in merges.
    Merging,
    /// Measured in Unigram's rounds.
    Pruning,
}

/// How far training has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The phase that is running.
    pub stage: Stage,
    /// The work done in this phase, in the phase's own measure.
    pub done: u64,
    /// All the work of this phase, where that is known.
    pub total: Option<u64>,
}

pub struct Watch<'a> {
    progress: Cell<Progress>,
    report: RefCell<&'a mut dyn FnMut(Progress) -> Result<()>>,
}

impl<'a> Watch<'a> {
    pub fn new(progress: Progress, report: &'a mut dyn FnMut(Progress) -> Result<()>) -> Self {
        Self { progress: Cell::new(progress), report: RefCell::new(report) }
    }

    pub fn progress(&self) -> Progress {
        self.progress.get()
    }

    pub fn begin(&self, stage: Stage, total: usize) -> Result<()> {
        self.progress.set(Progress { stage, done: 0, total: Some(total as u64) });
        self.check()
    }

    pub fn advance(&self, amount: u64) -> Result<()> {
        self.progress.update(|progress| Progress { done: progress.done + amount, ..progress });
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        crate::memory::check()?;
        self.report.borrow_mut()(self.progress())
    }

    /// For a loop of tiny steps: checks now and then.
    #[inline(always)]
    pub fn step(&self, index: usize) -> Result<()> {
        if index % 4096 == 4095 { self.check() } else { Ok(()) }
    }

    /// For a loop over pieces, which are tiny steps unless they are long.
    #[inline(always)]
    pub fn piece(&self, index: usize, len: usize) -> Result<()> {
        if len > 1024 { self.check() } else { self.step(index) }
    }
}
