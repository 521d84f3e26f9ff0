//! What a model's files say about using its tokenizer, beyond the IDs of a text.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::settings::Settings;
use crate::Result;
use crate::spec::{Content, PreTokenizer, Slot, Spec, Template};

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Usage {
    /// Tokens by their role, such as "bos_token".
    pub named_tokens: BTreeMap<String, String>,
    /// Jinja source by name. The usual one is "default".
    pub chat_templates: BTreeMap<String, String>,
    pub padding_side: Side,
    pub truncation_side: Side,
    pub model_input_names: Option<Vec<String>>,
    pub model_max_length: Option<u32>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Side {
    #[serde(alias = "left")]
    Left,
    #[default]
    #[serde(alias = "right")]
    Right,
}

/// What each role's token is called in published models, the likeliest first.
const USUAL_NAMES: [(&str, &[&str]); 7] = [
    ("bos_token", &["<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "[BOS]"]),
    ("eos_token", &["</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>", "[EOS]"]),
    ("pad_token", &["<pad>", "<|pad|>", "[PAD]"]),
    ("unk_token", &["<unk>", "[UNK]"]),
    ("cls_token", &["[CLS]"]),
    ("sep_token", &["[SEP]"]),
    ("mask_token", &["<mask>", "[MASK]"]),
];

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
    /// Gives the roles that are still open to the tokens that usually have them, as transformers' classes do.
    pub(super) fn name_by_convention(
        &mut self,
        spec: &Spec,
        settings: &Settings,
        has: impl Fn(&str) -> bool,
    ) -> Result<()> {
        // The general class knows only the tokens that its settings name.
        let names_its_own = match settings.class()? {
            Some(class) => ["PreTrained", "TokenizersBackend"].contains(&class.as_str()),
            None => !settings.named()?.is_empty(),
        };
        let is_gpt2 = matches!(spec.pre_tokenizers[..], [.., PreTokenizer::ByteLevel { use_regex: true, .. }]);
        for (role, names) in USUAL_NAMES.into_iter().filter(|(role, _)| !names_its_own && !settings.mentions(role)) {
            let gpt2_name = (is_gpt2 && ["bos_token", "unk_token"].contains(&role)).then_some("<|endoftext|>");
            if let Some(name) = names.iter().copied().chain(gpt2_name).find(|name| has(name)) {
                self.named_tokens.entry(role.into()).or_insert_with(|| name.into());
            }
        }
        Ok(())
    }

    /// Takes over all that the settings state.
    pub(super) fn follow(&mut self, settings: &Settings, spec: &Spec) -> Result<()> {
        self.named_tokens.retain(|role, _| !settings.mentions(role));
        self.named_tokens.extend(settings.named()?.into_iter().map(|(role, token)| (role, token.content)));
        self.chat_templates = match settings.get("chat_template")? {
            None => BTreeMap::new(),
            Some(ChatTemplates::One(template)) => [("default".into(), template)].into(),
            Some(ChatTemplates::Listed(list)) => list.into_iter().map(|one| (one.name, one.template)).collect(),
            Some(ChatTemplates::Named(templates)) => templates,
        };
        self.padding_side = settings.get("padding_side")?.unwrap_or(self.padding_side);
        self.truncation_side = settings.get("truncation_side")?.unwrap_or(self.truncation_side);
        // transformers writes 1e30 for "none".
        let length = settings.get::<f64>("model_max_length")?.filter(|length| (1.0..4e9).contains(length));
        self.model_max_length = length.map(|length| length as u32);
        let takes_types = is_framed_like_bert(&spec.template) && settings.class()?.as_deref() != Some("DistilBert");
        let with_types = || ["input_ids", "token_type_ids", "attention_mask"].map(String::from).into();
        self.model_input_names = settings.get("model_input_names")?.or_else(|| takes_types.then(with_types));
        Ok(())
    }
}

fn is_framed_like_bert(template: &Template) -> bool {
    matches!(template.single[..], [Slot { content: Content::Token(cls), .. }, _, Slot { content: Content::Token(sep), .. }]
        if *template == Template::bert(cls, sep))
}
