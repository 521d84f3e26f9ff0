//! The section "pre_tokenizer".

use serde::{Deserialize, Serialize};

use super::stage::{ByteLevel, Metaspace, Stage, WrittenPattern};
use crate::Result;
use crate::spec::{Behavior, Pattern, PreTokenizer};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Written {
    Split {
        pattern: WrittenPattern,
        behavior: Option<Behavior>,
        #[serde(default)]
        invert: bool,
    },
    CharDelimiterSplit {
        delimiter: char,
    },
    ByteLevel(ByteLevel),
    Metaspace(Metaspace),
    BertPreTokenizer,
    Whitespace,
    WhitespaceSplit,
    Punctuation {
        behavior: Option<Behavior>,
    },
    Digits {
        #[serde(default)]
        individual_digits: bool,
    },
    FixedLength {
        length: Option<usize>,
    },
    #[serde(other)]
    Unsupported,
}

/// A pre-tokenizer, with the one thing that its meaning does not show.
pub struct Step {
    pub meaning: PreTokenizer,
    /// It is a Split whose pattern is written in that syntax.
    pub is_fancy_regex: bool,
}

impl Stage for Written {
    type Meaning = Step;
    const KIND: &str = "pre-tokenizer";
    const MEMBERS: &str = "pretokenizers";
    const TYPE_BY_FIELD: &[(&str, &str)] = &[];

    fn meaning(self) -> Result<Option<Step>> {
        let is_fancy_regex = matches!(&self, Self::Split { pattern, .. } if pattern.is_fancy_regex());
        let meaning = match self {
            Self::Split { pattern, behavior, invert } => PreTokenizer::Split {
                pattern: pattern.meaning()?,
                behavior: behavior.unwrap_or(Behavior::Isolated),
                invert,
            },
            Self::CharDelimiterSplit { delimiter } => {
                let pattern = Pattern::Literal(delimiter.into());
                PreTokenizer::Split { pattern, behavior: Behavior::Removed, invert: false }
            }
            Self::ByteLevel(ByteLevel { add_prefix_space, use_regex, .. }) => {
                PreTokenizer::ByteLevel { add_prefix_space, use_regex }
            }
            Self::Metaspace(settings) => PreTokenizer::Metaspace {
                marker: settings.replacement,
                prepend: settings.prepend()?,
                split: settings.split.unwrap_or(true),
            },
            Self::BertPreTokenizer => PreTokenizer::Bert,
            Self::Whitespace => PreTokenizer::Whitespace,
            Self::WhitespaceSplit => PreTokenizer::WhitespaceSplit,
            Self::Punctuation { behavior } => PreTokenizer::Punctuation(behavior.unwrap_or(Behavior::Isolated)),
            Self::Digits { individual_digits: individual } => PreTokenizer::Digits { individual },
            Self::FixedLength { length } => PreTokenizer::FixedLength(length.unwrap_or(5)),
            Self::Unsupported => return Ok(None),
        };
        Ok(Some(Step { meaning, is_fancy_regex }))
    }
}

impl Written {
    pub fn of(pre_tokenizer: &PreTokenizer) -> Result<Self> {
        Ok(match *pre_tokenizer {
            PreTokenizer::Split { ref pattern, behavior, invert } => {
                Self::Split { pattern: WrittenPattern::of(pattern)?, behavior: Some(behavior), invert }
            }
            PreTokenizer::ByteLevel { add_prefix_space, use_regex } => {
                Self::ByteLevel(ByteLevel { add_prefix_space, use_regex, ..ByteLevel::default() })
            }
            PreTokenizer::Metaspace { marker, prepend, split } => {
                Self::Metaspace(Metaspace::new(marker, prepend, split))
            }
            PreTokenizer::Bert => Self::BertPreTokenizer,
            PreTokenizer::Whitespace => Self::Whitespace,
            PreTokenizer::WhitespaceSplit => Self::WhitespaceSplit,
            PreTokenizer::Punctuation(behavior) => Self::Punctuation { behavior: Some(behavior) },
            PreTokenizer::Digits { individual: individual_digits } => Self::Digits { individual_digits },
            PreTokenizer::FixedLength(length) => Self::FixedLength { length: Some(length) },
        })
    }
}
