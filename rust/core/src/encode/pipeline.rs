//! The stages before the model, in order: added tokens, the normalizer, more added tokens, and the splitter.

use super::input::Gate;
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
    pub gate: Option<Gate<'a>>,
    /// Where the text starts, as the gate counts.
    pub origin: usize,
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
        let Pass { text, policy, continued, gate, origin, tracked } = pass;
        policy.check(text)?;
        let admits = |token: &AddedToken, part: Part| {
            policy.allows(token)
                && gate.is_none_or(|gate| gate(token, origin + part.origin().start..origin + part.origin().end))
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
        let tracked = tracked || gate.is_some() || self.splitter.needs_origins();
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
