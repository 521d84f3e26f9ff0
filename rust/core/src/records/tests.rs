use std::io::Write;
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
        for block in blocks(iter::once((self.0.clone(), layout)), &|text| text.rfind(' ')) {
            let keep = |record: Record| {
                assert_eq!(record.first, !is_open);
                is_open = !record.last;
                match (documents.last_mut().filter(|_| !record.first), record.text.map_err(Fault::message)) {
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
    assert_eq!(file.documents(Layout::by_name(&file.0, "text")), good(&[(1, "a\n"), (3, "")]));
}

#[test]
fn a_lone_surrogate_becomes_one_replacement_character() {
    let file = Saved::new("b.jsonl", r#"{"text":"\ud83e\udd8a \ud83e\n\udd8a\ud83e\ud83e\udd8a"}"#);
    assert_eq!(file.documents(Layout::json_lines("text")), good(&[(1, "🦊 \u{FFFD}\n\u{FFFD}\u{FFFD}🦊")]));
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let file = Saved::new("c.jsonl", "{\"text\":\"a\"}\n\n{\"body\":\"b\"}\n");
    let mut blocks = blocks(iter::once((file.0.clone(), Layout::json_lines("text"))), &|_| None);
    let message = blocks.next().unwrap().unwrap().texts(|_| Ok(())).unwrap_err().to_string();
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
        assert_eq!(file.documents(Layout::by_name(&file.0, "text")), good(&[(1, "a"), (2, "a")]));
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
