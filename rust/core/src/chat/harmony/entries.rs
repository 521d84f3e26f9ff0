//! From a chat to Harmony's own messages. One of the assistant's in OpenAI's API can be several of those.

use std::borrow::Cow;

use super::typescript;
use crate::Result;
use crate::chat::data::{Data, quoted};
use crate::chat::{Chat, Ending, Message, calls_answered};
use crate::error::{argument, wrong_type};
use crate::spec::Spec;

pub const CHANNELS: [&str; 3] = ["analysis", "commentary", "final"];
const EFFORTS: [&str; 3] = ["low", "medium", "high"];
/// The variables of the system header, with their defaults.
pub const SETTINGS: [(&str, &str); 4] = [
    ("model_identity", "You are ChatGPT, a large language model trained by OpenAI."),
    ("knowledge_cutoff", "2024-06"),
    ("current_date", ""),
    ("reasoning_effort", "medium"),
];

/// A variable for the last section of the developer message, which shows the format that the answer is to have.
pub const RESPONSE_FORMAT: &str = "response_formats_section";

#[derive(Default)]
pub struct Entry<'a> {
    pub author: Cow<'a, str>,
    text: Cow<'a, str>,
    /// With the colon before it.
    pub name: Option<String>,
    pub channel: Option<&'a str>,
    /// With ` to=` before it.
    pub recipient: Option<String>,
    /// The index of the message that it is from.
    pub message: Option<usize>,
}

impl<'a> Entry<'a> {
    fn new(author: impl Into<Cow<'a, str>>, text: impl Into<Cow<'a, str>>, message: Option<usize>) -> Self {
        Self { author: author.into(), text: text.into(), message, ..Self::default() }
    }

    pub fn is_assistants(&self) -> bool {
        self.author == "assistant"
    }

    pub fn is_final(&self) -> bool {
        self.channel == Some("final")
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        use Piece::{Control as Token, Text};
        let is_call = self.is_assistants() && self.recipient.is_some();
        let addressing = [&self.name, &self.recipient].into_iter().flatten().map(|text| Text(text));
        let channel = self.channel.map(|channel| [Token(Control::Channel), Text(channel)]);
        let constraint = is_call.then_some([Text(" "), Token(Control::Constrain), Text("json")]);
        let body =
            [Token(Control::Message), Text(&self.text), Token(if is_call { Control::Call } else { Control::End })];
        let header = [Token(Control::Start), Text(&self.author)].into_iter().chain(addressing);
        header.chain(channel.into_iter().flatten()).chain(constraint.into_iter().flatten()).chain(body)
    }
}

pub fn of(chat: &Chat) -> Result<Vec<Entry<'_>>> {
    let mut entries = vec![Entry::new("system", system_text(chat)?, None)];
    let opening = chat.messages.iter().take_while(|message| message.is_instruction()).count();
    let response_format = chat.variable(RESPONSE_FORMAT).and_then(Data::as_text);
    if opening > 0 || !chat.tools().is_empty() || response_format.is_some() {
        let mut sections = Vec::from_iter((opening > 0).then_some("# Instructions"));
        sections.extend(chat.messages[..opening].iter().map(|message| message.text()));
        let declared = typescript::declare(chat.tools());
        if !chat.tools().is_empty() {
            sections.extend(["# Tools", "## functions", &declared]);
        }
        sections.extend(response_format);
        entries.push(Entry::new("developer", sections.join("\n\n"), (opening > 0).then_some(0)));
    }
    let answered = calls_answered(&chat.messages);
    for (index, message) in chat.messages.iter().enumerate().skip(opening) {
        let (text, place) = (message.text(), Some(index));
        let name = || message.name().filter(|name| !name.is_empty()).map(|name| format!(":{name}"));
        let ending = if index + 1 == chat.messages.len() { chat.ending } else { Ending::Closed };
        match message.role() {
            "user" => entries.push(Entry { name: name(), ..Entry::new("user", text, place) }),
            "assistant" => {
                entries.extend(assistants(message, ending)?.map(|it| Entry { name: name(), message: place, ..it }))
            }
            "tool" => {
                let author = format!("functions.{}", tool_name(message, answered[index], chat)?);
                let (channel, recipient) = (Some("commentary"), Some(" to=assistant".into()));
                entries.push(Entry { channel, recipient, ..Entry::new(author, text, place) });
            }
            _ => entries.push(Entry::new("developer", format!("# Instructions\n\n{text}"), place)),
        }
    }
    Ok(entries)
}

