//! Jinja's tests, such as `is defined`.

use super::arguments::Arguments;
use super::fault::{Outcome, failure, unavailable};
use super::meter::Meter;
use super::syntax::{Arithmetic, Comparison};
use super::value::{Kind, Value};
use super::{comparing, operators, printing, strings};

#[derive(Clone, Copy)]
pub enum Predicate {
    OfType(fn(&Value) -> bool),
    Compared(Comparison),
    SameAs,
    /// What the value leaves when it is divided by two.
    Remainder(i64),
    DivisibleBy,
    /// The method of strings that answers it.
    OfText(&'static str),
}

pub fn find(name: &str) -> Option<Predicate> {
    use Predicate::{Compared, OfType};
    Some(match name {
        "defined" => OfType(|value| !matches!(value, Value::Undefined(_))),
        "undefined" => OfType(|value| matches!(value, Value::Undefined(_))),
        "none" => OfType(|value| matches!(value, Value::None)),
        "boolean" => OfType(|value| matches!(value, Value::Bool(_))),
        "true" => OfType(|value| matches!(value, Value::Bool(true))),
        "false" => OfType(|value| matches!(value, Value::Bool(false))),
        "integer" => OfType(|value| matches!(value, Value::Int(_) | Value::BigInt(_))),
        "float" => OfType(|value| matches!(value, Value::Float(_))),
        "number" => OfType(|value| value.as_float().is_some()),
        "string" => OfType(|value| matches!(value, Value::Str(_))),
        "escaped" => OfType(|value| matches!(value, Value::Str(text) if text.is_markup())),
        "mapping" => OfType(|value| matches!(value, Value::Dict(_))),
        "sequence" => OfType(is_sequence),
        "iterable" => OfType(|value| {
            is_sequence(value)
                || matches!(value, Value::List(_))
                || matches!(value.kind(), Some(Kind::Generator { .. } | Kind::Loop(_)))
        }),
        "callable" => OfType(|value| {
            matches!(value, Value::Undefined(_) | Value::Builtin(_))
                || matches!(
                    value.kind(),
                    Some(Kind::Method(..) | Kind::Macro(..) | Kind::Loop(_) | Kind::Joiner { .. })
                )
        }),
        "==" | "eq" | "equalto" => Compared(Comparison::Equal),
        "!=" | "ne" => Compared(Comparison::NotEqual),
        "<" | "lt" | "lessthan" => Compared(Comparison::Less),
        "<=" | "le" => Compared(Comparison::AtMost),
        ">" | "gt" | "greaterthan" => Compared(Comparison::Greater),
        ">=" | "ge" => Compared(Comparison::AtLeast),
        "in" => Compared(Comparison::In),
        "sameas" => Predicate::SameAs,
        "even" => Predicate::Remainder(0),
        "odd" => Predicate::Remainder(1),
        "divisibleby" => Predicate::DivisibleBy,
        "lower" => Predicate::OfText("islower"),
        "upper" => Predicate::OfText("isupper"),
        _ => return None,
    })
}

pub fn refusal(name: &str) -> String {
    format!("No test named '{name:.60}' is known, so it is not available to chat templates")
}

/// Whether Python can take its length and index it, which it also can for a dict and for what is undefined.
fn is_sequence(value: &Value) -> bool {
    match value {
        Value::Str(_) | Value::Dict(_) | Value::Undefined(_) => true,
        Value::List(list) => !list.kind.is_view(),
        _ => matches!(value.kind(), Some(Kind::Range(_))),
    }
}

impl Predicate {
    #[inline]
    pub fn holds<'a>(self, value: &Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<bool> {
        let leaves = |divisor, rest| match value {
            Value::Str(_) => Err(failure!("a string cannot be tested for its remainder")),
            _ => Ok(operators::apply(Arithmetic::Modulo, value, &divisor, meter)?.equals_scalar(&Value::Int(rest))),
        };
        match self {
            Self::OfType(test) => arguments.required([]).map(|[]| test(value)),
            Self::Compared(comparison) => {
                comparing::holds(comparison, value, &arguments.required(["other"])?[0], meter)
            }
            Self::SameAs => is_same(value, &arguments.required(["other"])?[0], meter),
            Self::Remainder(rest) => arguments.required([]).and_then(|[]| leaves(Value::Int(2), rest)),
            Self::DivisibleBy => arguments.required(["num"]).and_then(|[divisor]| leaves(divisor, 0)),
            Self::OfText(method) => {
                arguments.required([])?;
                strings::is_of_class(&printing::text(value.clone(), meter)?, method, meter)
            }
        }
    }
}

fn is_same<'a>(left: &Value<'a>, right: &Value<'a>, meter: &'a Meter) -> Outcome<bool> {
    match (left, right) {
        (Value::None, Value::None) => Ok(true),
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        // Python keeps one object for each small integer.
        (Value::Int(left @ -5..=256), Value::Int(right)) => Ok(left == right),
        (Value::Namespace(_) | Value::Builtin(_) | Value::Object(_), _) => Ok(comparing::is_same_object(left, right)),
        // Python may share a string where we copy it, and copy a list where we share it.
        _ if left.type_name() == right.type_name() && comparing::are_equal(left, right, meter)? => {
            Err(unavailable!("the test 'sameas' on two equal values of the type {}", left.type_name()))
        }
        _ => Ok(false),
    }
}
