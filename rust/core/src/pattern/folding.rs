//! Where ignoring case means one thing to Oniguruma and another to Rust.
//!
//! Rust folds each character to one other. Oniguruma also folds one to several, so that "ß" and "ss" match each other.

use fancy_regex::Expr;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::error::excerpt;

/// Says what could match differently in the two, if anything could.
pub fn difference(expr: &Expr) -> Option<String> {
    let ignores_case = |part: &Expr| match *part {
        Expr::Literal { casei, .. } | Expr::Delegate { casei, .. } => casei,
        Expr::Backref { casei, .. } | Expr::BackrefWithRelativeRecursionLevel { casei, .. } => casei,
        _ => false,
    };
    if !expr.has_descendant_or_self(ignores_case) {
        return None;
    }
    // Latin, Greek and Armenian have all the characters that fold to several.
    let folds = ('ß'..='\u{1FFF}').chain('\u{FB00}'..='\u{FB17}').filter(|&c| fold(c).nth(1).is_some());
    let mut search = Search { several: folds.map(|c| (c, fold(c).collect())).collect(), run: String::new() };
    search.visit(expr, Place { is_last: true, is_looped: false }).and_then(|()| search.end_run()).err()
}

/// Unicode's full case folding, or text that is equal to it wherever that is.
fn fold(c: char) -> impl Iterator<Item = char> {
    c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

/// Where a part stands in its pattern.
#[derive(Clone, Copy)]
struct Place {
    /// Nothing that could fail comes after it.
    is_last: bool,
    /// It alone is repeated, with no upper bound.
    is_looped: bool,
}

struct Search {
    /// Each character that folds to several, with those.
    several: Vec<(char, String)>,
    /// The latest literal characters that ignore case, folded. Oniguruma takes such a run as one string.
    run: String,
}

impl Search {
    fn visit(&mut self, expr: &Expr, place: Place) -> Result<(), String> {
        match expr {
            Expr::Literal { val, casei: true } => self.run.extend(val.chars().flat_map(fold)),
            Expr::Empty | Expr::Concat(_) | Expr::Repeat { lo: 1, hi: 1, .. } => {
                let count = expr.children_iter().count();
                for (number, part) in (1..).zip(expr.children_iter()) {
                    self.visit(part, Place { is_last: place.is_last && number == count, is_looped: false })?;
                }
            }
            Expr::Backref { casei: true, .. } | Expr::BackrefWithRelativeRecursionLevel { casei: true, .. } => {
                return Err("ignoring case in a back-reference".into());
            }
            Expr::Delegate { inner, casei: true } if inner.starts_with('[') => {
                self.end_run()?;
                self.class(inner, place)?;
            }
            _ => {
                // A group is not among these, since another part may call it.
                let is_last = place.is_last && matches!(expr, Expr::Alt(_) | Expr::Repeat { lo: ..=1, .. });
                let place = Place { is_last, is_looped: matches!(expr, Expr::Repeat { hi: usize::MAX, .. }) };
                self.end_run()?;
                expr.children_iter().try_for_each(|part| self.visit(part, place).and_then(|()| self.end_run()))?;
            }
        }
        Ok(())
    }

    fn end_run(&mut self) -> Result<(), String> {
        let run = std::mem::take(&mut self.run);
        self.refuse_several(|_, folded| run.contains(folded))
    }

    /// Oniguruma folds a class once it is whole, before the `^` at its start. Rust folds each part that is negated or
    /// intersected by itself.
    fn class(&self, source: &str, place: Place) -> Result<(), String> {
        let (Some(mut theirs), Some(mut ours)) = (members(source, false), members(source, true)) else { return Ok(()) };
        let is_negated = source.starts_with("[^");
        if is_negated {
            theirs.negate();
            ours.negate();
        }
        theirs.case_fold_simple();
        if theirs != ours {
            return Err(format!(
                "ignoring case in the class {}, which negates or intersects letters,",
                excerpt(source)
            ));
        }
        // A class with "ß" also matches "ss", but only once a single character has led to no match. That changes
        // nothing where the first of the several always leads to one, or where the loop takes them one by one.
        let holds = |c: char| ours.iter().any(|range| (range.start()..=range.end()).contains(&c));
        let is_covered =
            |folded: &str| place.is_last && folded.starts_with(holds) || place.is_looped && folded.chars().all(holds);
        self.refuse_several(|c, folded| !is_negated && holds(c) && !is_covered(folded))
    }

    fn refuse_several(&self, is_met: impl Fn(char, &str) -> bool) -> Result<(), String> {
        match self.several.iter().find(|(c, folded)| is_met(*c, folded)) {
            Some((c, folded)) => Err(format!("ignoring case where \"{c}\" can stand for \"{folded}\"")),
            None => Ok(()),
        }
    }
}

/// `None` if the class is not valid, which compiling it will report.
fn members(class: &str, ignores_case: bool) -> Option<ClassUnicode> {
    match ParserBuilder::new().case_insensitive(ignores_case).build().parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => {
            let c = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(c, c)]))
        }
        _ => Some(ClassUnicode::empty()),
    }
}
