//! What all vocabulary files have in common: a size limit, and ways of being something else.

use crate::error::{excerpt, invalid, over_limit};
use crate::{Error, Result, limits};

/// The file's bytes less a byte-order mark, unless it is plainly no vocabulary.
pub fn content(file: &[u8]) -> Result<&[u8]> {
    if file.len() > limits::FILE_BYTES {
        let (limit, mib) = (limits::FILE_BYTES, limits::FILE_BYTES >> 20);
        // A caller may have stopped reading just past the limit, so the file's size is not known.
        return Err(over_limit!(limit, None, "the file is over the limit of {mib} MiB for a vocabulary"));
    }
    let content = file.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(file);
    let start = content.trim_ascii_start();
    let begins = |prefix: &[u8]| start.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let cause = if start.is_empty() {
        "the file is empty"
    } else if begins(b"version https://git-lfs") {
        "this is a Git LFS pointer, not the file itself; run `git lfs pull`"
    } else if begins(b"<!doctype html") || begins(b"<html") || begins(b"<?xml") {
        "this is an HTML or XML page, probably the error page of a failed download; download the raw file"
    } else if begins(b"\xFF\xFE") || begins(b"\xFE\xFF") {
        "the file is in UTF-16; save it as UTF-8"
    } else if begins(b"\x1F\x8B") || begins(b"PK\x03\x04") || begins(b"\x28\xB5\x2F\xFD") {
        "the file is compressed or an archive; unpack it first"
    } else {
        return Ok(content);
    };
    Err(invalid!("{cause}"))
}

pub fn text(file: &[u8]) -> Result<&str> {
    str::from_utf8(content(file)?).map_err(|error| match error.error_len() {
        Some(_) => invalid!("the file is not UTF-8 text: byte {} is invalid", error.valid_up_to()),
        None => invalid!("the file is cut short, in the middle of a character"),
    })
}

/// The two sides of each merge in a merges.txt.
pub fn merge_lines(text: &str) -> impl Iterator<Item = Result<(&str, &str)>> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with("#version"));
    lines.map(|(line, number)| {
        let pair = line.split_once(' ').filter(|(_, right)| !right.contains(' '));
        pair.ok_or_else(|| invalid!("line {number} is not two tokens and a space: {}", excerpt(line)))
    })
}

pub fn unrecognised() -> Error {
    invalid!(
        "the file is not a tokenizer.json, a tekken.json, a SentencePiece model, a GGUF file, a rank file, a vocab.json, \
         or a vocab.txt with [UNK] in it"
    )
}
