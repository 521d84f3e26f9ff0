//! Laying the tokens of a batch out in rows, and reading each of the model's arrays off them.

use std::borrow::Cow;
use std::iter::repeat_n;
use std::ops::Range;

use super::encoded::{Encoded, Sample};
use super::layout::{Layout, Padding, Windows, check_size};
use crate::Result;
use crate::error::argument;
use crate::spec::{Content, Slot};
use crate::tables::memory;

/// One row: a window on each text of a sample.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub sample: usize,
    pub windows: [usize; 2],
}

/// A stretch of a row.
pub(super) enum Run {
    Padding(usize),
    /// A token of the template, with its segment.
    Frame(u32, u32),
    /// Tokens of the sample's first or second text.
    Text {
        tokens: Range<usize>,
        text: usize,
        type_id: u32,
    },
}

impl Run {
    pub fn len(&self) -> usize {
        match self {
            Self::Padding(len) => *len,
            Self::Frame(..) => 1,
            Self::Text { tokens, .. } => tokens.len(),
        }
    }
}

/// The rows of a batch.
pub struct ModelInput<'a> {
    pub(super) encoded: &'a Encoded<'a>,
    layout: Layout,
    pub(super) windows: Vec<[Windows; 2]>,
    pub(super) rows: Vec<Row>,
    /// What short rows are filled up to.
    width: usize,
}

impl<'a> ModelInput<'a> {
    /// Gives each sample a row, and with [`Layout::overflow`] one for each of its further windows.
    pub fn new(encoded: &'a Encoded<'a>, layout: Layout) -> Result<Self> {
        let mut input = Self { encoded, layout, windows: Vec::new(), rows: Vec::new(), width: 0 };
        let mut longest = 0;
        for (sample, Sample { first, second }) in encoded.samples.iter().enumerate() {
            let frame = input.slots(sample).filter(|slot| slot.token().is_some()).count();
            memory::push(&mut input.windows, layout.windows(sample, first.clone(), second.clone(), frame)?)?;
            let row = Row { sample, windows: [0, 0] };
            memory::push(&mut input.rows, row)?;
            longest = longest.max(input.unpadded_len(row));
            if layout.overflow {
                let [firsts, seconds] = input.windows[sample].each_ref().map(Windows::count);
                check_size(firsts.saturating_mul(seconds).saturating_add(input.rows.len()), longest.max(1))?;
                let further = Vec::from_iter(input.overflow_of(row));
                memory::reserve(&mut input.rows, further.len())?;
                input.rows.extend(further);
            }
        }
        if let Some(Padding { id, length, multiple_of, .. }) = layout.padding {
            let multiple = multiple_of.unwrap_or(1).max(1);
            let width = length.unwrap_or(longest).checked_next_multiple_of(multiple).unwrap_or(usize::MAX);
            check_size(input.rows.len(), width)?;
            if let Some(row) = input.rows.iter().find(|&&row| id.is_none() && input.unpadded_len(row) < width) {
                let sample = row.sample;
                return Err(argument!(
                    "text {sample} needs padding to {width} tokens, but " ["padding"]
                    " is off or the model has no token for it; pass one as " ["pad_id="]
                ));
            }
            input.width = width;
        }
        Ok(input)
    }

    /// The rows that hold what `row` leaves out, in the reference's order. Only the first row of a sample has them all.
    pub(super) fn overflow_of(&self, row: Row) -> impl Iterator<Item = Row> + use<> {
        let [firsts, seconds] = self.windows[row.sample].each_ref().map(Windows::count);
        let (firsts, seconds, last) = match row.windows {
            [0, 0] => (1..firsts, 0..seconds, 1..seconds),
            [first, 0] => (first..first + 1, 1..seconds, 0..0),
            [0, second] => (1..firsts, second..second + 1, 0..0),
            _ => (0..0, 0..0, 0..0),
        };
        let both = firsts.flat_map(move |first| seconds.clone().map(move |second| [first, second]));
        both.chain(last.map(|second| [0, second])).map(move |windows| Row { windows, ..row })
    }

    fn slots(&self, sample: usize) -> impl Iterator<Item = &'a Slot> + Clone + use<'a> {
        let (template, is_framed) = (&self.encoded.spec.template, self.layout.add_special_tokens);
        let slots = if self.encoded.samples[sample].second.is_some() { &template.pair } else { &template.single };
        slots.iter().filter(move |slot| is_framed || slot.token().is_none())
    }

    fn unpadded(&self, row: Row) -> impl Iterator<Item = Run> {
        self.slots(row.sample).map(move |&Slot { content, type_id }| {
            let text = match content {
                Content::Token(id) => return Run::Frame(id, type_id),
                Content::First => 0,
                Content::Second => 1,
            };
            let is_lost = self.layout.windows_lose_segments && row.windows[text] > 0;
            let tokens = self.windows[row.sample][text].get(row.windows[text]);
            Run::Text { tokens, text, type_id: if is_lost { text as u32 } else { type_id } }
        })
    }

    fn unpadded_len(&self, row: Row) -> usize {
        self.unpadded(row).map(|run| run.len()).sum()
    }

