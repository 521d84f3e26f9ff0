//! OpenAI's Harmony format, which the gpt-oss models read.

mod entries;
mod reply;
mod typescript;

use entries::{Control, Controls, Entry, Piece, RESPONSE_FORMAT, SETTINGS, SPELLINGS};

use super::continuation::Continuation;
use super::{Chat, Check, Data, Ending, Prepared};
use crate::{Encoder, Policy, Result, Tokenizer, memory};

const PROMPT: [Piece; 2] = [Piece::Control(Control::Start), Piece::Text("assistant")];

pub(super) struct Harmony {
    controls: Controls,
}

impl Harmony {
    pub fn new(tokenizer: &Tokenizer) -> Result<Self> {
        Ok(Self { controls: Controls::new(tokenizer.spec())? })
    }

    pub fn variables() -> impl Iterator<Item = &'static str> {
        SETTINGS.into_iter().map(|(name, _)| name).chain([RESPONSE_FORMAT])
    }

    pub fn render(chat: &Chat) -> Result<String> {
        let entries = entries::of(chat)?;
        let text = |piece| match piece {
            Piece::Control(control) => SPELLINGS[control as usize],
            Piece::Text(text) => text,
        };
        Ok(pieces(&entries, chat.ending).map(text).collect())
    }

    pub fn encode(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        self.append(&mut tokenizer.encoder(), pieces(&entries::of(chat)?, chat.ending), &mut ids, check).map(|()| ids)
    }

    fn append<'a>(
        &self,
        encoder: &mut Encoder,
        pieces: impl IntoIterator<Item = Piece<'a>>,
        ids: &mut Vec<u32>,
        check: Check,
    ) -> Result<()> {
        let plain = Policy::default();
        pieces.into_iter().try_for_each(|piece| match piece {
            Piece::Control(control) => memory::push(ids, self.controls.id(control)),
            Piece::Text(text) if text.len() < 256 => encoder.encode(text, &plain, ids),
            Piece::Text(text) => check().and_then(|()| encoder.encode(text, &plain, ids)),
        })
    }

    pub fn count_starts(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        lengths: &[usize],
        check: Check,
    ) -> Result<Vec<usize>> {
        let (entries, mut ids) = (entries::of(chat)?, Vec::new());
        let mut count = |pieces: &mut dyn Iterator<Item = Piece>| {
            ids.clear();
            self.append(&mut tokenizer.encoder(), pieces, &mut ids, check).map(|()| ids.len())
        };
        let counts = entries.iter().map(|entry| count(&mut entry.pieces())).collect::<Result<Vec<_>>>()?;
        let prompt = if chat.ending == Ending::Prompt { count(&mut PROMPT.into_iter())? } else { 0 };
        let unclosed = usize::from(chat.ending.is_open());
        let total = |&length: &usize| {
            let start = &entries[..entries.partition_point(|entry| entry.message.is_none_or(|index| index < length))];
            kept(start, chat.ending).map(|index| counts[index]).sum::<usize>() + prompt - unclosed
        };
        Ok(lengths.iter().map(total).collect())
    }

    pub fn stop_ids(&self) -> Vec<u32> {
        [Control::Return, Control::Call].map(|control| self.controls.id(control)).into()
    }

    pub fn parse_reply(&self, tokenizer: &Tokenizer, ids: &[u32]) -> Result<Data> {
        reply::parse(tokenizer, &self.controls, ids)
    }

    /// What follows the text of the message with the index `answer`.
    pub fn continuation(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        answer: usize,
        sampled: &[u32],
        check: Check,
    ) -> Result<Continuation> {
        let (mut entries, mut ids) = (entries::of(chat)?, Vec::new());
        let answered = entries.partition_point(|entry| entry.message <= Some(answer));
        let (old, new) = entries.split_at_mut(answered);
        // A built-in tool such as `python` is no function, and replies under the name by which it was called.
        if let Some(tool) = reply::last_recipient(tokenizer, &self.controls, sampled)? {
            new.iter_mut().filter(|entry| entry.author == format!("functions.{tool}")).for_each(|entry| {
                entry.author = tool.clone().into();
            });
        }
        let closing = old.last().and_then(|entry| entry.pieces().last());
        self.append(&mut tokenizer.encoder(), closing.into_iter().chain(pieces(new, chat.ending)), &mut ids, check)?;
        // Any of the tokens that end a message will do, if the model has written it.
        let is_closed = sampled.last().is_some_and(|&id| self.controls.ends_entry(id));
        ids[0] = if is_closed { sampled[sampled.len() - 1] } else { ids[0] };
        Ok(Continuation { ids, closing: 1, framing: 1 })
    }

    /// As gpt-oss's own template has it for training: a last answer keeps its reasoning, and ends in `<|return|>`.
    pub fn prepare(&self, encoder: &mut Encoder, chat: &Chat, check: Check) -> Result<Prepared> {
        let (entries, mut prepared, mut follows_assistant) = (entries::of(chat)?, Prepared::default(), false);
        let ending = if entries.last().is_some_and(Entry::is_final) { Ending::InContent } else { Ending::Closed };
        for entry in kept(&entries, ending).map(|index| &entries[index]) {
            let Prepared { ids, assistant_mask, message_index } = &mut prepared;
            // The prompt opens the assistant's turn. Its further entries it opens by itself.
            let mut pieces = entry.pieces();
            let header = if follows_assistant { 0 } else { PROMPT.len() + usize::from(entry.name.is_some()) };
            self.append(encoder, pieces.by_ref().take(header), ids, check)?;
            assistant_mask.resize(ids.len(), false);
            self.append(encoder, pieces, ids, check)?;
            assistant_mask.resize(ids.len(), entry.is_assistants());
            message_index.resize(ids.len(), entry.message.map(|index| index as u32));
            follows_assistant = entry.is_assistants() && !entry.is_final() && entry.recipient.is_none();
        }
        if let (Some(last), Ending::InContent) = (prepared.ids.last_mut(), ending) {
            *last = self.controls.id(Control::Return);
        }
        Ok(prepared)
    }
}

/// The indices of the entries that the model reads. Reasoning goes once a final answer has followed it, but not from
/// a message that the model is still writing.
fn kept(entries: &[Entry], ending: Ending) -> impl Iterator<Item = usize> {
    let unfinished = entries.last().filter(|_| ending.is_open()).map(|entry| entry.message);
    let last_final = entries.iter().rposition(Entry::is_final).unwrap_or(0);
    let is_dropped = move |index: usize| {
        index < last_final && entries[index].channel == Some("analysis") && Some(entries[index].message) != unfinished
    };
    (0..entries.len()).filter(move |&index| !is_dropped(index))
}

fn pieces<'e>(entries: &'e [Entry], ending: Ending) -> impl Iterator<Item = Piece<'e>> {
    let mut pieces = Vec::from_iter(kept(entries, ending).flat_map(|index| entries[index].pieces()));
    match ending {
        Ending::Closed => {}
        Ending::Prompt => pieces.extend(PROMPT),
        Ending::InContent | Ending::InReasoning => _ = pieces.pop(),
    }
    pieces.into_iter()
}
