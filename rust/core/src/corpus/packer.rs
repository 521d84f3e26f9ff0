//! Runs files or columns through the tokenizer on several threads, into one shard.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, iter, thread};

use super::chats::Chats;
use super::encoded::EncodedRecords;
use super::npy::{UINT16, UINT32};
use super::settings::Settings;
use super::shard::{Failure, Shard, Summary};
use crate::cache::Cache;
use crate::parallel::{in_order, lock};
use crate::records::{BLOCK_BYTES, BLOCK_RECORDS, Reader, Record, RecordBlock, column_text};
use crate::{Encoder, Error, Policy, Result, Tokenizer};

/// How much text beyond ordinary blocks is let in before the threads must finish what they hold.
const OVERSIZE_BYTES: usize = 16 << 20;

/// What a thread makes of a job.
enum Outcome {
    Encoded(EncodedRecords),
    /// A block beside a seam that carries a sum. It waits for its turn, when the block before it is done.
    Waiting(FileJob),
}

struct FileJob {
    input: usize,
    block: RecordBlock,
    /// Whether the seams before and after the block carry a sum.
    carries: [bool; 2],
}

impl FileJob {
    fn encode(&self, encoder: &mut Encoder, settings: &Settings, sum: &Cell<f64>) -> Result<EncodedRecords> {
        let mut batch = EncodedRecords::new(self.input, self.block.size(), self.block.stored_size());
        self.block.records(|record| {
            let [is_carried, carries] = [!record.first && self.carries[0], !record.last && self.carries[1]];
            if !is_carried {
                sum.set(0.0);
            }
            batch.add(encoder, settings, record, (is_carried || carries).then_some(sum))
        })?;
        Ok(batch)
    }
}

/// Writes one shard, from any number of files or columns.
pub struct Packer {
    shard: Shard,
    settings: Settings,
    cache: Cache,
}

impl Packer {
    /// Creates the files of IDs, offsets and records. A shard of chats has a `mask` too, and takes only chats.
    pub fn create(paths: &[PathBuf; 3], mask: Option<&Path>, settings: Settings) -> io::Result<Self> {
        let dtype = if settings.narrow { UINT16 } else { UINT32 };
        Ok(Self { shard: Shard::create(paths, mask, dtype, settings.may_skip)?, settings, cache: Cache::default() })
    }

    /// Adds the records that begin before the offset `until`, from each numbered reader in turn.
    ///
    /// `advance` is told of the bytes of input that were done, and can stop the work with an error.
    pub fn add_files(
        &mut self,
        tokenizer: &Tokenizer,
        readers: Vec<(usize, &mut Reader)>,
        until: u64,
        advance: impl FnMut(u64) -> Result<()>,
    ) -> Result<(), Failure> {
        let (settings, policy, latest_carries) = (self.settings, Policy::default(), &AtomicBool::new(false));
        let seam = &|text: &str| {
            let seam = tokenizer.last_cut(text, &policy)?;
            latest_carries.store(seam.carries_sum, Relaxed);
            Some(seam.at)
        };
        let blocks = readers.into_iter().flat_map(|(input, reader)| {
            iter::from_fn(move || {
                let is_carried = latest_carries.swap(false, Relaxed);
                let block = reader.next_block(until, seam).transpose()?;
                let (size, carries) =
                    (block.as_ref().map_or(0, RecordBlock::size), [is_carried, latest_carries.load(Relaxed)]);
                Some((size, block.map(|block| FileJob { input, block, carries })))
            })
        });
        let work = |encoder: &mut Encoder, job: Result<FileJob>| match job? {
            job if job.carries.contains(&true) => Ok(Outcome::Waiting(job)),
            job => job.encode(encoder, &settings, &Cell::default()).map(Outcome::Encoded),
        };
        self.run(tokenizer, blocks, work, advance)
    }

