//! The methods of Python's strings.

use super::arguments::{Arguments, given, int_or, missing};
use super::casing::Casing;
use super::fault::{Outcome, failure, unavailable};
use super::meter::Meter;
use super::texts::{check_pattern, escaped, is_space, padded, zero_filled};
use super::traced::Str;
use super::value::{List, ListKind, Value};
use super::{formatting, printing, texts};

pub fn call<'a>(string: &Str<'a>, name: &str, arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    // Markup escapes what is put into it.
    let inserted = |text: &Str<'a>| if string.is_markup() { escaped(text.clone(), meter) } else { Ok(text.clone()) };
    let cased =
        |casing: Casing, arguments: Arguments| arguments.required([]).and_then(|[]| casing.apply(string, meter));
    let made = match name {
        "startswith" | "endswith" => return has_affix(string, name == "startswith", arguments, meter).map(Value::Bool),
        "strip" | "lstrip" | "rstrip" => strip(string, [name != "rstrip", name != "lstrip"], arguments, meter)?,
        "split" | "rsplit" => return split(string, name == "rsplit", arguments, meter),
        "splitlines" => {
            let [keeps_ends] = arguments.optional(["keepends"])?;
            meter.spend(string.len() / 4)?;
            return List::of(meter, ListKind::List, lines(string, int_or(keeps_ends, 0)? != 0).map(Value::from));
        }
        "partition" | "rpartition" => return partition(string, name == "rpartition", arguments, meter),
        "find" | "rfind" | "index" | "rindex" | "count" => return search(string, name, arguments, meter),
        "replace" => {
            let [old, new, count] = arguments.optional(["old", "new", "count"])?;
            let (old, new) = old.zip(new).ok_or_else(|| missing("new"))?;
            replace(string, old.string()?, &inserted(new.string()?)?, int_or(count, -1)?, meter)?
        }
        "removeprefix" | "removesuffix" => {
            let [affix] = arguments.required(["affix"])?;
            let affix = &**affix.string()?;
            meter.read(affix)?;
            let rest = if name == "removeprefix" { string.strip_prefix(affix) } else { string.strip_suffix(affix) };
            string.part(rest.unwrap_or(string))
        }
        "join" => {
            let [items] = arguments.required(["iterable"])?;
            let text =
                |item: Value<'a>| if string.is_markup() { printing::text(item, meter) } else { item.string().cloned() };
            join(string, items.items(meter)?.iter().map(|item| inserted(&text(item)?)), meter)?
        }
        "upper" => cased(Casing::Upper, arguments)?,
        "lower" => cased(Casing::Lower, arguments)?,
        "capitalize" => cased(Casing::Capitalize, arguments)?,
        "title" => cased(Casing::Title, arguments)?,
        "swapcase" => cased(Casing::Swap, arguments)?,
        "casefold" => cased(Casing::Fold, arguments)?,
        "center" | "ljust" | "rjust" => {
            let [width, fill] = arguments.optional(["width", "fillchar"])?;
            let fill = fill.map_or(Ok(Str::own(" ")), |fill| inserted(fill.string()?))?;
            let width = width.ok_or_else(|| missing("width"))?.int()?;
            let gap = usize::try_from(width).unwrap_or(0).saturating_sub(string.chars().count());
            let before = match name {
                "ljust" => 0,
                "rjust" => gap,
                // Python puts the odd character of a gap first if the width is odd too.
                _ => gap / 2 + usize::from(gap % 2 == 1 && width % 2 == 1),
            };
            padded(string, &fill, [before, gap - before], meter)?
        }
        "zfill" => {
            let [width] = arguments.required(["width"])?;
            zero_filled(string, usize::try_from(width.int()?).unwrap_or(0), meter)?
        }
        "format" | "format_map" if !string.is_markup() => formatting::braces(string, name, arguments, meter)?,
        "isspace" | "isascii" | "islower" | "isupper" | "isdigit" | "isdecimal" | "isnumeric" | "isalpha"
        | "isalnum" => {
            return arguments.required([]).and_then(|[]| is_of_class(string, name, meter)).map(Value::Bool);
        }
        _ => return Err(unavailable!("the method '{name}' of a string")),
    };
    Ok(made.markup(string.is_markup()).into())
}

