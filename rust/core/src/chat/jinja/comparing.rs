//! Python's comparisons.

use std::cmp::Ordering;
use std::rc::Rc;

use super::fault::{Fault, Outcome, failure, unavailable};
use super::meter::{Charge, Meter, overflow};
use super::syntax::Comparison;
use super::value::{Kind, Value};

#[cold]
pub fn mismatch<'a>(what: &str, left: &Value<'a>, right: &Value<'a>) -> Fault {
    match (left, right) {
        (undefined @ Value::Undefined(_), _) | (_, undefined @ Value::Undefined(_)) => undefined.misuse(""),
        (Value::BigInt(_), _) | (_, Value::BigInt(_)) if left.as_float().and(right.as_float()).is_some() => overflow(),
        _ => failure!("'{}' and '{}' cannot be {what}", left.type_name(), right.type_name()),
    }
}

#[inline]
pub fn holds<'a>(comparison: Comparison, left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
    let order = |accepts: fn(Ordering) -> bool| Ok(order(left, right, meter)?.is_some_and(accepts));
    match comparison {
        Comparison::Equal => are_equal(left, right, meter),
        Comparison::NotEqual => Ok(!are_equal(left, right, meter)?),
        Comparison::Less => order(Ordering::is_lt),
        Comparison::AtMost => order(Ordering::is_le),
        Comparison::Greater => order(Ordering::is_gt),
        Comparison::AtLeast => order(Ordering::is_ge),
        Comparison::In => contains(right, left, meter),
        Comparison::NotIn => Ok(!contains(right, left, meter)?),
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
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            if left.kind.is_view() && right.kind.is_view() {
                return Err(unavailable!("comparing the views of dicts"));
            }
            Ok(left.kind == right.kind && first_difference(left, right, meter)?.is_none())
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
            _ => Ok(left.equals_scalar(right)),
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
        _ => left.numeric_order(right).ok_or_else(|| mismatch("ordered", left, right)),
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

/// A stable merge sort by the first of each pair. The standard library's may panic if a comparison fails or has a NaN.
pub fn sorted<'a>(
    mut pairs: Vec<(Value<'a>, Value<'a>)>,
    descends: bool,
    meter: &'a Meter,
) -> Outcome<Vec<(Value<'a>, Value<'a>)>> {
    if pairs.len() < 2 {
        return Ok(pairs);
    }
    meter.spend(4 * pairs.len())?;
    let mut merged = Vec::new();
    Charge::new(meter).reserve(&mut merged, pairs.len())?;
    let right = pairs.split_off(pairs.len() / 2);
    let mut left = sorted(pairs, descends, meter)?.into_iter().peekable();
    let mut right = sorted(right, descends, meter)?.into_iter().peekable();
    let overtakes = if descends { Ordering::Greater } else { Ordering::Less };
    while let (Some((earlier, _)), Some((later, _))) = (left.peek(), right.peek()) {
        let next = if order(later, earlier, meter)? == Some(overtakes) { &mut right } else { &mut left };
        merged.extend(next.next());
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
