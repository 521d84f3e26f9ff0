//! tokenizer.json, as the library `tokenizers` reads it, in versions 1.0 and 2.0.

mod decoders;
mod fields;
pub(super) mod model;
mod normalizers;
mod pre_tokenizers;
mod recompose;
mod stage;
mod template;
mod version;
mod write;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Companions;
use super::added::Added;
use super::json::{self, List};
use super::settings::Settings;
use super::usage::Side;
use crate::Result;
use crate::error::{excerpt, unsupported};
use crate::spec::{AddedToken, Decoder, PreTokenizer, Spec, TokenStrings};
use crate::tables::byte_notation::to_chars;
use fields::Noted;
use model::Section;
use pre_tokenizers::Step;
use version::Version;
pub(crate) use write::write;

#[derive(Deserialize)]
struct Document<'a> {
    version: Option<String>,
    truncation: Option<Stored>,
    padding: Option<Stored>,
    role_to_token: Option<&'a RawValue>,
    added_tokens: Option<List<Noted<Added>>>,
    normalizer: Option<&'a RawValue>,
    piece_normalizer: Option<&'a RawValue>,
    pre_tokenizer: Option<&'a RawValue>,
    post_processor: Option<&'a RawValue>,
    decoder: Option<&'a RawValue>,
    #[serde(borrow)]
    model: Noted<Section<'a>>,
}

/// What is kept of a file's truncation or padding: defaults for model input, and nothing that changes IDs.
#[derive(Default, Deserialize)]
pub(super) struct Stored {
    pub direction: Option<Side>,
    pub pad_token: Option<String>,
}

/// The tokenizer, its stored truncation and padding, and the settings that it was saved with.
pub(super) fn read(file: &[u8]) -> Result<(Spec, [Stored; 2], Option<Settings>)> {
    let document: Noted<Document> = json::parse(file)?;
    let version = Version::new(document.known.version.as_deref())?;
    // No release of `tokenizers` passes over a field at this level, so none can be known to leave IDs alone.
    let document = document.strict("the file", &["comment"])?;
    let model = version.accept(document.model, "the model", &[])?;
    let steps = stage::read::<pre_tokenizers::Written>(document.pre_tokenizer, version)?;
    let piece_normalizers = stage::read::<recompose::Written>(document.piece_normalizer, version)?;
    let is_byte_level = version == Version::Two && model.byte_level == Some(true);
    let pre_tokenizers = match version {
        Version::One => without_newer_fields(!piece_normalizers.is_empty(), steps, &model)?,
        Version::Two => recompose::pre_tokenizers(&piece_normalizers, steps, &model)?,
    };
    let (template, trim_offsets) = template::read(document.post_processor, version)?;
    let decoders = document.decoder.map(|decoder| stage::read::<decoders::Written>(Some(decoder), version));
    let settings = settings(model.settings, document.role_to_token)?;
    let mut spec = Spec {
        normalizers: stage::read::<normalizers::Written>(document.normalizer, version)?,
        template,
        trim_offsets,
        // A model that says it holds bytes needs no decoder to say so again.
        decoders: decoders.transpose()?.or_else(|| is_byte_level.then(|| vec![Decoder::ByteLevel])),
        ..model.into_spec(pre_tokenizers)?
    };
    // "control" labels a token for other programs, and has no part in matching or decoding.
    let accept = |token| version.accept(token, "an added token", &["control", "__type"]);
    let added = document.added_tokens.into_iter().flat_map(|tokens| tokens.0).map(accept);
    let added = added.collect::<Result<Vec<_>>>()?;
    if is_byte_level {
        check_not_respelled(&added, &spec)?;
    }
    spec.added = number(added, &spec);
    Ok((spec, [document.truncation, document.padding].map(Option::unwrap_or_default), settings))
}

/// The pre-tokenizers of version 1.0. It refuses the fields of 2.0 on which the releases of `tokenizers` disagree.
fn without_newer_fields(has_piece_normalizer: bool, steps: Vec<Step>, model: &Section) -> Result<Vec<PreTokenizer>> {
    let steps = Vec::from_iter(steps.into_iter().map(|step| step.meaning));
    let has_byte_level = steps.iter().any(|step| matches!(step, PreTokenizer::ByteLevel { .. }));
    if has_piece_normalizer {
        fields::refuse("piece_normalizer", "a file of version 1.0")
    } else if model.byte_level == Some(true) && !has_byte_level {
        fields::refuse("byte_level", "a model of version 1.0")
    } else {
        Ok(steps)
    }
}

/// The settings that tokenwerk saved in the model and the file's roles of tokens, as one tokenizer_config.json.
fn settings(saved: Option<&RawValue>, roles: Option<&RawValue>) -> Result<Option<Settings>> {
    fn object<T: DeserializeOwned>(section: Option<&RawValue>, name: &str) -> Result<Option<BTreeMap<String, T>>> {
        section.map(|section| json::typed(&json::tree(section.get().as_bytes())?, name)).transpose()
    }
    let mut settings = object::<Value>(saved, "tokenwerk_settings")?;
    for (role, token) in object::<String>(roles, "role_to_token")?.into_iter().flatten() {
        // Any other name would be taken for a setting of another kind.
        let role = if role.ends_with("_token") { role } else { role + "_token" };
        settings.get_or_insert_default().insert(role, token.into());
    }
    let read =
        |text: String| Settings::read(&Companions { tokenizer_config: Some(text.as_bytes()), ..Companions::default() });
    settings.map(|settings| read(json!(settings).to_string())).transpose()
}

/// The crate `tokenizers` 1.0 writes a token such as DeepSeek's `<｜begin▁of▁sentence｜>` into the vocab in GPT-2's
/// notation. It then does not find it there, and gives it and the added tokens after it other IDs than the model knows.
fn check_not_respelled(tokens: &[Added], model: &Spec) -> Result<()> {
    let strings = TokenStrings::new(&model.vocab, model.is_byte_level());
    let is_respelled = |token: &&Added| {
        let stated = token.id.and_then(|id| model.token_string(id));
        stated.is_some_and(|stated| stated == to_chars(token.content.as_bytes()))
            && strings.id(&token.content).is_none()
    };
    match tokens.iter().find(is_respelled) {
        Some(token) => Err(unsupported!(
            "the added token {} with the ID of its bytes in the vocab, which `tokenizers` would renumber,",
            excerpt(&token.content)
        )),
        None => Ok(()),
    }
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
