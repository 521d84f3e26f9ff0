//! What to learn.

use std::str::FromStr;

use foldhash::HashSet;

use crate::error::{argument, excerpt, over_limit};
use crate::spec::Form;
use crate::{Error, Result, limits, parallel};

/// To BERT, a longer word is unknown.
pub const WORD_CHARS: usize = 100;
/// Unigram fits a longer word in windows of this many characters, in which probabilities need no logarithms.
pub const WINDOW: usize = 64;

/// The kind of model to train.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Byte-level BPE.
    Bpe,
    /// BPE over characters, with `▁` for a space and bytes for unknown characters, as in Llama 2.
    SentencePieceBpe,
    /// Unigram, with spaces and unknown characters treated as in `SentencePieceBpe`.
    Unigram,
    /// WordPiece, with BERT's way to split words.
    WordPiece,
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "bpe" => Ok(Self::Bpe),
            "sentencepiece-bpe" => Ok(Self::SentencePieceBpe),
            "unigram" => Ok(Self::Unigram),
            "wordpiece" => Ok(Self::WordPiece),
            _ => {
                let (name, choices) = (excerpt(name), r#""bpe", "sentencepiece-bpe", "unigram" or "wordpiece""#);
                Err(argument!("there is no " ["model"] " {name}; choose {choices}"))
            }
        }
    }
}

impl Kind {
    /// Whether spaces become a marker, and characters that have no token become their bytes.
    pub(super) fn is_sentencepiece(self) -> bool {
        matches!(self, Self::SentencePieceBpe | Self::Unigram)
    }
}

/// What to train. `None` stands for the model's default.
#[derive(Debug, Clone)]
pub struct Options {
    /// The model to train.
    pub kind: Kind,
    /// The number of IDs, with the special tokens. This or `merges` must be given.
    pub vocab_size: Option<usize>,
    /// For BPE, the most merges to learn.
    pub merges: Option<usize>,
    /// How [`Kind::Bpe`] splits text: a name such as "gpt2", or a regular expression. The default is "cl100k".
    pub pattern: Option<String>,
    /// Control tokens, in the order of their IDs. Nothing is learned from them where the corpus holds them.
    pub special_tokens: Vec<String>,
    /// One of the special tokens. All kinds but [`Kind::Bpe`] need it.
    pub unknown_token: Option<String>,
    /// The special tokens that the template puts before and after a text.
    pub frame: (Option<String>, Option<String>),
    /// No pair that occurs less often is merged.
    pub min_frequency: u64,
    /// The longest token to learn, in bytes for [`Kind::Bpe`] and otherwise in characters.
    pub max_token_length: Option<usize>,
    /// To WordPiece, a word of more characters is unknown.
    pub max_word_length: Option<usize>,
    /// The share of the corpus whose characters get tokens. The rarest characters make up the rest.
    pub character_coverage: Option<f64>,
    /// The Unicode form in which text is put, in training and in encoding.
    pub normalization: Option<Form>,
    /// Whether text is put in lower case, in training and in encoding.
    pub lowercase: bool,
    /// The most threads to use. The result does not depend on it.
    pub threads: usize,
}

impl Options {
    /// The usual settings for this kind, on all cores, with no special token but the unknown one that it needs.
    pub fn new(kind: Kind, vocab_size: usize) -> Self {
        let unknown_token = match kind {
            Kind::Bpe => None,
            Kind::SentencePieceBpe | Kind::Unigram => Some("<unk>".to_owned()),
            Kind::WordPiece => Some("[UNK]".to_owned()),
        };
        Self {
            kind,
            vocab_size: Some(vocab_size),
            merges: None,
            pattern: None,
            special_tokens: unknown_token.iter().cloned().collect(),
            unknown_token,
            frame: (None, None),
            min_frequency: 1,
            max_token_length: None,
            max_word_length: None,
            character_coverage: None,
            normalization: None,
            lowercase: false,
            threads: parallel::cores(),
        }
    }

    /// The entries that are there whatever the corpus holds, apart from the alphabet.
    pub(super) fn fixed_entries(&self) -> usize {
        self.special_tokens.len() + if self.kind.is_sentencepiece() { 256 } else { 0 }
    }

    /// The entries that are left for the alphabet and for longer tokens.
    pub(super) fn room(&self) -> usize {
        self.vocab_size.unwrap_or(limits::VOCAB_ENTRIES).saturating_sub(self.fixed_entries())
    }

