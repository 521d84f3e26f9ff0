//! Python's changes of letter case.

use super::fault::Outcome;
use super::meter::Meter;
use super::texts::is_space;
use super::traced::Str;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Casing {
    Upper,
    Lower,
    Capitalize,
    Title,
    Swap,
    Fold,
    /// Jinja's filter `title`, whose words begin only after a space, a hyphen or an opening bracket.
    JinjaTitle,
}

/// Besides the upper and the lower case, a few letters such as `ǅ` have a title case.
fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase() || c.to_lowercase().ne([c])
}

fn push_title_case(c: char, out: &mut String) {
    let mut upper = c.to_uppercase();
    match c {
        'Ǆ'..='ǆ' => out.push('ǅ'),
        'Ǉ'..='ǉ' => out.push('ǈ'),
        'Ǌ'..='ǌ' => out.push('ǋ'),
        'Ǳ'..='ǳ' => out.push('ǲ'),
        'ŉ' => out.extend(upper),
        // Georgian has capitals only for whole words.
        'ა'..='ჿ' => out.push(c),
        // Greek vowels keep the iota below them.
        'ᾀ'..='ᾯ' => out.extend(char::from_u32(u32::from(c) | 8)),
        'ᾳ' | 'ῃ' | 'ῳ' => out.extend(char::from_u32(u32::from(c) + 9)),
        'ᾼ' | 'ῌ' | 'ῼ' => out.push(c),
        'ᾲ' | 'ᾴ' | 'ᾷ' | 'ῂ' | 'ῄ' | 'ῇ' | 'ῲ' | 'ῴ' | 'ῷ' => {
            out.extend(upper.map(|c| if c == 'Ι' { '\u{345}' } else { c }))
        }
        _ => out.extend(upper.next().into_iter().chain(upper.flat_map(char::to_lowercase))),
    }
}

fn push_folded(c: char, out: &mut String) {
    match c {
        'ı' => out.push(c),
        // Cherokee folds to its capitals.
        'Ꭰ'..='ᏽ' | 'ꭰ'..='ꮿ' => out.extend(c.to_uppercase()),
        _ => out.extend(c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)),
    }
}

/// Jinja lowers the rest of a word by itself, so there the first letter is no neighbour.
fn lowered_without_first(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_lowercase() + &rest.to_lowercase()
}

impl Casing {
    pub fn apply<'a>(self, string: &Str<'a>, meter: &'a Meter) -> Outcome<Str<'a>> {
        meter.spend(string.len())?;
        // The lower case of a sigma depends on its neighbours, so each letter's is taken from that of the whole text.
        let ends_word = |c| is_space(c) || "-({[<".contains(c);
        let lowered = match self {
            Self::JinjaTitle => string.split_inclusive(ends_word).map(lowered_without_first).collect(),
            _ => string.to_lowercase(),
        };
        let (mut lowered, mut before, mut changed) = (lowered.chars(), None, String::new());
        let built = Str::build(meter, |out| {
            for (text, run) in string.runs() {
                changed.clear();
                for c in text.chars() {
                    let lower = lowered.clone().take(c.to_lowercase().len());
                    lowered.nth(c.to_lowercase().len() - 1);
                    match self {
                        Self::Upper => changed.extend(c.to_uppercase()),
                        Self::Fold => push_folded(c, &mut changed),
                        Self::Capitalize if before.is_none() => push_title_case(c, &mut changed),
                        Self::Title if !before.is_some_and(is_cased) => push_title_case(c, &mut changed),
                        Self::JinjaTitle if before.is_none_or(ends_word) => changed.extend(c.to_uppercase()),
                        Self::Swap if c.is_lowercase() => changed.extend(c.to_uppercase()),
                        Self::Swap if !c.is_uppercase() => changed.push(c),
                        _ => changed.extend(lower),
                    }
                    before = Some(c);
                }
                out.push(&changed, run.origin)?;
            }
            Ok(())
        })?;
        Ok(built.markup(string.is_markup() && self != Self::JinjaTitle))
    }
}