    /// As [`Self::add_files`], for readers that give each record whole, as the JSON of one chat.
    pub fn add_chats(
        &mut self,
        tokenizer: &Tokenizer,
        chats: &Chats,
        readers: Vec<(usize, &mut Reader)>,
        until: u64,
        advance: impl FnMut(u64) -> Result<()> + Send,
    ) -> Result<(), Failure> {
        let blocks = readers.into_iter().flat_map(|(input, reader)| {
            iter::from_fn(move || {
                let block = reader.next_block(until, &|_| None).transpose()?;
                Some((block.as_ref().map_or(0, RecordBlock::size), (input, block)))
            })
        });
        // A template may take long over one block. Only the calling thread learns of Ctrl-C, and tells the others.
        let (settings, advance, caller) = (self.settings, Mutex::new(advance), thread::current().id());
        let is_stopped = AtomicBool::new(false);
        let advance = |bytes| lock(&advance)(bytes).inspect_err(|_| is_stopped.store(true, Relaxed));
        let work = |encoder: &mut Encoder, (input, block): (usize, Result<RecordBlock>)| {
            let is_caller = thread::current().id() == caller;
            let mut check = || match is_stopped.load(Relaxed) {
                true => Err(Error::Interrupted),
                false if is_caller => advance(0),
                false => Ok(()),
            };
            chats.encode(tokenizer, encoder, &settings, input, &block?, &mut check).map(Outcome::Encoded)
        };
        self.run(tokenizer, blocks, work, advance)
    }

    /// Adds the values of a column, which follow `rows_before` others in their file.
    pub fn add_rows(
        &mut self,
        tokenizer: &Tokenizer,
        input: usize,
        rows_before: u64,
        mut rows: &[Option<&[u8]>],
        advance: impl FnMut(u64) -> Result<()>,
    ) -> Result<(), Failure> {
        let (mut next_row, settings) = (rows_before + 1, self.settings);
        let runs = iter::from_fn(|| {
            let (mut len, mut size) = (0, 0);
            while len < rows.len().min(BLOCK_RECORDS) && size < BLOCK_BYTES {
                size += rows[len].map_or(0, <[u8]>::len);
                len += 1;
            }
            let run = rows.split_off(..len).filter(|run| !run.is_empty())?;
            next_row += len as u64;
            Some((size, (next_row - len as u64, size, run)))
        });
        let work = |encoder: &mut Encoder, (first_row, size, run): (u64, usize, &[Option<&[u8]>])| {
            let mut batch = EncodedRecords::new(input, size, size as u64);
            for (line, &value) in (first_row..).zip(run) {
                let text = column_text(value);
                batch.add(encoder, &settings, Record { text, line, first: true, last: true }, None)?;
            }
            Ok(Outcome::Encoded(batch))
        };
        self.run(tokenizer, runs, work, advance)
    }

    /// Does the jobs, which come with their sizes in memory.
    fn run<Job>(
        &mut self,
        tokenizer: &Tokenizer,
        mut jobs: impl Iterator<Item = (usize, Job)> + Send,
        work: impl Fn(&mut Encoder, Job) -> Result<Outcome> + Sync,
        mut advance: impl FnMut(u64) -> Result<()>,
    ) -> Result<(), Failure> {
        let (settings, sum) = (self.settings, Cell::default());
        let encoder = || tokenizer.encoder().sharing(&self.cache);
        // `in_order` bounds the number of jobs in hand. Rounds bound their size, where records are long.
        loop {
            let (mut oversize, mut failure) = (0, None);
            let round = iter::from_fn(|| {
                let (size, job) = (oversize < OVERSIZE_BYTES).then(|| jobs.next())??;
                oversize += size.saturating_sub(2 * BLOCK_BYTES);
                Some(job)
            });
            let consume = |outcome| {
                let batch = match outcome {
                    Outcome::Encoded(batch) => batch,
                    Outcome::Waiting(job) => job.encode(&mut encoder(), &settings, &sum)?,
                };
                let progress = batch.progress;
                failure = self.shard.append(batch).err();
                if failure.is_some() { Err(Error::Interrupted) } else { advance(progress) }
            };
            let outcome = in_order(round, settings.threads, encoder, &work, consume);
            outcome.map_err(|error| failure.unwrap_or(Failure::Engine(error)))?;
            if oversize < OVERSIZE_BYTES {
                return Ok(());
            }
        }
    }

    /// Completes the files, and waits until they are on disk.
    pub fn finish(self) -> io::Result<Summary> {
        self.shard.finish()
    }
}
