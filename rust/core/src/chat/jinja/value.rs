//! The values of a template, which behave as Python's do.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::rc::Rc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::fault::{Fault, Outcome, failure, unavailable};
use super::meter::{Charge, Meter, over_limit};
use super::syntax::{For, Macro};
use super::traced::Str;
use crate::limits::template::NESTING;

#[derive(Clone)]
pub enum Value<'a> {
    /// What a missing variable, attribute or item gives. It has the name that was asked for, or else none.
    Undefined(&'a str),
    None,
    Bool(bool),
    Int(i64),
    /// The digits of an integer in the chat that has over 64 bits. It can be printed and compared.
    BigInt(&'a str),
    Float(f64),
    Str(Str<'a>),
    List(Rc<List<'a>>),
    Dict(Rc<Dict<'a>>),
    Namespace(Rc<RefCell<Dict<'a>>>),
    Builtin(Builtin),
    Object(Rc<Object<'a>>),
}

/// A function that every template is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Cycler,
    Dict,
    Joiner,
    Namespace,
    RaiseException,
    Range,
    StrftimeNow,
}

impl Builtin {
    pub(super) fn find(name: &str) -> Option<Self> {
        Some(match name {
            "cycler" => Self::Cycler,
            "dict" => Self::Dict,
            "joiner" => Self::Joiner,
            "namespace" => Self::Namespace,
            "raise_exception" => Self::RaiseException,
            "range" => Self::Range,
            "strftime_now" => Self::StrftimeNow,
            _ => return None,
        })
    }
}

/// A value that is neither data nor a namespace.
pub struct Object<'a> {
    pub(super) kind: Kind<'a>,
    extent: Extent,
    _charge: Charge<'a>,
}

pub(super) enum Kind<'a> {
    Range(Range),
    /// What filters such as `map` give. It can be read once, and its `fault` is raised only by reading all of it.
    Generator {
        items: Rc<List<'a>>,
        next: Cell<usize>,
        fault: Cell<Option<Fault>>,
        /// A loop or a filter has taken all items, where Python's would take them one by one.
        is_borrowed: Cell<bool>,
    },
    /// A method that has been looked up, and not yet called.
    Method(Value<'a>, &'static str),
    Macro(&'a Macro, FrameId),
    Loop(Loop<'a>),
    Cycler {
        items: Rc<List<'a>>,
        next: Cell<usize>,
    },
    Joiner {
        separator: Value<'a>,
        is_used: Cell<bool>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
    pub len: usize,
}

impl Range {
    pub fn new(start: i64, stop: i64, step: i64) -> Outcome<Self> {
        if step == 0 {
            return Err(failure!("a step must not be zero"));
        }
        let span = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
        let len = if span <= 0 { 0 } else { (span - 1) / i128::from(step.unsigned_abs()) + 1 };
        Ok(Self { start, stop, step, len: usize::try_from(len).unwrap_or(usize::MAX) })
    }
}

/// One run of a macro, or of the template. The serial number tells it from later ones at the same index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameId {
    pub index: usize,
    pub serial: usize,
}

/// The variable `loop`.
pub(super) struct Loop<'a> {
    pub syntax: &'a For,
    pub frame: FrameId,
    pub items: Items<'a>,
    pub sifted: RefCell<Sifted>,
    pub index: Cell<usize>,
    /// How many calls of a recursive loop enclose this one.
    pub depth: usize,
}

/// How far a loop's condition has been tried on its items.
#[derive(Default)]
pub(super) struct Sifted {
    pub tried: usize,
    /// The indices of those for which it held.
    pub passed: Vec<u32>,
}

/// What a loop or a filter goes over.
#[derive(Clone)]
pub(super) enum Items<'a> {
    List(Rc<List<'a>>),
    Range(Range),
}

impl<'a> Items<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::List(list) => list.len(),
            Self::Range(range) => range.len,
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value<'a>> {
        match self {
            Self::List(list) => list.get(index).cloned(),
            Self::Range(Range { start, step, len, .. }) => {
                (index < *len).then(|| Value::Int(start.wrapping_add(step.wrapping_mul(index as i64))))
            }
        }
    }

    /// The two items, if there are exactly two.
    pub fn pair(&self) -> Option<[Value<'a>; 2]> {
        Some([self.get(0)?, self.get(1)?]).filter(|_| self.len() == 2)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

impl<'a> From<Str<'a>> for Value<'a> {
    #[inline]
    fn from(string: Str<'a>) -> Self {
        Self::Str(string)
    }
}

impl<'a> Value<'a> {
    pub(super) const MISSING: Self = Self::Undefined("");

    pub(super) fn object(meter: &'a Meter, kind: Kind<'a>) -> Outcome<Self> {
        let extent = match &kind {
            Kind::Generator { items, .. } | Kind::Cycler { items, .. } => items.extent,
            Kind::Loop(Loop { items: Items::List(items), .. }) => items.extent,
            Kind::Method(value, _) | Kind::Joiner { separator: value, .. } => Extent::EMPTY.with(value, meter)?,
            _ => Extent::EMPTY,
        };
        let mut charge = Charge::new(meter);
        charge.add(size_of::<Object>())?;
        Ok(Self::Object(Rc::new(Object { kind, extent, _charge: charge })))
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    #[inline]
    pub(super) fn kind(&self) -> Option<&Kind<'a>> {
        if let Self::Object(object) = self { Some(&object.kind) } else { None }
    }

    #[inline]
    pub(super) fn extent(&self) -> Extent {
        match self {
            Self::Str(string) => Extent { size: string.len(), depth: 0 },
            Self::List(list) => list.extent,
            Self::Dict(dict) => dict.extent,
            Self::Object(object) => object.extent,
            _ => Extent { size: 0, depth: 0 },
        }
    }

    #[inline]
    pub(super) fn is_true(&self) -> bool {
        match self {
            Self::Bool(truth) => *truth,
            Self::Undefined(_) | Self::None => false,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(string) => !string.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Dict(dict) => !dict.entries().is_empty(),
            _ => !matches!(self.kind(), Some(Kind::Range(Range { len: 0, .. }))),
        }
    }

    /// Python's name for its type.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "Undefined",
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::List(list) => list.kind.name(),
            Self::Dict(_) => "dict",
            Self::Namespace(_) => "Namespace",
            Self::Builtin(_) => "function",
            Self::Object(object) => match object.kind {
                Kind::Range(_) => "range",
                Kind::Generator { .. } => "generator",
                Kind::Method(..) => "method",
                Kind::Macro(..) => "Macro",
                Kind::Loop(_) => "LoopContext",
                Kind::Cycler { .. } => "Cycler",
                Kind::Joiner { .. } => "Joiner",
            },
        }
    }

    /// The fault of using this value where it has no place. `problem` follows its type, as in "is not callable".
    #[cold]
    pub(super) fn misuse(&self, problem: &str) -> Fault {
        match self {
            Self::Undefined("") => failure!("an item that it asks for is undefined"),
            Self::Undefined(name) if name.starts_with('_') => failure!("'{name}' is undefined or unsafe"),
            Self::Undefined(name) => failure!("'{name}' is undefined"),
            _ => failure!("'{}' object {problem}", self.type_name()),
        }
    }

    #[inline]
    pub(super) fn as_int(&self) -> Option<i64> {
        match *self {
            Self::Int(number) => Some(number),
            Self::Bool(truth) => Some(truth.into()),
            _ => None,
        }
    }

    pub(super) fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            Self::BigInt(digits) => digits.parse().ok(),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    /// `None` unless both are numbers, and `Some(None)` if one is a NaN.
    #[inline]
    pub(super) fn numeric_order(&self, right: &Value) -> Option<Option<Ordering>> {
        let left = self;
        if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
            return Some(Some(left.cmp(&right)));
        }
        let rounded = left.as_float()?.partial_cmp(&right.as_float()?);
        // Integers that round to one float can still differ. Being equal as floats, they have the same sign.
        let digits = |value: &Value| match *value {
            Value::BigInt(digits) => digits.to_owned(),
            Value::Float(number) => format!("{:.0}", number + 0.0),
            _ => value.as_int().unwrap_or_default().to_string(),
        };
        let are_floats = matches!((left, right), (Value::Float(_), Value::Float(_)));
        if rounded != Some(Ordering::Equal) || are_floats || left.as_float()?.abs() < 1e15 {
            return Some(rounded);
        }
        let (left, right) = (digits(left), digits(right));
        let by_size = (left.len(), &left).cmp(&(right.len(), &right));
        Some(Some(if left.starts_with('-') { by_size.reverse() } else { by_size }))
    }

    /// Equality, where one of the two is neither a container nor an object.
    #[inline]
    pub(super) fn equals_scalar(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Str(left), Value::Str(right)) => **left == **right,
            (Value::None, Value::None) | (Value::Undefined(_), Value::Undefined(_)) => true,
            _ => self.numeric_order(other) == Some(Some(Ordering::Equal)),
        }
    }

    pub(super) fn int(&self) -> Outcome<i64> {
        self.as_int().ok_or_else(|| self.misuse("cannot be interpreted as an integer of 64 bits"))
    }

    pub(super) fn string(&self) -> Outcome<&Str<'a>> {
        if let Self::Str(string) = self { Ok(string) } else { Err(self.misuse("stands where a string must")) }
    }

    /// Python's `len`.
    pub(super) fn len(&self, meter: &Meter) -> Outcome<usize> {
        match (self, self.kind()) {
            (Self::List(list), _) => Ok(list.len()),
            (Self::Str(string), _) => meter.spend(string.len() / 128).map(|()| string.chars().count()),
            (Self::Dict(dict), _) => Ok(dict.entries().len()),
            (Self::Undefined(_), _) => Ok(0),
            (_, Some(Kind::Range(range))) => Ok(range.len),
            _ => Err(self.misuse("has no length")),
        }
    }

    /// All that Python's `iter` would give. A generator is used up.
    pub(super) fn items(&self, meter: &'a Meter) -> Outcome<Items<'a>> {
        let listed = |items: &mut dyn Iterator<Item = Self>| {
            List::collect(meter, ListKind::List, items.map(Ok)).map(|list| Items::List(list.into()))
        };
        match (self, self.kind()) {
            (Self::List(list), _) => Ok(Items::List(Rc::clone(list))),
            (_, Some(Kind::Range(range))) => Ok(Items::Range(*range)),
            (Self::Dict(dict), _) => listed(&mut dict.entries().iter().map(|(key, _)| key.clone())),
            (Self::Str(string), _) => listed(&mut string.characters().map(|c| c.markup(false).into())),
            (Self::Undefined(_), _) => listed(&mut std::iter::empty()),
            (_, Some(Kind::Generator { is_borrowed, .. })) if is_borrowed.get() => {
                Err(unavailable!("reading on in a generator that a loop or a filter has begun"))
            }
            (_, Some(Kind::Generator { items, next, fault, .. })) => match fault.take() {
                Some(fault) => Err(fault),
                None => listed(&mut items[next.replace(items.len())..].iter().cloned()),
            },
            _ => Err(self.misuse("is not iterable")),
        }
    }

    /// As [`Value::items`], for a reader that Python would not let finish at once. Nothing else can then read a generator.
    pub(super) fn borrow_items(&self, meter: &'a Meter) -> Outcome<Items<'a>> {
        self.items(meter).inspect(|items| self.set_borrowed(items.len() > 0))
    }

    pub(super) fn set_borrowed(&self, borrowed: bool) {
        if let Some(Kind::Generator { is_borrowed, .. }) = self.kind() {
            is_borrowed.set(borrowed);
        }
    }

    /// Python's `next(iter(value), None)`.
    pub(super) fn first(&self, meter: &'a Meter) -> Outcome<Option<Self>> {
        match (self, self.kind()) {
            (Self::Str(string), _) => Ok(string.characters().next().map(|c| c.markup(false).into())),
            (_, Some(Kind::Generator { items, next, .. })) if next.get() < items.len() => {
                Ok(Some(items[next.replace(next.get() + 1)].clone()))
            }
            _ => Ok(self.items(meter)?.get(0)),
        }
    }

    /// A generator of what `fill` adds to a list. Python would do that work only on demand, so its fault waits too.
    pub(super) fn generator(meter: &'a Meter, fill: impl FnOnce(&mut List<'a>) -> Outcome<()>) -> Outcome<Self> {
        let mut items = List::new(meter, ListKind::List);
        let fault = match fill(&mut items) {
            Err(fault) if !matches!(*fault.0, crate::Error::Template(_)) => return Err(fault),
            outcome => outcome.err(),
        };
        meter.note(if fault.is_some() { 32 } else { 0 });
        let (next, is_borrowed) = Default::default();
        Self::object(meter, Kind::Generator { items: items.into(), next, fault: Cell::new(fault), is_borrowed })
    }
}

