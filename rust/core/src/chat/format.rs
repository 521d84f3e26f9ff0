//! The ways in which models read a chat, behind one interface.

use std::collections::BTreeMap;

use super::harmony::Harmony;
use super::hosted::HostedModel;
use super::template::TemplateFormat;
use super::{Chat, Check, Data, Ending, Message, Prepared};
use crate::error::{argument, cannot};
use crate::{Encoder, Error, Result, Tokenizer};

/// How one model reads a chat. Its methods take the tokenizer for which it was made.
pub struct Format(Kind);

enum Kind {
    Template(Box<TemplateFormat>),
    Harmony(Harmony),
    Hosted(HostedModel),
}

fn unpublished() -> Error {
    cannot!(
        "OpenAI does not publish how its hosted models frame a chat, so this encoding has no text or IDs for one; \
         count_chat gives an estimate, and o200k_harmony has the exact format of gpt-oss"
    )
}

impl Format {
    /// A Jinja template, with the variables that name the model's tokens, such as `bos_token`.
    pub fn template(tokenizer: &Tokenizer, source: &str, named_tokens: BTreeMap<String, String>) -> Result<Self> {
        Ok(Self(Kind::Template(TemplateFormat::new(tokenizer, source, named_tokens)?.into())))
    }

    /// The format of gpt-oss. The tokenizer must have its control tokens.
    pub fn harmony(tokenizer: &Tokenizer) -> Result<Self> {
        Ok(Self(Kind::Harmony(Harmony::new(tokenizer)?)))
    }

    /// An estimate for OpenAI's hosted models, which can only count.
    pub fn hosted(model: HostedModel) -> Self {
        Self(Kind::Hosted(model))
    }

    /// The names of the [variables](Chat::variables) that it reads.
    pub fn variables(&self) -> Vec<&str> {
        match &self.0 {
            Kind::Template(format) => format.template.vocabulary().variables.iter().map(|name| &**name).collect(),
            Kind::Harmony(_) => Harmony::variables().collect(),
            Kind::Hosted(_) => Vec::new(),
        }
    }

    /// Whether it may print the time, unless a chat has a [date](Chat::date).
    pub fn reads_clock(&self) -> bool {
        matches!(&self.0, Kind::Template(format) if format.template.vocabulary().reads_clock)
    }

    /// Checks the message that has this position in the caller's list.
    pub fn read_message(&self, message: Data, position: usize) -> Result<Message> {
        let template = if let Kind::Template(format) = &self.0 { Some(format.template.vocabulary()) } else { None };
        Message::read(message, position, template)
    }