    pub(super) fn tokens_to_learn(&self, alphabet_len: usize) -> usize {
        (self.room() - alphabet_len).min(self.merges.unwrap_or(usize::MAX))
    }

    /// In symbols of the alphabet.
    pub(super) fn longest_token(&self) -> usize {
        self.max_token_length.unwrap_or(if self.kind.is_sentencepiece() { 16 } else { self.longest_possible() })
    }

    fn longest_possible(&self) -> usize {
        match self.kind {
            Kind::Bpe => limits::TOKEN_BYTES,
            Kind::SentencePieceBpe => limits::TOKEN_BYTES / 4,
            Kind::Unigram => WINDOW,
            Kind::WordPiece => WORD_CHARS,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_size()?;
        self.check_special_tokens()?;
        let (is_bytes, longest) = (self.kind == Kind::Bpe, self.longest_possible());
        if self.pattern.is_some() && !is_bytes {
            return Err(argument!("only the model \"bpe\" takes a " ["pattern"] "; leave it out"));
        }
        if self.max_word_length.is_some() && self.kind != Kind::WordPiece {
            return Err(argument!(
                "only the model \"wordpiece\" has a limit on a word; leave " ["max_word_length"] " out"
            ));
        }
        if self.character_coverage.is_some() && is_bytes {
            return Err(argument!(
                "the model \"bpe\" has a token for every byte; leave " ["character_coverage"] " out"
            ));
        }
        if let Some(coverage) = self.character_coverage.filter(|&share| !(share > 0.0 && share <= 1.0)) {
            return Err(argument!(["character_coverage"] " must be above 0 and at most 1, not {coverage}"));
        }
        if let Some(length) = self.max_token_length.filter(|length| !(1..=longest).contains(length)) {
            return Err(argument!(["max_token_length"] " must be from 1 to {longest} for this model, not {length}"));
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let counts_merges = matches!(self.kind, Kind::Bpe | Kind::SentencePieceBpe);
        let (least, most) =
            (self.fixed_entries() + if self.kind == Kind::Bpe { 256 } else { 1 }, limits::VOCAB_ENTRIES);
        let specials = self.special_tokens.len();
        match (self.vocab_size, self.merges) {
            (_, Some(_)) if !counts_merges => {
                Err(argument!("this model keeps no " ["merges"] "; give " ["vocab_size"] " instead"))
            }
            (None, None) => Err(argument!("give a " ["vocab_size"] ", or for BPE a number of " ["merges"])),
            (Some(size), _) if size < least => Err(argument!(
                "a " ["vocab_size"] " of {size} is too small: this model needs at least {least} entries, "
                "for its alphabet and {specials} special tokens"
            )),
            (Some(size), _) if size > most => {
                Err(over_limit!(most, Some(size), "a " ["vocab_size"] " of {size} is over the limit of {most}"))
            }
            (None, Some(merges)) if merges.saturating_add(least) > most => Err(over_limit!(
                most,
                merges.checked_add(least),
                "{merges} " ["merges"] " would put the vocabulary over the limit of {most} entries"
            )),
            _ => Ok(()),
        }
    }

    fn check_special_tokens(&self) -> Result<()> {
        let mut seen = HashSet::default();
        for token in &self.special_tokens {
            let (size, limit) = (token.len(), limits::MATCHED_BYTES);
            if size == 0 {
                return Err(argument!("a special token must have 1 to {limit} bytes"));
            }
            if size > limit {
                return Err(over_limit!(limit, Some(size), "a special token must have 1 to {limit} bytes"));
            }
            if !seen.insert(token) {
                let token = excerpt(token);
                return Err(argument!("the special token {token} is listed twice; remove one from "["special_tokens"]));
            }
        }
        if self.unknown_token.is_none() && self.kind != Kind::Bpe {
            return Err(argument!("this model needs an unknown token; name one with "["unk_token="]));
        }
        let mut named = [&self.unknown_token, &self.frame.0, &self.frame.1].into_iter().flatten();
        match named.find(|token| !seen.contains(token)).map(excerpt) {
            Some(token) => Err(argument!("{token} must be one of the special tokens; add it to "["special_tokens"])),
            None => Ok(()),
        }
    }
}
