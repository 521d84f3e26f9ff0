//! The vector and scalar splitters against the regex engine, at every alignment.

use fastrand::Rng;

use super::*;
use crate::spec::{Alphabet, Bpe, Vocab};
use crate::tables::pieces::Pieces;
use crate::tables::rewrite::Layer;
use crate::{Strategy, simd};

#[rustfmt::skip]
const PARTS: &[&str] = &[
    "a", "b", "Z", "word", "Word", "é", "É", "ǅ", "ʰ", "中", "あ", "・", "\u{3099}", "\u{301}", "\u{93E}", "𝐀", "𠀀",
    "1", "23", "٣", "½", "〇", " ", " ", " ", "  ", "\t", "\u{A0}", "\u{3000}", "\u{85}", "\n", "\n", "\r", "\r\n",
    "'", "'s", "'S", "'ſ", "'re", "'LL", "'ve", "'d", "'t", "'m", "s", "ll", "/", ".", "(", "_", "€", "🦊", "~", "\0", "\u{1C}", "\u{200D}",
];

/// Each family's parameters, by the patterns that have them.
fn patterns() -> Vec<Vec<String>> {
    let llama = known::CL100K.replace(r"|\s++\z", "");
    let qwen = llama.replace("{1,3}", "");
    let with_marks = qwen.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}\p{N}]", r"[^\s\p{L}\p{M}\p{N}]");
    let tekken = known::O200K.replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", "").replace("{1,3}", "");
    let (pairs, fours) = (llama.replace("{1,3}", "{1,2}"), known::O200K.replace("{1,3}", "{1,4}"));
    let in_ascii = |pattern: &str| {
        let contraction = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])";
        let pattern = pattern.replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)", contraction);
        let pattern = pattern.replace(r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[^\P{L}a-z]");
        pattern.replace(r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]", r"[^\P{L}A-Z]")
    };
    let single = [
        known::GPT2,
        known::CL100K,
        known::CL100K_POSSESSIVE,
        known::O200K,
        &llama,
        &qwen,
        &with_marks,
        &tekken,
        &pairs,
        &fours,
        &in_ascii(&llama),
        &in_ascii(known::O200K),
        &in_ascii(&tekken),
    ];
    let triple = [known::DEEPSEEK, known::DEEPSEEK_WITHOUT_TILDE].map(|sources| sources.map(String::from).to_vec());
    single.iter().map(|source| vec![source.to_string()]).chain(triple).collect()
}

impl PieceSink for Vec<String> {
    fn piece(&mut self, piece: Part) -> Result<()> {
        self.push(piece.text().to_owned());
        Ok(())
    }
}

fn pieces_of(splitter: &Splitter, text: &str) -> Vec<String> {
    let (mut pieces, mut buffers) = (Vec::new(), [(); 3].map(|()| Buffer::default()));
    splitter.split(Layer::original(text, false).whole(), &mut buffers, &mut pieces).unwrap();
    pieces
}

fn by_vectors(
    family: Family,
    level: simd::Level,
    mut text: &str,
    pieces: &mut Pieces,
    classes: &mut Classes,
) -> Vec<String> {
    let mut all = Vec::new();
    while !text.is_empty() {
        pieces.count = 0;
        text = &text[fill(family, level, text, pieces, classes)..];
        assert!(pieces.count > 0);
        all.extend((0..pieces.count).map(|index| String::from_utf8(pieces.get(index).to_vec()).unwrap()));
    }
    all
}

#[test]
fn every_family_splits_as_its_regular_expression_does() {
    let (mut pieces, mut classes) = (Pieces::default(), Classes::default());
    for sources in patterns() {
        let mut spec =
            Spec::new(Vocab::numbered(["a"]).unwrap(), Model::Bpe(Bpe::new(Alphabet::Bytes, Priority::Rank)));
        let split = |source: &String| PreTokenizer::Split {
            pattern: Pattern::regex(source, Dialect::Rust),
            behavior: Behavior::Isolated,
            invert: false,
        };
        spec.pre_tokenizers = sources.iter().map(split).collect();
        let (family, _) = Family::recognise(&spec.pre_tokenizers).expect("a known pattern");
        let (regex, scalar) = (Strategy::Plain.splitter(&spec).unwrap(), Strategy::default().splitter(&spec).unwrap());
        for seed in 0..3000 {
            let rng = &mut Rng::with_seed(seed);
            // A few kinds of character at a time, so that rare neighbours meet.
            let parts: Vec<_> = (0..rng.usize(2..12)).map(|_| *rng.choice(PARTS).unwrap()).collect();
            let len = if seed % 500 == 0 { 9000 } else { rng.usize(1..70) };
            let body: String =
                (0..len).map(|_| rng.choice(&parts).unwrap().repeat(if rng.u8(..) < 3 { 40 } else { 1 })).collect();
            for shift in if seed % 50 == 1 { 0..66 } else { 0..1 } {
                let text = "a.".repeat(33)[..shift].to_owned() + &body;
                let expected = pieces_of(&regex, &text);
                assert_eq!(pieces_of(&scalar, &text), expected, "{family:?}, scalar");
                for (name, level) in simd::levels() {
                    assert_eq!(
                        by_vectors(family, level, &text, &mut pieces, &mut classes),
                        expected,
                        "{family:?}, {name}"
                    );
                }
            }
        }
    }
}
