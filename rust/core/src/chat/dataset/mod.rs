//! Chats as data sets for fine-tuning store them: from one record's JSON to its IDs and its mask.
//!
//! [`record`] finds the chat among a record's fields, [`sharegpt`] respells that format's messages, and [`weights`]
//! follows what a message says about being trained on. The rest is [`Format::prepare`]'s work.

mod record;
mod sharegpt;
mod weights;

use std::sync::Arc;

use chrono::NaiveDate;
use record::Record;

use super::json::JsonReader;
use super::{Chat, Check, Data, Format, Prepared, Tool};
use crate::error::{argument, invalid, message};
use crate::records::Fault;
use crate::{Encoder, Error, Result, Tokenizer};

// What a list of skipped records says. The errors themselves may quote a chat.
const MISSHAPEN: &str = "the record does not hold a chat in a form that is read; pack it without skipping to see why";
const REFUSED: &str = "the chat template or the tokenizer refuses the chat; give it to prepare_chat to see why";

/// What holds for all records of a data set.
#[derive(Debug, Clone, Default)]
pub struct DatasetOptions {
    /// The field that holds the messages. By default it is `messages` or `conversations`.
    pub field: Option<String>,
    /// A JSON object of variables for the format. A record's own take their place.
    pub variables: Option<String>,
    /// Whether a template may drop a part of a chat.
    pub allows_loss: bool,
    /// The day that a template takes for today, as in 2025-01-31.
    pub date: Option<String>,
}

/// Prepares records for training.
pub struct DatasetReader {
    /// For chats without tools, and for those with.
    formats: [Arc<Format>; 2],
    field: Option<String>,
    /// All fields of a record that are looked at.
    fields: Vec<String>,
    /// The settings that each chat starts from. It has no messages.
    blank: Chat,
}

impl DatasetReader {
    /// The first format is for chats without tools, and the second for those with.
    pub fn new(formats: [Arc<Format>; 2], options: DatasetOptions) -> Result<Self> {
        let read_date = |date: &String| date.parse::<NaiveDate>().map_err(|_| argument!(["date"] " is no day"));
        let variables = JsonReader::default().unquoted(options.variables.map_or(Data::Null, Data::Text))?;
        let blank = Chat {
            variables: record::named(variables).collect(),
            allows_loss: options.allows_loss,
            date: options.date.as_ref().map(read_date).transpose()?,
            ..Chat::new(Vec::new())
        };
        let variables = formats.iter().flat_map(|format| format.variables());
        let fields = record::fields(options.field.as_deref(), variables);
        Ok(Self { formats, field: options.field, fields, blank })
    }

    /// The name under which a record's field is looked at. `None` for one that has no bearing on the chat.
    pub fn name_of(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|field| field.eq_ignore_ascii_case(key)).map(String::as_str)
    }

    /// The chat of a record, or what is wrong with it. The outer error is one that ends all work, such as Ctrl-C.
    pub fn prepare(
        &self,
        tokenizer: &Tokenizer,
        encoder: &mut Encoder,
        json: &str,
        check: Check,
    ) -> Result<Result<Prepared, Fault>> {
        let mut reader = JsonReader::default();
        let fields = match reader.fields(json, |key| self.name_of(key)) {
            Ok(fields) => fields,
            Err(error) => return blame(None, error),
        };
        let (format, chat, untrained) = match self.chat(fields, &mut reader) {
            Ok(read) => read,
            Err(error) => return blame(Some(MISSHAPEN), error),
        };
        let mut prepared = match format.prepare_with(tokenizer, encoder, &chat, check) {
            Ok(prepared) => prepared,
            Err(error) => return blame(Some(REFUSED), error),
        };
        if let Err(error) = weights::unmask(&mut prepared, &chat, &untrained) {
            return blame(None, error);
        }
        // The mean loss over no token is NaN. Often the answer stands in a field of its own, and would be lost.
        if !prepared.assistant_mask.contains(&true) {
            return blame(None, invalid!("the chat has no token of the assistant's to train on"));
        }
        Ok(Ok(prepared))
    }

    /// The chat with its format, and the indices of the answers that are not to be trained on.
    fn chat(&self, fields: Vec<(&str, Data)>, reader: &mut JsonReader) -> Result<(&Format, Chat, Vec<u32>)> {
        let Record { system, messages, tools, variables, documents } =
            Record::read(fields, self.field.as_deref(), self.blank.allows_loss, reader)?;
        let format = &*self.formats[usize::from(!tools.is_empty())];
        let (mut chat, mut untrained) = (self.blank.clone(), Vec::new());
        if !tools.is_empty() {
            let read = |(index, tool)| Tool::read(tool, index);
            chat.tools = Some(tools.into_iter().enumerate().map(read).collect::<Result<_>>()?);
        }
        if documents.is_some() && !chat.allows_loss && !format.variables().contains(&"documents") {
            return Err(Error::Template(message!(
                "the chat template would silently drop the record's documents; to let it, pass "["allow_loss=True"]
            )));
        }
        if !variables.is_empty() || documents.is_some() {
            // The first variable of a name is the one that counts.
            let own = documents.map(|documents| ("documents".into(), documents)).into_iter().chain(variables);
            chat.variables = own.chain(chat.variables.iter().cloned()).collect();
        }
        if let Some(system) = system {
            chat.messages.push(format.read_message(system, 0)?.into());
        }
        for (position, mut message) in messages.into_iter().enumerate() {
            if weights::take(&mut message, position)? {
                untrained.push(chat.messages.len() as u32);
            }
            chat.messages.push(format.read_message(message, position)?.into());
        }
        Ok((format, chat, untrained))
    }
}

/// Lays an error to the record, if it is the record's. `reason` is stored in place of one that may quote the record.
fn blame<T>(reason: Option<&str>, error: Error) -> Result<Result<T, Fault>> {
    let error = match error {
        Error::Interrupted | Error::OutOfMemory => return Err(error),
        // What would be a wrong argument of a call is here a fault of the file.
        Error::Argument(message) | Error::WrongType(message) => Error::Invalid(message),
        error => error,
    };
    Ok(Err(match reason {
        Some(reason) => Fault::quoting(reason, error),
        None => error.into(),
    }))
}
