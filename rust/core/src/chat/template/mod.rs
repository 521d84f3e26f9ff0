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
mod samples;
mod shield;
mod variables;

use std::collections::BTreeMap;

use counting::Recounter;
pub use markers::turn_markers;
use rendering::{Renderer, Template};
use shield::Shield;

use super::jinja::Meter;
use super::{Chat, Check, Prepared};
use crate::{Located, Policy, Result, Tokenizer};

/// A template, with what is known about it and one tokenizer.
pub(super) struct TemplateFormat {
    pub template: Template,
    shield: Shield,
}

impl TemplateFormat {
    pub fn new(tokenizer: &Tokenizer, source: &str, named_tokens: BTreeMap<String, String>) -> Result<Self> {
        let template = Template::new(source, named_tokens)?;
        Ok(Self { shield: Shield::new(tokenizer, &template)?, template })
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

    pub fn prepare(&self, tokenizer: &Tokenizer, chat: &Chat, check: Check) -> Result<Prepared> {
        let rendered = self.template.render(chat, true, check)?;
        let tokens = self.shield.encode(tokenizer, &rendered, |input| {
            let mut tokens = Located::default();
            tokenizer.encoder().locate(input, &Policy::allow_all(), &mut tokens).map(|()| tokens)
        })?;
        masks::prepare(&self.template, chat, &rendered, tokens, tokenizer.spec(), check)
    }
}
