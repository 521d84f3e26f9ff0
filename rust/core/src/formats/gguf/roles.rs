//! The tokens that have a role, the frame around a text, and the rest of a header's advice on using its tokenizer.

use std::collections::BTreeMap;

use super::header::Header;
use super::pre::Units;
use super::settings::Algorithm;
use super::tokens::{Cut, Token, Tokens};
use crate::Result;
use crate::error::invalid;
use crate::formats::Usage;
use crate::spec::Template;

pub struct Roles<'a> {
    header: &'a Header<'a>,
    tokens: &'a Tokens<'a>,
    algorithm: Algorithm,
}

impl<'a> Roles<'a> {
    pub fn new(header: &'a Header<'a>, tokens: &'a Tokens<'a>, algorithm: Algorithm) -> Self {
        Self { header, tokens, algorithm }
    }

    /// The token that llama.cpp takes for a role that the file does not give. Roles are spelled as in the keys.
    fn by_default(&self, role: &str) -> Result<Option<&'a Token<'a>>> {
        let lacks_defaults = self.header.text("tokenizer.ggml.model")? == Some("gemma4");
        let lacks_start =
            matches!(self.header.text("tokenizer.ggml.pre")?, Some("glm4" | "glm5" | "chatglm-bpe" | "inkling2"));
        let id = match (self.algorithm, role) {
            (Algorithm::Spm, "unknown") | (Algorithm::Wpm | Algorithm::Ugm, "padding") => 0,
            (Algorithm::Spm, "bos") | (Algorithm::Ugm, "eos") => 1,
            (Algorithm::Spm, "eos") | (Algorithm::Ugm, "unknown") => 2,
            (Algorithm::Bpe(_), "bos") if !lacks_defaults && !lacks_start => 11,
            (Algorithm::Bpe(_), "eos") if !lacks_defaults => 11,
            (Algorithm::Wpm, "unknown") => 100,
            (Algorithm::Wpm, "bos") => 101,
            (Algorithm::Wpm, "seperator") => 102,
            (Algorithm::Wpm, "mask") => 103,
            _ => return Ok(None),
        };
        Ok(self.tokens.all.get(id))
    }

    fn token(&self, role: &str) -> Result<Option<&'a Token<'a>>> {
        Ok(self.tokens.stated(self.header, role)?.or(self.by_default(role)?))
    }

    /// The token of a role that the IDs depend on.
    pub fn required(&self, role: &str) -> Result<&'a Token<'a>> {
        self.token(role)?.ok_or_else(|| {
            invalid!(
                "this tokenizer needs tokenizer.ggml.{role}_token_id, which the file lacks; convert the model again"
            )
        })
    }

    pub fn template(&self) -> Result<Template> {
        let flag = |role, default| {
            self.header.flag(&format!("tokenizer.ggml.add_{role}_token")).map(|set| set.unwrap_or(default))
        };
        let (add_bos, add_eos, add_sep) = match self.algorithm {
            Algorithm::Wpm => return Ok(Template::bert(self.required("bos")?.id, self.required("seperator")?.id)),
            Algorithm::Spm => (flag("bos", true)?, flag("eos", false)?, flag("sep", false)?),
            Algorithm::Ugm => (flag("bos", false)?, flag("eos", true)?, flag("sep", false)?),
            Algorithm::Bpe(pre) => {
                (flag("bos", pre.add_bos)? || pre.units == Units::Gemma, flag("eos", false)?, flag("sep", pre.add_sep)?)
            }
        };
        let id = |is_added: bool, role| is_added.then(|| self.required(role).map(|token| token.id)).transpose();
        let separator = self.token("seperator")?.filter(|_| add_sep).map(|token| token.id);
        Ok(match (id(add_bos, "bos")?, id(add_eos, "eos")?, separator) {
            (start, end, Some(separator)) => Template::separated(start, end, separator),
            (start, end, None) => Template::around(start, end),
        })
    }

    pub fn usage(&self) -> Result<Usage> {
        let is_bert = matches!(self.algorithm, Algorithm::Wpm);
        // As in transformers, the two tokens around BERT's texts are not its start and end tokens.
        let ends: &[_] = if is_bert { &[("cls", "bos")] } else { &[("bos", "bos"), ("eos", "eos"), ("cls", "cls")] };
        let others = [("pad", "padding"), ("unk", "unknown"), ("sep", "seperator"), ("mask", "mask")];
        let mut named_tokens = BTreeMap::new();
        for (name, role) in ends.iter().chain(&others) {
            // A default ID may be any token at all. In most vocabularies of BPE, 11 is a comma.
            let default = self.by_default(role)?.filter(|token| token.cut != Cut::Never);
            let token = self.tokens.stated(self.header, role)?.or(default);
            named_tokens.extend(token.map(|token| (format!("{name}_token"), token.text.into())));
        }
        // A file that names only its eos token may leave the end of a turn to its template.
        let [eos, eot, eom] = ["eos", "eot", "eom"].map(|role| self.tokens.stated(self.header, role).ok().flatten());
        let stop_ids = eot.or(eom).map(|_| [eos, eot, eom].into_iter().flatten().map(|token| token.id).collect());
        let architecture = self.header.text("general.architecture")?.unwrap_or_default();
        let length = self.header.integer(&format!("{architecture}.context_length"))?;
        Ok(Usage {
            named_tokens,
            stop_ids,
            chat_templates: self.chat_templates()?,
            model_max_length: length.and_then(|length| u32::try_from(length).ok()).filter(|&length| length > 0),
            model_input_names: is_bert
                .then(|| ["input_ids", "token_type_ids", "attention_mask"].map(String::from).into()),
            ..Usage::default()
        })
    }

    fn chat_templates(&self) -> Result<BTreeMap<String, String>> {
        const KEY: &str = "tokenizer.chat_template";
        let named = self.header.names_under("tokenizer.chat_template.").map(|name| (name, format!("{KEY}.{name}")));
        let mut templates = BTreeMap::new();
        for (name, key) in named.chain([("default", KEY.into())]) {
            templates.extend(self.header.text(&key)?.map(|template| (name.into(), template.into())));
        }
        Ok(templates)
    }
}
