//! Reading large JSON files with few copies, within limits, and with errors that users can act on.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::error::Category;

use super::file;
use crate::error::{invalid, over_limit};
use crate::python_json::with_finite_numbers;
use crate::{Error, Result, limits};

/// The size of JSON that is held as a tree, which takes many times the memory. The largest published are about 1 MB.
const TREE_BYTES: usize = 16 << 20;
/// serde's errors hold nothing but a message, so this is how [`explain`] knows that a [`List`] was too long.
const LIST_TOO_LONG: &str = "a list is over the limit";

pub fn parse<'a, T: Deserialize<'a>>(file: &'a [u8]) -> Result<T> {
    serde_json::from_str(file::text(file)?).map_err(explain)
}

/// Parses settings. serde_json bounds their nesting.
pub fn tree(json: &[u8]) -> Result<Value> {
    settings(json)
}

/// Parses a small file that Python may have written, in which `Infinity` stands for "no limit".
pub fn settings<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    if json.len() > TREE_BYTES {
        let mib = TREE_BYTES >> 20;
        return Err(over_limit!(TREE_BYTES, Some(json.len()), "the settings are over the limit of {mib} MiB"));
    }
    parse(json).or_else(|_| parse(&with_finite_numbers(json)))
}

/// A part of a tree as a `T`. Errors call it `what`.
pub fn typed<T: DeserializeOwned>(value: &Value, what: impl fmt::Display) -> Result<T> {
    T::deserialize(value).map_err(|error| invalid!("{what} is not as expected: {}", brief(&error)))
}

pub fn explain(error: serde_json::Error) -> Error {
    match error.classify() {
        Category::Eof => invalid!("the file is cut short: its JSON stops at line {}; download it again", error.line()),
        Category::Data if error.to_string().starts_with(LIST_TOO_LONG) => {
            over_limit!(limits::VOCAB_ENTRIES, None, "{error}")
        }
        Category::Data => invalid!("the JSON is not as expected: {}", brief(&error)),
        _ if error.to_string().starts_with("recursion limit") => {
            over_limit!(128, None, "the JSON is nested over the limit of 128")
        }
        _ => invalid!("the file is not valid JSON: {error}"),
    }
}

/// serde quotes the offending value whole, however long, and a name as it stands, control characters and all.
fn brief(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let kept = message.floor_char_boundary(240);
    message[..kept].replace(char::is_control, "\u{FFFD}") + if kept < message.len() { "..." } else { "" }
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's entries in the order in which they are written.
pub struct Ordered<T>(pub Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Ordered<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
            type Value = Ordered<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Ordered<T>, A::Error> {
                List::collect(|| entries.next_entry()).map(|List(entries)| Ordered(entries))
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}

/// A list that is refused as soon as it is too long.
pub struct List<T>(pub Vec<T>);

impl<T> List<T> {
    pub fn collect<E: de::Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Self, E> {
        let mut items = Vec::new();
        while let Some(item) = next()? {
            if items.len() == limits::VOCAB_ENTRIES {
                return Err(E::custom(format!("{LIST_TOO_LONG} of {} entries", limits::VOCAB_ENTRIES)));
            }
            items.push(item);
        }
        Ok(Self(items))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = List<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
                List::collect(|| items.next_element())
            }
        }

        deserializer.deserialize_seq(Items(PhantomData))
    }
}
