//! Python's operators.

use std::cmp::Ordering;
use std::rc::Rc;

use super::containers::{List, ListKind};
use super::meter::Meter;
use super::numbers::{self, overflow};
use super::traced::Str;
use super::value::{Kind, Value};
use super::{Fault, Outcome, failure, formatting, printing, strings, unavailable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

#[cold]
fn mismatch<'a>(what: &str, left: &Value<'a>, right: &Value<'a>) -> Fault {
    match (left, right) {
        (undefined @ Value::Undefined(_), _) | (_, undefined @ Value::Undefined(_)) => undefined.misuse(""),
        (Value::BigInt(_), _) | (_, Value::BigInt(_)) if left.as_float().and(right.as_float()).is_some() => overflow(),
        _ => failure!("'{}' and '{}' cannot be {what}", left.type_name(), right.type_name()),
    }
}

/// Both as floats, if they are numbers and one of them is a float.
fn floats(left: &Value, right: &Value) -> Option<(f64, f64)> {
    left.as_float()
        .zip(right.as_float())
        .filter(|_| matches!(left, Value::Float(_)) || matches!(right, Value::Float(_)))
}

pub fn negative<'a>(value: &Value) -> Outcome<Value<'a>> {
    match (value, value.as_int()) {
        (_, Some(number)) => number.checked_neg().map(Value::Int).ok_or_else(overflow),
        (Value::Float(number), _) => Ok(Value::Float(-number)),
        (Value::BigInt(_), _) => Err(overflow()),
        _ => Err(value.misuse("cannot be negated")),
    }
}

/// A chain of `+`.
pub fn sum<'a>(mut operands: impl Iterator<Item = Value<'a>>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let first = operands.next().unwrap_or(Value::MISSING);
    operands.try_fold(first, |left, right| match (left, right) {
        (Value::Str(left), Value::Str(right)) => {
            let is_markup = left.is_markup() || right.is_markup();
            let (left, right) = match is_markup {
                true => (strings::escaped(left, meter)?, strings::escaped(right, meter)?),
                false => (left, right),
            };
            let mut joined = left.reopen(meter)?;
            joined.append(&right)?;
            meter.spend(1).map(|()| joined.finish().markup(is_markup).into())
        }
        (Value::List(left), Value::List(right)) if left.kind == right.kind && !left.kind.is_view() => {
            let mut joined = List::reopen(left)?;
            right.iter().try_for_each(|item| joined.push(item.clone())).map(|()| joined.into())
        }
        (left, right) => match (left.as_int().zip(right.as_int()), floats(&left, &right)) {
            (Some((left, right)), _) => left.checked_add(right).map(Value::Int).ok_or_else(overflow),
            (_, Some((left, right))) => Ok(Value::Float(left + right)),
            _ => Err(mismatch("added", &left, &right)),
        },
    })
}

/// A chain of `~`.
pub fn concatenate<'a>(mut operands: impl Iterator<Item = Value<'a>>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let mut joined = printing::text(operands.next().unwrap_or(Value::MISSING), meter)?.reopen(meter)?;
    operands.try_for_each(|operand| printing::write(&mut joined, &operand))?;
    meter.spend(1).map(|()| joined.finish().into())
}

impl Arithmetic {
    pub fn apply<'a>(self, left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
        if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
            return numbers::of_ints(self, left, right);
        }
        if let Some((left, right)) = floats(left, right) {
            return numbers::of_floats(self, left, right).map(Value::Float);
        }
        match (self, left, right) {
            (Self::Modulo, Value::Str(format), values) => formatting::percent(format, values, meter),
            (Self::Multiply, sequence @ (Value::Str(_) | Value::List(_)), times)
            | (Self::Multiply, times, sequence @ (Value::Str(_) | Value::List(_))) => {
                repeated(sequence, usize::try_from(times.int()?).unwrap_or(0), meter)
            }
            (Self::Subtract, Value::List(view), _) if view.kind.is_view() => {
                Err(unavailable!("the difference of sets"))
            }
            _ => Err(mismatch("computed with", left, right)),
        }
    }
}

fn repeated<'a>(sequence: &Value<'a>, times: usize, meter: &'a Meter) -> Outcome<Value<'a>> {
    let size = sequence.extent().size;
    meter.afford(size.saturating_mul(times))?;
    let times = if size == 0 { 0 } else { times };
    match sequence {
        Value::Str(string) => {
            let repeated = Str::build(meter, |out| (0..times).try_for_each(|_| out.append(string)))?;
            meter.spend(1).map(|()| repeated.markup(string.is_markup()).into())
        }
        Value::List(list) if !list.kind.is_view() => {
            List::of(meter, list.kind, (0..times).flat_map(|_| list.iter().cloned()))
        }
        _ => Err(sequence.misuse("cannot be repeated")),
    }
}

