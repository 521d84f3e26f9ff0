//! Finding the fields of a file that this reader does not know. One of them could change IDs.

use std::fmt;

use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::Value;

use crate::Result;
use crate::error::{excerpt, unsupported};
use crate::formats::json::Str;

/// More than any caller has harmless names for, so that one is left to refuse.
const MOST_NOTED: usize = 4;

pub fn refuse<T>(field: &str, owner: &str) -> Result<T> {
    Err(unsupported!("the field {} of {owner}", excerpt(field)))
}

/// A field, at any depth, that `written` has and `understood` lacks. The latter is what was read, written out again.
pub fn first_lost<'a>(written: &'a Value, understood: &Value) -> Option<&'a str> {
    match (written, understood) {
        (Value::Object(fields), Value::Object(kept)) => fields.iter().find_map(|(name, value)| match kept.get(name) {
            Some(kept) => first_lost(value, kept),
            None => Some(name),
        }),
        (Value::Array(items), Value::Array(kept)) => {
            items.iter().zip(kept).find_map(|(item, kept)| first_lost(item, kept))
        }
        _ => None,
    }
}

/// A struct, and the names of the fields that it passed over. It is for objects too large to be held as a tree.
pub struct Noted<T> {
    pub known: T,
    unknown: Vec<String>,
}

impl<T> Noted<T> {
    /// Refuses each unknown field that is not `harmless`.
    pub fn strict(self, owner: &str, harmless: &[&str]) -> Result<T> {
        match self.unknown.iter().find(|name| !harmless.contains(&name.as_str())) {
            Some(name) => refuse(name, owner),
            None => Ok(self.known),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Noted<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut unknown = Vec::new();
        let known = T::deserialize(Watching { inner: deserializer, fields: &[], unknown: &mut unknown })?;
        Ok(Self { known, unknown })
    }
}

/// Wraps a deserializer, then the struct's visitor, then its entries, to compare each key with the struct's `fields`.
struct Watching<'a, I> {
    inner: I,
    fields: &'static [&'static str],
    unknown: &'a mut Vec<String>,
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Watching<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Watching { inner: visitor, fields, unknown: self.unknown })
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Watching<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Watching { inner: entries, fields: self.fields, unknown: self.unknown })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Watching<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let Some(Str(key)) = self.inner.next_key()? else { return Ok(None) };
        let is_new = !self.fields.contains(&&*key) && !self.unknown.iter().any(|noted| *noted == key);
        if is_new && self.unknown.len() < MOST_NOTED {
            self.unknown.push(key.to_string());
        }
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}
