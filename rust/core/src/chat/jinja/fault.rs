//! How the evaluator fails.

use std::fmt;
use std::io::Write;

use crate::Error;

/// An [`Error`] in a box. Every step of the evaluator returns a result, which this keeps as small as a value.
pub struct Fault(pub(super) Box<Error>);

pub type Outcome<T> = Result<T, Fault>;

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        *fault.0
    }
}

impl Fault {
    /// `verb` says what the template does with the chat. The reason may quote a message, so it is kept short.
    #[cold]
    pub(super) fn new(verb: &str, reason: fmt::Arguments) -> Self {
        // Writing stops once the buffer is full, so a long text costs no time.
        let mut buffer = std::io::Cursor::new([0; 500]);
        _ = buffer.write_fmt(reason);
        let written = &buffer.get_ref()[..buffer.position() as usize];
        let reason = written.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Error::Template(format!("the chat template {verb} this chat: {reason}").into()).into()
    }
}

/// The failure of an operation, from the arguments that `format!` takes.
macro_rules! failure {
    ($($reason:tt)*) => { $crate::chat::jinja::fault::Fault::new("fails on", format_args!($($reason)*)) };
}
/// The failure of something that Jinja has, and that templates cannot use here.
macro_rules! unavailable {
    ($($what:tt)*) => { $crate::chat::jinja::fault::failure!("{} is not available to chat templates", format_args!($($what)*)) };
}
pub(super) use {failure, unavailable};
