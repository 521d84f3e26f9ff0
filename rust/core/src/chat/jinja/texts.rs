//! What several methods, filters and operators do to strings.

use super::fault::{Outcome, failure};
use super::meter::{Meter, over_limit};
use super::traced::{Builder, Str};
use crate::limits::template::PATTERN;

/// Python's whitespace, which includes four separators that Unicode's does not.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

/// MarkupSafe's `escape`.
pub fn escaped<'a>(string: Str<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
    if string.is_markup() {
        return Ok(string);
    }
    let entity = |c| match c {
        '&' => "&amp;",
        '<' => "&lt;",
        '>' => "&gt;",
        '"' => "&#34;",
        '\'' => "&#39;",
        _ => "",
    };
    let write =
        |out: &mut Builder<'a>| out.append_escaped(&string, |c| !entity(c).is_empty(), |c, to| *to += entity(c));
    Ok(Str::build(meter, write)?.markup(true))
}

pub fn check_pattern(pattern: &str) -> Outcome<()> {
    match pattern.len() > PATTERN && pattern.chars().count() > PATTERN {
        true => Err(over_limit(&format!("has a pattern over the limit of {PATTERN} characters"), PATTERN, None)),
        false => Ok(()),
    }
}

/// `string` with so many copies of `fill` before it and after it.
pub fn padded<'a>(string: &Str, fill: &Str, [before, after]: [usize; 2], meter: &'a Meter) -> Outcome<Str<'a>> {
    if fill.chars().take(2).count() != 1 {
        return Err(failure!("the fill character must be exactly one character long"));
    }
    meter.read(string).and(meter.afford(before.saturating_add(after)))?;
    Str::build(meter, |out| {
        let (origin, fill) = (fill.first_origin(), |count| fill.repeat(count));
        out.push(&fill(before), origin).and(out.append(string)).and(out.push(&fill(after), origin))
    })
}

/// Zeros go after a sign.
pub fn zero_filled<'a>(string: &Str<'a>, width: usize, meter: &'a Meter) -> Outcome<Str<'a>> {
    let (sign, gap) = (usize::from(string.starts_with(['+', '-'])), width.saturating_sub(string.chars().count()));
    let digits = padded(&string.slice(sign..string.len()), &Str::own("0"), [gap, 0], meter)?;
    Str::build(meter, |out| out.append(&string.slice(0..sign)).and(out.append(&digits)))
}

/// Where the character with this index starts, which counts from the end if it is negative.
pub fn offset(text: &str, index: i64, meter: &Meter) -> Outcome<Option<usize>> {
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
    meter.spend(distance.min(text.len()) / 32)?;
    let mut chars = text.chars();
    Ok(match index {
        0 => Some(0),
        1.. => chars.nth(distance - 1).map(|_| text.len() - chars.as_str().len()),
        _ => chars.nth_back(distance - 1).map(|_| chars.as_str().len()),
    })
}

/// `string[start:stop]`.
pub fn substring<'a>(string: &Str<'a>, start: Option<i64>, stop: Option<i64>, meter: &Meter) -> Outcome<Str<'a>> {
    let clamped = |index| Ok(offset(string, index, meter)?.unwrap_or(if index < 0 { 0 } else { string.len() }));
    let start = start.map_or(Outcome::Ok(0), clamped)?;
    Ok(string.slice(start..stop.map_or(Ok(string.len()), clamped)?.max(start)))
}
