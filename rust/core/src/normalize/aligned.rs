//! Normalizing as `tokenizers` aligns it: each character of the result comes from exactly one of the original.
//!
//! The engine's own offsets cover all the text that a token stands for. These leave out an accent that is joined to its
//! letter, and give a marker that was put in front the character after it.

use std::ops::Range;

use unicode_normalization_alignments::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::Normalizer;
use super::graphemes::GraphemeMap;
use super::rules::Rule;
use crate::Result;
use crate::pattern::Searcher;
use crate::spec::{self, Form};
use crate::tables::memory;
use crate::tables::rewrite::{Buffer, Layer};

/// A text, and for each of its bytes the place in the caller's text of the character that it comes from.
#[derive(Default)]
pub struct AlignedText {
    pub text: String,
    pub origins: Vec<usize>,
}

impl AlignedText {
    /// Makes this a stretch of the caller's text, which begins at `start` there.
    pub fn set(&mut self, text: &str, start: usize) -> Result<()> {
        self.clear(text.len())?;
        self.text.push_str(text);
        self.origins.extend(start..start + text.len());
        Ok(())
    }

    fn clear(&mut self, room: usize) -> Result<()> {
        self.text.clear();
        self.origins.clear();
        memory::reserve(&mut self.origins, room)
    }

    #[inline]
    fn push(&mut self, text: &str, origin: usize) -> Result<()> {
        memory::reserve(&mut self.origins, text.len())?;
        self.text.push_str(text);
        self.origins.resize(self.text.len(), origin);
        Ok(())
    }

    fn copy(&mut self, source: &Self, range: Range<usize>) -> Result<()> {
        memory::reserve(&mut self.origins, range.len())?;
        self.text.push_str(&source.text[range.clone()]);
        self.origins.extend_from_slice(&source.origins[range]);
        Ok(())
    }

    /// Appends what becomes of `source` from `at` on. A character with the change 1 is new, and one with 0 or less
    /// takes the place of the next old one, and of that many more.
    fn transform(&mut self, source: &Self, mut at: usize, changes: impl Iterator<Item = (char, isize)>) -> Result<()> {
        let last = source.origins.len() - 1;
        for (c, change) in changes {
            let from = if change > 0 { at.saturating_sub(1) } else { at.min(last) };
            self.push(c.encode_utf8(&mut [0; 4]), source.origins[from])?;
            at += source.text[at..].chars().take((1 - change).max(0) as usize).map(char::len_utf8).sum::<usize>();
        }
        Ok(())
    }
}

enum AlignedStep {
    /// A rule that goes character by character, with what it makes of each in ASCII.
    Chars(Rule, Box<[Option<u8>; 128]>),
    Unicode(Form),
    Strip {
        left: bool,
        right: bool,
    },
    Prepend(String),
    Replace(Searcher, String),
    Graphemes(GraphemeMap),
    /// A step that a tokenizer.json cannot have, or that aligns as the engine does.
    Engine(Normalizer),
}

pub struct AlignedNormalizer {
    steps: Vec<AlignedStep>,
}

impl AlignedNormalizer {
    pub fn new(steps: &[spec::Normalizer]) -> Result<Self> {
        use spec::Normalizer as Spec;
        let mut aligned = Vec::new();
        for step in steps {
            let step = match *step {
                Spec::Unicode(form) => AlignedStep::Unicode(form),
                Spec::Lowercase => by_chars(Rule::Lowercase),
                Spec::StripAccents => by_chars(Rule::StripAccents),
                Spec::Nmt => by_chars(Rule::Nmt),
                // Decomposing can put marks in another order, so it must see more than one character.
                Spec::Bert { clean_text, space_han, strip_accents: true, lowercase } => {
                    aligned.push(by_chars(Rule::Bert {
                        clean_text,
                        space_han,
                        strip_accents: false,
                        lowercase: false,
                    }));
                    aligned.push(AlignedStep::Unicode(Form::Nfd));
                    by_chars(Rule::Bert { clean_text: false, space_han: false, strip_accents: true, lowercase })
                }
                Spec::Bert { clean_text, space_han, strip_accents, lowercase } => {
                    by_chars(Rule::Bert { clean_text, space_han, strip_accents, lowercase })
                }
                Spec::Strip { left, right } => AlignedStep::Strip { left, right },
                Spec::Prepend(ref prefix) => AlignedStep::Prepend(prefix.clone()),
                Spec::Replace { ref pattern, ref content } => {
                    AlignedStep::Replace(Searcher::new(pattern, false)?, content.clone())
                }
                Spec::Precompiled(ref map) => AlignedStep::Graphemes(GraphemeMap::new(&map.0, false)?),
                Spec::ByteLevel | Spec::SentencePiece(_) | Spec::LlamaCppBert => {
                    AlignedStep::Engine(Normalizer::new(std::slice::from_ref(step), false)?)
                }
            };
            aligned.push(step);
        }
        Ok(Self { steps: aligned })
    }

