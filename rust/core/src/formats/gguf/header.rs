//! The keys and values at the start of a GGUF file. The list of tensors and the weights that follow are never read.

use std::collections::BTreeMap;

use super::refusal::{inexact, refuse};
use crate::error::{excerpt, invalid, over_limit};
use crate::{Error, Result, limits};

// The format's numbers for the types of values. Those of the other integers are in `fixed_size`.
const UINT8: u32 = 0;
const INT8: u32 = 1;
const UINT32: u32 = 4;
const INT32: u32 = 5;
const FLOAT32: u32 = 6;
const BOOL: u32 = 7;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const FLOAT64: u32 = 12;

/// A string begins with its length, in this many bytes.
const LENGTH_BYTES: u64 = 8;

fn fixed_size(kind: u32) -> Option<u64> {
    match kind {
        UINT8 | INT8 | BOOL => Some(1),
        2 | 3 => Some(2),
        UINT32 | INT32 | FLOAT32 => Some(4),
        10 | 11 | FLOAT64 => Some(8),
        _ => None,
    }
}

/// Whether these are the first bytes of a GGUF file: its mark, and then a version that no text could spell.
pub fn begins(start: &[u8]) -> bool {
    matches!(start, [b'G', b'G', b'U', b'F', _, 0, 0, _, ..])
}

/// The size of the header, which holds the tokenizer. `None` if it goes on past `start`, the file's first bytes.
pub fn header_len(start: &[u8]) -> Result<Option<usize>> {
    Ok(Header::parse(start)?.map(|header| header.len))
}

/// A value as the file has it.
#[derive(Clone, Copy)]
struct Value<'a> {
    /// For an array, the type of its items.
    kind: u32,
    is_array: bool,
    count: u64,
    bytes: &'a [u8],
}

pub struct Header<'a> {
    values: BTreeMap<&'a [u8], Value<'a>>,
    len: usize,
}

/// Why reading did not go on.
enum Stop {
    /// The bytes ran out.
    Short,
    Refused(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

fn damaged(fault: impl std::fmt::Display) -> Error {
    invalid!("this GGUF file is damaged: {fault}; download it again")
}

struct Cursor<'a> {
    file: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Refuses a size that the file has only announced, so that no caller fetches more of a header that is too large.
    fn check_room(&self, size: u64) -> Result<()> {
        let (limit, mib) = (limits::FILE_BYTES, limits::FILE_BYTES >> 20);
        match size <= (limit - self.at) as u64 {
            true => Ok(()),
            false => Err(over_limit!(
                limit,
                None,
                "the header of this GGUF file is over the limit of {mib} MiB, so it is probably damaged; "
                "download it again"
            )),
        }
    }

    fn take(&mut self, size: u64) -> Result<&'a [u8], Stop> {
        self.check_room(size)?;
        let bytes = self.file[self.at..].get(..size as usize).ok_or(Stop::Short)?;
        self.at += bytes.len();
        Ok(bytes)
    }

    fn u32(&mut self) -> Result<u32, Stop> {
        Ok(bytemuck::pod_read_unaligned(self.take(4)?))
    }

    fn u64(&mut self) -> Result<u64, Stop> {
        Ok(bytemuck::pod_read_unaligned(self.take(8)?))
    }

    fn string(&mut self) -> Result<&'a [u8], Stop> {
        let size = self.u64()?;
        self.take(size)
    }

    fn value(&mut self, key: &[u8]) -> Result<Value<'a>, Stop> {
        let outer = self.u32()?;
        let (kind, count) = if outer == ARRAY { (self.u32()?, self.u64()?) } else { (outer, 1) };
        let start = self.at;
        match (kind, fixed_size(kind)) {
            (_, Some(size)) => drop(self.take(count.saturating_mul(size))?),
            (STRING, _) => {
                self.check_room(count.saturating_mul(LENGTH_BYTES))?;
                (0..count).try_for_each(|_| self.string().map(drop))?;
            }
            (ARRAY, _) => return Err(inexact(format_args!("the array of arrays {}", excerpt(key))).into()),
            _ => return Err(damaged(format_args!("{} has the unknown type {kind}", excerpt(key))).into()),
        }
        Ok(Value { kind, is_array: outer == ARRAY, count, bytes: &self.file[start..self.at] })
    }

    fn header(&mut self) -> Result<Header<'a>, Stop> {
        if self.take(4)? != b"GGUF" {
            return Err(invalid!("this is not a GGUF file: it does not begin with \"GGUF\"").into());
        }
        check_version(self.u32()?)?;
        let (_tensors, count, limit) = (self.u64()?, self.u64()?, limits::GGUF_KEYS);
        if count > limit as u64 {
            return Err(Stop::Refused(over_limit!(
                limit,
                usize::try_from(count).ok(),
                "this GGUF file has {count} keys, over the limit of {limit}, so it is probably damaged; "
                "download it again"
            )));
        }
        let mut values = BTreeMap::new();
        for _ in 0..count {
            let key = self.string()?;
            if values.insert(key, self.value(key)?).is_some() {
                return Err(damaged(format_args!("it has the key {} twice", excerpt(key))).into());
            }
        }
        Ok(Header { values, len: self.at })
    }
}

