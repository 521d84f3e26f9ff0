//! Lists and dicts. Each knows how large and how deep it is, so no later walk over one can take long or go far down.

use std::hash::BuildHasher;
use std::ops::Deref;
use std::rc::Rc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::meter::{Charge, Meter, over_limit};
use super::operators::scalars_are_equal;
use super::value::Value;
use super::{Outcome, unavailable};
use crate::limits::template::NESTING;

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
pub(super) fn too_deep() -> super::Fault {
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
        _ => state.hash_one(key.as_float().map(|number| (number + 0.0).to_bits())),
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
        let is_it = |entry: &(Value, Value)| scalars_are_equal(&entry.0, key);
        match (key, self.index.as_deref()) {
            (Value::Str(text), _) => self.charge.meter.read(text).map(|()| self.position_of_text(text)),
            (Value::List(_) | Value::Dict(_) | Value::Namespace(_) | Value::Builtin(_) | Value::Object(_), _) => {
                Err(unavailable!("a {} as the key of a dict", key.type_name()))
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
