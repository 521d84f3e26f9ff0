//! The filters that select, order or combine items.

use std::cmp::Ordering;

use super::arguments::{Arguments, flag, given, int_or, missing};
use super::casing::Casing;
use super::fault::{Outcome, failure, unavailable};
use super::meter::{Charge, Meter};
use super::traced::Str;
use super::value::{Dict, Kind, List, ListKind, Value};
use super::{access, comparing, operators, predicates, printing, strings};

/// What a filter looks at in each item: the item itself, or what a path such as `function.name` leads to.
pub struct Key<'a> {
    path: Option<Value<'a>>,
    default: Option<Value<'a>>,
    ignores_case: bool,
}

impl<'a> Key<'a> {
    pub fn exact(path: Option<Value<'a>>) -> Self {
        Self { path: given(path), default: None, ignores_case: false }
    }

    fn new(path: Option<Value<'a>>, case_sensitive: Option<Value>) -> Self {
        Self { ignores_case: !flag(case_sensitive), ..Self::exact(path) }
    }

    /// With a value for what is undefined.
    pub fn or(self, default: Option<Value<'a>>) -> Self {
        Self { default, ..self }
    }

    pub fn of(&self, mut item: Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
        meter.spend(1 + self.path.as_ref().map_or(0, |path| path.extent().size / 4))?;
        let mut step = |key: &Value<'a>| {
            if let Value::Namespace(_) = item {
                // Python's filters would read it only later, when the template may have changed it.
                return Err(unavailable!("a filter over the attributes of namespaces"));
            }
            item = match (access::item(&item, key, meter)?, &self.default) {
                (Value::Undefined(_), Some(default)) => default.clone(),
                (found, _) => found,
            };
            meter.spend(1)
        };
        match &self.path {
            Some(Value::Str(path)) => path.split('.').try_for_each(|name| {
                let index = name.parse().ok().filter(|_| name.starts_with(|c: char| c.is_ascii_digit()));
                step(&index.map_or_else(|| path.part(name).into(), Value::Int))
            })?,
            Some(key) => step(key)?,
            None => {}
        }
        match item {
            Value::Str(text) if self.ignores_case => Casing::Lower.apply(&text, meter).map(Value::from),
            _ => Ok(item),
        }
    }
}

fn sorted_by<'a>(
    items: &Value<'a>,
    key: impl Fn(&Value<'a>) -> Outcome<Value<'a>>,
    descends: bool,
    meter: &'a Meter,
) -> Outcome<Value<'a>> {
    let (items, mut pairs, mut charge) = (items.items(meter)?, Vec::new(), Charge::new(meter));
    charge.reserve(&mut pairs, items.len())?;
    for item in items.iter() {
        pairs.push((key(&item)?, item));
    }
    List::of(meter, ListKind::List, comparing::sorted(pairs, descends, meter)?.into_iter().map(|(_, item)| item))
}

pub fn sort<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [descends, case_sensitive, paths] = arguments.optional(["reverse", "case_sensitive", "attribute"])?;
    let paths = match paths {
        Some(Value::Str(paths)) => {
            meter.read(&paths)?;
            List::of(meter, ListKind::List, paths.split(',').map(|it| paths.part(it).into()))
        }
        path => List::of(meter, ListKind::List, [path.unwrap_or(Value::None)]),
    };
    let paths = paths?.items(meter)?;
    let keys = |item: &Value<'a>| {
        let keys = paths.iter().map(|path| Key::new(Some(path), case_sensitive.clone()).of(item.clone(), meter));
        List::collect(meter, ListKind::List, keys).map(Value::from)
    };
    sorted_by(&value, keys, int_or(descends, 0)? != 0, meter)
}

pub fn dictsort<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [case_sensitive, by, descends] = arguments.optional(["case_sensitive", "by", "reverse"])?;
    let side = match by.as_ref().map_or(Ok("key"), |by| by.string().map(|by| &**by))? {
        "key" => 0,
        "value" => 1,
        _ => return Err(failure!("a dict can be sorted only by \"key\" or \"value\"")),
    };
    let Value::Dict(dict) = value else { return Err(value.misuse("is anything but a dict, which dictsort needs")) };
    let key = Key::new(Some(Value::Int(side)), case_sensitive);
    sorted_by(&dict.view(ListKind::Items)?, |pair| key.of(pair.clone(), meter), int_or(descends, 0)? != 0, meter)
}

/// The filters `max` and `min`.
pub fn extreme<'a>(is_max: bool, value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [case_sensitive, path] = arguments.optional(["case_sensitive", "attribute"])?;
    let (key, better) = (Key::new(path, case_sensitive), if is_max { Ordering::Greater } else { Ordering::Less });
    let mut best: Option<(Value, Value)> = None;
    for item in value.items(meter)?.iter() {
        let rank = key.of(item.clone(), meter)?;
        if best.as_ref().map_or(Ok(Some(better)), |(best, _)| comparing::order(&rank, best, meter))? == Some(better) {
            best = Some((rank, item));
        }
    }
    Ok(best.map_or(Value::MISSING, |(_, item)| item))
}

