//! The list of tokens, with the type that llama.cpp ends up giving each.

use foldhash::{HashMap, HashMapExt};

use super::header::Header;
use crate::error::{excerpt, invalid};
use crate::spec::{Vocab, VocabBuilder};
use crate::{Result, memory};

/// The types of `tokenizer.ggml.token_type`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Normal,
    Unknown,
    Control,
    UserDefined,
    Unused,
    Byte,
    Undefined,
}

pub struct Token<'a> {
    pub id: u32,
    pub text: &'a str,
    /// The type that the file states. It decides what the model does with the token.
    pub kind: Kind,
    /// Whether and when its text is cut out before the model sees it.
    pub cut: Cut,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Never,
    /// Only where special tokens are parsed.
    IfAllowed,
    Always,
}

/// These end a reply, so they are control tokens whatever the file says.
const ENDINGS: [&str; 21] = [
    "<|eot_id|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|tool_response>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<eos>",
    "</s>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "<｜end▁of▁sentence｜>",
];

/// For each part in filling in the middle: the keys that may give its ID, and failing those, its usual tokens.
const INFILL: [(&[&str], &[&str]); 6] = [
    (
        &["fim_pre", "prefix"],
        &[
            "<|fim_prefix|>",
            "<fim-prefix>",
            "<fim_prefix>",
            "<｜fim▁begin｜>",
            "<PRE>",
            "▁<PRE>",
            "<|code_prefix|>",
            "<|prefix|>",
        ],
    ),
    (
        &["fim_suf", "suffix"],
        &[
            "<|fim_suffix|>",
            "<fim-suffix>",
            "<fim_suffix>",
            "<｜fim▁hole｜>",
            "<SUF>",
            "▁<SUF>",
            "<|code_suffix|>",
            "<|suffix|>",
        ],
    ),
    (
        &["fim_mid", "middle"],
        &[
            "<|fim_middle|>",
            "<fim-middle>",
            "<fim_middle>",
            "<｜fim▁end｜>",
            "<MID>",
            "▁<MID>",
            "<|code_middle|>",
            "<|middle|>",
        ],
    ),
    (&["fim_pad"], &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"]),
    (&["fim_rep"], &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"]),
    (&["fim_sep"], &["<|file_sep|>"]),
];

/// The marks inside a reply of gpt-oss, which llama.cpp finds in any text. Here they are special, since a user's
/// text could otherwise forge a turn.
const HARMONY: [&str; 4] = ["<|start|>", "<|channel|>", "<|constrain|>", "<|message|>"];

pub struct Tokens<'a> {
    /// In the order of their IDs.
    pub all: Vec<Token<'a>>,
    ids: HashMap<&'a str, u32>,
}

/// The name that each empty token gets, by its ID.
pub fn names_for_empty(texts: &[&str]) -> Vec<String> {
    texts.iter().enumerate().filter(|(_, text)| text.is_empty()).map(|(id, _)| format!("[EMPTY_{id}]")).collect()
}

/// The first `count` of `values`, which must be enough for each token to have one.
pub fn one_each<T>(key: &str, count: usize, values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    match values.len() {
        found if found < count => {
            Err(invalid!("{key} has {found} entries for {count} tokens; convert the model again"))
        }
        _ => memory::collect(values.take(count)),
    }
}

impl<'a> Tokens<'a> {
    /// `for_empty` is from [`names_for_empty`].
    pub fn new(header: &Header, texts: &[&'a str], for_empty: &'a [String]) -> Result<Self> {
        const TYPES: &str = "tokenizer.ggml.token_type";
        let types = header.integers(TYPES)?.map(|types| one_each(TYPES, texts.len(), types)).transpose()?;
        memory::expect(80 * texts.len())?;
        let mut tokens = Self { all: Vec::with_capacity(texts.len()), ids: HashMap::with_capacity(texts.len()) };
        let mut for_empty = for_empty.iter();
        for (id, &text) in (0..).zip(texts) {
            let text = if text.is_empty() { for_empty.next().map_or(text, String::as_str) } else { text };
            let (kind, cut) = match types.as_ref().map_or(1, |types| types[id as usize]) {
                1 => (Kind::Normal, Cut::Never),
                2 => (Kind::Unknown, Cut::IfAllowed),
                3 => (Kind::Control, Cut::IfAllowed),
                4 => (Kind::UserDefined, Cut::Always),
                5 => (Kind::Unused, Cut::Never),
                6 => (Kind::Byte, Cut::Never),
                _ => (Kind::Undefined, Cut::Never),
            };
            if let Some(first) = tokens.ids.insert(text, id) {
                let text = excerpt(text);
                return Err(invalid!("the tokens {first} and {id} are both {text}; convert the model again"));
            }
            tokens.all.push(Token { id, text, kind, cut });
        }
        tokens.retype_by_name(header)?;
        Ok(tokens)
    }

    pub fn find(&self, text: &str) -> Option<&Token<'a>> {
        self.ids.get(text).map(|&id| &self.all[id as usize])
    }

    /// The token whose ID is under `tokenizer.ggml.{role}_token_id`. An ID that is out of range counts as none.
    pub fn stated(&self, header: &Header, role: &str) -> Result<Option<&Token<'a>>> {
        let id = header.integer(&format!("tokenizer.ggml.{role}_token_id"))?;
        Ok(id.and_then(|id| self.all.get(usize::try_from(id).ok()?)))
    }

    /// The score of each token. Without the key, all are 0.
    pub fn scores(&self, header: &Header) -> Result<Vec<f32>> {
        const SCORES: &str = "tokenizer.ggml.scores";
        let count = self.all.len();
        header.floats(SCORES)?.map_or_else(|| Ok(vec![0.0; count]), |scores| one_each(SCORES, count, scores))
    }

    /// A vocabulary of the tokens' own texts.
    pub fn vocab(&self, is_hidden: impl Fn(&Token) -> bool) -> Result<Vocab> {
        let mut vocab = VocabBuilder::default();
        for token in &self.all {
            vocab.push(token.id, token.text.as_bytes())?;
            if is_hidden(token) {
                vocab.hide(token.id);
            }
        }
        vocab.build()
    }

    fn change(&mut self, text: &str, change: impl FnOnce(&mut Token)) {
        if let Some(&id) = self.ids.get(text) {
            change(&mut self.all[id as usize]);
        }
    }

    /// llama.cpp does not trust a file with the types of the tokens that it knows by name.
    fn retype_by_name(&mut self, header: &Header) -> Result<()> {
        let mut controls = ENDINGS.to_vec();
        if header.text("tokenizer.ggml.pre")? == Some("flint") {
            controls.extend(["<|user|>", "<|observation|>"]);
        }
        for (roles, usual) in INFILL {
            let stated = roles.iter().map(|role| self.stated(header, role)).collect::<Result<Vec<_>>>()?;
            if stated.iter().all(Option::is_none) {
                // Of several, llama.cpp takes the first in a hash table, whose order depends on how it was built.
                let found = usual.iter().filter_map(|&text| Some((self.find(text)?, text)));
                let first = found.min_by_key(|(token, _)| (token.cut != Cut::IfAllowed, token.id));
                controls.extend(first.map(|(_, text)| text));
            }
        }
        controls.into_iter().for_each(|text| self.change(text, |token| token.cut = Cut::IfAllowed));

        let has = |text| self.ids.contains_key(text);
        // In these formats `<|end|>` ends a message, and not the reply.
        let ends_messages = (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"));
        // In Gemma 4, `</s>` is a tag of HTML.
        let is_gemma = has("<|tool_response>");
        for text in HARMONY.into_iter().chain(ends_messages.then_some("<|end|>")) {
            self.change(text, |token| (token.kind, token.cut) = (Kind::UserDefined, Cut::IfAllowed));
        }
        if is_gemma {
            self.change("</s>", |token| (token.kind, token.cut) = (Kind::Normal, Cut::Never));
        }
        Ok(())
    }
}