fn has_affix<'a>(string: &Str<'a>, at_start: bool, arguments: Arguments<'a>, meter: &Meter) -> Outcome<bool> {
    let [affix, start, end] = arguments.optional(["affix", "start", "end"])?;
    let affix = affix.ok_or_else(|| missing("affix"))?;
    let affixes = match &affix {
        Value::List(tuple) if tuple.kind == ListKind::Tuple => tuple,
        _ => std::slice::from_ref(&affix),
    };
    let Some((_, text)) = window(string, start, end, meter)? else { return Ok(false) };
    for affix in affixes {
        let affix = &**affix.string()?;
        meter.read(affix)?;
        if if at_start { text.starts_with(affix) } else { text.ends_with(affix) } {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The part that a method's `start` and `end` leave, with its offset. In Python not even `""` is found past the end.
fn window<'a>(
    string: &Str<'a>,
    start: Option<Value<'a>>,
    end: Option<Value<'a>>,
    meter: &Meter,
) -> Outcome<Option<(usize, Str<'a>)>> {
    let [start, end] = [start, end].map(|bound| given(bound).map(|bound| bound.int()).transpose());
    let (start, end) = (start?, end?);
    if start.is_none() && end.is_none() {
        return Ok(Some((0, string.clone())));
    }
    meter.read(string)?;
    let len = string.chars().count() as i64;
    let from_start = |index: i64| if index < 0 { (index + len).max(0) } else { index };
    let (start, end) = (start.map_or(0, from_start), end.map_or(len, from_start).min(len));
    let part = texts::substring(string, Some(start), Some(end), meter)?;
    Ok((start <= end).then_some((start as usize, part)))
}

pub fn strip<'a>(string: &Str<'a>, [left, right]: [bool; 2], arguments: Arguments, meter: &Meter) -> Outcome<Str<'a>> {
    let [set] = arguments.optional(["chars"])?;
    let set = given(set);
    let set = set.as_ref().map(Value::string).transpose()?;
    check_pattern(set.map_or("", |set| set))?;
    let is_stripped = |c| set.map_or_else(|| is_space(c), |set| set.contains(c));
    let rest = if left { string.trim_start_matches(is_stripped) } else { string };
    let rest = if right { rest.trim_end_matches(is_stripped) } else { rest };
    meter.spend(string.len() - rest.len()).map(|()| string.part(rest))
}

fn separator<'v>(value: &'v Value, meter: &Meter) -> Outcome<&'v str> {
    let text = value.string()?;
    meter.read(text)?;
    if text.is_empty() { Err(failure!("empty separator")) } else { Ok(text) }
}

fn split<'a>(string: &Str<'a>, from_end: bool, arguments: Arguments, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [at, most] = arguments.optional(["sep", "maxsplit"])?;
    let count = usize::try_from(int_or(most, -1)?).map_or(usize::MAX, |most| most + 1);
    meter.read(string)?;
    let listed = |pieces: &mut dyn Iterator<Item = &str>| {
        let list = List::collect(meter, ListKind::List, pieces.map(|piece| Ok(string.part(piece).into())))?;
        if from_end { List::of(meter, ListKind::List, list.iter().rev().cloned()) } else { Ok(list.into()) }
    };
    match given(at) {
        Some(at) if from_end => listed(&mut string.rsplitn(count, separator(&at, meter)?)),
        Some(at) => listed(&mut string.splitn(count, separator(&at, meter)?)),
        None => {
            let mut rest = &**string;
            let mut words = (1..=count).map_while(|number| {
                rest = if from_end { rest.trim_end_matches(is_space) } else { rest.trim_start_matches(is_space) };
                let cut =
                    if from_end { rest.rsplit_once(is_space).map(|(a, b)| (b, a)) } else { rest.split_once(is_space) };
                let word;
                (word, rest) = cut.filter(|_| number < count).unwrap_or((rest, ""));
                (!word.is_empty()).then_some(word)
            });
            listed(&mut words)
        }
    }
}

