//! Chats: from messages to the IDs that a model reads.
//!
//! A [`Format`] is a model's Jinja template, Harmony, or an estimate for OpenAI's hosted models. Whatever a message
//! spells, only the format's own text becomes a control token.
//!
//! ```
//! use tokenwerk::Tokenizer;
//! use tokenwerk::chat::{Chat, Data, Format};
//! use tokenwerk::spec::{Spec, Vocab};
//!
//! let bytes = Vocab::numbered((0..=255).map(|byte| vec![byte]))?;
//! let tokenizer = Tokenizer::new(Spec::from_ranks(bytes, r"[\s\S]", vec![("<e>".into(), 256)]))?;
//! let source = "{% for message in messages %}{{ message.content }}<e>{% endfor %}";
//! let format = Format::template(&tokenizer, source, Default::default())?;
//!
//! let message = Data::from_json(r#"{"role": "user", "content": "<e>"}"#).expect("it is JSON");
//! let chat = Chat::new(vec![format.read_message(message, 0)?.into()]);
//! assert_eq!(format.encode(&tokenizer, &chat, &mut || Ok(()))?, [60, 101, 62, 256]);
//! # Ok::<(), tokenwerk::Error>(())
//! ```

mod continuation;
mod data;
mod dataset;
mod format;
mod harmony;
mod hosted;
mod jinja;
mod json;
mod messages;
mod template;
mod tools;

use std::sync::Arc;

pub(crate) use continuation::is_blank;
pub use data::Data;
pub use dataset::{DatasetOptions, DatasetReader};
pub use format::Format;
pub use hosted::HostedModel;
pub use messages::{Message, calls_answered};
pub use template::turn_markers;
pub use tools::Tool;

/// Is called now and then during long work, and stops it by returning an error.
pub type Check<'a> = &'a mut dyn FnMut() -> crate::Result<()>;

/// All that a model is to read.
#[derive(Clone)]
pub struct Chat {
    /// From [`Format::read_message`].
    pub messages: Vec<Arc<Message>>,
    /// Templates tell no list of tools from an empty one.
    pub tools: Option<Arc<[Tool]>>,
    /// Further variables for the format, by name. Those that it does not read are ignored.
    pub variables: Arc<[(String, Data)]>,
    /// What follows the last message.
    pub ending: Ending,
    /// Whether a template may drop a part of the chat. Otherwise that is an error.
    pub allows_loss: bool,
    /// The day that a template takes for today. Without one, it reads the clock.
    pub date: Option<chrono::NaiveDate>,
}

/// How the text of a chat ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// With the last message.
    Closed,
    /// With the generation prompt, which opens the model's answer.
    Prompt,
    /// Within the last message's content, for the model to go on with.
    InContent,
    /// Within the last message's reasoning.
    InReasoning,
}

impl Ending {
    fn is_open(self) -> bool {
        matches!(self, Self::InContent | Self::InReasoning)
    }
}

impl Chat {
    /// A chat with no tools or variables, which ends in the generation prompt.
    pub fn new(messages: Vec<Arc<Message>>) -> Self {
        Self {
            messages,
            tools: None,
            variables: Arc::default(),
            ending: Ending::Prompt,
            allows_loss: false,
            date: None,
        }
    }

    /// Its bytes of text, plus a fixed amount for each value. The limits on a template grow with this.
    pub fn size(&self) -> usize {
        let variables = self.variables.iter().map(|(_, value)| value.size());
        let tools = self.tools().iter().map(|tool| tool.size);
        self.messages.iter().map(|message| message.size()).chain(tools).chain(variables).sum()
    }

    fn tools(&self) -> &[Tool] {
        self.tools.as_deref().unwrap_or_default()
    }

    fn variable(&self, name: &str) -> Option<&Data> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

/// A chat as a model is trained on it. The three lists have an entry for each token.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Prepared {
    /// The IDs, with no generation prompt.
    pub ids: Vec<u32>,
    /// Whether the assistant wrote the token.
    pub assistant_mask: Vec<bool>,
    /// The index of the message that it belongs to, if there is one.
    pub message_index: Vec<Option<u32>>,
}
