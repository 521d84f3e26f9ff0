//! The two models from SentencePiece, whose tokens have scores: `llama` is its BPE, and `t5` its Unigram.

use std::collections::BTreeSet;

use super::header::Header;
use super::refusal::inexact;
use super::tokens::{Cut, Kind, Token, Tokens};
use crate::error::{excerpt, over_limit};
use crate::spec::{
    Alphabet, Blob, Bpe, Decoder, Dialect, Model, Normalizer, Pattern, PreTokenizer, Prepend, Priority, Scoring,
    SentencePieceNormalizer, Spec, Unigram,
};
use crate::text::only_char;
use crate::{Result, limits};

const ADD_SPACE_PREFIX: &str = "tokenizer.ggml.add_space_prefix";

pub fn mark_spaces() -> Normalizer {
    Normalizer::Replace { pattern: Pattern::Literal(" ".into()), content: "▁".into() }
}

/// The decoder for a vocabulary with space markers and byte tokens.
pub fn unmark_spaces(add_dummy_space: bool) -> Option<Vec<Decoder>> {
    Some(vec![Decoder::SentencePiece { unknown_surface: String::new(), add_dummy_space, remove_extra_spaces: false }])
}

pub fn read_bpe(header: &Header, tokens: &Tokens) -> Result<Spec> {
    // llama.cpp merges into tokens of any type. The odd ones tend to share one score, which rules out the fast merge,
    // so those that it cannot reach are hidden.
    let is_symbol = |text: &str| only_char(text.as_bytes()).is_some() || tokens.find(text).is_some();
    let has_halves = |text: &str| {
        let mut halves = text.char_indices().skip(1).map(|(at, _)| text.split_at(at));
        text.len() > 256 || halves.any(|(left, right)| is_symbol(left) && is_symbol(right))
    };
    let is_reached = |token: &Token| {
        let is_gone = token.cut == Cut::Always && !token.text.contains('▁');
        only_char(token.text.as_bytes()).is_some() || (!is_gone && has_halves(token.text))
    };
    if let Some(token) = tokens.all.iter().find(|token| token.kind == Kind::Byte && is_reached(token)) {
        return Err(inexact(format_args!("the byte token {}, which merging can reach,", excerpt(token.text))));
    }
    let vocab = tokens.vocab(|token| token.kind != Kind::Normal && !is_reached(token))?;
    let model = Bpe { byte_fallback: true, ..Bpe::new(Alphabet::Chars, Priority::Score(tokens.scores(header)?)) };
    let adds_space = header.flag(ADD_SPACE_PREFIX)?.unwrap_or(true);
    Ok(Spec {
        normalizers: adds_space.then(|| Normalizer::Prepend("▁".into())).into_iter().chain([mark_spaces()]).collect(),
        decoders: unmark_spaces(adds_space),
        ..Spec::new(vocab, Model::Bpe(model))
    })
}

pub fn read_unigram(header: &Header, tokens: &Tokens, unknown: &Token) -> Result<Spec> {
    let stated = tokens.scores(header)?;
    let score = |token: &Token| if token.kind == Kind::UserDefined { 0.0 } else { stated[token.id as usize] };
    let lowest = tokens.all.iter().filter(|token| token.kind == Kind::Normal).map(score).fold(f32::MAX, f32::min);
    let vocab = tokens.vocab(|token| !matches!(token.kind, Kind::Normal | Kind::UserDefined | Kind::Unused))?;

    // Sums of such scores are exact in 64 bits until they pass 2²⁹, so a word's tokens do not depend on earlier words.
    let is_coarse = |score: f32| score == 0.0 || score.abs() >= 0.5;
    let has_words = vocab.id("▁".as_bytes()).is_some_and(|id| id != unknown.id)
        && is_coarse(lowest - 10.0)
        && vocab
            .visible()
            .map(|(id, _)| &tokens.all[id as usize])
            .all(|token| is_coarse(score(token)) && token.text.rfind('▁').is_none_or(|at| at == 0));
    let model = Unigram {
        scores: tokens.all.iter().map(|token| score(token).into()).collect(),
        unknown: Some(unknown.id),
        byte_fallback: false,
        scoring: Scoring::Mixed { lowest: lowest.to_bits() },
    };

    let joins_spaces = header.flag("tokenizer.ggml.remove_extra_whitespaces")?.unwrap_or(false);
    let adds_space = header.flag(ADD_SPACE_PREFIX)?.unwrap_or(false);
    let mut normalizers = vec![Normalizer::SentencePiece(character_map(header, tokens, joins_spaces)?)];
    if adds_space && !joins_spaces {
        // Unlike sentencepiece, llama.cpp adds none to a text of spaces alone.
        let pattern = Pattern::regex(r"\A(?= *[^ ])", Dialect::Rust);
        normalizers.push(Normalizer::Replace { pattern, content: " ".into() });
    }
    let (add_dummy_space, unknown_surface) = (adds_space || joins_spaces, unknown.text.into());
    Ok(Spec {
        normalizers,
        pre_tokenizers: vec![PreTokenizer::Metaspace { marker: '▁', prepend: Prepend::Never, split: has_words }],
        decoders: Some(vec![Decoder::SentencePiece { unknown_surface, add_dummy_space, remove_extra_spaces: false }]),
        ..Spec::new(vocab, Model::Unigram(model))
    })
}

fn character_map(header: &Header, tokens: &Tokens, joins_spaces: bool) -> Result<SentencePieceNormalizer> {
    let charsmap = header.bytes("tokenizer.ggml.precompiled_charsmap")?.unwrap_or_default();
    // sentencepiece leaves a run of spaces inside one replacement as it is, and llama.cpp does not.
    let replacements =
        charsmap.split_first_chunk().and_then(|(size, rest)| rest.get(u32::from_le_bytes(*size) as usize..));
    if joins_spaces && memchr::memmem::find(replacements.unwrap_or_default(), b"  ").is_some() {
        return Err(inexact("a character map that writes two spaces in a row"));
    }
    // llama.cpp keeps the map from any start of a user-defined token, even one that ends inside a character.
    let (mut protected, mut size, limit) = (BTreeSet::new(), 0, limits::ADDED_BYTES);
    for Token { text, .. } in tokens.all.iter().filter(|token| token.kind == Kind::UserDefined) {
        if !text.is_ascii() || text.contains("  ") {
            return Err(inexact(format_args!("the user-defined token {} in a Unigram model", excerpt(text))));
        }
        for start in (1..=text.len()).map(|len| &text[..len]) {
            size += if protected.insert(start) { start.len() } else { 0 };
        }
        if size > limit {
            return Err(over_limit!(
                limit,
                None,
                "the starts of the user-defined tokens are over the limit of {limit} bytes"
            ));
        }
    }
    Ok(SentencePieceNormalizer {
        charsmap: Blob(charsmap.to_vec()),
        protected: protected.into_iter().map(String::from).collect(),
        // Where it joins spaces, llama.cpp puts one before each word, whatever `add_space_prefix` says.
        add_dummy_space: joins_spaces,
        space_is_suffix: false,
        remove_extra_spaces: joins_spaces,
        // That is left to the pre-tokenizer, so that a marker in the text itself is not trimmed as a space.
        escape_spaces: false,
    })
}
