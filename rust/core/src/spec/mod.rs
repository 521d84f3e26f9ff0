//! What a tokenizer does, apart from any file format and from how it is made fast.
//!
//! The serialized form of these types is stored by users (see [`Spec::to_bytes`]) and hashed into fingerprints.
//! Names must stay as they are, and a new field needs a default that is skipped when written.

mod check;
mod models;
mod patterns;
mod stages;
mod store;
mod token_strings;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::invalid;
use crate::tables::memory;

pub(crate) use check::check;
pub use models::{Alphabet, Bpe, Model, Priority, Scoring, Unigram, WordPiece};
pub use patterns::{Dialect, Pattern, known};
pub use stages::{Behavior, Blob, Decoder, Form, Normalizer, PreTokenizer, Prepend, SentencePieceNormalizer};
pub(crate) use token_strings::TokenStrings;

pub use crate::tables::vocab::{Vocab, VocabBuilder};

/// A full description of a tokenizer. Every file format is read into one, and training gives one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spec {
    /// The model's tokens and their IDs.
    #[serde(with = "store::vocab")]
    pub vocab: Vocab,
    /// How one piece of text becomes tokens.
    pub model: Model,
    /// The tokens that are found in the text before it is split, special ones among them.
    pub added: Vec<AddedToken>,
    /// The changes to the text before it is split, in the order in which they run.
    pub normalizers: Vec<Normalizer>,
    /// The steps that cut the text into pieces, in the order in which they run.
    pub pre_tokenizers: Vec<PreTokenizer>,
    /// The tokens that the model wants around a text. Encoding alone does not add them.
    pub template: Template,
    /// `None` puts a space between tokens.
    pub decoders: Option<Vec<Decoder>>,
    /// Drops the text that a rank file's pattern does not match, as tiktoken does. It belongs to tiktoken's class and
    /// not to the vocabulary, so it is not stored.
    #[serde(skip)]
    pub drops_unmatched: bool,
    /// The IDs of added tokens that are not marked special, and with which the model's chat template opens a turn.
    /// Text becomes one only where the caller allows it, as for a special token. They follow from the template, so they
    /// are not stored.
    #[serde(skip)]
    pub turn_markers: Vec<u32>,
    /// A tokenizer.json's setting for offsets, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trim_offsets: Option<TrimOffsets>,
}

/// Other libraries leave spaces out of this tokenizer's offsets. The engine does not, and keeps this only to save it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TrimOffsets {
    /// A single space at the start of the text stays in.
    pub add_prefix_space: bool,
}

impl Spec {
    /// About how many bytes the tokens and merges take: the measure for the memory of work on all of them.
    pub(crate) fn size(&self) -> usize {
        let merges =
            if let Model::Bpe(Bpe { priority: Priority::List(list), .. }) = &self.model { list.len() } else { 0 };
        let added: usize = self.added.iter().map(|token| size_of_val(token) + token.content.len()).sum();
        12 * (self.vocab.len() + merges) + self.vocab.total_bytes() + added
    }

    /// A tokenizer that hands the whole text to its model.
    pub fn new(vocab: Vocab, model: Model) -> Self {
        let (added, normalizers, pre_tokenizers, template, decoders) = Default::default();
        let (drops_unmatched, turn_markers, trim_offsets) = Default::default();
        Self {
            vocab,
            model,
            added,
            normalizers,
            pre_tokenizers,
            template,
            decoders,
            drops_unmatched,
            turn_markers,
            trim_offsets,
        }
    }

    /// Whether text becomes this token only where the caller allows it.
    pub fn is_control(&self, token: &AddedToken) -> bool {
        token.special || self.turn_markers.contains(&token.id)
    }

