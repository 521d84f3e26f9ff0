//! Chats in the format of a model's own template.
//!
//! [`variables`] spells a chat for the template, in one of several forms. [`rendering`] tries those until [`loss`]
//! finds that all of the chat is shown. [`shield`] encodes the text, and [`masks`] finds the assistant's part of it.

mod counting;
mod loss;
mod markers;
mod masks;
mod rendered;
mod rendering;
mod replies;
mod samples;
mod shield;
mod variables;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use counting::Recounter;
pub use markers::turn_markers;
use rendered::Rendered;
use rendering::{Renderer, Template};
use samples::{ANSWER, CALL, QUESTION, RESULT};
use shield::Shield;

use super::continuation::{Continuation, is_blank};
use super::jinja::Meter;
use super::{Chat, Check, Ending, Prepared};
use crate::{Encoder, Error, Input, Located, Policy, Result, Tokenizer};

/// A template, with what is known about it and one tokenizer.
pub(super) struct TemplateFormat {
    pub template: Template,
    shield: Shield,
    plain: OnceLock<masks::Plain>,
}

impl TemplateFormat {
    pub fn new(tokenizer: &Tokenizer, source: &str, named_tokens: BTreeMap<String, String>) -> Result<Self> {
        let template = Template::new(source, named_tokens)?;
        Ok(Self { shield: Shield::new(tokenizer, &template)?, template, plain: OnceLock::new() })
    }

    pub fn encode(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<Vec<u32>> {
        let rendered = self.template.render(chat, false, check)?;
        self.shield.encode(tokenizer, &rendered, |input| {
            let mut ids = Vec::new();
            crate::memory::reserve(&mut ids, rendered.text.len() / 3 + 32)?;
            tokenizer.encoder().encode(input, &Policy::allow_all(), &mut ids).map(|()| ids)
        })
    }

    pub fn count(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<usize> {
        self.shield.count(tokenizer, &self.template.render(chat, false, check)?)
    }

    pub fn count_starts(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        lengths: &[usize],
        check: Check,
    ) -> Result<Vec<usize>> {
        let meter = Meter::new(chat.size());
        let (mut renderer, mut counter) =
            (Renderer::new(&self.template, chat, &meter), Recounter::new(tokenizer, &self.shield));
        let count = |&length: &usize| {
            check()?;
            counter.count(renderer.render(length, chat.ending, false, check)?)
        };
        lengths.iter().map(count).collect()
    }

    pub fn prepare(&self, tokenizer: &Tokenizer, encoder: &mut Encoder, chat: &Chat, check: Check) -> Result<Prepared> {
        let rendered = self.template.render(chat, true, check)?;
        let tokens = self.locate(tokenizer, encoder, &rendered)?;
        masks::prepare(&self.template, &self.plain, chat, &rendered, tokens, tokenizer.spec(), check)
    }

    fn locate(&self, tokenizer: &Tokenizer, encoder: &mut Encoder, rendered: &Rendered) -> Result<Located> {
        self.shield.encode(tokenizer, rendered, |input| {
            let mut tokens = Located::default();
            encoder.locate(input, &Policy::allow_all(), &mut tokens).map(|()| tokens)
        })
    }

    /// The control tokens with which the assistant ends a plain answer and a call.
    pub fn stop_ids(&self, tokenizer: &Tokenizer, check: Check) -> Result<Vec<u32>> {
        let (spec, decoder) = (tokenizer.spec(), tokenizer.decoder()?);
        let mut last_written = |json: &[&str]| {
            for tools in [None, Some(Arc::from([samples::tool()]))] {
                let chat = Chat { tools, ending: Ending::Closed, ..Chat::new(samples::messages(json)) };
                let prepared = match self.prepare(tokenizer, &mut tokenizer.encoder(), &chat, check) {
                    Err(Error::Template(_)) => continue,
                    prepared => prepared?,
                };
                let written = prepared.ids.iter().zip(prepared.assistant_mask).filter(|(_, is_written)| *is_written);
                let last = written.map(|(&id, _)| id).rfind(|&id| !is_blank(decoder, id));
                return Ok(last.filter(|&id| spec.added.iter().any(|token| token.id == id && spec.is_control(token))));
            }
            Result::<_>::Ok(None)
        };
        // A template that closes no turn shows the end of an answer only once a message follows it.
        let answer = last_written(&[QUESTION, ANSWER])?
            .map_or_else(|| last_written(&[QUESTION, ANSWER, QUESTION]), |id| Ok(Some(id)))?;
        Ok(answer.into_iter().chain(last_written(&[QUESTION, CALL, RESULT])?).collect())
    }

    /// What follows the text of the message with the index `answer`. The template may drop anything up to there.
    pub fn continuation(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        answer: usize,
        check: Check,
    ) -> Result<Continuation> {
        let mut render = |chat: &Chat| {
            let meter = Meter::new(chat.size());
            let mut renderer = Renderer::new(&self.template, chat, &meter);
            renderer.first_needed = answer + 1;
            let rendered = renderer.render(chat.messages.len(), chat.ending, true, check)?;
            Result::<_>::Ok((replies::closing_of_answer(&rendered, answer as u32)?, rendered))
        };
        let has_calls = !chat.messages[answer].calls.is_empty();
        let (framing, rendered) = match render(chat) {
            // Gemma 4 moves the text beside a call behind its result. That text is among the sampled IDs already.
            Err(Error::Template(_)) if has_calls && !chat.messages[answer].is_blank() => {
                let mut messages = chat.messages.clone();
                messages[answer] = Arc::new(messages[answer].without_text()?);
                render(&Chat { messages, ..chat.clone() })?
            }
            rendered => rendered?,
        };
        let mut tokens = self.locate(tokenizer, &mut tokenizer.encoder(), &rendered)?;
        let closing = replies::closing_tokens(framing.clone(), &tokens, &rendered, tokenizer.spec());
        let new_text = rendered.spans().find(|span| span.range.start >= framing.end && !span.is_framing());
        let new_text = new_text.map_or(rendered.text.len(), |span| span.range.start);
        let framed = tokens.offsets.partition_point(|&[_, end]| end <= new_text);
        if !closing.is_empty() {
            let framing = framed.saturating_sub(closing.start);
            return Ok(Continuation { closing: closing.len(), framing, ids: tokens.ids.split_off(closing.start) });
        }
        // What follows a call's last argument is the notation of the call, which the model has written.
        let start = if has_calls { framing.end } else { framing.start };
        // With no token to part them, the end of the answer may have merged with what follows.
        let rest = |input: Input| {
            let mut ids = Vec::new();
            tokenizer
                .encoder()
                .encode(input.slice(start..rendered.text.len()), &Policy::allow_all(), &mut ids)
                .map(|()| ids)
        };
        let framing = framed.saturating_sub(tokens.offsets.partition_point(|&[from, _]| from < start));
        Ok(Continuation { closing: 0, framing, ids: self.shield.encode(tokenizer, &rendered, rest)? })
    }
}
