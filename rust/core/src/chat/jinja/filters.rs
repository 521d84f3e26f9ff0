//! The table of filters, and those that make text.

use super::arguments::{Arguments, flag, given, int_or, missing};
use super::casing::Casing;
use super::fault::{Outcome, failure, unavailable};
use super::meter::Meter;
use super::printing::JsonStyle;
use super::sequences::Key;
use super::traced::Str;
use super::value::{List, ListKind, Value};
use super::{formatting, numbers, operators, printing, sequences, strings, texts};

type Filter = for<'a> fn(Value<'a>, Arguments<'a>, &'a Meter) -> Outcome<Value<'a>>;

pub fn find(name: &str) -> Option<Filter> {
    Some(match name {
        "abs" => numbers::abs,
        "batch" => sequences::batch,
        "capitalize" => |value, arguments, meter| cased(Casing::Capitalize, value, arguments, meter),
        "center" => center,
        "count" | "length" => |value, arguments, meter| arguments.required([]).and(value.len(meter).map(Value::count)),
        "d" | "default" => default,
        "dictsort" => sequences::dictsort,
        "e" | "escape" => |value, arguments, meter| Ok(texts::escaped(text(value, arguments, meter)?, meter)?.into()),
        "first" => sequences::first,
        "float" => numbers::float,
        "forceescape" => {
            |value, arguments, meter| Ok(texts::escaped(text(value, arguments, meter)?.markup(false), meter)?.into())
        }
        "format" => format,
        "indent" => indent,
        "int" => numbers::int,
        "items" => sequences::items,
        "join" => sequences::join,
        "last" => sequences::last,
        "list" => sequences::list,
        "lower" => |value, arguments, meter| cased(Casing::Lower, value, arguments, meter),
        "map" => map,
        "max" => |value, arguments, meter| sequences::extreme(true, value, arguments, meter),
        "min" => |value, arguments, meter| sequences::extreme(false, value, arguments, meter),
        "reject" => |value, arguments, meter| sequences::select(false, false, value, arguments, meter),
        "rejectattr" => |value, arguments, meter| sequences::select(false, true, value, arguments, meter),
        "replace" => replace,
        "reverse" => sequences::reverse,
        "round" => numbers::round,
        "safe" => |value, arguments, meter| Ok(text(value, arguments, meter)?.markup(true).into()),
        "select" => |value, arguments, meter| sequences::select(true, false, value, arguments, meter),
        "selectattr" => |value, arguments, meter| sequences::select(true, true, value, arguments, meter),
        "sort" => sequences::sort,
        "string" => |value, arguments, meter| text(value, arguments, meter).map(Value::from),
        "sum" => sequences::sum,
        "title" => |value, arguments, meter| cased(Casing::JinjaTitle, value, arguments, meter),
        "tojson" => tojson,
        "trim" => |value, arguments, meter| {
            Ok(strings::strip(&printing::text(value, meter)?, [true; 2], arguments, meter)?.into())
        },
        "truncate" => truncate,
        "unique" => sequences::unique,
        "upper" => |value, arguments, meter| cased(Casing::Upper, value, arguments, meter),
        _ => return None,
    })
}

pub fn refusal(name: &str) -> String {
    format!("No filter named '{name:.60}' is known, so it is not available to chat templates")
}

/// The value as text, for a filter that takes no arguments.
fn text<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
    arguments.required([]).and_then(|[]| printing::text(value, meter))
}

fn cased<'a>(casing: Casing, value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    casing.apply(&text(value, arguments, meter)?, meter).map(Value::from)
}

fn default<'a>(value: Value<'a>, arguments: Arguments<'a>, _: &'a Meter) -> Outcome<Value<'a>> {
    let [default, if_false] = arguments.optional(["default_value", "boolean"])?;
    let is_lacking = matches!(value, Value::Undefined(_)) || (flag(if_false) && !value.is_true());
    Ok(if is_lacking { default.unwrap_or(Str::own("").into()) } else { value })
}

fn center<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [width] = arguments.optional(["width"])?;
    let arguments = Arguments { positional: vec![width.unwrap_or(Value::Int(80))], ..Arguments::default() };
    strings::call(&printing::text(value, meter)?, "center", arguments, meter)
}

fn format<'a>(value: Value<'a>, mut arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let values = match (arguments.positional.is_empty(), arguments.named.is_empty()) {
        (_, true) => List::of(meter, ListKind::Tuple, arguments.positional)?,
        (true, false) => arguments.take_all_named(meter)?.into(),
        (false, false) => return Err(failure!("format takes positional or keyword arguments, but not both")),
    };
    formatting::percent(&printing::text(value, meter)?, &values, meter)
}

