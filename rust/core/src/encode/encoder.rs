//! A compiled pipeline and model, and the calls that run them on one thread.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use fearless_simd::Level;
use once_cell::race::OnceBox;

use super::align::{Aligned, Aligner};
use super::input::Input;
use super::locate::{Located, Locator};
use super::output::Output;
use super::pipeline::{Pass, Pipeline, Sink};
use super::scratch::{Loan, Pool, Scratch};
use super::seams::{Finder, Seam, Seams};
use super::sinks::{Batcher, Call, Each, Summing};
use super::strategy::Strategy;
use crate::Result;
use crate::added::{Found, Policy};
use crate::cache::Cache;
use crate::model::Model;
use crate::spec::Spec;
use crate::tables::rewrite::Buffer;
use crate::text::Text;

/// A long text is taken in stretches of about this many units, which keeps its buffers in the CPU's cache.
pub(crate) const STRETCH: usize = 1 << 16;

pub(crate) struct Compiled {
    pub model: Model,
    pipeline: Pipeline,
    seams: Seams,
    /// `None` for the plain path.
    fast: Option<Level>,
    level: Level,
    pool: Pool,
    spec: Arc<Spec>,
    aligner: OnceBox<Aligner>,
}

impl Compiled {
    pub fn new(spec: &Arc<Spec>, strategy: Strategy) -> Result<Self> {
        let ((pipeline, model), fast) = (strategy.stages(spec)?, strategy.level());
        let (seams, level) = (Seams::default(), fast.unwrap_or_else(Level::new));
        Ok(Self {
            model,
            pipeline,
            seams,
            fast,
            level,
            pool: Pool::default(),
            spec: Arc::clone(spec),
            aligner: OnceBox::new(),
        })
    }

    #[inline]
    pub fn encoder(&self) -> Encoder<'_> {
        Encoder { compiled: self, loan: self.pool.lend(), shared: None }
    }

    pub fn seams<'a>(&'a self, policy: &'a Policy) -> Finder<'a> {
        self.seams.finder(&self.pipeline, &self.model, policy)
    }

    /// Whether every seam carries a sum, because a Unigram model takes whole texts.
    pub fn always_carries(&self) -> bool {
        self.model.words().is_some() || (self.model.unigram().is_some() && self.pipeline.splitter.depth() == 0)
    }

    /// Whether [`Encoder::locate`] is nearly as fast as encoding.
    pub fn locates_in_batches(&self) -> bool {
        self.model.is_lossless() && self.pipeline.splitter.only_family().is_some()
    }

    /// The seam that ends the stretch of `input` that begins at `start`, unless that is the last stretch.
    #[inline]
    pub fn stretch_end(&self, input: Input, policy: &Policy, start: usize, may_carry: bool) -> Option<Seam> {
        let len = input.text.len();
        if len - start < 2 * STRETCH || self.fast.is_none() {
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
        let lenient = (policy.allows_any_special() && input.gate.is_none()).then_some(policy);
        Call { model: &self.model, level: self.fast, lenient, banned }
    }

    #[inline]
    fn run(&self, input: Input, policy: &Policy, tracked: bool, text: TextBuffers, sink: &mut impl Sink) -> Result<()> {
        let (utf8, buffers, longest) = text;
        *longest = input.text.len().max(*longest);
        let text = input.text.to_utf8(self.level, utf8)?;
        let Input { continued, gate, origin, .. } = input;
        self.pipeline.run(Pass { text, policy, continued, gate, origin, tracked }, buffers, sink)
    }
}

/// The parts of a [`Scratch`] that the pipeline uses, while a sink has the rest.
type TextBuffers<'a> = (&'a mut Vec<u8>, &'a mut [Buffer], &'a mut usize);

/// A tokenizer with one thread's buffers, for one call. It remembers pieces from text to text, until it is dropped.
pub struct Encoder<'a> {
    compiled: &'a Compiled,
    loan: Loan<'a>,
    /// A cache that the scratch has yet to be told of.
    shared: Option<&'a Cache>,
}

