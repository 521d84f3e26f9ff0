//! Chats and their formats, as Python sees them. python/tokenwerk/_native/chat.pyi describes each call.

mod data;

use std::collections::BTreeMap;
use std::sync::Arc;

use data::Reader;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use tokenwerk::chat::{self, Check, Ending, Format, HostedModel, Tool};
use tokenwerk::{Result, Tokenizer, memory};

use crate::convert::run;
use crate::decode::ids;
use crate::engine::Engine;
use crate::errors::error;
use crate::interrupts::interruptible;
use crate::objects::{self, Made, Object};

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct ChatFormat {
    engine: Py<Engine>,
    pub format: Arc<Format>,
}

impl ChatFormat {
    fn message(&self, reader: &mut Reader, given: &Bound<PyAny>, position: usize) -> PyResult<Arc<chat::Message>> {
        let data = reader.read(given, &format_args!("messages[{position}]"))?;
        self.format.read_message(data, position).map(Arc::new).map_err(error)
    }
}

#[pymethods]
impl ChatFormat {
    #[staticmethod]
    #[pyo3(signature = (engine, source, named_tokens, /))]
    fn template(
        py: Python,
        engine: Py<Engine>,
        source: &str,
        named_tokens: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        let format = run(py, usize::MAX, || Format::template(&engine.get().tokenizer, source, named_tokens))?;
        Ok(Self { engine, format: format.into() })
    }

    #[staticmethod]
    #[pyo3(signature = (engine, /))]
    fn harmony(engine: Py<Engine>) -> PyResult<Self> {
        Ok(Self { format: Format::harmony(&engine.get().tokenizer).map_err(error)?.into(), engine })
    }

    #[staticmethod]
    #[pyo3(signature = (engine, is_gpt_4o, /))]
    fn hosted(engine: Py<Engine>, is_gpt_4o: bool) -> Self {
        Self { engine, format: Format::hosted(if is_gpt_4o { HostedModel::Gpt4o } else { HostedModel::Gpt4 }).into() }
    }

    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        objects::list(py, self.format.variables())
    }

    #[getter]
    fn reads_clock(&self) -> bool {
        self.format.reads_clock()
    }

    fn stop_ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        objects::list(py, interruptible(py, |check| self.format.stop_ids(&self.engine.get().tokenizer, check))?)
    }

    #[pyo3(signature = (messages, tools, variables, ending, allows_loss, /))]
    fn read(
        this: Py<Self>,
        messages: &Bound<PyList>,
        tools: Option<&Bound<PyList>>,
        variables: &Bound<PyDict>,
        ending: &str,
        allows_loss: bool,
    ) -> PyResult<Chat> {
        let (mut reader, mut chat) = (Reader::default(), chat::Chat { allows_loss, ..chat::Chat::new(Vec::new()) });
        if let Some(tools) = tools.filter(|tools| !tools.is_empty()) {
            let read =
                |(index, tool)| Tool::read(reader.read(&tool, &format_args!("tools[{index}]"))?, index).map_err(error);
            chat.tools = Some(tools.iter().enumerate().map(read).collect::<PyResult<_>>()?);
        }
        if !variables.is_empty() {
            let named: Vec<(String, Bound<PyAny>)> = variables.items().extract()?;
            let read = |(name, value): (String, _)| reader.read(&value, &name).map(|value| (name, value));
            chat.variables = named.into_iter().map(read).collect::<PyResult<_>>()?;
        }
        for (position, given) in messages.iter().enumerate() {
            memory::push(&mut chat.messages, this.get().message(&mut reader, &given, position)?).map_err(error)?;
        }
        chat.ending = match ending {
            "prompt" => Ending::Prompt,
            "content" => Ending::InContent,
            "reasoning" => Ending::InReasoning,
            _ => Ending::Closed,
        };
        Ok(Chat { format: this, chat })
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct Chat {
    format: Py<ChatFormat>,
    chat: chat::Chat,
}

impl Chat {
    fn engine(&self) -> &Engine {
        self.format.get().engine.get()
    }

    /// Runs `work` without the GIL, however short the chat: how long a template takes is not up to the chat.
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Format, &Tokenizer, &chat::Chat, Check) -> Result<T> + Send,
    ) -> PyResult<T> {
        interruptible(py, |check| work(&self.format.get().format, &self.engine().tokenizer, &self.chat, check))
    }

    fn with(&self, py: Python, chat: chat::Chat) -> Self {
        Self { format: self.format.clone_ref(py), chat }
    }
}

