//! Reading the section "model", which is nearly all of the file.

use std::borrow::Cow;
use std::fmt;

use foldhash::{HashMap, HashMapExt};
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::Result;
use crate::error::{excerpt, invalid, unsupported};
use crate::formats::json::{List, Str};
use crate::spec::{
    Alphabet, Bpe, Model, PreTokenizer, Priority, Scoring, Spec, Unigram, Vocab, VocabBuilder, WordPiece,
};
use crate::tables::byte_notation;

/// The fields of all kinds of model.
#[derive(Default, Deserialize)]
pub struct Section<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub vocab: Option<Entries<'a>>,
    #[serde(borrow)]
    pub merges: Option<List<Merge<'a>>>,
    pub dropout: Option<f64>,
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
    #[serde(default, deserialize_with = "limit_or_null")]
    pub max_input_chars_per_word: Option<usize>,
    pub fuse_unk: Option<bool>,
    pub byte_fallback: Option<bool>,
    pub ignore_merges: Option<bool>,
    /// Version 2.0 has this for the pre-tokenizer ByteLevel, which [`Section::into_spec`] wants in its place.
    pub byte_level: Option<bool>,
    /// What a tokenizer_config.json would say. Other readers pass over an unknown key here, but not at the top level.
    #[serde(borrow, rename = "tokenwerk_settings")]
    pub settings: Option<&'a RawValue>,
}

pub enum Entries<'a> {
    Numbered(List<(Str<'a>, u32)>),
    Scored(List<(Str<'a>, f64)>),
}

/// `None` for a header line, which some files have kept from their merges.txt.
pub struct Merge<'a>(pub Option<(Cow<'a, str>, Cow<'a, str>)>);

type Ids<'a> = HashMap<&'a str, u32>;

impl Section<'_> {
    /// The oldest files leave the type out.
    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or(match self.vocab {
            Some(Entries::Scored(_)) => "Unigram",
            _ if self.merges.is_some() => "BPE",
            _ if self.max_input_chars_per_word.is_some() => "WordPiece",
            _ => "WordLevel",
        })
    }

    /// A spec with only its model and these pre-tokenizers, which decide whether tokens are bytes or text.
    pub fn into_spec(self, pre_tokenizers: Vec<PreTokenizer>) -> Result<Spec> {
        let kind = self.kind();
        let spec = match (kind, &self.vocab) {
            ("Unigram", Some(Entries::Scored(pieces))) => self.unigram(&pieces.0)?,
            ("BPE", Some(Entries::Numbered(tokens))) => self.bpe(&tokens.0, &pre_tokenizers)?,
            ("WordPiece", Some(Entries::Numbered(tokens))) => self.words(&tokens.0, true)?,
            ("WordLevel", Some(Entries::Numbered(tokens))) => self.words(&tokens.0, false)?,
            ("Unigram", _) => return Err(invalid!("the model has no vocab that lists pieces with their scores")),
            ("BPE" | "WordPiece" | "WordLevel", _) => {
                return Err(invalid!("the model has no vocab that maps tokens to their IDs"));
            }
            _ => return Err(unsupported!("the model {}", excerpt(kind))),
        };
        Ok(Spec { pre_tokenizers, ..spec })
    }

    fn unigram(&self, pieces: &[(Str, f64)]) -> Result<Spec> {
        if let Some(id) = self.unk_id.filter(|&id| id as usize >= pieces.len()) {
            return Err(invalid!("the model's unk_id is {id}, but it has only {} pieces", pieces.len()));
        }
        let model = Unigram {
            scores: pieces.iter().map(|&(_, score)| score).collect(),
            unknown: self.unk_id,
            byte_fallback: self.byte_fallback.unwrap_or(false),
            scoring: Scoring::Double,
        };
        Ok(Spec::new(Vocab::numbered(pieces.iter().map(|(piece, _)| piece.0.as_bytes()))?, Model::Unigram(model)))
    }

    fn words(&self, tokens: &[(Str, u32)], in_pieces: bool) -> Result<Spec> {
        let ids = index(tokens);
        let unknown = self.unknown(&ids);
        let model = match in_pieces {
            true => Model::WordPiece(WordPiece {
                unknown,
                prefix: self.continuing_subword_prefix.clone().unwrap_or_else(|| "##".into()),
                max_chars: self.max_input_chars_per_word.unwrap_or(100),
            }),
            false => Model::WordLevel { unknown },
        };
        Ok(Spec::new(vocab(tokens, &ids, Alphabet::Chars)?, model))
    }

    fn bpe(&self, tokens: &[(Str, u32)], pre_tokenizers: &[PreTokenizer]) -> Result<Spec> {
        if self.dropout.is_some_and(|dropout| dropout != 0.0) {
            return Err(unsupported!("BPE dropout stored in the file, which makes every call's IDs random,"));
        }
        let ids = index(tokens);
        let prefix = self.continuing_subword_prefix.clone().unwrap_or_default();
        let suffix = self.end_of_word_suffix.clone().unwrap_or_default();
        let byte_fallback = self.byte_fallback.unwrap_or(false);

        let has_all = |token_of: fn(u8) -> String| (0..=255).all(|byte| ids.contains_key(&*token_of(byte)));
        let byte_level = pre_tokenizers.iter().position(|step| matches!(step, PreTokenizer::ByteLevel { .. }));
        let sees_bytes = byte_level.is_some() && prefix.is_empty() && suffix.is_empty();
        let has_all_bytes = sees_bytes && has_all(|byte| byte_notation::to_chars(&[byte]));
        // Byte fallback for a missing byte falls back on GPT-2's character for it, so tokens must then stay text.
        let is_raw = sees_bytes && byte_level == Some(pre_tokenizers.len() - 1) && (has_all_bytes || !byte_fallback);
        let alphabet = if is_raw { Alphabet::Bytes } else { Alphabet::Chars };

        let unknown = self.unknown(&ids);
        if let (Some(name), None) = (&self.unk_token, unknown)
            && !(has_all_bytes || byte_fallback && has_all(byte_notation::fallback_token))
        {
            return Err(invalid!("the model's unknown token {} is not in its vocab", excerpt(name)));
        }
        let merges = self.merges.as_ref().ok_or_else(|| invalid!("the BPE model has no merges"))?;
        let priority = Priority::List(resolve(&merges.0, &ids, prefix.len())?);
        let (whole_piece, fuse_unknown) = (self.ignore_merges.unwrap_or(false), self.fuse_unk.unwrap_or(false));
        let model =
            Bpe { whole_piece, unknown, fuse_unknown, byte_fallback, prefix, suffix, ..Bpe::new(alphabet, priority) };
        Ok(Spec::new(vocab(tokens, &ids, alphabet)?, Model::Bpe(model)))
    }

    fn unknown(&self, ids: &Ids) -> Option<u32> {
        ids.get(self.unk_token.as_deref()?).copied()
    }
}

/// Null means no limit. It becomes one that no word reaches, and that gives one fingerprint on every platform.
fn limit_or_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    Ok(Option::deserialize(deserializer)?.or(Some(u32::MAX as usize)))
}