    /// Normalizes `text` in place. Says whether the origins are the reference's, which has none for some new text.
    pub fn apply(&self, text: &mut AlignedText, spare: &mut AlignedText) -> Result<bool> {
        let mut is_exact = true;
        for step in &self.steps {
            if text.text.is_empty() || matches!(step, AlignedStep::Unicode(_)) && text.text.is_ascii() {
                continue;
            }
            spare.clear(text.text.len())?;
            is_exact &= step.apply(text, spare)?;
            std::mem::swap(text, spare);
        }
        Ok(is_exact)
    }
}

fn by_chars(rule: Rule) -> AlignedStep {
    // No rule makes more than one character of one in ASCII.
    let result = |byte: usize| {
        let mut result = String::new();
        rule.apply((byte as u8 as char).encode_utf8(&mut [0; 4]), &mut result);
        result.bytes().next()
    };
    AlignedStep::Chars(rule, Box::new(std::array::from_fn(result)))
}

impl AlignedStep {
    fn apply(&self, source: &AlignedText, out: &mut AlignedText) -> Result<bool> {
        let text = source.text.as_str();
        match self {
            Self::Chars(rule, ascii) => {
                let mut result = String::new();
                for (at, c) in text.char_indices() {
                    if !c.is_ascii() {
                        result.clear();
                        rule.apply(&text[at..at + c.len_utf8()], &mut result);
                        out.push(&result, source.origins[at])?;
                    } else if let Some(byte) = ascii[c as usize] {
                        memory::push(&mut out.origins, source.origins[at])?;
                        out.text.push(char::from(byte & 0x7F));
                    }
                }
            }
            Self::Unicode(form) => in_form(*form, source, out)?,
            Self::Strip { left, right } => {
                let start = if *left { text.len() - text.trim_start().len() } else { 0 };
                out.copy(source, start..if *right { text.trim_end().len().max(start) } else { text.len() })?;
            }
            Self::Prepend(prefix) => {
                out.push(prefix, source.origins[0])?;
                out.copy(source, 0..text.len())?;
            }
            Self::Replace(searcher, content) => {
                let (mut done, mut is_exact) = (0, true);
                searcher.for_each(text, |matched| {
                    out.copy(source, std::mem::replace(&mut done, matched.end)..matched.start)?;
                    is_exact &= matched.end > 0;
                    out.push(content, source.origins[matched.end.saturating_sub(1)])
                })?;
                return out.copy(source, done..text.len()).map(|()| is_exact);
            }
            Self::Graphemes(map) => out.transform(source, 0, mapped(map, text)?.into_iter())?,
            Self::Engine(normalizer) => {
                let whole = Layer::original(text, true);
                normalizer.apply(whole.whole(), &mut [Buffer::default()], &mut |part| {
                    part.text().char_indices().try_for_each(|(at, c)| {
                        let character = part.slice(at..at + c.len_utf8());
                        out.push(character.text(), source.origins[character.origin().start.min(text.len() - 1)])
                    })
                })?;
            }
        }
        Ok(true)
    }
}

/// ASCII stays as it is, unless a mark follows. Nothing moves across it, so each stretch between is normalized alone.
fn in_form(form: Form, source: &AlignedText, out: &mut AlignedText) -> Result<()> {
    let (text, mut done) = (source.text.as_str(), 0);
    let next = |from: usize, is_ascii| text.as_bytes()[from..].iter().position(|byte| byte.is_ascii() == is_ascii);
    while let Some(offset) = next(done, false) {
        let start = done + offset.saturating_sub(1);
        let end = next(done + offset, true).map_or(text.len(), |len| done + offset + len);
        out.copy(source, done..start)?;
        let stretch = &text[start..end];
        match form {
            Form::Nfc => out.transform(source, start, stretch.nfc())?,
            Form::Nfd => out.transform(source, start, stretch.nfd())?,
            Form::Nfkc => out.transform(source, start, stretch.nfkc())?,
            Form::Nfkd => out.transform(source, start, stretch.nfkd())?,
        }
        done = end;
    }
    out.copy(source, done..text.len())
}

/// The changes of a character map. A removal is booked on the character before it, so one at the very start is lost,
/// and all that follows counts as coming from too early a place.
fn mapped(map: &GraphemeMap, text: &str) -> Result<Vec<(char, isize)>> {
    let mut changes = Vec::new();
    for (start, cluster) in text.grapheme_indices(true) {
        memory::reserve(&mut changes, cluster.len())?;
        map.replacements(start, cluster, |old, new| {
            let (old, before) = (&text[old], changes.len());
            let old_count = old.chars().count();
            changes.extend(new.unwrap_or(old).chars().enumerate().map(|(at, c)| (c, isize::from(at >= old_count))));
            let removed = old_count.saturating_sub(changes.len() - before);
            if let Some((_, change)) = changes.last_mut() {
                *change -= removed as isize;
            }
        });
    }
    Ok(changes)
}
