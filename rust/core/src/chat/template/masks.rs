//! Finds the message of each token, and the tokens that the assistant wrote.
//!
//! Without a `generation` tag, the assistant's turn is what the template writes while a loop is at its message. The
//! header is the start of it that the generation prompt has too, since the model was given that and wrote the rest.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::markers::is_whitespace;
use super::rendered::{Guard, Rendered, SourceKind, Span, common_start};
use super::rendering::Template;
use super::samples::{self, ANSWER, CALL, QUESTION, RESULT};
use crate::chat::{Chat, Check, Ending, Prepared};
use crate::error::message;
use crate::spec::Spec;
use crate::{Error, Located, Result};

/// The most tokens that are looked through for the start of a header.
const LONGEST_HEADER: usize = 8;

/// `usual` keeps what one chat has shown of the template for all others that have no tools or variables.
pub fn prepare(
    template: &Template,
    usual: &OnceLock<Plain>,
    chat: &Chat,
    rendered: &Rendered,
    tokens: Located,
    spec: &Spec,
    check: Check,
) -> Result<Prepared> {
    let spans = Vec::from_iter(rendered.spans());
    let mut message_index = message_of_each(&tokens, &spans, start_of_chat(template, rendered));
    let written = if template.vocabulary().has_generation_tag {
        let tagged = rendered.generated.iter().cloned().collect::<Option<Vec<_>>>();
        tagged.ok_or_else(|| unsure("has a generation tag in a place where transformers would mask other text"))?
    } else {
        let is_usual = chat.tools.is_none() && chat.variables.is_empty() && !template.vocabulary().reads_clock;
        let own = OnceLock::new();
        let mut turns = Turns {
            template,
            chat,
            rendered,
            spans: &spans,
            check,
            prompts: BTreeMap::new(),
            plain: if is_usual { usual } else { &own },
            handover: None,
        };
        let mut written = turns.written()?;
        if !written.is_empty() && turns.plain()?.is_open_ended {
            add_next_tokens(&mut written, &tokens, spec, rendered);
        }
        written.retain(|(range, _)| !range.is_empty());
        for (range, message) in &written {
            let turn = whole_turn(range, &tokens, spec, rendered);
            message_index[turn]
                .iter_mut()
                .filter(|index| **index != Some(*message) && !turns.is_answer(**index))
                .for_each(|index| *index = Some(*message));
        }
        written.into_iter().map(|(range, _)| range).collect()
    };
    // As in transformers, a token counts if any of it lies in the assistant's text.
    let mut assistant_mask = Vec::with_capacity(tokens.ids.len());
    for range in written {
        let rest = &tokens.offsets[assistant_mask.len()..];
        let begun = rest.iter().take_while(|&&[start, _]| start < range.end).count();
        assistant_mask.extend(rest[..begun].iter().map(|&[_, end]| end > range.start));
    }
    assistant_mask.resize(tokens.ids.len(), false);
    Ok(Prepared { assistant_mask, ids: tokens.ids, message_index })
}

fn unsure(reason: &str) -> Error {
    Error::Template(message!(
        "cannot tell which tokens the assistant wrote, since the chat template {reason}; pass as " ["chat_template="]
        " one that has {{% generation %}} around the assistant's text"
    ))
}

/// The length of the token that begins every sequence, if the template has put it there by that name.
fn start_of_chat(template: &Template, rendered: &Rendered) -> usize {
    let token =
        template.named_tokens.get("bos_token").filter(|_| template.vocabulary().variables.contains("bos_token"));
    token.filter(|token| rendered.text.starts_with(*token)).map_or(0, String::len)
}