    pub(super) fn runs(&self, row: Row) -> impl Iterator<Item = Run> {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(self.unpadded_len(row)) };
        let before = if self.padding().left { missing } else { 0 };
        [Run::Padding(before)].into_iter().chain(self.unpadded(row)).chain([Run::Padding(missing - before)])
    }

    fn padding(&self) -> Padding {
        self.layout.padding.unwrap_or_default()
    }

    /// The length of each row, with its padding.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows.iter().map(|&row| self.unpadded_len(row).max(self.width))
    }

    /// For each row, the number of the sample that it comes from.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows.iter().map(|row| row.sample)
    }

    /// Has `append` write each run of each of `rows`.
    fn array<T>(&self, rows: &[Row], mut append: impl FnMut(&mut Vec<T>, Run)) -> Result<Vec<T>> {
        let mut items = Vec::new();
        memory::reserve(&mut items, rows.iter().map(|&row| self.unpadded_len(row).max(self.width)).sum())?;
        rows.iter().flat_map(|&row| self.runs(row)).for_each(|run| append(&mut items, run));
        Ok(items)
    }

    /// An array that has one value for each run.
    fn marks<T: From<u32> + Clone>(&self, rows: &[Row], value: impl Fn(&Run) -> u32) -> Result<Vec<T>> {
        self.array(rows, |items, run| items.extend(repeat_n(value(&run).into(), run.len())))
    }

    /// Reads the arrays of all rows.
    pub fn arrays(&self) -> Arrays<'_> {
        Arrays { input: self, rows: &self.rows }
    }
}

/// The arrays of some rows, row after row.
pub struct Arrays<'a> {
    pub(super) input: &'a ModelInput<'a>,
    pub(super) rows: &'a [Row],
}

impl<'a> Arrays<'a> {
    /// The tokens, with the padding ID where a row is short.
    pub fn ids<T: From<u32> + Clone>(&self) -> Result<Vec<T>> {
        let (ids, pad_id) = (&self.input.encoded.tokens.located.ids, self.input.padding().id.unwrap_or(0));
        self.input.array(self.rows, |items: &mut Vec<T>, run| match run {
            Run::Padding(len) => items.extend(repeat_n(pad_id.into(), len)),
            Run::Frame(id, _) => items.push(id.into()),
            Run::Text { tokens, .. } => items.extend(ids[tokens].iter().map(|&id| id.into())),
        })
    }

    /// The segment that the template gives each token. BERT's has 0 for the first text and 1 for the second.
    pub fn type_ids<T: From<u32> + Clone>(&self) -> Result<Vec<T>> {
        self.input.marks(self.rows, |run| match *run {
            Run::Padding(_) => self.input.padding().type_id,
            Run::Frame(_, type_id) | Run::Text { type_id, .. } => type_id,
        })
    }

    /// 1 for a token and 0 for padding.
    pub fn attention_mask<T: From<u32> + Clone>(&self) -> Result<Vec<T>> {
        self.input.marks(self.rows, |run| u32::from(!matches!(run, Run::Padding(_))))
    }

    /// 1 for padding and for the template's tokens, and 0 for all that comes from a text.
    pub fn special_tokens_mask<T: From<u32> + Clone>(&self) -> Result<Vec<T>> {
        self.input.marks(self.rows, |run| u32::from(!matches!(run, Run::Text { .. })))
    }

    /// Which text of its pair each token comes from.
    pub fn sequences(&self) -> Result<Vec<Option<u32>>> {
        self.of_texts(None, |_, _, text| Some(text as u32))
    }

    /// Each token's start and end in its text or word, or two zeros. The batch must be aligned.
    pub fn offsets(&self) -> Result<Vec<[usize; 2]>> {
        self.of_texts([0, 0], |index, is_first, _| self.input.encoded.offsets(index, is_first))
    }

    /// The number of each token's word in its text. The batch must be aligned.
    pub fn words(&self) -> Result<Vec<Option<u32>>> {
        self.of_texts(None, |index, _, _| Some(self.input.encoded.tokens.words[index]))
    }

    /// Each token as the reference spells it. The batch must be aligned.
    pub fn spellings(&self, pad_token: &'a str) -> Result<Vec<Cow<'a, str>>> {
        let encoded = self.input.encoded;
        self.input.array(self.rows, |items, run| match run {
            Run::Padding(len) => items.extend(repeat_n(pad_token.into(), len)),
            Run::Frame(id, _) => items.push(encoded.spec.id_to_token(id).unwrap_or_default().into()),
            Run::Text { tokens, .. } => items.extend(tokens.map(|index| encoded.spelling(index))),
        })
    }

    /// `value` gets a token's index, whether it starts its window, and which text it is in. All else is `other`.
    fn of_texts<T: Clone>(&self, other: T, value: impl Fn(usize, bool, usize) -> T) -> Result<Vec<T>> {
        self.input.array(self.rows, |items, run| match run {
            Run::Text { tokens, text, .. } => {
                items.extend(tokens.clone().map(|index| value(index, index == tokens.start, text)));
            }
            run => items.extend(repeat_n(other.clone(), run.len())),
        })
    }
}
