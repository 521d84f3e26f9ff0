//! How the evaluator fails.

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
    pub(super) fn new(verb: &str, reason: &str) -> Self {
        let reason = &reason[..reason.floor_char_boundary(500)];
        Error::Template(format!("the chat template {verb} this chat: {reason}").into()).into()
    }
}

/// The failure of an operation, from the arguments that `format!` takes.
macro_rules! failure {
    ($($reason:tt)*) => { $crate::chat::jinja::fault::Fault::new("fails on", &format!($($reason)*)) };
}
/// The failure of something that Jinja has, and that templates cannot use here.
macro_rules! unavailable {
    ($($what:tt)*) => { $crate::chat::jinja::fault::failure!("{} is not available to chat templates", format!($($what)*)) };
}
pub(super) use {failure, unavailable};
