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