/// A message has its own texts, and all else that is written in its round. Text outside all rounds goes with the
/// message whose text it frames, as a system message often is. Otherwise it has none.
fn message_of_each(tokens: &Located, spans: &[Span], start_of_chat: usize) -> Vec<Option<u32>> {
    let own_text = |span: &Span| {
        let is_own =
            matches!(span.source.kind, SourceKind::Content { .. } | SourceKind::Arguments(_) | SourceKind::Reasoning);
        span.source.message.filter(|_| is_own)
    };
    let mut owners = Vec::with_capacity(spans.len());
    for stretch in spans.chunk_by(|left, right| left.round == right.round) {
        let mut framed = stretch.iter().find_map(own_text);
        owners.extend(stretch.iter().map(|span| {
            framed = own_text(span).or(framed);
            own_text(span).or(span.round).or(framed)
        }));
    }
    let (mut messages, mut rest, mut first) = (Vec::with_capacity(tokens.offsets.len()), &tokens.offsets[..], 0);
    while let Some(&[start, end]) = rest.split_off_first() {
        first += spans[first..].iter().take_while(|span| span.range.end <= start).count();
        let touched = spans[first..].iter().take_while(|span| span.range.start < end.max(start + 1));
        // A token that spans two turns goes with the text in it.
        let message = touched.filter_map(own_text).next().or(owners.get(first).copied().flatten());
        messages.push(message.filter(|_| end > start_of_chat));
        // Nearly every token lies within the same span as the one before it.
        if let Some(Span { range, .. }) = spans.get(first) {
            let from = range.start.max(start_of_chat);
            let within =
                rest.iter().take_while(|&&[start, end]| from <= start && start < end && end <= range.end).count();
            messages.resize(messages.len() + within, owners[first]);
            rest = &rest[within..];
        }
    }
    messages
}

/// The tokens of an answer, from the one that names its role. A template may write that, and the token that ends the
/// turn, in the rounds of the messages around it.
fn whole_turn(written: &Range<usize>, tokens: &Located, spec: &Spec, rendered: &Rendered) -> Range<usize> {
    let first = tokens.offsets.partition_point(|&[_, end]| end <= written.start);
    let is_own = |&at: &usize| rendered.guard(tokens.offsets[at][0]..tokens.offsets[at][1]) == Guard::None;
    let names_assistant = |&at: &usize| {
        let text = rendered.text.get(tokens.offsets[at][0]..tokens.offsets[at][1]).unwrap_or_default();
        text.to_lowercase().contains("assistant") && spec.added.iter().any(|token| token.id == tokens.ids[at])
    };
    let header = (0..first).rev().take(LONGEST_HEADER).take_while(is_own).find(names_assistant);
    header.unwrap_or(first)..tokens.offsets.partition_point(|&[start, _]| start < written.end).max(first)
}

