//! Which characters a pattern can read one after the other.
//!
//! Suppose that no attempt to match reads `y` right after `x`, and that the pattern never looks back. An attempt that
//! reaches the place between them then ends there just as it would at the end of the text, and an attempt that starts
//! there knows nothing of what came before. So the matches of the whole text are those of its two sides.
//!
//! The pairs are those of Glushkov's construction, over the pattern's distinct classes of characters.

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::tables::bits::bits;
use crate::tables::char_table::CharTable;

/// A bit for each class of characters in the pattern.
type Classes = u64;

#[derive(Clone, Copy)]
struct Membership {
    /// The classes that hold the character.
    own: Classes,
    /// The classes that can be read after one of those.
    next: Classes,
}

pub struct Adjacency {
    chars: CharTable<Membership>,
    /// The classes that can be read after any class.
    any_next: Classes,
}

impl Adjacency {
    /// `None` if the pattern looks back, can match nothing at all, or has more classes than fit.
    pub fn new(expr: &Expr) -> Option<Self> {
        let mut builder = Builder::default();
        if builder.visit(expr)?.may_be_empty {
            return None;
        }
        let Builder { classes, next } = builder;
        let any_next = next.iter().fold(0, |all, next| all | next);
        let membership = move |c: char| {
            let holds = |class: &ClassUnicode| {
                let ranges = class.ranges();
                ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
            };
            let own = classes.iter().enumerate().fold(0, |own, (index, class)| own | u64::from(holds(class)) << index);
            Membership { own, next: bits(own).fold(0, |all, index| all | next[index as usize]) }
        };
        let ascii = ('\0'..='\x7F').map(&membership).collect();
        Some(Self { chars: CharTable::with_values(ascii, membership), any_next })
    }

    /// Whether the pattern may read `after` right after `before`. `None` stands for any character.
    pub fn joins(&self, before: Option<char>, after: Option<char>) -> bool {
        let next = before.map_or(self.any_next, |c| self.chars.get(c).next);
        next & after.map_or(Classes::MAX, |c| self.chars.get(c).own) != 0
    }

    /// Whether `c` may be part of a match.
    pub fn may_match(&self, c: char) -> bool {
        self.chars.get(c).own != 0
    }
}

/// The classes that a part of a pattern can read first and last.
#[derive(Clone, Copy)]
struct Ends {
    first: Classes,
    last: Classes,
    may_be_empty: bool,
}

const EMPTY: Ends = Ends { first: 0, last: 0, may_be_empty: true };

#[derive(Default)]
struct Builder {
    classes: Vec<ClassUnicode>,
    next: Vec<Classes>,
}

impl Builder {
    fn visit(&mut self, expr: &Expr) -> Option<Ends> {
        match expr {
            Expr::Empty => Some(EMPTY),
            Expr::Any { .. } => self.any(),
            Expr::Delegate { .. } => self.single(expr),
            Expr::Literal { val, casei } => val.chars().try_fold(EMPTY, |so_far, c| {
                let one = self.single(&Expr::Literal { val: c.into(), casei: *casei })?;
                Some(self.chain(so_far, one))
            }),
            Expr::Concat(parts) => parts.iter().try_fold(EMPTY, |so_far, part| {
                let part = self.visit(part)?;
                Some(self.chain(so_far, part))
            }),
            Expr::Alt(options) => options.iter().try_fold(Ends { may_be_empty: false, ..EMPTY }, |all, option| {
                let Ends { first, last, may_be_empty } = self.visit(option)?;
                Some(Ends {
                    first: all.first | first,
                    last: all.last | last,
                    may_be_empty: all.may_be_empty | may_be_empty,
                })
            }),
            Expr::Group(inner) => self.visit(inner),
            Expr::AtomicGroup(inner) => self.visit(inner),
            Expr::Repeat { child, lo, hi, .. } => {
                let once = self.visit(child)?;
                if *hi > 1 {
                    self.chain(once, once);
                }
                Some(Ends { may_be_empty: once.may_be_empty || *lo == 0, ..once })
            }
            // These read on, and then step back. An anchor at the end tells any character from the end of the text.
            Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookAheadNeg) => {
                Some(Ends { first: self.visit(inner)?.first, ..EMPTY })
            }
            Expr::Assertion(Assertion::EndText | Assertion::EndLine { crlf: false }) => {
                Some(Ends { first: self.any()?.first, ..EMPTY })
            }
            _ => None,
        }
    }

    fn chain(&mut self, left: Ends, right: Ends) -> Ends {
        bits(left.last).for_each(|index| self.next[index as usize] |= right.first);
        Ends {
            first: left.first | if left.may_be_empty { right.first } else { 0 },
            last: right.last | if right.may_be_empty { left.last } else { 0 },
            may_be_empty: left.may_be_empty && right.may_be_empty,
        }
    }

    fn any(&mut self) -> Option<Ends> {
        self.class(range('\0', char::MAX))
    }

    /// A part that matches exactly one character.
    fn single(&mut self, expr: &Expr) -> Option<Ends> {
        let mut source = String::new();
        expr.to_str(&mut source, 0);
        match regex_syntax::parse(&source).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => self.class(class),
            HirKind::Literal(literal) => {
                let c = str::from_utf8(&literal.0).ok()?.parse().ok()?;
                self.class(range(c, c))
            }
            _ => None,
        }
    }

    fn class(&mut self, class: ClassUnicode) -> Option<Ends> {
        let index = self.classes.iter().position(|known| *known == class).unwrap_or_else(|| {
            self.classes.push(class);
            self.next.push(0);
            self.classes.len() - 1
        });
        let bit = Classes::checked_shl(1, index as u32)?;
        Some(Ends { first: bit, last: bit, may_be_empty: false })
    }
}

fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}
