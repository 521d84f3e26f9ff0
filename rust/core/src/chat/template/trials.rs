//! Learns a template's habits, by trying it on a few made-up messages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rendered::{Rendered, Span};
use super::rendering::{Renderer, Template};
use super::shield::{is_whitespace, names_a_role};
use super::variables::Form;
use crate::chat::jinja::Meter;
use crate::chat::{Chat, Data, Ending, Message, Tool};
use crate::spec::{AddedToken, Spec};

const SYSTEM: &str = r#"{"role": "system", "content": "S"}"#;
const QUESTION: &str = r#"{"role": "user", "content": "Q"}"#;
const ANSWER: &str = r#"{"role": "assistant", "content": "A"}"#;
/// Mistral's templates insist on an ID of nine characters.
const CALL: &str = r#"{"role": "assistant", "content": "", "tool_calls":
    [{"id": "call00001", "type": "function", "function": {"name": "f", "arguments": "{\"k\": \"v\"}"}}]}"#;
const RESULT: &str = r#"{"role": "tool", "content": "R", "name": "f", "tool_call_id": "call00001"}"#;
const TOOL: &str = r#"{"type": "function", "function": {"name": "f", "description": "D", "parameters":
    {"type": "object", "properties": {"k": {"type": "string", "description": "D"}}, "required": ["k"]}}}"#;

fn messages(json: &[&str]) -> Vec<Arc<Message>> {
    let read = |(position, json): (_, &&str)| Message::read(Data::from_json(json)?, position, None).ok().map(Arc::new);
    json.iter().enumerate().map(read).collect::<Option<_>>().expect("they are valid")
}

/// A question, a plain answer, and a second question, so that the answer is not the last word.
pub fn plain_exchange() -> Vec<Arc<Message>> {
    messages(&[QUESTION, ANSWER, QUESTION])
}

/// `None` if the template fails on these messages, both with a tool and with none.
fn trial(template: &Template, json: &[&str], objects_first: bool) -> Option<Rendered> {
    let tool = Data::from_json(TOOL).and_then(|tool| Tool::read(tool, 0).ok()).expect("it is valid");
    [None, Some(Arc::from([tool]))].into_iter().find_map(|tools| {
        let (chat, meter) = (Chat { tools, allows_loss: true, ..Chat::new(messages(json)) }, Meter::for_trial());
        let mut renderer = Renderer::with_forms(template, &chat, Form::all(&chat, || objects_first), &meter);
        renderer.render(json.len(), Ending::Prompt, true, &mut || Ok(())).ok()
    })
}

/// Whether the template writes an object of arguments in a notation of its own, and not as JSON or as Python would.
/// A string of arguments is then parsed first, as servers do. Otherwise it stays as the model wrote it.
pub fn wants_objects(template: &Template) -> bool {
    trial(template, &[QUESTION, CALL, RESULT], true).is_some_and(|rendered| {
        let text = rendered.text.replace(char::is_whitespace, "");
        !text.contains(r#"{"k":"v"}"#) && !text.contains("{'k':'v'}")
    })
}

/// The added tokens that are not special, and with which one of a model's templates opens a turn, by their IDs.
///
/// They are the value for [`Spec::turn_markers`]. A template that cannot be compiled has none.
pub fn turn_markers<'s>(
    spec: &Spec,
    sources: impl IntoIterator<Item = &'s String>,
    named_tokens: &BTreeMap<String, String>,
) -> Vec<u32> {
    if !spec.added.iter().any(may_open) {
        return Vec::new();
    }
    let templates = sources.into_iter().filter_map(|source| Template::new(source, named_tokens.clone()).ok());
    Vec::from_iter(BTreeSet::from_iter(templates.flat_map(|template| openers(&template, spec))))
}

fn may_open(token: &AddedToken) -> bool {
    !token.special && !is_whitespace(token)
}

/// The tags around reasoning can stand right at the start of a turn, but the assistant writes them itself.
fn is_about_reasoning(token: &AddedToken) -> bool {
    let name = token.content.to_lowercase();
    ["think", "thought", "reason"].iter().any(|word| name.contains(word))
}

/// Those of [`turn_markers`] that belong to one template.
pub fn openers(template: &Template, spec: &Spec) -> BTreeSet<u32> {
    let mut found = Vec::new();
    if !spec.added.iter().any(may_open) {
        return BTreeSet::new();
    }
    // Each trial is for the turns with these indices. A first turn is avoided, since a default system text precedes it.
    let trials: [(&[&str], &[u32]); 3] =
        [(&[QUESTION, ANSWER, QUESTION], &[1, 2]), (&[SYSTEM, QUESTION], &[0]), (&[QUESTION, CALL, RESULT], &[2])];
    for (json, turns) in trials {
        let Some(rendered) = trial(template, json, false) else { continue };
        let spelled =
            Vec::from_iter(spec.added.iter().filter(|it| !is_whitespace(it) && rendered.text.contains(&it.content)));
        let spans = Vec::from_iter(rendered.spans());
        for &turn in turns {
            let Some([closing, header]) = framing_before(&rendered, &spans, turn) else { continue };
            let leading = leading_tokens(header, &spelled).filter(|token| !is_about_reasoning(token));
            match json[turn as usize] {
                // The assistant's header is often written right after the question.
                ANSWER => found.extend(leading.take(1).chain(leading_tokens(closing, &spelled).last()).take(1)),
                RESULT => found.extend(leading.take(1)),
                _ => found.extend(leading),
            }
        }
        found.extend(spelled.iter().filter(|token| names_a_role(token)));
    }
    found.into_iter().filter(|token| may_open(token) && !is_about_reasoning(token)).map(|token| token.id).collect()
}

/// The framing before a message's text, in two parts: what closes the turn before it, and what opens its own.
fn framing_before<'r>(rendered: &'r Rendered, spans: &[Span], message: u32) -> Option<[&'r str; 2]> {
    let text = spans.iter().position(|span| !span.is_framing() && span.source.message == Some(message))?;
    let framing = spans[..text].iter().rev().take_while(|span| span.is_framing());
    let end = spans[text].range.start;
    let start = framing.clone().last().map_or(end, |span| span.range.start);
    let turn = framing.take_while(|span| span.round == spans[text].round).last().map_or(end, |span| span.range.start);
    Some([&rendered.text[start..turn], &rendered.text[turn..end]])
}

/// The tokens that a text starts with, with nothing but whitespace between them.
fn leading_tokens<'t>(mut text: &str, tokens: &[&'t AddedToken]) -> impl Iterator<Item = &'t AddedToken> {
    std::iter::from_fn(move || {
        let starts = |token: &&&AddedToken| text.trim_start().starts_with(token.content.trim_start());
        let token = *tokens.iter().filter(starts).max_by_key(|token| token.content.len())?;
        text = &text.trim_start()[token.content.trim_start().len()..];
        Some(token)
    })
}
