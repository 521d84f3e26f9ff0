//! The fast merger against a naive one, on weights that no test could reach by repeating text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::Error;
use crate::spec::Model;

fn train(options: &Options, texts: &[&str]) -> Spec {
    let mut trainer = Trainer::new(options.clone()).unwrap();
    trainer.add_texts(&texts.iter().map(|&text| text.into()).collect::<Vec<_>>(), |_| Ok(())).unwrap();
    trainer.finish(|_| Ok(())).unwrap().spec
}

fn naive_tokens(words: &[(String, usize)], options: &Options) -> Vec<Vec<u8>> {
    let mut tokens: Vec<_> = (0..=255).map(|byte| vec![byte]).collect();
    let mut words: Vec<(Vec<usize>, _)> =
        words.iter().map(|(word, count)| (word.bytes().map(usize::from).collect(), count)).collect();
    while Some(tokens.len()) < options.vocab_size {
        let mut counts = BTreeMap::<_, usize>::new();
        for (word, &count) in words.iter().map(|(word, count)| (word, *count)) {
            word.windows(2).for_each(|pair| *counts.entry([pair[0], pair[1]]).or_default() += count);
        }
        counts.retain(|&[left, right], &mut count| {
            count as u64 >= options.min_frequency && tokens[left].len() + tokens[right].len() <= options.longest_token()
        });
        let Some((pair, _)) = counts.into_iter().max_by_key(|&(pair, count)| (count, Reverse(pair))) else { break };
        for (word, _) in &mut words {
            while let Some(at) = word.windows(2).position(|here| here == pair) {
                word.splice(at..at + 2, [tokens.len()]);
            }
        }
        tokens.push([&tokens[pair[0]][..], &tokens[pair[1]]].concat());
    }
    tokens
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..Default::default() })]

    /// A few very frequent words make the merger guess its floor too high, and so index the pairs again.
    #[test]
    fn merges_are_those_of_the_naive_trainer(
        words in prop::collection::vec(("[ab]{1,20}|[a-cé]{1,9}", prop_oneof![9 => 1..4_usize, 1 => 1..3000_usize]), 1..12),
        merges in 0..40_usize,
        min_frequency in 0..4_u64,
        max_token_length in prop::option::of(1..9_usize),
    ) {
        let options = Options { min_frequency, max_token_length, ..Options::new(Kind::Bpe, 256 + merges) };
        let texts: Vec<_> = words.iter().flat_map(|(word, count)| vec![word.as_str(); *count]).collect();
        let spec = train(&options, &texts);
        let tokens: Vec<_> = spec.vocab.iter().map(|(_, token)| token.to_vec()).collect();
        prop_assert_eq!(&tokens[256..], &naive_tokens(&words, &options)[256..]);
    }
}

#[test]
fn unigram_scores_are_the_logarithms_of_a_distribution() {
    let text = "the cat sat on the mat, and the other cats sat on other mats. ".repeat(50);
    let options = Options::new(Kind::Unigram, 285);
    let Model::Unigram(model) = train(&options, &[&text]).model else { panic!("another model") };
    let total: f64 = model.scores[options.fixed_entries()..].iter().map(|score| score.exp()).sum();
    assert!(model.scores.len() == 285 && (total - 1.0).abs() < 1e-3, "{total}");
}

#[test]
fn an_error_from_any_report_ends_training() {
    for kind in [Kind::Bpe, Kind::SentencePieceBpe, Kind::Unigram, Kind::WordPiece] {
        let run = |mut reports_left: usize| {
            let mut report = |_| reports_left.checked_sub(1).map(|left| reports_left = left).ok_or(Error::Interrupted);
            let mut trainer = Trainer::new(Options::new(kind, 270))?;
            trainer.add_texts(&["lernen lernt gelernt".into()], &mut report)?;
            trainer.finish(&mut report).map(|_| reports_left)
        };
        let reports = 1000 - run(1000).unwrap();
        assert!(reports > 5 && (0..reports).all(|reports| run(reports) == Err(Error::Interrupted)));
    }
}
