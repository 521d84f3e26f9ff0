//! Which methods each value has, and those of all but strings.
//!
//! The lists name every method that Python has, also those that cannot be called here. Templates can tell: for a dict,
//! `schema.items` is the method, even if there is a key "items".

use super::arguments::{Arguments, missing};
use super::containers::{Dict, List, ListKind};
use super::functions::Builtin;
use super::meter::Meter;
use super::value::{Kind, Value};
use super::{Outcome, failure, operators, strings, unavailable};

macro_rules! one_of {
    ($name:expr, $($known:ident)+) => {
        match $name {
            $(stringify!($known) => Some(stringify!($known)),)+
            _ => None,
        }
    };
}

/// The name again, if `owner` has such a method.
#[inline]
pub fn find(owner: &Value, name: &str) -> Option<&'static str> {
    match owner {
        Value::Dict(_) => one_of!(name, get items keys values copy fromkeys clear pop popitem setdefault update),
        Value::Namespace(_) | Value::None | Value::Undefined(_) => None,
        Value::Str(_) => one_of!(
            name,
            capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha
            isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust
            lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit
            rstrip split splitlines startswith strip swapcase title translate upper zfill
        ),
        Value::List(list) => match list.kind {
            ListKind::List => one_of!(name, count index copy append clear extend insert pop remove reverse sort),
            ListKind::Tuple => one_of!(name, count index),
            _ => None,
        },
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => {
            one_of!(name, as_integer_ratio bit_count bit_length conjugate from_bytes to_bytes)
        }
        Value::Float(_) => one_of!(name, as_integer_ratio conjugate fromhex hex is_integer),
        Value::Builtin(builtin) => one_of!(name, fromkeys).filter(|_| *builtin == Builtin::Dict),
        Value::Object(object) => match object.kind {
            Kind::Loop(_) => one_of!(name, cycle changed),
            Kind::Cycler { .. } => one_of!(name, next reset),
            _ => None,
        },
    }
}

/// Whether a method would change a list or a dict.
pub fn mutates(owner: &Value, method: &str) -> bool {
    matches!(owner, Value::Dict(_) | Value::List(_))
        && !matches!(method, "get" | "items" | "keys" | "values" | "copy" | "fromkeys" | "count" | "index")
}

pub fn call<'a>(owner: &Value<'a>, name: &str, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let view = |dict: &Dict<'a>, kind, arguments: Arguments| arguments.required([]).and_then(|[]| dict.view(kind));
    match (owner, name, owner.kind()) {
        (Value::Str(string), ..) => strings::call(string, name, arguments, meter),
        (Value::Dict(dict), "get", _) => {
            let [key, default] = arguments.optional(["", ""])?;
            Ok(dict.get(&key.ok_or_else(|| missing("key"))?)?.cloned().or(default).unwrap_or(Value::None))
        }
        (Value::Dict(dict), "items", _) => view(dict, ListKind::Items, arguments),
        (Value::Dict(dict), "keys", _) => view(dict, ListKind::Keys, arguments),
        (Value::Dict(dict), "values", _) => view(dict, ListKind::Values, arguments),
        (Value::Dict(_) | Value::List(_), "copy", _) => arguments.required([]).map(|[]| owner.clone()),
        (_, "fromkeys", _) => {
            let [keys, value] = arguments.optional(["", ""])?;
            let (keys, mut dict) = (keys.ok_or_else(|| missing("iterable"))?.items(meter)?, Dict::new(meter));
            keys.iter().try_for_each(|key| dict.insert(key, value.clone().unwrap_or(Value::None))).map(|()| dict.into())
        }
        (Value::List(_), "index", _) => {
            let [wanted] = arguments.required(["value"])?;
            operators::position(owner, &wanted, meter)?
                .map(Value::count)
                .ok_or_else(|| failure!("an item is not in a list"))
        }
        (Value::List(list), "count", _) => {
            let [wanted] = arguments.required(["value"])?;
            meter.spend(list.len())?;
            let matches = list.iter().map(|item| operators::are_equal(item, &wanted, meter).map(usize::from));
            matches.sum::<Outcome<usize>>().map(Value::count)
        }
        (_, "cycle", Some(Kind::Loop(state))) => {
            let choices = List::collect(meter, ListKind::Tuple, arguments.positional.into_iter().map(Ok))?;
            let at =
                state.index.get().checked_rem(choices.len()).ok_or_else(|| failure!("no items for cycling given"))?;
            Ok(choices[at].clone())
        }
        (_, "next", Some(Kind::Cycler { items, next })) => {
            Ok(items[next.replace((next.get() + 1) % items.len())].clone())
        }
        (_, "reset", Some(Kind::Cycler { next, .. })) => {
            next.set(0);
            Ok(Value::None)
        }
        _ if mutates(owner, name) => {
            Err(failure!("access to attribute '{name}' of '{}' object is unsafe", owner.type_name()))
        }
        _ => Err(unavailable!("the method '{name}' of the type {}", owner.type_name())),
    }
}
