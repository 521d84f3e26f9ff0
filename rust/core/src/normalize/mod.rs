//! Normalization: changes to the text before it is split.

mod charsmap;
mod graphemes;
mod inert;
mod local;
mod rules;
mod sentencepiece;

use graphemes::GraphemeMap;
use local::Local;
use rules::Rule;
use sentencepiece::SentencePiece;

use crate::Result;
use crate::pattern::Searcher;
use crate::spec::{self, Pattern};
use crate::tables::byte_spelling;
use crate::tables::rewrite::{Buffer, Layer, Part, Rewrite};

enum Step {
    Local(Local),
    Strip { left: bool, right: bool },
    Prepend(String),
    Replace { searcher: Searcher, pattern: Pattern, content: String },
    SpellBytes,
    Graphemes(GraphemeMap),
    SentencePiece(SentencePiece),
}

pub struct Normalizer {
    steps: Vec<Step>,
}

impl Normalizer {
    /// With `plain`, no step skips the text that it has proved to need no change.
    pub fn new(steps: &[spec::Normalizer], plain: bool) -> Result<Self> {
        use spec::Normalizer as Spec;
        let local = |rule| Step::Local(Local::new(rule, plain));
        let compile = |step: &Spec| {
            Ok(match *step {
                Spec::Unicode(form) => local(Rule::Unicode(form)),
                Spec::Lowercase => local(Rule::Lowercase),
                Spec::StripAccents => local(Rule::StripAccents),
                Spec::Nmt => local(Rule::Nmt),
                Spec::Bert { clean_text, space_han, strip_accents, lowercase } => {
                    local(Rule::Bert { clean_text, space_han, strip_accents, lowercase })
                }
                Spec::Strip { left, right } => Step::Strip { left, right },
                Spec::Prepend(ref prefix) => Step::Prepend(prefix.clone()),
                Spec::Replace { ref pattern, ref content } => Step::Replace {
                    searcher: Searcher::new(pattern, plain)?,
                    pattern: pattern.clone(),
                    content: content.clone(),
                },
                Spec::ByteLevel => Step::SpellBytes,
                Spec::Precompiled(ref map) => Step::Graphemes(GraphemeMap::new(&map.0, plain)?),
                Spec::SentencePiece(ref settings) => Step::SentencePiece(SentencePiece::new(settings)?),
            })
        };
        Ok(Self { steps: steps.iter().map(compile).collect::<Result<_>>()? })
    }

    /// How many buffers [`Normalizer::apply`] needs.
    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    /// Calls `then` with the normalized text. A `continued` text follows a seam, and so gets nothing put before it.
    #[inline]
    pub fn apply(
        &self,
        part: Part,
        continued: bool,
        buffers: &mut [Buffer],
        then: &mut impl FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        run(&self.steps, part, continued, buffers, then)
    }

    pub fn normalized(&self, text: &str) -> Result<String> {
        let mut buffers: Vec<_> = self.steps.iter().map(|_| Buffer::default()).collect();
        let mut normalized = String::new();
        self.apply(Layer::original(text, false).whole(), false, &mut buffers, &mut |part| {
            normalized.push_str(part.text());
            Ok(())
        })?;
        Ok(normalized)
    }

    /// What `space` becomes, if text can be normalized in two halves between `letter` and it, and `letter` stays.
    pub fn parts_at(&self, letter: char, space: char) -> Option<char> {
        self.steps.iter().try_fold(space, |space, step| match step {
            Step::Local(local) => local.alone(space).filter(|_| local.alone(letter) == Some(letter)),
            Step::Graphemes(map) => map.alone(space).filter(|_| map.alone(letter) == Some(letter)),
            Step::Prepend(_) => Some(space),
            Step::Replace { pattern: Pattern::Literal(old), content, .. } if !old.is_empty() => {
                if *old == space.to_string() {
                    content.parse().ok()
                } else {
                    (!old.contains([letter, space])).then_some(space)
                }
            }
            _ => None,
        })
    }
}

fn run(
    steps: &[Step],
    part: Part,
    continued: bool,
    buffers: &mut [Buffer],
    then: &mut impl FnMut(Part) -> Result<()>,
) -> Result<()> {
    match (steps, buffers) {
        ([step, later @ ..], [buffer, buffers @ ..]) if part.len() > 0 => {
            let layer = part.rewrite(buffer, |rewrite| step.apply(rewrite, continued))?;
            run(later, layer.whole(), continued, buffers, then)
        }
        _ => then(part),
    }
}

impl Step {
    fn apply(&self, rewrite: &mut Rewrite, continued: bool) -> Result<()> {
        let text = rewrite.input;
        match self {
            Self::Local(local) => local.apply(rewrite),
            Self::Graphemes(map) => map.apply(rewrite),
            Self::SentencePiece(normalizer) => normalizer.apply(rewrite),
            Self::SpellBytes => byte_spelling::spell_text(rewrite)?,
            Self::Prepend(_) if continued => {}
            Self::Prepend(prefix) => rewrite.replace(0..0, prefix),
            Self::Replace { searcher, content, .. } => searcher.for_each(text, |matched| {
                // As in the reference, the content comes from the match's last character.
                let last = text.floor_char_boundary(matched.end.saturating_sub(1)).max(matched.start);
                if matched.start < last {
                    rewrite.replace(matched.start..last, "");
                }
                rewrite.replace(last..matched.end, content);
                Ok(())
            })?,
            Self::Strip { left, right } => {
                let start = if *left { text.len() - text.trim_start().len() } else { 0 };
                let end = if *right { text.trim_end().len().max(start) } else { text.len() };
                for blank in [0..start, end..text.len()].into_iter().filter(|blank| !blank.is_empty()) {
                    rewrite.replace(blank, "");
                }
            }
        }
        Ok(())
    }
}
