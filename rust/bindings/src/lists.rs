//! Building a batch's lists on the calling thread, while the other threads go on encoding.

use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::PyList;
use tokenwerk::{Block, Error, Policy, Text};

use crate::engine::Engine;
use crate::ints::CollectorPause;
use crate::{convert, guarded};

pub fn encode<'py>(
    py: Python<'py>,
    engine: &Engine,
    texts: &[Text],
    policy: &Policy,
    threads: usize,
) -> PyResult<Bound<'py, PyList>> {
    let mut builder =
        Builder { engine, lists: engine.list(py, &[])?.unbind(), waiting: Vec::new(), unfinished: Vec::new() };
    let (mut raised, mut next_turn) = (None, Instant::now());
    let result = py.detach(|| {
        engine.tokenizer.encode_blocks(texts, policy, threads, |block| {
            builder.waiting.push(block);
            let asked = Instant::now();
            if asked >= next_turn {
                raised = Python::try_attach(|py| {
                    // Where another Python thread is busy, each turn is a long wait, so we ask for few.
                    next_turn = asked + 8 * asked.elapsed();
                    guarded::check_signals(py).and_then(|()| builder.build(py)).err()
                })
                .flatten();
            }
            if raised.is_some() { Err(Error::Interrupted) } else { Ok(()) }
        })
    });
    raised.map_or_else(|| result.map_err(convert::error), Err)?;
    builder.build(py)?;
    Ok(builder.lists.into_bound(py))
}

struct Builder<'a> {
    engine: &'a Engine,
    lists: Py<PyList>,
    waiting: Vec<Block>,
    /// The IDs so far of a text that spans blocks.
    unfinished: Vec<u32>,
}

impl Builder<'_> {
    fn build(&mut self, py: Python) -> PyResult<()> {
        let _pause = CollectorPause::new(py);
        for Block { ids, ends } in self.waiting.drain(..) {
            let mut start = 0;
            for end in ends {
                let mut ids = &ids[std::mem::replace(&mut start, end)..end];
                if !self.unfinished.is_empty() {
                    extend(&mut self.unfinished, ids)?;
                    ids = &self.unfinished;
                }
                self.lists.bind(py).append(self.engine.list(py, ids)?)?;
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