// Lists and dicts. Each knows how large and how deep it is, so no later walk over one can take long or go far down.

/// A smaller dict is searched from its start.
const INDEXED: usize = 16;

/// The size and depth of a value, with each part counted as often as it occurs. A namespace counts as empty.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub size: usize,
    pub depth: usize,
}

impl Extent {
    pub const EMPTY: Self = Self { size: 0, depth: 1 };

    /// That of a container once `item` is in it.
    #[inline]
    pub fn with(self, item: &Value, meter: &Meter) -> Outcome<Self> {
        let Self { size, depth } = item.extent();
        if depth >= NESTING {
            return Err(too_deep());
        }
        let size = self.size + size + 1;
        meter.afford(size).map(|()| Self { size, depth: self.depth.max(depth + 1) })
    }
}

#[cold]
pub(super) fn too_deep() -> Fault {
    over_limit(&format!("nests a value over the limit of {NESTING} levels"), NESTING, None)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    List,
    Tuple,
    /// This and the next two are the views of a dict, which cannot be indexed.
    Keys,
    Values,
    Items,
}

impl ListKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Tuple => "tuple",
            Self::Keys => "dict_keys",
            Self::Values => "dict_values",
            Self::Items => "dict_items",
        }
    }

    pub(super) fn is_view(self) -> bool {
        !matches!(self, Self::List | Self::Tuple)
    }
}

