//! Runs files or columns through the tokenizer on several threads, into one shard.

use std::path::PathBuf;
use std::{io, iter};

use super::Failure;
use super::batch::Batch;
use super::npy::{UINT16, UINT32};
use super::shard::{Shard, Summary};
use crate::parallel::in_order;
use crate::records::{BLOCK_BYTES, BLOCK_RECORDS, Block, RECORD_BYTES, Reader, Record, utf8};
use crate::{Encoder, Error, Result, Tokenizer};

/// How much text beyond ordinary blocks is let in before the threads must finish what they hold.
const OVERSIZE_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// IDs to put before and after each document.
    pub bos: Option<u32>,
    pub eos: Option<u32>,
    /// Whether IDs take 16 bits. The caller has made sure that they fit.
    pub narrow: bool,
    /// How many bad records are listed and left out before one stops the work.
    pub may_skip: usize,
    pub threads: usize,
}

pub struct Packer {
    shard: Shard,
    settings: Settings,
}

impl Packer {
    /// Creates the files of IDs, offsets and records.
    pub fn create(paths: &[PathBuf; 3], settings: Settings) -> io::Result<Self> {
        let dtype = if settings.narrow { UINT16 } else { UINT32 };
        Ok(Self { shard: Shard::create(paths, dtype, settings.may_skip)?, settings })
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
        let (seam, settings) = (&|text: &str| tokenizer.last_seam(text.into(), 0..text.len()), self.settings);
        let blocks = readers.into_iter().flat_map(|(input, reader)| {
            iter::from_fn(move || reader.next_block(until, seam).transpose())
                .map(move |block| (block.as_ref().map_or(0, Block::size), (input, block)))
        });
        let work = |encoder: &mut Encoder, (input, block): (usize, Result<Block>)| {
            let block = block?;
            let mut batch = Batch::new(input, block.size(), block.stored_size());
            block.records(|record| batch.add(encoder, &settings, record))?;
            Ok(batch)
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
            let mut batch = Batch::new(input, size, size as u64);
            for (line, &value) in (first_row..).zip(run) {
                let text = row_text(value).map_err(Into::into);
                batch.add(encoder, &settings, Record { text, line, first: true, last: true })?;
            }
            Ok(batch)
        };
        self.run(tokenizer, runs, work, advance)
    }

    /// Does the jobs, which come with their sizes in memory.
    fn run<Job>(
        &mut self,
        tokenizer: &Tokenizer,
        mut jobs: impl Iterator<Item = (usize, Job)> + Send,
        work: impl Fn(&mut Encoder, Job) -> Result<Batch> + Sync,
        mut advance: impl FnMut(u64) -> Result<()>,
    ) -> Result<(), Failure> {
        // `in_order` bounds the number of jobs in hand. Rounds bound their size, where records are long.
        loop {
            let (mut oversize, mut failure) = (0, None);
            let round = iter::from_fn(|| {
                let (size, job) = (oversize < OVERSIZE_BYTES).then(|| jobs.next())??;
                oversize += size.saturating_sub(2 * BLOCK_BYTES);
                Some(job)
            });
            let consume = |batch: Batch| {
                let progress = batch.progress;
                failure = self.shard.append(batch).err();
                if failure.is_some() { Err(Error::Interrupted) } else { advance(progress) }
            };
            let outcome = in_order(round, self.settings.threads, || tokenizer.encoder(), &work, consume);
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

fn row_text(value: Option<&[u8]>) -> Result<&str, String> {
    let value = value.ok_or("the value is null")?;
    if value.len() > RECORD_BYTES {
        return Err(format!("the value is longer than the limit of {} MiB; split it", RECORD_BYTES >> 20));
    }
    Ok(utf8(value).ok_or("the value is not UTF-8")?)
}