    /// A tokenizer by tiktoken's rules: `vocab` holds the ranks, and the matches of `pattern` are the pieces.
    pub fn from_ranks(vocab: Vocab, pattern: &str, special_tokens: Vec<(String, u32)>) -> Self {
        let split =
            PreTokenizer::Split { pattern: Pattern::tiktoken(pattern), behavior: Behavior::Removed, invert: true };
        let model = Bpe { whole_piece: true, ..Bpe::new(Alphabet::Bytes, Priority::Rank) };
        Self {
            added: special_tokens.into_iter().map(|(content, id)| AddedToken::special(content, id)).collect(),
            pre_tokenizers: vec![split, PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false }],
            decoders: Some(vec![Decoder::ByteLevel]),
            ..Self::new(vocab, Model::Bpe(model))
        }
    }

    /// Whether the vocabulary holds raw bytes, which files write in GPT-2's notation.
    pub fn is_byte_level(&self) -> bool {
        matches!(self.model, Model::Bpe(Bpe { alphabet: Alphabet::Bytes, .. }))
    }

    /// Whether text that the one split pattern does not match is an error.
    ///
    /// Such a tokenizer is meant to keep every byte. CLIP's is not: it drops spaces, and marks the ends of words.
    pub(crate) fn must_match_all(&self) -> bool {
        let keeps_matches = matches!(
            self.pre_tokenizers[..],
            [
                PreTokenizer::Split { pattern: Pattern::Regex(..), behavior: Behavior::Removed, invert: true },
                PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false }
            ]
        );
        let marks_words = matches!(&self.model, Model::Bpe(bpe) if !bpe.suffix.is_empty() || !bpe.prefix.is_empty());
        keeps_matches && self.is_byte_level() && !marks_words && !self.drops_unmatched
    }

    /// A token of the model as a tokenizer.json writes it.
    pub fn token_string(&self, id: u32) -> Option<String> {
        let token = self.vocab.token(id)?;
        Some(match self.is_byte_level() && !self.vocab.is_hidden(id) {
            true => crate::tables::byte_notation::to_chars(token),
            false => String::from_utf8_lossy(token).into_owned(),
        })
    }

    /// The inverse of [`Spec::token_string`].
    pub(crate) fn id_of_token_string(&self, string: &str) -> Option<u32> {
        TokenStrings::new(&self.vocab, self.is_byte_level()).id(string)
    }

    /// The ID of an added token or, failing that, of a token of the model.
    pub fn token_to_id(&self, token: &str) -> Option<u32> {
        let added = self.added.iter().find(|added| added.content == token);
        added.map(|added| added.id).or_else(|| self.id_of_token_string(token))
    }

    /// The token with this ID as a tokenizer.json writes it: the model's or, failing that, an added one.
    pub fn id_to_token(&self, id: u32) -> Option<String> {
        self.token_string(id).or_else(|| Some(self.added.iter().find(|added| added.id == id)?.content.clone()))
    }

    /// The highest ID that the vocabulary, the added tokens or the template use.
    pub fn max_id(&self) -> u32 {
        let added = self.added.iter().map(|token| token.id);
        added.chain(self.vocab.ids().last().copied()).chain(self.template.ids()).max().unwrap_or(0)
    }

    /// The same spec always gives the same bytes, and every later release reads them.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        memory::expect(4 * self.size())?;
        let mut bytes = store::HEADER.to_vec();
        serde_json::to_writer(&mut bytes, self).expect("a spec holds only strings, numbers and lists");
        Ok(bytes)
    }

    /// Reads what [`Spec::to_bytes`] wrote, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let json = bytes.strip_prefix(store::HEADER).ok_or_else(|| {
            invalid!("this tokenizer was stored by a newer tokenwerk, or is damaged; upgrade tokenwerk to open it")
        })?;
        memory::expect(4 * json.len())?;
        serde_json::from_slice(json).map_err(|error| invalid!("the stored tokenizer is damaged: {error}"))
    }
}

