//! The choice of fast paths. It is made once, at load, from the [`Spec`] alone.
//!
//! This file says which shortcut is tried for which tokenizer. Each shortcut proves for itself that it changes no ID,
//! and declines where it cannot. The stage then keeps its plain form.
//!
//! | Stage | Plain | Fast |
//! |---|---|---|
//! | Normalizer | Looks at every character | Skips the text that it cannot change |
//! | Splitter | A regex engine | Bit masks for the known patterns, and an automaton for those like them |
//! | Space markers | Written into the text | Spaces stand in for them as far as the model |
//! | BPE | The textbook merge | The live merges, on pieces that are cut where no merge crosses |
//! | Unigram | One search over the whole text | Word by word, where rounding cannot matter |
//! | Any model | Runs on every piece | Runs on the pieces that the index and the caches lack |

use std::sync::Arc;

use fearless_simd::Level;

use super::pipeline::Pipeline;
use crate::Result;
use crate::added::{self, Matcher};
use crate::model::{self, Model, SPACE_MARKER};
use crate::normalize::Normalizer;
use crate::spec::{self, Matching, Pattern, PreTokenizer, Prepend, Spec};
use crate::split::{Family, Marked, Shortcut, Splitter};

/// Which code does the work. Both give the same IDs.
#[derive(Debug, Clone, Copy)]
pub enum Strategy {
    /// Every shortcut that can be proved for the vocabulary, with these vector instructions.
    Fast(Level),
    /// A regex engine and the textbook merge, with no cache. Tests check the fast strategy against this one.
    Plain,
}

impl Default for Strategy {
    /// The fastest that this CPU can run.
    fn default() -> Self {
        Self::Fast(Level::new())
    }
}

impl Strategy {
    pub(super) fn level(self) -> Option<Level> {
        if let Self::Fast(level) = self { Some(level) } else { None }
    }

    fn is_plain(self) -> bool {
        self.level().is_none()
    }

    pub(super) fn stages(self, spec: &Arc<Spec>) -> Result<(Pipeline, Model)> {
        let mut model = self.model(spec)?;
        let pipeline = self.pipeline(spec, &mut model)?;
        // The index comes last, since its keys depend on whether the pipeline leaves spaces for markers.
        if !self.is_plain() {
            model::build_index(&mut model)?;
        }
        Ok((pipeline, model))
    }

    fn model(self, spec: &Arc<Spec>) -> Result<Model> {
        let mut model = Model::new(Arc::clone(spec), self.is_plain())?;
        match (self, &spec.model) {
            (Self::Fast(level), spec::Model::Bpe(_)) => model.try_live_merges(level)?,
            // With a pre-tokenizer, the model gets words already.
            (Self::Fast(level), spec::Model::Unigram(_)) if spec.pre_tokenizers.is_empty() => model.try_words(level),
            _ => {}
        }
        Ok(model)
    }

    fn pipeline(self, spec: &Spec, model: &mut Model) -> Result<Pipeline> {
        let plain = self.is_plain();
        let before_marking = before_marking(spec).filter(|_| !plain);
        let mut normalizer = Normalizer::new(before_marking.unwrap_or(&spec.normalizers), plain)?;
        let marks_late = before_marking.is_some() || (!plain && may_mark_late(spec) && normalizer.leave_spaces());
        let [raw, normalized] = added::by_stage(spec, |content| normalizer.normalized(content))?;
        let mut splitter = if marks_late { Splitter::marking(SPACE_MARKER) } else { self.splitter(spec)? };
        if splitter.can_leave_spaces(SPACE_MARKER, model.can_cut_words()) && model.take_spaces_for_markers() {
            splitter.leave_spaces();
        }
        // SentencePiece's BPE takes whole texts. Where they have markers, this cuts them into words to be cached.
        if let Some(joined) = model.joined_to(SPACE_MARKER) {
            splitter.cut_before(Marked { marker: SPACE_MARKER, joined });
        }
        Ok(Pipeline { raw: Matcher::new(raw)?, normalizer, normalized: Matcher::new(normalized)?, splitter })
    }

    pub(crate) fn splitter(self, spec: &Spec) -> Result<Splitter> {
        Splitter::new(spec, (!self.is_plain()).then_some(split_shortcut))
    }
}

/// A faster way to do the first few of `steps`, and how many of them it does.
fn split_shortcut(steps: &[PreTokenizer]) -> Option<(Shortcut, usize)> {
    match *steps {
        // T5 and its kin.
        [
            PreTokenizer::WhitespaceSplit,
            PreTokenizer::Metaspace { marker, prepend: Prepend::Always, split: true },
            ..,
        ] => Some((Shortcut::MarkedWords(marker), 2)),
        _ => Family::recognise(steps).map(|(family, taken)| (Shortcut::Family(family), taken)),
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
    spec.pre_tokenizers.iter().all(is_idle)
        && spec.added.iter().all(|token| matches!(token.matching, Matching::Raw | Matching::LongestFirst))
}

fn is_space(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Literal(text) if text == " ")
}
