//! What the bytes of a record must be to count as text.

use super::fault::Fault;
use crate::Error;
use crate::error::{invalid, message, over_limit};

/// The size, after decompression, of one JSON record, one value of a column, or a stretch of text that has no seam.
pub const RECORD_BYTES: usize = 128 << 20;
pub(super) const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// The bytes as text, if they are UTF-8.
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

/// The text of a value in a column of strings, where `None` is a null.
pub fn column_text(value: Option<&[u8]>) -> Result<&str, Fault> {
    let value = value.ok_or_else(|| invalid!("the value is null"))?;
    if value.len() > RECORD_BYTES {
        return Err(too_long("the value is longer than", Some(value.len()), ""));
    }
    Ok(utf8(value).ok_or_else(|| invalid!("the value is not UTF-8"))?)
}

pub(super) fn not_utf8() -> Fault {
    let message = message!("this is not UTF-8 text. Name its encoding with " ["encoding="] ", such as cp1252");
    Fault::quoting("the text is not UTF-8", Error::Invalid(message))
}

pub(super) fn too_long(subject: &str, size: Option<usize>, remark: &str) -> Fault {
    let limit = RECORD_BYTES >> 20;
    over_limit!(RECORD_BYTES, size, "{subject} the limit of {limit} MiB{remark}; split it").into()
}
