//! The common part of Python's two languages of formats, `'%s' % x` and `'{}'.format(x)`. The rest is refused.

use super::arguments::Arguments;
use super::fault::{Fault, Outcome, failure, unavailable};
use super::meter::{Meter, overflow};
use super::traced::Str;
use super::value::{ListKind, Value};
use super::{access, numbers, printing, texts};

/// How one value is to be written.
#[derive(Default)]
struct Field<'a> {
    fill: Option<Str<'a>>,
    /// `<`, `>` or `^`.
    align: Option<char>,
    has_zeros: bool,
    width: usize,
    precision: Option<usize>,
    /// `s`, `d` or `f`.
    kind: Option<char>,
}

impl<'a> Field<'a> {
    /// Reads the width and the precision at the start of `rest`.
    fn read_sizes(&mut self, rest: &mut &str) {
        let number = |rest: &mut &str| {
            let digits;
            (digits, *rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            digits.parse().unwrap_or(if digits.is_empty() { 0 } else { usize::MAX })
        };
        self.has_zeros |= rest.starts_with('0');
        self.width = number(rest);
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            self.precision = Some(number(rest));
        }
    }

    fn write(&self, value: &Value<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
        meter.afford(self.width.max(self.precision.unwrap_or(0)))?;
        let is_number = value.as_float().is_some();
        let text = match (self.kind, value, self.precision) {
            (None | Some('s'), Value::Str(text), precision) => {
                texts::substring(text, None, precision.map(|count| count as i64), meter)?
            }
            (Some('f'), _, precision) => {
                let number = value.as_float().ok_or_else(|| value.misuse("cannot be formatted as a float"))?;
                let digits @ ..=100 = precision.unwrap_or(6) else { return Err(unavailable!("such a precision")) };
                Str::build(meter, |out| out.own(&numbers::fixed(number, digits, meter)?.to_lowercase()))?
            }
            (None | Some('d'), Value::BigInt(_), None) | (None, Value::Float(_), None) => {
                printing::text(value.clone(), meter)?
            }
            (None | Some('d'), _, None) => printing::text(Value::Int(value.int()?), meter)?,
            _ => return Err(unavailable!("this format for a {}", value.type_name())),
        };
        let gap = self.width.saturating_sub(text.chars().count());
        let before = match self.align {
            None if self.has_zeros && is_number => return texts::zero_filled(&text, self.width, meter),
            Some('^') => gap / 2,
            Some('>') => gap,
            None if is_number => gap,
            _ => 0,
        };
        let fill = self.fill.clone().unwrap_or(Str::own(if self.has_zeros { "0" } else { " " }));
        texts::padded(&text, &fill, [before, gap - before], meter)
    }
}

fn repr<'a>(value: &Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    Str::build(meter, |out| printing::write_repr(out, value)).map(Value::from)
}

fn width_as_argument() -> Fault {
    unavailable!("a format whose width is an argument")
}

/// `format % values`.
pub fn percent<'a>(format: &Str<'a>, values: &Value<'a>, meter: &'a Meter) -> Outcome<Value<'a>> {
    if format.is_markup() {
        return Err(unavailable!("a format that is marked safe"));
    }
    meter.read(format)?;
    let mut unused = match values {
        Value::List(tuple) if tuple.kind == ListKind::Tuple => tuple.iter(),
        _ => std::slice::from_ref(values).iter(),
    };
    let built = Str::build(meter, |out| {
        let mut rest = &**format;
        while let Some((before, after)) = rest.split_once('%') {
            meter.spend(8)?;
            out.append(&format.part(before))?;
            if let Some(following) = after.strip_prefix('%') {
                out.append(&format.part(&after[..1]))?;
                rest = following;
                continue;
            }
            let key;
            (key, rest) =
                after.strip_prefix('(').and_then(|it| it.split_once(')')).map_or((None, after), |(a, b)| (Some(a), b));
            let mut field = Field::default();
            let flags = &rest[..rest.len() - rest.trim_start_matches(['-', '0']).len()];
            rest = &rest[flags.len()..];
            field.read_sizes(&mut rest);
            let value = match (key, values) {
                (Some(key), Value::Dict(dict)) => {
                    dict.field(key).ok_or_else(|| failure!("a format's key is missing"))?
                }
                (Some(_), _) => return Err(failure!("format requires a mapping")),
                (None, _) => unused.next().ok_or_else(|| failure!("not enough arguments for format string"))?,
            };
            let (kind, value) = match (rest.chars().next(), value) {
                (Some('s'), _) => ('s', printing::text(value.clone(), meter)?.into()),
                (Some('r'), _) => ('s', repr(value, meter)?),
                (Some('d' | 'i'), &Value::Float(number)) => {
                    ('d', Value::Int(numbers::truncated(number)?.ok_or_else(overflow)?))
                }
                (Some('d' | 'i'), _) => ('d', value.clone()),
                (Some('f'), _) => ('f', value.clone()),
                (Some('*'), _) => return Err(width_as_argument()),
                (other, _) => return Err(unavailable!("the format '%{}'", String::from_iter(other))),
            };
            field.kind = Some(kind);
            field.align = if flags.contains('-') { Some('<') } else { (kind == 's').then_some('>') };
            field.has_zeros = flags.contains('0') && field.align.is_none();
            out.append(&field.write(&value, meter)?)?;
            rest = &rest[1..];
        }
        out.append(&format.part(rest))
    })?;
    // Python lets anything that can be indexed go unused, since it might have been meant for keys.
    let may_go_unused = matches!(values, Value::Dict(_) | Value::Undefined(_))
        || matches!(values, Value::List(list) if list.kind == ListKind::List);
    if unused.next().is_some() && !may_go_unused {
        return Err(failure!("not all arguments converted during string formatting"));
    }
    Ok(built.into())
}

