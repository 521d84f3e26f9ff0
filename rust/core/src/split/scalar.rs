//! The families' patterns, one piece at a time. The vector splitter leaves long pieces and rare cases to this.

use super::family::{Case, Family};
use crate::tables::classes::{self, *};

/// Where the piece that begins at `start` ends.
pub fn piece_end(family: Family, text: &str, start: usize) -> usize {
    let scan = Scan { text, table: family.classes() };
    match family {
        Family::Gpt2 => scan.gpt2(start),
        Family::Cl100k { max_digits, marks, whole_tail, case } => {
            scan.cl100k(start, max_digits, marks, whole_tail, case)
        }
        Family::O200k { max_digits, contractions, case } => scan.o200k(start, max_digits, contractions, case),
        Family::DeepSeek { tilde } => scan.deepseek(start, tilde),
    }
}

/// The length of the contraction that `text` begins with, or 0.
#[inline(always)]
pub fn contraction(text: &[u8], case: Case) -> usize {
    let [b'\'', letters @ ..] = text else { return 0 };
    let any_case = case != Case::None;
    let letter = |index| letters.get(index).map(|&byte: &u8| if any_case { byte.to_ascii_lowercase() } else { byte });
    match (letter(0), letter(1)) {
        (Some(b's' | b't' | b'm' | b'd'), _) => 2,
        (Some(b'r' | b'v'), Some(b'e')) | (Some(b'l'), Some(b'l')) => 3,
        // U+017F, the long s, folds to "s".
        (Some(0xC5), Some(0xBF)) if case == Case::Unicode => 3,
        _ => 0,
    }
}

struct Scan<'a> {
    text: &'a str,
    table: &'static classes::ClassTable,
}

