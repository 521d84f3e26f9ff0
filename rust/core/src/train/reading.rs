//! Spreading texts and files over threads, in jobs of a size that keeps memory small and interrupts quick.

use std::iter;
use std::sync::Mutex;

use super::counts::{Counts, SharedCounts};
use super::cutter::{Cutter, Scratch};
use super::options::Options;
use super::progress::Watch;
use crate::parallel::lock;
use crate::records::{Reader, RecordBlock};
use crate::tables::classes;
use crate::{Result, Text, parallel};

/// The size of a job, in the units of its texts. A longer text is cut.
const STRETCH: usize = 256 << 10;
/// What a text costs apart from its length, so that a job of empty texts ends too.
const TEXT_COST: usize = 16;

pub struct PieceCounter {
    cutter: Cutter,
    counts: SharedCounts,
    /// Kept from job to job, and from call to call.
    idle: Mutex<Vec<Scratch>>,
    threads: usize,
}

impl PieceCounter {
    pub fn new(options: &Options) -> Result<Self> {
        let (counts, idle) = Default::default();
        Ok(Self { cutter: Cutter::new(options)?, counts, idle, threads: options.threads })
    }

    /// Calls `done` with the length of each job.
    pub fn add_texts(&self, texts: &[Text], mut done: impl FnMut(u64) -> Result<()>) -> Result<()> {
        let mut stretches = texts.iter().flat_map(|&text| stretches(text));
        let jobs = iter::from_fn(|| {
            let (mut job, mut len) = (Vec::new(), 0);
            while len + job.len() * TEXT_COST < STRETCH
                && let Some(stretch) = stretches.next()
            {
                len += stretch.0.len();
                job.push(stretch);
            }
            (!job.is_empty()).then_some((job, len as u64))
        });
        let work = |(): &mut (), (job, len): (Vec<_>, u64)| {
            self.with_scratch(|scratch| {
                job.into_iter()
                    .try_for_each(|(text, continued)| self.cutter.count(text, continued, scratch, &self.counts))
            })?;
            Ok(len)
        };
        // Small parts are not worth a thread.
        let size: usize = texts.iter().map(|text| text.len() + TEXT_COST).sum();
        parallel::in_order(jobs, self.threads.min(size.div_ceil(STRETCH)), || (), work, &mut done)?;
        self.counts.check_size()
    }

    pub fn add_files(&self, readers: Vec<&mut Reader>, watch: &Watch) -> Result<()> {
        let seam = &|text: &str| Some(last_cut(text.into()));
        let blocks = readers.into_iter().flat_map(|reader| reader.blocks(seam));
        let work = |(): &mut (), block: Result<RecordBlock>| {
            let block = block?;
            let stored = block.stored_size();
            if block.size() > 16 * STRETCH {
                return Ok((stored, Some(block)));
            }
            self.with_scratch(|scratch| {
                block.texts(|text, is_continued| {
                    stretches(text.into()).try_for_each(|(text, continued)| {
                        self.cutter.count(text, continued || is_continued, scratch, &self.counts)
                    })
                })
            })?;
            Ok((stored, None))
        };
        parallel::in_order(blocks, self.threads, Default::default, work, |(stored, huge)| {
            // A huge line of JSON is shared out from this thread, which is the one that notices an interrupt.
            if let Some(block) = huge {
                block.texts(|text, _| self.add_texts(&[text.into()], |_| watch.check()))?;
            }
            self.counts.check_size()?;
            watch.advance(stored)
        })
    }

    fn with_scratch(&self, work: impl FnOnce(&mut Scratch) -> Result<()>) -> Result<()> {
        let idle = lock(&self.idle).pop();
        let mut scratch = idle.unwrap_or_default();
        let result = work(&mut scratch);
        lock(&self.idle).push(scratch);
        result
    }

    pub fn finish(self, watch: &Watch) -> Result<Counts> {
        for scratch in lock(&self.idle).drain(..) {
            scratch.tally.finish(&self.counts)?;
            watch.check()?;
        }
        self.counts.finish()
    }
}

/// The stretches of a text, and whether each continues it.
fn stretches(text: Text) -> impl Iterator<Item = (Text, bool)> {
    let mut start = 0;
    iter::from_fn(move || {
        let end = match text.len() - start {
            ..=STRETCH => text.len(),
            _ => start + last_cut(text.slice(start..text.char_start(start + STRETCH))),
        };
        let stretch = (text.slice(start..end), start > 0);
        start = end;
        (!stretch.0.is_empty()).then_some(stretch)
    })
}

/// The last place between a letter and a space or newline, where every model and named pattern ends a piece anyway.
/// Without one it is the end, and one piece in a whole stretch may be counted as two.
fn last_cut(text: Text) -> usize {
    let is_letter = |at| classes::is_letter(classes::table()[text.char_at(text.char_start(at)).0 as usize]);
    (1..text.len()).rfind(|&at| matches!(text.unit(at), 0x20 | 0x0A) && is_letter(at - 1)).unwrap_or(text.len())
}
