//! The words in which the table describes a class.

use crate::formats::usage::Side;

/// One row of the table. Lists of names are written as one string, with spaces between them.
pub struct Class {
    /// The classes that behave so, less the ending "Tokenizer" or "TokenizerFast".
    pub names: &'static str,
    /// The model types that imply this class where none is named.
    pub model_types: &'static str,
    /// The model types that get this class even where another is named, since their folders often name a wrong one.
    pub overrules: &'static str,
    pub pipeline: Pipeline,
    /// Whether the class loads only with a tokenizer.json.
    pub needs_tokenizer_json: bool,
    /// The settings that change the pipeline. The class passes over all others, and so do we.
    pub honours: &'static str,
    /// The settings that would change the IDs in ways that we do not follow.
    pub refuses: &'static str,
    /// The token of each role that the settings do not mention, as in "eos=</s>".
    pub roles: &'static str,
    /// Whether the mask token takes in the space before it, unless the files give its flags.
    pub mask_takes_space: bool,
    /// Whether special tokens lose the flags that the files give them.
    pub resets_flags: bool,
    pub extra: Extra,
    /// The frames of one text and of a pair: roles, `A` and `B`, each with its type ID unless that is 0.
    /// With `None`, the settings `add_bos_token` and `add_eos_token` decide.
    pub frame: Option<[&'static str; 2]>,
    pub padding_side: Side,
    /// Whether the model takes `token_type_ids`.
    pub takes_type_ids: bool,
}

/// What the class builds around a vocabulary.
#[derive(Clone, Copy, PartialEq)]
pub enum Pipeline {
    /// Nothing: the tokenizer.json or the .model stands as it is.
    Own,
    /// BERT's, from a vocab.txt.
    WordPiece,
    /// From a vocab.json, split by GPT-2's pattern unless there is another.
    ByteLevel { nfc: bool, pattern: Option<&'static str> },
    /// CLIP's, from a vocab.json whose tokens mark the ends of words.
    WordEnds,
    /// From a .model, which is split at whitespace first.
    Unigram {
        /// Whether quotes are made plain and accents are stripped, as for ALBERT and XLNet.
        cleans: bool,
        lowercase: bool,
        renumbering: Renumbering,
    },
    /// DeBERTa's, from a Unigram .model that keeps its whitespace.
    UnigramWithSpaces,
    /// From a BPE .model, which takes the text whole.
    Pieces { prefix_space: bool },
}

/// How a class moves the IDs of a .model. A word that is the name of a role, such as "pad", stands for its token.
#[derive(Clone, Copy, PartialEq)]
pub struct Renumbering {
    /// The tokens that come first.
    pub before: &'static str,
    /// How many of the model's first pieces they replace.
    pub replaced: usize,
    /// The tokens that follow the last piece.
    pub after: &'static str,
}

/// The special tokens without a role that a class has if the settings list none.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    /// These, if the folder has a tokenizer.json. A .model has its control pieces in their place.
    Tokens(&'static str),
    /// T5's `<extra_id_0>` and so on, as many as the setting `extra_ids` says. A .model gets them in falling order.
    Sentinels,
}

/// Whether a list of names has this one.
pub fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

impl Class {
    /// The usual token for a role such as "eos_token".
    pub fn usual(&self, role: &str) -> Option<&'static str> {
        self.usual_roles().find(|(own, _)| own == role).map(|(_, token)| token)
    }

    pub fn usual_roles(&self) -> impl Iterator<Item = (String, &'static str)> {
        let pairs = self.roles.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(role, token)| (format!("{role}_token"), token))
    }

    /// What messages call the class.
    pub fn name(&self) -> String {
        self.names.split_whitespace().next().map_or("TokenizersBackend".into(), |name| format!("{name}Tokenizer"))
    }
}