/// A token that is cut out of the text before the model sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AddedToken {
    /// The text that becomes this token.
    pub content: String,
    /// The ID that it becomes, which the model's vocabulary may have too.
    pub id: u32,
    /// A control token, which matches only where the caller allows it.
    pub special: bool,
    /// Whether it is looked for before or after normalizing.
    pub matching: Matching,
    /// It does not match beside a word character.
    pub single_word: bool,
    /// It takes in the whitespace before it.
    pub lstrip: bool,
    /// It takes in the whitespace after it.
    pub rstrip: bool,
}

impl AddedToken {
    /// A special token that matches exactly its text, before normalizing.
    pub fn special(content: String, id: u32) -> Self {
        Self { content, id, special: true, matching: Matching::Raw, single_word: false, lstrip: false, rstrip: false }
    }
}

/// Where an added token is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Matching {
    /// In the caller's text.
    Raw,
    /// The normalized content, in the normalized text.
    Normalized,
    /// The content as it stands, in the normalized text: SentencePiece's user-defined pieces.
    Verbatim,
    /// In the caller's text, as llama.cpp does. Of two matches that overlap, the longer wins wherever it starts, and
    /// only ASCII whitespace is stripped. Beside such a token, the `Raw` ones are matched so too.
    LongestFirst,
}

/// How a model wants one text, or a pair, framed by its start and end tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The parts of a row that holds one text.
    pub single: Vec<Slot>,
    /// The parts of a row that holds two texts.
    pub pair: Vec<Slot>,
}

/// One part of a [`Template`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// What stands here.
    pub content: Content,
    /// The segment that the model is told these tokens belong to.
    pub type_id: u32,
}

/// What stands in a [`Slot`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// The tokens of the only text, or of a pair's first.
    First,
    /// The tokens of a pair's second text.
    Second,
    /// The one token with this ID.
    Token(u32),
}

impl Default for Template {
    fn default() -> Self {
        Self::around(None, None)
    }
}

impl Template {
    /// Puts `start` and `end` around each text.
    pub fn around(start: Option<u32>, end: Option<u32>) -> Self {
        let framed = |text, type_id| {
            slots([start.map(Content::Token), Some(text), end.map(Content::Token)].into_iter().flatten(), type_id)
        };
        let single = framed(Content::First, 0);
        Self { pair: [single.clone(), framed(Content::Second, 1)].concat(), single }
    }

    /// BERT's: `cls A sep` and `cls A sep B sep`, where the second text is a segment of its own.
    pub fn bert(cls: u32, sep: u32) -> Self {
        let single = Self::around(Some(cls), Some(sep)).single;
        Self { pair: [single.clone(), slots([Content::Second, Content::Token(sep)], 1)].concat(), single }
    }

    /// RoBERTa's: `cls A sep` and `cls A sep sep B sep`, all in one segment.
    pub fn roberta(cls: u32, sep: u32) -> Self {
        let single = Self::around(Some(cls), Some(sep)).single;
        let second = slots([Content::Token(sep), Content::Second, Content::Token(sep)], 0);
        Self { pair: [single.clone(), second].concat(), single }
    }

    /// llama.cpp's, for a model with a separator: `start A end` and `start A end separator B end`, all in one segment.
    pub fn separated(start: Option<u32>, end: Option<u32>, separator: u32) -> Self {
        let single = Self::around(start, end).single;
        let second = [Content::Token(separator), Content::Second].into_iter().chain(end.map(Content::Token));
        Self { pair: [single.clone(), slots(second, 0)].concat(), single }
    }

    /// Every token that the template adds.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.single.iter().chain(&self.pair).filter_map(Slot::token)
    }
}

impl Slot {
    /// The ID in this slot, unless the slot is for a text.
    pub fn token(&self) -> Option<u32> {
        if let Content::Token(id) = self.content { Some(id) } else { None }
    }
}

fn slots(contents: impl IntoIterator<Item = Content>, type_id: u32) -> Vec<Slot> {
    contents.into_iter().map(|content| Slot { content, type_id }).collect()
}
