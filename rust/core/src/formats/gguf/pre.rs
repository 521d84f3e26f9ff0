//! What each name in `tokenizer.ggml.pre` stands for. A GGUF file names its way of splitting text, and llama.cpp has
//! the patterns.
//!
//! They are written here by what llama.cpp really does, which is not always what a model's own pattern says:
//!
//! - A contraction has ASCII letters only, so `'ſ` is none.
//! - It cannot tell the kinds of letters apart. `\p{Lu}` and its kin mean `\p{L}`, or else only ASCII has a case.
//! - A range of characters never holds whitespace outside ASCII.
//!
//! The patterns are those of build 9222. Names that came later follow the later source.

use super::refusal::inexact;
use crate::Result;
use crate::error::excerpt;
use crate::spec::known::{DEEPSEEK, DEEPSEEK_WITHOUT_TILDE, GPT2};
use crate::spec::{Behavior, Dialect, Pattern, PreTokenizer};

/// All that a name decides.
#[derive(Clone, Copy)]
pub struct Pre {
    pub units: Units,
    /// One after the other, these cut each piece at both ends of each match.
    patterns: &'static [&'static str],
    digits: Digits,
    /// A piece that is a token becomes that token.
    pub ignore_merges: bool,
    /// The defaults of the keys `add_bos_token` and `add_sep_token`.
    pub add_bos: bool,
    pub add_sep: bool,
}

/// What merging starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    Bytes,
    /// Characters, with a marker for each space. The text is cut only around runs of line feeds.
    Chars,
    /// As `Chars`, and such a run is looked up whole. A start token is always added.
    Gemma,
}

/// How runs of digits are cut into threes from their end. The usual look-ahead for that takes quadratic time.
#[derive(Clone, Copy, PartialEq)]
enum Digits {
    /// The patterns do all that is done.
    Uncut,
    /// The patterns see a text that ends after each run.
    Threes,
    /// Runs of ASCII digits are cut before each three, and not after the last.
    AsciiThrees,
}

macro_rules! contraction {
    () => {
        "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
    };
}
/// A word, with the one character that may stand before it.
macro_rules! word {
    ($letters:literal) => {
        concat!(r"[^\r\n\p{L}\p{N}]?", $letters)
    };
}
/// Alternatives, and then the usual three for whitespace.
macro_rules! or_whitespace {
    ($($alternative:expr),+) => {
        concat!($($alternative, "|",)+ r"\s*[\r\n]+|\s+(?!\S)|\s+")
    };
}
/// The shape of Llama 3's pattern.
macro_rules! llama3 {
    ($letters:literal, $digits:literal, $symbols:literal) => {
        or_whitespace!(contraction!(), word!($letters), $digits, $symbols)
    };
    ($digits:literal) => {
        llama3!(r"\p{L}+", $digits, r" ?[^\s\p{L}\p{N}]+[\r\n]*")
    };
}
/// The shape of GPT-4o's pattern, from its forms of a word, what may follow each, and its digits.
macro_rules! gpt4o {
    ([$($letters:literal),+], $suffix:expr, $digits:literal) => {
        or_whitespace!($(concat!(word!($letters), $suffix)),+, $digits, r" ?[^\s\p{L}\p{N}]+[\r\n/]*")
    };
}
macro_rules! suffix {
    () => {
        concat!(contraction!(), "?")
    };
}

const LLAMA3: &str = llama3!(r"\p{N}{1,3}");
const QWEN2: &str = llama3!(r"\p{N}");
const QWEN35: &str = llama3!(r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*");
const SEED_CODER: &str = llama3!(r"\p{L}+", r"\p{N}", r" ?[^\s\p{L}\p{N}]+");
const EXAONE_MOE: &str = llama3!(r"\p{L}(?:\p{M}| ?\p{L})*", r"\p{N}", r" ?[^\s\p{L}\p{N}]+[\r\n/]?");
const UFAKZEKA: &str = or_whitespace!(word!(r"\p{L}+"), r"\p{N}", r" ?[^\s\p{L}\p{N}]+[\r\n]*");
const K2_HORIZON: &str = or_whitespace!(
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)",
    word!(r"[\p{L}\p{M}\x{200C}\x{200D}]+"),
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
);
const JAIS2: &str = concat!(
    contraction!(),
    r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+",
    r"|(?:\s{512}|\s{256}|\s{128}|\s{64}|\s{32}|\s{16}|\s{8}|\s{4}|\s{1,2})(?!\S)|\s"
);

