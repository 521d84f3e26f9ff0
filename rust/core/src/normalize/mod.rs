//! Normalization: changes to the text before it is split.

mod aligned;
mod charsmap;
mod effects;
mod graphemes;
mod llama_cpp;
mod local;
mod rules;
mod sentencepiece;
mod unchanged;
mod window;

pub use aligned::{AlignedNormalizer, AlignedText};
use graphemes::GraphemeMap;
use local::Local;
use rules::Rule;
use sentencepiece::SentencePiece;
pub use window::Window;

use crate::Result;
use crate::pattern::Searcher;
use crate::spec;
use crate::tables::byte_notation;
use crate::tables::rewrite::{Buffer, Layer, Part, Rewrite};
use crate::text::Text;

enum NormalizerStep {
    Local(Local),
    Strip { left: bool, right: bool },
    Prepend(String),
    Replace { searcher: Searcher, content: String },
    ByteLevel,
    Graphemes(GraphemeMap),
    SentencePiece(Box<SentencePiece>),
}

pub struct Normalizer {
    steps: Vec<NormalizerStep>,
}

impl Normalizer {
    /// With `plain`, no step skips the text that it has proved to need no change.
    pub fn new(steps: &[spec::Normalizer], plain: bool) -> Result<Self> {
        use spec::Normalizer as Spec;
        let local = |rule| NormalizerStep::Local(Local::new(rule, plain));
        let compile = |step: &Spec| {
            Ok(match *step {
                Spec::Unicode(form) => local(Rule::Unicode(form)),
                Spec::Lowercase => local(Rule::Lowercase),
                Spec::StripAccents => local(Rule::StripAccents),
                Spec::Nmt => local(Rule::Nmt),
                Spec::LlamaCppBert => local(Rule::LlamaCppBert),
                Spec::Bert { clean_text, space_han, strip_accents, lowercase } => {
                    local(Rule::Bert { clean_text, space_han, strip_accents, lowercase })
                }
                Spec::Strip { left, right } => NormalizerStep::Strip { left, right },
                Spec::Prepend(ref prefix) => NormalizerStep::Prepend(prefix.clone()),
                Spec::Replace { ref pattern, ref content } => {
                    NormalizerStep::Replace { searcher: Searcher::new(pattern, plain)?, content: content.clone() }
                }
                Spec::ByteLevel => NormalizerStep::ByteLevel,
                Spec::Precompiled(ref map) => NormalizerStep::Graphemes(GraphemeMap::new(&map.0, plain)?),
                Spec::SentencePiece(ref settings) => {
                    NormalizerStep::SentencePiece(SentencePiece::new(settings, plain)?.into())
                }
            })
        };
        Ok(Self { steps: steps.iter().map(compile).collect::<Result<_>>()? })
    }

    /// If the last step is SentencePiece's and turns spaces into markers, stops it from doing so.
    pub fn leave_spaces(&mut self) -> bool {
        if let Some(NormalizerStep::SentencePiece(last)) = self.steps.last_mut() { last.leave_spaces() } else { false }
    }

    /// How many buffers [`Normalizer::apply`] needs.
    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    /// Calls `then` with the normalized text.
    #[inline]
    pub fn apply(&self, part: Part, buffers: &mut [Buffer], then: &mut impl FnMut(Part) -> Result<()>) -> Result<()> {
        run(&self.steps, part, buffers, then)
    }

    pub fn normalized(&self, text: &str) -> Result<String> {
        let mut buffers: Vec<_> = self.steps.iter().map(|_| Buffer::default()).collect();
        let mut normalized = String::new();
        self.apply(Layer::original(text, false).whole(), &mut buffers, &mut |part| {
            normalized.push_str(part.text());
            Ok(())
        })?;
        Ok(normalized)
    }

    /// If the two sides of `at` can be normalized apart: the last character of the one and the first of the other.
    pub fn pair_at(&self, text: Text, at: usize, window: &mut Window) -> Option<[char; 2]> {
        // Each step may need a neighbour on each side, whose own result is then unknown.
        window.load(text, at, self.steps.len() + 1);
        self.steps.iter().try_for_each(|step| step.follow(window))?;
        Some(window.pair())
    }
}

fn run(
    steps: &[NormalizerStep],
    part: Part,
    buffers: &mut [Buffer],
    then: &mut impl FnMut(Part) -> Result<()>,
) -> Result<()> {
    match (steps, buffers) {
        ([step, later @ ..], [buffer, buffers @ ..]) if part.len() > 0 => {
            let layer = part.rewrite(buffer, |rewrite| step.apply(rewrite, part.continues()))?;
            run(later, layer.whole(), buffers, then)
        }
        _ => then(part),
    }
}

impl NormalizerStep {
    /// Applies the step to the characters around a place, unless one side could change the other.
    fn follow(&self, window: &mut Window) -> Option<()> {
        match self {
            Self::Local(local) => local.follow(window),
            Self::Graphemes(map) => map.follow(window),
            Self::SentencePiece(normalizer) => normalizer.follow(window),
            Self::ByteLevel => window.apply(|_, _| true, |c, out| out.extend(byte_notation::utf8_to_chars(c))),
            Self::Prepend(_) => {
                // Where a text begins just before the place, the prefix comes between.
                window.forget_earlier();
                Some(())
            }
            Self::Replace { searcher, content } => {
                let adjacency = searcher.adjacency()?;
                window.apply(
                    |before, after| !adjacency.joins(before, after),
                    |c, out| match adjacency.may_match(c) && searcher.matches_alone(c) {
                        true => out.extend(content.chars()),
                        false => out.push(c),
                    },
                )
            }
            // The left side would lose the whitespace at its end.
            Self::Strip { .. } => (!window.pair()[0].is_whitespace()).then_some(()),
        }
    }

    fn apply(&self, rewrite: &mut Rewrite, continued: bool) -> Result<()> {
        let text = rewrite.input;
        match self {
            Self::Local(local) => local.apply(rewrite),
            Self::Graphemes(map) => map.apply(rewrite),
            Self::SentencePiece(normalizer) => normalizer.apply(rewrite, continued),
            Self::ByteLevel => byte_notation::rewrite_as_chars(rewrite)?,
            Self::Prepend(_) if continued => {}
            Self::Prepend(prefix) => rewrite.replace(0..0, prefix),
            Self::Replace { searcher, content } => searcher.for_each(text, |matched| {
                // As in the reference, the content comes from the match's last character.
                let last = text.floor_char_boundary(matched.end.saturating_sub(1)).max(matched.start);
                if matched.start < last {
                    rewrite.replace(matched.start..last, "");
                }
                rewrite.replace(last..matched.end, content);
                Ok(())
            })?,
            Self::Strip { left, right } => {
                let start = if *left && !continued { text.len() - text.trim_start().len() } else { 0 };
                let end = if *right { text.trim_end().len().max(start) } else { text.len() };
                for blank in [0..start, end..text.len()].into_iter().filter(|blank| !blank.is_empty()) {
                    rewrite.replace(blank, "");
                }
            }
        }
        Ok(())
    }
}
