//! What the targets share. An error is always a fine answer: they look for panics, hangs and disagreements.

use std::fs;
use std::sync::LazyLock;

use tokenwerk::decode::{Skip, Stream};
use tokenwerk::formats::{self, Companions, Format};
use tokenwerk::spec::Spec;
use tokenwerk::{Policy, Strategy, Tokenizer, export};

const TEXT: &str = " The abc's <s>ab  12345\r\n[X]▁é e\u{301}\u{323} ﬁ中文一中中😀\0<0x41>## </s>\n";

/// One tokenizer on both paths.
pub struct Twins {
    pub fast: Tokenizer,
    pub plain: Tokenizer,
}

/// The tokenizers that seeds.py wrote.
static SAMPLES: LazyLock<Vec<Twins>> = LazyLock::new(|| {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tokenizers")).expect("run fuzz/seeds.py first");
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| Twins::new(Spec::from_bytes(&fs::read(path).unwrap()).unwrap()).unwrap()).collect()
});

impl Twins {
    pub fn new(spec: Spec) -> Option<Self> {
        Some(Self {
            fast: Tokenizer::new(spec.clone()).ok()?,
            plain: Tokenizer::with_strategy(spec, Strategy::Plain).ok()?,
        })
    }

    pub fn sample(number: u8) -> &'static Self {
        &SAMPLES[usize::from(number) % SAMPLES.len()]
    }

    /// Checks that both paths, counting and offsets agree, and gives the IDs.
    pub fn encode(&self, text: &str, policy: &Policy) -> Option<Vec<u32>> {
        let (ids, expected) = (self.fast.encode(text, policy), self.plain.encode(text, policy));
        let (ids, expected) = (ids.ok()?, expected.ok()?);
        assert_eq!(ids, expected, "the paths differ on {text:?}");
        let (mut encoder, mut located) = (self.fast.encoder(), tokenwerk::Located::default());
        assert_eq!(encoder.count(text, policy), Ok(ids.len()), "the count differs on {text:?}");
        encoder.locate(text, policy, &mut located).ok()?;
        assert_eq!(located.ids, ids, "the tokens differ on {text:?}");
        assert!(located.offsets.iter().all(|&[start, end]| text.get(start..end).is_some()), "bad offsets in {text:?}");
        Some(ids)
    }

    /// Checks that a stream's pieces join to the decoded text.
    pub fn decode(&self, ids: &[u32], skip: Skip) -> Option<()> {
        let decoder = self.fast.decoder().ok()?;
        let whole = decoder.decode(ids, skip).ok()?;
        let mut stream = Stream::new(decoder, skip);
        let pieces: String = ids.iter().map(|&id| stream.push(decoder, id).ok()).collect::<Option<_>>()?;
        assert_eq!(pieces + &stream.finish(decoder).ok()?, String::from_utf8_lossy(&whole), "for {ids:?}");
        Some(())
    }
}

/// Compiles the spec, and then encodes, decodes and saves with it.
pub fn exercise(spec: Spec) {
    let own_text: String = spec.vocab.iter().take(400).map(|(_, token)| String::from_utf8_lossy(token)).collect();
    let added = spec.added.iter().take(20).map(|token| token.content.as_str());
    let own_text = String::from_iter(added.chain([&own_text[..own_text.floor_char_boundary(1000)]]));
    let Some(twins) = Twins::new(spec) else { return };
    for (text, policy) in [(TEXT, Policy::default()), (TEXT, Policy::allow_all()), (&own_text, Policy::allow_all())] {
        twins.decode(&twins.encode(text, &policy).unwrap_or_default(), Skip::default());
    }
    let _ = (export::to_tokenizer_json(twins.fast.spec(), None), export::to_rank_file(twins.fast.spec()));
}

/// Exercises the file if it is of this format, which keeps each target on its own parser.
pub fn exercise_file(format: Format, file: &[u8], companions: Companions, pattern: Option<&str>) {
    if Format::of(file) == Ok(format)
        && let Ok((spec, _)) = formats::read(file, &companions, pattern, Vec::new())
    {
        exercise(spec);
    }
}

/// The files in an input, which has a NUL after each. Those that it lacks are `None`.
pub fn files<const N: usize>(input: &[u8]) -> [Option<&[u8]>; N] {
    let mut files = input.split(|&byte| byte == 0);
    std::array::from_fn(|_| files.next().filter(|file| !file.is_empty()))
}
