//! Spells a chat as a template's variables, with each of the caller's strings traced to its source.

use std::rc::Rc;

use super::rendered::{Guard, Source, SourceKind};
use crate::chat::jinja::{Dict, List, ListKind, Meter, Origin, Outcome, Str, Value, Vocabulary, is_space};
use crate::chat::messages::{Part, REASONING};
use crate::chat::tools::{Call, function_of};
use crate::chat::{Chat, Data, Ending, Message};

/// Follows the text that is to be continued. As in transformers, its space tells whether the template trims that text.
pub const CUT: &str = "CONTINUE_FINAL_MESSAGE_TAG ";

/// One way to write what OpenAI's API fixes, but templates disagree on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    text: TextForm,
    no_content: NoContent,
    arguments: ArgumentsForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TextForm {
    AsGiven,
    Joined,
    /// A string becomes one part.
    Parts,
    /// So does a list of parts.
    OnePart,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NoContent {
    AsGiven,
    Empty,
    Null,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ArgumentsForm {
    AsGiven,
    Object,
    Json,
}

fn lacks_content(message: &Message) -> bool {
    let is_empty = message.text().is_empty() && !message.is_structured && message.own_parts().next().is_none();
    is_empty && (!message.calls.is_empty() || message.given().get("content").is_none())
}

impl Form {
    /// Those that differ for this chat, in the order in which they are tried. `wants_objects` tells whether the
    /// template writes arguments in a notation of its own, which it cannot do for a string.
    pub fn all(chat: &Chat, wants_objects: impl FnOnce() -> bool) -> impl Iterator<Item = Self> {
        let calls = || chat.messages.iter().flat_map(|message| &message.calls);
        let (has_objects, has_strings) = (calls().any(Call::gives_object), !calls().all(Call::gives_object));
        let arguments: &[_] = match (has_objects, has_strings, has_strings && wants_objects()) {
            (false, false, _) => &[ArgumentsForm::AsGiven],
            (_, false, _) | (false, _, true) => &[ArgumentsForm::Object, ArgumentsForm::Json],
            (false, _, false) => &[ArgumentsForm::Json, ArgumentsForm::Object],
            (true, true, true) => &[ArgumentsForm::Object, ArgumentsForm::AsGiven, ArgumentsForm::Json],
            (true, true, false) => &[ArgumentsForm::AsGiven, ArgumentsForm::Object, ArgumentsForm::Json],
        };
        let no_content: &[_] = match chat.messages.iter().any(|message| lacks_content(message)) {
            true => &[NoContent::AsGiven, NoContent::Empty, NoContent::Null],
            false => &[NoContent::AsGiven],
        };
        let texts: &[_] = match chat.messages.iter().any(|message| !message.parts.is_empty()) {
            true => &[TextForm::AsGiven, TextForm::Joined, TextForm::Parts, TextForm::OnePart],
            false => &[TextForm::AsGiven, TextForm::Parts],
        };
        texts.iter().flat_map(move |&text| {
            no_content.iter().flat_map(move |&no_content| {
                arguments.iter().map(move |&arguments| Self { text, no_content, arguments })
            })
        })
    }
}

/// A chat in one form.
pub struct Variables<'a> {
    pub messages: Vec<Value<'a>>,
    pub tools: Value<'a>,
    pub others: Vec<(&'a str, Value<'a>)>,
    /// Those of the tools and variables come first, and then those of each message in turn.
    pub sources: Rc<[Source]>,
}

impl<'a> Variables<'a> {
    /// The messages with the sorted indices `filled` get a word in place of their content, to see if it would show.
    pub fn new(chat: &'a Chat, form: Form, filled: &[u32], vocabulary: &Vocabulary, meter: &'a Meter) -> Outcome<Self> {
        let own = Source { kind: SourceKind::Own, message: None, guard: Guard::None };
        let sources = Vec::with_capacity(4 + chat.tools().len() + 4 * chat.messages.len());
        let mut speller = Speller { form, meter, sources, message: None, guard: Guard::Control };
        speller.sources.push(own);
        let tools = chat
            .tools()
            .iter()
            .zip(0..)
            .map(|(tool, index)| tool.given.to_value(speller.origin(SourceKind::Tool(index)), meter));
        let tools =
            if chat.tools.is_some() { List::collect(meter, ListKind::List, tools)?.into() } else { Value::None };
        let mut others = Vec::new();
        for (name, value) in chat.variables.iter().filter(|(name, _)| vocabulary.variables.contains(&**name)) {
            speller.guard = if name == "documents" { Guard::Strict } else { Guard::Control };
            // One such as `bos_token` replaces one of the model's named tokens.
            let origin = if name.ends_with("_token") { Origin::OWN } else { speller.origin(SourceKind::Variable) };
            others.push((name.as_str(), value.to_value(origin, meter)?));
        }
        let mut messages = Vec::new();
        crate::memory::reserve(&mut messages, chat.messages.len())?;
        for (message, index) in chat.messages.iter().zip(0..) {
            speller.message = Some(index);
            speller.guard =
                if message.is_instruction() || message.is_answer() { Guard::Control } else { Guard::Strict };
            let ending = if messages.len() + 1 == chat.messages.len() { chat.ending } else { Ending::Closed };
            let role = match message.role() {
                "developer" if !vocabulary.literals.contains("developer") => "system",
                role => role,
            };
            messages.push(speller.message(message, role, filled.binary_search(&index).is_ok(), ending)?);
        }
        Ok(Self { messages, tools, others, sources: speller.sources.into() })
    }
}

struct Speller<'a> {
    form: Form,
    meter: &'a Meter,
    sources: Vec<Source>,
    /// The message that is being spelled, and the guard on its text.
    message: Option<u32>,
    guard: Guard,
}

