//! The engine's one error type. Each kind carries its facts as fields, so that no caller has to read a message.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

/// Why a call was refused. Each message names the cause and, where there is one, the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has a value that cannot be used.
    #[error("{0}")]
    Argument(Message),
    /// A value in a chat has the wrong type.
    #[error("{0}")]
    WrongType(Message),
    /// A file or a text is damaged, or is not what it should be.
    #[error("{0}")]
    Invalid(Message),
    /// A valid setting or request that the engine cannot honour exactly.
    #[error("{message}")]
    Unsupported {
        /// The setting, in the words of its file, unless no single one is the cause.
        setting: Option<Box<str>>,
        /// What to tell the user.
        message: Message,
    },
    /// The input is past one of the engine's [limits](crate::limits).
    #[error("{message}")]
    Limit {
        /// The most that is allowed.
        limit: u64,
        /// How much there was, unless reading stopped before that was known.
        amount: Option<u64>,
        /// What to tell the user.
        message: Message,
    },
    /// A chat template is faulty, refuses the chat, or would not show all of it faithfully.
    #[error("{0}")]
    Template(Message),
    /// A chat template is past one of [its limits](crate::limits::template).
    #[error("{message}")]
    TemplateLimit {
        /// The most that is allowed.
        limit: u64,
        /// How much there was, unless the work stopped before that was known.
        amount: Option<u64>,
        /// What to tell the user.
        message: Message,
    },
    /// The text holds this string, which the caller's policy forbids.
    #[error("the text contains the disallowed special token {0:?}")]
    Disallowed(String),
    /// No token has this ID.
    #[error("Invalid token for decoding: {0}")]
    UnassignedId(u32),
    /// Reading a file of texts failed. The second field says why.
    #[error("{0}: {1}")]
    InFile(Box<Place>, Box<Error>),
    /// The system, or a stream that the caller gave, could not be read.
    #[error("{}", .0.0)]
    Io(IoError),
    /// The caller asked a long job to stop.
    #[error("interrupted")]
    Interrupted,
    /// The system had no more memory to give.
    #[error("out of memory")]
    OutOfMemory,
}

impl Error {
    /// Says what a fault of the input led to. The kind and the fields stay as they are.
    pub(crate) fn within(mut self, context: impl fmt::Display) -> Self {
        if let Self::Argument(message)
        | Self::Invalid(message)
        | Self::Unsupported { message, .. }
        | Self::Limit { message, .. } = &mut self
        {
            *message = [Part::Text(format!("{context}: "))].into_iter().chain(message.0.clone()).collect();
        }
        self
    }

    /// Says where in a file the fault lies. Running out of memory, or being stopped, is no fault of the file.
    pub fn at(self, place: Place) -> Self {
        match self {
            Self::OutOfMemory | Self::Interrupted => self,
            cause => Self::InFile(place.into(), cause.into()),
        }
    }
}

/// The result of a call that the engine may refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A sentence for the user. It keeps arguments' names apart, so that a command line can spell them as its options.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message(Box<[Part]>);

/// A part of a [`Message`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// Words, which may quote the input.
    Text(String),
    /// The name of an argument, such as `max_tokens`. It ends in `=` where the user is asked to pass it.
    Keyword(&'static str),
}

impl Message {
    /// The parts, in the order in which they are read.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }
}

impl FromIterator<Part> for Message {
    fn from_iter<Parts: IntoIterator<Item = Part>>(parts: Parts) -> Self {
        Self(parts.into_iter().collect())
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self([Part::Text(text)].into())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => formatter.write_str(text),
            Part::Keyword(name) => formatter.write_str(name),
        })
    }
}

/// A file, or one of its records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file, as the caller named it.
    pub path: PathBuf,
    /// What the file's records are called, such as "line", and this one's number, counted from 1.
    pub record: Option<(&'static str, u64)>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}", self.path)?;
        self.record.map_or(Ok(()), |(unit, number)| write!(formatter, ", {unit} {number}"))
    }
}

/// An [`io::Error`] that can be cloned and compared, as the rest of an [`Error`] can.
#[derive(Debug, Clone)]
pub struct IoError(pub Arc<io::Error>);

impl PartialEq for IoError {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for IoError {}

/// Makes a [`Message`] from format strings and, in brackets, the names of arguments.
///
/// ```
/// let overlap = 600;
/// let message = tokenwerk::message!(["overlap"] " is {overlap}; lower it");
/// assert_eq!(message.to_string(), "overlap is 600; lower it");
/// assert_eq!(message.parts()[0], tokenwerk::Part::Keyword("overlap"));
/// ```
#[macro_export]
macro_rules! message {
    (@part [$keyword:expr]) => { $crate::Part::Keyword($keyword) };
    (@part $text:literal) => { $crate::Part::Text(format!($text)) };
    ($($part:tt)+) => { $crate::Message::from_iter([$($crate::message!(@part $part)),+]) };
}
/// An [`Error::Argument`], from the parts that `message!` takes.
macro_rules! argument {
    ($($part:tt)+) => { $crate::Error::Argument($crate::message!($($part)+)) };
}
/// An [`Error::WrongType`], from the parts that `message!` takes.
macro_rules! wrong_type {
    ($($part:tt)+) => { $crate::Error::WrongType($crate::message!($($part)+)) };
}
/// An [`Error::Invalid`], from the arguments that `format!` takes.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*).into()) };
}
/// An [`Error::Unsupported`]. The arguments of `format!` name the setting.
macro_rules! unsupported {
    ($($setting:tt)*) => {{
        let setting = format!($($setting)*);
        let message = format!("{setting} is not supported").into();
        $crate::Error::Unsupported { setting: Some(setting.into()), message }
    }};
}
/// An [`Error::Unsupported`] for a request that no single setting rules out, from the arguments that `format!` takes.
macro_rules! cannot {
    ($($message:tt)*) => { $crate::Error::Unsupported { setting: None, message: format!($($message)*).into() } };
}
/// An [`Error::Limit`], from the limit, the amount if it is known, and the parts that `message!` takes.
macro_rules! over_limit {
    ($limit:expr, $amount:expr, $($part:tt)+) => {
        $crate::Error::Limit {
            limit: $limit as u64,
            amount: Option::<usize>::map($amount, |amount| amount as u64),
            message: $crate::message!($($part)+),
        }
    };
}
pub(crate) use {argument, cannot, invalid, message, over_limit, unsupported, wrong_type};

/// The start of `bytes`, quoted so that it is safe to put in a message.
pub(crate) fn excerpt(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(60)]);
    format!("{shown:?}{}", if bytes.len() > 60 { "..." } else { "" })
}