    /// The IDs that the model reads.
    pub fn encode(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<Vec<u32>> {
        match self.checked(chat)? {
            Kind::Template(format) => format.encode(tokenizer, chat, check),
            Kind::Harmony(harmony) => harmony.encode(tokenizer, chat, check),
            Kind::Hosted(_) => Err(unpublished()),
        }
    }

    /// The number of those IDs.
    pub fn count(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<usize> {
        match self.checked(chat)? {
            Kind::Template(format) => format.count(tokenizer, chat, check),
            _ => Ok(self.count_starts(tokenizer, chat, &[chat.messages.len()], check)?[0]),
        }
    }

    /// For each of `lengths`, the count of the chat's first so many messages. Text that they share is encoded once.
    pub fn count_starts(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        lengths: &[usize],
        check: Check,
    ) -> Result<Vec<usize>> {
        if let Some(length) = lengths.iter().find(|length| !(1..=chat.messages.len()).contains(length)) {
            return Err(argument!("the chat has no start of {length} messages"));
        }
        match self.checked(chat)? {
            Kind::Template(format) => format.count_starts(tokenizer, chat, lengths, check),
            Kind::Harmony(harmony) => harmony.count_starts(tokenizer, chat, lengths, check),
            Kind::Hosted(model) => model.count_starts(tokenizer, chat, lengths, check),
        }
    }

    /// The text, for people to read. It no longer shows who wrote the spelling of a control token.
    pub fn render(&self, chat: &Chat, check: Check) -> Result<String> {
        match self.checked(chat)? {
            Kind::Template(format) => Ok(format.template.render(chat, false, check)?.text),
            Kind::Harmony(_) => Harmony::render(chat),
            Kind::Hosted(_) => Err(unpublished()),
        }
    }

    /// The chat for training, with no generation prompt. It is refused where the assistant's part is in doubt.
    pub fn prepare(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<Prepared> {
        self.prepare_with(tokenizer, &mut tokenizer.encoder(), chat, check)
    }

    /// As [`Self::prepare`], with an encoder that keeps what it learns for the next chat.
    pub(super) fn prepare_with(
        &self,
        tokenizer: &Tokenizer,
        encoder: &mut Encoder,
        chat: &Chat,
        check: Check,
    ) -> Result<Prepared> {
        let chat = &Chat { ending: Ending::Closed, ..chat.clone() };
        match self.checked(chat)? {
            Kind::Template(format) => format.prepare(tokenizer, encoder, chat, check),
            Kind::Harmony(harmony) => harmony.prepare(encoder, chat, check),
            Kind::Hosted(_) => Err(unpublished()),
        }
    }

    /// The IDs with which the model ends a reply, as far as the format shows them.
    pub fn stop_ids(&self, tokenizer: &Tokenizer, check: Check) -> Result<Vec<u32>> {
        match &self.0 {
            Kind::Template(format) => format.stop_ids(tokenizer, check),
            Kind::Harmony(harmony) => Ok(harmony.stop_ids()),
            Kind::Hosted(_) => Ok(Vec::new()),
        }
    }

    /// The IDs to append to `sampled`, which are a prompt and the answer with the index `answer` in `chat`.
    ///
    /// They close that answer unless it ends in one of `stop_ids`, and go on with the later messages.
    pub fn continuation(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        answer: usize,
        [sampled, stop_ids]: [&[u32]; 2],
        check: Check,
    ) -> Result<Vec<u32>> {
        if !chat.messages.get(answer).is_some_and(|message| message.is_answer()) {
            return Err(argument!(["history"] " must end with the assistant's answer that was sampled"));
        }
        let continuation = match self.checked(chat)? {
            Kind::Template(format) => format.continuation(tokenizer, chat, answer, check)?,
            Kind::Harmony(harmony) => harmony.continuation(tokenizer, chat, answer, sampled, check)?,
            Kind::Hosted(_) => return Err(unpublished()),
        };
        Ok(continuation.after(sampled, stop_ids, tokenizer.decoder()?).into())
    }

    /// Reads a reply in the Harmony format, whole or cut off, as an assistant's message in OpenAI's spelling.
    ///
    /// It needs no format, only Harmony's tokens, so it also serves a tokenizer that has gpt-oss's own template.
    pub fn parse_reply(tokenizer: &Tokenizer, ids: &[u32]) -> Result<Data> {
        let harmony = Harmony::new(tokenizer).map_err(|_| {
            cannot!(
                "parse_reply cannot read this model's replies: it knows only Harmony, the format of gpt-oss, and a chat \
                 template does not say how to read what it writes. Decode the IDs, and parse that text"
            )
        })?;
        harmony.parse_reply(tokenizer, ids)
    }

    /// Whether its counts are estimates, and it has no IDs.
    pub fn is_estimate(&self) -> bool {
        matches!(self.0, Kind::Hosted(_))
    }

    fn checked(&self, chat: &Chat) -> Result<&Kind> {
        let last = chat.messages.last().ok_or_else(|| argument!("a chat needs at least one message"))?;
        let lacks = match chat.ending {
            Ending::InContent if last.given().get("content").is_none() || last.is_structured => "content",
            Ending::InContent if !last.parts.is_empty() && last.own_parts().count() == last.parts.len() => "text",
            Ending::InReasoning if last.reasoning().is_none() => "reasoning",
            ending
                if ending.is_open()
                    && (!last.calls.is_empty() || (ending == Ending::InReasoning && !last.is_blank())) =>
            {
                return Err(
                    argument!(["continue_final_message"] " would drop what follows that text in the last message"),
                );
            }
            _ => return Ok(&self.0),
        };
        Err(argument!(["continue_final_message"] " is set, but the last message has no {lacks} to continue"))
    }
}
