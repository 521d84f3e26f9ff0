use std::io::Write;
use std::path::PathBuf;
use std::{env, fs, process};

use super::*;

struct Saved(PathBuf);

impl Saved {
    fn new(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = env::temp_dir().join(format!("tokenwerk-{}-{name}", process::id()));
        fs::write(&path, contents).unwrap();
        Self(path)
    }

    /// Each document's line and text, with its pieces joined.
    fn documents(&self, layout: Layout) -> Vec<(u64, Result<String, String>)> {
        let mut documents: Vec<(u64, Result<String, String>)> = Vec::new();
        let mut is_open = false;
        for block in Reader::new(self.0.clone(), layout, Position::default()).blocks(&|text| text.rfind(' ')) {
            let keep = |record: Record| {
                assert_eq!(record.first, !is_open);
                is_open = !record.last;
                match (documents.last_mut().filter(|_| !record.first), record.text.map_err(Fault::reason)) {
                    (None, text) => documents.push((record.line, text.map(str::to_owned))),
                    (Some((_, Ok(start))), Ok(more)) => start.push_str(more),
                    (Some((_, text)), more) => *text = more.and(text.clone()),
                }
                Ok(())
            };
            block.unwrap().records(keep).unwrap();
        }
        assert!(!is_open);
        documents
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        fs::remove_file(&self.0).unwrap();
    }
}

fn good(documents: &[(u64, &str)]) -> Vec<(u64, Result<String, String>)> {
    documents.iter().map(|&(line, text)| (line, Ok(text.into()))).collect()
}

#[test]
fn json_lines_may_have_marks_blank_lines_and_crlf() {
    let file = Saved::new("a.jsonl", "\u{FEFF}{\"text\":\"a\\n\"}\r\n\r\n\u{FEFF}{\"id\":[1],\"t\\u0065xt\":\"\"}");
    assert_eq!(file.documents(Layout::JsonLines("text".into())), good(&[(1, "a\n"), (3, "")]));
}

#[test]
fn a_lone_surrogate_becomes_one_replacement_character() {
    let file = Saved::new("b.jsonl", r#"{"text":"\ud83e\udd8a \ud83e\n\udd8a\ud83e\ud83e\udd8a"}"#);
    assert_eq!(file.documents(Layout::JsonLines("text".into())), good(&[(1, "🦊 \u{FFFD}\n\u{FFFD}\u{FFFD}🦊")]));
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let file = Saved::new("c.jsonl", "{\"text\":\"a\"}\n\n{\"body\":\"b\"}\n");
    let mut reader = Reader::new(file.0.clone(), Layout::JsonLines("text".into()), Position::default());
    let message = reader.blocks(&|_| None).next().unwrap().unwrap().texts(|_, _| Ok(())).unwrap_err().to_string();
    assert!(message.contains(r#"c.jsonl", line 3: there is no field "text" among ["body"]"#), "{message}");
}

#[test]
fn compressed_files_may_have_several_members() {
    let line = b"{\"text\":\"a\"}\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(line).unwrap();
    for (name, member) in
        [("d.JSONL.GZ", gzip.finish().unwrap()), ("d.json.zst", zstd::encode_all(&line[..], 1).unwrap())]
    {
        let file = Saved::new(name, member.repeat(2));
        assert_eq!(file.documents(Layout::JsonLines("text".into())), good(&[(1, "a"), (2, "a")]));
    }
}

#[test]
fn a_separator_is_found_wherever_a_block_ends() {
    for shift in 0..8 {
        let long = "é ".repeat(87_379) + &"x".repeat(shift);
        let file = Saved::new("e.txt", format!("{long}\r\n \r\n{long}{long}\n \n\t\n \nend\r\n"));
        let expected = good(&[(1, &long), (3, &long.repeat(2)), (7, "end\r\n")]);
        assert!(file.documents(Layout::text(Some("\n \n")).unwrap()) == expected);
    }
}

#[test]
fn an_empty_text_file_is_one_document() {
    assert_eq!(Saved::new("f.txt", "").documents(Layout::Whole), good(&[(1, "")]));
}

#[test]
fn a_crlf_is_one_line_end_wherever_a_block_ends() {
    for shift in 0..4 {
        let long = "x".repeat(BLOCK_BYTES - 3 + shift);
        let file = Saved::new("g.txt", format!("{long}\r\na\rb\n\r\nc\r"));
        assert!(file.documents(Layout::Lines) == good(&[(1, &long), (2, "a"), (3, "b"), (5, "c")]));
    }
}

#[test]
fn numbers_that_are_not_finite_are_passed_over() {
    let file = Saved::new("h.jsonl", r#"{"a":NaN,"text":"\" NaN \\","b":[-Infinity,Infinity]}"#);
    assert_eq!(file.documents(Layout::JsonLines("text".into())), good(&[(1, r#"" NaN \"#)]));
}

proptest::proptest! {
    #[test]
    fn an_array_gives_its_records_however_it_is_laid_out(
        texts in proptest::collection::vec(r#"[\[\]{}",\\ \na]{0,6}"#, 0..5),
        padding in 65_490..65_540usize,
        is_pretty: bool,
    ) {
        let records: Vec<_> = texts.iter().map(|text| serde_json::json!({"a": [{"text": 1}], "text": text})).collect();
        let json = if is_pretty { serde_json::to_string_pretty(&records) } else { serde_json::to_string(&records) };
        let file = Saved::new("i.json", " ".repeat(padding) + &json.unwrap());
        let expected: Vec<_> = (1..).zip(texts.into_iter().map(Ok)).collect();
        proptest::prop_assert_eq!(file.documents(Layout::Json("text".into())), expected);
    }
}
