//! A compiled tokenizer, as Python sees it. python/tokenwerk/_native/engine.pyi describes each call.

use std::ops::Range;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};
use tokenwerk::spec::{Content, Slot, Spec};
use tokenwerk::{Input, Path, Text, Tokenizer, cache, simd};

use crate::convert::{self, Texts, interruptible, run};
use crate::ints::Ints;
use crate::lists;

/// A longer text is shared between the cores at its seams, where Ctrl-C can stop it.
const LONG: usize = 1 << 20;
const ALL_CORES: usize = usize::MAX;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Policy(pub tokenwerk::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(allowed: Vec<String>, disallowed: Vec<String>) -> PyResult<Self> {
        tokenwerk::Policy::new(allowed, &disallowed).map(Self).map_err(convert::error)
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
        run(py, usize::MAX, || Tokenizer::new(spec)).map(Self::new)
    }

    fn new(tokenizer: Tokenizer) -> Self {
        Self { ints: Ints::new(tokenizer.spec().max_id()), tokenizer, ordinary: tokenwerk::Policy::default() }
    }

    #[inline]
    pub fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        self.ints.list(py, ids)
    }

    #[inline]
    pub fn policy<'a>(&'a self, policy: Option<&'a Policy>) -> &'a tokenwerk::Policy {
        policy.map_or(&self.ordinary, |policy| &policy.0)
    }

    #[inline]
    fn ids(&self, string: &Bound<PyString>, policy: Option<&Policy>) -> PyResult<Vec<u32>> {
        let (py, text, policy) = (string.py(), convert::text(string)?, self.policy(policy));
        if text.len() < LONG {
            return run(py, text.len(), || self.tokenizer.encode(text, policy));
        }
        interruptible(py, |check| Ok(self.tokenizer.encode_batch(&[text], policy, ALL_CORES, check)?.items))
    }
}

