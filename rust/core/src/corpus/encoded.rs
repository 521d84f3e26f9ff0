//! The IDs of a run of records: one job's result.

use std::cell::Cell;

use super::Settings;
use crate::records::{BLOCK_BYTES, Fault, Record};
use crate::{Encoder, Error, Input, Policy, Result};

const REFUSED: &str = "the tokenizer refuses the text; encode it to see why";

/// What became of a record.
pub(super) struct Entry {
    /// How many IDs it has in the batch, or what is wrong with it.
    pub tokens: Result<usize, Fault>,
    pub record: u64,
    pub first: bool,
    pub last: bool,
}

pub(super) struct EncodedRecords {
    /// The number of the file that the records are from.
    pub input: usize,
    pub ids: Vec<u32>,
    /// For chats, whether the assistant wrote each of the IDs. Otherwise it is empty.
    pub mask: Vec<bool>,
    pub entries: Vec<Entry>,
    /// How many of the chats neither begin nor end with a token that marks the place.
    pub unmarked: u64,
    /// The bytes of input that this batch accounts for.
    pub progress: u64,
    ordinary: Policy,
}

impl EncodedRecords {
    pub fn new(input: usize, size: usize, progress: u64) -> Self {
        Self {
            input,
            ids: Vec::with_capacity(size.min(BLOCK_BYTES) / 2),
            mask: Vec::new(),
            entries: Vec::new(),
            unmarked: 0,
            progress,
            ordinary: Policy::default(),
        }
    }

    /// `sum` is for a record beside a seam that carries one.
    pub fn add(
        &mut self,
        encoder: &mut Encoder,
        settings: &Settings,
        record: Record,
        sum: Option<&Cell<f64>>,
    ) -> Result<()> {
        let (Record { text, line, first, last }, start) = (record, self.ids.len());
        self.ids.extend(settings.bos.filter(|_| first));
        let encoded = text.map(|text| encoder.encode(Input::part(text, !first, sum), &self.ordinary, &mut self.ids));
        self.ids.extend(settings.eos.filter(|_| last));
        let tokens = match encoded {
            Ok(Ok(())) => Ok(self.ids.len() - start),
            // The encoder's message may quote the text.
            Ok(Err(error @ (Error::Argument(_) | Error::Invalid(_) | Error::Limit { .. }))) => {
                Err(Fault::quoting(REFUSED, error))
            }
            Ok(Err(error)) => return Err(error),
            Err(fault) => Err(fault),
        };
        if tokens.is_err() {
            self.ids.truncate(start);
        }
        self.entries.push(Entry { tokens, record: line, first, last });
        Ok(())
    }
}
