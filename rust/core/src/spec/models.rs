//! How a piece of text becomes tokens.

use serde::{Deserialize, Serialize};

use super::store::packed;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Model {
    Bpe(Bpe),
    WordPiece(WordPiece),
    Unigram(Unigram),
    /// Each piece is one token, or unknown.
    WordLevel {
        unknown: Option<u32>,
    },
}

impl Model {
    pub fn unknown(&self) -> Option<u32> {
        match *self {
            Self::Bpe(Bpe { unknown, .. })
            | Self::WordPiece(WordPiece { unknown, .. })
            | Self::Unigram(Unigram { unknown, .. })
            | Self::WordLevel { unknown } => unknown,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bpe {
    pub alphabet: Alphabet,
    pub priority: Priority,
    /// A piece that is a token becomes that token, whatever merging would make of it.
    pub whole_piece: bool,
    pub unknown: Option<u32>,
    /// A run of unknown characters is one token.
    pub fuse_unknown: bool,
    /// An unknown character becomes the tokens `<0x..>` of its bytes.
    pub byte_fallback: bool,
    /// Written before each character of a piece but the first.
    pub prefix: String,
    /// Written after the last character of a piece.
    pub suffix: String,
}

impl Bpe {
    pub fn new(alphabet: Alphabet, priority: Priority) -> Self {
        let (whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix) = Default::default();
        Self { alphabet, priority, whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix }
    }
}

/// What merging starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alphabet {
    Bytes,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WordPiece {
    pub unknown: Option<u32>,
    pub prefix: String,
    /// A longer word is unknown.
    pub max_chars: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unigram {
    /// One for each token. IDs have no gaps.
    #[serde(with = "packed")]
    pub scores: Vec<f64>,
    pub unknown: Option<u32>,
    pub byte_fallback: bool,
    pub scoring: Scoring,
}

/// The two references add scores differently, and so break near-ties differently.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Scoring {
    /// In 64 bits, as `tokenizers` does.
    Double,
    /// In 32 bits, as `sentencepiece` does. The field holds the bits of the lowest score of a normal piece.
    Single { lowest: u32 },
}
