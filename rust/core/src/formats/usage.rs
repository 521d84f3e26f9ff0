//! What a model's files say about using its tokenizer, beyond the IDs of a text.

use std::collections::BTreeMap;
use std::mem::take;

use serde::Deserialize;
use serde_json::Number;

use super::role_candidates;
use super::settings::Settings;
use crate::Result;
use crate::spec::{PreTokenizer, Spec, Template};

/// What a model's files say about using its tokenizer. None of it changes what `encode` gives.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Usage {
    /// Tokens by their role, such as "bos_token".
    pub named_tokens: BTreeMap<String, String>,
    /// Jinja source by name. The usual one is "default".
    pub chat_templates: BTreeMap<String, String>,
    /// Where the padding of a short row goes.
    pub padding_side: Side,
    /// The end at which a long text loses tokens.
    pub truncation_side: Side,
    /// The arrays that the model takes, such as "input_ids", if the files tell.
    pub model_input_names: Option<Vec<String>>,
    /// The most tokens that the model takes at once, if the files tell.
    pub model_max_length: Option<u32>,
    /// Whether the model's input takes the spelling of a special token for plain text.
    pub split_special_tokens: bool,
    /// The IDs that end a reply, if the files tell.
    pub stop_ids: Option<Vec<u32>>,
    /// Tokens that the settings would have added to a file that keeps its own pipeline.
    pub left_out: Vec<String>,
}

/// One end of a row of tokens.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Side {
    /// The start of the row.
    #[serde(alias = "left")]
    Left,
    /// The end of the row.
    #[default]
    #[serde(alias = "right")]
    Right,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a template, or a list of named ones")]
enum ChatTemplates {
    One(String),
    Listed(Vec<NamedTemplate>),
    Named(BTreeMap<String, String>),
}

#[derive(Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

impl Usage {
    /// Takes the templates that have files of their own in place of those in the settings, if there are any.
    ///
    /// A template goes if it writes a token that was left out, whose spelling it would put in a prompt as text.
    pub fn settle_templates(&mut self, from_files: BTreeMap<String, String>) {
        if !from_files.is_empty() {
            self.chat_templates = from_files;
        }
        let roles = self.named_tokens.iter().filter(|(_, token)| self.left_out.contains(token)).map(|(role, _)| role);
        let words = Vec::from_iter(self.left_out.iter().chain(roles));
        self.chat_templates.retain(|_, source| !words.iter().any(|word| source.contains(*word)));
    }

    /// Gives each role that is still open to its only candidate, and returns the likeliest candidate of each.
    ///
    /// A bare vocabulary marks no token as special, so there any token can be a candidate.
    pub(super) fn name_by_convention(&mut self, spec: &Spec, settings: &Settings, is_bare: bool) -> Vec<String> {
        let added = |name: &str| spec.added.iter().find(|token| token.content == name);
        let is_in_bare = |name: &str| is_bare && spec.token_to_id(name).is_some();
        let is_special = |name: &str| added(name).is_some_and(|token| token.special) || is_in_bare(name);
        let roles = role_candidates(|name| added(name).is_some() || is_in_bare(name));
        // GPT-2 and its kin have one special token, which also starts a text and stands for the unknown.
        let is_gpt2 = matches!(spec.pre_tokenizers[..], [.., PreTokenizer::ByteLevel { use_regex: true, .. }])
            && roles.iter().any(|(_, names)| names[..] == ["<|endoftext|>"]);
        let frame = cls_and_sep(&spec.template).map(|ids| ids.map(|id| spec.id_to_token(id).unwrap_or_default()));

        let mut likeliest = Vec::new();
        for (role, names) in roles.into_iter().filter(|(role, _)| !settings.mentions(role)) {
            let name = match (role, &frame, &names[..]) {
                ("cls_token", Some([name, _]), _) | ("sep_token", Some([_, name]), _) => Some(name.as_str()),
                // RoBERTa ends with the token that frames its texts, though it has inherited GPT-2's too.
                ("eos_token", Some([_, sep]), _) if names.contains(&sep.as_str()) => Some(sep.as_str()),
                ("bos_token" | "unk_token", _, []) if is_gpt2 => Some("<|endoftext|>"),
                (_, _, [only]) => Some(*only),
                _ => None,
            };
            if let Some(name) = name.filter(|name| is_special(name)) {
                self.named_tokens.entry(role.into()).or_insert_with(|| name.into());
            }
            likeliest.extend(names.first().map(|&name| name.to_owned()));
        }
        likeliest
    }

    /// Takes over all that the settings state.
    pub(super) fn follow(&mut self, settings: &Settings) -> Result<()> {
        self.named_tokens.retain(|role, _| !settings.mentions(role));
        self.named_tokens.extend(settings.named()?.into_iter().map(|(role, token)| (role, token.content)));
        self.chat_templates = match settings.get("chat_template")? {
            None => take(&mut self.chat_templates),
            Some(ChatTemplates::One(template)) => [("default".into(), template)].into(),
            Some(ChatTemplates::Listed(list)) => list.into_iter().map(|one| (one.name, one.template)).collect(),
            Some(ChatTemplates::Named(templates)) => templates,
        };
        // Saving writes this key, since generation_config.json is the model's file and not the tokenizer's.
        self.stop_ids = settings.get("tokenwerk_stop_ids")?.or(self.stop_ids.take());
        self.padding_side = settings.get("padding_side")?.unwrap_or(self.padding_side);
        self.truncation_side = settings.get("truncation_side")?.unwrap_or(self.truncation_side);
        let length_key = if settings.mentions("model_max_length") { "model_max_length" } else { "max_len" };
        // transformers writes 1e30 for "none".
        let length = settings.get::<Number>(length_key)?.and_then(|length| length.as_f64());
        let length = length.filter(|length| (1.0..4e9).contains(length));
        self.model_max_length = length.map(|length| length as u32).or(self.model_max_length);
        self.model_input_names = settings.get("model_input_names")?.or(self.model_input_names.take());
        self.split_special_tokens = settings.get("split_special_tokens")?.unwrap_or(self.split_special_tokens);
        Ok(())
    }

    /// Has the model take `token_type_ids`, unless its inputs are stated.
    pub(super) fn take_type_ids(&mut self) {
        let names = ["input_ids", "token_type_ids", "attention_mask"];
        self.model_input_names.get_or_insert_with(|| names.map(String::from).into());
    }
}

/// The two tokens of a template that is BERT's or RoBERTa's.
fn cls_and_sep(template: &Template) -> Option<[u32; 2]> {
    let [first, _, last] = template.single[..] else { return None };
    let (cls, sep) = first.token().zip(last.token())?;
    [Template::bert(cls, sep), Template::roberta(cls, sep)].contains(template).then_some([cls, sep])
}

pub(super) fn is_framed_like_bert(template: &Template) -> bool {
    cls_and_sep(template).is_some_and(|[cls, sep]| *template == Template::bert(cls, sep))
}