#[pymethods]
impl Engine {
    #[pyo3(signature = (text, policy, /))]
    fn encode<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> PyResult<Bound<'py, PyList>> {
        self.list(text.py(), &self.ids(text, policy)?)
    }

    #[pyo3(signature = (text, policy, /))]
    fn encode_to_numpy<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> PyResult<Array<'py, u32>> {
        Ok(self.ids(text, policy)?.into_pyarray(text.py()))
    }

    #[pyo3(signature = (text, /))]
    fn count(&self, text: &Bound<PyString>) -> PyResult<usize> {
        let (py, text) = (text.py(), convert::text(text)?);
        if text.len() < LONG {
            return run(py, text.len(), || self.tokenizer.encoder().count(text, &self.ordinary));
        }
        interruptible(py, |check| Ok(self.tokenizer.count_batch(&[text], ALL_CORES, check)?[0]))
    }

    #[pyo3(signature = (texts, policy, threads, /))]
    fn encode_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyList>> {
        lists::encode(texts.py(), self, &Texts::new(texts)?.texts()?, self.policy(policy), threads.unwrap_or(ALL_CORES))
    }

    #[pyo3(signature = (texts, threads, /))]
    fn count_batch(&self, texts: &Bound<PyAny>, threads: Option<usize>) -> PyResult<Vec<usize>> {
        let (py, strings) = (texts.py(), Texts::new(texts)?);
        let texts = strings.texts()?;
        interruptible(py, |check| self.tokenizer.count_batch(&texts, threads.unwrap_or(ALL_CORES), check))
    }

    #[pyo3(signature = (texts, policy, threads, /))]
    fn encode_flat<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        policy: Option<&Policy>,
        threads: Option<usize>,
    ) -> PyResult<(Array<'py, u32>, Array<'py, i64>)> {
        let (py, strings, policy) = (texts.py(), Texts::new(texts)?, self.policy(policy));
        let texts = strings.texts()?;
        let rows = interruptible(py, |check| {
            self.tokenizer.encode_batch(&texts, policy, threads.unwrap_or(ALL_CORES), check)
        })?;
        let offsets: Vec<_> = rows.bounds().iter().map(|&bound| bound as i64).collect();
        Ok((rows.items.into_pyarray(py), offsets.into_pyarray(py)))
    }

    #[pyo3(signature = (text, policy, /))]
    fn tokens<'py>(&self, text: &Bound<'py, PyString>, policy: Option<&Policy>) -> PyResult<Bound<'py, PyList>> {
        let (py, text, policy, mut tokens) = (text.py(), convert::text(text)?, self.policy(policy), Vec::new());
        let decoder = run(py, text.len(), || {
            self.tokenizer.encoder().tokens(text, policy, &mut tokens)?;
            self.tokenizer.decoder()
        })?;
        let list = self.list(py, &[])?;
        for token in tokens {
            let bytes = convert::bytes(py, decoder.token_bytes(token.id).unwrap_or_default())?;
            list.append((token.id, bytes, token.start, token.end))?;
        }
        Ok(list)
    }

    #[pyo3(signature = (text, shielded, /))]
    fn encode_shielded<'py>(
        &self,
        text: &Bound<'py, PyString>,
        shielded: Vec<(usize, usize)>,
    ) -> PyResult<Bound<'py, PyList>> {
        let shielded: Vec<Range<usize>> = shielded.into_iter().map(|(start, end)| start..end).collect();
        let (py, mut ids) = (text.py(), Vec::new());
        let input = Input::shielded(convert::text(text)?, &shielded);
        run(py, input.text.len(), || {
            self.tokenizer.encoder().encode(input, &tokenwerk::Policy::allow_all(), &mut ids)
        })?;
        self.list(py, &ids)
    }

    #[pyo3(signature = (piece, /))]
    fn encode_piece(&self, py: Python, piece: &[u8]) -> PyResult<Vec<u32>> {
        run(py, piece.len(), || self.tokenizer.encode_piece(piece))
    }

    #[pyo3(signature = (data, /))]
    fn encode_bytes(&self, py: Python, data: &[u8]) -> PyResult<Vec<u32>> {
        run(py, data.len(), || self.tokenizer.encode_bytes(data))
    }

    #[pyo3(signature = (text, policy, /))]
    fn encode_with_unstable(
        &self,
        text: &Bound<PyString>,
        policy: Option<&Policy>,
    ) -> PyResult<(Vec<u32>, Vec<Vec<u32>>)> {
        let (py, text, policy): (_, Text, _) = (text.py(), convert::text(text)?, self.policy(policy));
        let (ids, completions) = run(py, usize::MAX, || self.tokenizer.encode_with_unstable(text, policy))?;
        Ok((ids, Vec::from_iter(completions)))
    }

    #[pyo3(signature = (token, /))]
    fn id_of_bytes(&self, token: &[u8]) -> Option<u32> {
        self.tokenizer.spec().vocab.id(token)
    }

    fn ranks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let ranks = PyDict::new(py);
        self.tokenizer
            .spec()
            .vocab
            .visible()
            .try_for_each(|(id, token)| ranks.set_item(PyBytes::new(py, token), id))?;
        Ok(ranks)
    }

    fn added_tokens(&self) -> Vec<(&str, u32, bool)> {
        self.tokenizer.spec().added.iter().map(|token| (token.content.as_str(), token.id, token.special)).collect()
    }

    fn max_id(&self) -> u32 {
        self.tokenizer.spec().max_id()
    }

    fn frame(&self) -> (Vec<u32>, Vec<u32>) {
        let slots = &self.tokenizer.spec().template.single;
        let (before, after) = slots.split_at(slots.iter().position(|slot| slot.content == Content::First).unwrap_or(0));
        (before.iter().filter_map(Slot::token).collect(), after.iter().filter_map(Slot::token).collect())
    }

    fn to_bytes(&self, py: Python) -> Vec<u8> {
        py.detach(|| self.tokenizer.spec().to_bytes())
    }

    #[staticmethod]
    #[pyo3(signature = (stored, drops_unmatched=false, /))]
    fn from_bytes(py: Python, stored: &[u8], drops_unmatched: bool) -> PyResult<Self> {
        Self::compile(py, Spec { drops_unmatched, ..run(py, stored.len(), || Spec::from_bytes(stored))? })
    }

    #[pyo3(signature = (path, /))]
    fn forced(&self, py: Python, path: &str) -> PyResult<Self> {
        let fast = simd::levels().into_iter().map(|(name, level)| (name, Path::Fast(level)));
        let Some((_, path)) = fast.chain([("plain", Path::Plain)]).find(|&(name, _)| name == path) else {
            return Err(PyValueError::new_err(format!("{path:?} is neither \"plain\" nor a vector level of this CPU")));
        };
        run(py, usize::MAX, || Tokenizer::with_path(self.tokenizer.spec().clone(), path)).map(Self::new)
    }
}

#[pyfunction]
fn vector_levels() -> Vec<&'static str> {
    simd::levels().into_iter().map(|(name, _)| name).collect()
}

#[pyfunction]
#[pyo3(signature = (per_thread, total, /))]
fn set_cache_limits(per_thread: usize, total: usize) {
    cache::set_limits(cache::Limits { per_thread, total });
}

#[pyfunction]
fn cache_usage() -> (usize, usize, usize) {
    (cache::usage(), cache::limits().per_thread, cache::limits().total)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("DisallowedText", module.py().get_type::<convert::DisallowedText>())?;
    module.add_class::<Engine>()?;
    module.add_class::<Policy>()?;
    module.add_function(wrap_pyfunction!(vector_levels, module)?)?;
    module.add_function(wrap_pyfunction!(set_cache_limits, module)?)?;
    module.add_function(wrap_pyfunction!(cache_usage, module)?)
}
