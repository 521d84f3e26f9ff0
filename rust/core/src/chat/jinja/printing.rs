//! Values as text: Python's `str`, `repr` and `json.dumps`.

use std::fmt::Write;

use super::comparing;
use super::fault::{Outcome, failure, unavailable};
use super::meter::Meter;
use super::traced::{Builder, Str};
use super::value::{Kind, ListKind, Range, Value, too_deep};
use crate::limits::template::NESTING;

/// Python's `str`, except that markup stays markup.
pub fn text<'a>(value: Value<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
    match value {
        Value::Str(string) => Ok(string),
        Value::Undefined(_) => Ok(Str::own("")),
        _ => Str::build(meter, |out| write_repr(out, &value)),
    }
}

/// Appends `str(value)`.
#[inline]
pub fn write(out: &mut Builder, value: &Value) -> Outcome<()> {
    match value {
        Value::Str(string) => out.append(string),
        Value::Undefined(_) => Ok(()),
        _ => write_repr(out, value),
    }
}

pub fn write_repr(out: &mut Builder, value: &Value) -> Outcome<()> {
    repr(out, value, 0)
}

fn repr(out: &mut Builder, value: &Value, depth: usize) -> Outcome<()> {
    // Only through a namespace can a value hold itself.
    if depth > NESTING {
        return Err(too_deep());
    }
    out.meter().spend(4)?;
    let entries = |out: &mut Builder, entries: &[(Value, Value)]| {
        out.own("{")?;
        for (at, (key, value)) in entries.iter().enumerate() {
            out.own(if at == 0 { "" } else { ", " })?;
            repr(out, key, depth + 1)?;
            out.own(": ")?;
            repr(out, value, depth + 1)?;
        }
        out.own("}")
    };
    match (value, value.kind()) {
        (Value::Undefined(_), _) => out.own("Undefined"),
        (Value::None, _) => out.own("None"),
        (Value::Bool(truth), _) => out.own(if *truth { "True" } else { "False" }),
        (Value::Int(number), _) => out.own(&number.to_string()),
        (Value::BigInt(digits), _) => out.own(digits),
        (Value::Float(number), _) => out.own(&write_float(*number)),
        (Value::Str(string), _) => quoted(out, string),
        (Value::List(list), _) => {
            let (opening, closing) = match list.kind {
                ListKind::List => ("[", "]"),
                ListKind::Tuple => ("(", if list.len() == 1 { ",)" } else { ")" }),
                view => (out.own(view.name()).map(|()| "([")?, "])"),
            };
            out.own(opening)?;
            for (at, item) in list.iter().enumerate() {
                out.own(if at == 0 { "" } else { ", " })?;
                repr(out, item, depth + 1)?;
            }
            out.own(closing)
        }
        (Value::Dict(dict), _) => entries(out, dict.entries()),
        (Value::Namespace(attributes), _) => {
            out.own("<Namespace ")?;
            entries(out, attributes.borrow().entries())?;
            out.own(">")
        }
        (_, Some(Kind::Range(Range { start, stop, step: 1, .. }))) => out.own(&format!("range({start}, {stop})")),
        (_, Some(Kind::Range(Range { start, stop, step, .. }))) => out.own(&format!("range({start}, {stop}, {step})")),
        // Python would print an address, which differs from run to run.
        _ => Err(unavailable!("printing a {}", value.type_name())),
    }
}

fn quoted(out: &mut Builder, string: &Str) -> Outcome<()> {
    let quote = if string.contains('\'') && !string.contains('"') { "\"" } else { "'" };
    let is_escaped = |c: char| c == '\\' || quote.starts_with(c) || !is_printable(c);
    out.meter().spend(if string.is_ascii() { 0 } else { 2 * string.len() })?;
    out.own(if string.is_markup() { "Markup(" } else { "" })?;
    out.own(quote)?;
    out.append_escaped(string, is_escaped, |c, escaped| {
        _ = match c {
            '\\' | '\'' | '\n' | '\r' | '\t' => write!(escaped, "{}", c.escape_default()),
            ..='\u{ff}' => write!(escaped, "\\x{:02x}", u32::from(c)),
            '\u{100}'..='\u{ffff}' => write!(escaped, "\\u{:04x}", u32::from(c)),
            _ => write!(escaped, "\\U{:08x}", u32::from(c)),
        }
    })?;
    out.own(quote)?;
    out.own(if string.is_markup() { ")" } else { "" })
}

/// Rust's debug format escapes the same categories as Python does, once a character is not the first of its string.
fn is_printable(c: char) -> bool {
    match c.is_ascii() {
        true => !c.is_ascii_control(),
        false => c.is_alphabetic() || String::from_iter(['a', c]).escape_debug().count() == 2,
    }
}

