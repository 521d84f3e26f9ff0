//! How a file is divided into documents.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use regex_automata::Input;
use regex_automata::meta::Regex;

use super::stream::{has_extension, is_compressed};
use crate::Result;
use crate::error::invalid;

const SEPARATOR_BYTES: usize = 1024;
/// The most that a separator can match, when each of its newlines is a CRLF.
pub(super) const LONGEST_BREAK: usize = 2 * SEPARATOR_BYTES;

#[derive(Debug, Clone)]
pub enum Layout {
    /// The file is one document.
    Whole,
    /// Documents lie between matches. A stretch of nothing but white space is not a document.
    Separated(Arc<Regex>),
    /// Each line that is not blank is an object, and this field of it is a document.
    JsonLines(Arc<str>),
}

impl Layout {
    /// Plain text, whole or cut at a separator. A newline in the separator matches both LF and CRLF.
    pub fn text(separator: Option<&str>) -> Result<Self> {
        let Some(separator) = separator else { return Ok(Self::Whole) };
        if !(1..=SEPARATOR_BYTES).contains(&separator.len()) {
            return Err(invalid!("a separator must have 1 to {SEPARATOR_BYTES} bytes, not {}", separator.len()));
        }
        let pattern = regex_syntax::escape(&separator.replace("\r\n", "\n")).replace('\n', r"\r?\n");
        let regex = Regex::new(&pattern).map_err(|error| invalid!("the separator cannot be used: {error}"))?;
        Ok(Self::Separated(regex.into()))
    }

    pub fn json_lines(field: &str) -> Self {
        Self::JsonLines(field.into())
    }

    /// Whether the name ends in `.jsonl`, `.ndjson` or `.json`, before any extension for compression.
    pub fn is_json_lines(path: &Path) -> bool {
        let inner = path.file_stem().filter(|_| is_compressed(path)).map_or(path, Path::new);
        has_extension(inner, &["jsonl", "ndjson", "json"])
    }

    /// JSON Lines where the name says so, and otherwise one whole text.
    pub fn by_name(path: &Path, field: &str) -> Self {
        if Self::is_json_lines(path) { Self::json_lines(field) } else { Self::Whole }
    }

    /// The first break between records at or after `from`.
    pub(super) fn find_break(&self, bytes: &[u8], from: usize) -> Option<Range<usize>> {
        match self {
            Self::Whole => None,
            Self::Separated(regex) => regex.find(Input::new(bytes).range(from..)).map(|found| found.range()),
            Self::JsonLines(_) => memchr::memchr(b'\n', &bytes[from..]).map(|at| from + at..from + at + 1),
        }
    }
}