const GPT4O: &str = gpt4o!([r"[^\P{L}a-z]*[^\P{L}A-Z]+", r"[^\P{L}a-z]+[^\P{L}A-Z]*"], suffix!(), r"\p{N}{1,3}");
const TEKKEN: &str = gpt4o!([r"[^\P{L}a-z]*[^\P{L}A-Z]+", r"[^\P{L}a-z]+[^\P{L}A-Z]*"], "", r"\p{N}");
macro_rules! with_marks {
    ($suffix:expr, $digits:literal) => {
        gpt4o!(
            [r"(?:[^\P{L}a-z]|\p{M})*(?:[^\P{L}A-Z]|\p{M})+", r"(?:[^\P{L}a-z]|\p{M})+(?:[^\P{L}A-Z]|\p{M})*"],
            $suffix,
            $digits
        )
    };
}
const GPT4O_WITH_MARKS: &str = with_marks!(suffix!(), r"\p{N}{1,3}");
const TEKKEN_NUM3: &str = with_marks!("", r"\p{N}+");
const TINY_AYA: &str = gpt4o!([r"[\p{L}\p{M}]+"], suffix!(), r"\p{N}+");
const YOUTU: [&str; 2] = [
    concat!(
        r"[\x{AC00}-\x{D7A3}\x{3131}-\x{318E}]+|[！…“”‘’—：；，\x{3001}-\x{303F}\x{FE30}-\x{FE4F}]+",
        r"|[\x{3105}-\x{312F}]+|[\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]+"
    ),
    gpt4o!([r"[\p{L}\p{M}]+"], suffix!(), r"\p{N}"),
];

macro_rules! han {
    () => {
        r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2EBEF}\x{2F800}-\x{2FA1F}"
    };
}
const KIMI_K2: &str = or_whitespace!(
    concat!("[", han!(), "]+"),
    concat!(word!(r"[^\P{L}"), han!(), "]+", suffix!()),
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
);

