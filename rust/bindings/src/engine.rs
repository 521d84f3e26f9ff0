//! A compiled tokenizer, as Python sees it. python/tokenwerk/_native/engine.pyi describes each call.

use std::collections::BTreeMap;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use tokenwerk::message;
use tokenwerk::spec::{Content, Slot, Spec};
use tokenwerk::{Located, Strategy, Text, Tokenizer, cache, chat, encode, simd};

use crate::convert::{self, Texts, run};
use crate::errors::{error, wrong_value};
use crate::interrupts::interruptible;
use crate::ints::Ints;
use crate::lists;
use crate::objects::{self, Made, Object};

/// A longer text is shared between the cores at its seams, where Ctrl-C can stop it.
const LONG: usize = 1 << 20;
pub const ALL_CORES: usize = usize::MAX;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Policy(pub tokenwerk::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(allowed: Vec<String>, disallowed: Vec<String>) -> PyResult<Self> {
        tokenwerk::Policy::new(allowed, &disallowed).map(Self).map_err(error)
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Engine {
    pub tokenizer: Tokenizer,
    ints: Ints,
    ordinary: tokenwerk::Policy,
}

impl Engine {
    pub fn compile(py: Python, spec: Spec) -> PyResult<Self> {
        Self::new(py, run(py, usize::MAX, || Tokenizer::new(spec))?)
    }

    fn new(py: Python, tokenizer: Tokenizer) -> PyResult<Self> {
        Ok(Self { ints: Ints::new(py, tokenizer.spec())?, tokenizer, ordinary: tokenwerk::Policy::default() })
    }

    #[inline]
    pub fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        self.ints.list(py, ids)
    }

    #[inline]
    pub fn policy<'a>(&'a self, policy: Option<&'a Policy>) -> &'a tokenwerk::Policy {
        policy.map_or(&self.ordinary, |policy| &policy.0)
    }

    fn locate(&self, string: &Bound<PyString>, policy: Option<&Policy>) -> PyResult<Located> {
        let (py, text, policy, mut located) =
            (string.py(), convert::text(string)?, self.policy(policy), Located::default());
        run(py, text.len(), || self.tokenizer.encoder().locate(text, policy, &mut located)).map(|()| located)
    }

    #[inline]
    fn ids(&self, string: &Bound<PyString>, policy: Option<&Policy>, threads: Option<usize>) -> PyResult<Vec<u32>> {
        let (py, text, policy) = (string.py(), convert::text(string)?, self.policy(policy));
        if text.len() < LONG {
            return run(py, text.len(), || self.tokenizer.encode(text, policy));
        }
        interruptible(py, |check| {
            Ok(self.tokenizer.encode_batch(&[text], policy, threads.unwrap_or(ALL_CORES), check)?.items)
        })
    }
}

#[pymethods]
impl Engine {
    #[pyo3(signature = (text, policy, threads=None, /))]
    fn encode<'py>(
        &self,
        text: &Bound<'py, PyString>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyList>> {
        self.list(text.py(), &self.ids(text, policy, threads)?)
    }

    #[pyo3(signature = (text, policy, threads=None, /))]
    fn encode_to_numpy<'py>(
        &self,
        text: &Bound<'py, PyString>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> PyResult<Array<'py, u32>> {
        objects::array(text.py(), self.ids(text, policy, threads)?)
    }

    #[pyo3(signature = (text, threads=None, /))]
    fn count<'py>(&self, text: &Bound<'py, PyString>, threads: Option<usize>) -> Made<'py> {
        let (py, text) = (text.py(), convert::text(text)?);
        if text.len() < LONG {
            return run(py, text.len(), || self.tokenizer.encoder().count(text, &self.ordinary)).object(py);
        }
        interruptible(py, |check| Ok(self.tokenizer.count_batch(&[text], threads.unwrap_or(ALL_CORES), check)?[0]))
            .object(py)
    }

    #[pyo3(signature = (texts, policy, threads, /))]
    fn encode_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (strings, threads) = (Texts::new(texts)?, threads.unwrap_or(ALL_CORES));
        lists::encode(texts.py(), &self.tokenizer, &self.ints, &strings.texts()?, self.policy(policy), threads)
    }

    #[pyo3(signature = (texts, threads, /))]
    fn count_batch<'py>(&self, texts: &Bound<'py, PyAny>, threads: Option<usize>) -> PyResult<Bound<'py, PyList>> {
        let (py, strings) = (texts.py(), Texts::new(texts)?);
        let texts = strings.texts()?;
        let counts =
            interruptible(py, |check| self.tokenizer.count_batch(&texts, threads.unwrap_or(ALL_CORES), check))?;
        objects::list(py, counts)
    }

    #[pyo3(signature = (texts, policy, threads, /))]
    fn encode_flat<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> Made<'py> {
        let (py, strings, policy) = (texts.py(), Texts::new(texts)?, self.policy(policy));
        let texts = strings.texts()?;
        let rows = interruptible(py, |check| {
            self.tokenizer.encode_batch(&texts, policy, threads.unwrap_or(ALL_CORES), check)
        })?;
        let offsets = convert::int64(rows.bounds()).map_err(error)?;
        (objects::array(py, rows.items)?, objects::array(py, offsets)?).object(py)
    }

    #[pyo3(signature = (text, policy, /))]
    fn tokens<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> PyResult<Bound<'py, PyList>> {
        let (py, Located { ids, offsets }) = (text.py(), self.locate(text, policy)?);
        let decoder = run(py, 0, || self.tokenizer.decoder())?;
        let bytes = |id| decoder.token_bytes(id).unwrap_or_default();
        objects::list(py, ids.into_iter().zip(offsets).map(|(id, [start, end])| (id, bytes(id), start, end)))
    }

    #[pyo3(signature = (text, policy, /))]
    fn encode_with_offsets<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> Made<'py> {
        let (py, Located { ids, offsets }) = (text.py(), self.locate(text, policy)?);
        let offsets = Vec::from_iter(offsets.into_flattened().into_iter().map(|position| position as i64));
        let shape = [ids.len(), 2];
        (objects::array(py, ids)?, objects::array(py, offsets)?.reshape(shape)?).object(py)
    }

    #[pyo3(signature = (piece, /))]
    fn encode_piece<'py>(&self, py: Python<'py>, piece: &[u8]) -> PyResult<Bound<'py, PyList>> {
        self.list(py, &run(py, piece.len(), || encode::encode_piece(&self.tokenizer, piece))?)
    }

    #[pyo3(signature = (data, /))]
    fn encode_bytes<'py>(&self, py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyList>> {
        self.list(py, &run(py, data.len(), || encode::encode_bytes(&self.tokenizer, data))?)
    }

    #[pyo3(signature = (text, policy, /))]
    fn encode_with_unstable<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> Made<'py> {
        let (py, text, policy): (_, Text, _) = (text.py(), convert::text(text)?, self.policy(policy));
        let (ids, completions) = run(py, usize::MAX, || encode::encode_with_unstable(&self.tokenizer, text, policy))?;
        (self.list(py, &ids)?, objects::list(py, completions.iter().map(|ids| self.list(py, ids)))?).object(py)
    }

    #[pyo3(signature = (token, /))]
    fn id_of_bytes<'py>(&self, py: Python<'py>, token: &[u8]) -> Made<'py> {
        self.tokenizer.id_of_bytes(token).map_err(error).object(py)
    }

    fn ranks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let ranks = objects::empty_dict(py)?;
        self.tokenizer.spec().vocab.visible().try_for_each(|(id, token)| objects::insert(&ranks, token, id))?;
        Ok(ranks)
    }

    fn added_tokens<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let added = self.tokenizer.spec().added.iter();
        objects::list(py, added.map(|token| (token.content.as_str(), token.id, token.special)))
    }

    fn turn_markers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (spec, markers) = (self.tokenizer.spec(), objects::empty_dict(py)?);
        let mut tokens = spec.added.iter().filter(|token| spec.turn_markers.contains(&token.id));
        tokens.try_for_each(|token| objects::insert(&markers, token.content.as_str(), token.id)).map(|()| markers)
    }

    fn max_id(&self) -> u32 {
        self.tokenizer.spec().max_id()
    }

    fn frame(&self) -> (Vec<u32>, Vec<u32>) {
        let slots = &self.tokenizer.spec().template.single;
        let (before, after) = slots.split_at(slots.iter().position(|slot| slot.content == Content::First).unwrap_or(0));
        (before.iter().filter_map(Slot::token).collect(), after.iter().filter_map(Slot::token).collect())
    }

    fn drops_unmatched(&self) -> bool {
        self.tokenizer.spec().drops_unmatched
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Made<'py> {
        run(py, usize::MAX, || self.tokenizer.spec().to_bytes())?.object(py)
    }

    #[staticmethod]
    #[pyo3(signature = (stored, drops_unmatched=false, templates=Vec::new(), named_tokens=Vec::new(), /))]
    fn from_bytes(
        py: Python,
        stored: &[u8],
        drops_unmatched: bool,
        templates: Vec<String>,
        named_tokens: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let spec = run(py, stored.len(), || {
            let spec = Spec::from_bytes(stored)?;
            let turn_markers = chat::turn_markers(&spec, &templates, &BTreeMap::from_iter(named_tokens));
            Ok(Spec { drops_unmatched, turn_markers, ..spec })
        })?;
        Self::compile(py, spec)
    }

    #[pyo3(signature = (path, /))]
    fn forced(&self, py: Python, path: &str) -> PyResult<Self> {
        let fast = simd::levels().into_iter().map(|(name, level)| (name, Strategy::Fast(level)));
        let Some((_, path)) = fast.chain([("plain", Strategy::Plain)]).find(|&(name, _)| name == path) else {
            return Err(wrong_value(message!("{path:?} is neither \"plain\" nor a vector level of this CPU")));
        };
        Self::new(py, run(py, usize::MAX, || Tokenizer::with_strategy(self.tokenizer.spec().clone(), path))?)
    }
}

#[pyfunction]
fn vector_levels() -> Vec<&'static str> {
    simd::levels().into_iter().map(|(name, _)| name).collect()
}

#[pyfunction]
#[pyo3(signature = (per_thread, total, across_calls, /))]
fn set_cache_limits(per_thread: Option<usize>, total: Option<usize>, across_calls: Option<bool>) {
    let now = cache::limits();
    cache::set_limits(cache::Limits {
        per_thread: per_thread.unwrap_or(now.per_thread),
        total: total.unwrap_or(now.total),
        across_calls: across_calls.unwrap_or(now.across_calls),
    });
}

#[pyfunction]
fn cache_usage() -> (usize, usize, usize) {
    (cache::usage(), cache::limits().per_thread, cache::limits().total)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()?;
    module.add_class::<Policy>()?;
    module.add_function(wrap_pyfunction!(vector_levels, module)?)?;
    module.add_function(wrap_pyfunction!(set_cache_limits, module)?)?;
    module.add_function(wrap_pyfunction!(cache_usage, module)?)
}
