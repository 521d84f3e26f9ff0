//! A run of records, which any thread can parse.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Fault, Layout, RECORD_BYTES, json};
use crate::Result;
use crate::error::invalid;

pub(super) const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// A document, or a piece of a long plain one that was cut at seams.
#[derive(Debug)]
pub struct Record<'a> {
    /// The text, or what is wrong with the record.
    pub text: Result<&'a str, Fault>,
    /// The line on which the document begins, counted from 1.
    pub line: u64,
    /// Whether this piece begins its document, and whether it ends it.
    pub first: bool,
    pub last: bool,
}

pub(super) struct Span {
    pub bytes: Range<usize>,
    pub line: u64,
    pub first: bool,
    pub last: bool,
}

pub struct Block {
    pub(super) path: Arc<Path>,
    pub(super) layout: Layout,
    pub(super) bytes: Vec<u8>,
    pub(super) spans: Vec<Span>,
    pub(super) stored: u64,
}

impl Block {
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
            match &self.layout {
                layout if bytes.len() > RECORD_BYTES => visit(Err(too_long(layout).into())),
                Layout::JsonLines(field) => {
                    // Files that were joined have byte-order marks on later lines too.
                    let line = bytes.strip_prefix(BOM).unwrap_or(bytes);
                    if line.trim_ascii_start().is_empty() { Ok(()) } else { json::with_field(line, field, visit) }
                }
                _ => visit(utf8(bytes).ok_or_else(not_utf8)),
            }
        })
    }

    /// Visits the text of each record. A bad record is an error that names its file and line.
    pub fn texts(&self, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.records(|Record { text, line, .. }| {
            each(text.map_err(|fault| invalid!("{:?}, line {line}: {}", self.path, fault.message()))?)
        })
    }
}

pub fn utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

pub(super) fn not_utf8() -> Fault {
    String::from("the document that begins here is not UTF-8; save the file as UTF-8").into()
}

fn too_long(layout: &Layout) -> String {
    let limit = RECORD_BYTES >> 20;
    match layout {
        Layout::JsonLines(_) => format!("the line is longer than the limit of {limit} MiB; split the record"),
        _ => format!("the document runs past the limit of {limit} MiB with no place to cut it exactly; split it"),
    }
}