pub struct List<'a> {
    items: Vec<Value<'a>>,
    pub(super) kind: ListKind,
    pub(super) extent: Extent,
    charge: Charge<'a>,
}

impl<'a> Deref for List<'a> {
    type Target = [Value<'a>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

impl<'a> List<'a> {
    pub fn new(meter: &'a Meter, kind: ListKind) -> Self {
        Self { items: Vec::new(), kind, extent: Extent::EMPTY, charge: Charge::new(meter) }
    }

    pub fn collect(
        meter: &'a Meter,
        kind: ListKind,
        items: impl IntoIterator<Item = Outcome<Value<'a>>>,
    ) -> Outcome<Self> {
        let (mut list, mut items) = (Self::new(meter, kind), items.into_iter());
        list.charge.reserve(&mut list.items, items.size_hint().0)?;
        items.try_for_each(|item| list.push(item?)).map(|()| list)
    }

    /// The value that holds these items.
    pub fn of(meter: &'a Meter, kind: ListKind, items: impl IntoIterator<Item = Value<'a>>) -> Outcome<Value<'a>> {
        Self::collect(meter, kind, items.into_iter().map(Ok)).map(Value::from)
    }

    #[inline]
    pub fn push(&mut self, item: Value<'a>) -> Outcome<()> {
        self.charge.meter.spend(1)?;
        self.extent = self.extent.with(&item, self.charge.meter)?;
        self.charge.reserve(&mut self.items, 1)?;
        self.items.push(item);
        Ok(())
    }

    /// The list itself if nothing else holds it, so that a template which keeps adding to one takes linear time.
    pub(super) fn reopen(list: Rc<Self>) -> Outcome<Self> {
        Rc::try_unwrap(list).or_else(|list| Self::collect(list.charge.meter, list.kind, list.iter().cloned().map(Ok)))
    }
}

impl<'a> From<List<'a>> for Value<'a> {
    fn from(list: List<'a>) -> Self {
        Self::List(list.into())
    }
}