#[pymethods]
impl Chat {
    fn encode<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.engine().list(py, &self.run(py, Format::encode)?)
    }

    fn count<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.run(py, Format::count).object(py)
    }

    #[pyo3(signature = (lengths, /))]
    fn count_starts<'py>(&self, py: Python<'py>, lengths: Vec<usize>) -> PyResult<Bound<'py, PyList>> {
        objects::list(
            py,
            self.run(py, |format, tokenizer, chat, check| format.count_starts(tokenizer, chat, &lengths, check))?,
        )
    }

    fn render<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.run(py, |format, _, chat, check| format.render(chat, check))?.as_str().object(py)
    }

    fn prepare<'py>(&self, py: Python<'py>) -> Made<'py> {
        let [ids, mask, indices] = self.run(py, |format, tokenizer, chat, check| {
            let prepared = format.prepare(tokenizer, chat, check)?;
            Ok([
                memory::collect(prepared.ids.into_iter().map(i64::from))?,
                memory::collect(prepared.assistant_mask.into_iter().map(i64::from))?,
                memory::collect(prepared.message_index.into_iter().map(|index| index.map_or(-1, i64::from)))?,
            ])
        })?;
        (objects::array(py, ids)?, objects::array(py, mask)?, objects::array(py, indices)?).object(py)
    }

    #[pyo3(signature = (sampled, answer, stop_ids, /))]
    fn continued<'py>(
        &self,
        sampled: &Bound<'py, PyAny>,
        answer: usize,
        stop_ids: Vec<u32>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, mut ids) = (sampled.py(), ids::read(sampled)?);
        let more = self.run(py, |format, tokenizer, chat, check| {
            format.continuation(tokenizer, chat, answer, [&ids, &stop_ids], check)
        })?;
        memory::reserve(&mut ids, more.len()).map_err(error)?;
        ids.extend(more);
        self.engine().list(py, &ids)
    }

    #[getter]
    fn is_estimate(&self) -> bool {
        self.format.get().format.is_estimate()
    }

    fn allowing_loss(&self, py: Python) -> Self {
        self.with(py, chat::Chat { allows_loss: true, ..self.chat.clone() })
    }

    fn messages<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        objects::list(py, self.chat.messages.iter().map(|message| Bound::new(py, ChatMessage(Arc::clone(message)))))
    }

    fn callers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        objects::list(
            py,
            chat::calls_answered(&self.chat.messages).into_iter().map(|call| call.map(|(message, _)| message)),
        )
    }

    #[getter]
    fn has_tools(&self) -> bool {
        self.chat.tools.is_some()
    }

    #[pyo3(signature = (given, position, /))]
    fn read_message(&self, given: &Bound<PyAny>, position: usize) -> PyResult<ChatMessage> {
        self.format.get().message(&mut Reader::default(), given, position).map(ChatMessage)
    }

    #[pyo3(signature = (messages, /))]
    fn with_messages(&self, py: Python, messages: Vec<PyRef<ChatMessage>>) -> Self {
        let (messages, chat) = (messages.iter().map(|message| Arc::clone(&message.0)).collect(), &self.chat);
        let (tools, variables) = (chat.tools.clone(), Arc::clone(&chat.variables));
        self.with(py, chat::Chat { messages, tools, variables, ..*chat })
    }

    #[pyo3(signature = (as_empty_list, /))]
    fn without_tools(&self, py: Python, as_empty_list: bool) -> Self {
        self.with(py, chat::Chat { tools: as_empty_list.then(Arc::default), ..self.chat.clone() })
    }
}

#[pyclass(frozen, module = "tokenwerk._native")]
pub struct ChatMessage(Arc<chat::Message>);

#[pymethods]
impl ChatMessage {
    #[getter]
    fn position(&self) -> usize {
        self.0.position()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    #[getter]
    fn role<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.0.role().object(py)
    }

    #[getter]
    fn is_result(&self) -> bool {
        self.0.is_result()
    }

    fn text<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.0.text().object(py)
    }

    fn texts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        objects::list(py, self.0.texts().map_err(error)?)
    }

    fn given<'py>(&self, py: Python<'py>) -> Made<'py> {
        self.0.given().object(py)
    }
}

#[pyfunction]
#[pyo3(signature = (engine, ids, /))]
fn parse_reply<'py>(engine: &Engine, ids: &Bound<'py, PyAny>) -> Made<'py> {
    let (py, ids) = (ids.py(), ids::read(ids)?);
    run(py, ids.len(), || Format::parse_reply(&engine.tokenizer, &ids))?.object(py)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse_reply, module)?)?;
    module.add_class::<ChatFormat>()?;
    module.add_class::<Chat>()?;
    module.add_class::<ChatMessage>()
}
