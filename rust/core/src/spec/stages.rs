//! What happens to text before the model, and to tokens after it.

use serde::{Deserialize, Serialize};

use super::Pattern;
use super::store::packed;

/// A change to the text before it is split.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Normalizer {
    /// Puts the text in one of Unicode's normalization forms.
    Unicode(Form),
    /// Puts each character in lower case.
    Lowercase,
    /// Removes combining marks. It follows a decomposition, which sets accents apart as such marks.
    StripAccents,
    /// SentencePiece's clean-up for translation, which drops control characters and turns odd blanks into spaces.
    Nmt,
    /// BERT's four steps, each of which may be off.
    Bert {
        /// Drops control characters, and turns all whitespace into spaces.
        clean_text: bool,
        /// Puts a space on each side of a Han character.
        space_han: bool,
        /// Decomposes the text, and drops its non-spacing marks.
        strip_accents: bool,
        /// Puts each character in lower case.
        lowercase: bool,
    },
    /// Removes whitespace from the ends of the text.
    Strip {
        /// Whether the start loses its whitespace.
        left: bool,
        /// Whether the end loses its whitespace.
        right: bool,
    },
    /// Puts this before a text that is not empty.
    Prepend(String),
    /// Replaces each match of a pattern.
    Replace {
        /// What to look for.
        pattern: Pattern,
        /// What takes each match's place, with no references to groups.
        content: String,
    },
    /// Each byte in GPT-2's notation.
    ByteLevel,
    /// SentencePiece's character map, applied grapheme by grapheme as `tokenizers` does.
    Precompiled(Blob),
    /// The normalizer of a SentencePiece model, applied as `sentencepiece` does.
    SentencePiece(SentencePieceNormalizer),
    /// What llama.cpp does in the place of BERT's steps. It also puts a space on each side of punctuation.
    LlamaCppBert,
}

/// One of Unicode's normalization forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// Canonical composition: a letter and its accent become one character.
    Nfc,
    /// Canonical decomposition: an accented letter becomes the letter and a mark.
    Nfd,
    /// As `Nfc`, and variants such as ligatures become their plain characters.
    Nfkc,
    /// As `Nfd`, and variants such as ligatures become their plain characters.
    Nfkd,
}

/// Bytes that are stored as base64.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blob(#[serde(with = "packed")] pub Vec<u8>);

/// All that `sentencepiece` itself does to a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SentencePieceNormalizer {
    /// The precompiled table of replacements, which may be empty.
    pub charsmap: Blob,
    /// User-defined pieces, which the character map leaves alone.
    pub protected: Vec<String>,
    /// Adds a space to the text, so that its first word looks like any other.
    pub add_dummy_space: bool,
    /// That space goes at the end of the text, and not at its start.
    pub space_is_suffix: bool,
    /// Drops spaces at both ends, and shortens each run of them to one.
    pub remove_extra_spaces: bool,
    /// Turns each space into the marker `▁`.
    pub escape_spaces: bool,
}

/// A step that cuts text into smaller pieces. No token crosses from one piece to the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PreTokenizer {
    /// With `invert`, the text between the matches is the delimiter.
    Split {
        /// What the delimiters match.
        pattern: Pattern,
        /// What becomes of each delimiter.
        behavior: Behavior,
        /// Whether the matches are the pieces, and not the delimiters.
        invert: bool,
    },
    /// Writes bytes as GPT-2 does, unless the model's alphabet is bytes already.
    ByteLevel {
        /// Puts a space before a piece that begins with none.
        add_prefix_space: bool,
        /// Also splits by GPT-2's pattern.
        use_regex: bool,
    },
    /// Turns spaces into a visible marker, as SentencePiece does.
    Metaspace {
        /// What stands for a space, usually `▁`.
        marker: char,
        /// Which pieces also get a marker in front.
        prepend: Prepend,
        /// Whether each marker starts a new piece.
        split: bool,
    },
    /// Drops whitespace and isolates punctuation.
    Bert,
    /// Runs of word characters, and runs of other visible characters.
    Whitespace,
    /// Splits at whitespace, and drops it.
    WhitespaceSplit,
    /// Takes each punctuation character for a delimiter.
    Punctuation(Behavior),
    /// Sets digits apart from other text.
    Digits {
        /// Whether each digit is a piece, and not each run of them.
        individual: bool,
    },
    /// Pieces of this many characters.
    FixedLength(usize),
}

/// What becomes of a delimiter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Behavior {
    /// It is dropped.
    Removed,
    /// It is a piece of its own.
    Isolated,
    /// It ends the piece before it.
    MergedWithPrevious,
    /// It begins the piece after it.
    MergedWithNext,
    /// A run of delimiters is one piece.
    Contiguous,
}

/// Which pieces get a space marker in front if they have none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prepend {
    /// Every piece does.
    Always,
    /// Only the piece at the very start of the text does.
    First,
    /// No piece does.
    Never,
}

/// A step on the way from tokens back to text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Decoder {
    /// Reads GPT-2's notation back into bytes, and joins the tokens.
    ByteLevel,
    /// Turns each token `<0x..>` into its byte.
    ByteFallback,
    /// Joins the tokens, so that later steps see one text.
    Fuse,
    /// Replaces each match of a pattern.
    Replace {
        /// What to look for.
        pattern: Pattern,
        /// What takes each match's place, with no references to groups.
        content: String,
    },
    /// Removes a character from the ends of each token, or of the text once the tokens are joined.
    Strip {
        /// The character to remove.
        content: char,
        /// The most to remove from the start.
        start: usize,
        /// The most to remove from the end.
        stop: usize,
    },
    /// Turns space markers back into spaces.
    Metaspace {
        /// What stands for a space.
        marker: char,
        /// Whether the first token's markers are dropped instead.
        strip_first: bool,
    },
    /// Puts a space before each token that starts a word.
    WordPiece {
        /// What marks a token that continues a word. It is removed.
        prefix: String,
        /// Whether the space is left out before punctuation and English contractions.
        cleanup: bool,
    },
    /// The suffix that ends a word becomes a space.
    WordSuffix(String),
    /// All that `sentencepiece` itself does.
    SentencePiece {
        /// The text for the unknown token.
        unknown_surface: String,
        /// The normalizer added a space, so the first one is dropped.
        add_dummy_space: bool,
        /// The normalizer dropped leading spaces, so the text begins with none.
        remove_extra_spaces: bool,
    },
}
