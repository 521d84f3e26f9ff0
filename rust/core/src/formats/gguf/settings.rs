//! Which kind of tokenizer a header describes, and the headers that describe none that can be read.

use super::header::Header;
use super::pre::Pre;
use super::refusal::inexact;
use crate::error::{excerpt, invalid};
use crate::{Error, Result};

const PREFIX: &str = "tokenizer.ggml.";

/// The keys under [`PREFIX`] that are read, and then those that change no ID.
const KNOWN: [&str; 13] = [
    "model",
    "pre",
    "tokens",
    "token_type",
    "scores",
    "merges",
    "add_space_prefix",
    "remove_extra_whitespaces",
    "precompiled_charsmap",
    "token_type_count",
    "added_tokens",
    "suppress_tokens",
    "clean_spaces",
];

/// The values of `tokenizer.ggml.model`, by llama.cpp's names for its algorithms.
#[derive(Clone, Copy)]
pub enum Algorithm {
    Spm,
    Bpe(Pre),
    Wpm,
    Ugm,
}

impl Algorithm {
    /// Refuses a header with a setting that would be skipped.
    pub fn of(header: &Header) -> Result<Self> {
        let algorithm = match header.text("tokenizer.ggml.model")? {
            Some("llama") => Self::Spm,
            Some("gpt2") => Self::Bpe(Pre::named(header.text("tokenizer.ggml.pre")?.unwrap_or_default())?),
            Some("gemma4") => Self::Bpe(Pre::named("gemma4")?),
            Some("bert") => Self::Wpm,
            Some("t5") => Self::Ugm,
            None | Some("none" | "no_vocab") => return Err(no_tokenizer(header)?),
            Some(other) => return Err(inexact(format_args!("tokenizer.ggml.model = {}", excerpt(other)))),
        };
        for name in header.names_under(PREFIX) {
            if !algorithm.honours(header, name)? {
                return Err(inexact(format_args!("the setting {}", excerpt([PREFIX, name].concat()))));
            }
        }
        Ok(algorithm)
    }

    fn honours(self, header: &Header, name: &str) -> Result<bool> {
        let key = [PREFIX, name].concat();
        Ok(match name {
            // Converters write these for any model, and llama.cpp reads each for one.
            "normalizer.lowercase" | "normalizer.strip_accents" => {
                !matches!(self, Self::Wpm) || header.flag(&key)? == Some(true)
            }
            "normalizer.nfc" => !matches!(self, Self::Ugm) || header.flag(&key)? == Some(false),
            "metaspace.prepend_scheme" => match (header.text(&key)?, self) {
                (Some("never"), _) | (Some("always"), Self::Spm) => true,
                (_, Self::Spm | Self::Bpe(_)) => false,
                (_, Self::Wpm | Self::Ugm) => true,
            },
            _ => {
                let is_role = name.ends_with("_token_id") || name.ends_with("_token_ids");
                is_role || (name.starts_with("add_") && name.ends_with("_token")) || KNOWN.contains(&name)
            }
        })
    }
}

/// Says what the file is instead.
fn no_tokenizer(header: &Header) -> Result<Error> {
    let (kind, architecture) = (header.text("general.type")?, header.text("general.architecture")?);
    Ok(if let Some(number @ 1..) = header.integer("split.no")? {
        let part = number.saturating_add(1);
        invalid!(
            "this is part {part} of a split model, and only the first has the tokenizer; pass the file with -00001-of- in its name"
        )
    } else if kind == Some("adapter") {
        invalid!("this GGUF file is an adapter, such as a LoRA, and has no tokenizer; pass the base model's file")
    } else if kind == Some("mmproj") || architecture == Some("clip") {
        invalid!("this GGUF file is a projector (mmproj), and has no tokenizer; pass the language model's file")
    } else {
        invalid!("this GGUF file has no tokenizer; pass a language model's file, or its tokenizer.json")
    })
}
