//! What happens to text before the model, and to tokens after it.

use serde::{Deserialize, Serialize};

use super::Pattern;
use super::store::packed;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Normalizer {
    Unicode(Form),
    Lowercase,
    StripAccents,
    Nmt,
    Bert {
        clean_text: bool,
        space_han: bool,
        strip_accents: bool,
        lowercase: bool,
    },
    Strip {
        left: bool,
        right: bool,
    },
    Prepend(String),
    Replace {
        pattern: Pattern,
        content: String,
    },
    /// Each byte in GPT-2's notation.
    ByteLevel,
    /// SentencePiece's character map, applied grapheme by grapheme as `tokenizers` does.
    Precompiled(Blob),
    SentencePiece(SentencePieceNormalizer),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blob(#[serde(with = "packed")] pub Vec<u8>);

/// All that `sentencepiece` itself does to a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SentencePieceNormalizer {
    pub charsmap: Blob,
    /// User-defined pieces, which the character map leaves alone.
    pub protected: Vec<String>,
    pub add_dummy_space: bool,
    pub space_is_suffix: bool,
    pub remove_extra_spaces: bool,
    pub escape_spaces: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PreTokenizer {
    /// With `invert`, the text between the matches is the delimiter.
    Split {
        pattern: Pattern,
        behavior: Behavior,
        invert: bool,
    },
    /// Writes bytes as GPT-2 does, unless the model's alphabet is bytes already.
    ByteLevel {
        add_prefix_space: bool,
        use_regex: bool,
    },
    Metaspace {
        marker: char,
        prepend: Prepend,
        split: bool,
    },
    /// Drops whitespace and isolates punctuation.
    Bert,
    /// Runs of word characters, and runs of other visible characters.
    Whitespace,
    WhitespaceSplit,
    Punctuation(Behavior),
    Digits {
        individual: bool,
    },
    /// Pieces of this many characters.
    FixedLength(usize),
}

/// What becomes of a delimiter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Behavior {
    Removed,
    Isolated,
    MergedWithPrevious,
    MergedWithNext,
    Contiguous,
}

/// Which pieces get a space marker in front if they have none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prepend {
    Always,
    First,
    Never,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Decoder {
    ByteLevel,
    ByteFallback,
    /// Joins the tokens, so that later steps see one text.
    Fuse,
    Replace {
        pattern: Pattern,
        content: String,
    },
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    Metaspace {
        marker: char,
        strip_first: bool,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    /// The suffix that ends a word becomes a space.
    WordSuffix(String),
    /// All that `sentencepiece` itself does.
    SentencePiece {
        unknown_surface: String,
        add_dummy_space: bool,
        remove_extra_spaces: bool,
    },
}
