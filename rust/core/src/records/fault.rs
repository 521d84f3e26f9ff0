//! What is wrong with a record.

/// It has two wordings, because a list of skipped records is stored, and is shared along with its corpus.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    reason: String,
    quoting: Option<String>,
}

impl Fault {
    /// A fault whose `message` quotes a part of the record. The `reason` must not.
    pub(crate) fn quoting(reason: impl Into<String>, message: String) -> Self {
        Self { reason: reason.into(), quoting: Some(message) }
    }

    /// The wording to store, which holds nothing of the record.
    pub fn reason(self) -> String {
        self.reason
    }

    /// The wording for an error that stops the work.
    pub fn message(self) -> String {
        self.quoting.unwrap_or(self.reason)
    }
}

impl From<String> for Fault {
    /// A fault whose reason holds nothing of the record.
    fn from(reason: String) -> Self {
        Self { reason, quoting: None }
    }
}
