//! Sorts a pipeline's decoders into steps for each token and filters for the joined text, or refuses it.

use std::borrow::Cow;

use foldhash::HashSet;

use super::filter::{Filter, Progress, Stretch};
use super::token_decoder::{TokenDecoder, TokenPosition};
use crate::error::{over_limit, unsupported};
use crate::pattern::Searcher;
use crate::spec::{Decoder, Dialect, Pattern, Spec};
use crate::tables::byte_notation::{fallback_byte, from_chars};
use crate::{Result, limits};

#[derive(Default)]
pub struct Plan {
    steps: Vec<TokenDecoder>,
    /// How a token writes bytes once the steps are through with it.
    bytes: Option<ByteNotation>,
    /// A Metaspace right after ByteFallback. It runs on each other token, so that the token's own bytes show its
    /// spaces. That leaves its filter only the markers that byte tokens spell.
    after_fallback: Option<TokenDecoder>,
    filters: Vec<Filter>,
    /// What SentencePiece writes for the unknown token.
    unknown_surface: Option<String>,
    /// Tokens count as the first until one gives some text.
    skips_blanks: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ByteNotation {
    Gpt2,
    Fallback,
}

/// What a decoder is handed.
#[derive(Clone, Copy, PartialEq)]
enum DecoderInput {
    Tokens,
    /// Tokens, with each run of byte tokens made into one.
    Runs,
    Text,
}

/// Where decoding a token of the model starts from.
pub enum TokenForm<'a> {
    /// The result, wherever the token stands.
    Bytes(Cow<'a, [u8]>),
    String(Cow<'a, str>),
}

impl Plan {
    pub fn new(spec: &Spec) -> Result<Self> {
        let Some(decoders) = &spec.decoders else {
            return Ok(Self { steps: vec![TokenDecoder::Space], ..Self::default() });
        };
        let (factor, limit) = (decoders.iter().map(growth).fold(1, usize::saturating_mul), limits::GROWTH);
        if factor > limit {
            return Err(over_limit!(
                limit,
                Some(factor),
                "the decoders can make a text over {limit} times longer, the limit"
            ));
        }
        let (mut plan, mut input) = (Self::default(), DecoderInput::Tokens);
        for decoder in decoders {
            match (decoder, input) {
                (Decoder::Fuse, _) => input = DecoderInput::Text,
                (Decoder::ByteLevel, DecoderInput::Tokens) => {
                    (plan.bytes, input) = (Some(ByteNotation::Gpt2), DecoderInput::Text)
                }
                (Decoder::ByteFallback, DecoderInput::Tokens) => {
                    (plan.bytes, input) = (Some(ByteNotation::Fallback), DecoderInput::Runs)
                }
                (Decoder::SentencePiece { .. }, _) if decoders.len() > 1 => {
                    return Err(unsupported!("the SentencePiece decoder beside another decoder"));
                }
                (_, DecoderInput::Tokens) => plan.add_step(decoder)?,
                (&Decoder::Metaspace { marker, strip_first }, DecoderInput::Runs) => {
                    plan.add_metaspace_of_runs(marker, strip_first)?
                }
                _ => plan.filters.push(filter(decoder, input)?),
            }
        }
        // A stream holds back and searches again all that may begin a match.
        let limit = limits::MATCHED_BYTES;
        if plan.filters.iter().any(|filter| matches!(filter, Filter::Replace { old, .. } if old.len() > limit)) {
            return Err(over_limit!(limit, None, "a text that a decoder replaces is over the limit of {limit} bytes"));
        }
        Ok(plan)
    }

    fn add_step(&mut self, decoder: &Decoder) -> Result<()> {
        self.steps.push(match decoder.clone() {
            Decoder::Replace { pattern, content } => TokenDecoder::Replace(Searcher::new(&pattern, true)?, content),
            Decoder::Strip { content, start, stop } => TokenDecoder::Strip { content, start, stop },
            Decoder::Metaspace { marker, strip_first } => TokenDecoder::Metaspace { marker, strip_first },
            Decoder::WordPiece { prefix, cleanup } => TokenDecoder::WordPiece { prefix, cleanup },
            Decoder::WordSuffix(suffix) => TokenDecoder::WordSuffix(suffix),
            Decoder::SentencePiece { unknown_surface, .. } if unknown_surface.len() > limits::TOKEN_BYTES => {
                let (size, limit) = (unknown_surface.len(), limits::TOKEN_BYTES);
                return Err(over_limit!(
                    limit,
                    Some(size),
                    "the unknown piece's text is over the limit of {limit} bytes"
                ));
            }
            Decoder::SentencePiece { unknown_surface, add_dummy_space, remove_extra_spaces } => {
                (self.unknown_surface, self.skips_blanks) = (Some(unknown_surface), remove_extra_spaces);
                TokenDecoder::SentencePiece { strip_first: add_dummy_space || remove_extra_spaces }
            }
            Decoder::ByteLevel | Decoder::ByteFallback | Decoder::Fuse => return Ok(()),
        });
        Ok(())
    }

    fn add_metaspace_of_runs(&mut self, marker: char, strip_first: bool) -> Result<()> {
        // BPEDecoder can make a byte token of the last one, and a stream cannot know which that is.
        let is_opening_unknown = strip_first && self.depends_on(TokenPosition { first: false, last: true });
        if marker == '\u{FFFD}' || is_opening_unknown {
            return Err(unsupported!("this use of the decoder Metaspace after ByteFallback"));
        }
        if self.filters.is_empty() {
            self.after_fallback = Some(TokenDecoder::Metaspace { marker, strip_first });
        }
        self.filters.push(match strip_first {
            true => Filter::Metaspace { marker: marker.into() },
            false => Filter::Replace { old: marker.into(), new: " ".into() },
        });
        Ok(())
    }

    #[inline]
    pub fn depends_on(&self, place: TokenPosition) -> bool {
        self.steps.iter().chain(&self.after_fallback).any(|step| step.depends_on(place))
    }

    #[inline]
    pub fn depends_on_ends(&self) -> bool {
        self.depends_on(TokenPosition { first: true, last: true }) || self.needs_opening()
    }

    /// Whether a filter must be told where the [`Stretch::Opening`] ends.
    #[inline]
    pub fn needs_opening(&self) -> bool {
        self.filters.iter().any(|filter| matches!(filter, Filter::Metaspace { .. }))
    }

    /// The state of each filter at the start of a text.
    pub fn start(&self) -> Vec<Progress> {
        self.filters.iter().map(|_| Progress::default()).collect()
    }

    /// Passes the next bytes of a text through all filters.
    pub fn filter(&self, bytes: Vec<u8>, progress: &mut [Progress], stretch: Stretch) -> Result<Vec<u8>> {
        let mut filters = self.filters.iter().zip(progress);
        filters.try_fold(bytes, |bytes, (filter, progress)| filter.apply(bytes, progress, stretch))
    }

    /// Whether the token after a first one that gave `bytes` is still the first.
    pub fn stays_first(&self, bytes: &[u8]) -> bool {
        self.skips_blanks && bytes.is_empty()
    }

    #[inline]
    pub fn form<'a>(&self, spec: &Spec, id: u32, token: &'a [u8], special: &HashSet<u32>) -> TokenForm<'a> {
        if spec.is_byte_level() {
            return match self.steps.is_empty() && self.bytes == Some(ByteNotation::Gpt2) {
                true => TokenForm::Bytes(token.into()),
                false => TokenForm::String(spec.token_string(id).unwrap_or_default().into()),
            };
        }
        let string = String::from_utf8_lossy(token);
        match (&self.unknown_surface, fallback_byte(&string)) {
            (Some(surface), _) if spec.model.unknown() == Some(id) => {
                TokenForm::Bytes(surface.clone().into_bytes().into())
            }
            (Some(_), _) if special.contains(&id) => TokenForm::Bytes(token.into()),
            (Some(_), Some(byte)) if spec.vocab.is_hidden(id) => TokenForm::Bytes(vec![byte].into()),
            _ => TokenForm::String(string),
        }
    }

