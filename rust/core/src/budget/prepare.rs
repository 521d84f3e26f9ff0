//! Encoded texts as a model takes them: framed by its template, cut to a length and padded to a rectangle.

use std::iter::repeat_n;

use crate::error::{argument, over_limit};
use crate::spec::{Content, Slot, Template};
use crate::tables::memory;
use crate::{Result, Rows};

/// The most entries in each array of a batch. The three then take 6 GiB.
const BATCH_ENTRIES: usize = 1 << 28;

/// Which text of a pair gives up tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shorten {
    #[default]
    LongestFirst,
    OnlyFirst,
    OnlySecond,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Layout {
    pub add_special_tokens: bool,
    /// The most tokens in a row, its start and end tokens included.
    pub max_length: Option<usize>,
    pub shorten: Shorten,
    pub truncate_left: bool,
    /// Without it, a batch that needs padding is refused.
    pub pad_id: Option<u32>,
    /// Rows are padded to this length or to the longest row, whichever is more.
    pub pad_to: usize,
    pub pad_to_multiple_of: Option<usize>,
    pub pad_left: bool,
}

/// Three arrays of `rows` by `width`, row after row.
#[derive(Debug, Default)]
pub struct Batch {
    pub rows: usize,
    pub width: usize,
    pub ids: Vec<i64>,
    pub type_ids: Vec<i64>,
    pub attention_mask: Vec<i64>,
}

pub fn prepare(template: &Template, firsts: &Rows<u32>, seconds: Option<&Rows<u32>>, layout: Layout) -> Result<Batch> {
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
    let mut batch = Batch { rows, width, ..Batch::default() };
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

impl Batch {
    fn extend(&mut self, ids: impl Iterator<Item = u32>, type_id: u32, attention: i64) {
        self.ids.extend(ids.map(i64::from));
        self.type_ids.resize(self.ids.len(), type_id.into());
        self.attention_mask.resize(self.ids.len(), attention);
    }
}

impl Layout {
    fn width(&self, rows: usize, longest: usize) -> Result<usize> {
        let multiple = self.pad_to_multiple_of.unwrap_or(1).max(1);
        let width = longest.max(self.pad_to).checked_next_multiple_of(multiple).unwrap_or(usize::MAX);
        let entries = width.saturating_mul(rows.max(1));
        if entries > BATCH_ENTRIES {
            return Err(over_limit!(
                BATCH_ENTRIES,
                Some(entries),
                "{rows} rows of {width} tokens are over the limit of {BATCH_ENTRIES}; "
                "prepare fewer texts at once, or lower " ["max_length"]
            ));
        }
        Ok(width)
    }

    /// The parts of one row's texts that share `room`.
    fn kept<'a>(&self, row: usize, first: &'a [u32], second: Option<&'a [u32]>, room: usize) -> Result<[&'a [u32]; 2]> {
        let (is_pair, second) = (second.is_some(), second.unwrap_or_default());
        let left_by = |other: &[u32], which: &str| {
            room.checked_sub(other.len()).filter(|&left| left > 0).ok_or_else(|| {
                argument!(
                    "row {row} cannot fit by shortening only its {which} text; raise " ["max_length"]
                    ", or shorten both"
                )
            })
        };
        let lens = match self.shorten {
            _ if first.len() + second.len() <= room => return Ok([first, second]),
            _ if room == 0 => [0, 0],
            Shorten::OnlyFirst => [left_by(second, "first")?, second.len()],
            Shorten::OnlySecond if !is_pair => {
                return Err(argument!("only_second truncates " ["pairs"] ", but there are none"));
            }
            Shorten::OnlySecond => [first.len(), left_by(first, "second")?],
            // The shorter text keeps up to half. An odd token goes to the longer, or on a tie to the second.
            Shorten::LongestFirst => match first.len().min(second.len()).min(room / 2) {
                shorter if first.len() <= second.len() => [shorter, room - shorter],
                shorter => [room - shorter, shorter],
            },
        };
        let keep = |ids: &'a [u32], len| if self.truncate_left { &ids[ids.len() - len..] } else { &ids[..len] };
        Ok([keep(first, lens[0]), keep(second, lens[1])])
    }
}