/// Python's `repr` of a float.
pub fn write_float(number: f64) -> String {
    let shortest = format!("{number:e}");
    let Some((digits, Ok(exponent))) = shortest.split_once('e').map(|(a, b)| (a, b.parse::<i32>())) else {
        return shortest.to_lowercase();
    };
    // Where two spellings of this length are equally near, Python takes the even one, as printing to a precision does.
    // Only a float with many digits and a small exponent can lie midway.
    let precision = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let even = (precision >= 15 && exponent.abs() < 30).then(|| format!("{number:.precision$e}"));
    let even = even.filter(|even| *even != shortest && even.parse() == Ok(number));
    match (exponent, even.as_ref().and_then(|even| even.split_once('e'))) {
        (-4..16, _) if number.fract() == 0.0 => format!("{number}.0"),
        (-4..16, None) => number.to_string(),
        (-4..16, Some(_)) => format!("{number:.*}", (precision as i32 - exponent) as usize),
        (_, even) => format!("{}e{exponent:+03}", even.map_or(digits, |(digits, _)| digits)),
    }
}

/// The options of `json.dumps`.
pub struct JsonStyle<'a> {
    pub ensure_ascii: bool,
    pub indent: Option<Str<'a>>,
    /// What follows an item, and what follows a key.
    pub separators: [Str<'a>; 2],
    pub sort_keys: bool,
}

impl Default for JsonStyle<'_> {
    fn default() -> Self {
        Self { ensure_ascii: false, indent: None, separators: [Str::own(", "), Str::own(": ")], sort_keys: false }
    }
}

pub fn json_text<'a>(value: &Value<'a>, style: &JsonStyle, meter: &'a Meter) -> Outcome<Str<'a>> {
    Str::build(meter, |out| {
        out.reserve((2 * value.extent().size).min(meter.max_text))?;
        style.write(out, value, 0)
    })
}

impl JsonStyle<'_> {
    fn write<'a>(&self, out: &mut Builder<'a>, value: &Value<'a>, depth: usize) -> Outcome<()> {
        out.meter().spend(1)?;
        match value {
            Value::Str(string) => self.write_string(out, string),
            Value::List(list) if !list.kind.is_view() => {
                self.write_items(out, ["[", "]"], list, depth, |out, item| self.write(out, item, depth + 1))
            }
            Value::Dict(dict) => {
                let mut entries = std::borrow::Cow::Borrowed(dict.entries());
                if self.sort_keys {
                    entries = comparing::sorted(dict.entries().to_vec(), false, out.meter())?.into();
                }
                self.write_items(out, ["{", "}"], &entries, depth, |out, (key, value)| {
                    let quote = if matches!(key, Value::Str(_)) { "" } else { "\"" };
                    out.own(quote)?;
                    self.write(out, key, depth + 1)?;
                    out.own(quote)?;
                    out.append(&self.separators[1])?;
                    self.write(out, value, depth + 1)
                })
            }
            Value::None => out.own("null"),
            Value::Bool(truth) => out.own(if *truth { "true" } else { "false" }),
            Value::Float(number) if number.is_nan() => out.own("NaN"),
            Value::Float(number) if number.is_infinite() => {
                out.own(if *number < 0.0 { "-Infinity" } else { "Infinity" })
            }
            Value::Int(_) | Value::BigInt(_) | Value::Float(_) => write_repr(out, value),
            _ => Err(failure!("Object of type {} is not JSON serializable", value.type_name())),
        }
    }

    fn write_items<'a, T>(
        &self,
        out: &mut Builder<'a>,
        [opening, closing]: [&str; 2],
        items: &[T],
        depth: usize,
        write: impl Fn(&mut Builder<'a>, &T) -> Outcome<()>,
    ) -> Outcome<()> {
        let new_line = |out: &mut Builder, depth| match &self.indent {
            Some(indent) if !items.is_empty() => out.own("\n").and((0..depth).try_for_each(|_| out.append(indent))),
            _ => Ok(()),
        };
        out.own(opening)?;
        for (at, item) in items.iter().enumerate() {
            if at > 0 {
                out.append(&self.separators[0])?;
            }
            new_line(out, depth + 1)?;
            write(out, item)?;
        }
        new_line(out, depth)?;
        out.own(closing)
    }

    fn write_string(&self, out: &mut Builder, string: &Str) -> Outcome<()> {
        let is_escaped = |c| matches!(c, '"' | '\\' | ..' ') || (self.ensure_ascii && c > '~');
        out.own("\"")?;
        out.append_escaped(string, is_escaped, |c, escaped| match c {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            '\x08' => escaped.push_str("\\b"),
            '\x0c' => escaped.push_str("\\f"),
            _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(escaped, "\\u{unit:04x}")),
        })?;
        out.own("\"")
    }
}
