//! Rewrites what fancy-regex's Oniguruma mode would still read differently, and refuses what cannot be rewritten.

use fancy_regex::Expr;
use fancy_regex::internal::{FLAG_MULTI, FLAG_ONIGURUMA_MODE, FLAG_UNICODE};

use super::folding;
use crate::Result;
use crate::error::{excerpt, unsupported};

/// Oniguruma's `\w` lacks the joiners that Rust's has.
const WORD_IN_CLASS: &str = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}";
/// Outside a class it looks Latin-1 up in a table of its own, which has these too.
const LATIN1_WORD: &str = "²³¹¼½¾";

/// The pattern for fancy-regex's Oniguruma mode, and its syntax tree if it is valid.
pub fn translate(source: &str) -> Result<(String, Option<Expr>)> {
    let rewritten = rewrite(source)?;
    let tree = Expr::parse_tree_with_flags(&rewritten, FLAG_UNICODE | FLAG_ONIGURUMA_MODE | FLAG_MULTI);
    let expr = tree.ok().map(|tree| tree.expr);
    match expr.as_ref().and_then(folding::difference) {
        Some(what) => Err(unsupported!("{what} in the pattern {}", excerpt(source))),
        None => Ok((rewritten, expr)),
    }
}

fn rewrite(source: &str) -> Result<String> {
    let refuse = |what: &str| Err(unsupported!("{what} in the pattern {}", excerpt(source)));
    // Oniguruma never ignores case in a class that is named outside brackets.
    let [word, not_word] = ["", "^"].map(|not| format!("(?-i:[{not}{WORD_IN_CLASS}{LATIN1_WORD}])"));
    let mut out = String::with_capacity(source.len());
    let mut class_depth = 0_usize;
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            '\\' => match (chars.next(), class_depth > 0) {
                (Some('w'), true) => out += &format!("[{WORD_IN_CLASS}]"),
                (Some('W'), true) => out += &format!("[^{WORD_IN_CLASS}]"),
                (Some('w'), false) => out += &word,
                (Some('W'), false) => out += &not_word,
                (Some('b'), false) => out += &format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
                (Some('B'), false) => out += &format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
                (Some('Z'), false) => out += r"(?=\n?\z)",
                (Some('p' | 'P'), _) if !rest[1..].starts_with('{') => return refuse(r"\p without braces"),
                (Some('p' | 'P'), false) if rest.contains('}') => {
                    let (name, after) = rest.split_once('}').unwrap_or_default();
                    out += &format!(r"(?-i:\{name}}})");
                    chars = after.chars();
                }
                // Outside an alternation, fancy-regex gives up where \G first fails, even in a look-behind.
                (Some('G'), false) => out += r"(?:\G|\G)",
                (Some('x'), _) if rest[1..].starts_with(|digit: char| digit.is_ascii_hexdigit() && digit > '7') => {
                    return refuse(r"a raw byte above \x7F");
                }
                (Some(escaped @ ('G' | 'K' | 'X' | 'y' | 'Y' | 'U')), _) => return refuse(&format!(r"\{escaped}")),
                (escaped, _) => out.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' if class_depth > 0 && rest.starts_with(':') && is_posix_name(&rest[1..]) => {
                return refuse("a POSIX class");
            }
            '[' => {
                class_depth += 1;
                // A bracket that comes first in a class is a member of it.
                let opening = ["^]", "]"].into_iter().find(|opening| rest.starts_with(opening)).unwrap_or("");
                out.extend(['['].into_iter().chain(chars.by_ref().take(opening.len())));
            }
            ']' => {
                class_depth = class_depth.saturating_sub(1);
                out.push(c);
            }
            '-' | '~' if class_depth > 0 && rest.starts_with(c) => return refuse(&format!("{c}{c} in a class")),
            '(' if class_depth == 0 && rest.starts_with('?') => {
                let flags = rest[1..].split(|c: char| !c.is_ascii_alphabetic() && c != '-').next().unwrap_or("");
                let after = &rest[1 + flags.len()..];
                if flags.contains(|flag| !"i-".contains(flag)) {
                    return refuse(&format!("the flag (?{flags})"));
                }
                // A bare flag takes in later alternatives there, and so agrees with Rust only at the very start.
                if !flags.is_empty() && after.starts_with(')') && !out.is_empty() {
                    return refuse(&format!("(?{flags}) after the start"));
                }
                out.push(c);
            }
            _ => out.push(c),
        }
    }
    Ok(out)
}

/// Refuses the uses of braces that look alike in both dialects and are not. A pattern that has only these counts as
/// portable and is never translated, so a tokenizer.json's patterns are checked as they are read.
pub fn check_braces(source: &str) -> Result<()> {
    let is_interval = |body: &str| !body.is_empty() && body.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
    let mut parts = source.split('{').peekable();
    while let (Some(before), Some(part)) = (parts.next(), parts.peek()) {
        let Some((body, _)) = part.split_once('}') else { continue };
        let differs = if before.ends_with(r"\p") || before.ends_with(r"\P") {
            ["graph", "print", "word"].iter().any(|name| body.trim_start_matches('^').eq_ignore_ascii_case(name))
        } else if is_interval(body) && !before.ends_with('\\') {
            let follows_repeat = before.strip_suffix(['?', '*', '+']).is_some_and(|before| !before.ends_with('\\'))
                || before.strip_suffix('}').is_some_and(is_interval);
            let bounds = body.split_once(',').map(|(least, most)| (least.parse::<u64>(), most.parse::<u64>()));
            follows_repeat || body == "," || matches!(bounds, Some((Ok(least), Ok(most))) if least > most)
        } else {
            false
        };
        if differs {
            return Err(unsupported!(
                "this use of {} in the pattern {}",
                excerpt(format!("{{{body}}}")),
                excerpt(source)
            ));
        }
    }
    Ok(())
}

fn is_posix_name(text: &str) -> bool {
    text.split_once(":]").is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_lowercase() || c == '^'))
}