/// Where a template closes no turn, the model ends its answer with the control token that comes next.
fn add_next_tokens(written: &mut [(Range<usize>, u32)], tokens: &Located, spec: &Spec, rendered: &Rendered) {
    let added =
        foldhash::HashSet::from_iter(spec.added.iter().filter(|token| !is_whitespace(token)).map(|token| token.id));
    for (range, _) in written {
        let after = tokens.offsets.partition_point(|&[start, _]| start < range.end);
        let is_blank =
            |at: &usize| rendered.text.get(tokens.offsets[*at][0]..tokens.offsets[*at][1]).is_some_and(is_blank);
        let Some(next) = (after..tokens.ids.len()).find(|at| !is_blank(at)) else { continue };
        let [start, end] = tokens.offsets[next];
        if added.contains(&tokens.ids[next]) && rendered.guard(start..end) == Guard::None {
            range.end = end;
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// How a template frames a plain answer in the middle of a chat.
pub struct Plain {
    header: String,
    /// It writes nothing but whitespace after the text.
    is_open_ended: bool,
}

struct Turns<'a, 'c> {
    template: &'a Template,
    chat: &'a Chat,
    rendered: &'a Rendered,
    spans: &'a [Span],
    check: Check<'c>,
    /// What the generation prompt may be taken to be, after each role.
    prompts: BTreeMap<&'a str, [String; 2]>,
    plain: &'a OnceLock<Plain>,
    handover: Option<String>,
}

impl<'a> Turns<'a, '_> {
    fn is_answer(&self, message: Option<u32>) -> bool {
        message.is_some_and(|index| self.chat.messages[index as usize].is_answer())
    }

    /// The ranges of the output that the assistant wrote, each with the index of its message.
    fn written(&mut self) -> Result<Vec<(Range<usize>, u32)>> {
        for span in self.spans {
            // The name and the ID of a call are often repeated with its result.
            let may_wander = span.is_framing()
                || matches!(span.source.kind, SourceKind::Call(_) | SourceKind::Field | SourceKind::Data);
            if span.source.kind == SourceKind::Data && self.is_answer(span.round) {
                return Err(unsure("writes a field of an answer that may hold a tool's result"));
            }
            if !may_wander && self.is_answer(span.round) != self.is_answer(span.source.message) {
                return Err(unsure(
                    "does not write the assistant's messages and the others in loop rounds of their own",
                ));
            }
        }
        let (mut written, mut latest) = (Vec::new(), None);
        for stretch in self.spans.chunk_by(|left, right| left.round == right.round) {
            let Some(index) = stretch[0].round.filter(|&index| self.is_answer(Some(index))) else { continue };
            let (start, end) = (stretch[0].range.start, stretch[stretch.len() - 1].range.end);
            let [opening, closing] = framing(self.rendered, stretch);
            // A turn goes on without a header after the results that the template has put within it.
            let header = if latest.replace(index) == Some(index) { 0 } else { self.header(index as usize, opening)? };
            let mut end = end - closing.len() + self.closer(closing);
            if stretch.iter().any(|span| matches!(span.source.kind, SourceKind::Call(_))) {
                let (following, handover) = (&self.rendered.text[end..], self.handover()?);
                end += if following.starts_with(handover) { handover.len() } else { 0 };
            }
            written.push((start + header..end.max(start + header), index));
        }
        Ok(written)
    }

    /// How much of the framing after an answer the assistant wrote. It stops at the end of its turn.
    fn closer(&self, closing: &str) -> usize {
        let end_of_text = self.template.named_tokens.get("eos_token").filter(|token| !is_blank(token));
        end_of_text.and_then(|token| Some(closing.find(token)? + token.len())).unwrap_or(closing.trim_end().len())
    }

    /// What a call ends with only when nothing follows it. Gemma 4 stops by opening the result, as its template shows.
    fn handover(&mut self) -> Result<&str> {
        if self.handover.is_none() {
            let [last, answered] =
                [&[QUESTION, CALL][..], &[QUESTION, CALL, RESULT]].map(|json| self.framing_of_sample(json));
            let more = match (last, answered) {
                (Ok([_, last]), Ok([_, answered])) if answered == answered.trim_end() => {
                    last.strip_prefix(&answered).map(|more| more.trim_end().to_owned())
                }
                (Err(error), _) | (_, Err(error)) if !matches!(error, Error::Template(_)) => return Err(error),
                _ => None,
            };
            self.handover = Some(more.unwrap_or_default());
        }
        Ok(self.handover.as_deref().unwrap_or_default())
    }

    /// How much of the framing before the answer with this index the model was given.
    fn header(&mut self, index: usize, opening: &str) -> Result<usize> {
        if opening.is_empty() {
            return Ok(0);
        }
        let (prompts, plain) = (self.prompts_before(index)?.clone(), self.plain()?.header.clone());
        // A first round may have a start token or a default system text before its header.
        let usual = plain[..prompts.iter().map(|prompt| shared_header(prompt, &plain)).max().unwrap_or(0)].trim_end();
        let skipped = opening.rfind(usual).filter(|_| index == 0 && !usual.is_empty()).unwrap_or(0);
        let opening = &opening[skipped..];
        let prompt =
            prompts.iter().max_by_key(|prompt| (shared_header(prompt, opening), std::cmp::Reverse(prompt.len())));
        let prompt = prompt.expect("there are two");
        let shared = shared_header(prompt, opening);
        // Beyond the header, a prompt may open the reasoning, or an answer may have a tag of its own.
        let goes_on_with_word = prompt[shared..].trim_start().starts_with(char::is_alphanumeric);
        if !is_blank(&opening[..shared]) && !goes_on_with_word {
            return Ok(skipped + shared);
        }
        let plain = &plain;
        match opening.starts_with(plain.trim_end()) && (!is_blank(plain) || is_blank(prompt)) {
            true if is_blank(plain) => Ok(shared),
            true => Ok(common_start(plain, opening)),
            false if is_blank(opening) || shared_header(plain, prompt) + shared_header(plain, opening) == 0 => {
                Ok(shared)
            }
            false => Err(unsure("opens an answer otherwise than its generation prompt does")),
        }
    }

    /// All that follows the last round in the request for this answer, and what asking for a prompt has added.
    fn prompts_before(&mut self, index: usize) -> Result<&[String; 2]> {
        let messages = &self.chat.messages;
        // After a greeting or another answer there was no request, and the header is the one after a question.
        let before =
            index.checked_sub(1).map(|before| &*messages[before]).filter(|it| !it.is_answer() && !it.is_instruction());
        let role = before.map_or("", |before| before.role());
        if !self.prompts.contains_key(role) {
            let messages = if before.is_some() { messages[..index].to_vec() } else { samples::messages(&[QUESTION]) };
            let mut request = Chat { messages, ending: Ending::Prompt, allows_loss: true, ..self.chat.clone() };
            let prompted = self.trial(&request)?;
            request.ending = Ending::Closed;
            let added = common_start(&prompted.text, &self.trial(&request)?.text);
            let rounds = prompted.spans().rfind(|span| span.round.is_some() || !span.is_framing());
            let starts = [rounds.map_or(0, |span| span.range.end), added];
            self.prompts.insert(role, starts.map(|start| prompted.text[start..].to_owned()));
        }
        Ok(&self.prompts[role])
    }

    fn plain(&mut self) -> Result<&Plain> {
        if let Some(plain) = self.plain.get() {
            return Ok(plain);
        }
        let [header, closing] = self.framing_of_sample(&[QUESTION, ANSWER, QUESTION])?;
        Ok(self.plain.get_or_init(|| Plain { header, is_open_ended: is_blank(&closing) }))
    }

    /// The framing of the second of some sample messages, under the chat's own tools and variables.
    fn framing_of_sample(&mut self, json: &[&str]) -> Result<[String; 2]> {
        let rendered =
            self.trial(&Chat { messages: samples::messages(json), allows_loss: true, ..self.chat.clone() })?;
        let turn = Vec::from_iter(rendered.spans().filter(|span| span.round == Some(1)));
        Ok(framing(&rendered, &turn).map(String::from))
    }

    fn trial(&mut self, chat: &Chat) -> Result<Rendered> {
        self.template.render(chat, true, self.check).map_err(|error| match error {
            Error::Template(_) => unsure("fails on the request that comes before an answer"),
            other => other,
        })
    }
}

/// What a turn has before its first text and after its last. If it has no text, both are all of it.
fn framing<'r>(rendered: &'r Rendered, turn: &[Span]) -> [&'r str; 2] {
    let (start, end) = (turn.first().map_or(0, |span| span.range.start), turn.last().map_or(0, |span| span.range.end));
    let mut texts = turn.iter().filter(|span| !span.is_framing());
    let first = texts.clone().next().map_or(end, |span| span.range.start);
    [&rendered.text[start..first], &rendered.text[texts.next_back().map_or(start, |span| span.range.end)..end]]
}

/// The length of the start that two headers share, without a tag in which they part.
fn shared_header(left: &str, right: &str) -> usize {
    let shared = &left[..common_start(left, right)];
    let open_tag =
        shared.rfind(['<', '[']).filter(|&at| !shared[at..].contains(['>', ']']) && shared.len() < left.len());
    open_tag.unwrap_or(shared.len())
}
