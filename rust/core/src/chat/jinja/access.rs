//! Attributes, items and slices. Jinja tries an attribute and then an item for `a.b`, and the reverse for `a['b']`.

use super::fault::{Outcome, unavailable};
use super::meter::{Meter, overflow};
use super::texts::{offset, substring};
use super::traced::Str;
use super::value::{Builtin, Items, Kind, List, ListKind, Range, Value};

macro_rules! one_of {
    ($name:expr, $($known:ident)+) => {
        match $name {
            $(stringify!($known) => Some(stringify!($known)),)+
            _ => None,
        }
    };
}

/// The name again, if `owner` has such a method.
///
/// The lists name every method that Python has, also those that cannot be called here. Templates can tell: for a dict,
/// `schema.items` is the method, even if there is a key "items".
#[inline]
pub fn method(owner: &Value, name: &str) -> Option<&'static str> {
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

/// Python's own attribute of this name, if the value has one.
#[inline]
fn own_attribute<'a>(owner: &Value<'a>, name: &str, meter: &'a Meter) -> Outcome<Option<Value<'a>>> {
    if let Some(method) = method(owner, name) {
        // The sandbox hides the methods that would change their owner.
        let is_hidden = mutates(owner, method);
        let method = Kind::Method(owner.clone(), method);
        return if is_hidden { Ok(Some(Value::MISSING)) } else { Value::object(meter, method).map(Some) };
    }
    Ok(match (owner, owner.kind()) {
        (Value::Dict(_) | Value::Str(_) | Value::None, _) => None,
        (Value::Namespace(attributes), _) => attributes.borrow().field(name).cloned(),
        (Value::Undefined(_), _) => return Err(owner.misuse("")),
        (_, Some(Kind::Cycler { items, next })) if name == "current" => Some(items[next.get()].clone()),
        (_, Some(Kind::Loop(_) | Kind::Macro(..) | Kind::Range(_) | Kind::Cycler { .. } | Kind::Joiner { .. })) => {
            return Err(unavailable!("the attribute '{name}' of a {}", owner.type_name()));
        }
        (Value::List(list), _) if list.kind.is_view() && name == "mapping" => {
            return Err(unavailable!("the attribute 'mapping', which is unsafe,"));
        }
        _ if owner.as_float().is_some() && matches!(name, "real" | "imag" | "numerator" | "denominator") => {
            return Err(unavailable!("the attribute '{name}' of a number"));
        }
        _ => None,
    })
}

#[inline]
pub fn attribute<'a>(owner: &Value<'a>, name: &'a str, meter: &'a Meter) -> Outcome<Value<'a>> {
    let field = || if let Value::Dict(dict) = owner { dict.field(name).cloned() } else { None };
    Ok(own_attribute(owner, name, meter)?.or_else(field).unwrap_or(Value::Undefined(name)))
}

pub fn item<'a>(owner: &Value<'a>, key: &Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let at = |len: usize| usize::try_from(key.as_int().map(|at| if at < 0 { at + len as i64 } else { at })?).ok();
    let found = match (owner, owner.kind()) {
        // A list or a dict is no key, and Jinja takes Python's complaint for a miss.
        (Value::Dict(dict), _) if !matches!(key, Value::List(_) | Value::Dict(_)) => dict.get(key)?.cloned(),
        (Value::List(list), _) if !list.kind.is_view() => at(list.len()).and_then(|at| list.get(at)).cloned(),
        (Value::Str(string), _) => key.as_int().map_or(Ok(None), |at| character(string, at, meter))?,
        (_, Some(Kind::Range(range))) => at(range.len).and_then(|at| Items::Range(*range).get(at)),
        (Value::Undefined(_), _) => return Err(owner.misuse("")),
        _ => None,
    };
    Ok(match (found, key) {
        (Some(found), _) => found,
        (None, Value::Str(name)) => {
            let missing = if let Str::Borrowed { text, .. } = name { Value::Undefined(text) } else { Value::MISSING };
            meter.read(name)?;
            own_attribute(owner, name, meter)?.unwrap_or(missing)
        }
        _ => Value::MISSING,
    })
}

fn character<'a>(string: &Str<'a>, at: i64, meter: &Meter) -> Outcome<Option<Value<'a>>> {
    let start = offset(string, at, meter)?;
    let c = start.and_then(|start| string[start..].chars().next().map(|c| start..start + c.len_utf8()));
    Ok(c.map(|range| string.slice(range).into()))
}

fn bound(value: &Value) -> Outcome<Option<i64>> {
    if matches!(value, Value::None) { Ok(None) } else { value.int().map(Some) }
}

pub fn slice<'a>(owner: &Value<'a>, bounds: &[Value<'a>; 3], meter: &'a Meter) -> Outcome<Value<'a>> {
    let (start, stop, step) = (bound(&bounds[0])?, bound(&bounds[1])?, bound(&bounds[2])?.unwrap_or(1));
    let indices = |len: usize| {
        let (len, low) = (len as i64, if step < 0 { -1 } else { 0 });
        let clamped = |index: i64| if index < 0 { (index + len).max(low) } else { index.min(len + low) };
        let (first, last) = if step < 0 { (len - 1, -1) } else { (0, len) };
        Range::new(start.map_or(first, clamped), stop.map_or(last, clamped), step)
    };
    let pick = |items: Items<'a>| {
        let indices = Items::Range(indices(items.len())?);
        Outcome::Ok((0..indices.len()).filter_map(move |at| items.get(indices.get(at)?.as_int()? as usize)))
    };
    match (owner, owner.kind()) {
        (Value::Str(string), _) if step == 1 => substring(string, start, stop, meter).map(Value::from),
        (Value::Str(string), _) => {
            let mut characters = pick(owner.items(meter)?)?;
            let picked = Str::build(meter, |out| characters.try_for_each(|c| out.append(c.string()?)))?;
            Ok(picked.markup(string.is_markup()).into())
        }
        (Value::List(list), _) if !list.kind.is_view() => List::of(meter, list.kind, pick(owner.items(meter)?)?),
        (_, Some(Kind::Range(range))) => {
            let Range { start, stop, step, .. } = indices(range.len)?;
            let at = |index: i64| index.checked_mul(range.step)?.checked_add(range.start);
            let ((start, stop), step) =
                at(start).zip(at(stop)).zip(step.checked_mul(range.step)).ok_or_else(overflow)?;
            Value::object(meter, Kind::Range(Range::new(start, stop, step)?))
        }
        _ => Err(owner.misuse("cannot be sliced")),
    }
}
