//! Renders a chat in the first form of which the template shows everything.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::loss::Losses;
use super::rendered::{Rendered, SourceKind};
use super::samples::{self, CALL, QUESTION, RESULT};
use super::variables::{CUT, Form, Variables};
use crate::chat::jinja::{List, ListKind, Meter, Program, Settings, Str, Value, Vocabulary, is_space};
use crate::chat::{Chat, Check, Ending};
use crate::error::message;
use crate::{Error, Message, Result};

/// A compiled template, with the variables that name its model's tokens.
pub struct Template {
    program: Program,
    pub(super) named_tokens: BTreeMap<String, String>,
    wants_objects: OnceLock<bool>,
}

impl Template {
    pub fn new(source: &str, named_tokens: BTreeMap<String, String>) -> Result<Self> {
        Ok(Self { program: Program::new(source)?, named_tokens, wants_objects: OnceLock::new() })
    }

    pub(in crate::chat) fn vocabulary(&self) -> &Vocabulary {
        &self.program.vocabulary
    }

    /// With `marks_rounds`, the result also says which message a loop was at when each stretch was written.
    pub fn render(&self, chat: &Chat, marks_rounds: bool, check: Check) -> Result<Rendered> {
        Renderer::new(self, chat, &Meter::new(chat.size())).render(
            chat.messages.len(),
            chat.ending,
            marks_rounds,
            check,
        )
    }

    /// The output for some sample messages, with its rounds. `None` if it fails on them, both with a tool and with none.
    pub(super) fn trial(&self, json: &[&str], objects_first: bool) -> Option<Rendered> {
        [None, Some(Arc::from([samples::tool()]))].into_iter().find_map(|tools| {
            let chat = Chat { tools, allows_loss: true, ..Chat::new(samples::messages(json)) };
            let meter = Meter::for_trial();
            let mut renderer = Renderer::with_forms(self, &chat, Form::all(&chat, || objects_first), &meter);
            renderer.render(json.len(), Ending::Prompt, true, &mut || Ok(())).ok()
        })
    }

    /// Whether it writes an object of arguments in a notation of its own, and not as JSON or as Python would. A string
    /// of arguments is then parsed first, as servers do. Otherwise it stays as the model wrote it.
    fn writes_own_notation(&self) -> bool {
        self.trial(&[QUESTION, CALL, RESULT], true).is_some_and(|rendered| {
            let text = rendered.text.replace(char::is_whitespace, "");
            !text.contains(r#"{"k":"v"}"#) && !text.contains("{'k':'v'}")
        })
    }
}

/// Renders the starts of one chat, and spells it only once in each form.
pub struct Renderer<'a> {
    template: &'a Template,
    chat: &'a Chat,
    meter: &'a Meter,
    forms: Vec<(Form, Option<Variables<'a>>)>,
    /// The template may drop whatever comes before the message with this index.
    pub first_needed: usize,
    /// The length of the latest output.
    expected_len: usize,
}

impl<'a> Renderer<'a> {
    pub(in crate::chat) fn new(template: &'a Template, chat: &'a Chat, meter: &'a Meter) -> Self {
        let wants_objects = || *template.wants_objects.get_or_init(|| template.writes_own_notation());
        Self::with_forms(template, chat, Form::all(chat, wants_objects), meter)
    }

    fn with_forms(template: &'a Template, chat: &'a Chat, forms: impl Iterator<Item = Form>, meter: &'a Meter) -> Self {
        Self {
            template,
            chat,
            meter,
            forms: forms.map(|form| (form, None)).collect(),
            first_needed: 0,
            expected_len: 0,
        }
    }

