//! One string field of a line of JSON.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, Visitor};

use super::block::{not_utf8, utf8};
use crate::error::excerpt;

/// Calls `visit` with the text of `field`, or with what is wrong with the line.
pub(super) fn with_field<T>(line: &[u8], field: &str, visit: impl FnOnce(Result<&str, String>) -> T) -> T {
    let mut parser = serde_json::Deserializer::from_slice(line);
    let parsed = parser.deserialize_map(Object(field)).and_then(|value| parser.end().map(|()| value));
    let value = parsed.as_ref().ok();
    match value.and_then(|value| utf8(value)) {
        Some(text) => visit(Ok(text)),
        None if utf8(line).is_none() => visit(Err(not_utf8())),
        None => match parsed {
            Ok(value) => visit(Ok(&without_surrogates(&value))),
            Err(error) => visit(Err(describe(&error, line))),
        },
    }
}

/// Replaces each lone surrogate, which an escape can spell, with one U+FFFD, as `encode` does.
fn without_surrogates(value: &[u8]) -> String {
    let pieces =
        value.utf8_chunks().map(|chunk| [chunk.valid(), if chunk.invalid() == [0xED] { "\u{FFFD}" } else { "" }]);
    pieces.flatten().collect()
}

fn describe(error: &serde_json::Error, line: &[u8]) -> String {
    if !line.trim_ascii_start().starts_with(b"{") {
        return format!("JSON Lines has one object on each line, but this is {}", excerpt(line.trim_ascii()));
    }
    // The parser sees one line, so its own line number would mislead.
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    if error.is_data() { cause.into() } else { format!("not a whole JSON object: {cause} at byte {}", error.column()) }
}

struct Object<'a>(&'a str);

impl<'de> Visitor<'de> for Object<'_> {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        let (Self(field), mut value, mut others) = (self, None, Vec::new());
        while let Some(key) = map.next_key_seed(Bytes(field))? {
            if *key != *field.as_bytes() {
                map.next_value::<IgnoredAny>()?;
                if value.is_none() && others.len() < 8 {
                    others.push(key);
                }
            } else if value.replace(map.next_value_seed(Bytes(field))?).is_some() {
                return Err(de::Error::custom(format_args!("the field {field:?} occurs twice")));
            }
        }
        value.ok_or_else(|| {
            let others = others.iter().map(excerpt).collect::<Vec<_>>().join(", ");
            de::Error::custom(format_args!(
                "there is no field {field:?} among [{others}]; name the field with the text"
            ))
        })
    }
}

/// A string, read as bytes: that lets lone surrogates through, and is the parser's fastest path.
struct Bytes<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for Bytes<'_> {
    type Value = Cow<'de, [u8]>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl<'de> Visitor<'de> for Bytes<'_> {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a string in the field {:?}", self.0)
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(bytes.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }
}
