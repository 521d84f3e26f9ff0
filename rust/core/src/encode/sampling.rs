//! Random segmentations: BPE dropout (Provilkov et al., 2020) and sampling from Unigram's lattice (Kudo, 2018).

use fastrand::Rng;

use crate::added::Found;
use crate::decode::Skip;
use crate::error::{argument, cannot};
use crate::model::{Model, Span, Work, check_len};
use crate::spec::{self, Unigram};
use crate::tables::byte_notation::fallback_byte;
use crate::tables::memory;
use crate::tables::trie::Trie;
use crate::{Policy, Result, Text, Tokenizer};

/// The usual value of both settings.
const DEFAULT: f64 = 0.1;
/// The bytes of pieces between two checks for an interrupt.
pub(super) const CHECK_BYTES: usize = 1 << 14;

/// How far a random segmentation may stray from the best one. A model's own setting is 0.1 unless it is given.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sampling {
    /// The same seed gives the same IDs for the same text.
    pub seed: u64,
    /// For BPE: the chance that a merge is passed over, each time that it is the best one.
    pub dropout: Option<f64>,
    /// For Unigram: a segmentation's chance is in proportion to its probability to this power.
    pub alpha: Option<f64>,
}

impl Sampling {
    /// The value of the setting that this model takes.
    fn strength(self, model: &spec::Model) -> Result<f64> {
        let (name, value, most) = match (model, self.dropout, self.alpha) {
            (spec::Model::Bpe(_), dropout, None) => ("dropout", dropout.unwrap_or(DEFAULT), 1.0),
            (spec::Model::Unigram(_), None, alpha) => ("alpha", alpha.unwrap_or(DEFAULT), 1000.0),
            (spec::Model::Bpe(_), ..) => {
                return Err(argument!("this is a BPE tokenizer: give " ["dropout"] ", not " ["alpha"]));
            }
            (spec::Model::Unigram(_), ..) => {
                return Err(argument!("this is a Unigram tokenizer: give " ["alpha"] ", not " ["dropout"]));
            }
            _ => return Err(cannot!("only BPE and Unigram tokenizers can sample; use encode")),
        };
        if (0.0..=most).contains(&value) {
            Ok(value)
        } else {
            Err(argument!([name] " must be from 0 to {most}, not {value}"))
        }
    }
}

/// A random segmentation of ordinary text, which decodes as the best one does.
pub fn encode_sampled(
    tokenizer: &Tokenizer,
    text: Text,
    sampling: Sampling,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<u32>> {
    let (model, strength) = (tokenizer.model(), sampling.strength(&tokenizer.spec().model)?);
    let (policy, mut rng, mut work) = (Policy::default(), Rng::with_seed(sampling.seed), Work::default());
    let (mut ids, mut onward, mut unchecked) = (Vec::new(), Vec::new(), 0);
    tokenizer.encoder().pieces(text, &policy, |found| {
        let piece = match found {
            Found::Text(part) => part.text().as_bytes(),
            Found::Token(id, _) => return memory::reserve(&mut ids, 1).map(|()| ids.push(id)),
        };
        check_len(piece)?;
        unchecked += piece.len();
        if unchecked > CHECK_BYTES {
            unchecked = 0;
            check()?;
        }
        memory::reserve(&mut ids, piece.len())?;
        if let Some(bpe) = model.plain_bpe().filter(|_| strength > 0.0) {
            bpe.merge(piece, &mut work.heap, &mut work.spans, |_, _| rng.f64() >= strength)?;
            ids.extend(work.spans.iter().map(|span| span.id));
            return Ok(());
        }
        let best = model.spans(model.allowed_vocab(), piece, &mut work)?;
        match &tokenizer.spec().model {
            spec::Model::Unigram(settings) => {
                Lattice { model, settings, alpha: strength }.resample(piece, best, &mut rng, &mut onward, &mut ids)?
            }
            _ => ids.extend(best.iter().map(|span| span.id)),
        }
        Ok(())
    })?;
    // Some decoders treat the first token apart, and some vocabularies have a token whose parts are unknown.
    let (best, decoder) = (tokenizer.encode(text, &policy)?, tokenizer.decoder()?);
    Ok(if decoder.decode(&ids, Skip::default())? == decoder.decode(&best, Skip::default())? { ids } else { best })
}

struct Lattice<'a> {
    model: &'a Model,
    settings: &'a Unigram,
    alpha: f64,
}

impl Lattice<'_> {
    /// Keeps what the `best` segmentation has no tokens for, and draws each stretch between anew.
    fn resample(
        &self,
        piece: &[u8],
        best: &[Span],
        rng: &mut Rng,
        onward: &mut Vec<f64>,
        ids: &mut Vec<u32>,
    ) -> Result<()> {
        for run in best.chunk_by(|left, right| self.is_literal(left.id) == self.is_literal(right.id)) {
            let text = &piece[run[0].start as usize..run[run.len() - 1].end as usize];
            if self.is_literal(run[0].id) && self.sum_paths(text, onward)?.is_finite() {
                self.draw(text, onward, rng, ids);
            } else {
                ids.extend(run.iter().map(|span| span.id));
            }
        }
        Ok(())
    }

    /// Whether the token stands for its own text, and not for a byte or for unknown text.
    fn is_literal(&self, id: u32) -> bool {
        let is_byte = |token: &[u8]| token.len() == 6 && str::from_utf8(token).ok().and_then(fallback_byte).is_some();
        Some(id) != self.settings.unknown && !self.model.allowed_vocab().vocab.token(id).is_some_and(is_byte)
    }

    /// Calls `found` for each token at `start`: with its end, its ID, and the logarithm of the weight of its paths.
    fn edges(&self, text: &[u8], start: usize, onward: &[f64], mut found: impl FnMut(usize, u32, f64)) {
        let (allowed, Some(unigram)) = (self.model.allowed_vocab(), self.model.unigram()) else { return };
        unigram.trie.prefixes(allowed, Trie::ROOT, &text[start..], |len, index| {
            let (id, weight) =
                (allowed.vocab.ids()[index], self.alpha * self.settings.scores[index] + onward[start + len]);
            if weight.is_finite() && self.is_literal(id) {
                found(start + len, id, weight);
            }
        });
    }

    /// Fills `onward` with the logarithm of the weight of all paths from each place to the end, and gives the first.
    fn sum_paths(&self, text: &[u8], onward: &mut Vec<f64>) -> Result<f64> {
        onward.clear();
        memory::reserve(onward, text.len() + 1)?;
        onward.resize(text.len(), f64::NEG_INFINITY);
        onward.push(0.0);
        for start in (0..text.len()).rev() {
            let mut sum = f64::NEG_INFINITY;
            self.edges(text, start, onward, |_, _, weight| {
                sum = sum.max(weight) + (-(sum - weight).abs()).exp().ln_1p()
            });
            onward[start] = sum;
        }
        Ok(onward[0])
    }

    fn draw(&self, text: &[u8], onward: &[f64], rng: &mut Rng, ids: &mut Vec<u32>) {
        let mut start = 0;
        while start < text.len() {
            // What rounding leaves over goes to the last token.
            let (mut left, mut chosen) = (rng.f64(), None);
            self.edges(text, start, onward, |end, id, weight| {
                if left >= 0.0 {
                    (left, chosen) = (left - (weight - onward[start]).exp(), Some((end, id)));
                }
            });
            let (end, id) = chosen.expect("a place with a finite weight has a token");
            ids.push(id);
            start = end;
        }
    }
}
