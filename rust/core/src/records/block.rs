//! A run of records, which any thread can parse.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::fault::Fault;
use super::json;
use super::layout::Layout;
use super::text::{BOM, RECORD_BYTES, not_utf8, too_long, utf8};
use crate::{Error, Place, Result};

/// A document, or a piece of a long plain one that was cut at seams.
#[derive(Debug)]
pub struct Record<'a> {
    /// The text, or what is wrong with the record.
    pub text: Result<&'a str, Fault>,
    /// The line on which the document begins, or its number in a JSON array, counted from 1.
    pub line: u64,
    /// Whether this piece begins its document.
    pub first: bool,
    /// Whether this piece ends its document.
    pub last: bool,
}

pub(super) struct Span {
    pub bytes: Range<usize>,
    pub line: u64,
    pub first: bool,
    pub last: bool,
}

/// Some records of one file, read but not yet parsed.
pub struct RecordBlock {
    pub(super) path: Arc<Path>,
    pub(super) layout: Layout,
    pub(super) bytes: Vec<u8>,
    pub(super) spans: Vec<Span>,
    pub(super) stored: u64,
}

impl RecordBlock {
    /// The size in memory.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// About how much of the file on disk this block stands for, to measure progress by.
    pub fn stored_size(&self) -> u64 {
        self.stored
    }

    /// Visits each record, good or bad.
    pub fn records(&self, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.spans.iter().try_for_each(|&Span { ref bytes, line, first, last }| {
            let bytes = &self.bytes[bytes.clone()];
            let mut visit = |text: Result<&str, Fault>| each(Record { text, line, first, last });
            // Files that were joined have byte-order marks on later lines too.
            let unmarked = bytes.strip_prefix(BOM).unwrap_or(bytes);
            match &self.layout {
                Layout::Whole | Layout::Separated(_) if bytes.len() > RECORD_BYTES => {
                    visit(Err(too_long("the document runs past", None, " with no place to cut it exactly")))
                }
                Layout::Whole | Layout::Separated(_) => visit(utf8(bytes).ok_or_else(not_utf8)),
                _ if bytes.len() > RECORD_BYTES => visit(Err(too_long("the record is longer than", None, ""))),
                _ if unmarked.trim_ascii_start().is_empty() => Ok(()),
                Layout::Lines | Layout::JsonRecords => visit(utf8(unmarked).ok_or_else(not_utf8)),
                Layout::JsonLines(field) => {
                    json::with_field(unmarked, field, "JSON Lines has one object on each line", visit)
                }
                Layout::Json(field) => json::with_field(unmarked, field, "a record is a JSON object", visit),
            }
        })
    }

    /// The error for a fault in the record with this number. It names the file and the record.
    pub fn error_in(&self, record: u64, cause: Error) -> Error {
        cause.at(Place { path: self.path.to_path_buf(), record: self.layout.unit().map(|unit| (unit, record)) })
    }

    /// Visits each record, and whether it continues a document. A bad one, or an error about it, stops the visit.
    pub fn texts(&self, mut each: impl FnMut(&str, bool) -> Result<()>) -> Result<()> {
        self.records(|Record { text, line, first, .. }| {
            text.map_err(Fault::error).and_then(|text| each(text, !first)).map_err(|cause| self.error_in(line, cause))
        })
    }
}