impl<'a> Encoder<'a> {
    /// Lets the encoder learn from the other encoders of its call.
    pub(crate) fn sharing(self, cache: &'a Cache) -> Self {
        Self { shared: Some(cache), ..self }
    }

    #[inline]
    fn scratch(&mut self) -> Result<&mut Scratch> {
        let scratch = self.loan.scratch(self.compiled.pipeline.depth(), &self.compiled.pool)?;
        if let Some(cache) = self.shared.take() {
            scratch.batch.resolver.share(cache);
        }
        Ok(scratch)
    }

    /// How many pieces this encoder's buffers have seen worked out. Tests tell from it what was remembered.
    #[doc(hidden)]
    pub fn new_pieces(&mut self) -> Result<usize> {
        Ok(self.scratch()?.batch.resolver.new_pieces)
    }

    /// Appends the IDs of `input`.
    #[inline]
    pub fn encode<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy, ids: &mut Vec<u32>) -> Result<()> {
        self.output(input.into(), policy, ids)
    }

    /// The number of IDs that [`Encoder::encode`] would give. It builds no list of them.
    #[inline]
    pub fn count<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy) -> Result<usize> {
        let mut count = 0;
        self.output(input.into(), policy, &mut count).map(|()| count)
    }

    fn output(&mut self, input: Input, policy: &Policy, out: impl Output) -> Result<()> {
        let (compiled, banned) = (self.compiled, OnceCell::new());
        let Scratch { utf8, buffers, batch, longest, .. } = self.scratch()?;
        let (mut batcher, mut start) = (Batcher::new(compiled.call(input, policy, &banned), batch, out), 0);
        let own_sum = Cell::new(0.0);
        let (sum, mut is_carried) = (input.sum.unwrap_or(&own_sum), input.sum.is_some());
        loop {
            let seam = compiled.stretch_end(input, policy, start, true);
            let stretch = input.slice(start..seam.map_or(input.text.len(), |seam| seam.at));
            let carries = seam.map_or(input.sum.is_some(), |seam| seam.carries_sum);
            if is_carried || carries || compiled.model.words().is_some() {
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
    pub fn locate<'t>(&mut self, input: impl Into<Input<'t>>, policy: &Policy, out: &mut Located) -> Result<()> {
        let (compiled, input, banned, first) = (self.compiled, input.into(), OnceCell::new(), out.ids.len());
        let Scratch { utf8, buffers, batch, longest, .. } = self.scratch()?;
        let call = compiled.call(input, policy, &banned);
        let mut locator = Locator { call, batch, out, text: input.text, first_in_bytes: first };
        compiled.run(input, policy, true, (utf8, buffers, longest), &mut locator)?;
        locator.out.count_in_units(locator.first_in_bytes, input.text)
    }

    /// Appends the tokens of `text`, with the offsets and the numbers of words that `tokenizers` gives them.
    pub fn align(&mut self, text: Text, policy: &Policy, out: &mut Aligned) -> Result<()> {
        let (compiled, banned, first) = (self.compiled, OnceCell::new(), out.words.len());
        let aligner = compiled.aligner.get_or_try_init(|| Aligner::new(&compiled.spec).map(Box::new))?;
        let Scratch { utf8, batch, longest, .. } = self.scratch()?;
        *longest = text.len().max(*longest);
        let call = compiled.call(text.into(), policy, &banned);
        aligner.run(text.to_utf8(compiled.level, utf8)?, policy, call, batch, out)?;
        out.located.count_in_units(first, text)
    }

    /// Calls `each` with the model's pieces and the added tokens, in order.
    pub(crate) fn pieces<'t>(
        &mut self,
        input: impl Into<Input<'t>>,
        policy: &Policy,
        each: impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let compiled = self.compiled;
        let Scratch { utf8, buffers, longest, .. } = self.scratch()?;
        compiled.run(input.into(), policy, true, (utf8, buffers, longest), &mut Each(each))
    }
}
