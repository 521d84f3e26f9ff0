//! The arguments of a call, and their binding to parameters.

use super::fault::{Fault, Outcome, failure};
use super::meter::{Meter, over_limit};
use super::syntax::Argument;
use super::traced::Str;
use super::value::{Dict, Value};
use crate::limits::template::UNPACKED;

#[derive(Default, Clone)]
pub struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    pub named: Vec<(Str<'a>, Value<'a>)>,
    /// How many of them came from `*` and `**`.
    pub unpacked: usize,
}

impl<'a> Arguments<'a> {
    pub fn add(&mut self, written: &'a Argument, value: Value<'a>, meter: &'a Meter) -> Outcome<()> {
        match (written, value) {
            (Argument::Positional, value) => self.positional.push(value),
            (Argument::Named(name), value) => self.named.push((Str::own(name), value)),
            (Argument::Starred, value) => {
                // The length is looked at first, so that a long string is not taken apart in vain.
                self.afford(value.len(meter).unwrap_or(0), meter)?;
                let items = value.items(meter)?;
                self.unpacked = self.afford(items.len(), meter)?;
                self.positional.extend(items.iter());
            }
            (Argument::DoubleStarred, Value::Dict(dict)) => {
                self.unpacked = self.afford(dict.entries().len(), meter)?;
                for (name, value) in dict.entries() {
                    self.named.push((name.string()?.clone(), value.clone()));
                }
            }
            (Argument::DoubleStarred, value) => return Err(value.misuse("is not a mapping")),
        }
        Ok(())
    }

    /// How many will have been unpacked with `more`, if that is within the limit.
    fn afford(&self, more: usize, meter: &Meter) -> Outcome<usize> {
        match self.unpacked.saturating_add(more) {
            count @ ..=UNPACKED => meter.spend(more).map(|()| count),
            count => Err(over_limit(&format!("unpacks over the limit of {UNPACKED} arguments"), UNPACKED, Some(count))),
        }
    }

    pub fn take(&mut self, name: &str) -> Option<Value<'a>> {
        let at = self.named.iter().position(|(given, _)| **given == *name)?;
        Some(self.named.remove(at).1)
    }

    pub fn take_first(&mut self) -> Option<Value<'a>> {
        (!self.positional.is_empty()).then(|| self.positional.remove(0))
    }

    pub fn take_all_named(&mut self, meter: &'a Meter) -> Outcome<Dict<'a>> {
        let mut dict = Dict::new(meter);
        self.named.drain(..).try_for_each(|(name, value)| dict.insert(name.into(), value)).map(|()| dict)
    }

    /// The values of these parameters, each of which may be left out.
    #[inline]
    pub fn optional<const N: usize>(mut self, names: [&str; N]) -> Outcome<[Option<Value<'a>>; N]> {
        if self.positional.len() > N {
            return Err(failure!("a call has {} arguments, and takes at most {N}", self.positional.len()));
        }
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let values = names.map(|name| positional.next().or_else(|| self.take(name)));
        match self.named.first() {
            Some((name, _)) => Err(failure!("a call has the unexpected argument '{}'", &**name)),
            None => Ok(values),
        }
    }

    /// The values of these parameters, none of which may be left out.
    #[inline]
    pub fn required<const N: usize>(self, names: [&str; N]) -> Outcome<[Value<'a>; N]> {
        let values = self.optional(names)?;
        match values.iter().position(Option::is_none) {
            Some(at) => Err(missing(names[at])),
            None => Ok(values.map(|value| value.unwrap_or(Value::None))),
        }
    }
}

#[cold]
pub fn missing(name: &str) -> Fault {
    failure!("a call lacks the argument '{name}'")
}

/// The value of an optional parameter whose default is `None`.
pub fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !matches!(value, Value::None))
}

pub fn flag(argument: Option<Value>) -> bool {
    argument.is_some_and(|value| value.is_true())
}

pub fn int_or(argument: Option<Value>, default: i64) -> Outcome<i64> {
    argument.map_or(Ok(default), |value| value.int())
}
