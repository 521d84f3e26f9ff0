//! Messages, as OpenAI's API spells them.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::data::{Data, quoted};
use super::jinja::{Vocabulary, is_space};
use super::tools::{Call, check_dict, check_text};
use crate::Result;
use crate::error::{argument, wrong_type};

const ROLES: [&str; 5] = ["system", "developer", "user", "assistant", "tool"];
/// The first is the name that most templates read.
pub(super) const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];
/// A key that is another spelling of one of these would be ignored, and what it holds would not be counted.
const FIELDS: [&str; 7] =
    ["role", "content", "tool_calls", "tool_call_id", "reasoning_content", "function_call", "name"];
/// A template writes only a placeholder for a part whose type has one of these words.
const MEDIA: [&str; 7] = ["image", "audio", "video", "file", "document", "pdf", "media"];

/// A message that has been checked.
pub struct Message {
    position: usize,
    given: Data,
    size: usize,
    /// The text, unless the field `content` is all of it.
    joined: Option<String>,
    /// Empty unless the content is a list of parts.
    pub(super) parts: Vec<Part>,
    /// The content is a dict or a list that the template is to write out.
    pub(super) is_structured: bool,
    pub(super) calls: Vec<Call>,
}

pub(super) enum Part {
    /// A range of the message's text.
    Text(Range<usize>),
    /// The index of a part whose type is the template's own.
    Own(usize),
}

impl Message {
    /// With the vocabulary of a template, the message may also have that template's own roles and parts.
    pub(super) fn read(given: Data, position: usize, template: Option<&Vocabulary>) -> Result<Self> {
        let place = format_args!("messages[{position}]");
        check_dict(&given, &place)?;
        let is_plain = given.entries().len() == 2 && given.text("content").is_some() && given.text("role").is_some();
        if !is_plain {
            check_keys(&given, &place, template)?;
        }
        check_role(&given, &place, template)?;
        let (size, parts, calls) = (given.size(), Vec::new(), Vec::new());
        let mut message = Self { position, given, size, joined: None, parts, is_structured: false, calls };
        if !is_plain {
            message.read_calls(&place)?;
            message.read_content(&place, template)?;
        }
        Ok(message)
    }

    fn read_calls(&mut self, place: &dyn Display) -> Result<()> {
        let calls = match self.given.get("tool_calls").filter(|calls| !calls.is_empty()) {
            None => return Ok(()),
            Some(Data::List(calls)) => calls,
            Some(other) => {
                let kind = other.type_name();
                return Err(wrong_type!("{place}.tool_calls must be a list, not {kind}"));
            }
        };
        if self.role() != "assistant" {
            return Err(argument!("{place} has tool_calls, which only the assistant can make"));
        }
        let read = |(index, call)| Call::read(call, &format_args!("{place}.tool_calls[{index}]"));
        self.calls = calls.iter().enumerate().map(read).collect::<Result<_>>()?;
        Ok(())
    }

    fn read_content(&mut self, place: &dyn Display, template: Option<&Vocabulary>) -> Result<()> {
        let given = &self.given;
        let refusal = check_text(given, "refusal", place)?.unwrap_or_default();
        if let Some(key) = REASONING.into_iter().find(|key| given.get(key).is_some()) {
            check_text(given, key, place)?;
        }
        check_text(given, "tool_call_id", place).and(check_text(given, "name", place))?;
        let says_more =
            !self.calls.is_empty() || !refusal.is_empty() || self.reasoning().is_some_and(|it| !it.is_empty());
        let may_be_structured = template.is_some() && self.is_result();
        let mut text = String::new();
        match given.entry("content") {
            None if !says_more => {
                let keys = Vec::from_iter(given.entries().iter().take(10).map(|(key, _)| key.quoted())).join(", ");
                return Err(argument!("{place} has no content; its keys are {keys}"));
            }
            None | Some(Data::Null | Data::Text(_)) if refusal.is_empty() => return Ok(()),
            None | Some(Data::Null | Data::Text(_)) => text += given.text("content").unwrap_or_default(),
            Some(Data::Dict(_)) if may_be_structured => self.is_structured = true,
            Some(Data::List(items)) if may_be_structured && items.iter().any(|item| item.get("type").is_none()) => {
                self.is_structured = true;
            }
            Some(Data::List(parts)) => {
                for (index, part) in parts.iter().enumerate() {
                    let found = text_of_part(part, &format_args!("{place}.content[{index}]"), template)?;
                    self.parts
                        .push(found.map_or(Part::Own(index), |found| Part::Text(text.len()..text.len() + found.len())));
                    text += found.unwrap_or_default();
                }
            }
            Some(other) => {
                let kind = other.type_name();
                return Err(wrong_type!("{place}.content must be a string, a list of parts or None, not {kind}"));
            }
        }
        if !refusal.is_empty() && !self.parts.is_empty() {
            self.parts.push(Part::Text(text.len()..text.len() + refusal.len()));
        }
        self.joined = Some(text + refusal);
        Ok(())
    }

    /// The same message with an empty content.
    pub(super) fn without_text(&self) -> Result<Self> {
        let is_text = |key: &Data| matches!(key.as_text(), Some("content" | "refusal"));
        let others = self.given.entries().iter().filter(|(key, _)| !is_text(key)).cloned();
        Self::read(Data::Dict(others.chain([("content".into(), "".into())]).collect()), self.position, None)
    }

