//! Encoding: a compiled pipeline and model, and the calls that run them.

mod input;
mod pipeline;
mod resolve;
mod scratch;
mod seams;
mod sinks;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
pub use input::Input;
use pipeline::{Pass, Pipeline, Sink};
use resolve::Output;
use scratch::{Loan, Pool, Scratch};
use seams::Seams;
use sinks::{Batcher, Call, Each, Locator};

use crate::Result;
use crate::added::{Found, Policy};
use crate::cache;
use crate::model::Model;
use crate::spec::Spec;
use crate::tables::memory;
use crate::tables::rewrite::{Buffer, Part};
use crate::text::{Positions, Text};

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
        let (seams, level) = (Seams::new(&pipeline), fast.unwrap_or_else(Level::new));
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

    pub fn seams(&self, text: Text, within: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        self.seams.find(&self.pipeline, text, within)
    }

    /// Where the stretch of `input` that begins at `start` ends.
    #[inline]
    pub fn stretch_end(&self, input: Input, policy: &Policy, start: usize) -> usize {
        let len = input.text.len();
        if len - start < 2 * STRETCH || self.fast.is_none() || policy.needs_whole_text || !input.shielded.is_empty() {
            return len;
        }
        self.seams(input.text, start + STRETCH..len).next().unwrap_or(len)
    }

    #[inline]
    fn call<'a>(&'a self, input: Input, policy: &'a Policy, banned: &'a OnceCell<Vec<u32>>) -> Call<'a> {
        let lenient = (policy.allows_any_special() && input.shielded.is_empty()).then_some(policy);
        Call { model: &self.model, level: self.fast, lenient, banned }
    }

    #[inline]
    fn run(&self, input: Input, policy: &Policy, tracked: bool, text: TextBuffers, sink: &mut impl Sink) -> Result<()> {
        let (utf8, buffers, longest) = text;
        *longest = input.text.len().max(*longest);
        let shielded = if input.shielded.is_empty() { Vec::new() } else { input.shielded_bytes() };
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
        loop {
            let end = compiled.stretch_end(input, policy, start);
            compiled.run(input.slice(start..end), policy, false, (utf8, buffers, longest), &mut batcher)?;
            if end == input.text.len() {
                return batcher.flush();
            }
            start = end;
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
