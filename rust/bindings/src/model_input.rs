//! Texts to the arrays that a model takes.

use numpy::{PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use tokenwerk::message;
use tokenwerk::model_input::{self, Layout, Shorten};

use crate::convert::Texts;
use crate::engine::{Engine, Policy};
use crate::errors::wrong_value;
use crate::interrupts::interruptible;
use crate::objects;

type Array<'py> = Bound<'py, PyArray2<i64>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(prepare, module)?)
}

#[pyfunction]
#[pyo3(signature = (
    engine, texts, pairs, policy, *, add_special_tokens=true, max_length=None, truncation="longest_first",
    truncate_left=false, pad_id=None, pad_to=None, pad_to_multiple_of=None, pad_left=false, threads=None,
))]
#[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
fn prepare<'py>(
    engine: &Engine,
    texts: &Bound<'py, PyAny>,
    pairs: Option<&Bound<'py, PyAny>>,
    policy: Option<&Policy>,
    add_special_tokens: bool,
    max_length: Option<usize>,
    truncation: &str,
    truncate_left: bool,
    pad_id: Option<u32>,
    pad_to: Option<usize>,
    pad_to_multiple_of: Option<usize>,
    pad_left: bool,
    threads: Option<usize>,
) -> PyResult<(Array<'py>, Array<'py>, Array<'py>)> {
    let shorten = match truncation {
        "longest_first" => Shorten::LongestFirst,
        "only_first" => Shorten::OnlyFirst,
        "only_second" => Shorten::OnlySecond,
        _ => {
            let choices = r#""longest_first", "only_first" or "only_second""#;
            return Err(wrong_value(message!(["truncation"] " is {truncation:?}; pass {choices}")));
        }
    };
    let pad_to = pad_to.unwrap_or(0);
    let layout =
        Layout { add_special_tokens, max_length, shorten, truncate_left, pad_id, pad_to, pad_to_multiple_of, pad_left };
    let (py, tokenizer, threads) = (texts.py(), &engine.tokenizer, threads.unwrap_or_else(tokenwerk::cores));
    let policy = engine.policy(policy);
    let (firsts, seconds) = (Texts::new(texts)?, pairs.map(Texts::new).transpose()?);
    let (firsts, seconds) = (firsts.texts()?, seconds.as_ref().map(Texts::texts).transpose()?);
    let batch = interruptible(py, |check| {
        let firsts = tokenizer.encode_batch(&firsts, policy, threads, &mut *check)?;
        let seconds = seconds.map(|seconds| tokenizer.encode_batch(&seconds, policy, threads, check)).transpose()?;
        model_input::prepare(&tokenizer.spec().template, &firsts, seconds.as_ref(), layout)
    })?;
    let array = |items: Vec<i64>| objects::array(py, items)?.reshape([batch.rows, batch.width]);
    Ok((array(batch.ids)?, array(batch.type_ids)?, array(batch.attention_mask)?))
}
