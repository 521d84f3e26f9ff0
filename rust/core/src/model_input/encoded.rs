//! The tokens of a batch's texts, before they are cut and framed.

use std::borrow::Cow;
use std::ops::Range;

use crate::encode::{Aligned, Encoder, STRETCH};
use crate::spec::{Spec, TrimOffsets};
use crate::tables::memory;
use crate::{Policy, Result, Text, Tokenizer, parallel};

/// One text or a pair. Each is a range of the batch's texts: a single one, or the words of a text that is split already.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    /// The only text, or the first of the pair.
    pub first: Range<usize>,
    /// The second text of the pair.
    pub second: Option<Range<usize>>,
}

/// What is to become a model's input.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    /// All texts or words.
    pub texts: &'a [Text<'a>],
    /// Which of them belong together.
    pub samples: &'a [Sample],
    /// Whether the texts are words, whose own numbers then count as the numbers of words.
    pub are_words: bool,
}

/// The tokens of a batch's texts, end to end.
pub struct Encoded<'a> {
    pub(super) spec: &'a Spec,
    pub(super) tokens: Aligned,
    /// For each sample, where the tokens of its texts are.
    pub(super) samples: Vec<Sample>,
}

impl<'a> Encoded<'a> {
    /// Encodes on up to `threads` threads. Offsets, words and tokens' spellings need `aligned`, which takes longer.
    ///
    /// `check` is called often on the calling thread, and stops the work by returning an error.
    pub fn new(
        tokenizer: &'a Tokenizer,
        batch: Samples,
        policy: &Policy,
        aligned: bool,
        threads: usize,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let mut tokens = Aligned::default();
        let bounds = if aligned {
            align(tokenizer, batch.texts, policy, threads, &mut tokens, check)?
        } else {
            let rows = tokenizer.encode_batch(batch.texts, policy, threads, check)?;
            let bounds = memory::collect(rows.bounds().iter().copied())?;
            tokens.located.ids = rows.items;
            bounds
        };
        let mut of_texts = |texts: &Range<usize>| {
            for (number, text) in (0..).zip(texts.clone()).filter(|_| aligned && batch.are_words) {
                tokens.words[bounds[text]..bounds[text + 1]].fill(number);
            }
            bounds[texts.start]..bounds[texts.end]
        };
        let place = |Sample { first, second }: &Sample| Sample {
            first: of_texts(first),
            second: second.as_ref().map(&mut of_texts),
        };
        let samples = memory::collect(batch.samples.iter().map(place))?;
        Ok(Self { spec: tokenizer.spec(), tokens, samples })
    }

    /// Whether the offsets are sure to be those of `tokenizers`.
    pub fn is_exact(&self) -> bool {
        !self.tokens.is_inexact
    }

    /// The token at `index` as the reference spells it.
    pub(super) fn spelling(&self, index: usize) -> Cow<'_, str> {
        match self.tokens.spelled.binary_search_by_key(&index, |&(at, _)| at) {
            Ok(found) => self.tokens.spelled[found].1.as_str().into(),
            Err(_) => self.spec.id_to_token(self.tokens.located.ids[index]).unwrap_or_default().into(),
        }
    }

    /// The offsets of the token at `index`, less its spaces if the tokenizer says so.
    #[inline]
    pub(super) fn offsets(&self, index: usize, starts_window: bool) -> [usize; 2] {
        let [mut start, mut end] = self.tokens.located.offsets[index];
        let Some(TrimOffsets { add_prefix_space }) = self.spec.trim_offsets else { return [start, end] };
        let (leading, trailing) = self.spaces(index);
        // A single space at the start is taken for the one that the tokenizer added, which has no place in the text.
        if leading > 0 && !(add_prefix_space && leading == 1 && (starts_window || start == 0)) {
            start = (start + leading).min(end);
        }
        if trailing > 0 && end >= trailing {
            end = (end - trailing).max(start);
        }
        [start, end]
    }

    /// How many spaces a token begins and ends with.
    fn spaces(&self, index: usize) -> (usize, usize) {
        fn at_ends<T>(items: impl DoubleEndedIterator<Item = T> + Clone, is: impl Fn(&T) -> bool) -> (usize, usize) {
            (items.clone().take_while(&is).count(), items.rev().take_while(&is).count())
        }
        let is_spelled = self.tokens.spelled.binary_search_by_key(&index, |&(at, _)| at).is_ok();
        match self.spec.vocab.token(self.tokens.located.ids[index]) {
            Some(bytes) if self.spec.is_byte_level() && !is_spelled => at_ends(bytes.iter(), |&&byte| byte == b' '),
            _ => at_ends(self.spelling(index).chars(), |&c| c == 'Ġ' || c.is_whitespace()),
        }
    }
}

/// Appends the texts' tokens to `all`, and gives the bounds between those of each text.
fn align(
    tokenizer: &Tokenizer,
    texts: &[Text],
    policy: &Policy,
    threads: usize,
    all: &mut Aligned,
    mut check: impl FnMut() -> Result<()>,
) -> Result<Vec<usize>> {
    let mut rest = texts;
    let jobs = std::iter::from_fn(|| {
        let mut size = 0;
        let fits = |text: &&Text| {
            let has_room = size < STRETCH / 4;
            size += text.len() + 32;
            has_room
        };
        let count = rest.iter().take_while(fits).count();
        rest.split_off(..count).filter(|job| !job.is_empty())
    });
    let work = |encoder: &mut Encoder, job: &[Text]| {
        let mut tokens = Aligned::default();
        let ends = job.iter().map(|&text| encoder.align(text, policy, &mut tokens).map(|()| tokens.words.len()));
        let ends = ends.collect::<Result<Vec<_>>>()?;
        Ok((tokens, ends))
    };
    let size: usize = texts.iter().map(|text| text.len()).sum();
    let threads = threads.min(1 + size / STRETCH);
    let threads = if threads > 1 { threads.min(parallel::cores()) } else { 1 };
    let mut bounds = vec![0];
    parallel::in_order(
        jobs,
        threads,
        || tokenizer.encoder(),
        work,
        |(tokens, ends): (Aligned, Vec<usize>)| {
            let before = all.words.len();
            append(&mut bounds, ends.into_iter().map(|end| before + end))?;
            append(&mut all.located.ids, tokens.located.ids.into_iter())?;
            append(&mut all.located.offsets, tokens.located.offsets.into_iter())?;
            append(&mut all.words, tokens.words.into_iter())?;
            append(&mut all.spelled, tokens.spelled.into_iter().map(|(at, text)| (before + at, text)))?;
            all.is_inexact |= tokens.is_inexact;
            check()
        },
    )?;
    Ok(bounds)
}

fn append<T>(items: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>) -> Result<()> {
    memory::reserve(items, more.len()).map(|()| items.extend(more))
}
