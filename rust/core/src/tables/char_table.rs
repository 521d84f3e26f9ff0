//! A function of one character, tabulated for the planes that nearly all text is written in.
//!
//! A table is filled at load. Filled as text asks for it, it would show in the time of a call which scripts had come
//! before.

/// The first two planes.
const TABULATED: u32 = 0x2_0000;

pub struct CharTable<T> {
    values: Box<[T]>,
    compute: Box<dyn Fn(char) -> T + Send + Sync>,
}

/// The characters that a table holds, with NUL in the place of each surrogate.
pub fn tabulated() -> impl Iterator<Item = char> {
    (0..TABULATED).map(|code| char::from_u32(code).unwrap_or_default())
}

impl<T: Copy> CharTable<T> {
    pub fn new(compute: impl Fn(char) -> T + Send + Sync + 'static) -> Self {
        Self::with_values(tabulated().map(&compute).collect(), compute)
    }

    /// Takes the values of the first characters. Those of the others are worked out each time.
    pub fn with_values(values: Box<[T]>, compute: impl Fn(char) -> T + Send + Sync + 'static) -> Self {
        Self { values, compute: Box::new(compute) }
    }

    #[inline(always)]
    pub fn get(&self, c: char) -> T {
        self.values.get(c as usize).copied().unwrap_or_else(|| (self.compute)(c))
    }
}
