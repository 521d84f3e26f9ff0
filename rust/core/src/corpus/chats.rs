//! Chats as the documents of a shard.

use foldhash::HashSet;

use super::Settings;
use super::encoded::{EncodedRecords, Entry};
use crate::chat::{Check, DatasetReader, Prepared, is_blank};
use crate::records::{Record, RecordBlock};
use crate::{Encoder, Result, Tokenizer, memory};

/// How records become chats, for any number of shards.
pub struct Chats {
    /// Reads and renders each record.
    pub reader: DatasetReader,
    /// The tokens that no message can spell, and so can mark where a chat begins or ends.
    controls: HashSet<u32>,
}

impl Chats {
    /// `reader` has formats that were made for this tokenizer.
    pub fn new(tokenizer: &Tokenizer, reader: DatasetReader) -> Self {
        let spec = tokenizer.spec();
        let controls = spec.added.iter().filter(|token| spec.is_control(token)).map(|token| token.id);
        Self { reader, controls: controls.collect() }
    }

    pub(super) fn encode(
        &self,
        tokenizer: &Tokenizer,
        encoder: &mut Encoder,
        settings: &Settings,
        input: usize,
        block: &RecordBlock,
        check: Check,
    ) -> Result<EncodedRecords> {
        let (mut batch, mut faults) = (EncodedRecords::new(input, block.size(), block.stored_size()), 0);
        block.records(|Record { text, line, .. }| {
            // The run ends at one of the records so far, so the rest would be work for nothing.
            if faults > settings.may_skip {
                return Ok(());
            }
            let tokens = match text
                .map_or_else(|fault| Ok(Err(fault)), |json| self.reader.prepare(tokenizer, encoder, json, check))?
            {
                Ok(chat) => Ok(self.add(&mut batch, &chat, tokenizer, settings)?),
                Err(fault) => Err(fault),
            };
            faults += usize::from(tokens.is_err());
            batch.entries.push(Entry { tokens, record: line, first: true, last: true });
            Ok(())
        })?;
        Ok(batch)
    }

    /// Appends a chat, with the start and end tokens that its template has not written. Gives the number of IDs.
    fn add(
        &self,
        batch: &mut EncodedRecords,
        chat: &Prepared,
        tokenizer: &Tokenizer,
        settings: &Settings,
    ) -> Result<usize> {
        let (Prepared { ids, assistant_mask, .. }, decoder) = (chat, tokenizer.decoder()?);
        // Many templates write a line break after the last token of a turn.
        let last = ids.iter().rposition(|&id| !is_blank(decoder, id)).unwrap_or(ids.len() - 1);
        let bos = settings.bos.filter(|&bos| ids[0] != bos);
        let eos = settings.eos.filter(|eos| !ids[last..].contains(eos));
        let [is_opened, is_closed] = [0, last].map(|at| self.controls.contains(&ids[at]));
        // Where the template does not close the last answer, the end token is how the model learns to stop.
        let is_eos_trained = assistant_mask[last] && !is_closed;
        let len = ids.len() + bos.iter().len() + eos.iter().len();
        memory::reserve(&mut batch.ids, len).and(memory::reserve(&mut batch.mask, len))?;
        batch.ids.extend(bos.iter().chain(ids).chain(&eos));
        batch.mask.extend(bos.map(|_| false).iter().chain(assistant_mask).chain(&eos.map(|_| is_eos_trained)));
        batch.unmarked += u64::from(!is_opened && !is_closed && settings.bos.or(settings.eos).is_none());
        Ok(len)
    }
}
