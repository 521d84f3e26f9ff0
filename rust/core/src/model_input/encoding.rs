//! Rows in the form in which `tokenizers` pickles its `Encoding`, so that Python can be given real ones.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::layout::{Windows, check_size};
use super::rows::{Arrays, ModelInput, Row, Run};
use crate::Result;
use crate::tables::memory;

#[derive(Serialize)]
struct State<'a> {
    ids: Vec<u32>,
    type_ids: Vec<u32>,
    tokens: Vec<Cow<'a, str>>,
    words: Vec<Option<u32>>,
    offsets: Vec<[usize; 2]>,
    special_tokens_mask: Vec<u32>,
    attention_mask: Vec<u32>,
    overflowing: Vec<Box<serde_json::value::RawValue>>,
    sequence_ranges: BTreeMap<usize, Range<usize>>,
}

/// The JSON of each row. Like the reference's, it holds the windows that were cut off. The batch must be aligned.
pub fn encoding_states(input: &ModelInput, pad_token: &str) -> Result<Vec<String>> {
    for (row, len) in input.rows.iter().zip(input.lengths()).filter(|(row, _)| row.windows == [0, 0]) {
        let [firsts, seconds] = input.windows[row.sample].each_ref().map(Windows::count);
        check_size(firsts.saturating_mul(seconds), len)?;
    }
    input.rows.iter().map(|&row| json(input, row, pad_token)).collect()
}

fn json(input: &ModelInput, row: Row, pad_token: &str) -> Result<String> {
    let (mut sequence_ranges, mut len) = (BTreeMap::new(), 0);
    for run in input.runs(row) {
        if let Run::Text { text, .. } = run {
            sequence_ranges.insert(text, len..len + run.len());
        }
        len += run.len();
    }
    let raw = |json| serde_json::value::RawValue::from_string(json).expect("it was written as JSON");
    let overflowing = input.overflow_of(row).map(|further| json(input, further, pad_token).map(raw));
    let overflowing = overflowing.collect::<Result<Vec<_>>>()?;
    memory::expect(128 * len + 2 * overflowing.iter().map(|json| json.get().len()).sum::<usize>())?;
    let arrays = Arrays { input, rows: &[row] };
    let state = State {
        ids: arrays.ids()?,
        type_ids: arrays.type_ids()?,
        tokens: arrays.spellings(pad_token)?,
        words: arrays.words()?,
        offsets: arrays.offsets()?,
        special_tokens_mask: arrays.special_tokens_mask()?,
        attention_mask: arrays.attention_mask()?,
        overflowing,
        sequence_ranges,
    };
    Ok(serde_json::to_string(&state).expect("a row holds only strings and numbers"))
}