    /// Its index in the caller's list, by which errors name it.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The message as it was given.
    pub fn given(&self) -> &Data {
        &self.given
    }

    /// Its share of [`Chat::size`](super::Chat::size).
    pub fn size(&self) -> usize {
        self.size
    }

    /// One of OpenAI's five roles, or one of the template's own.
    pub fn role(&self) -> &str {
        self.given.text("role").unwrap_or_default()
    }

    /// Its content, with text parts joined and a refusal added.
    pub fn text(&self) -> &str {
        self.joined.as_deref().or_else(|| self.given.text("content")).unwrap_or_default()
    }

    /// All that its author wrote: the text, the reasoning, and the name and the arguments of each call.
    pub fn texts(&self) -> Result<Vec<&str>> {
        let mut texts = vec![self.text(), self.reasoning().unwrap_or_default()];
        texts.extend(self.own_parts().filter_map(|part| part.text(part.text("type")?)));
        for call in &self.calls {
            texts.extend([call.name(), call.json()?]);
        }
        Ok(texts)
    }

    /// Whether it is from a tool. A template's own roles, such as `ipython` and `observation`, are taken to be.
    pub fn is_result(&self) -> bool {
        !ROLES[..4].contains(&self.role())
    }

    pub(super) fn is_instruction(&self) -> bool {
        ROLES[..2].contains(&self.role())
    }

    pub(super) fn is_answer(&self) -> bool {
        self.role() == "assistant"
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text().chars().all(is_space)
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.given.text("name")
    }

    pub(super) fn reasoning(&self) -> Option<&str> {
        REASONING.into_iter().find_map(|key| self.given.text(key))
    }

    pub(super) fn own_part(&self, index: usize) -> &Data {
        &self.given.list("content").unwrap_or_default()[index]
    }

    pub(super) fn own_parts(&self) -> impl Iterator<Item = &Data> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Own(index) = part { Some(self.own_part(*index)) } else { None })
    }
}

fn check_role(given: &Data, place: &dyn Display, template: Option<&Vocabulary>) -> Result<()> {
    let own = template.into_iter().flat_map(|template| &template.roles).map(|role| &**role);
    let roles = ROLES.into_iter().chain(own.filter(|role| !ROLES.contains(role)));
    if given.text("role").is_some_and(|role| roles.clone().any(|known| known == role)) {
        return Ok(());
    }
    let (role, roles) = (given.get("role").unwrap_or(&Data::Null).quoted(), Vec::from_iter(roles.take(20)).join(", "));
    Err(argument!("{place} has the role {role}; the roles are {roles}"))
}

fn check_keys(given: &Data, place: &dyn Display, template: Option<&Vocabulary>) -> Result<()> {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.trim_end_matches(['s', 'S'])
            .bytes()
            .filter(|byte| !b"_- ".contains(byte))
            .map(|byte| byte.to_ascii_lowercase())
    }
    for (key, _) in given.entries().iter().filter(|(_, value)| !value.is_empty()) {
        match key.as_text().unwrap_or_default() {
            key @ ("audio" | "images") => {
                return Err(argument!(
                    "{place} has {key}, and only text can be counted; remove it and count it separately"
                ));
            }
            "function_call" => return Err(argument!("{place} has the outdated function_call; spell it as tool_calls")),
            key if FIELDS.contains(&key) || template.is_some_and(|template| template.reads_field(key)) => {}
            key => {
                if let Some(field) = FIELDS.into_iter().find(|field| letters(field).eq(letters(key))) {
                    let key = quoted(key);
                    return Err(argument!("{place} has the key {key}, which would be ignored; spell it as {field}"));
                }
            }
        }
    }
    Ok(())
}

/// `None` for a part of the template's own.
fn text_of_part<'d>(part: &'d Data, place: &dyn Display, template: Option<&Vocabulary>) -> Result<Option<&'d str>> {
    check_dict(part, place)?;
    let is_own = |kind: &str| {
        template.is_some_and(|template| template.types.contains(kind)) && !MEDIA.iter().any(|word| kind.contains(word))
    };
    let key = match part.text("type") {
        Some("text" | "input_text" | "output_text") => "text",
        Some("refusal") => "refusal",
        Some(kind) if is_own(kind) => return Ok(None),
        _ => {
            let kind = part.get("type").unwrap_or(&Data::Null).quoted();
            return Err(argument!(
                "{place} has the type {kind}, and only text can be counted; remove it and count it separately"
            ));
        }
    };
    check_text(part, key, place)?.map(Some).ok_or_else(|| argument!("{place} has no {key}"))
}

/// For each message that is a tool's result, the index of the message that made the call, and the call's index in it.
///
/// Without a known ID, results answer the latest calls in order.
pub fn calls_answered(messages: &[Arc<Message>]) -> Vec<Option<(usize, usize)>> {
    let (mut by_id, mut latest, mut waiting) = (HashMap::default(), 0, 0..0);
    let answered = messages.iter().enumerate().map(|(index, message)| {
        if !message.calls.is_empty() {
            (latest, waiting) = (index, 0..message.calls.len());
            by_id.extend(
                message.calls.iter().enumerate().filter_map(|(number, call)| Some((call.id()?, (index, number)))),
            );
        }
        let named = message.given.text("tool_call_id").and_then(|id| by_id.get(id).copied());
        message.is_result().then(|| named.or_else(|| Some((latest, waiting.next()?)))).flatten()
    });
    answered.collect()
}
