//! Whether a sentence ends at a position, judged from the characters near it.
//!
//! The rules are Unicode's (UAX #29), with the tailoring that it leaves to programs: abbreviations, ordinals, French
//! spacing, and the signs that some scripts share with others. An ASCII stop also needs a space after it, since it is
//! common in URLs and code.

use once_cell::race::OnceBox;

use super::{char_before, chars_before, chars_from, is_line_end};
use crate::Text;
use crate::tables::classes::CharSet;

/// How many characters to look past, at most.
const NEARBY: usize = 32;
/// The longest word that is looked up.
const WORD_CHARS: usize = 10;

/// These nearly always have more of their sentence after them, unlike "etc." and "Inc.". They are in lower case.
const ABBREVIATIONS: &str = "\
    approx capt cf dept dr eq fig figs gov hon jr lt messrs mr mrs mt pp prof rev sgt sr st viz vol vs \
    abb abs bspw bzgl bzw ca evtl fr gem ggf hr hrsg inkl kap mio mrd nr sog str tel vgl zzgl \
    av bd chap mlle mm mme ste avv dott dra ing pág sig sra sras sres srta ud uds blz dhr drs mevr \
    doc mgr např np tj tzv tzw ul акад гл им проф рис см стр табл тов ул вул डॉ";
/// These are also words, so they count only with a capital, or before a number.
const TITLES: &str = "col gen ms rep sen";
const BEFORE_NUMBERS: &str = "art ch no nos op sec jan feb mar apr jun jul aug sep sept oct okt nov dec dez";
/// A small number with a full stop is an ordinal after one of these, or before a month.
const BEFORE_ORDINALS: &str = "am beim das dem den der des die ihrem ihren im seinem seinen vom zum zur";
const MONTHS: &str = "januar jänner februar märz april mai juni juli august september oktober november dezember";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    No,
    /// Such as a full stop that a lower-case word follows.
    Doubtful,
    Sure,
}

/// Whether a sentence ends just before `at`, with any closing quotes and brackets.
pub fn ending_at(text: Text, at: usize) -> Ending {
    let after = chars_from(text, at).next().unwrap_or('\n');
    let is_spaced = is_plain_space(after) || is_line_end(after);
    let Some((start, stop)) = stop_before(text, at, is_spaced) else {
        // Thai and Lao have no full stop. They put a space between sentences and between clauses.
        let is_thai = char_before(text, at).is_some_and(|(_, c)| matches!(c, '\u{E00}'..'\u{F00}'));
        return if is_thai && is_plain_space(after) { Ending::Doubtful } else { Ending::No };
    };
    if !is_spaced {
        let needs_space = match stop {
            '!' | '?' => !is_unspaced(after),
            '．' => after.is_numeric() || after.is_lowercase() || after.is_uppercase(),
            _ => stop.is_ascii() || matches!(stop, '…' | '\u{2024}'),
        };
        let goes_on = is_stop(after) || is_comma(after) || after.is_whitespace() || closes_unspaced(after);
        return if needs_space || goes_on { Ending::No } else { Ending::Sure };
    }
    let ahead = || chars_from(text, at).take(NEARBY).skip_while(|c| c.is_whitespace());
    if !is_line_end(after) && (binds(text, at) || ahead().next().is_some_and(|c| c == '.' || is_comma(c))) {
        return Ending::No;
    }
    let is_bare = start + text.char_at(start).1 == at;
    let by_word = if stop == '.' && is_bare { ending_after_word(text, start, ahead()) } else { Ending::Sure };
    // A question or an exclamation can be quoted in the middle of a sentence.
    let may_go_on = matches!(stop, '.' | '…') || !is_bare;
    let next_letter = || ahead().take_while(|&c| !is_stop(c) && !is_line_end(c)).find(|c| c.is_alphabetic());
    match by_word {
        Ending::Sure if may_go_on && !is_line_end(after) && next_letter().is_some_and(is_lower) => Ending::Doubtful,
        ending => ending,
    }
}

/// Whether the space at `at` is one that French puts inside quotes or before a sign.
pub fn binds(text: Text, at: usize) -> bool {
    let mut ahead = chars_from(text, at).skip(1);
    // German quotes point the other way, and have no space inside.
    let is_sign = ahead.next().is_some_and(|c| matches!(c, '»' | '›' | '?' | '!' | ';' | ':'))
        && ahead.next().is_none_or(|c| c.is_whitespace() || matches!(c, '.' | ',' | ')'));
    let mut behind = chars_before(text, at).map(|(_, c)| c);
    is_sign || (behind.next() == Some('«') && behind.next().is_none_or(char::is_whitespace))
}

/// The stop that only closers separate from `end`, and its start.
fn stop_before(text: Text, end: usize, is_spaced: bool) -> Option<(usize, char)> {
    let mut next = ' ';
    let (start, c) = chars_before(text, end).take(NEARBY).find(|&(_, c)| {
        let is_inner_space = matches!(next, '»' | '›') && c.is_whitespace() && !is_line_end(c);
        next = c;
        if is_spaced { !is_closer(c) && !is_inner_space } else { !closes_unspaced(c) }
    })?;
    // Greek's question mark is usually typed as a semicolon, Armenian's full stop as a colon, and Ethiopic's as two
    // of its word separators.
    let is_stop = match (c, char_before(text, start)) {
        (';', Some((_, letter))) => matches!(letter, '\u{386}'..='\u{3CE}' | '\u{1F00}'..='\u{1FFC}'),
        (':', Some((_, letter))) => matches!(letter, '\u{531}'..='\u{587}'),
        ('፡', Some((_, '፡'))) => true,
        _ => is_stop(c),
    };
    is_stop.then_some((start, c))
}