fn check_version(version: u32) -> Result<()> {
    match version {
        2 | 3 => Ok(()),
        0 => Err(damaged("its version is 0")),
        1 => Err(refuse("GGUF version 1", "convert the model again with a current llama.cpp")),
        _ if version & 0xFFFF == 0 => Err(refuse("a big-endian GGUF file", "use the model's little-endian file")),
        _ => Err(refuse(format_args!("GGUF version {version}"), "upgrade tokenwerk")),
    }
}

impl<'a> Header<'a> {
    /// `None` if the header goes on past the end of `start`.
    fn parse(start: &'a [u8]) -> Result<Option<Self>> {
        match (Cursor { file: start, at: 0 }).header() {
            Ok(header) => Ok(Some(header)),
            Err(Stop::Short) => Ok(None),
            Err(Stop::Refused(error)) => Err(error),
        }
    }

    pub fn read(file: &'a [u8]) -> Result<Self> {
        Self::parse(file)?.ok_or_else(|| invalid!("this GGUF file is cut short inside its header; download it again"))
    }

    /// What follows `prefix` in each key that begins with it.
    pub fn names_under(&self, prefix: &str) -> impl Iterator<Item = &'a str> {
        self.values.keys().filter_map(move |key| str::from_utf8(key).ok()?.strip_prefix(prefix))
    }

    /// The value of `key`, if it has one. `read` gives `None` for a value that is not what is `expected`.
    fn get<T>(&self, key: &str, expected: &str, read: impl FnOnce(Value<'a>) -> Option<T>) -> Result<Option<T>> {
        let wrong = || invalid!("the key {} is not {expected}; convert the model again", excerpt(key));
        self.values.get(key.as_bytes()).map(|&value| read(value).ok_or_else(wrong)).transpose()
    }

    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        self.get(key, "a string in UTF-8", |value| match value {
            Value { kind: STRING, is_array: false, bytes, .. } => str::from_utf8(&bytes[LENGTH_BYTES as usize..]).ok(),
            _ => None,
        })
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, "true or false", |value| (value.kind == BOOL && !value.is_array).then(|| value.bytes != [0]))
    }

    /// An integer of any size. Its bits are taken as unsigned, so an ID of -1 is out of range, as it is meant to be.
    pub fn integer(&self, key: &str) -> Result<Option<u64>> {
        self.get(key, "an integer", |value| {
            let is_integer = !value.is_array && !matches!(value.kind, FLOAT32 | BOOL | STRING | FLOAT64);
            is_integer.then(|| value.bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
        })
    }

    pub fn bytes(&self, key: &str) -> Result<Option<&'a [u8]>> {
        self.get(key, "an array of bytes", |value| {
            (value.is_array && matches!(value.kind, UINT8 | INT8)).then_some(value.bytes)
        })
    }

    pub fn integers(&self, key: &str) -> Result<Option<impl ExactSizeIterator<Item = i32>>> {
        self.get(key, "an array of 32-bit integers", |value| {
            let items = value.bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes);
            (value.is_array && matches!(value.kind, UINT32 | INT32)).then_some(items)
        })
    }

    pub fn floats(&self, key: &str) -> Result<Option<impl ExactSizeIterator<Item = f32>>> {
        self.get(key, "an array of 32-bit floats", |value| {
            let items = value.bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
            (value.is_array && value.kind == FLOAT32).then_some(items)
        })
    }

    /// Each string ends at its first NUL, as it does for llama.cpp.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<&'a str>>> {
        let strings = |value: Value<'a>| (value.is_array && value.kind == STRING).then_some(value);
        let Some(Value { count, bytes, .. }) = self.get(key, "an array of strings", strings)? else { return Ok(None) };
        let (count, limit) = (count as usize, limits::VOCAB_ENTRIES);
        if count > limit {
            return Err(over_limit!(limit, Some(count), "{key} has {count} entries, over the limit of {limit}"));
        }
        let mut cursor = Cursor { file: bytes, at: 0 };
        let texts = std::iter::from_fn(|| cursor.string().ok()).enumerate().map(|(index, string)| {
            let string = &string[..string.iter().position(|&byte| byte == 0).unwrap_or(string.len())];
            str::from_utf8(string).map_err(|_| inexact(format_args!("entry {index} of {key}, which is not UTF-8,")))
        });
        texts.collect::<Result<_>>().map(Some)
    }
}
