//! From files and dicts to engines.

use std::collections::{BTreeMap, HashMap};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};
use tokenwerk::formats::{self, Companions, Format, Scope, Side, Usage, gguf, ranks};
use tokenwerk::message;
use tokenwerk::spec::{Spec, Vocab, VocabBuilder};

use crate::convert;
use crate::engine::Engine;
use crate::errors::{error, type_name, wrong_type};
use crate::objects;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(from_rank_file, module)?)?;
    module.add_function(wrap_pyfunction!(from_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(from_gpt2_merges, module)?)?;
    module.add_function(wrap_pyfunction!(read_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(format_of, module)?)?;
    module.add_function(wrap_pyfunction!(begins_gguf, module)?)?;
    module.add_function(wrap_pyfunction!(gguf_header_len, module)?)?;
    module.add_function(wrap_pyfunction!(role_candidates, module)?)?;
    module.add_function(wrap_pyfunction!(tokenizer_classes, module)?)?;
    module.add_function(wrap_pyfunction!(check_class, module)?)?;
    module.add_function(wrap_pyfunction!(with_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(from_files, module)?)
}

/// The items of a dict. Iterating a copy keeps another thread's changes to it from causing a panic.
fn specials(tokens: &Bound<'_, PyDict>) -> PyResult<Vec<(String, u32)>> {
    let items: Vec<(Bound<PyAny>, Bound<PyAny>)> = tokens.items().extract()?;
    if let Some(kind) =
        items.iter().find(|(token, _)| !token.is_instance_of::<PyString>()).map(|(key, _)| type_name(key))
    {
        return Err(wrong_type(
            message!("the keys of " ["special_tokens"] " must be str, not {kind}; give each token's text"),
        ));
    }
    items.iter().map(|(token, id)| Ok((token.extract()?, convert::id(id)?))).collect()
}

/// The engine of one of tiktoken's `Encoding`s.
fn compile_ranks(vocab: Vocab, pattern: &str, special_tokens: &Bound<'_, PyDict>) -> PyResult<Engine> {
    let spec = Spec::from_ranks(vocab, pattern, specials(special_tokens)?);
    Engine::compile(special_tokens.py(), Spec { drops_unmatched: true, ..spec })
}

#[pyfunction]
fn from_rank_file(py: Python<'_>, data: &[u8], pattern: &str, special_tokens: &Bound<'_, PyDict>) -> PyResult<Engine> {
    compile_ranks(convert::run(py, data.len(), || ranks::read(data))?, pattern, special_tokens)
}

#[pyfunction]
fn from_gpt2_merges(
    py: Python<'_>,
    merges: &[u8],
    pattern: &str,
    special_tokens: &Bound<'_, PyDict>,
) -> PyResult<Engine> {
    compile_ranks(convert::run(py, merges.len(), || ranks::from_gpt2_merges(merges))?, pattern, special_tokens)
}

#[pyfunction]
fn from_ranks(ranks: &Bound<'_, PyDict>, pattern: &str, special_tokens: &Bound<'_, PyDict>) -> PyResult<Engine> {
    // The copy of the dict, and the vocabulary while it is being sorted.
    tokenwerk::memory::expect(128 * ranks.len()).map_err(error)?;
    let mut vocab = VocabBuilder::default();
    for (token, rank) in ranks.copy()? {
        let bytes = token.cast::<PyBytes>().map_err(|_| {
            let kind = type_name(&token);
            wrong_type(message!("the keys of " ["mergeable_ranks"] " must be bytes, not {kind}; encode each as UTF-8"))
        })?;
        vocab.push(convert::id(&rank)?, bytes.as_bytes()).map_err(error)?;
    }
    compile_ranks(vocab.build().map_err(error)?, pattern, special_tokens)
}

#[pyfunction]
fn read_ranks<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyDict>> {
    let dict = objects::empty_dict(py)?;
    let insert = |token: &[u8], rank| objects::insert(&dict, token, rank).map_err(|_| tokenwerk::Error::OutOfMemory);
    ranks::for_each(data, insert).map_err(error)?;
    Ok(dict)
}

#[pyfunction]
#[pyo3(signature = (data, /))]
fn format_of(data: &[u8]) -> PyResult<String> {
    Format::of(data).map(|format| format!("{format:?}")).map_err(error)
}

#[pyfunction]
#[pyo3(signature = (start, /))]
fn begins_gguf(start: &[u8]) -> bool {
    gguf::begins(start)
}

#[pyfunction]
#[pyo3(signature = (start, /))]
fn gguf_header_len(py: Python<'_>, start: &[u8]) -> PyResult<Option<usize>> {
    convert::run(py, start.len(), || gguf::header_len(start))
}

#[pyfunction]
#[pyo3(signature = (tokens, /))]
fn role_candidates(tokens: Vec<String>) -> Vec<(&'static str, Vec<&'static str>)> {
    formats::role_candidates(|usual| tokens.iter().any(|token| token == usual)).into()
}

#[pyfunction]
fn tokenizer_classes() -> Vec<(Vec<String>, Vec<&'static str>)> {
    formats::class_names()
}

type Files = HashMap<String, PyBackedBytes>;

fn by_name(files: &Files, scope: Scope) -> Companions<'_> {
    let file = |name: &str| files.get(name).map(|bytes| &bytes[..]);
    Companions {
        merges: file("merges.txt"),
        tokenizer_config: file("tokenizer_config.json"),
        special_tokens_map: file("special_tokens_map.json"),
        added_tokens: file("added_tokens.json"),
        model_config: file("config.json"),
        processor_template: file("chat_template.json"),
        tekken: file("tekken.json"),
        scope,
    }
}

#[pyfunction]
#[pyo3(signature = (companions, /))]
fn check_class(companions: Files) -> PyResult<()> {
    formats::check_class(&by_name(&companions, Scope::Folder)).map_err(error)
}

#[pyfunction]
#[pyo3(signature = (data, companions, pattern, special_tokens, /, *, scope="folder", templates=BTreeMap::new()))]
fn from_files<'py>(
    data: &[u8],
    companions: Files,
    pattern: Option<&str>,
    special_tokens: &Bound<'py, PyDict>,
    scope: &str,
    templates: BTreeMap<String, String>,
) -> PyResult<(Engine, Bound<'py, PyDict>)> {
    let (py, special_tokens) = (special_tokens.py(), specials(special_tokens)?);
    let scope = match scope {
        "folder" => Scope::Folder,
        "object" => Scope::Object,
        _ => Scope::File,
    };
    let companions = by_name(&companions, scope);
    let (spec, usage) = convert::run(py, data.len(), || {
        let (spec, mut usage) = formats::read(data, &companions, pattern, special_tokens)?;
        usage.settle_templates(templates);
        let turn_markers = tokenwerk::chat::turn_markers(&spec, usage.chat_templates.values(), &usage.named_tokens);
        Ok((Spec { turn_markers, ..spec }, usage))
    })?;
    let config = config(py, usage, &spec)?;
    Ok((Engine::compile(py, spec)?, config))
}

