//! tokenizer.json, as the library `tokenizers` reads it.

mod decoders;
pub(super) mod model;
mod normalizers;
mod pre_tokenizers;
mod stage;
mod template;
mod write;

use foldhash::{HashMap, HashMapExt};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Companions;
use super::added::Added;
use super::json::{self, List};
use super::settings::Settings;
use super::usage::Side;
use crate::Result;
use crate::error::{excerpt, unsupported};
use crate::spec::{AddedToken, Spec, TokenStrings};
pub(crate) use write::write;

#[derive(Deserialize)]
struct Document<'a> {
    version: Option<String>,
    truncation: Option<Stored>,
    padding: Option<Stored>,
    added_tokens: Option<List<Added>>,
    normalizer: Option<&'a RawValue>,
    pre_tokenizer: Option<&'a RawValue>,
    post_processor: Option<&'a RawValue>,
    decoder: Option<&'a RawValue>,
    #[serde(borrow)]
    model: model::Section<'a>,
}

/// What is kept of a file's truncation or padding: defaults for model input, and nothing that changes IDs.
#[derive(Default, Deserialize)]
pub(super) struct Stored {
    pub direction: Option<Side>,
    pub pad_token: Option<String>,
}

/// The tokenizer, its stored truncation and padding, and the settings that it was saved with.
pub(super) fn read(file: &[u8]) -> Result<(Spec, [Stored; 2], Option<Settings>)> {
    let document: Document = json::parse(file)?;
    if let Some(version) = document.version.filter(|version| version != "1.0") {
        return Err(unsupported!("version {} of tokenizer.json", excerpt(version)));
    }
    let pre_tokenizers = stage::read::<pre_tokenizers::Written>(document.pre_tokenizer)?;
    let (template, trim_offsets) = template::read(document.post_processor)?;
    let own = document.model.settings.map(|settings| settings.get().as_bytes());
    let own = own.map(|own| Settings::read(&Companions { tokenizer_config: Some(own), ..Companions::default() }));
    let mut spec = Spec {
        normalizers: stage::read::<normalizers::Written>(document.normalizer)?,
        template,
        trim_offsets,
        decoders: document.decoder.map(|decoder| stage::read::<decoders::Written>(Some(decoder))).transpose()?,
        ..document.model.into_spec(pre_tokenizers)?
    };
    spec.added = number(document.added_tokens.map_or_else(Vec::new, |tokens| tokens.0), &spec);
    Ok((spec, [document.truncation, document.padding].map(Option::unwrap_or_default), own.transpose()?))
}

/// Like the reference, this passes over the IDs in the file: a token that the model lacks gets the next free number.
fn number(tokens: Vec<Added>, model: &Spec) -> Vec<AddedToken> {
    let mut numbered: Vec<AddedToken> = Vec::new();
    let mut positions = HashMap::new();
    let strings = TokenStrings::new(&model.vocab, model.is_byte_level());
    let mut next = model.vocab.len() as u32;
    for token in tokens.into_iter().filter(|token| !token.content.is_empty()) {
        let position = *positions.entry(token.content.clone()).or_insert(numbered.len());
        if let Some(earlier) = numbered.get_mut(position) {
            *earlier = AddedToken { special: earlier.special || token.special, ..token.numbered(earlier.id) };
        } else {
            let in_model = strings.id(&token.content);
            numbered.push(token.numbered(in_model.unwrap_or(next)));
            next += u32::from(in_model.is_none());
        }
    }
    numbered
}
