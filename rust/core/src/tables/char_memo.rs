//! A function of one character, tabulated a page at a time as text asks for it.

use once_cell::race::OnceBox;

const PAGE: usize = 128;

pub struct CharMemo<T> {
    ascii: Box<[T; PAGE]>,
    // `OnceBox` takes no lock, so a fork cannot strand one.
    pages: Box<[OnceBox<[T; PAGE]>]>,
    compute: Box<dyn Fn(char) -> T + Send + Sync>,
}

impl<T> CharMemo<T> {
    pub fn new(compute: impl Fn(char) -> T + Send + Sync + 'static) -> Self {
        let pages = (0..=char::MAX as usize / PAGE).map(|_| OnceBox::new()).collect();
        Self { ascii: page(0, &compute), pages, compute: Box::new(compute) }
    }

    #[inline(always)]
    pub fn get(&self, c: char) -> &T {
        if c.is_ascii() {
            return &self.ascii[c as usize];
        }
        let number = c as usize / PAGE;
        &self.pages[number].get_or_init(|| page(number, &self.compute))[c as usize % PAGE]
    }
}

#[cold]
fn page<T>(number: usize, compute: &dyn Fn(char) -> T) -> Box<[T; PAGE]> {
    Box::new(std::array::from_fn(|i| compute(char::from_u32((number * PAGE + i) as u32).unwrap_or_default())))
}