impl<'a> Speller<'a> {
    fn origin(&mut self, kind: SourceKind) -> Origin {
        // A role is one of a few known words, and many templates build a control token from it.
        let guard = if kind == SourceKind::Role { Guard::None } else { self.guard };
        self.sources.push(Source { kind, message: self.message, guard });
        Origin(self.sources.len() as u32 - 1)
    }

    fn message(&mut self, message: &'a Message, role: &'a str, is_filled: bool, ending: Ending) -> Outcome<Value<'a>> {
        let (meter, mut fields) = (self.meter, Dict::new(self.meter));
        let (role, other) = (Str::new(role, self.origin(SourceKind::Role)), self.origin(SourceKind::Field));
        let reasoning =
            message.reasoning().map(|text| self.text(text, SourceKind::Reasoning, ending == Ending::InReasoning));
        let reasoning = reasoning.transpose()?;
        // As in transformers, reasoning stands under the names that templates read.
        if let Some(reasoning) = &reasoning {
            fields.insert(Str::own("thinking").into(), reasoning.clone())?;
        }
        let mut content = if is_filled { Some(self.filling(message)?) } else { self.content(message, ending)? };
        for (key, value) in message.given().entries().iter().filter(|(_, value)| !matches!(value, Data::Null)) {
            let (name, value) = match (key.as_text(), &reasoning) {
                (Some(name @ "role"), _) => (name, role.clone().into()),
                (Some(name @ "content"), _) => (name, content.take().unwrap_or(Value::None)),
                (Some("tool_calls"), _) if message.calls.is_empty() => continue,
                (Some(name @ "tool_calls"), _) => {
                    let calls = message.calls.iter().zip(0..).map(|(call, index)| self.call(call, index, other));
                    (name, List::collect(meter, ListKind::List, calls)?.into())
                }
                (Some(name), Some(reasoning))
                    if REASONING.contains(&name) && value.as_text() == message.reasoning() =>
                {
                    (name, reasoning.clone())
                }
                _ => {
                    let is_data = matches!(value, Data::List(_) | Data::Dict(_));
                    let origin = if is_data { self.origin(SourceKind::Data) } else { other };
                    fields.insert(key.to_value(other, meter)?, value.to_value(origin, meter)?)?;
                    continue;
                }
            };
            fields.insert(Str::own(name).into(), value)?;
        }
        for (name, value) in [("content", content), (REASONING[0], reasoning)] {
            value.map_or(Ok(()), |value| fields.insert(Str::own(name).into(), value))?;
        }
        Ok(fields.into())
    }

    fn text(&mut self, text: &'a str, kind: SourceKind, is_continued: bool) -> Outcome<Value<'a>> {
        let origin = self.origin(kind);
        if !is_continued {
            return Ok(Str::new(text, origin).into());
        }
        let cut = self.origin(SourceKind::Cut);
        Str::build(self.meter, |out| out.push(text, origin).and(out.push(CUT, cut))).map(Value::from)
    }

    fn content_text(&mut self, text: &'a str, is_continued: bool) -> Outcome<Value<'a>> {
        self.text(text, SourceKind::Content { is_needed: !text.chars().all(is_space) }, is_continued)
    }

    /// `None` where the message is to have no such key.
    fn content(&mut self, message: &'a Message, ending: Ending) -> Outcome<Option<Value<'a>>> {
        let (given, is_continued) = (message.given().get("content"), ending == Ending::InContent);
        match (given, self.form.no_content) {
            (Some(given), _) if message.is_structured => {
                let origin = self.origin(SourceKind::Content { is_needed: given.has_text() });
                return given.to_value(origin, self.meter).map(Some);
            }
            (_, NoContent::Null) if lacks_content(message) && !is_continued => return Ok(Some(Value::None)),
            (None, NoContent::AsGiven) if lacks_content(message) => return Ok(None),
            _ => {}
        }
        if !self.keeps_parts(message) {
            let text = self.content_text(message.text(), is_continued)?;
            return if self.needs_parts() { self.single_part(text) } else { Ok(text) }.map(Some);
        }
        let last_text = message.parts.iter().rposition(|part| matches!(part, Part::Text(_)));
        let meter = self.meter;
        let parts = message.parts.iter().enumerate().map(|(at, part)| match part {
            Part::Text(range) => {
                let text = self.content_text(&message.text()[range.clone()], is_continued && Some(at) == last_text)?;
                self.text_part(text)
            }
            Part::Own(index) => {
                let part = message.own_part(*index);
                let is_reasoning =
                    part.text("type").is_some_and(|kind| kind.contains("think") || kind.contains("reason"));
                let (keys, origin) =
                    (self.origin(SourceKind::PartKeys), self.origin(SourceKind::Content { is_needed: !is_reasoning }));
                let mut fields = Dict::new(meter);
                for (key, value) in part.entries() {
                    let origin = if key.as_text() == Some("type") { keys } else { origin };
                    fields.insert(key.to_value(origin, meter)?, value.to_value(origin, meter)?)?;
                }
                Ok(fields.into())
            }
        });
        Ok(Some(List::collect(meter, ListKind::List, parts)?.into()))
    }

    fn needs_parts(&self) -> bool {
        matches!(self.form.text, TextForm::Parts | TextForm::OnePart)
    }

    fn keeps_parts(&self, message: &Message) -> bool {
        let joins = matches!(self.form.text, TextForm::Joined | TextForm::OnePart);
        !message.parts.is_empty() && (!joins || message.own_parts().next().is_some())
    }

    /// A content of the same shape as the message's own, which is sure to leave a trace if it is shown.
    fn filling(&mut self, message: &Message) -> Outcome<Value<'a>> {
        let word = self.content_text("x", false)?;
        match message.given().get("content") {
            Some(Data::Dict(_)) => {
                let mut dict = Dict::new(self.meter);
                dict.insert(word.clone(), word).map(|()| dict.into())
            }
            _ if message.is_structured => List::of(self.meter, ListKind::List, [word]),
            _ if self.keeps_parts(message) || self.needs_parts() => self.single_part(word),
            _ => Ok(word),
        }
    }

    fn text_part(&mut self, text: Value<'a>) -> Outcome<Value<'a>> {
        let (keys, mut part) = (self.origin(SourceKind::PartKeys), Dict::new(self.meter));
        let word = |word| Value::from(Str::new(word, keys));
        part.insert(word("type"), word("text")).and(part.insert(word("text"), text)).map(|()| part.into())
    }

    fn single_part(&mut self, text: Value<'a>) -> Outcome<Value<'a>> {
        List::of(self.meter, ListKind::List, [self.text_part(text)?])
    }

    fn call(&mut self, call: &'a Call, index: u32, other: Origin) -> Outcome<Value<'a>> {
        let (meter, function) = (self.meter, function_of(&call.given));
        let name = Str::new(call.name(), self.origin(SourceKind::Call(index)));
        let origin = self.origin(SourceKind::Arguments(index));
        let is_object = match self.form.arguments {
            ArgumentsForm::AsGiven => call.gives_object(),
            form => form == ArgumentsForm::Object,
        };
        let arguments = match is_object.then(|| call.object()).flatten() {
            Some(object) => object.to_value(origin, meter)?,
            None => Str::new(call.json()?, origin).into(),
        };
        let mut spelled = replaced(function, [("name", name.into()), ("arguments", arguments)], other, meter)?;
        if !std::ptr::eq(function, &call.given) {
            spelled = replaced(&call.given, [("function", spelled)], other, meter)?;
        }
        Ok(spelled)
    }
}

/// The dict `given`, with other values for some keys, which keep their places.
fn replaced<'a, const N: usize>(
    given: &'a Data,
    values: [(&'a str, Value<'a>); N],
    origin: Origin,
    meter: &'a Meter,
) -> Outcome<Value<'a>> {
    let mut dict = Dict::new(meter);
    for (key, value) in given.entries() {
        let is_replaced = values.iter().any(|(name, _)| key.as_text() == Some(name));
        dict.insert(
            key.to_value(origin, meter)?,
            if is_replaced { Value::None } else { value.to_value(origin, meter)? },
        )?;
    }
    values
        .into_iter()
        .try_for_each(|(name, value)| dict.insert(Str::new(name, origin).into(), value))
        .map(|()| dict.into())
}