/// U+0800 to U+9FA5 less its whitespace, and Hangul.
const DEEPSEEK_SCRIPTS: &str = concat!(
    r"[\x{800}-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}\x{2030}-\x{205E}\x{2060}-\x{2FFF}",
    r"\x{3001}-\x{9FA5}\x{AC00}-\x{D7FF}]+"
);
const DEEPSEEK_CODER: [&str; 5] = [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", DEEPSEEK_SCRIPTS, r"\p{N}"];
/// Most letters that have a case, by DeepSeek's own list.
const DEEPSEEK_LETTERS: &str = concat!(
    r"\s?[A-Za-z\x{B5}\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{1BA}\x{1BC}-\x{1BF}\x{1C4}-\x{293}\x{295}-\x{2AF}",
    r"\x{370}-\x{373}\x{376}\x{377}\x{37B}-\x{37D}\x{37F}\x{386}\x{388}-\x{38A}\x{38C}\x{38E}-\x{3A1}\x{3A3}-\x{3F5}",
    r"\x{3F7}-\x{481}\x{48A}-\x{52F}\x{531}-\x{556}\x{10A0}-\x{10C5}\x{13A0}-\x{13F5}\x{13F8}-\x{13FD}",
    r"\x{1C90}-\x{1CBA}\x{1CBD}-\x{1CBF}\x{1D00}-\x{1D2B}\x{1D6B}-\x{1D77}\x{1D79}-\x{1D9A}\x{1E00}-\x{1F15}",
    r"\x{1F18}-\x{1F1D}\x{1F20}-\x{1F45}\x{1F48}-\x{1F4D}\x{1F50}-\x{1F57}\x{1F59}\x{1F5B}\x{1F5D}\x{1F5F}-\x{1F7D}",
    r"\x{1F80}-\x{1FB4}\x{1FB6}-\x{1FBC}\x{1FBE}\x{1FC2}-\x{1FC4}\x{1FC6}-\x{1FCC}\x{1FD0}-\x{1FD3}\x{1FD6}-\x{1FDB}",
    r"\x{1FE0}-\x{1FEC}\x{1FF2}-\x{1FF4}\x{1FF6}-\x{1FFC}\x{2102}\x{2107}\x{210A}-\x{2113}\x{2115}\x{2119}-\x{211D}",
    r"\x{2124}\x{2126}\x{2128}\x{212A}-\x{212D}\x{212F}-\x{2134}\x{2139}\x{213C}-\x{213F}\x{2145}-\x{2149}\x{214E}",
    r"\x{2183}\x{2184}\x{2C00}-\x{2C7B}\x{2C7E}-\x{2CE4}\x{2CEB}-\x{2CEE}\x{2CF2}\x{2CF3}\x{A640}-\x{A66D}",
    r"\x{A680}-\x{A69B}\x{A722}-\x{A76F}\x{A771}-\x{A787}\x{A78B}-\x{A78E}\x{AB70}-\x{ABBF}\x{FB00}-\x{FB06}",
    r"\x{FB13}-\x{FB17}\x{FF21}-\x{FF3A}\x{FF41}-\x{FF5A}\x{10400}-\x{1044F}\x{104B0}-\x{104D3}\x{104D8}-\x{104FB}",
    r"\x{10C80}-\x{10CB2}\x{10CC0}-\x{10CF2}\x{118A0}-\x{118DF}\x{1E900}-\x{1E943}]+"
);
const DEEPSEEK_LLM: [&str; 6] = [
    r"[\r\n]",
    DEEPSEEK_LETTERS,
    r"\s?[!-/:-~\x{FF01}-\x{FF0F}\x{FF1A}-\x{FF5E}\x{2018}-\x{201F}\x{3001}\x{3002}]+",
    r"\s+\z",
    DEEPSEEK_SCRIPTS,
    r"\p{N}+",
];
const AFMOE: [&str; 2] = [
    concat!(
        r"[\x{E40}-\x{EFF}\x{1000}-\x{109F}\x{1100}-\x{11FF}\x{1780}-\x{17FF}\x{2F00}-\x{2FDF}\x{3040}-\x{30FF}",
        r"\x{3400}-\x{4DBF}\x{4E00}-\x{D7FF}\x{E000}-\x{FAFF}\x{FF65}-\x{FF9F}]+"
    ),
    DEEPSEEK_WITHOUT_TILDE[2],
];
const SPARK: [&str; 4] = [
    DEEPSEEK[0],
    DEEPSEEK[1],
    r"[!-/:-@\[-`\{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+",
    r"\p{N}",
];
const FLINT: [&str; 3] =
    [DEEPSEEK[0], DEEPSEEK[1], or_whitespace!(concat!(word!(r"[\p{L}\p{M}]+"), suffix!()), r" ?[\p{P}\p{S}]+[\r\n]*")];

const DEFAULT: [&str; 4] = [r"[\p{P}\$+<=>\^~|]+", GPT2, r"\p{N}+", "[0-9]{3}"];
const FALCON: [&str; 3] = [r"[\p{P}\$+<=>\^~|`]+", GPT2, "[0-9]{3}"];
const BLOOM: &str = r" ?[^()|\s.,!?…。，、।۔،]+";
const CHAMELEON: [&str; 6] =
    ["<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]| {4}| {2}", r"\p{N}", r"[\p{P}!-/:-@\[-`\{-~]", GPT2];
const ZONOS3: &str = r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)";