/// Of two entries for one token, the later counts.
fn index<'a>(tokens: &'a [(Str, u32)]) -> Ids<'a> {
    let mut ids = Ids::with_capacity(tokens.len());
    ids.extend(tokens.iter().map(|(token, id)| (&*token.0, *id)));
    ids
}

fn vocab(tokens: &[(Str, u32)], ids: &Ids, alphabet: Alphabet) -> Result<Vocab> {
    let (mut builder, mut bytes) = (VocabBuilder::default(), Vec::new());
    let mut push = |(token, id): (&str, u32)| match alphabet {
        Alphabet::Bytes if byte_notation::from_chars(token, &mut bytes) => builder.push(id, &bytes),
        Alphabet::Bytes => builder.push(id, token.as_bytes()).map(|()| builder.hide(id)),
        Alphabet::Chars => builder.push(id, token.as_bytes()),
    };
    // The file's order is nearly always that of the IDs, which saves sorting.
    match ids.len() == tokens.len() {
        true => tokens.iter().try_for_each(|(token, id)| push((&token.0, *id)))?,
        false => ids.iter().try_for_each(|(token, id)| push((token, *id)))?,
    }
    builder.build()
}

fn resolve(merges: &[Merge], ids: &Ids, prefix_len: usize) -> Result<Vec<[u32; 3]>> {
    let mut joined = String::new();
    let mut resolved = Vec::with_capacity(merges.len());
    for (left, right) in merges.iter().filter_map(|merge| merge.0.as_ref()) {
        let fault = |cause: String| invalid!("the merge of {} and {} {cause}", excerpt(&**left), excerpt(&**right));
        let id = |token: &str| {
            ids.get(token).copied().ok_or_else(|| fault(format!("needs {}, which the vocab lacks", excerpt(token))))
        };
        joined.clear();
        joined.extend([left, right.get(prefix_len..).ok_or_else(|| fault("lacks the subword prefix".into()))?]);
        resolved.push([id(left)?, id(right)?, id(&joined)?]);
    }
    Ok(resolved)
}

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Entries<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("tokens with their IDs, or pieces with their scores")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
                List::collect(|| entries.next_entry()).map(Entries::Numbered)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
                List::collect(|| entries.next_element()).map(Entries::Scored)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Merge<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl Either {
            fn line<'l, 'm, E: de::Error>(line: &'l str, keep: fn(&'l str) -> Cow<'m, str>) -> Result<Merge<'m>, E> {
                match line.split_once(' ') {
                    _ if line.starts_with("#version") => Ok(Merge(None)),
                    Some((left, right)) if !right.contains(' ') => Ok(Merge(Some((keep(left), keep(right))))),
                    _ => Err(E::invalid_value(de::Unexpected::Str(line), &Self)),
                }
            }
        }

        impl<'de> Visitor<'de> for Either {
            type Value = Merge<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a merge of two tokens")
            }

            fn visit_borrowed_str<E: de::Error>(self, line: &'de str) -> Result<Self::Value, E> {
                Self::line(line, Cow::Borrowed)
            }

            fn visit_str<E: de::Error>(self, line: &str) -> Result<Self::Value, E> {
                Self::line(line, |side| side.to_owned().into())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut sides: A) -> Result<Self::Value, A::Error> {
                match (sides.next_element()?, sides.next_element()?, sides.next_element::<IgnoredAny>()?) {
                    (Some(Str(left)), Some(Str(right)), None) => Ok(Merge(Some((left, right)))),
                    _ => Err(de::Error::invalid_value(de::Unexpected::Seq, &self)),
                }
            }
        }

        deserializer.deserialize_any(Either)
    }
}
