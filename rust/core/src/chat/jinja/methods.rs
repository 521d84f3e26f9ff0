//! Calls the methods of values.

use super::arguments::{Arguments, missing};
use super::fault::{Outcome, failure, unavailable};
use super::meter::Meter;
use super::value::{Dict, Kind, List, ListKind, Value};
use super::{access, comparing, strings};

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
            comparing::position(owner, &wanted, meter)?
                .map(Value::count)
                .ok_or_else(|| failure!("an item is not in a list"))
        }
        (Value::List(list), "count", _) => {
            let [wanted] = arguments.required(["value"])?;
            meter.spend(list.len())?;
            let matches = list.iter().map(|item| comparing::are_equal(item, &wanted, meter).map(usize::from));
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
        _ if access::mutates(owner, name) => {
            Err(failure!("access to attribute '{name}' of '{}' object is unsafe", owner.type_name()))
        }
        _ => Err(unavailable!("the method '{name}' of the type {}", owner.type_name())),
    }
}
