//! The cache: when it forgets, and that it is right while threads make it grow, fill up and start again.

use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use tokenwerk::spec::*;
use tokenwerk::{Policy, Tokenizer, cache};

use crate::{all_paths, pick};

/// Limits change no ID, so only the tests in this file need to take turns.
static LIMITS: Mutex<()> = Mutex::new(());

fn with_limits(change: impl FnOnce(&mut cache::Limits), test: impl FnOnce()) {
    let (_turn, usual) = (LIMITS.lock(), cache::limits());
    let mut limits = usual;
    change(&mut limits);
    cache::set_limits(limits);
    test();
    cache::set_limits(usual);
}

/// A tokenizer with each kind of model, none of which has a token for a word.
fn spellers() -> Vec<Tokenizer> {
    let letters = || ('a'..='z').chain(['▁']).map(String::from);
    let bytes = Vocab::numbered((0..=255).map(|byte| [byte])).unwrap();
    let wordpiece = WordPiece { unknown: None, prefix: "##".into(), max_chars: 100 };
    let continuations = letters().map(|letter| format!("##{letter}"));
    let wordpiece = Spec::new(Vocab::numbered(letters().chain(continuations)).unwrap(), Model::WordPiece(wordpiece));
    let unigram = |scoring| {
        let model = Unigram { scores: vec![-0.001953125; 27], unknown: None, byte_fallback: false, scoring };
        Spec::new(Vocab::numbered(letters()).unwrap(), Model::Unigram(model))
    };
    let mark_spaces = Normalizer::Replace { pattern: Pattern::Literal(" ".into()), content: "▁".into() };
    let specs = [
        Spec::from_ranks(bytes, known::GPT2, Vec::new()),
        Spec { pre_tokenizers: vec![PreTokenizer::Bert], ..wordpiece },
        Spec { pre_tokenizers: vec![PreTokenizer::WhitespaceSplit], ..unigram(Scoring::Double) },
        Spec { normalizers: vec![mark_spaces], ..unigram(Scoring::Single { lowest: 0 }) },
    ];
    specs.into_iter().map(|spec| Tokenizer::new(spec).unwrap()).collect()
}

/// The pieces that a call of its own has to work out.
fn new_pieces(tokenizer: &Tokenizer, texts: &[&str]) -> usize {
    let mut encoder = tokenizer.encoder();
    let before = encoder.new_pieces().unwrap();
    texts.iter().for_each(|&text| _ = encoder.count(text, &Policy::default()).unwrap());
    encoder.new_pieces().unwrap() - before
}

fn distinct_words(count: usize) -> String {
    let letter = |number: usize| char::from(b'a' + (number % 26) as u8);
    (0..count).flat_map(|word| [' ', letter(word), letter(word / 26), letter(word / 676), 's']).collect()
}

#[test]
fn no_entry_survives_a_call() {
    let test = || {
        for (tokenizer, words) in spellers().iter().flat_map(|one| [1, 100, 9000].map(|words| (one, words))) {
            let text = distinct_words(words);
            assert_eq!([(); 3].map(|()| new_pieces(tokenizer, &[&text])), [words; 3]);
            assert!(new_pieces(tokenizer, &[&*text; 10]) < 3 * words, "within a call, words are remembered");
        }
    };
    with_limits(|_| (), test);
}

#[test]
fn a_process_may_choose_to_remember_across_calls_and_then_to_forget() {
    let (tokenizers, text) = (spellers(), distinct_words(100));
    let second_call = |tokenizer| [(); 2].map(|()| new_pieces(tokenizer, &[&text]))[1];
    // Two of the words may want the same place in the table.
    with_limits(|limits| limits.across_calls = true, || assert!(tokenizers.iter().all(|one| second_call(one) < 10)));
    with_limits(|_| (), || assert!(tokenizers.iter().all(|one| new_pieces(one, &[&text]) == 100)));
}

#[test]
fn threads_that_fill_one_cache_all_get_the_plain_ids() {
    // Words of up to four tokens, of which many begin alike for eight bytes or more.
    let units = ["a", "b", "c", "d", "e", "\0"];
    let pairs = units.iter().flat_map(|left| units.map(|right| format!("{left}{right}")));
    let fours = Vec::from_iter(pairs.clone().flat_map(|left| pairs.clone().map(move |right| left.clone() + &right)));
    let tokens = pairs.chain(fours.iter().cloned()).map(String::into_bytes);
    let vocab = Vocab::numbered((0..=255).map(|byte| vec![byte]).chain(tokens)).unwrap();
    let (plain, fast) = all_paths(&Spec::from_ranks(vocab, r"\S+|\s", Vec::new()));
    let rng = &mut Rng::with_seed(0);
    let mut word = || {
        let start = pick(rng, &["", "", "aaaaaaaa", "aaaaaaaaaaaaaaaaaaaaaaaaaa", "\0\0\0\0\0\0\0\0"]);
        String::from_iter([start].into_iter().chain((0..rng.usize(1..9)).map(|_| pick(rng, &units))).chain([" "]))
    };
    let texts = Vec::from_iter((0..60).map(|_| String::from_iter((0..1000).map(|_| word()))));
    let encode = |tokenizer: &Tokenizer, text: &str| tokenizer.encode(text, &Policy::default()).unwrap();
    let expected = Vec::from_iter(texts.iter().map(|text| encode(&plain, text)));

    let race = || {
        thread::scope(|scope| {
            for first in 0..4 {
                let cases = texts.iter().zip(&expected).cycle().skip(first).take(2 * texts.len());
                scope.spawn(|| cases.for_each(|(text, ids)| assert!(encode(&fast[0], text) == *ids)));
            }
        });
        let texts = Vec::from_iter(texts.iter().map(|text| text.as_str().into()));
        assert!(fast[0].encode_batch(&texts, &Policy::default(), 4, || Ok(())).unwrap().iter().eq(&expected));
    };
    for (per_thread, across_calls) in [(32 << 20, true), (128 << 10, true), (128 << 10, false), (0, true)] {
        with_limits(|limits| (limits.per_thread, limits.across_calls) = (per_thread, across_calls), race);
    }
}
