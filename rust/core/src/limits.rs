//! Limits on input. docs/limits.md lists them for users.

/// The size of one vocabulary file. The largest published ones are about 35 MB.
pub const FILE_BYTES: usize = 256 << 20;
/// Keys in the header of a GGUF file. The header as a whole counts as a vocabulary file.
pub const GGUF_KEYS: usize = 1 << 16;
/// Entries in a vocabulary, and merges in a merge list.
pub const VOCAB_ENTRIES: usize = 4_000_000;
/// The size of one token.
pub const TOKEN_BYTES: usize = 16 << 10;
/// The size of an added token, or of one of Unigram or WordPiece. Matching can take this many steps at each byte.
pub const MATCHED_BYTES: usize = 1 << 10;
/// The size of a subword prefix or suffix of BPE, which goes with each character.
pub const AFFIX_BYTES: usize = 16;
/// The size of all added tokens together.
pub const ADDED_BYTES: usize = 4 << 20;
/// Normalizers, pre-tokenizers or decoders in one pipeline.
pub const STAGES: usize = 64;
/// The size of a regular expression.
pub const PATTERN_BYTES: usize = 64 << 10;
/// Backtracking steps in one search of a custom pattern.
pub const BACKTRACK_STEPS: usize = 10_000_000;
/// A stretch of text that must be held at once, because it cannot be cut without changing its tokens.
pub const UNBROKEN_BYTES: usize = 1 << 30;
/// How many times longer a pipeline may make a text. NFKC and a space marker need up to 13.
pub const GROWTH: usize = 64;
/// The size of a chat: its characters, plus [`CHAT_VALUE_SIZE`] for each string, number, list and dict.
pub const CHAT_SIZE: usize = 64_000_000;
/// What each value adds to the size of a chat.
pub const CHAT_VALUE_SIZE: usize = 32;
/// How deep the values of a message, a tool or a variable may be nested.
pub const CHAT_DEPTH: usize = 64;

/// Limits on a chat template. A pair is a fixed amount, and more for each unit of the chat's size.
pub mod template {
    /// The bytes of the output, and of any one value.
    pub const TEXT: (usize, usize) = (4_000_000, 8);
    /// Steps, each of which takes some nanoseconds.
    pub const STEPS: (usize, usize) = (20_000_000, 160);
    /// The bytes of all values that are held at once.
    pub const MEMORY: (usize, usize) = (64_000_000, 128);
    /// The characters of the source. One of the longest published templates, Gemma 4's, has about 20,000.
    pub const SOURCE: usize = 200_000;
    /// The nodes of its syntax tree.
    pub const NODES: usize = 20_000;
    /// The names, literals and signs in one tag.
    pub const TAG_TOKENS: usize = 4_000;
    /// The depth of the syntax tree, and of a value.
    pub const NESTING: usize = 100;
    /// Calls of macros within one another, and loops whose conditions look ahead in one another.
    pub const CALLS: usize = 256;
    /// The items of a `range`, as in Jinja's sandbox.
    pub const RANGE: usize = 100_000;
    /// The characters of a name, of a set to strip, or of a date format.
    pub const PATTERN: usize = 256;
    /// The arguments of one call that are unpacked with `*` or `**`.
    pub const UNPACKED: usize = 100;
}
