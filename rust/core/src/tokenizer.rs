//! A compiled tokenizer.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use once_cell::race::OnceBox;

use crate::decode::{self, Decoder};
use crate::encode::{Compiled, Encoder, Seam};
use crate::model::{self, Lexicon, Model};
use crate::spec::{self, Spec};
use crate::tables::memory;
use crate::{Policy, Result, Text};

/// Which code does the work. All give the same IDs.
#[derive(Debug, Clone, Copy)]
pub enum Path {
    /// Every shortcut that can be proved for the vocabulary, with these vector instructions.
    Fast(Level),
    /// A regex engine and the textbook merge, with no cache: the oracle for the other.
    Plain,
}

/// Immutable, and made to be shared between threads.
pub struct Tokenizer {
    spec: Arc<Spec>,
    pub(crate) compiled: Compiled,
    decoder: OnceBox<Decoder>,
}

impl Tokenizer {
    pub fn new(spec: Spec) -> Result<Self> {
        Self::with_path(spec, Path::Fast(Level::new()))
    }

    pub fn with_path(spec: Spec, path: Path) -> Result<Self> {
        spec.check()?;
        memory::expect(10 * spec.size())?;
        decode::check(&spec)?;
        let (spec, level) = (Arc::new(spec), if let Path::Fast(level) = path { Some(level) } else { None });
        Ok(Self { compiled: Compiled::new(&spec, level)?, spec, decoder: OnceBox::new() })
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn model(&self) -> &Model {
        &self.compiled.model
    }

    #[inline]
    pub fn decoder(&self) -> Result<&Decoder> {
        self.decoder.get_or_try_init(|| Decoder::new(&self.spec).map(Box::new))
    }

    /// The ID of a token that gives exactly these bytes in the middle of a text.
    pub fn id_of_bytes(&self, bytes: &[u8]) -> Result<Option<u32>> {
        self.decoder()?.id_of_bytes(&self.spec, bytes)
    }

    #[inline]
    pub fn encoder(&self) -> Encoder<'_> {
        self.compiled.encoder()
    }

    #[inline]
    pub fn encode<'t>(&self, text: impl Into<Text<'t>>, policy: &Policy) -> Result<Vec<u32>> {
        let (text, mut ids) = (text.into(), Vec::new());
        // Enough for most text, so that the list need not grow.
        memory::reserve(&mut ids, text.len() / 3 + 32)?;
        self.encoder().encode(text, policy, &mut ids).map(|()| ids)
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

    /// [`Tokenizer::live_merges`] as the engine finds them for its own tables. Tests compare the two.
    #[doc(hidden)]
    pub fn tuned_live_merges(&self) -> Result<Option<Vec<[u32; 3]>>> {
        let spec::Model::Bpe(bpe) = &self.spec.model else { return Ok(None) };
        model::bpe::live_merges(Level::new(), bpe, Lexicon { vocab: &self.spec.vocab, banned: &[] })
    }
}