    /// The bytes of a token. An added token was never written in GPT-2's notation, so it is not read in it.
    pub fn render(&self, string: &str, is_added: bool, place: TokenPosition) -> Result<Vec<u8>> {
        let (token, mut bytes) = (self.after_steps(string, place)?, Vec::new());
        Ok(match self.bytes {
            Some(ByteNotation::Gpt2) if !is_added && from_chars(&token, &mut bytes) => bytes,
            Some(ByteNotation::Fallback) => match (fallback_byte(&token), &self.after_fallback) {
                (Some(byte), _) => vec![byte],
                (None, Some(step)) => step.apply(&token, place)?.into_bytes(),
                (None, None) => token.into_owned().into_bytes(),
            },
            _ => token.into_owned().into_bytes(),
        })
    }

    /// Whether ByteFallback takes this token for a byte.
    pub fn is_byte(&self, string: &str, place: TokenPosition) -> Result<bool> {
        Ok(fallback_byte(&self.after_steps(string, place)?).is_some())
    }

    fn after_steps<'a>(&self, string: &'a str, place: TokenPosition) -> Result<Cow<'a, str>> {
        self.steps.iter().try_fold(string.into(), |token: Cow<str>, step| step.apply(&token, place).map(Cow::from))
    }
}

/// The filter that does what `decoder` does to tokens that are joined already.
fn filter(decoder: &Decoder, input: DecoderInput) -> Result<Filter> {
    let is_text = input == DecoderInput::Text;
    // Only a single character cannot lie across two tokens. U+FFFD would also match the bytes that are not UTF-8.
    let replace = |old: &str, new: &str| {
        let is_exact = if is_text { !old.is_empty() } else { old.chars().count() == 1 };
        (is_exact && !old.contains('\u{FFFD}')).then(|| Filter::Replace { old: old.into(), new: new.into() })
    };
    let (name, filter) = match decoder {
        Decoder::Replace { pattern, content } => match literal(pattern) {
            Some(old) => ("Replace of this text", replace(old, content)),
            None if is_text && content.is_empty() && is_leading_space(pattern) => {
                return Ok(Filter::StripStart { content: " ".into(), count: 1 });
            }
            None => ("Replace with a regular expression", None),
        },
        &Decoder::Strip { content, start, stop: 0 } => {
            let is_exact = is_text && content != '\u{FFFD}';
            ("Strip", is_exact.then(|| Filter::StripStart { content: content.into(), count: start }))
        }
        Decoder::Strip { .. } => ("Strip with stop > 0", None),
        Decoder::Metaspace { marker, strip_first: false } => ("Metaspace", replace(&marker.to_string(), " ")),
        Decoder::Metaspace { marker, .. } => ("Metaspace", replace(&marker.to_string(), "")),
        Decoder::WordSuffix(suffix) => ("BPEDecoder", replace(suffix, "").filter(|_| is_text)),
        Decoder::WordPiece { .. } => ("WordPiece", None),
        Decoder::ByteLevel => ("ByteLevel", None),
        Decoder::ByteFallback => ("ByteFallback", None),
        Decoder::Fuse | Decoder::SentencePiece { .. } => unreachable!("`Plan::new` has dealt with these"),
    };
    let earlier = if is_text { "Fuse or ByteLevel" } else { "ByteFallback" };
    filter.ok_or_else(|| unsupported!("the decoder {name} after {earlier}"))
}

fn literal(pattern: &Pattern) -> Option<&str> {
    match pattern {
        Pattern::Literal(text) => Some(text),
        Pattern::Regex(source, _) => (!source.contains(regex_syntax::is_meta_character)).then_some(source),
    }
}

/// Whether the pattern is one of the usual ways to write "a space at the start of the text".
fn is_leading_space(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Regex(source, Dialect::Oniguruma | Dialect::Portable)
        if [r"\A ", r"(?<!\n)^ "].contains(&source.as_str()))
}

/// How many times longer a decoder can make a text.
fn growth(decoder: &Decoder) -> usize {
    let replacing = |old: Option<&str>, new: &str| match old {
        Some(old) if !old.is_empty() => new.len().div_ceil(old.len()).max(1),
        _ => 2 * new.len() + 1,
    };
    match decoder {
        Decoder::Replace { pattern, content } => replacing(literal(pattern), content),
        Decoder::WordSuffix(suffix) => replacing(Some(suffix), " "),
        _ => 1,
    }
}
