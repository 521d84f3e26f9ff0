//! Puts the pre-tokenizers Metaspace and ByteLevel together again.
//!
//! Version 2.0 has neither. What they write into a text is its "piece_normalizer", how they cut it is a Split, and
//! ByteLevel's bytes are the model's "byte_level". Joined again, they give a converted file the spec of its original,
//! and so the same fingerprint and fast paths.

use serde::{Deserialize, Serialize};

use super::model::{Entries, Section};
use super::pre_tokenizers::Step;
use super::stage::Stage;
use crate::Result;
use crate::error::unsupported;
use crate::spec::{Behavior, Pattern, PreTokenizer, Prepend, known};
use crate::text::char_pairs;

const DIGIT: &str = "[0-9]";

/// Rewrites each stretch of text between added tokens, before the pre-tokenizers cut it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Written {
    Metaspace {
        replacement: char,
        prepend: Prepend,
        whitespace_match: WhitespaceMatch,
    },
    PrefixSpace,
    #[serde(other)]
    Unsupported,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhitespaceMatch {
    /// Each space becomes a marker.
    OnlySpace,
    /// Each run of whitespace between two words becomes one marker.
    AnyUnicode,
}

#[derive(Clone, Copy)]
pub enum PieceNormalizer {
    Metaspace(char, Prepend, WhitespaceMatch),
    PrefixSpace,
}

impl Stage for Written {
    type Meaning = PieceNormalizer;
    const KIND: &str = "piece normalizer";
    const MEMBERS: &str = "piece_normalizers";
    const TYPE_BY_FIELD: &[(&str, &str)] = &[];

    fn meaning(self) -> Result<Option<PieceNormalizer>> {
        Ok(match self {
            Self::Metaspace { replacement, prepend, whitespace_match } => {
                Some(PieceNormalizer::Metaspace(replacement, prepend, whitespace_match))
            }
            Self::PrefixSpace => Some(PieceNormalizer::PrefixSpace),
            Self::Unsupported => None,
        })
    }
}

/// The pre-tokenizers that do the work of all three parts.
pub fn pre_tokenizers(
    piece_normalizers: &[PieceNormalizer],
    steps: Vec<Step>,
    model: &Section,
) -> Result<Vec<PreTokenizer>> {
    // Where `tokenizers` cannot take these two apart, it saves a file that it cannot run, without Metaspace's "split".
    steps.iter().try_for_each(|step| match step.meaning {
        PreTokenizer::Metaspace { .. } => Err(unsupported!("the pre-tokenizer \"Metaspace\" in version 2.0")),
        PreTokenizer::ByteLevel { .. } => Err(unsupported!("the pre-tokenizer \"ByteLevel\" in version 2.0")),
        _ => Ok(()),
    })?;
    let steps = match model.byte_level {
        Some(true) if model.kind() != "BPE" => return Err(unsupported!("byte_level in a model other than BPE")),
        Some(true) => with_byte_level(steps, model),
        _ => steps.into_iter().map(|step| step.meaning).collect(),
    };
    match *piece_normalizers {
        [] => Ok(steps),
        [only] => after(only, &steps),
        _ => Err(unsupported!("a Sequence of piece normalizers")),
    }
}

fn after(piece_normalizer: PieceNormalizer, steps: &[PreTokenizer]) -> Result<Vec<PreTokenizer>> {
    let (marker, prepend, whitespace) = match (piece_normalizer, steps) {
        (PieceNormalizer::PrefixSpace, &[PreTokenizer::ByteLevel { use_regex, .. }]) => {
            return Ok(vec![PreTokenizer::ByteLevel { add_prefix_space: true, use_regex }]);
        }
        // After another step, ByteLevel would put its space before every piece.
        (PieceNormalizer::PrefixSpace, _) => (' ', Prepend::Always, WhitespaceMatch::OnlySpace),
        (PieceNormalizer::Metaspace(marker, prepend, whitespace), _) => (marker, prepend, whitespace),
    };
    let pattern = Pattern::Literal(marker.into());
    let later =
        steps.strip_prefix(&[PreTokenizer::Split { pattern, behavior: Behavior::MergedWithNext, invert: false }]);
    let metaspace = PreTokenizer::Metaspace { marker, prepend, split: later.is_some() };
    match (whitespace, later) {
        (WhitespaceMatch::OnlySpace, _) => Ok([&[metaspace], later.unwrap_or(steps)].concat()),
        (WhitespaceMatch::AnyUnicode, _) if prepend != Prepend::Always => {
            Err(unsupported!("the whitespace_match \"any_unicode\" with a prepend other than \"always\""))
        }
        (WhitespaceMatch::AnyUnicode, Some(later)) => Ok([&[PreTokenizer::WhitespaceSplit, metaspace], later].concat()),
        (WhitespaceMatch::AnyUnicode, None) => {
            Err(unsupported!("the whitespace_match \"any_unicode\" without a Split before each replacement"))
        }
    }
}

/// ByteLevel takes the place of its own Split, if that is there, and goes last otherwise.
///
/// Only splits at ASCII digits may follow it, as in Falcon, since those cut bytes just as they cut text.
fn with_byte_level(steps: Vec<Step>, model: &Section) -> Vec<PreTokenizer> {
    let splits_digits = |step: &Step| {
        matches!(&step.meaning, PreTokenizer::Split { pattern: Pattern::Regex(source, _), .. }
            if !source.is_empty() && source.trim_start_matches(DIGIT).is_empty())
    };
    let own_split = steps.iter().rposition(|step| !splits_digits(step));
    let Some(at) = own_split.filter(|&at| converted(&steps[at], known::GPT2) == Some(Behavior::Isolated)) else {
        let byte_level = PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: false };
        return steps.into_iter().map(|step| step.meaning).chain([byte_level]).collect();
    };
    let restored = |(index, step): (usize, Step)| match converted(&step, DIGIT).filter(|_| index > at) {
        _ if index == at => PreTokenizer::ByteLevel { add_prefix_space: false, use_regex: true },
        Some(Behavior::Isolated) if digits_cut_no_token(model, true) => PreTokenizer::Digits { individual: true },
        Some(Behavior::Contiguous) if digits_cut_no_token(model, false) => PreTokenizer::Digits { individual: false },
        _ => step.meaning,
    };
    steps.into_iter().enumerate().map(restored).collect()
}

/// The behavior of a Split at `expected` that stands for another pre-tokenizer. An original's own is Oniguruma's.
fn converted(step: &Step, expected: &str) -> Option<Behavior> {
    match &step.meaning {
        PreTokenizer::Split { pattern: Pattern::Regex(source, _), behavior, invert: false } => {
            (step.is_fancy_regex && source == expected).then_some(*behavior)
        }
        _ => None,
    }
}

/// After ByteLevel, Digits also cuts at the bytes that GPT-2 writes as "²" and the like. Whether no token minds that.
fn digits_cut_no_token(model: &Section, individual: bool) -> bool {
    let Some(Entries::Numbered(tokens)) = &model.vocab else { return false };
    let is_cut = |pair: [char; 2]| match pair.map(|c| !c.is_ascii() && c.is_numeric()) {
        [true, true] => individual,
        [left, right] => left || right,
    };
    model.continuing_subword_prefix.is_none()
        && model.end_of_word_suffix.is_none()
        && !tokens.0.iter().any(|(token, _)| char_pairs(&token.0).any(is_cut))
}