impl Pre {
    const fn new(patterns: &'static [&'static str]) -> Self {
        Self {
            units: Units::Bytes,
            patterns,
            digits: Digits::Uncut,
            ignore_merges: false,
            add_bos: false,
            add_sep: false,
        }
    }

    const fn whole(patterns: &'static [&'static str]) -> Self {
        Self { ignore_merges: true, ..Self::new(patterns) }
    }

    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "" | "default" => Self::new(&DEFAULT),
            "gpt-2" | "phi-2" | "jina-es" | "jina-de" | "jina-v2-es" | "jina-v2-de" | "gigachat" | "a.x-4.0"
            | "mellum" | "modern-bert" | "mpt" | "olmo" | "jais" | "trillion" | "granite-docling" | "exaone4" => {
                Self::new(&[GPT2])
            }
            "roberta-bpe" | "jina-v1-en" | "jina-v2-code" => Self { add_sep: true, ..Self::new(&[GPT2]) },
            "starcoder" | "refact" | "command-r" | "smollm" | "codeshell" | "exaone" | "minerva-7b" | "mellum2" => {
                Self::new(&[r"\p{N}", GPT2])
            }
            "falcon" => Self::new(&FALCON),
            "chameleon" => Self { add_bos: true, ..Self::new(&CHAMELEON) },

            "llama-bpe" | "llama3" | "llama-v3" | "falcon3" | "falcon-h1" | "pixtral" | "midm-2.0" | "lfm2"
            | "jina-v5-nano" => Self { add_bos: true, ..Self::whole(&[LLAMA3]) },
            "dbrx" | "smaug-bpe" | "glm4" | "chatglm-bpe" => Self::new(&[LLAMA3]),
            "glm5" => Self::whole(&[LLAMA3]),
            "minicpm5" => Self::whole(&[r"\p{N}{1,3}", LLAMA3]),
            "qwen2" | "deepseek-r1-qwen" | "kormo" | "f2llmv2" | "domyn-edge" | "stablelm2" | "megrez" | "hunyuan"
            | "solar-open" | "grok-2" | "bailingmoe" | "bailingmoe2" | "llada-moe" => Self::new(&[QWEN2]),
            "qwen35" => Self::new(&[QWEN35]),
            "laguna" => Self::new(&[r"\n+", QWEN2]),
            "seed-coder" => Self::new(&[SEED_CODER]),
            "exaone-moe" => Self::new(&[EXAONE_MOE]),
            "ufakzeka" => Self::new(&[UFAKZEKA]),
            "k2-horizon" => Self::new(&[K2_HORIZON]),
            "jais-2" => Self::new(&[JAIS2]),

            "gpt-4o" | "llama4" | "kanana2" | "minimax-m2" => Self::new(&[GPT4O]),
            "talkie" => Self::new(&[GPT4O_WITH_MARKS]),
            "inkling2" | "granite-embed-multi-97m" => Self::whole(&[GPT4O_WITH_MARKS]),
            "tekken" => Self { add_bos: true, ..Self::whole(&[TEKKEN]) },
            "tekken-num3" => Self { add_bos: true, digits: Digits::Threes, ..Self::whole(&[TEKKEN_NUM3]) },
            "tiny_aya" | "cohere2moe" => Self { digits: Digits::Threes, ..Self::new(&[TINY_AYA]) },
            "youtu" => Self::whole(&YOUTU),
            "kimi-k2" => Self::new(&[KIMI_K2]),

            "deepseek-llm" => Self::new(&DEEPSEEK_LLM),
            "deepseek-coder" => Self::new(&DEEPSEEK_CODER),
            "deepseek-v3" | "hunyuan-dense" | "joyai-llm" => Self::new(&DEEPSEEK_WITHOUT_TILDE),
            "hy_v4" => Self::new(&DEEPSEEK),
            "afmoe" => Self { digits: Digits::Threes, ..Self::new(&AFMOE) },
            "spark2_5" => Self::new(&SPARK),
            "flint" => Self::new(&FLINT),

            "bloom" | "poro-chat" | "gpt3-finnish" => Self::new(&[BLOOM]),
            "viking" => Self::new(&[BLOOM, r"\p{N}"]),
            "superbpe" => Self { digits: Digits::AsciiThrees, ..Self::new(&[r"\p{N}+"]) },
            "zonos3" => Self::new(&[ZONOS3]),

            "gemma4" | "granite-embed-multi-311m" => Self { units: Units::Gemma, ..Self::new(&[r"\n+"]) },
            "sarvam-moe" | "domyn-small" => Self { units: Units::Chars, ..Self::new(&[r"\n+"]) },
            _ => return Err(inexact(format_args!("tokenizer.ggml.pre = {}", excerpt(name)))),
        })
    }

    pub fn splits(&self) -> Vec<PreTokenizer> {
        let split = |source: &str, behavior| PreTokenizer::Split {
            pattern: Pattern::regex(source, Dialect::Oniguruma),
            behavior,
            invert: false,
        };
        let mut steps = Vec::from_iter(self.patterns.iter().map(|source| split(source, Behavior::Isolated)));
        match self.digits {
            Digits::Uncut => {}
            Digits::Threes => {
                steps.insert(0, split(r"\p{N}+", Behavior::MergedWithPrevious));
                steps.push(split(r"(?<=\p{N})(?:\p{N}{3})+\z", Behavior::Isolated));
                steps.push(split(r"\p{N}{3}", Behavior::MergedWithPrevious));
            }
            Digits::AsciiThrees => {
                steps.push(split(r"(?:[0-9]{3})+(?:[^0-9]|\z)", Behavior::MergedWithNext));
                steps.push(split("[0-9]{3}", Behavior::MergedWithNext));
            }
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::split::Family;

    #[test]
    fn the_common_names_have_a_vector_splitter() {
        for name in ["gpt-2", "llama-bpe", "dbrx", "qwen2", "qwen35", "gpt-4o", "tekken", "deepseek-v3"] {
            let splits = Pre::named(name).unwrap().splits();
            assert_eq!(Family::recognise(&splits).map(|(_, taken)| taken), Some(splits.len()), "{name}");
        }
    }
}
