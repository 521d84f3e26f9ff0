//! The stages before the model, in order: added tokens, the normalizer, more added tokens, and the splitter.

use std::ops::Range;

use crate::Result;
use crate::added::{Found, Matcher, Policy};

use crate::normalize::Normalizer;
use crate::spec::AddedToken;
use crate::split::{PieceSink, Splitter};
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