#[pyfunction]
#[pyo3(signature = (engine, tokens, templates, named_tokens, /))]
fn with_tokens(
    py: Python,
    engine: &Engine,
    tokens: Vec<(String, bool)>,
    templates: Vec<String>,
    named_tokens: BTreeMap<String, String>,
) -> PyResult<Engine> {
    let spec = convert::run(py, usize::MAX, || {
        let spec = formats::with_tokens(engine.tokenizer.spec(), tokens)?;
        let turn_markers = tokenwerk::chat::turn_markers(&spec, &templates, &named_tokens);
        Ok(Spec { turn_markers, drops_unmatched: false, ..spec })
    })?;
    Engine::compile(py, spec)
}

fn config<'py>(py: Python<'py>, usage: Usage, spec: &Spec) -> PyResult<Bound<'py, PyDict>> {
    let side = |side| if side == Side::Left { "left" } else { "right" };
    let config = PyDict::new(py);
    for (field, role) in [("bos_id", "bos_token"), ("eos_id", "eos_token"), ("pad_id", "pad_token")] {
        config.set_item(field, usage.named_tokens.get(role).and_then(|token| spec.token_to_id(token)))?;
    }
    config.set_item("chat_templates", usage.chat_templates)?;
    config.set_item("named_tokens", usage.named_tokens)?;
    config.set_item("padding_side", side(usage.padding_side))?;
    config.set_item("truncation_side", side(usage.truncation_side))?;
    config.set_item("model_input_names", usage.model_input_names.map(|names| PyTuple::new(py, names)).transpose()?)?;
    config.set_item("model_max_length", usage.model_max_length)?;
    config.set_item("split_special_tokens", usage.split_special_tokens)?;
    config.set_item("stop_ids", usage.stop_ids.map(|ids| PyTuple::new(py, ids)).transpose()?)?;
    Ok(config)
}
