//! The section "normalizer".

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::stage::{Stage, WrittenPattern};
use crate::Result;
use crate::error::{cannot, invalid};
use crate::spec::{Blob, Form, Normalizer};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Written {
    #[serde(rename = "NFC")]
    Nfc,
    #[serde(rename = "NFD")]
    Nfd,
    #[serde(rename = "NFKC")]
    Nfkc,
    #[serde(rename = "NFKD")]
    Nfkd,
    Lowercase,
    StripAccents,
    Nmt,
    ByteLevel,
    #[serde(rename = "BertNormalizer", alias = "Bert")]
    Bert {
        clean_text: bool,
        handle_chinese_chars: bool,
        strip_accents: Option<bool>,
        lowercase: bool,
    },
    Strip {
        strip_left: bool,
        strip_right: bool,
    },
    Prepend {
        prepend: String,
    },
    Replace {
        pattern: WrittenPattern,
        content: String,
    },
    Precompiled {
        precompiled_charsmap: Option<String>,
    },
    #[serde(other)]
    Unsupported,
}

impl Stage for Written {
    type Meaning = Normalizer;
    const KIND: &str = "normalizer";
    const MEMBERS: &str = "normalizers";
    const TYPE_BY_FIELD: &[(&str, &str)] = &[
        ("clean_text", "BertNormalizer"),
        ("strip_left", "Strip"),
        ("precompiled_charsmap", "Precompiled"),
        ("pattern", "Replace"),
        ("prepend", "Prepend"),
    ];

    fn meaning(self) -> Result<Option<Normalizer>> {
        Ok(Some(match self {
            Self::Nfc => Normalizer::Unicode(Form::Nfc),
            Self::Nfd => Normalizer::Unicode(Form::Nfd),
            Self::Nfkc => Normalizer::Unicode(Form::Nfkc),
            Self::Nfkd => Normalizer::Unicode(Form::Nfkd),
            Self::Lowercase => Normalizer::Lowercase,
            Self::StripAccents => Normalizer::StripAccents,
            Self::Nmt => Normalizer::Nmt,
            Self::ByteLevel => Normalizer::ByteLevel,
            Self::Bert { clean_text, handle_chinese_chars: space_han, strip_accents, lowercase } => {
                Normalizer::Bert { clean_text, space_han, strip_accents: strip_accents.unwrap_or(lowercase), lowercase }
            }
            Self::Strip { strip_left: left, strip_right: right } => Normalizer::Strip { left, right },
            Self::Prepend { prepend } => Normalizer::Prepend(prepend),
            Self::Replace { pattern, content } => Normalizer::Replace { pattern: pattern.meaning()?, content },
            Self::Precompiled { precompiled_charsmap } => {
                let map = BASE64_STANDARD.decode(precompiled_charsmap.unwrap_or_default());
                Normalizer::Precompiled(Blob(map.map_err(|_| invalid!("the precompiled character map is damaged"))?))
            }
            Self::Unsupported => return Ok(None),
        }))
    }
}

impl Written {
    pub fn of(normalizer: &Normalizer) -> Result<Self> {
        Ok(match normalizer.clone() {
            Normalizer::Unicode(Form::Nfc) => Self::Nfc,
            Normalizer::Unicode(Form::Nfd) => Self::Nfd,
            Normalizer::Unicode(Form::Nfkc) => Self::Nfkc,
            Normalizer::Unicode(Form::Nfkd) => Self::Nfkd,
            Normalizer::Lowercase => Self::Lowercase,
            Normalizer::StripAccents => Self::StripAccents,
            Normalizer::Nmt => Self::Nmt,
            Normalizer::ByteLevel => Self::ByteLevel,
            Normalizer::Bert { clean_text, space_han: handle_chinese_chars, strip_accents, lowercase } => {
                Self::Bert { clean_text, handle_chinese_chars, strip_accents: Some(strip_accents), lowercase }
            }
            Normalizer::Strip { left: strip_left, right: strip_right } => Self::Strip { strip_left, strip_right },
            Normalizer::Prepend(prepend) => Self::Prepend { prepend },
            Normalizer::Replace { pattern, content } => {
                Self::Replace { pattern: WrittenPattern::of(&pattern)?, content }
            }
            Normalizer::Precompiled(map) => {
                Self::Precompiled { precompiled_charsmap: Some(BASE64_STANDARD.encode(map.0)) }
            }
            Normalizer::LlamaCppBert => {
                return Err(cannot!("llama.cpp's normalizer for BERT has no exact equal there"));
            }
            Normalizer::SentencePiece(_) => {
                return Err(cannot!("SentencePiece's own normalizer has no exact equal there"));
            }
        })
    }
}
