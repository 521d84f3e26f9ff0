//! A compiled tokenizer.

use std::ops::Range;
use std::sync::Arc;

use once_cell::race::OnceBox;

use crate::decode::{self, Decoder};
use crate::encode::{Compiled, Encoder, IdBlock, Seam, Strategy, batch};
use crate::model::Model;
use crate::spec::{self, Spec};
use crate::tables::memory;
use crate::{Policy, Result, Rows, Text};

/// A compiled [`Spec`], ready to encode and decode. It is immutable, and made to be shared between threads.
pub struct Tokenizer {
    spec: Arc<Spec>,
    pub(crate) compiled: Compiled,
    decoder: OnceBox<Decoder>,
}

impl Tokenizer {
    /// Compiles `spec` with every fast path that holds for it. A setting that cannot be honoured exactly is refused.
    pub fn new(spec: Spec) -> Result<Self> {
        Self::with_strategy(spec, Strategy::default())
    }

    /// As [`Tokenizer::new`], with a choice of the code that does the work.
    pub fn with_strategy(spec: Spec, strategy: Strategy) -> Result<Self> {
        spec::check(&spec)?;
        memory::expect(10 * spec.size())?;
        decode::check(&spec)?;
        let spec = Arc::new(spec);
        Ok(Self { compiled: Compiled::new(&spec, strategy)?, spec, decoder: OnceBox::new() })
    }

    /// The description that this tokenizer was compiled from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn model(&self) -> &Model {
        &self.compiled.model
    }

    /// What turns IDs back into text. Its tables are built on the first call.
    #[inline]
    pub fn decoder(&self) -> Result<&Decoder> {
        self.decoder.get_or_try_init(|| Decoder::new(&self.spec).map(Box::new))
    }

    /// The ID of a token that gives exactly these bytes in the middle of a text.
    pub fn id_of_bytes(&self, bytes: &[u8]) -> Result<Option<u32>> {
        self.decoder()?.id_of_bytes(&self.spec, bytes)
    }

    /// Borrows one thread's buffers, to count, to find offsets, or to encode several texts as one call.
    #[inline]
    pub fn encoder(&self) -> Encoder<'_> {
        self.compiled.encoder()
    }

    /// The IDs of `text`, with no start or end tokens. `policy` says what special tokens in the text become.
    #[inline]
    pub fn encode<'t>(&self, text: impl Into<Text<'t>>, policy: &Policy) -> Result<Vec<u32>> {
        let (text, mut ids) = (text.into(), Vec::new());
        // Enough for most text, so that the list need not grow.
        memory::reserve(&mut ids, text.len() / 3 + 32)?;
        self.encoder().encode(text, policy, &mut ids).map(|()| ids)
    }

    /// A row of IDs for each text, on up to `threads` threads. A long text is shared between them too.
    ///
    /// `check` is called often on the calling thread, and stops the work by returning an error.
    pub fn encode_batch(
        &self,
        texts: &[Text],
        policy: &Policy,
        threads: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Rows<u32>> {
        batch::encode_batch(&self.compiled, texts, policy, threads, check)
    }

    /// As [`Tokenizer::encode_batch`], but hands the IDs to `consume` as they come, in order and on the calling thread.
    pub fn encode_blocks(
        &self,
        texts: &[Text],
        policy: &Policy,
        threads: usize,
        consume: impl FnMut(IdBlock) -> Result<()>,
    ) -> Result<()> {
        batch::encode_blocks(&self.compiled, texts, policy, threads, consume)
    }

    /// As [`Tokenizer::encode_batch`] under the default policy, but gives only each text's number of tokens.
    pub fn count_batch(&self, texts: &[Text], threads: usize, check: impl FnMut() -> Result<()>) -> Result<Vec<usize>> {
        batch::count_batch(&self.compiled, texts, threads, check)
    }

    /// The seams in `within`, from left to right: positions where the IDs of the text are those of its left side,
    /// followed by those of its right side as [`Input::continued`](crate::Input::continued).
    pub fn seams<'a>(
        &'a self,
        text: Text<'a>,
        policy: &'a Policy,
        within: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = usize> {
        let within = if self.compiled.always_carries() { 0..0 } else { within };
        self.compiled.seams(policy).within(text, within).filter(|seam| !seam.carries_sum).map(|seam| seam.at)
    }

    /// A late place to cut a text that arrives in parts. `text` is what has arrived since its start or its latest cut.
    pub fn last_cut(&self, text: &str, policy: &Policy) -> Option<Seam> {
        self.compiled.seams(policy).last_cut(text)
    }
}
