//! Encoding: a compiled pipeline and model, and the calls that run them.

mod input;
mod pipeline;
mod resolve;
mod scratch;
mod seams;
mod sinks;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use fearless_simd::Level;
pub use input::Input;
use pipeline::{Pass, Pipeline, Sink};
use resolve::Output;
use scratch::{Loan, Pool, Scratch};
pub use seams::Seam;
use seams::{Finder, Seams};
use sinks::{Batcher, Call, Each, Locator, Summing};

use crate::Result;
use crate::added::{Found, Policy};
use crate::cache;
use crate::model::Model;
use crate::spec::Spec;
use crate::tables::memory;
use crate::tables::rewrite::{Buffer, Part};
use crate::text::Positions;

/// A long text is taken in stretches of about this many units, which keeps its buffers in the CPU's cache.
pub(crate) const STRETCH: usize = 1 << 16;

/// A token, and the positions in the text of the characters that it stands for, wholly or in part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    pub id: u32,
    pub start: usize,
    pub end: usize,
}

pub(crate) struct Compiled {
    pub model: Model,
    pipeline: Pipeline,
    seams: Seams,
    /// `None` for the plain path.
    fast: Option<Level>,
    level: Level,
    pool: Pool,
    cache: cache::Shared,
}

impl Compiled {
    pub fn new(spec: &Arc<Spec>, fast: Option<Level>) -> Result<Self> {
        let mut model = Model::new(Arc::clone(spec), fast)?;
        let pipeline = Pipeline::new(spec, &mut model, fast.is_none())?;
        let (seams, level) = (Seams::default(), fast.unwrap_or_else(Level::new));
        let cache = match model.whole_tokens() {
            Some(tokens) => cache::Shared::with_tokens(spec.vocab.len(), tokens),
            None => cache::Shared::empty(),
        };
        Ok(Self { model, pipeline, seams, fast, level, pool: Pool::default(), cache })
    }

    #[inline]
    pub fn encoder(&self) -> Encoder<'_> {
        Encoder { compiled: self, loan: self.pool.lend() }
    }

    pub fn seams<'a>(&'a self, policy: &'a Policy) -> Finder<'a> {
        self.seams.finder(&self.pipeline, &self.model, policy)
    }

    /// Whether every seam carries a sum, because a Unigram model takes whole texts.
    pub fn always_carries(&self) -> bool {
        self.model.unigram().is_some() && self.pipeline.splitter.depth() == 0
    }

    /// The seam that ends the stretch of `input` that begins at `start`, unless that is the last stretch.
    #[inline]
    pub fn stretch_end(&self, input: Input, policy: &Policy, start: usize, may_carry: bool) -> Option<Seam> {
        let len = input.text.len();
        if len - start < 2 * STRETCH || self.fast.is_none() || input.is_shielded() {
            return None;
        }
        let find = |within| self.seams(policy).within(input.text, within);
        let (aim, is_free) = (start + STRETCH, |seam: &Seam| !seam.carries_sum);
        match (self.always_carries(), may_carry) {
            (true, true) => find(aim..len).next(),
            (true, false) => None,
            // Carrying a sum bypasses the caches.
            (false, true) => find(aim..aim + STRETCH).find(is_free).or_else(|| find(aim..len).next()),
            (false, false) => find(aim..len).find(is_free),
        }
    }

    #[inline]
    fn call<'a>(&'a self, input: Input, policy: &'a Policy, banned: &'a OnceCell<Vec<u32>>) -> Call<'a> {
        let lenient = (policy.allows_any_special() && !input.is_shielded()).then_some(policy);
        Call { model: &self.model, level: self.fast, lenient, banned }
    }

    #[inline]
    fn run(&self, input: Input, policy: &Policy, tracked: bool, text: TextBuffers, sink: &mut impl Sink) -> Result<()> {
        let (utf8, buffers, longest) = text;
        *longest = input.text.len().max(*longest);
        let shielded = if input.is_shielded() { input.shielded_bytes() } else { Vec::new() };
        let text = input.text.to_utf8(self.level, utf8)?;
        self.pipeline.run(
            Pass { text, policy, continued: input.continued, shielded: &shielded, tracked },
            buffers,
            sink,
        )
    }
}

