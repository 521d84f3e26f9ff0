//! What is wrong with a record.

use crate::Error;

/// It has two wordings, because a list of skipped records is stored, and is shared along with its corpus.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<(String, Error)>);

impl Fault {
    /// A fault whose `error` may quote a part of the record. The `reason` must not.
    pub(crate) fn quoting(reason: impl Into<String>, error: Error) -> Self {
        Self((reason.into(), error).into())
    }

    /// The wording to store, which holds nothing of the record.
    pub fn reason(self) -> String {
        self.0.0
    }

    /// The error that stops the work.
    pub fn error(self) -> Error {
        self.0.1
    }
}

impl From<Error> for Fault {
    /// A fault whose error holds nothing of the record.
    fn from(error: Error) -> Self {
        Self::quoting(error.to_string(), error)
    }
}
