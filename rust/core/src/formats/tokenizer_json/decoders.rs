//! The section "decoder".

use serde::{Deserialize, Serialize};

use super::stage::{ByteLevel, Metaspace, Stage, WrittenPattern};
use crate::Result;
use crate::spec::{Decoder, Prepend};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Written {
    ByteLevel(ByteLevel),
    ByteFallback,
    Fuse,
    Replace {
        pattern: WrittenPattern,
        content: String,
    },
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    Metaspace(Metaspace),
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    #[serde(rename = "BPEDecoder")]
    WordSuffix {
        suffix: String,
    },
    #[serde(other)]
    Unsupported,
}

impl Stage for Written {
    type Meaning = Decoder;
    const KIND: &str = "decoder";
    const MEMBERS: &str = "decoders";
    const TYPE_BY_FIELD: &[(&str, &str)] =
        &[("suffix", "BPEDecoder"), ("prefix", "WordPiece"), ("pattern", "Replace"), ("start", "Strip")];

    fn meaning(self) -> Result<Option<Decoder>> {
        Ok(Some(match self {
            Self::ByteLevel(_) => Decoder::ByteLevel,
            Self::ByteFallback => Decoder::ByteFallback,
            Self::Fuse => Decoder::Fuse,
            Self::Replace { pattern, content } => Decoder::Replace { pattern: pattern.meaning()?, content },
            Self::Strip { content, start, stop } => Decoder::Strip { content, start, stop },
            Self::Metaspace(settings) => {
                Decoder::Metaspace { marker: settings.replacement, strip_first: settings.prepend()? != Prepend::Never }
            }
            Self::WordPiece { prefix, cleanup } => Decoder::WordPiece { prefix, cleanup },
            Self::WordSuffix { suffix } => Decoder::WordSuffix(suffix),
            Self::Unsupported => return Ok(None),
        }))
    }
}

impl Written {
    pub fn of(decoder: &Decoder) -> Result<Vec<Self>> {
        Ok(vec![match decoder.clone() {
            Decoder::ByteLevel => Self::ByteLevel(ByteLevel::default()),
            Decoder::ByteFallback => Self::ByteFallback,
            Decoder::Fuse => Self::Fuse,
            Decoder::Replace { pattern, content } => Self::Replace { pattern: WrittenPattern::of(&pattern)?, content },
            Decoder::Strip { content, start, stop } => Self::Strip { content, start, stop },
            Decoder::Metaspace { marker, strip_first } => {
                let prepend = if strip_first { Prepend::Always } else { Prepend::Never };
                Self::Metaspace(Metaspace::new(marker, prepend, true))
            }
            Decoder::WordPiece { prefix, cleanup } => Self::WordPiece { prefix, cleanup },
            Decoder::WordSuffix(suffix) => Self::WordSuffix { suffix },
            // The nearest there is. It writes the unknown piece by its name, where sentencepiece has a sign for it.
            Decoder::SentencePiece { add_dummy_space, .. } => {
                let spaces = Self::Replace { pattern: WrittenPattern::String("▁".into()), content: " ".into() };
                let strip = Self::Strip { content: ' ', start: add_dummy_space.into(), stop: 0 };
                return Ok(vec![spaces, Self::ByteFallback, Self::Fuse, strip]);
            }
        }])
    }
}