    /// The output for the first `length` messages.
    pub fn render(&mut self, length: usize, ending: Ending, marks_rounds: bool, check: Check) -> Result<Rendered> {
        let (mut failure, mut best) = (None, None::<(Losses, Rendered)>);
        self.meter.restart();
        for index in 0..self.forms.len() {
            match self.attempt(index, length, ending, marks_rounds, check) {
                Ok((losses, rendered)) if losses.count() == 0 => return Ok(rendered),
                Ok(lossy) => {
                    let harm = |(losses, _): &(Losses, _)| (losses.is_garbled, losses.count());
                    best = best.filter(|best| harm(best) <= harm(&lossy)).or(Some(lossy));
                }
                Err(Error::Template(reason)) => failure = failure.or(best.is_none().then_some(reason)),
                Err(error) => return Err(error),
            }
        }
        match (best, failure) {
            // A form that only garbles the chat must not hide why the template has refused it.
            (Some((losses, _)), Some(failure)) if losses.is_garbled && self.chat.allows_loss => {
                Err(explained(failure, self.chat))
            }
            (Some((_, rendered)), _) if self.chat.allows_loss => Ok(rendered),
            (Some((losses, _)), _) => Err(losses.into_error(self.chat)),
            (None, failure) => Err(explained(failure.expect("there is a form"), self.chat)),
        }
    }

    fn attempt(
        &mut self,
        index: usize,
        length: usize,
        ending: Ending,
        marks_rounds: bool,
        check: Check,
    ) -> Result<(Losses, Rendered)> {
        let (chat, form, vocabulary) = (self.chat, self.forms[index].0, self.template.vocabulary());
        if self.forms[index].1.is_none() {
            self.forms[index].1 = Some(Variables::new(chat, form, &[], vocabulary, self.meter)?);
        }
        let variables = self.forms[index].1.as_ref().expect("they were just made");
        let mut rendered = self.run(variables, length, ending, marks_rounds, check)?;
        self.expected_len = rendered.text.len();
        let cut = ending.is_open().then(|| cut_off(&mut rendered)).transpose()?;
        let mut losses = Losses::of(chat, self.first_needed..length, &rendered, vocabulary);
        if !losses.doubtful.is_empty() {
            let filled = Variables::new(chat, form, &losses.doubtful, vocabulary, self.meter)?;
            losses.clear_doubts(&self.run(&filled, length, ending, false, check)?);
        }
        cut.inspect(|&len| rendered.truncate(len));
        Ok((losses, rendered))
    }

    fn run(
        &self,
        variables: &Variables<'a>,
        length: usize,
        ending: Ending,
        marks_rounds: bool,
        check: Check,
    ) -> Result<Rendered> {
        let messages = List::of(self.meter, ListKind::List, variables.messages[..length].iter().cloned())?;
        let variable = |name: &str| match name {
            "messages" => Some(messages.clone()),
            "tools" => Some(variables.tools.clone()),
            "add_generation_prompt" => Some(Value::Bool(ending == Ending::Prompt)),
            _ => (variables.others.iter().find(|(given, _)| *given == name).map(|(_, value)| value.clone()))
                .or_else(|| self.template.named_tokens.get(name).map(|token| Str::own(token).into()))
                .or((name == "documents").then_some(Value::None)),
        };
        let expected_len =
            if self.expected_len == 0 { self.chat.size().min(1 << 24) } else { self.expected_len * 9 / 8 };
        let settings = Settings { marks_rounds, expected_len, date: self.chat.date, check };
        let output = self.template.program.render(variable, self.meter, settings)?;
        let sources = Rc::clone(&variables.sources);
        Ok(Rendered { text: output.text, runs: output.runs, sources, generated: output.generated })
    }
}

/// Most templates fail on a result that is not a string, with words that do not say so.
fn explained(failure: Message, chat: &Chat) -> Error {
    let Some(position) = chat.messages.iter().find(|message| message.is_structured).map(|message| message.position())
    else {
        return Error::Template(failure);
    };
    Error::Template(message!("{failure}. The content of messages[{position}] is not a string; try it as JSON text"))
}

/// Removes what follows the tag of a message that is to be continued. Gives the length of the text before the tag.
fn cut_off(rendered: &mut Rendered) -> Result<usize> {
    let tag = rendered.spans().rfind(|span| span.source.kind == SourceKind::Cut).map(|span| span.range);
    let Some(tag) = tag.filter(|tag| rendered.text[tag.clone()].starts_with(CUT.trim_end())) else {
        return Err(Error::Template(message!(
            "the chat template does not show the end of the last message, so " ["continue_final_message"]
            " has nothing to go on from"
        )));
    };
    let (is_trimmed, before) = (!rendered.text[tag.start..].starts_with(CUT), &rendered.text[..tag.start]);
    let len = if is_trimmed { before.trim_end_matches(is_space).len() } else { before.len() };
    rendered.truncate(tag.end);
    Ok(len)
}
