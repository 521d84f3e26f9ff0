//! Cutting a text at its seams changes no token.

use std::cell::Cell;

use fastrand::Rng;
use tokenwerk::spec::Spec;
use tokenwerk::{Input, Policy, Strategy, Text, Tokenizer};

use crate::random_specs::{PARTS, random_spec};
use crate::{pick, text_of};

fn random_policy(rng: &mut Rng) -> Policy {
    if rng.bool() { Policy::allow_all() } else { Policy::default() }
}

fn describe(Spec { normalizers, pre_tokenizers, added, .. }: &Spec) -> String {
    format!("{normalizers:?} {pre_tokenizers:?} {added:?}")
}

#[test]
fn a_seam_holds_for_each_part_of_the_text_around_it() {
    let mut seams = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (tokenizer, policy) = (Tokenizer::new(random_spec(rng)).unwrap(), random_policy(rng));
        for _ in 0..10 {
            let text = text_of(rng, PARTS, 20);
            for seam in tokenizer.seams(Text::Utf8(&text), &policy, 0..text.len()).take(20) {
                let start = text.floor_char_boundary(seam - 1 - rng.usize(..seam.min(6)));
                let end = text.ceil_char_boundary(text.len().min(seam + rng.usize(1..6)));
                for (start, end) in [(0, text.len()), (start, end)] {
                    let (left, right) = (&text[start..seam], &text[seam..end]);
                    let mut ids = tokenizer.encode(left, &policy).unwrap();
                    tokenizer.encoder().encode(Input::continued(right), &policy, &mut ids).unwrap();
                    let whole = tokenizer.encode(&text[start..end], &policy).unwrap();
                    assert_eq!(ids, whole, "seed {seed}: {left:?} {right:?} with {}", describe(tokenizer.spec()));
                }
                seams += 1;
            }
        }
    }
    assert!(seams > 50_000, "{seams}");
}

#[test]
fn a_text_that_arrives_in_parts_has_the_tokens_of_the_whole() {
    let (mut cuts, mut carried) = (0, 0);
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (spec, policy) = (random_spec(rng), random_policy(rng));
        let (plain, fast) =
            (Tokenizer::with_strategy(spec.clone(), Strategy::Plain).unwrap(), Tokenizer::new(spec).unwrap());
        let parts = pick(rng, &[PARTS, PARTS, &["1", "1", "2", "1", "1", " "], &["中", "文", "中", "文", "B", "a"]]);
        let text = text_of(rng, parts, 200);
        let (mut ids, mut done, mut arrived) = (Vec::new(), 0, 0);
        let (sum, mut is_carried) = (Cell::new(0.0), false);
        while done < text.len() {
            arrived = text.ceil_char_boundary(text.len().min(arrived + rng.usize(1..20)));
            let (end, carries) = match fast.last_cut(&text[done..arrived], &policy) {
                Some(seam) => (done + seam.at, seam.carries_sum),
                None if arrived == text.len() => (arrived, false),
                None => continue,
            };
            let input = Input::part(&text[done..end], done > 0, (is_carried || carries).then_some(&sum));
            fast.encoder().encode(input, &policy, &mut ids).unwrap();
            sum.set(if carries { sum.get() } else { 0.0 });
            (done, is_carried, cuts, carried) = (end, carries, cuts + 1, carried + usize::from(carries));
        }
        assert_eq!(ids, plain.encode(&*text, &policy).unwrap(), "seed {seed}: {text:?} {}", describe(fast.spec()));
    }
    assert!(cuts > 30_000 && carried > 1000, "{cuts} {carried}");
}

#[test]
fn a_slice_of_an_input_keeps_its_shields_in_place() {
    let vocab = tokenwerk::spec::Vocab::numbered((0..=255).map(|byte| vec![byte])).unwrap();
    let tokenizer = Tokenizer::new(Spec::from_ranks(vocab, r"[\s\S]", vec![("<x>".into(), 256)])).unwrap();
    let (gate, mut ids) = (|_: &_, range| range != (3..6), Vec::new());
    let input = Input::shielded("abc<x><x>", &gate).slice(3..9);
    tokenizer.encoder().encode(input, &Policy::allow_all(), &mut ids).unwrap();
    assert_eq!(ids, [60, 120, 62, 256]);
}
