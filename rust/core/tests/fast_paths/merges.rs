//! The fast merge on random vocabularies, whose priorities follow no sensible order.

use std::collections::HashMap;

use fastrand::Rng;
use tokenwerk::Policy;
use tokenwerk::spec::{Alphabet, Bpe, Model, Normalizer, Pattern, Priority, Spec, Vocab, VocabBuilder};

use crate::{all_paths, pick, text_of};

const ALPHABETS: [&[&str]; 7] = [
    &["a", "b"],
    &["a", "b", "c", " "],
    &["é", "è", "Ã", "a", " "],
    &["一", "丁", "不", "中", "é", " "],
    &["丸", "常", "🦊", "\0", "▁", " "],
    // With this many, most neighbours have no token in common, and pieces are cut between them.
    &["一", "丁", "七", "不", "丐", "伀", "刀", "怀", "耀", "あ", "ぁ", "가", "ก", "、"],
    &["a", "b", "c", "d", "e", "f", ".", "\n", "0", "’", "中", "丁", "é", " ", "▁"],
];

/// The `units`, and then tokens made of two earlier ones, mostly of two that meet in text. Gives their parts too.
fn grow(rng: &mut Rng, mut tokens: Vec<Vec<u8>>, sample: &str) -> (Vec<Vec<u8>>, Vec<[u32; 3]>) {
    let mut merges = Vec::new();
    let mut useful: Vec<_> = (0..tokens.len()).filter(|&id| holds(sample, &tokens[id])).collect();
    let tries = pick(rng, &[200, 3000, 3000]);
    for _ in 0..rng.usize(..tries) {
        let (Some(&left), Some(&right)) = (rng.choice(&useful), rng.choice(&useful)) else { break };
        let joined = [&tokens[left][..], &tokens[right]].concat();
        if joined.len() < 90 && holds(sample, &joined) {
            let id = tokens.iter().position(|token| *token == joined).unwrap_or(tokens.len());
            if id == tokens.len() {
                tokens.push(joined);
                useful.push(id);
            }
            merges.push([left, right, id].map(|id| id as u32));
        }
    }
    (tokens, merges)
}

fn holds(text: &str, token: &[u8]) -> bool {
    memchr::memmem::find(text.as_bytes(), token).is_some()
}

/// Leaves the order alone, disturbs it a little, or shuffles it.
fn disturb<T>(rng: &mut Rng, items: &mut [T]) {
    for _ in 0..items.len() * pick(rng, &[0, 1, 30]) / 10 {
        items.swap(rng.usize(..items.len()), rng.usize(..items.len()));
    }
}

fn check(seed: u64, rng: &mut Rng, spec: &Spec, alphabet: &[&str]) -> bool {
    let ((plain, fast), policy) = (all_paths(spec), Policy::default());
    let tokens =
        spec.vocab.visible().filter_map(|(_, token)| str::from_utf8(token).ok()).filter(|token| token.len() > 1);
    let parts: Vec<_> = tokens.chain(alphabet.iter().copied()).collect();
    for len in [1, 1, 1, 2, 3, 5, 8, 20, 40, 100, 400, 3000] {
        for text in [text_of(rng, alphabet, len), text_of(rng, &parts, len.min(100))] {
            let expected = plain.encode(&*text, &policy);
            // The second time, the cache answers.
            for tokenizer in fast.iter().chain(&fast) {
                assert_eq!(tokenizer.encode(&*text, &policy), expected, "seed {seed}: {text:?}");
            }
        }
    }
    let frozen = tokenwerk::export::live_merges(plain.spec()).unwrap();
    assert_eq!(tokenwerk::tuned_live_merges(plain.spec()).unwrap(), frozen, "seed {seed}");
    frozen.is_some()
}

fn bytes(rng: &mut Rng) -> Vec<Vec<u8>> {
    let missing = pick(rng, &[None, None, None, Some(b'b'), Some(0xA9)]);
    (0..=255).filter(|&byte| Some(byte) != missing).map(|byte| vec![byte]).collect()
}