/// What the word before the full stop at `stop` says. `ahead` has the characters from the next word on.
fn ending_after_word(text: Text, stop: usize, ahead: impl Iterator<Item = char>) -> Ending {
    let Some((start, word)) = word_before(text, stop) else { return Ending::Sure };
    let (before, mut ahead) = (char_before(text, start), ahead.peekable());
    let is_apart = before.is_none_or(|(_, c)| c.is_whitespace() || matches!(c, '(' | '[' | '"' | '“' | '„' | '«'));
    let first = text.char_at(start).0;
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        if !is_apart || word.len() > 3 {
            return Ending::Sure;
        }
        let behind = chars_before(text, start).take(NEARBY).find(|&(_, c)| !matches!(c, ' ' | '\t' | '#' | '>'));
        let numbers_an_item = behind.is_none_or(|(_, c)| is_line_end(c));
        let earlier = before.and_then(|(space, _)| word_before(text, space));
        let later: String = ahead.take_while(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect();
        let is_ordinal = earlier.is_some_and(|(_, word)| has(BEFORE_ORDINALS, &word)) || has(MONTHS, &later);
        return if numbers_an_item || is_ordinal { Ending::No } else { Ending::Doubtful };
    }
    // An initial, or the last letter of "e.g." or "z. B.".
    if word.chars().count() == 1 && (first.is_uppercase() || is_lower(first)) {
        let is_dotted = before.is_some_and(|(_, c)| c == '.');
        return if is_apart || is_dotted { Ending::No } else { Ending::Sure };
    }
    let is_abbreviation = is_apart
        && (has(ABBREVIATIONS, &word)
            || (first.is_uppercase() && has(TITLES, &word))
            || (ahead.peek().is_some_and(char::is_ascii_digit) && has(BEFORE_NUMBERS, &word)));
    let is_roman = is_apart && (start..stop).all(|at| matches!(text.char_at(text.char_start(at)).0, 'I' | 'V' | 'X'));
    match () {
        () if is_abbreviation => Ending::No,
        () if is_roman => Ending::Doubtful,
        () => Ending::Sure,
    }
}

/// The start of the word that ends at `end`, and the word in lower case. There is none if it is long.
fn word_before(text: Text, end: usize) -> Option<(usize, String)> {
    let letters = chars_before(text, end).take_while(|(_, c)| c.is_alphanumeric()).take(WORD_CHARS + 1);
    let (index, (start, _)) = letters.enumerate().last().filter(|&(index, _)| index < WORD_CHARS)?;
    Some((start, chars_from(text, start).take(index + 1).flat_map(char::to_lowercase).collect()))
}

/// Whether `word` is one of the words in `list`.
fn has(list: &str, word: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
    let is_whole = |at: usize| is_edge(list.as_bytes()[..at].last()) && is_edge(list.as_bytes().get(at + word.len()));
    !word.is_empty() && list.contains(word) && list.match_indices(word).any(|(at, _)| is_whole(at))
}

/// Georgian letters are lower case to Unicode, but sentences start with them.
fn is_lower(c: char) -> bool {
    c.is_lowercase() && !matches!(c, '\u{10D0}'..='\u{10FF}')
}

#[inline]
pub fn is_stop(c: char) -> bool {
    static STOPS: OnceBox<CharSet> = OnceBox::new();
    // Unicode leaves out the Greek question mark, the Tibetan stops and the ellipsis, and has the Burmese comma.
    const CLASS: &str = r"[\p{Sentence_Terminal}\x{37E}\x{F0D}\x{F0E}…--\x{104A}]";
    match c {
        ..'\u{37E}' => matches!(c, '.' | '!' | '?'),
        _ => STOPS.get_or_init(|| Box::new(CharSet::new(CLASS))).contains(c),
    }
}

/// The star is the end of Markdown's emphasis.
#[inline]
pub fn is_closer(c: char) -> bool {
    closes_unspaced(c) || matches!(c, '«' | '‹' | '‘' | '“')
}

/// The quotes that close in German open in Chinese, where no space tells which is meant.
#[inline]
fn closes_unspaced(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '*' | '»' | '›' | '’' | '”')
        || matches!(c, '〉' | '》' | '」' | '』' | '】' | '〕' | '〗' | '〞' | '〟' | '）' | '］' | '｣')
}

fn is_comma(c: char) -> bool {
    matches!(c, ',' | '،' | '、' | '，' | '：' | '；')
}

/// Whitespace within a line, at which the line may be broken.
#[inline]
pub fn is_plain_space(c: char) -> bool {
    c.is_whitespace() && !is_line_end(c) && !matches!(c, '\u{A0}' | '\u{2007}' | '\u{202F}')
}

/// Thai, Lao, Burmese, Khmer, kana and Han, which put no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xE00..0xF00 | 0x1000..0x10A0 | 0x1780..0x1800 | 0x3041..0x3100 | 0x3400..0xA000)
}
