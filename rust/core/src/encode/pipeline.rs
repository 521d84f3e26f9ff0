//! The stages before the model, in order: added tokens, the normalizer, more added tokens, and the splitter.

use std::ops::Range;

use crate::Result;
use crate::added::{self, Found, Matcher, Policy};
use crate::model::{Model, SPACE_MARKER};
use crate::normalize::Normalizer;
use crate::spec::{self, AddedToken, Matching, Pattern, PreTokenizer, Spec};
use crate::split::{Marked, PieceSink, Splitter};
use crate::tables::rewrite::{Buffer, Layer, Part};

/// Takes pieces and added tokens, in order.
pub trait Sink: PieceSink {
    fn token(&mut self, id: u32, part: Part) -> Result<()>;
}

pub struct Pipeline {
    pub raw: Matcher,
    pub normalizer: Normalizer,
    pub normalized: Matcher,
    pub splitter: Splitter,
}

/// One text on its way through.
pub struct Pass<'a> {
    pub text: &'a str,
    pub policy: &'a Policy,
    /// The text follows a seam.
    pub continued: bool,
    /// Byte ranges, in order and apart, in which no added token matches.
    pub shielded: &'a [Range<usize>],
    /// The sink asks parts for their origins.
    pub tracked: bool,
}

impl Pipeline {
    pub fn new(spec: &Spec, model: &mut Model, plain: bool) -> Result<Self> {
        let before_marking = before_marking(spec).filter(|_| !plain);
        let mut normalizer = Normalizer::new(before_marking.unwrap_or(&spec.normalizers), plain)?;
        let marks_late = before_marking.is_some() || (!plain && may_mark_late(spec) && normalizer.leave_spaces());
        let (mut raw, mut normalized, mut size) = (Vec::new(), Vec::new(), 0);
        for token in &spec.added {
            match token.matching {
                Matching::Raw => raw.push((token.clone(), token.content.clone())),
                Matching::Verbatim => normalized.push((token.clone(), token.content.clone())),
                Matching::Normalized => {
                    let pattern = normalizer.normalized(&token.content)?;
                    size += pattern.len();
                    added::check_size(size)?;
                    normalized.push((token.clone(), pattern));
                }
            }
        }
        let mut splitter = if marks_late { Splitter::marking(SPACE_MARKER) } else { Splitter::new(spec, plain)? };
        if splitter.can_leave_spaces(SPACE_MARKER, model.can_cut_words()) && model.take_spaces_for_markers() {
            splitter.leave_spaces();
        }
        // SentencePiece's BPE takes whole texts. Where they have markers, this cuts them into words to be cached.
        if let Some(joined) = model.joined_to(SPACE_MARKER) {
            splitter.cut_before(Marked { marker: SPACE_MARKER, joined });
        }
        Ok(Self { raw: Matcher::new(raw)?, normalizer, normalized: Matcher::new(normalized)?, splitter })
    }

    /// How many buffers [`Pipeline::run`] needs.
    pub fn depth(&self) -> usize {
        self.normalizer.depth() + self.splitter.depth()
    }

    #[inline]
    pub fn run(&self, pass: Pass, buffers: &mut [Buffer], sink: &mut impl Sink) -> Result<()> {
        let Pass { text, policy, continued, shielded, tracked } = pass;
        policy.check(text)?;
        let admits = |token: &AddedToken, part: Part| {
            policy.allows(token) && (shielded.is_empty() || !overlaps(shielded, part.origin()))
        };
        let (normalizer_buffers, splitter_buffers) = buffers.split_at_mut(self.normalizer.depth());
        let mut take_raw = |found: Found| match found {
            Found::Token(id, part) => sink.token(id, part),
            Found::Text(part) => self.normalizer.apply(part, normalizer_buffers, &mut |part| {
                cut(&self.normalized, part, policy, admits, &mut |found| match found {
                    Found::Token(id, part) => sink.token(id, part),
                    Found::Text(part) => self.splitter.split(part, splitter_buffers, sink),
                })
            }),
        };
        let tracked = tracked || !shielded.is_empty() || self.splitter.needs_origins();
        cut(&self.raw, Layer::original(text, tracked).continued(continued).whole(), policy, admits, &mut take_raw)
    }
}

/// The other normalizers, if the last one turns spaces into markers and that can wait.
fn before_marking(spec: &Spec) -> Option<&[spec::Normalizer]> {
    let [others @ .., spec::Normalizer::Replace { pattern, content }] = &spec.normalizers[..] else { return None };
    (is_space(pattern) && content.parse() == Ok(SPACE_MARKER) && may_mark_late(spec)).then_some(others)
}

/// Whether no stage would notice if the normalizer left it to the splitter to turn spaces into markers.
fn may_mark_late(spec: &Spec) -> bool {
    // Gemma splits at the spaces that it has just replaced.
    let is_idle = |step: &_| matches!(step, PreTokenizer::Split { pattern, invert: false, .. } if is_space(pattern));
    spec.pre_tokenizers.iter().all(is_idle) && spec.added.iter().all(|token| matches!(token.matching, Matching::Raw))
}

fn is_space(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Literal(text) if text == " ")
}

#[inline(always)]
fn cut(
    matcher: &Matcher,
    part: Part,
    policy: &Policy,
    admits: impl Fn(&AddedToken, Part) -> bool,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<()> {
    if matcher.may_match(policy) { matcher.cut(part, admits, emit) } else { emit(Found::Text(part)) }
}

fn overlaps(ranges: &[Range<usize>], other: Range<usize>) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= other.start)).is_some_and(|range| range.start < other.end)
}
