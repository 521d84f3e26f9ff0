//! The calls of a `tokenizers.Tokenizer`, on our engine. Each gives `None` where its result might not be the same.

use std::collections::HashMap;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use tokenwerk::decode::Skip;
use tokenwerk::model_input::{Encoded, Layout, ModelInput, encoding_states};
use tokenwerk::spec::{Content, Decoder, Model};
use tokenwerk::{Policy, Text, memory};

use crate::convert;
use crate::decode::{ids, string};
use crate::engine::Engine;
use crate::errors::error;
use crate::interrupts::interruptible;
use crate::model_input::fields::{self, Field};
use crate::model_input::inputs::{Inputs, KeptInputs};
use crate::model_input::layout;
use crate::objects::{self, Made, Object};

/// A longer text is left to the call for batches, which shares it between the cores and notices Ctrl-C.
const LONG: usize = 1 << 20;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<KeptInputs>()?;
    module.add_class::<Backend>()
}

#[pyclass(frozen, module = "tokenwerk._native")]
struct Backend {
    engine: Py<Engine>,
    all_special: Policy,
    /// The tokens that `tokenizers` decodes otherwise than we do, in rising order.
    odd_ids: Vec<u32>,
}

#[pymethods]
impl Backend {
    #[new]
    fn new(engine: Py<Engine>, mut odd_ids: Vec<u32>) -> Self {
        // `tokenizers` skips special tokens by their text, and a Unigram vocabulary can have one text under two IDs.
        let spec = engine.get().tokenizer.spec();
        if let Model::Unigram(model) = &spec.model {
            let specials = spec.added.iter().filter(|token| token.special);
            let specials: HashMap<_, _> = specials.map(|token| (token.content.as_bytes(), token.id)).collect();
            let is_twin = |id: &u32| spec.vocab.token(*id).and_then(|it| specials.get(it)).is_some_and(|it| it != id);
            odd_ids.extend((0..model.scores.len() as u32).filter(is_twin));
        }
        odd_ids.sort_unstable();
        Self { engine, all_special: Policy::allow_all(), odd_ids }
    }

    #[pyo3(signature = (text, add_special_tokens, /))]
    fn encode<'py>(
        &self,
        text: &Bound<'py, PyString>,
        add_special_tokens: bool,
    ) -> PyResult<Option<Bound<'py, PyList>>> {
        let (py, text, engine) = (text.py(), convert::text(text)?, self.engine.get());
        if text.len() >= LONG || has_surrogate(text) {
            return Ok(None);
        }
        let ids = convert::run(py, text.len(), || {
            let mut ids = Vec::new();
            memory::reserve(&mut ids, text.len() / 3 + 32)?;
            for slot in &engine.tokenizer.spec().template.single {
                match slot.content {
                    Content::Token(id) if add_special_tokens => memory::push(&mut ids, id)?,
                    Content::Token(_) => {}
                    _ => engine.tokenizer.encoder().encode(text, &self.all_special, &mut ids)?,
                }
            }
            Ok(ids)
        })?;
        engine.list(py, &ids).map(Some)
    }

    #[pyo3(signature = (rows, are_words, layout, fields, as_arrays, pad_token, threads, /))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's arguments")]
    fn encode_batch<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        are_words: bool,
        #[pyo3(from_py_with = layout::read)] layout: Layout,
        fields: Vec<Field>,
        as_arrays: bool,
        pad_token: &str,
        threads: Option<usize>,
    ) -> PyResult<Option<(Bound<'py, PyDict>, KeptInputs)>> {
        let (py, inputs) = (rows.py(), Inputs::of_rows(rows, are_words)?);
        let aligned = fields.iter().any(Field::needs_alignment);
        let Some(encoded) = self.encoded(py, &inputs, aligned, threads)? else { return Ok(None) };
        let input = ModelInput::new(&encoded, layout).map_err(error)?;
        // NumPy gives rows with no entries another shape than these arrays would have.
        let is_rectangle = || input.lengths().min().is_some_and(|len| len > 0 && input.lengths().max() == Some(len));
        let batch = match as_arrays && is_rectangle() {
            true => fields::arrays(py, &input, &fields)?,
            false => fields::lists(py, self.engine.get(), &input, &fields, pad_token)?,
        };
        Ok(Some((batch, inputs.keep())))
    }

    #[pyo3(signature = (rows, are_words, layout, pad_token, threads, /))]
    fn encoding_states<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        are_words: bool,
        #[pyo3(from_py_with = layout::read)] layout: Layout,
        pad_token: &str,
        threads: Option<usize>,
    ) -> Made<'py> {
        let (py, inputs) = (rows.py(), Inputs::of_rows(rows, are_words)?);
        let Some(encoded) = self.encoded(py, &inputs, true, threads)? else { return Ok(py.None().into_bound(py)) };
        let states = convert::run(py, usize::MAX, || encoding_states(&ModelInput::new(&encoded, layout)?, pad_token))?;
        objects::list(py, states.iter().map(String::as_bytes)).object(py)
    }

    #[pyo3(signature = (ids, skip_special_tokens, /))]
    fn decode<'py>(&self, ids: &Bound<'py, PyAny>, skip_special_tokens: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, ids, tokenizer) = (ids.py(), ids::read(ids)?, &self.engine.get().tokenizer);
        if !self.odd_ids.is_empty() && ids.iter().any(|id| self.odd_ids.binary_search(id).is_ok()) {
            return Ok(None);
        }
        let skip = Skip { special: skip_special_tokens, unassigned: true };
        let bytes = convert::run(py, ids.len(), || tokenizer.decoder()?.decode(&ids, skip))?;
        // After ByteFallback, one bad byte makes `tokenizers` replace all bytes of its run.
        let is_byte_level = tokenizer.spec().decoders.as_deref() == Some(&[Decoder::ByteLevel]);
        if !is_byte_level && str::from_utf8(&bytes).is_err() {
            return Ok(None);
        }
        string::new(py, &bytes, "replace").map(Some)
    }
}

impl Backend {
    fn encoded(
        &self,
        py: Python,
        inputs: &Inputs,
        aligned: bool,
        threads: Option<usize>,
    ) -> PyResult<Option<Encoded<'_>>> {
        let (texts, tokenizer) = (inputs.texts()?, &self.engine.get().tokenizer);
        let (samples, threads) = (inputs.samples(&texts), threads.unwrap_or(usize::MAX));
        interruptible(py, |check| {
            if texts.iter().copied().any(has_surrogate) {
                return Ok(None);
            }
            let encoded = Encoded::new(tokenizer, samples, &self.all_special, aligned, threads, check)?;
            Ok(encoded.is_exact().then_some(encoded))
        })
    }
}

/// `tokenizers` refuses such a text.
fn has_surrogate(text: Text) -> bool {
    // Without an early exit, the compiler makes vector code of these loops.
    match text {
        Text::Ucs2(units) => units.iter().fold(false, |found, &unit| found | (unit >> 11 == 0x1B)),
        Text::Ucs4(units) => units.iter().fold(false, |found, &unit| found | (unit >> 11 == 0x1B)),
        _ => false,
    }
}
