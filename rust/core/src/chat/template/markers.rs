//! Finds the added tokens that are not marked special, and yet give a chat its structure.

use std::collections::{BTreeMap, BTreeSet};

use super::rendered::{Rendered, Span};
use super::rendering::Template;
use super::samples::{ANSWER, CALL, QUESTION, RESULT, SYSTEM};
use crate::spec::{AddedToken, Spec};

/// Some models have runs of spaces or line breaks as added tokens. Those are ordinary text wherever they stand.
pub fn is_whitespace(token: &AddedToken) -> bool {
    token.content.chars().all(|c| " \t\r\n▁".contains(c))
}

/// A template that writes `'<|' + role + '|>'` spells such tokens, though its source does not hold them.
pub fn names_a_role(token: &AddedToken) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = token.content.trim_matches(|c| !is_word(c));
    let is_role =
        ["system", "developer", "user", "assistant", "tool"].iter().any(|role| word.eq_ignore_ascii_case(role));
    is_role && !token.content.starts_with(is_word) && !token.content.ends_with(is_word)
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
        let Some(rendered) = template.trial(json, false) else { continue };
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
