//! The engine's one error type.

/// Why a call was refused. Each message names the cause and, where there is one, the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, an argument or a text is wrong, or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// A valid setting that the engine cannot honour exactly.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The text holds this string, which the caller's policy forbids.
    #[error("the text contains the disallowed special token {0:?}")]
    Disallowed(String),
    #[error("Invalid token for decoding: {0}")]
    UnassignedId(u32),
    /// The caller asked a long job to stop.
    #[error("interrupted")]
    Interrupted,
    #[error("out of memory")]
    OutOfMemory,
}

impl Error {
    /// Says what a fault of the input led to. Running out of memory, or being stopped, is no such fault.
    pub(crate) fn within(self, context: impl std::fmt::Display) -> Self {
        match self {
            Self::OutOfMemory | Self::Interrupted => self,
            cause => Self::Invalid(format!("{context}: {cause}")),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}
macro_rules! unsupported {
    ($($setting:tt)*) => { $crate::Error::Unsupported(format!($($setting)*)) };
}
pub(crate) use {invalid, unsupported};

/// The start of `bytes`, quoted so that it is safe to put in a message.
pub(crate) fn excerpt(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(60)]);
    format!("{shown:?}{}", if bytes.len() > 60 { "..." } else { "" })
}