pub fn lines<'a>(string: &Str<'a>, keeps_ends: bool) -> impl Iterator<Item = Str<'a>> {
    let ends_line = |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut rest = &**string;
    std::iter::from_fn(move || {
        let (at, end) = rest.match_indices(ends_line).next().unwrap_or((rest.len(), ""));
        let after = at + if rest[at..].starts_with("\r\n") { 2 } else { end.len() };
        let line = (after > 0).then(|| string.part(&rest[..if keeps_ends { after } else { at }]));
        rest = &rest[after..];
        line
    })
}

fn partition<'a>(string: &Str<'a>, from_end: bool, arguments: Arguments, meter: &'a Meter) -> Outcome<Value<'a>> {
    let [at] = arguments.required(["sep"])?;
    let (at, len) = (separator(&at, meter)?, string.len());
    meter.read(string)?;
    let found = if from_end { string.rfind(at) } else { string.find(at) };
    let (start, end) = found.map_or(if from_end { (0, 0) } else { (len, len) }, |start| (start, start + at.len()));
    List::of(meter, ListKind::Tuple, [0..start, start..end, end..len].map(|range| string.slice(range).into()))
}

fn search<'a>(string: &Str<'a>, name: &str, arguments: Arguments<'a>, meter: &Meter) -> Outcome<Value<'a>> {
    let [wanted, start, end] = arguments.optional(["sub", "start", "end"])?;
    let wanted = wanted.ok_or_else(|| missing("sub"))?;
    let (wanted, window) = (&**wanted.string()?, window(string, start, end, meter)?);
    meter.read(string).and(meter.read(wanted))?;
    if name == "count" {
        let count = window.map_or(0, |(_, text)| text.matches(wanted).count());
        return meter.spend(count).map(|()| Value::count(count));
    }
    let found = window.and_then(|(skipped, text)| {
        let at = if name.starts_with('r') { text.rfind(wanted) } else { text.find(wanted) };
        Some(skipped + text[..at?].chars().count())
    });
    match found {
        None if name.ends_with("index") => Err(failure!("substring not found")),
        _ => Ok(found.map_or(Value::Int(-1), Value::count)),
    }
}

/// A negative `count` replaces every occurrence.
pub fn replace<'a>(string: &Str<'a>, old: &str, new: &Str, count: i64, meter: &'a Meter) -> Outcome<Str<'a>> {
    meter.read(string).and(meter.read(old))?;
    let mut found = string.match_indices(old).take(usize::try_from(count).unwrap_or(usize::MAX)).peekable();
    if found.peek().is_none() {
        return Ok(string.clone());
    }
    Str::build(meter, |out| {
        let mut done = 0;
        for (at, _) in found {
            meter.spend(2)?;
            out.append(&string.slice(done..at))?;
            out.append(new)?;
            done = at + old.len();
        }
        out.append(&string.slice(done..string.len()))
    })
}

pub fn join<'a>(separator: &Str, texts: impl Iterator<Item = Outcome<Str<'a>>>, meter: &'a Meter) -> Outcome<Str<'a>> {
    Str::build(meter, |out| {
        texts.enumerate().try_for_each(|(at, text)| {
            meter.spend(1)?;
            if at > 0 {
                out.append(separator)?;
            }
            out.append(&text?)
        })
    })
}

pub fn is_of_class(text: &str, method: &str, meter: &Meter) -> Outcome<bool> {
    meter.spend(text.len() / 4)?;
    let all = |is_in: fn(char) -> bool| Ok(!text.is_empty() && text.chars().all(is_in));
    match method {
        "isascii" => Ok(text.is_ascii()),
        "isspace" => all(is_space),
        "islower" => {
            Ok(text.contains(char::is_lowercase) && text.chars().all(|c| c.to_lowercase().eq([c]) && !c.is_uppercase()))
        }
        "isupper" => {
            Ok(text.contains(char::is_uppercase) && text.chars().all(|c| c.to_uppercase().eq([c]) && !c.is_lowercase()))
        }
        // Rust's classes of letters and digits are not quite Python's.
        _ if !text.is_ascii() => Err(unavailable!("the method '{method}' on text that is not ASCII")),
        "isalpha" => all(char::is_alphabetic),
        "isalnum" => all(char::is_alphanumeric),
        _ => all(char::is_numeric),
    }
}
