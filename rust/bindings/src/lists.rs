//! Building a batch's lists on the calling thread, while the other threads go on encoding.

use pyo3::prelude::*;
use pyo3::types::PyList;
use tokenwerk::encode::IdBlock;
use tokenwerk::{Policy, Text, Tokenizer};

use crate::convert;
use crate::errors::error;
use crate::interrupts::Visits;
use crate::ints::{CollectorPause, Ints};

pub fn encode<'py>(
    py: Python<'py>,
    tokenizer: &Tokenizer,
    ints: &Ints,
    texts: &[Text],
    policy: &Policy,
    threads: usize,
) -> PyResult<Bound<'py, PyList>> {
    let mut builder =
        Builder { ints, lists: ints.list(py, &[])?.unbind(), waiting: Vec::new(), unfinished: Vec::new() };
    let encoded = Visits::eager().detach(py, |visits| {
        tokenizer.encode_blocks(texts, policy, threads, |block| {
            builder.waiting.push(block);
            visits.when_due(|py| builder.build(py))
        })
    });
    encoded?.map_err(error)?;
    builder.build(py)?;
    Ok(builder.lists.into_bound(py))
}

struct Builder<'a> {
    ints: &'a Ints,
    lists: Py<PyList>,
    waiting: Vec<IdBlock>,
    /// The IDs so far of a text that spans blocks.
    unfinished: Vec<u32>,
}

impl Builder<'_> {
    fn build(&mut self, py: Python) -> PyResult<()> {
        let _pause = CollectorPause::new(py);
        for IdBlock { ids, ends } in self.waiting.drain(..) {
            let mut start = 0;
            for end in ends {
                let mut ids = &ids[std::mem::replace(&mut start, end)..end];
                if !self.unfinished.is_empty() {
                    extend(&mut self.unfinished, ids)?;
                    ids = &self.unfinished;
                }
                self.lists.bind(py).append(self.ints.list(py, ids)?)?;
                self.unfinished.clear();
            }
            extend(&mut self.unfinished, &ids[start..])?;
        }
        Ok(())
    }
}

fn extend(ids: &mut Vec<u32>, more: &[u32]) -> PyResult<()> {
    convert::reserve(ids, more.len())?;
    ids.extend(more);
    Ok(())
}
