//! Some of Mistral's tokenizer.json files have another split pattern than their models were trained with.

use super::model_config::ModelConfig;
use super::settings::Settings;
use super::{Companions, in_file, tekken};
use crate::Result;
use crate::spec::{Behavior, Pattern, PreTokenizer, Spec};

const TEKKEN_PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);
const MODEL_TYPES: [&str; 5] = ["mistral", "mistral3", "ministral", "pixtral", "voxtral"];

/// Takes the pattern from a tekken.json with the same vocabulary, or else follows the setting `fix_mistral_regex`.
pub fn mend_pattern(spec: &mut Spec, files: &Companions, settings: &Settings) -> Result<()> {
    if !spec.is_byte_level() {
        return Ok(());
    }
    if let Some(file) = files.tekken {
        let pattern = Pattern::tiktoken(&tekken::pattern(file).map_err(in_file("tekken.json"))?);
        if splits_by(spec, &pattern) {
            return Ok(());
        }
        // A tekken.json with other tokens was left behind by another tokenizer.
        let trained = tekken::read(file).map_err(in_file("tekken.json"))?;
        if trained.vocab.iter().all(|(id, token)| spec.vocab.token(id) == Some(token)) {
            split_by(spec, pattern);
            return Ok(());
        }
    }
    if settings.is_on("fix_mistral_regex") && may_be_affected(spec, files)? {
        split_by(spec, Pattern::tiktoken(TEKKEN_PATTERN));
    }
    Ok(())
}

/// The folders in which transformers follows the setting.
fn may_be_affected(spec: &Spec, files: &Companions) -> Result<bool> {
    let ModelConfig { model_type, transformers_version, .. } = ModelConfig::read(files)?;
    let major = transformers_version.and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    Ok(files.model_config.is_some()
        && spec.vocab.len() > 100_000
        && major.is_none_or(|major| major < 5)
        && model_type.is_none_or(|name| MODEL_TYPES.contains(&name.as_str())))
}

fn splits_by(spec: &Spec, wanted: &Pattern) -> bool {
    matches!(&spec.pre_tokenizers[..], [PreTokenizer::Split { pattern, .. }, _] if pattern == wanted)
}

fn split_by(spec: &mut Spec, pattern: Pattern) {
    spec.pre_tokenizers = vec![
        PreTokenizer::Split { pattern, behavior: Behavior::Isolated, invert: false },
        PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false },
    ];
}
