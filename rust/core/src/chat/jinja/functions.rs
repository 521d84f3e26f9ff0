//! The functions that Jinja and transformers give to every template.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::rc::Rc;

use chrono::{Local, NaiveDate, NaiveDateTime};

use super::arguments::{Arguments, int_or, missing};
use super::fault::{Fault, Outcome, failure, unavailable};
use super::meter::{Meter, over_limit};
use super::traced::Str;
use super::value::{Builtin, Dict, Kind, List, ListKind, Range, Value};
use super::{printing, texts};
use crate::limits::template::RANGE;
use crate::memory;

pub fn call<'a>(
    function: Builtin,
    arguments: Arguments<'a>,
    namespaces: &mut Namespaces<'a>,
    meter: &'a Meter,
    date: Option<NaiveDate>,
) -> Outcome<Value<'a>> {
    match function {
        Builtin::Dict => dict(arguments, meter).map(Value::from),
        Builtin::Namespace => namespaces.add(dict(arguments, meter)?),
        Builtin::Range => range(arguments, meter),
        Builtin::RaiseException => {
            let [reason] = arguments.required(["message"])?;
            Err(Fault::new("refuses", format_args!("{}", &*printing::text(reason, meter)?)))
        }
        Builtin::StrftimeNow => {
            let [format] = arguments.required(["format"])?;
            strftime_now(format.string()?, date, meter).map(Value::from)
        }
        Builtin::Cycler if arguments.positional.is_empty() => Err(failure!("a cycler needs at least one item")),
        Builtin::Cycler => {
            let items = List::collect(meter, ListKind::Tuple, arguments.positional.into_iter().map(Ok))?.into();
            Value::object(meter, Kind::Cycler { items, next: Cell::new(0) })
        }
        Builtin::Joiner => {
            let [separator] = arguments.optional(["sep"])?;
            let separator = separator.unwrap_or(Str::own(", ").into());
            Value::object(meter, Kind::Joiner { separator, is_used: Cell::new(false) })
        }
    }
}

fn dict<'a>(mut arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Dict<'a>> {
    let (named, mut dict) = (std::mem::take(&mut arguments.named), Dict::new(meter));
    match arguments.optional([""])? {
        [None] => {}
        [Some(Value::Dict(other))] => {
            other.entries().iter().try_for_each(|(k, v)| dict.insert(k.clone(), v.clone()))?
        }
        [Some(undefined @ Value::Undefined(_))] => return Err(undefined.misuse("")),
        [Some(pairs)] => {
            for pair in pairs.items(meter)?.iter() {
                let [key, value] = pair.items(meter)?.pair().ok_or_else(|| failure!("a dict is made from pairs"))?;
                dict.insert(key, value)?;
            }
        }
    }
    named.into_iter().try_for_each(|(name, value)| dict.insert(name.into(), value)).map(|()| dict)
}

fn range<'a>(arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let range = match arguments.optional(["", "", ""])? {
        [Some(stop), None, None] => Range::new(0, stop.int()?, 1)?,
        [Some(start), Some(stop), step] => Range::new(start.int()?, stop.int()?, int_or(step, 1)?)?,
        _ => return Err(missing("stop")),
    };
    if range.len > RANGE {
        return Err(over_limit(&format!("asks for a range over the limit of {RANGE} items"), RANGE, Some(range.len)));
    }
    Value::object(meter, Kind::Range(range))
}

/// The local time, or midnight of `date`. Only those directives are taken that C's `strftime` and chrono write alike.
fn strftime_now<'a>(format: &Str<'a>, date: Option<NaiveDate>, meter: &'a Meter) -> Outcome<Str<'a>> {
    texts::check_pattern(format)?;
    meter.spend(100 + format.len())?;
    let now = date.map_or_else(|| Local::now().naive_local(), NaiveDateTime::from);
    Str::build(meter, |out| {
        let mut rest = &**format;
        while let Some(at) = rest.find('%') {
            out.append(&format.part(&rest[..at]))?;
            let len = if rest[at..].starts_with("%-") { 3 } else { 2 };
            let directive = rest.get(at..at + len).unwrap_or("%");
            let mut text = String::new();
            let is_known = match directive.as_bytes() {
                // transformers' time has no zone.
                b"%Z" | b"%z" => true,
                [_, letter] => {
                    b"aAbBcdDeFGhHIjmMnprRStTuUVwWxXyY%".contains(letter)
                        && write!(text, "{}", now.format(directive)).is_ok()
                }
                [_, _, letter] => b"dHIjmMS".contains(letter) && write!(text, "{}", now.format(directive)).is_ok(),
                _ => false,
            };
            if !is_known {
                return Err(unavailable!("the date format '{directive}'"));
            }
            out.push(&text, format.part(&rest[at..]).first_origin())?;
            rest = &rest[at + len..];
        }
        out.append(&format.part(rest))
    })
}

/// As in transformers, whose sandbox could be left through an attribute such as `__html__`.
pub fn check_attribute(name: &str) -> Outcome<()> {
    match name.starts_with('_') {
        true => Err(failure!("the attribute '{name}' of a namespace must not begin with an underscore")),
        false => Ok(()),
    }
}

/// Holds on to every namespace. They alone can form cycles and long chains, which dropping must not follow.
#[derive(Default)]
pub struct Namespaces<'a> {
    all: Vec<Rc<RefCell<Dict<'a>>>>,
    /// How many were in use when that was last looked at.
    in_use: usize,
}

impl<'a> Namespaces<'a> {
    fn add(&mut self, attributes: Dict<'a>) -> Outcome<Value<'a>> {
        attributes
            .entries()
            .iter()
            .try_for_each(|(name, _)| name.string().map_or(Ok(()), |name| check_attribute(name)))?;
        if self.all.len() > 2 * self.in_use + 8 {
            self.all.retain(|namespace| Rc::strong_count(namespace) > 1);
            self.in_use = self.all.len();
        }
        let namespace = Rc::new(RefCell::new(attributes));
        memory::push(&mut self.all, Rc::clone(&namespace))?;
        Ok(Value::Namespace(namespace))
    }
}

impl Drop for Namespaces<'_> {
    fn drop(&mut self) {
        self.all.iter().for_each(|namespace| namespace.borrow_mut().clear());
    }
}