/// Keys in the order of their insertion. They are strings, numbers, booleans or `None`.
pub struct Dict<'a> {
    entries: Vec<(Value<'a>, Value<'a>)>,
    index: Option<Box<(RandomState, HashTable<usize>)>>,
    pub(super) extent: Extent,
    charge: Charge<'a>,
}

/// Equal numbers hash alike, whatever their types.
fn hash(state: &RandomState, key: &Value) -> u64 {
    match key {
        Value::Str(text) => state.hash_one(&**text),
        Value::Float(number) if number.fract() != 0.0 => state.hash_one(number.to_bits()),
        Value::Float(number) => state.hash_one(Some(*number as i64)),
        _ => state.hash_one(key.as_int()),
    }
}

impl<'a> Dict<'a> {
    pub fn new(meter: &'a Meter) -> Self {
        Self { entries: Vec::new(), index: None, extent: Extent::EMPTY, charge: Charge::new(meter) }
    }

    pub(super) fn entries(&self) -> &[(Value<'a>, Value<'a>)] {
        &self.entries
    }

    #[inline]
    fn position_of_text(&self, key: &str) -> Option<usize> {
        let is_it = |entry: &(Value, Value)| matches!(&entry.0, Value::Str(text) if **text == *key);
        match self.index.as_deref() {
            None => self.entries.iter().position(is_it),
            Some((state, table)) => table.find(state.hash_one(key), |&at| is_it(&self.entries[at])).copied(),
        }
    }

