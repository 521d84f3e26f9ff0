//! Python's numbers, with integers of up to 64 bits, and the filters that make numbers.

use super::arguments::{Arguments, int_or};
use super::fault::{Fault, Outcome, failure, unavailable};
use super::meter::{Meter, overflow};
use super::syntax::Arithmetic;
use super::texts::is_space;
use super::value::Value;

/// A float has no more decimal digits than this that are sure to be right.
const MAX_DIGITS: i64 = 15;

fn by_zero() -> Fault {
    failure!("division by zero")
}

pub fn of_ints<'a>(operator: Arithmetic, left: i64, right: i64) -> Outcome<Value<'a>> {
    // Python rounds a quotient down, where Rust rounds it towards zero.
    let rounds_up = || left.wrapping_rem(right) != 0 && (left < 0) != (right < 0);
    let exact = match operator {
        Arithmetic::Subtract => left.checked_sub(right),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::FloorDivide | Arithmetic::Modulo if right == 0 => return Err(by_zero()),
        Arithmetic::FloorDivide => left.checked_div(right).map(|quotient| quotient - i64::from(rounds_up())),
        Arithmetic::Modulo => Some(left.wrapping_rem(right) + if rounds_up() { right } else { 0 }),
        Arithmetic::Power if right >= 0 => u32::try_from(right).ok().and_then(|power| left.checked_pow(power)),
        Arithmetic::Divide if left.unsigned_abs().max(right.unsigned_abs()) > 1 << f64::MANTISSA_DIGITS => {
            return Err(unavailable!("dividing integers of over 53 bits with '/'"));
        }
        Arithmetic::Power | Arithmetic::Divide => {
            return of_floats(operator, left as f64, right as f64).map(Value::Float);
        }
    };
    exact.map(Value::Int).ok_or_else(overflow)
}

pub fn of_floats(operator: Arithmetic, left: f64, right: f64) -> Outcome<f64> {
    let rest = left % right;
    let rounds_up = rest != 0.0 && (rest < 0.0) != (right < 0.0);
    Ok(match operator {
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Power => match left.powf(right) {
            power if power.is_finite() || !(left.is_finite() && right.is_finite()) => power,
            _ => return Err(failure!("a power has no result among the floats")),
        },
        _ if right == 0.0 => return Err(by_zero()),
        Arithmetic::Divide => left / right,
        Arithmetic::Modulo if rest == 0.0 => 0.0_f64.copysign(right),
        Arithmetic::Modulo => rest + if rounds_up { right } else { 0.0 },
        Arithmetic::FloorDivide => match ((left - rest) / right - f64::from(u8::from(rounds_up))).round() {
            0.0 => 0.0_f64.copysign(left / right),
            quotient => quotient,
        },
    })
}

/// A number as Python's `int` and `float` read it: with spaces around it, and underscores between its digits.
fn plain_spelling(text: &str, meter: &Meter) -> Outcome<Option<String>> {
    meter.spend(text.len())?;
    if text.chars().any(|c| !c.is_ascii() && c.is_numeric()) {
        return Err(unavailable!("reading a number in other digits than 0 to 9"));
    }
    let text = text.trim_matches(is_space);
    let is_digit = |c: char| c.is_ascii_digit();
    let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    Ok(text.match_indices('_').all(between_digits).then(|| text.replace('_', "")))
}

/// Python's `int` of a float, unless that is a NaN or infinite.
pub fn truncated(number: f64) -> Outcome<Option<i64>> {
    match number.is_finite() {
        true if number.abs() >= i64::MAX as f64 => Err(overflow()),
        is_finite => Ok(is_finite.then_some(number as i64)),
    }
}

pub fn int<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [default, base] = arguments.optional(["default", "base"])?;
    if int_or(base, 10)? != 10 {
        return Err(unavailable!("the filter 'int' with a base"));
    }
    let number = match value {
        Value::Undefined(_) => return Err(value.misuse("")),
        Value::BigInt(_) => return Ok(value),
        Value::Float(number) if number.is_infinite() => return Err(overflow()),
        Value::Float(number) => truncated(number)?,
        Value::Str(text) => match plain_spelling(&text, meter)?.map(|text| (text.parse().ok(), text.parse().ok())) {
            Some((None, Some(float))) => truncated(float)?,
            spelled => spelled.and_then(|(int, _)| int),
        },
        _ => value.as_int(),
    };
    Ok(number.map(Value::Int).or(default).unwrap_or(Value::Int(0)))
}

pub fn float<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [default] = arguments.optional(["default"])?;
    let number = match value {
        Value::Undefined(_) => return Err(value.misuse("")),
        Value::Str(text) => plain_spelling(&text, meter)?.and_then(|text| text.parse().ok()),
        _ => value.as_float(),
    };
    Ok(number.map(Value::Float).or(default).unwrap_or(Value::Float(0.0)))
}

pub fn abs<'a>(value: Value<'a>, arguments: Arguments<'a>, _: &'a Meter) -> Outcome<Value<'a>> {
    arguments.required([])?;
    match value {
        Value::Float(number) => Ok(Value::Float(number.abs())),
        _ => value.int()?.checked_abs().map(Value::Int).ok_or_else(overflow),
    }
}

/// A float with so many digits after its point. That rounds the exact value, with ties to the even digit, as in Python.
pub fn fixed(number: f64, digits: usize, meter: &Meter) -> Outcome<String> {
    // The exact value has about as many digits as the exponent says.
    let exponent = if number.is_normal() { number.abs().log2().abs() as usize } else { 0 };
    meter.spend(16 + 4 * (exponent + digits)).map(|()| format!("{number:.digits$}"))
}

pub fn round<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [precision, method] = arguments.optional(["precision", "method"])?;
    let digits @ 0..=MAX_DIGITS = int_or(precision, 0)? else {
        return Err(unavailable!("rounding to fewer than 0 or more than {MAX_DIGITS} digits"));
    };
    let number = value.as_float().ok_or_else(|| value.misuse("cannot be rounded"))?;
    let (scale, digits) = (10_f64.powi(digits as i32), digits as usize);
    let whole = match method.as_ref().map_or(Ok("common"), |method| method.string().map(|name| &**name))? {
        "common" if !matches!(value, Value::Float(_)) => return Ok(value.as_int().map_or(value, Value::Int)),
        "common" => return Ok(Value::Float(fixed(number, digits, meter)?.parse().unwrap_or(number))),
        "ceil" => (number * scale).ceil(),
        "floor" => (number * scale).floor(),
        _ => return Err(failure!("method must be common, ceil or floor")),
    };
    Ok(Value::Float(truncated(whole)?.ok_or_else(overflow)? as f64 / scale))
}
