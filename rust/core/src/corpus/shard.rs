//! Appends batches, in order, to the files of a shard.

use std::io;
use std::path::{Path, PathBuf};

use super::encoded::{EncodedRecords, Entry};
use super::npy::{BOOL, Dtype, INT64, Mark, NpyFile};
use crate::records::Fault;

/// Why a shard could not be finished.
#[derive(Debug)]
pub enum Failure {
    /// An input could not be read, memory ran out, or the caller stopped the work.
    Engine(crate::Error),
    /// One of the shard's files could not be written.
    Write(io::Error),
    /// There was one more bad record than may be skipped.
    Record(BadRecord),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

/// A record that gave no document.
#[derive(Debug)]
pub struct BadRecord {
    /// The number that the caller gave to the record's file.
    pub input: usize,
    /// The line or row, counted from 1.
    pub record: u64,
    /// What is wrong with the record.
    pub fault: Fault,
}

/// What a finished shard holds.
#[derive(Debug, Default)]
pub struct Summary {
    /// The number of IDs, with those that frame the documents.
    pub tokens: u64,
    /// The inputs that gave documents, in order, and how many each gave.
    pub sources: Vec<(usize, u64)>,
    /// The input and the number of each record that was left out, and the reason, which quotes nothing of it.
    pub skipped: Vec<(usize, u64, String)>,
    /// How many chats neither begin nor end with a token that marks the place.
    pub unmarked: u64,
    /// The CRC-32 of the files of IDs, offsets, records and, if there is one, the mask.
    pub checksums: Vec<u32>,
}

pub(super) struct Shard {
    ids: NpyFile,
    offsets: NpyFile,
    records: NpyFile,
    /// Only chats have one. They never come in pieces, so it is never rewound.
    mask: Option<NpyFile>,
    /// Where the IDs of a document that comes in pieces begin. A later piece may turn out bad.
    open_document: Option<Mark>,
    may_skip: usize,
    summary: Summary,
}

impl Shard {
    pub fn create(
        [ids, offsets, records]: &[PathBuf; 3],
        mask: Option<&Path>,
        dtype: Dtype,
        may_skip: usize,
    ) -> io::Result<Self> {
        let (ids, records) = (NpyFile::create(ids, dtype)?, NpyFile::create(records, INT64)?);
        let mut offsets = NpyFile::create(offsets, INT64)?;
        offsets.push(0)?;
        let mask = mask.map(|path| NpyFile::create(path, BOOL)).transpose()?;
        Ok(Self { ids, offsets, records, mask, open_document: None, may_skip, summary: Summary::default() })
    }

    pub fn append(&mut self, batch: EncodedRecords) -> Result<(), Failure> {
        let EncodedRecords { input, ids, mask, entries, unmarked, .. } = batch;
        self.mask.as_mut().map_or(Ok(()), |file| file.extend_mask(&mask))?;
        self.summary.unmarked += unmarked;
        let mut rest = &ids[..];
        for Entry { tokens, record, first, last } in entries {
            let own = tokens.map(|len| rest.split_off(..len).unwrap_or_default());
            if !first && self.open_document.is_none() {
                // The rest of a document that was skipped.
                continue;
            }
            match own {
                Ok(own) => {
                    if first && !last {
                        self.open_document = Some(self.ids.mark()?);
                    }
                    self.ids.extend_ids(own)?;
                    if last {
                        self.end_document(input, record)?;
                    }
                }
                Err(fault) => self.skip(input, record, fault)?,
            }
        }
        Ok(())
    }

    fn end_document(&mut self, input: usize, record: u64) -> io::Result<()> {
        self.open_document = None;
        match self.summary.sources.last_mut() {
            Some((latest, documents)) if *latest == input => *documents += 1,
            _ => self.summary.sources.push((input, 1)),
        }
        self.offsets.push(self.ids.len())?;
        self.records.push(record)
    }

    fn skip(&mut self, input: usize, record: u64, fault: Fault) -> Result<(), Failure> {
        if self.summary.skipped.len() == self.may_skip {
            return Err(Failure::Record(BadRecord { input, record, fault }));
        }
        self.summary.skipped.push((input, record, fault.reason()));
        Ok(self.open_document.take().map_or(Ok(()), |start| self.ids.rewind(start))?)
    }

    pub fn finish(self) -> io::Result<Summary> {
        let tokens = self.ids.len();
        let files = [self.ids, self.offsets, self.records].into_iter().chain(self.mask);
        let checksums = files.map(NpyFile::finish).collect::<io::Result<_>>()?;
        Ok(Summary { tokens, checksums, ..self.summary })
    }
}