pub fn unique<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [case_sensitive, path] = arguments.optional(["case_sensitive", "attribute"])?;
    let (key, mut seen) = (Key::new(path, case_sensitive), Dict::new(meter));
    Value::generator(meter, |kept| {
        value.borrow_items(meter)?.iter().try_for_each(|item| {
            let count = seen.entries().len();
            seen.insert(key.of(item.clone(), meter)?, Value::None)?;
            if seen.entries().len() > count { kept.push(item) } else { Ok(()) }
        })
    })
}

/// The filters `select`, `reject`, `selectattr` and `rejectattr`.
pub fn select<'a>(
    keeps: bool,
    has_path: bool,
    value: Value<'a>,
    mut arguments: Arguments<'a>,
    meter: &'a Meter,
) -> Outcome<Value<'a>> {
    Value::generator(meter, |kept| {
        if !value.is_true() {
            return Ok(());
        }
        let key = Key::exact(has_path.then(|| arguments.take_first().ok_or_else(|| missing("attribute"))).transpose()?);
        let name = arguments.take_first();
        for item in value.borrow_items(meter)?.iter() {
            let tested = key.of(item.clone(), meter)?;
            let passes = match name.as_ref().map(Value::string).transpose()? {
                None => tested.is_true(),
                Some(name) => {
                    meter.spend(arguments.positional.len() + arguments.named.len())?;
                    let predicate = predicates::find(name).ok_or_else(|| failure!("{}", predicates::refusal(name)))?;
                    predicate.holds(&tested, arguments.clone(), meter)?
                }
            };
            if passes == keeps {
                kept.push(item)?;
            }
        }
        Ok(())
    })
}

pub fn items<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    Value::generator(meter, |pairs| match &value {
        Value::Dict(dict) => dict.view(ListKind::Items)?.items(meter)?.iter().try_for_each(|pair| pairs.push(pair)),
        Value::Undefined(_) => Ok(()),
        _ => Err(failure!("Can only get item pairs from a mapping")),
    })
}

pub fn batch<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [size, fill] = arguments.optional(["linecount", "fill_with"])?;
    let size = usize::try_from(size.ok_or_else(|| missing("linecount"))?.int()?).unwrap_or(0);
    if size == 0 {
        return Err(unavailable!("a batch of no items"));
    }
    let fill = given(fill);
    Value::generator(meter, |batches| {
        let items = value.borrow_items(meter)?;
        (0..items.len()).step_by(size).try_for_each(|start| {
            let batch = (start..).take(size).map_while(|at| items.get(at).or_else(|| fill.clone()));
            batches.push(List::of(meter, ListKind::List, batch)?)
        })
    })
}

pub fn list<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    match &value {
        Value::List(list) if list.kind == ListKind::List => Ok(value),
        _ => List::of(meter, ListKind::List, value.items(meter)?.iter()),
    }
}

pub fn first<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    Ok(value.first(meter)?.unwrap_or(Value::MISSING))
}

pub fn last<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    match (&value, value.kind()) {
        (Value::Str(_), _) => access::item(&value, &Value::Int(-1), meter),
        (_, Some(Kind::Generator { .. })) => Err(value.misuse("is not reversible")),
        _ => Ok(value.items(meter)?.iter().next_back().unwrap_or(Value::MISSING)),
    }
}

pub fn reverse<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    if let Value::Str(_) = value {
        return access::slice(&value, &[Value::None, Value::None, Value::Int(-1)], meter);
    }
    let items = value.items(meter)?;
    match value.kind() {
        Some(Kind::Generator { .. }) => List::of(meter, ListKind::List, items.iter().rev()),
        _ => Value::generator(meter, |reversed| items.iter().rev().try_for_each(|item| reversed.push(item))),
    }
}

pub fn join<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [separator, path] = arguments.optional(["d", "attribute"])?;
    let (separator, key) = (separator.map_or(Ok(Str::own("")), |it| printing::text(it, meter))?, Key::exact(path));
    let items = value.items(meter)?;
    strings::join(&separator, items.iter().map(|item| printing::text(key.of(item, meter)?, meter)), meter)
        .map(Value::from)
}

pub fn sum<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [path, start] = arguments.optional(["attribute", "start"])?;
    let (key, start) = (Key::exact(path), start.unwrap_or(Value::Int(0)));
    if let Value::Str(_) = start {
        return Err(failure!("sum() can't sum strings"));
    }
    value
        .items(meter)?
        .iter()
        .try_fold(start, |sum, item| operators::sum([sum, key.of(item, meter)?].into_iter(), meter))
}
