//! Many texts, or one long one, on several threads.

use std::ops::Range;

use super::encoder::{Compiled, Encoder, STRETCH};
use crate::cache::Cache;
use crate::tables::memory;
use crate::{Input, Policy, Result, Rows, Text, parallel};

/// With less text than this, a second thread costs more than it saves.
const PARALLEL_UNITS: usize = 1 << 17;
/// What one more text costs, as units of text.
const UNITS_PER_TEXT: usize = 32;
/// Enough jobs to keep a thread busy while another enlarges the cache.
const LEAD: usize = 32;

/// The IDs of some stretch of a batch.
#[derive(Default)]
pub struct IdBlock {
    /// The IDs of consecutive texts, end to end.
    pub ids: Vec<u32>,
    /// Where in `ids` each text ends. The IDs after the last end belong to a text that the next block continues.
    pub ends: Vec<usize>,
}

/// Whole texts, but for the start of the first and the end of the last.
struct Job {
    texts: Range<usize>,
    start: usize,
    end: usize,
}

impl Job {
    /// Each stretch, and whether it ends its text.
    fn inputs<'t>(&self, texts: &[Text<'t>]) -> impl Iterator<Item = (Input<'t>, bool)> {
        self.texts.clone().map(|index| {
            let start = if index == self.texts.start { self.start } else { 0 };
            let end = if index + 1 == self.texts.end { self.end } else { texts[index].len() };
            (Input::from(texts[index]).slice(start..end), end == texts[index].len())
        })
    }
}

fn jobs(compiled: &Compiled, texts: &[Text], policy: &Policy) -> impl Iterator<Item = Job> {
    let (mut index, mut position) = (0, 0);
    std::iter::from_fn(move || {
        let (mut job, mut size) = (Job { texts: index..index, start: position, end: 0 }, 0);
        while size < STRETCH
            && let Some(&text) = texts.get(index)
        {
            let seam = compiled.stretch_end(text.into(), policy, position, false);
            (job.texts.end, job.end) = (index + 1, seam.map_or(text.len(), |seam| seam.at));
            size += job.end - position + UNITS_PER_TEXT;
            (index, position) = if job.end == text.len() { (index + 1, 0) } else { (index, job.end) };
        }
        (size > 0).then_some(job)
    })
}

fn each_job<T: Send>(
    compiled: &Compiled,
    (texts, policy, threads): (&[Text], &Policy, usize),
    work: impl Fn(&mut Encoder, Job) -> Result<T> + Sync,
    consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let size: usize = texts.iter().map(|text| text.len() + UNITS_PER_TEXT).sum();
    let threads = threads.min(1 + size / PARALLEL_UNITS);
    let threads = if threads > 1 { threads.min(parallel::cores()) } else { 1 };
    let cache = Cache::for_bytes(size);
    let encoder = || if size < PARALLEL_UNITS { compiled.encoder() } else { compiled.encoder().sharing(&cache) };
    parallel::in_order_with_lead(LEAD, jobs(compiled, texts, policy), threads, encoder, work, consume)
}

pub fn encode_blocks(
    compiled: &Compiled,
    texts: &[Text],
    policy: &Policy,
    threads: usize,
    consume: impl FnMut(IdBlock) -> Result<()>,
) -> Result<()> {
    let work = |encoder: &mut Encoder, job: Job| {
        let mut block = IdBlock { ids: Vec::with_capacity(STRETCH / 2), ends: Vec::new() };
        for (input, is_last) in job.inputs(texts) {
            encoder.encode(input, policy, &mut block.ids)?;
            block.ends.extend(is_last.then_some(block.ids.len()));
        }
        Ok(block)
    };
    each_job(compiled, (texts, policy, threads), work, consume)
}

pub fn encode_batch(
    compiled: &Compiled,
    texts: &[Text],
    policy: &Policy,
    threads: usize,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Rows<u32>> {
    let mut rows = Rows::default();
    rows.reserve(texts.len(), texts.iter().map(|text| text.len() / 3).sum())?;
    encode_blocks(compiled, texts, policy, threads, |block| {
        memory::reserve(&mut rows.items, block.ids.len())?;
        let mut start = 0;
        for end in block.ends {
            rows.push(&block.ids[start..end]);
            start = end;
        }
        rows.items.extend(&block.ids[start..]);
        check()
    })?;
    Ok(rows)
}

pub fn count_batch(
    compiled: &Compiled,
    texts: &[Text],
    threads: usize,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<usize>> {
    let (policy, mut counts) = (Policy::default(), memory::collect(texts.iter().map(|_| 0))?);
    let work = |encoder: &mut Encoder, job: Job| {
        let counts: Result<Vec<_>> = job.inputs(texts).map(|(input, _)| encoder.count(input, &policy)).collect();
        Ok((job.texts, counts?))
    };
    each_job(compiled, (texts, &policy, threads), work, |(indices, more)| {
        counts[indices].iter_mut().zip(more).for_each(|(count, more)| *count += more);
        check()
    })?;
    Ok(counts)
}
