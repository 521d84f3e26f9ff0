//! Reads the JSON of a stored chat, and gives up as soon as it is over the limits for one.

use jiter::{Jiter, JiterError, Peek};

use super::data::{Data, without_lone_surrogates};
use crate::error::{invalid, over_limit};
use crate::limits::{CHAT_DEPTH, CHAT_SIZE, CHAT_VALUE_SIZE};
use crate::{Error, Result, memory};

/// Its errors quote nothing of the JSON.
#[derive(Default)]
pub struct JsonReader {
    /// The size of all that it has read, counted as for a chat that comes from Python.
    size: usize,
}

fn faulty(error: JiterError) -> Error {
    invalid!("not whole JSON: {} at byte {}", error.error_type, error.index + 1)
}

impl JsonReader {
    /// The fields of an object for which `name_of` has a name, under those names. The others take no memory.
    pub fn fields<'n>(
        &mut self,
        json: &str,
        name_of: impl Fn(&str) -> Option<&'n str>,
    ) -> Result<Vec<(&'n str, Data)>> {
        self.whole(json, |this, parser| {
            if parser.peek().map_err(faulty)? != Peek::Object {
                return Err(invalid!("a record is a JSON object, but this one does not begin with {{"));
            }
            let (mut fields, mut key) = (Vec::new(), parser.known_object().map_err(faulty)?.map(&name_of));
            while let Some(name) = key {
                match name {
                    Some(name) if fields.iter().any(|(known, _)| *known == name) => {
                        return Err(invalid!("the field {name:?} occurs twice"));
                    }
                    Some(name) => fields.push((name, this.next(parser, 0)?)),
                    None => parser.next_skip().map_err(faulty)?,
                }
                key = parser.next_key().map_err(faulty)?.map(&name_of);
            }
            Ok(fields)
        })
    }

    /// The value that a string holds as JSON, as tables store what has no fixed shape. Any other value stays as it is.
    pub fn unquoted(&mut self, value: Data) -> Result<Data> {
        let Data::Text(json) = &value else { return Ok(value) };
        self.size = self.size.saturating_sub(json.len());
        self.whole(json, |this, parser| this.next(parser, 0))
    }

    fn whole<T>(&mut self, json: &str, read: impl Fn(&mut Self, &mut Jiter) -> Result<T>) -> Result<T> {
        let size = self.size;
        let mut attempt = |json: &str| {
            self.size = size;
            let mut parser = Jiter::new(json.as_bytes()).with_allow_inf_nan();
            read(self, &mut parser).and_then(|value| parser.finish().map(|()| value).map_err(faulty))
        };
        match attempt(json) {
            Err(Error::Invalid(_)) if json.contains("\\u") => attempt(&without_lone_surrogates(json)),
            outcome => outcome,
        }
    }

    fn next(&mut self, parser: &mut Jiter, depth: usize) -> Result<Data> {
        let peek = parser.peek().map_err(faulty)?;
        self.value(parser, peek, depth)
    }

    fn value(&mut self, parser: &mut Jiter, peek: Peek, depth: usize) -> Result<Data> {
        if peek == Peek::String {
            return self.text(parser.known_str().map_err(faulty)?);
        }
        self.grow(0)?;
        // The list of messages is one level more than a message has.
        if depth > CHAT_DEPTH + 1 {
            return Err(over_limit!(CHAT_DEPTH, None, "the chat is nested over the limit of {CHAT_DEPTH} levels"));
        }
        match peek {
            Peek::Array => {
                let (mut items, mut next) = (Vec::new(), parser.known_array().map_err(faulty)?);
                while let Some(peek) = next {
                    memory::push(&mut items, self.value(parser, peek, depth + 1)?)?;
                    next = parser.array_step().map_err(faulty)?;
                }
                Ok(Data::List(items))
            }
            Peek::Object => {
                let (mut entries, mut next) = (Vec::new(), parser.known_object().map_err(faulty)?);
                while let Some(key) = next {
                    memory::push(&mut entries, (self.text(key)?, self.next(parser, depth + 1)?))?;
                    next = parser.next_key().map_err(faulty)?;
                }
                Ok(Data::Dict(entries))
            }
            _ => Ok(Data::from_parsed(&parser.known_value(peek).map_err(faulty)?, 0).expect("it is not nested")),
        }
    }

    fn text(&mut self, text: &str) -> Result<Data> {
        self.grow(text.len()).map(|()| text.into())
    }

    fn grow(&mut self, bytes: usize) -> Result<()> {
        self.size += CHAT_VALUE_SIZE + bytes;
        match self.size > CHAT_SIZE {
            true => Err(over_limit!(CHAT_SIZE, None, "the chat is over the limit of {CHAT_SIZE} characters")),
            false => memory::check(),
        }
    }
}
