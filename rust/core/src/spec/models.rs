//! How a piece of text becomes tokens.

use serde::{Deserialize, Serialize};

use super::store::packed;

/// The algorithm that turns one piece of text into tokens, with its settings.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Model {
    /// Byte-pair encoding: neighbouring parts merge, by priority, until none can.
    Bpe(Bpe),
    /// The longest token that matches is taken, from left to right.
    WordPiece(WordPiece),
    /// The tokens whose scores have the greatest sum are taken.
    Unigram(Unigram),
    /// Each piece is one token, or unknown.
    WordLevel {
        /// The ID for a piece that is no token. Without one, such a piece is an error.
        unknown: Option<u32>,
    },
}

impl Model {
    /// The ID for text that has no token, if the model has one.
    pub fn unknown(&self) -> Option<u32> {
        match *self {
            Self::Bpe(Bpe { unknown, .. })
            | Self::WordPiece(WordPiece { unknown, .. })
            | Self::Unigram(Unigram { unknown, .. })
            | Self::WordLevel { unknown } => unknown,
        }
    }
}

/// The settings of byte-pair encoding.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bpe {
    /// Whether merging starts from bytes or from characters.
    pub alphabet: Alphabet,
    /// The order of the merges.
    pub priority: Priority,
    /// A piece that is a token becomes that token, whatever merging would make of it.
    pub whole_piece: bool,
    /// The ID for a byte or character that has no token.
    pub unknown: Option<u32>,
    /// A run of unknown characters is one token.
    pub fuse_unknown: bool,
    /// An unknown character becomes the tokens `<0x..>` of its bytes.
    pub byte_fallback: bool,
    /// Written before each character of a piece but the first.
    pub prefix: String,
    /// Written after the last character of a piece.
    pub suffix: String,
    /// With a merge list: no merge crosses the place of a byte or character that is dropped for want of a token.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_gaps: bool,
}

impl Bpe {
    /// Plain merging, with every other setting off.
    pub fn new(alphabet: Alphabet, priority: Priority) -> Self {
        let (whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix, keeps_gaps) = Default::default();
        Self { alphabet, priority, whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix, keeps_gaps }
    }
}

/// What merging starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alphabet {
    /// The bytes of the text's UTF-8, as in GPT-2.
    Bytes,
    /// The text's characters, as in SentencePiece.
    Chars,
}

/// Which pair of neighbours merges first. Ties go to the left.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Priority {
    /// The pair whose joined bytes have the lowest ID, as in tiktoken.
    Rank,
    /// The pair that comes first in this list of `[left, right, joined]` IDs, as in a tokenizer.json.
    List(#[serde(with = "packed")] Vec<[u32; 3]>),
    /// The pair whose joined text has the highest score, as in SentencePiece. One score for each token.
    Score(#[serde(with = "packed")] Vec<f32>),
}

/// The settings of WordPiece, which is BERT's model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WordPiece {
    /// The ID for a whole word that tokens cannot cover. Without one, such a word is an error.
    pub unknown: Option<u32>,
    /// What begins each token that continues a word, usually `##`.
    pub prefix: String,
    /// A longer word is unknown.
    pub max_chars: usize,
}

/// The settings of Unigram, in which each token has a log-probability as its score.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unigram {
    /// One for each token. IDs have no gaps.
    #[serde(with = "packed")]
    pub scores: Vec<f64>,
    /// The ID for a run of characters that have no token.
    pub unknown: Option<u32>,
    /// Such a run becomes the tokens `<0x..>` of its bytes instead.
    pub byte_fallback: bool,
    /// The precision in which scores are added.
    pub scoring: Scoring,
}

/// The references add scores differently, and so break near-ties differently.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Scoring {
    /// In 64 bits, as `tokenizers` does.
    Double,
    /// In 32 bits, as `sentencepiece` does.
    Single {
        /// The bits of an `f32`: the lowest score of a normal piece, from which an unknown character's is derived.
        lowest: u32,
    },
    /// In 64 bits, but with an unknown character's score worked out as for `Single`. So does llama.cpp.
    Mixed {
        /// As for `Single`.
        lowest: u32,
    },
}

impl Scoring {
    /// Whether each sum is rounded to 32 bits.
    pub(crate) fn is_single(self) -> bool {
        matches!(self, Self::Single { .. })
    }
}