impl Scan<'_> {
    /// The class of the character at `position`, and where that character ends.
    #[inline(always)]
    fn at(&self, position: usize) -> (u8, usize) {
        self.text[position..]
            .chars()
            .next()
            .map_or((END, position), |c| (self.table[c as usize], position + c.len_utf8()))
    }

    #[inline(always)]
    fn skip(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.skip_chars(from, |c| wanted(self.table[c as usize]))
    }

    #[inline(always)]
    fn skip_chars(&self, from: usize, wanted: impl Fn(char) -> bool) -> usize {
        let unwanted = self.text[from..].char_indices().find(|&(_, c)| !wanted(c));
        unwanted.map_or(self.text.len(), |(offset, _)| from + offset)
    }

    fn skip_bytes(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        from + self.text.as_bytes()[from..].iter().take_while(|&&byte| wanted(byte)).count()
    }

    fn contraction(&self, position: usize, case: Case) -> usize {
        contraction(&self.text.as_bytes()[position..], case)
    }

    fn digits(&self, start: usize, most: u8) -> usize {
        (0..most).fold(start, |end, _| Some(self.at(end)).filter(|next| next.0 == NUMBER).map_or(end, |next| next.1))
    }

    /// ` ?[symbols]+[tail]*`, if it matches.
    fn symbols(&self, start: usize, is_symbol: impl Fn(char) -> bool, tail: &[u8]) -> Option<usize> {
        let first = start + usize::from(self.at(start).0 == SPACE);
        let end = self.skip_chars(first, is_symbol);
        (end > first).then(|| self.skip_bytes(end, |byte| tail.contains(&byte)))
    }

    /// `\s+(?!\S)|\s+` for the whitespace `start..end`.
    fn spaces(&self, start: usize, end: usize, at_end: bool) -> usize {
        let last = self.text.floor_char_boundary(end - 1);
        if at_end || last == start { end } else { last }
    }

    /// `\s*[\r\n]+|\s+(?!\S)|\s+`, where `ends_text` tells the classes that the pattern cannot see past.
    fn lines_or_spaces(&self, start: usize, ends_text: impl Fn(u8) -> bool) -> usize {
        let end = self.skip(start, is_whitespace);
        match memchr::memrchr2(b'\r', b'\n', &self.text.as_bytes()[start..end]) {
            Some(newline) => start + newline + 1,
            None => self.spaces(start, end, ends_text(self.at(end).0)),
        }
    }

    fn gpt2(&self, start: usize) -> usize {
        if let len @ 1.. = self.contraction(start, Case::None) {
            return start + len;
        }
        let first = start + usize::from(self.at(start).0 == SPACE);
        match self.at(first).0 {
            OTHER..=MARK => self.skip(first, |class| class <= MARK),
            IDEOGRAPH..=UPPER => self.skip(first, is_letter),
            NUMBER => self.skip(first, |class| class == NUMBER),
            _ => {
                let end = self.skip(start, is_whitespace);
                self.spaces(start, end, end == self.text.len())
            }
        }
    }

    fn cl100k(&self, start: usize, max_digits: u8, marks: bool, whole_tail: bool, case: Case) -> usize {
        if let len @ 1.. = self.contraction(start, case) {
            return start + len;
        }
        let lowest_letter = if marks { KANA_MARK } else { IDEOGRAPH };
        let in_word = |class| (lowest_letter..=UPPER).contains(&class);
        let (class, second) = self.at(start);
        if class == NUMBER {
            self.digits(start, max_digits)
        } else if in_word(class) || (class != NEWLINE && in_word(self.at(second).0)) {
            self.skip(second, in_word)
        } else if let Some(end) = self.symbols(start, |c| self.table[c as usize] < lowest_letter, b"\r\n") {
            end
        } else if whole_tail && self.skip(start, is_whitespace) == self.text.len() {
            self.text.len()
        } else {
            self.lines_or_spaces(start, |class| class == END)
        }
    }

    fn o200k(&self, start: usize, max_digits: u8, contractions: bool, case: Case) -> usize {
        let in_word = |class| (KANA_MARK..=UPPER).contains(&class);
        let (class, second) = self.at(start);
        if class == NUMBER {
            self.digits(start, max_digits)
        } else if in_word(class) || (class != NEWLINE && in_word(self.at(second).0)) {
            let end = self.cased_word(if in_word(class) { start } else { second });
            end + if contractions { self.contraction(end, case) } else { 0 }
        } else {
            let symbols = self.symbols(start, |c| self.table[c as usize] <= MARK, b"\r\n/");
            symbols.unwrap_or_else(|| self.lines_or_spaces(start, |class| class == END))
        }
    }

    /// Capitals then small letters, where caseless letters and marks count as either.
    fn cased_word(&self, start: usize) -> usize {
        let (mut position, mut after_caseless) = (start, None);
        loop {
            match self.at(position) {
                (UPPER, next) => position = next,
                (KANA_MARK..=CASELESS, next) => (position, after_caseless) = (next, Some(next)),
                (LOWER, next) => return self.skip(next, |class| (KANA_MARK..=LOWER).contains(&class)),
                // With no small letter, the pattern backs up to the last character that can stand for one.
                _ => return after_caseless.unwrap_or(position),
            }
        }
    }

    fn deepseek(&self, start: usize, tilde: bool) -> usize {
        let is_isolated = |class| matches!(class, KANA_SIGN | KANA_MARK | IDEOGRAPH);
        let in_word = |class| matches!(class, MARK | CASELESS..=UPPER);
        let (class, second) = self.at(start);
        let ascii_word_end = || self.skip_bytes(second, |byte| byte.is_ascii_alphabetic());
        // A tilde that is no symbol is left over, like a control character.
        let is_stray = |c| !tilde && c == '~';
        let is_symbol = |c| self.table[c as usize] == SYMBOL && !is_stray(c);
        let is_other = |c| self.table[c as usize] == OTHER || is_stray(c);
        match class {
            NUMBER => self.digits(start, 3),
            _ if is_isolated(class) => self.deepseek_kana(start),
            SYMBOL if second == start + 1 && ascii_word_end() > second => ascii_word_end(),
            _ if in_word(class) => self.skip(second, in_word),
            SPACE | BLANK if in_word(self.at(second).0) => self.skip(second, in_word),
            _ if self.text[start..].starts_with(is_other) => match in_word(self.at(second).0) {
                true => self.skip(second, in_word),
                // A run that no alternative matches stays one piece.
                false => self.before_word(self.skip_chars(start, is_other), in_word),
            },
            _ => self.symbols(start, is_symbol, b"\r\n").unwrap_or_else(|| {
                self.lines_or_spaces(start, |class| matches!(class, END | NUMBER) || is_isolated(class))
            }),
        }
    }

    /// The last of DeepSeek's patterns, inside a run that the second one isolated.
    fn deepseek_kana(&self, start: usize) -> usize {
        let in_word = |class| matches!(class, KANA_MARK | IDEOGRAPH);
        let is_sign = |c| matches!(c, '\u{309B}' | '\u{309C}' | '\u{30A0}' | '\u{30FB}');
        let is_unassigned = |c| matches!(c, '\u{3040}' | '\u{3097}' | '\u{3098}');
        let rest = &self.text[start..];
        let run_end = |in_run: &dyn Fn(char) -> bool| self.text.len() - rest.trim_start_matches(in_run).len();
        let (class, second) = self.at(start);
        if rest.starts_with(is_sign) {
            run_end(&is_sign)
        } else if in_word(class) || in_word(self.at(second).0) {
            self.skip(second, in_word)
        } else {
            self.before_word(run_end(&is_unassigned), in_word)
        }
    }

    /// A word takes the character before it.
    fn before_word(&self, end: usize, in_word: impl Fn(u8) -> bool) -> usize {
        if in_word(self.at(end).0) { self.text.floor_char_boundary(end - 1) } else { end }
    }
}