fn replace<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [old, new, count] = arguments.optional(["old", "new", "count"])?;
    let (old, new) = old.zip(new).ok_or_else(|| missing("new"))?;
    let (string, old, new) = (printing::text(value, meter)?, printing::text(old, meter)?, printing::text(new, meter)?);
    Ok(strings::replace(&string, &old, &new, int_or(given(count), -1)?, meter)?.markup(false).into())
}

/// An indentation that is given as a string, or as a number of spaces.
fn indentation<'a>(width: Value<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
    match width {
        Value::Str(text) => Ok(text),
        _ => texts::padded(&Str::own(""), &Str::own(" "), [usize::try_from(width.int()?).unwrap_or(0), 0], meter),
    }
}

fn indent<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [width, first, blank] = arguments.optional(["width", "first", "blank"])?;
    let (margin, first, blank) = (indentation(width.unwrap_or(Value::Int(4)), meter)?, flag(first), flag(blank));
    let string = value.string()?;
    meter.spend(string.len() / 4)?;
    let ended = Str::build(meter, |out| out.append(string).and(out.own("\n")))?;
    let indented = Str::build(meter, |out| {
        strings::lines(&ended, false).enumerate().try_for_each(|(at, line)| {
            out.own(if at == 0 { "" } else { "\n" })?;
            if if at == 0 { first } else { blank || !line.is_empty() } {
                out.append(&margin)?;
            }
            out.append(&line)
        })
    })?;
    Ok(indented.markup(string.is_markup()).into())
}

fn truncate<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [length, cuts_words, end, leeway] = arguments.optional(["length", "killwords", "end", "leeway"])?;
    let (length, leeway, end) =
        (int_or(length, 255)?, int_or(given(leeway), 5)?, end.unwrap_or(Str::own("...").into()));
    let kept = length.saturating_sub(end.len(meter)? as i64);
    if kept < 0 || leeway < 0 {
        return Err(failure!("truncate needs a length that holds its end, and no negative leeway"));
    }
    if value.len(meter)? as i64 <= length.saturating_add(leeway) {
        return Ok(value);
    }
    let start = texts::substring(value.string()?, None, Some(kept), meter)?;
    let words = start.rsplit_once(' ').filter(|_| !flag(cuts_words)).map_or(&*start, |(words, _)| words);
    operators::sum([start.part(words).into(), end].into_iter(), meter)
}

/// transformers' filter. Unlike Jinja's, it keeps the order of keys, and escapes neither HTML nor other scripts.
fn tojson<'a>(value: Value<'a>, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [ensure_ascii, indent, separators, sort_keys] =
        arguments.optional(["ensure_ascii", "indent", "separators", "sort_keys"])?;
    let mut style = JsonStyle { ensure_ascii: flag(ensure_ascii), sort_keys: flag(sort_keys), ..JsonStyle::default() };
    if let Some(indent) = given(indent) {
        (style.indent, style.separators[0]) = (Some(indentation(indent, meter)?), Str::own(","));
    }
    if let Some(separators) = given(separators) {
        let [after_item, after_key] =
            separators.items(meter)?.pair().ok_or_else(|| failure!("tojson takes two separators"))?;
        style.separators = [after_item.string()?.clone(), after_key.string()?.clone()];
    }
    printing::json_text(&value, &style, meter).map(Value::from)
}

fn map<'a>(value: Value<'a>, mut arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    Value::generator(meter, |mapped| {
        if !value.is_true() {
            return Ok(());
        }
        let items = value.borrow_items(meter)?;
        let Some(name) = arguments.take_first() else {
            let [path, default] = arguments.optional(["attribute", "default"])?;
            let key = Key::exact(Some(path.ok_or_else(|| missing("attribute"))?)).or(given(default));
            return items.iter().try_for_each(|item| mapped.push(key.of(item, meter)?));
        };
        let name = name.string()?;
        // Each `map` would go one call deeper, with no limit but the number of arguments.
        if &**name == "map" && arguments.positional.len() > 2 {
            return Err(unavailable!("mapping the filter 'map' with so many arguments"));
        }
        items.iter().try_for_each(|item| {
            meter.spend(arguments.positional.len() + arguments.named.len())?;
            let filter = find(name).ok_or_else(|| failure!("{}", refusal(name)))?;
            mapped.push(filter(item, arguments.clone(), meter)?)
        })
    })
}
