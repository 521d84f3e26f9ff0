//! Framing and padding the rows of a batch.

use std::iter::repeat_n;

use super::layout::Layout;
use crate::error::argument;
use crate::spec::{Content, Slot, Template};
use crate::tables::memory;
use crate::{Result, Rows};

/// Three arrays of `rows` by `width`, row after row.
#[derive(Debug, Default)]
pub struct ModelInput {
    /// The number of texts, or of pairs.
    pub rows: usize,
    /// The length of every row, with its padding.
    pub width: usize,
    /// The tokens, with the padding ID where a row is short.
    pub ids: Vec<i64>,
    /// The segment that the template gives each token. BERT's has 0 for the first text and 1 for the second.
    pub type_ids: Vec<i64>,
    /// 1 for a token and 0 for padding.
    pub attention_mask: Vec<i64>,
}

/// Makes a row of each text in `firsts`, or of each pair of it and the text at the same place in `seconds`.
pub fn prepare(
    template: &Template,
    firsts: &Rows<u32>,
    seconds: Option<&Rows<u32>>,
    layout: Layout,
) -> Result<ModelInput> {
    let rows = firsts.len();
    if let Some(seconds) = seconds.filter(|seconds| seconds.len() != rows) {
        let pairs = seconds.len();
        return Err(argument!("there are {rows} texts and {pairs} " ["pairs"] "; give one pair for each text"));
    }
    let slots = if seconds.is_some() { &template.pair } else { &template.single };
    let slots: Vec<_> = slots.iter().filter(|slot| layout.add_special_tokens || slot.token().is_none()).collect();
    let frame = slots.iter().filter(|slot| slot.token().is_some()).count();
    let room = layout.max_length.unwrap_or(usize::MAX).checked_sub(frame).ok_or_else(|| {
        argument!(["max_length"] " is too small for the model's start and end tokens; raise it to more than {frame}")
    })?;
    let kept = |row| layout.kept(row, firsts.get(row), seconds.map(|seconds| seconds.get(row)), room);
    let mut texts = Vec::new();
    memory::reserve(&mut texts, rows)?;
    (0..rows).try_for_each(|row| kept(row).map(|kept| texts.push(kept)))?;
    let len_of = |&texts: &[&[u32]; 2]| slots.iter().map(|slot| ids_of(slot, texts).len()).sum::<usize>();

    let width = layout.width(rows, texts.iter().map(len_of).max().unwrap_or(0))?;
    let mut batch = ModelInput { rows, width, ..ModelInput::default() };
    for array in [&mut batch.ids, &mut batch.type_ids, &mut batch.attention_mask] {
        memory::reserve(array, rows * width)?;
    }
    for (row, texts) in texts.iter().enumerate() {
        let missing = width - len_of(texts);
        let pad_id = layout.pad_id.or((missing == 0).then_some(0)).ok_or_else(|| {
            argument!(
                "text {row} needs padding to {width} tokens; turn " ["padding"] " on, with " ["pad_id="]
                " if the model has none"
            )
        })?;
        let before = if layout.pad_left { missing } else { 0 };
        batch.extend(repeat_n(pad_id, before), 0, 0);
        slots.iter().for_each(|slot| batch.extend(ids_of(slot, *texts).iter().copied(), slot.type_id, 1));
        batch.extend(repeat_n(pad_id, missing - before), 0, 0);
    }
    Ok(batch)
}

fn ids_of<'a>(slot: &'a Slot, [first, second]: [&'a [u32]; 2]) -> &'a [u32] {
    match &slot.content {
        Content::First => first,
        Content::Second => second,
        Content::Token(id) => std::slice::from_ref(id),
    }
}

impl ModelInput {
    fn extend(&mut self, ids: impl Iterator<Item = u32>, type_id: u32, attention: i64) {
        self.ids.extend(ids.map(i64::from));
        self.type_ids.resize(self.ids.len(), type_id.into());
        self.attention_mask.resize(self.ids.len(), attention);
    }
}