/// Runs `case` for many seeds, most of which must have had a fast path to test.
fn for_seeds(case: impl Fn(u64, &mut Rng, &[&str], &str) -> bool) {
    let with_fast_path = (0..140).filter(|&seed| {
        let (rng, alphabet) = (&mut Rng::with_seed(seed), ALPHABETS[seed as usize % ALPHABETS.len()]);
        let sample = text_of(rng, alphabet, 300) + &alphabet.concat();
        case(seed, rng, alphabet, &sample)
    });
    assert!(with_fast_path.count() > 70);
}

#[test]
fn by_rank_it_equals_the_plain_merge() {
    for_seeds(|seed, rng, alphabet, sample| {
        let units = bytes(rng);
        let (mut tokens, _) = grow(rng, units, sample);
        disturb(rng, &mut tokens[255..]);
        let (mut vocab, step) = (VocabBuilder::default(), pick(rng, &[1, 1_000_000]));
        (0..).zip(&tokens).for_each(|(index, token)| vocab.push(index * step, token).unwrap());
        let spec = Spec::from_ranks(vocab.build().unwrap(), pick(rng, &[r"[\s\S]+", r" ?\S+|\s+"]), Vec::new());
        check(seed, rng, &spec, alphabet)
    });
}

#[test]
fn by_merge_list_it_equals_the_plain_merge() {
    for_seeds(|seed, rng, alphabet, sample| {
        let units = bytes(rng);
        let (tokens, mut merges) = grow(rng, units, sample);
        disturb(rng, &mut merges);
        let bpe = Bpe { whole_piece: rng.bool(), ..Bpe::new(Alphabet::Bytes, Priority::List(merges)) };
        check(seed, rng, &Spec::new(Vocab::numbered(tokens).unwrap(), Model::Bpe(bpe)), alphabet)
    });
}

#[test]
fn on_characters_cut_before_markers_it_equals_the_plain_merge() {
    for_seeds(|seed, rng, alphabet, sample| {
        let known = alphabet[usize::from(rng.bool())..].iter().map(|unit| unit.replace(' ', "▁"));
        let mut units: Vec<_> = known.map(String::into_bytes).collect();
        units.dedup();
        let (mut tokens, mut merges) = grow(rng, units, &sample.replace(' ', "▁"));
        disturb(rng, &mut merges);
        let unknown = tokens.len() as u32;
        tokens.push(b"<unk>".to_vec());
        tokens.extend((0..=255).map(|byte| format!("<0x{byte:02X}>").into_bytes()));
        let mut vocab = VocabBuilder::default();
        (0..).zip(&tokens).for_each(|(id, token)| vocab.push(id, token).unwrap());
        (unknown..tokens.len() as u32).for_each(|id| vocab.hide(id));

        let mut scores: Vec<_> = (0..tokens.len()).map(|id| -(id as f32)).collect();
        disturb(rng, &mut scores);
        let tied = pick(rng, &[0.0, -3.0, -1e9]);
        let is_run = |token: &[u8]| token.len() > 3 && token.chunks(3).all(|unit| unit == "▁".as_bytes());
        scores
            .iter_mut()
            .zip(&tokens)
            .filter(|(_, token)| seed % 3 == 0 && is_run(token))
            .for_each(|(score, _)| *score = tied);
        let by_score = rng.bool();
        let bpe = Bpe {
            unknown: (by_score || rng.bool()).then_some(unknown),
            fuse_unknown: rng.bool(),
            byte_fallback: rng.u8(..3) > 0,
            whole_piece: rng.u8(..5) == 0,
            ..Bpe::new(Alphabet::Chars, if by_score { Priority::Score(scores) } else { Priority::List(merges) })
        };
        let normalizers = vec![Normalizer::Replace { pattern: Pattern::Literal(" ".into()), content: "▁".into() }];
        check(seed, rng, &Spec { normalizers, ..Spec::new(vocab.build().unwrap(), Model::Bpe(bpe)) }, alphabet)
    });
}