/// The methods `format` and `format_map`.
pub fn braces<'a>(format: &Str<'a>, method: &str, mut arguments: Arguments<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
    meter.read(format)?;
    let (positional, named) = match method {
        "format" => (std::mem::take(&mut arguments.positional), arguments.take_all_named(meter)?.into()),
        _ => arguments.required(["mapping"]).map(|[mapping]| (Vec::new(), mapping))?,
    };
    Str::build(meter, |out| {
        let (mut rest, mut automatic) = (&**format, 0..);
        while let Some(at) = rest.find(['{', '}']) {
            meter.spend(8)?;
            let (brace, after) = (&rest[at..=at], &rest[at + 1..]);
            if let Some(following) = after.strip_prefix(brace) {
                out.append(&format.part(&rest[..=at]))?;
                rest = following;
                continue;
            }
            out.append(&format.part(&rest[..at]))?;
            let field;
            (field, rest) = after
                .split_once('}')
                .filter(|_| brace == "{")
                .ok_or_else(|| failure!("a format has a single {brace}"))?;
            if field.contains('{') {
                return Err(width_as_argument());
            }
            let (field, style) = field.split_once(':').unwrap_or((field, ""));
            let (path, conversion) = field.split_once('!').unwrap_or((field, ""));
            let (first, path) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            let value = match (if first.is_empty() { automatic.next() } else { first.parse().ok() }, &named) {
                (Some(index), _) => positional.get::<usize>(index),
                (None, Value::Dict(named)) => named.field(first),
                (None, _) => None,
            };
            let value =
                follow(value.ok_or_else(|| failure!("a format lacks an argument"))?.clone(), format, path, meter)?;
            let value = match conversion {
                "" if !style.is_empty() => value,
                "" | "s" => printing::text(value, meter)?.into(),
                "r" => repr(&value, meter)?,
                _ => return Err(unavailable!("the conversion '!{conversion}'")),
            };
            out.append(&styled(format, style)?.write(&value, meter)?)?;
        }
        out.append(&format.part(rest))
    })
}

/// Follows a `path` such as `[0].content`, which is a part of `format`.
fn follow<'a>(mut value: Value<'a>, format: &Str<'a>, path: &str, meter: &'a Meter) -> Outcome<Value<'a>> {
    for step in path.split(['.', '[']).skip(1) {
        let key = step.trim_end_matches(']');
        let index = key.parse().ok().filter(|_| step.ends_with(']') && key.starts_with(|c: char| c.is_ascii_digit()));
        value = access::item(&value, &index.map_or_else(|| format.part(key).into(), Value::Int), meter)?;
    }
    Ok(value)
}

/// Reads what follows the colon of a field, which is a part of `format`.
fn styled<'a>(format: &Str<'a>, style: &str) -> Outcome<Field<'a>> {
    let (mut field, mut rest) = (Field::default(), style);
    if let Some((at, align)) = style.char_indices().take(2).filter(|(_, c)| "<>^".contains(*c)).last() {
        (field.fill, field.align) = ((at > 0).then(|| format.part(&style[..at])), Some(align));
        rest = &style[at + 1..];
    }
    field.read_sizes(&mut rest);
    match rest {
        "" | "s" | "d" | "f" => Ok(Field { kind: rest.chars().next(), ..field }),
        _ => Err(unavailable!("the format ':{style}'")),
    }
}