impl Comparison {
    #[inline]
    pub fn holds<'a>(self, left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
        let order = |accepts: fn(Ordering) -> bool| Ok(order(left, right, meter)?.is_some_and(accepts));
        match self {
            Self::Equal => are_equal(left, right, meter),
            Self::NotEqual => Ok(!are_equal(left, right, meter)?),
            Self::Less => order(Ordering::is_lt),
            Self::AtMost => order(Ordering::is_le),
            Self::Greater => order(Ordering::is_gt),
            Self::AtLeast => order(Ordering::is_ge),
            Self::In => contains(right, left, meter),
            Self::NotIn => Ok(!contains(right, left, meter)?),
        }
    }
}

/// Equality, where one of the two is neither a container nor an object.
#[inline]
pub fn scalars_are_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => **left == **right,
        (Value::None, Value::None) | (Value::Undefined(_), Value::Undefined(_)) => true,
        _ => numbers::order(left, right) == Some(Some(Ordering::Equal)),
    }
}

#[inline]
pub fn are_equal<'a>(left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) if left.len() != right.len() => Ok(false),
        (Value::Str(left), Value::Str(right)) => meter.spend(left.len() / 128).map(|()| **left == **right),
        _ => others_are_equal(left, right, meter),
    }
}

fn others_are_equal<'a>(left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
    meter.spend(1)?;
    if is_same_object(left, right) {
        return Ok(true);
    }
    match (left, right) {
        (Value::List(left), Value::List(right)) if left.kind == right.kind && left.len() == right.len() => {
            match left.kind {
                ListKind::List | ListKind::Tuple => Ok(first_difference(left, right, meter)?.is_none()),
                _ => Err(unavailable!("comparing the views of dicts")),
            }
        }
        (Value::Dict(left), Value::Dict(right)) if left.entries().len() == right.entries().len() => {
            for (key, value) in left.entries() {
                if !right.get(key)?.map_or(Ok(false), |other| are_equal(value, other, meter))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => match (left.kind(), right.kind()) {
            (Some(Kind::Range(left)), Some(Kind::Range(right))) => Ok(left.len == right.len
                && (left.len == 0 || left.start == right.start)
                && (left.len <= 1 || left.step == right.step)),
            _ => Ok(scalars_are_equal(left, right)),
        },
    }
}

/// Python's `is`, for values that have an identity here.
pub fn is_same_object<'a>(left: &Value<'a>, right: &Value<'a>) -> bool {
    match (left, right) {
        (Value::List(left), Value::List(right)) => Rc::ptr_eq(left, right),
        (Value::Dict(left), Value::Dict(right)) => Rc::ptr_eq(left, right),
        (Value::Namespace(left), Value::Namespace(right)) => Rc::ptr_eq(left, right),
        (Value::Object(left), Value::Object(right)) => Rc::ptr_eq(left, right),
        (Value::Builtin(left), Value::Builtin(right)) => left == right,
        _ => false,
    }
}

fn first_difference<'a>(left: &[Value<'a>], right: &[Value<'a>], meter: &'a Meter) -> Outcome<Option<usize>> {
    for (at, (left, right)) in left.iter().zip(right).enumerate() {
        meter.spend(1)?;
        if !are_equal(left, right, meter)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// `None` where a NaN makes every comparison false.
pub fn order<'a>(left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<Option<Ordering>> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => {
            meter.spend(1 + left.len().min(right.len()) / 128).map(|()| Some((**left).cmp(right)))
        }
        (Value::List(left), Value::List(right)) if left.kind == right.kind && !left.kind.is_view() => {
            match first_difference(left, right, meter)? {
                Some(at) => order(&left[at], &right[at], meter),
                None => Ok(Some(left.len().cmp(&right.len()))),
            }
        }
        _ => numbers::order(left, right).ok_or_else(|| mismatch("ordered", left, right)),
    }
}

fn contains<'a>(container: &Value<'a>, wanted: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
    match (container, container.kind()) {
        (Value::Str(text), _) => {
            let wanted = wanted.string()?;
            meter.spend(1 + text.len() / 64).map(|()| text.contains(&**wanted))
        }
        (Value::Dict(dict), _) => Ok(dict.get(wanted)?.is_some()),
        (_, Some(Kind::Generator { .. })) => {
            while let Some(item) = container.first(meter)? {
                if are_equal(&item, wanted, meter)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        _ => Ok(position(container, wanted, meter)?.is_some()),
    }
}

/// The index of the first item that equals `wanted`.
pub fn position<'a>(container: &Value<'a>, wanted: &Value<'a>, meter: &'a Meter) -> Outcome<Option<usize>> {
    for (at, item) in container.items(meter)?.iter().enumerate() {
        meter.spend(1)?;
        if are_equal(&item, wanted, meter)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