fn tool_name<'a>(result: &'a Message, answered: Option<(usize, usize)>, chat: &'a Chat) -> Result<&'a str> {
    let call = answered.map(|(message, call)| &chat.messages[message].calls[call]);
    let id = result.given().text("tool_call_id").filter(|id| !id.is_empty());
    let by_id = call.filter(|call| id.is_some() && call.id() == id).map(|call| call.name());
    by_id.or(result.name().filter(|name| !name.is_empty())).or(call.map(|call| call.name())).ok_or_else(|| {
        let position = result.position();
        argument!("messages[{position}] is the result of no earlier call; give it the tool's name")
    })
}

fn system_text(chat: &Chat) -> Result<String> {
    let [identity, cutoff, date, effort] = SETTINGS.map(|(name, default)| match chat.variable(name) {
        None => Ok(Some(default)),
        Some(Data::Null) => Ok(None),
        Some(value) => {
            let kind = value.type_name();
            value.as_text().map(Some).ok_or_else(|| wrong_type!("{name} must be a string or None, not {kind}"))
        }
    });
    let effort = effort?;
    if let Some(effort) = effort.filter(|effort| !EFFORTS.contains(effort)) {
        let (effort, efforts) = (quoted(effort), EFFORTS.join(", "));
        return Err(argument!("reasoning_effort must be one of {efforts}, not {effort}"));
    }
    let line = |label: &str, value: Option<&str>| value.filter(|it| !it.is_empty()).map(|it| format!("{label}{it}"));
    let facts = [line("", identity?), line("Knowledge cutoff: ", cutoff?), line("Current date: ", date?)];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join("\n");
    let mut channels =
        format!("# Valid channels: {}. Channel must be included for every message.", CHANNELS.join(", "));
    if !chat.tools().is_empty() {
        channels += "\nCalls to these tools must go to the commentary channel: 'functions'.";
    }
    let sections = [line("", Some(&facts)), line("Reasoning: ", effort), Some(channels)];
    Ok(Vec::from_iter(sections.into_iter().flatten()).join("\n\n"))
}

fn assistants(message: &Message, ending: Ending) -> Result<impl Iterator<Item = Entry<'_>>> {
    let position = message.position();
    let channel = match message.given().get("channel") {
        None if message.calls.is_empty() => "final",
        None => "commentary",
        Some(given) => given.as_text().filter(|channel| CHANNELS.contains(channel)).ok_or_else(|| {
            let (given, channels) = (given.quoted(), CHANNELS.join(", "));
            argument!("messages[{position}] has the channel {given}; the channels are {channels}")
        })?,
    };
    let said = |text, channel| Entry { channel: Some(channel), ..Entry::new("assistant", text, None) };
    let reasoning = message.reasoning().filter(|text| !text.is_empty() || ending == Ending::InReasoning);
    let mut entries = Vec::from_iter(reasoning.map(|text| said(text, "analysis")));
    let is_silent = message.calls.is_empty() && entries.is_empty();
    if ending != Ending::InReasoning && (!message.text().is_empty() || ending == Ending::InContent || is_silent) {
        entries.push(said(message.text(), channel));
    }
    for call in &message.calls {
        entries.push(Entry {
            recipient: Some(format!(" to=functions.{}", call.name())),
            ..said(call.json()?, "commentary")
        });
    }
    Ok(entries.into_iter())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Start,
    Channel,
    Constrain,
    Message,
    End,
    Call,
    Return,
}

/// The format's reference encodes each text by itself, also the fields of a header.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Control(Control),
    Text(&'a str),
}

/// In the order of [`Control`].
pub const SPELLINGS: [&str; 7] =
    ["<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>", "<|call|>", "<|return|>"];

/// The IDs of the control tokens.
pub struct Controls(Vec<u32>);

impl Controls {
    pub fn new(spec: &Spec) -> Result<Self> {
        let id = |spelling| {
            let token = spec.added.iter().find(|token| token.content == spelling);
            token.map(|token| token.id).ok_or_else(|| argument!("the tokenizer lacks Harmony's token {spelling}"))
        };
        SPELLINGS.into_iter().map(id).collect::<Result<_>>().map(Self)
    }

    pub fn id(&self, control: Control) -> u32 {
        self.0[control as usize]
    }

    pub fn ends_entry(&self, id: u32) -> bool {
        [Control::End, Control::Call, Control::Return].into_iter().any(|control| self.id(control) == id)
    }
}