/// The parts of a [`Scratch`] that the pipeline uses, while a sink has the rest.
type TextBuffers<'a> = (&'a mut Vec<u8>, &'a mut [Buffer], &'a mut usize);

/// A tokenizer with one thread's caches and buffers. Keep one for many calls.
pub struct Encoder<'a> {
    compiled: &'a Compiled,
    loan: Loan<'a>,
}

impl Encoder<'_> {
    /// Appends the IDs of `input`.
    #[inline]
    pub fn encode<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy, ids: &mut Vec<u32>) -> Result<()> {
        self.output(input.into(), policy, ids)
    }

    #[inline]
    pub fn count<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy) -> Result<usize> {
        let mut count = 0;
        self.output(input.into(), policy, &mut count).map(|()| count)
    }

    fn output(&mut self, input: Input, policy: &Policy, out: impl Output) -> Result<()> {
        let (compiled, banned) = (self.compiled, OnceCell::new());
        let Scratch { utf8, buffers, batch, longest } =
            self.loan.scratch(compiled.pipeline.depth(), &compiled.cache)?;
        let (mut batcher, mut start) = (Batcher::new(compiled.call(input, policy, &banned), batch, out), 0);
        let own_sum = Cell::new(0.0);
        let (sum, mut is_carried) = (input.sum.unwrap_or(&own_sum), input.sum.is_some());
        loop {
            let seam = compiled.stretch_end(input, policy, start, true);
            let stretch = input.slice(start..seam.map_or(input.text.len(), |seam| seam.at));
            let carries = seam.map_or(input.sum.is_some(), |seam| seam.carries_sum);
            if is_carried || carries {
                let mut sink = Summing { batcher: &mut batcher, sum };
                compiled.run(stretch, policy, false, (utf8, buffers, longest), &mut sink)?;
            } else {
                compiled.run(stretch, policy, false, (utf8, buffers, longest), &mut batcher)?;
            }
            let Some(seam) = seam else { return batcher.flush() };
            if !carries {
                sum.set(0.0);
            }
            (start, is_carried) = (seam.at, carries);
        }
    }

    /// Appends the tokens of `input`, with their positions.
    pub fn tokens<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy, tokens: &mut Vec<Token>) -> Result<()> {
        let (compiled, input, banned) = (self.compiled, input.into(), OnceCell::new());
        let Scratch { utf8, buffers, batch, longest } =
            self.loan.scratch(compiled.pipeline.depth(), &compiled.cache)?;
        // A token can reach far beyond the next one's start, so each end has a cursor of its own.
        let (mut starts, mut ends) = (Positions::new(input.text), Positions::new(input.text));
        let found = |id, part: Part| {
            let origin = part.origin();
            memory::reserve(tokens, 1)?;
            tokens.push(Token { id, start: starts.floor(origin.start), end: ends.ceil(origin.end) });
            Ok(())
        };
        let mut locator = Locator { call: compiled.call(input, policy, &banned), batch, ids: Vec::new(), found };
        compiled.run(input, policy, true, (utf8, buffers, longest), &mut locator)
    }

    /// Calls `each` with the model's pieces and the added tokens, in order.
    pub(crate) fn pieces<'t>(
        &mut self,
        input: impl Into<Input<'t>>,
        policy: &Policy,
        each: impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let Scratch { utf8, buffers, longest, .. } =
            self.loan.scratch(self.compiled.pipeline.depth(), &self.compiled.cache)?;
        self.compiled.run(input.into(), policy, true, (utf8, buffers, longest), &mut Each(each))
    }
}