#[test]
fn a_token_that_merging_cannot_reach_comes_only_from_a_whole_piece() {
    let bytes = (0..=255).map(|byte| vec![byte]);
    let vocab = Vocab::numbered(bytes.chain(["一丁", "不"].map(Vec::from))).unwrap();
    let (plain, fast) = all_paths(&Spec::from_ranks(vocab, r"\S+|\s", Vec::new()));
    let encode = |tokenizer: &tokenwerk::Tokenizer, text| tokenizer.encode(text, &Policy::default()).unwrap();
    assert_eq!(encode(&fast[0], "一丁 不"), [256, 32, 257]);
    for text in ["中一丁", "一丁中", "中不中", "不不", "中中 一丁"] {
        assert_eq!(encode(&fast[0], text), encode(&plain, text), "{text}");
    }
}

#[test]
fn runs_with_equal_scores_grow_from_the_left() {
    for_seeds(|seed, rng, _, _| {
        let mut tokens = ["a", "b", "▁", "▁a", "ab", "b▁", "▁ab", "a▁b"].map(String::from).to_vec();
        let mut scores: Vec<_> = (0..tokens.len()).map(|id| -(id as f32)).collect();
        rng.shuffle(&mut scores);
        tokens.extend((2..17).filter(|_| rng.u8(..4) > 0).map(|len| "▁".repeat(len)));
        scores.resize(tokens.len(), pick(rng, &[1.0, -2.5, -1e9]));
        let bpe = Bpe { unknown: Some(0), ..Bpe::new(Alphabet::Chars, Priority::Score(scores)) };
        check(seed, rng, &Spec::new(Vocab::numbered(tokens).unwrap(), Model::Bpe(bpe)), &["a", "b", "▁", "▁▁▁"])
    });
}

#[test]
fn the_plain_merge_equals_a_naive_one() {
    for seed in 0..100 {
        let (rng, alphabet) = (&mut Rng::with_seed(seed), ALPHABETS[seed as usize % ALPHABETS.len()]);
        let text = text_of(rng, alphabet, 30) + "aa";
        let (mut tokens, _) = grow(rng, (0..=255).map(|byte| vec![byte]).collect(), &text[..text.len() - 2]);
        disturb(rng, &mut tokens);
        let ranks: HashMap<_, _> = tokens.iter().cloned().zip(0_u32..).collect();
        let mut parts: Vec<_> = text.bytes().map(|byte| vec![byte]).collect();
        while let Some((_, at)) =
            parts.windows(2).zip(0..).filter_map(|(pair, at)| Some((ranks.get(&pair.concat())?, at))).min()
        {
            let right = parts.remove(at + 1);
            parts[at].extend(right);
        }
        let spec = Spec::new(Vocab::numbered(tokens).unwrap(), Model::Bpe(Bpe::new(Alphabet::Bytes, Priority::Rank)));
        let expected: Vec<_> = parts.iter().map(|part| ranks[part]).collect();
        assert_eq!(all_paths(&spec).0.encode(&*text, &Policy::default()).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn a_change_that_runs_back_through_the_whole_piece_is_followed() {
    // Each pair outranks the one before it, so the last character decides how all the others pair up.
    let chars: Vec<_> = ('\u{4E00}'..'\u{5E00}').collect();
    let pairs = chars.windows(2).rev().map(String::from_iter);
    let vocab = Vocab::numbered(chars.iter().map(char::to_string).chain(pairs)).unwrap();
    let (plain, fast) = all_paths(&Spec::new(vocab, Model::Bpe(Bpe::new(Alphabet::Chars, Priority::Rank))));
    for len in [chars.len() - 1, chars.len()] {
        let text = String::from_iter(&chars[..len]);
        assert_eq!(fast[0].encode(&*text, &Policy::default()), plain.encode(&*text, &Policy::default()));
    }
}
