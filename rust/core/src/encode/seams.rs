//! Seams: places where a text can be cut without changing its tokens.
//!
//! The two characters beside a place are followed through the pipeline, and each stage must keep them apart. If they
//! end up in one piece, so must the model. A seam of a text is also a seam of each part of it that holds the place.

use std::ops::Range;

use foldhash::HashSet;
use once_cell::race::OnceBox;

use super::pipeline::Pipeline;
use crate::added::{Matcher, Policy};
use crate::model::Model;
use crate::normalize::Window;
use crate::split::{self, Gap};
use crate::text::{Text, char_pairs};

/// A place where a text can be cut without changing its tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seam {
    /// The position at which the right side starts.
    pub at: usize,
    /// The seam is inside a piece of a Unigram model, which breaks near-ties by the rounding of its running sum. So
    /// the right side must wait for the left, and start from its sum: see [`Input::sum`](super::Input::sum).
    pub carries_sum: bool,
}

/// The places that the added tokens of one stage rule out.
#[derive(Default)]
struct Taken {
    /// A token may span these.
    pairs: HashSet<[char; 2]>,
    /// After a token, text begins anew.
    lasts: HashSet<char>,
    /// These tokens look at the character before them.
    firsts: HashSet<char>,
    /// A token may take the whitespace around it.
    strips: bool,
}

impl Taken {
    fn new(matcher: &Matcher, with_special: bool) -> Self {
        let mut taken = Self::default();
        for (token, pattern) in matcher.patterns().filter(|(token, _)| with_special || !token.special) {
            taken.pairs.extend(char_pairs(pattern));
            taken.lasts.extend(pattern.chars().next_back());
            taken.firsts.extend(pattern.chars().next().filter(|_| token.single_word));
            taken.strips |= token.lstrip || token.rstrip;
        }
        taken
    }

    #[inline]
    fn holds(&self, [before, after]: [char; 2]) -> bool {
        self.pairs.contains(&[before, after])
            || self.lasts.contains(&before)
            || self.firsts.contains(&after)
            || (self.strips && before.is_whitespace())
    }
}

/// What added tokens rule out before and after the normalizer, without the special ones and with them.
#[derive(Default)]
pub struct Seams([OnceBox<[Taken; 2]>; 2]);

impl Seams {
    pub fn finder<'a>(&'a self, pipeline: &'a Pipeline, model: &'a Model, policy: &'a Policy) -> Finder<'a> {
        let with_special = policy.allows_any_special();
        let taken = self.0[usize::from(with_special)].get_or_init(|| {
            Box::new([&pipeline.raw, &pipeline.normalized].map(|stage| Taken::new(stage, with_special)))
        });
        Finder { pipeline, model, policy, taken, window: Window::default() }
    }
}

pub struct Finder<'a> {
    pipeline: &'a Pipeline,
    model: &'a Model,
    policy: &'a Policy,
    taken: &'a [Taken; 2],
    window: Window,
}

impl Finder<'_> {
    /// The seams in `within`, from left to right.
    pub fn within(mut self, text: Text, within: Range<usize>) -> impl DoubleEndedIterator<Item = Seam> {
        (within.start.max(1)..within.end.min(text.len())).filter_map(move |at| self.at(text, at, None))
    }

    /// A late seam of `text`, which is all that has arrived of a longer one since its start or its latest cut.
    pub fn last_cut(mut self, text: &str) -> Option<Seam> {
        // A seam that carries nothing lets another thread go on at once, so it is worth a short search.
        let seams = (1..text.len()).rev().filter_map(|at| self.at(text.into(), at, None));
        let mut last = None;
        for seam in seams.take(64) {
            if !seam.carries_sum {
                return Some(seam);
            }
            last = last.or(Some(seam));
        }
        last.or_else(|| self.in_last_run(text))
    }

    /// These cuts depend on where the run starts, so they hold only for a text that is read from its start.
    fn in_last_run(&mut self, text: &str) -> Option<Seam> {
        let family = self.pipeline.splitter.only_family().filter(|_| self.pipeline.normalizer.depth() == 0)?;
        let (start, gap, mut places) = split::gaps_in_last_run(family, text)?;
        let may_end_token = |c| self.taken.iter().any(|taken| taken.lasts.contains(&c));
        if text[start..].contains(may_end_token) {
            return None;
        }
        places.find_map(|at| self.at(text.into(), at, Some(gap)))
    }

    /// `known` is the splitter's answer, if the caller has it already.
    #[inline]
    fn at(&mut self, text: Text, at: usize, known: Option<Gap>) -> Option<Seam> {
        if text.char_start(at) != at {
            return None;
        }
        let Pipeline { normalizer, splitter, .. } = self.pipeline;
        let raw = [text.char_at(text.char_start(at - 1)).0, text.char_at(at).0];
        // Nearly every tokenizer joins the characters of a run of whitespace, so these are not worth the search.
        if raw[0] == raw[1] && raw[0].is_whitespace() {
            return None;
        }
        let normalized = match normalizer.depth() {
            0 => raw,
            _ => normalizer.pair_at(text, at, &mut self.window)?,
        };
        let (gap, pair) = known.map(|gap| (gap, normalized)).or_else(|| splitter.gap(normalized))?;
        let carries_sum = gap != Gap::Between && self.model.unigram().is_some();
        let is_seam = match gap {
            Gap::Between => true,
            // Nothing would tell the right side whether to start from the left's sum.
            Gap::Either if carries_sum => false,
            _ => self.model.parts(pair, self.policy.allows_any_special()),
        };
        (is_seam && !self.taken[0].holds(raw) && !self.taken[1].holds(normalized) && !self.policy.may_refuse(raw))
            .then_some(Seam { at, carries_sum })
    }
}
