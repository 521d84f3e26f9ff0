//! Python's operators, other than comparisons.

use super::comparing::mismatch;
use super::fault::{Outcome, unavailable};
use super::meter::{Meter, overflow};
use super::syntax::Arithmetic;
use super::traced::Str;
use super::value::{List, Value};
use super::{formatting, numbers, printing, texts};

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
                true => (texts::escaped(left, meter)?, texts::escaped(right, meter)?),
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

pub fn apply<'a>(operator: Arithmetic, left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
        return numbers::of_ints(operator, left, right);
    }
    if let Some((left, right)) = floats(left, right) {
        return numbers::of_floats(operator, left, right).map(Value::Float);
    }
    match (operator, left, right) {
        (Arithmetic::Modulo, Value::Str(format), values) => formatting::percent(format, values, meter),
        (Arithmetic::Multiply, sequence @ (Value::Str(_) | Value::List(_)), times)
        | (Arithmetic::Multiply, times, sequence @ (Value::Str(_) | Value::List(_))) => {
            repeated(sequence, usize::try_from(times.int()?).unwrap_or(0), meter)
        }
        (Arithmetic::Subtract, Value::List(view), _) if view.kind.is_view() => {
            Err(unavailable!("the difference of sets"))
        }
        _ => Err(mismatch("computed with", left, right)),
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
