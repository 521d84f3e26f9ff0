//! Feeds a Python iterable of texts and readers to a trainer.

use pyo3::prelude::*;
use pyo3::types::PyString;
use tokenwerk::message;
use tokenwerk::spec::Form;
use tokenwerk::train::{Options, Progress, Stage, Trainer};

use crate::convert;
use crate::engine::Engine;
use crate::errors::{error, wrong_value};
use crate::guarded::{self, Items};
use crate::interrupts::Visits;
use crate::objects;
use crate::texts::{RecordReader, exclusive};

/// For each thread, how much is taken from the iterable before it is counted.
const BATCH_UNITS: usize = 2 << 20;
/// What an item adds to a batch apart from its text: about the size of its objects.
const ITEM_UNITS: usize = 64;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct TrainingOptions {
    model: String,
    vocab_size: Option<usize>,
    merges: Option<usize>,
    pattern: Option<String>,
    special_tokens: Vec<String>,
    unknown_token: Option<String>,
    frame: (Option<String>, Option<String>),
    min_frequency: u64,
    max_token_length: Option<usize>,
    max_word_length: Option<usize>,
    character_coverage: Option<f64>,
    normalization: Option<String>,
    lowercase: bool,
    threads: Option<usize>,
}

impl TrainingOptions {
    fn parse(self) -> PyResult<Options> {
        Ok(Options {
            kind: self.model.parse().map_err(error)?,
            vocab_size: self.vocab_size,
            merges: self.merges,
            pattern: self.pattern,
            special_tokens: self.special_tokens,
            unknown_token: self.unknown_token,
            frame: self.frame,
            min_frequency: self.min_frequency,
            max_token_length: self.max_token_length,
            max_word_length: self.max_word_length,
            character_coverage: self.character_coverage,
            normalization: self.normalization.as_deref().map(form).transpose()?,
            lowercase: self.lowercase,
            // Each thread has a tally, and more threads than cores gain nothing.
            threads: self.threads.map_or_else(tokenwerk::cores, |threads| threads.min(4 * tokenwerk::cores())),
        })
    }
}

fn form(name: &str) -> PyResult<Form> {
    match name.to_ascii_lowercase().as_str() {
        "nfc" => Ok(Form::Nfc),
        "nfd" => Ok(Form::Nfd),
        "nfkc" => Ok(Form::Nfkc),
        "nfkd" => Ok(Form::Nfkd),
        _ => Err(wrong_value(message!(["normalization"] r#" is "nfc", "nfd", "nfkc" or "nfkd", not {name:?}"#))),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train, module)?)
}

/// The iterable runs only on the calling thread, as a database cursor may need it to.
#[pyfunction]
#[pyo3(signature = (items, options, report, /))]
fn train(items: &Bound<'_, PyAny>, options: TrainingOptions, report: Option<Py<PyAny>>) -> PyResult<(Engine, usize)> {
    let (py, options) = (items.py(), options.parse()?);
    let mut reporter = Reporter { callback: report, latest: None, visits: Visits::steady() };
    let batch_units = BATCH_UNITS * options.threads;
    let mut trainer = Trainer::new(options).map_err(error)?;
    let mut items = Items::of(items)?.fuse();
    loop {
        let (mut strings, mut readers, mut units) = (Vec::new(), Vec::new(), 0);
        while units < batch_units
            && let Some(item) = items.next()
        {
            units += ITEM_UNITS;
            match item?.cast_into::<PyString>() {
                Ok(string) => {
                    units += convert::text(&string)?.len();
                    convert::reserve(&mut strings, 1)?;
                    strings.push(string);
                }
                Err(other) => match other.into_inner() {
                    // `None` asks for what has come so far to be counted now.
                    other if other.is_none() => break,
                    reader => readers.push(reader.cast_into::<RecordReader>()?),
                },
            }
        }
        if units == 0 {
            break;
        }
        // Empty texts make no progress to report.
        guarded::check_signals(py)?;
        let texts = convert::texts(&strings)?;
        let mut held = readers.iter().map(|reader| exclusive(&reader.get().0)).collect::<PyResult<Vec<_>>>()?;
        let readers = held.iter_mut().map(|reader| &mut **reader).collect();
        reporter.run(py, |report| {
            trainer.add_texts(&texts, &mut *report)?;
            trainer.add_files(readers, report)
        })?;
    }
    let trained = reporter.run(py, |report| trainer.finish(report))?;
    tell(py, reporter.callback.as_ref(), reporter.latest)?;
    Ok((Engine::compile(py, trained.spec)?, trained.missing))
}

/// Passes a trainer's progress on to Python.
struct Reporter {
    callback: Option<Py<PyAny>>,
    latest: Option<Progress>,
    visits: Visits,
}

impl Reporter {
    /// Runs `work` without the GIL. An exception from the callback or from a signal's handler ends it.
    fn run<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut dyn FnMut(Progress) -> tokenwerk::Result<()>) -> tokenwerk::Result<T> + Send,
    ) -> PyResult<T> {
        let (callback, latest) = (self.callback.as_ref(), &mut self.latest);
        let result = self.visits.detach(py, |visits| {
            work(&mut |progress| match latest.replace(progress) {
                Some(earlier) if earlier.stage == progress.stage => visits.when_due(|py| tell(py, callback, *latest)),
                // The start of training and the end of each stage are always told, however soon they come.
                earlier => visits.now(|py| tell(py, callback, earlier.or(*latest))),
            })
        });
        result?.map_err(error)
    }
}

fn tell(py: Python, callback: Option<&Py<PyAny>>, progress: Option<Progress>) -> PyResult<()> {
    let (Some(callback), Some(Progress { stage, done, total })) = (callback, progress) else { return Ok(()) };
    let stage = match stage {
        Stage::Counting => "Counting",
        Stage::Merging => "Merging",
        Stage::Pruning => "Pruning",
    };
    objects::call(callback.bind(py), (stage, done, total)).map(drop)
}
