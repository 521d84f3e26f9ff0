//! JSON as Python's `json` writes it, which has numbers that the standard lacks.

use once_cell::race::OnceBox;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// Writes a huge number over each `NaN` and `Infinity`, which serde_json refuses. Every byte keeps its place.
///
/// jiter would read those, but it refuses the lone surrogates that Python's `json` writes too.
pub(crate) fn with_finite_numbers(json: &[u8]) -> Vec<u8> {
    static STRING_OR_WORD: OnceBox<Regex> = OnceBox::new();
    let regex = STRING_OR_WORD.get_or_init(|| {
        let over_bytes = syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true);
        let built = Regex::builder().syntax(over_bytes).build(r#""(?:[^"\\]|\\.)*"?|\b(?:NaN|Infinity)\b"#);
        built.expect("the pattern is valid").into()
    });
    let mut finite = json.to_vec();
    for word in regex.find_iter(json).filter(|found| json[found.start()] != b'"') {
        finite[word.range()].copy_from_slice(&b"9e9     "[..word.len()]);
    }
    finite
}
