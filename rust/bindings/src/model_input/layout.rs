//! Reading the `Layout` of python/tokenwerk/_model_input.py.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use tokenwerk::message;
use tokenwerk::model_input::{Layout, Padding, Shorten};

use crate::errors::wrong_value;

type Padded = (Option<u32>, u32, Option<usize>, Option<usize>, bool);

pub fn read(layout: &Bound<PyAny>) -> PyResult<Layout> {
    let (add_special_tokens, max_length, truncation, truncate_left, overflow, stride, windows_lose_segments, padding) =
        layout.extract::<(bool, Option<usize>, PyBackedStr, bool, bool, usize, bool, Option<Padded>)>()?;
    let shorten = match &*truncation {
        "longest_first" => Shorten::LongestFirst,
        "only_first" => Shorten::OnlyFirst,
        "only_second" => Shorten::OnlySecond,
        other => {
            let choices = r#""longest_first", "only_first" or "only_second""#;
            return Err(wrong_value(message!(["truncation"] " is {other:?}; pass {choices}")));
        }
    };
    let padding =
        padding.map(|(id, type_id, length, multiple_of, left)| Padding { id, type_id, length, multiple_of, left });
    Ok(Layout {
        add_special_tokens,
        max_length,
        shorten,
        truncate_left,
        overflow,
        stride,
        windows_lose_segments,
        padding,
    })
}
