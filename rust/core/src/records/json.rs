//! One string field of a line of JSON.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};

use super::fault::Fault;
use super::text::{not_utf8, utf8};
use crate::Error;
use crate::error::{excerpt, invalid, message};
use crate::python_json::with_finite_numbers;

/// Calls `visit` with the text of `field`, or with what is wrong with the line. `rule` says what a record must be.
pub(super) fn with_field<T>(line: &[u8], field: &str, rule: &str, visit: impl FnOnce(Result<&str, Fault>) -> T) -> T {
    let finite;
    let parsed = match parse(line, field) {
        Err(error) if error.is_syntax() => {
            finite = with_finite_numbers(line);
            parse(&finite, field)
        }
        parsed => parsed,
    };
    let value = parsed.unwrap_or_else(|error| Err(describe(&error, line, field, rule).into()));
    match value.as_deref().ok().and_then(utf8) {
        Some(text) => visit(Ok(text)),
        None if utf8(line).is_none() => visit(Err(not_utf8())),
        None => match value {
            Ok(value) => visit(Ok(&without_surrogates(&value))),
            Err(fault) => visit(Err(fault)),
        },
    }
}

fn parse<'a>(line: &'a [u8], field: &str) -> serde_json::Result<Result<Cow<'a, [u8]>, Fault>> {
    let mut parser = serde_json::Deserializer::from_slice(line);
    parser.deserialize_map(Object(field)).and_then(|value| parser.end().map(|()| value))
}

/// Replaces each lone surrogate, which an escape can stand for, with one U+FFFD, as `encode` does.
fn without_surrogates(value: &[u8]) -> String {
    let pieces =
        value.utf8_chunks().map(|chunk| [chunk.valid(), if chunk.invalid() == [0xED] { "\u{FFFD}" } else { "" }]);
    pieces.flatten().collect()
}

fn describe(error: &serde_json::Error, line: &[u8], field: &str, rule: &str) -> Error {
    if !line.trim_ascii_start().starts_with(b"{") {
        return invalid!("{rule}, but this one does not begin with {{");
    }
    if error.is_data() {
        // The parser's own message would quote the value.
        return invalid!("expected a string in the field {field:?}");
    }
    // The parser sees one line, so its own line number would mislead.
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    invalid!("not a whole JSON object: {cause} at byte {}", error.column())
}

struct Object<'a>(&'a str);

impl<'de> Visitor<'de> for Object<'_> {
    type Value = Result<Cow<'de, [u8]>, Fault>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        let (Self(field), mut value, mut others) = (self, None, Vec::new());
        while let Some(key) = map.next_key_seed(Bytes)? {
            if *key != *field.as_bytes() {
                map.next_value::<IgnoredAny>()?;
                if value.is_none() && others.len() < 8 {
                    others.push(key);
                }
            } else if value.replace(Ok(map.next_value_seed(Bytes)?)).is_some() {
                value = Some(Err(invalid!("the field {field:?} occurs twice").into()));
            }
        }
        Ok(value.unwrap_or_else(|| {
            let reason = format!("there is no field {field:?}");
            let others = others.iter().map(excerpt).collect::<Vec<_>>().join(", ");
            let message = message!("{reason} among [{others}]; name the one that holds the text with "["field="]);
            Err(Fault::quoting(reason, Error::Invalid(message)))
        }))
    }
}

/// A string, read as bytes: that lets lone surrogates through, and is the parser's fastest path.
struct Bytes;

impl<'de> DeserializeSeed<'de> for Bytes {
    type Value = Cow<'de, [u8]>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl<'de> Visitor<'de> for Bytes {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(bytes.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }
}
