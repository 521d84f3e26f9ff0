//! Telling formats apart by the start of a file.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::json::{self, Str};
use super::{file, gguf, ranks};
use crate::Result;
use crate::error::invalid;

/// A kind of vocabulary file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// tokenizer.json, the file of the library `tokenizers`.
    TokenizerJson,
    /// Mistral's tekken.json.
    Tekken,
    /// SentencePiece's .model.
    SentencePiece,
    /// llama.cpp's file of a whole model, or its header alone.
    Gguf,
    /// tiktoken's rank file, which needs a pattern to split text with.
    Ranks,
    /// vocab.json, which needs its merge list.
    VocabJson,
    /// merges.txt, which needs its vocabulary.
    Merges,
    /// BERT's vocab.txt, or any other text: only its unknown token tells it apart.
    VocabTxt,
}

impl Format {
    /// Tells the format from the file's content. A file that is plainly no vocabulary is refused, with the reason.
    pub fn of(file: &[u8]) -> Result<Self> {
        let start = file::content(file)?.trim_ascii_start();
        if begins_with_piece(file) {
            Ok(Self::SentencePiece)
        } else if gguf::begins(file) {
            Ok(Self::Gguf)
        } else if let [b'{', rest @ ..] = start
            && matches!(rest.trim_ascii_start(), [] | [b'"' | b'}', ..])
        {
            of_json(start)
        } else if start.starts_with(b"#version") {
            Ok(Self::Merges)
        } else if ranks::entry(start, &mut Vec::new()).is_some() {
            Ok(Self::Ranks)
        } else if file::text(file).is_ok() || !start[..start.len().min(1024)].contains(&0) {
            Ok(Self::VocabTxt)
        } else {
            Err(file::unrecognised())
        }
    }
}

/// Whether the file opens with the protobuf field of a piece, and within it that of its text, then of its score or type.
fn begins_with_piece(file: &[u8]) -> bool {
    let [0x0A, piece_len, 0x0A, text_len, rest @ ..] = file else { return false };
    text_len < piece_len && matches!(rest.get(usize::from(*text_len)), Some(0x15 | 0x18))
}

fn of_json(json: &[u8]) -> Result<Format> {
    let mut format = None;
    let read = serde_json::Deserializer::from_slice(json).deserialize_map(Keys(&mut format));
    // Stopping at the deciding key is an error to the parser, and none to us.
    format.ok_or_else(|| match read {
        Err(error) => json::explain(error),
        Ok(()) => invalid!(
            "this JSON file holds no vocabulary; pass tokenizer.json, tekken.json or vocab.json, or their folder"
        ),
    })
}

/// Reads keys until one decides the format.
struct Keys<'a>(&'a mut Option<Format>);

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        const ENOUGH_IDS: usize = 32;
        let (mut count, mut all_are_ids) = (0, true);
        while let Some((Str(key), value)) = entries.next_entry::<Str, &RawValue>()? {
            count += 1;
            // In a vocab.json, any of the telling keys may be a token.
            let is_id = value.get().starts_with(|c: char| c.is_ascii_digit());
            all_are_ids &= is_id;
            *self.0 = match &*key {
                _ if is_id => (all_are_ids && count == ENOUGH_IDS).then_some(Format::VocabJson),
                "added_tokens" | "normalizer" | "pre_tokenizer" | "model" => Some(Format::TokenizerJson),
                "config" | "vocab" => Some(Format::Tekken),
                _ => None,
            };
            if self.0.is_some() {
                return Ok(());
            }
        }
        *self.0 = (all_are_ids && count > 0).then_some(Format::VocabJson);
        Ok(())
    }
}
