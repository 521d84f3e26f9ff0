//! The plain data that a chat is made of.

use jiter::JsonValue;

use super::jinja::{self, Dict, JsonStyle, List, ListKind, Meter, Origin, Outcome, Str, Value};
use crate::Result;
use crate::limits::{CHAT_DEPTH, CHAT_VALUE_SIZE};

/// A value of one of JSON's types. A chat holds no others, since a template could call their methods.
#[derive(Debug, Clone, PartialEq)]
pub enum Data {
    /// `null`, or Python's `None`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer that fits 64 bits.
    Int(i64),
    /// The decimal digits of a larger one.
    BigInt(String),
    /// Any other number.
    Float(f64),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<Data>),
    /// An object, in its order. The keys are strings or integers.
    Dict(Vec<(Data, Data)>),
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Data {
    /// Reads JSON as Python's `json` does. Gives `None` if it is faulty, or is nested past the limit for chats.
    pub fn from_json(json: &str) -> Option<Self> {
        let parse = |json: &str| Self::from_parsed(&JsonValue::parse(json.as_bytes(), true).ok()?, 0);
        parse(json).or_else(|| parse(&without_lone_surrogates(json)))
    }

    pub(super) fn from_parsed(value: &JsonValue, depth: usize) -> Option<Self> {
        let inner = |value| Self::from_parsed(value, depth + 1);
        Some(match value {
            JsonValue::Str(text) => Self::Text(text.to_string()),
            _ if depth > CHAT_DEPTH => return None,
            JsonValue::Null => Self::Null,
            JsonValue::Bool(truth) => Self::Bool(*truth),
            JsonValue::Int(number) => Self::Int(*number),
            JsonValue::BigInt(number) => {
                i64::try_from(number).map_or_else(|_| Self::BigInt(number.to_string()), Self::Int)
            }
            JsonValue::Float(number) => Self::Float(*number),
            JsonValue::Array(items) => Self::List(items.iter().map(inner).collect::<Option<_>>()?),
            JsonValue::Object(entries) => Self::Dict(
                entries.iter().map(|(key, value)| Some((Self::from(&**key), inner(value)?))).collect::<Option<_>>()?,
            ),
        })
    }

    pub(super) fn dict<const N: usize>(entries: [(&str, Self); N]) -> Self {
        Self::Dict(entries.map(|(key, value)| (key.into(), value)).into())
    }

    /// As Python's `json.dumps` writes it, but with no escapes for other scripts.
    pub(super) fn to_json(&self, separators: [&str; 2]) -> Result<String> {
        let meter = Meter::new(self.size());
        let style = JsonStyle { separators: separators.map(Str::own), ..JsonStyle::default() };
        Ok(jinja::json_text(&self.to_value(Origin::OWN, &meter)?, &style, &meter)?.to_string())
    }

    /// As a template sees it, with all its strings from `origin`.
    pub(super) fn to_value<'a>(&'a self, origin: Origin, meter: &'a Meter) -> Outcome<Value<'a>> {
        Ok(match self {
            Self::Null => Value::None,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(number) => Value::Int(*number),
            Self::BigInt(digits) => Value::BigInt(digits),
            Self::Float(number) => Value::Float(*number),
            Self::Text(text) => Str::new(text, origin).into(),
            Self::List(items) => {
                List::collect(meter, ListKind::List, items.iter().map(|item| item.to_value(origin, meter)))?.into()
            }
            Self::Dict(entries) => {
                let mut dict = Dict::new(meter);
                for (key, value) in entries {
                    dict.insert(key.to_value(origin, meter)?, value.to_value(origin, meter)?)?;
                }
                dict.into()
            }
        })
    }

    pub(super) fn size(&self) -> usize {
        CHAT_VALUE_SIZE
            + match self {
                Self::Text(text) | Self::BigInt(text) => text.len(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Dict(entries) => entries.iter().map(|(key, value)| key.size() + value.size()).sum(),
                _ => 0,
            }
    }

    /// The field of a dict, even if it is null.
    pub(super) fn entry(&self, name: &str) -> Option<&Self> {
        self.entries().iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
    }

    /// The field of a dict, unless it is null.
    pub(super) fn get(&self, name: &str) -> Option<&Self> {
        self.entry(name).filter(|value| !matches!(value, Self::Null))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_text()
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The entries of a dict. Anything else has none.
    pub(super) fn entries(&self) -> &[(Self, Self)] {
        if let Self::Dict(entries) = self { entries } else { &[] }
    }

    /// The items of a field that is a list.
    pub(super) fn list(&self, name: &str) -> Option<&[Self]> {
        if let Self::List(items) = self.get(name)? { Some(items) } else { None }
    }

    /// Whether Python takes it for false.
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) | Self::Int(0) => true,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Dict(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Whether it holds a character anywhere, by which it could be traced through a template.
    pub(super) fn has_text(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => items.iter().any(Self::has_text),
            _ => self.entries().iter().any(|(key, value)| key.has_text() || value.has_text()),
        }
    }

    /// Python's name for its type.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Text(_) => "str",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
        }
    }

    /// The start of it, as Python would write it, for a message.
    pub(super) fn quoted(&self) -> String {
        match self {
            Self::Text(text) => quoted(text),
            Self::Null => "None".into(),
            _ => format!("a {}", self.type_name()),
        }
    }
}

/// A model that is cut off in an emoji writes the escape of half a surrogate pair. As in any text, that is U+FFFD.
pub(super) fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        let (len, is_lone) = match (unit(&rest[at..]), rest.get(at + 6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, false),
            (Some(0xD800..0xE000), _) => (6, true),
            _ => (1 + usize::from(rest[at + 1..].starts_with('\\')), false),
        };
        mended.extend([&rest[..at], if is_lone { "\u{fffd}" } else { &rest[at..at + len] }]);
        rest = &rest[at + len..];
    }
    mended + rest
}

/// The start of a text, in Python's quotes and safe to put in a message.
pub(super) fn quoted(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(60)];
    format!("'{}'{}", start.escape_debug(), if start.len() < text.len() { "..." } else { "" })
}