    fn position(&self, key: &Value) -> Outcome<Option<usize>> {
        let is_it = |entry: &(Value, Value)| entry.0.equals_scalar(key);
        match (key, self.index.as_deref()) {
            (Value::Str(text), _) => self.charge.meter.read(text).map(|()| self.position_of_text(text)),
            (Value::List(_) | Value::Dict(_) | Value::Namespace(_) | Value::Builtin(_) | Value::Object(_), _) => {
                Err(unavailable!("a {} as the key of a dict", key.type_name()))
            }
            // Many of these could have one hash, and a search would then go through them all.
            (Value::BigInt(_) | Value::Float(_), _) if !key.as_float().is_some_and(|it| it.abs() < i64::MAX as f64) => {
                Err(unavailable!("a NaN or a number of over 64 bits as the key of a dict"))
            }
            (_, None) => Ok(self.entries.iter().position(is_it)),
            (_, Some((state, table))) => Ok(table.find(hash(state, key), |&at| is_it(&self.entries[at])).copied()),
        }
    }

    #[inline]
    pub(super) fn field(&self, name: &str) -> Option<&Value<'a>> {
        self.position_of_text(name).map(|at| &self.entries[at].1)
    }

    pub(super) fn field_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.position_of_text(name).map(|at| &mut self.entries[at].1)
    }

    pub(super) fn get(&self, key: &Value) -> Outcome<Option<&Value<'a>>> {
        Ok(self.position(key)?.map(|at| &self.entries[at].1))
    }

    /// A key that is there already keeps its place.
    pub fn insert(&mut self, key: Value<'a>, value: Value<'a>) -> Outcome<()> {
        let meter = self.charge.meter;
        self.extent = self.extent.with(&key, meter)?.with(&value, meter)?;
        if let Some(at) = self.position(&key)? {
            self.entries[at].1 = value;
            return Ok(());
        }
        self.charge.reserve(&mut self.entries, 1)?;
        self.entries.push((key, value));
        if self.entries.len() >= INDEXED {
            let (state, table) = &mut **self.index.get_or_insert_default();
            for at in table.len()..self.entries.len() {
                self.charge.add(3 * size_of::<usize>())?;
                table.insert_unique(hash(state, &self.entries[at].0), at, |&at| hash(state, &self.entries[at].0));
            }
        }
        meter.spend(2)
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.charge.meter);
    }

    pub(super) fn view(&self, kind: ListKind) -> Outcome<Value<'a>> {
        let meter = self.charge.meter;
        let items = self.entries.iter().map(|(key, value)| match kind {
            ListKind::Keys => Ok(key.clone()),
            ListKind::Values => Ok(value.clone()),
            _ => List::of(meter, ListKind::Tuple, [key.clone(), value.clone()]),
        });
        List::collect(meter, kind, items).map(Value::from)
    }
}

impl<'a> From<Dict<'a>> for Value<'a> {
    fn from(dict: Dict<'a>) -> Self {
        Self::Dict(dict.into())
    }
}
