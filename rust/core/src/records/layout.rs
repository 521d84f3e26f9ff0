//! How a file is divided into documents.

use std::ops::Range;
use std::sync::Arc;

use regex_automata::Input;
use regex_automata::meta::Regex;

use crate::Result;
use crate::error::{argument, over_limit};

const SEPARATOR_BYTES: usize = 1024;
/// The most that a separator can match, when each of its newlines is a CRLF.
pub(super) const LONGEST_BREAK: usize = 2 * SEPARATOR_BYTES;

/// How a file is divided into documents.
#[derive(Debug, Clone)]
pub enum Layout {
    /// The file is one document.
    Whole,
    /// Documents lie between matches. A stretch of nothing but white space is not a document.
    Separated(Arc<Regex>),
    /// Each line that is not blank is an object, and this field of it is a document.
    JsonLines(Arc<str>),
    /// The file is an array of objects, or objects one after another, and this field of each is a document.
    Json(Arc<str>),
    /// Each line that is not blank is a document. As in JSON Lines, LF, CRLF and CR all end a line.
    Lines,
    /// The file is as for [`Self::Json`], and each record is a document as it stands, unparsed.
    JsonRecords,
}

impl Layout {
    /// Plain text, whole or cut at a separator. A newline in the separator matches both LF and CRLF.
    pub fn text(separator: Option<&str>) -> Result<Self> {
        let Some(separator) = separator else { return Ok(Self::Whole) };
        if !(1..=SEPARATOR_BYTES).contains(&separator.len()) {
            let len = separator.len();
            return Err(match len {
                0 => argument!(["separator"] " is empty; it must have 1 to {SEPARATOR_BYTES} bytes"),
                _ => {
                    over_limit!(SEPARATOR_BYTES, Some(len), ["separator"] " is over the limit of {SEPARATOR_BYTES} bytes")
                }
            });
        }
        let pattern = regex_syntax::escape(&separator.replace("\r\n", "\n")).replace('\n', r"\r?\n");
        let regex = Regex::new(&pattern).map_err(|error| argument!(["separator"] " cannot be used: {error}"))?;
        Ok(Self::Separated(regex.into()))
    }

    /// What a record's number counts, unless the file is one document.
    pub fn unit(&self) -> Option<&'static str> {
        match self {
            Self::Whole => None,
            Self::Json(_) | Self::JsonRecords => Some("record"),
            Self::Separated(_) | Self::JsonLines(_) | Self::Lines => Some("line"),
        }
    }

    /// Whether each record is one line, which cannot be taken in pieces.
    pub(super) fn has_lines(&self) -> bool {
        !matches!(self, Self::Whole | Self::Separated(_))
    }

    /// The first break between records at or after `from`. More bytes may follow, unless `is_all`.
    pub(super) fn find_break(&self, bytes: &[u8], from: usize, is_all: bool) -> Option<Range<usize>> {
        match self {
            Self::Whole => None,
            Self::Separated(regex) => regex.find(Input::new(bytes).range(from..)).map(|found| found.range()),
            _ => {
                let at = from + memchr::memchr2(b'\n', b'\r', &bytes[from..])?;
                match bytes[at..] {
                    [b'\r', b'\n', ..] => Some(at..at + 2),
                    [b'\r'] if !is_all => None,
                    _ => Some(at..at + 1),
                }
            }
        }
    }
}
