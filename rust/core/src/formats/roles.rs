//! The one table of the roles that tokens have by their text, for tokenizers that are loaded or trained.

/// Each role under transformers' name for it, and the tokens that published models use for it.
const USUAL_TOKENS: [(&str, &[&str]); 7] = [
    ("bos_token", &["<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "[BOS]", "<｜begin▁of▁sentence｜>"]),
    (
        "eos_token",
        &[
            "</s>",
            "<eos>",
            "<|end_of_text|>",
            "<|endoftext|>",
            "[EOS]",
            "<｜end▁of▁sentence｜>",
            // These end a turn. A model that is tuned for chat often ends with one, and its base model with another.
            "<|im_end|>",
            "<|eot_id|>",
            "<|eom_id|>",
            "<|eot|>",
            "<|EOT|>",
            "<|end|>",
            "<|return|>",
            "<end_of_turn>",
            "<|end_of_turn|>",
            "<|endofturn|>",
            "[|endofturn|]",
            "<|END_OF_TURN_TOKEN|>",
            "<end_of_utterance>",
            "<turn|>",
        ],
    ),
    ("pad_token", &["<pad>", "<|pad|>", "[PAD]"]),
    ("unk_token", &["<unk>", "[UNK]"]),
    ("cls_token", &["[CLS]"]),
    ("sep_token", &["[SEP]"]),
    ("mask_token", &["<mask>", "[MASK]"]),
];

/// Each role, with those of its usual tokens that a tokenizer `has`. Only a sole candidate may take a role.
pub fn role_candidates(has: impl Fn(&str) -> bool) -> [(&'static str, Vec<&'static str>); 7] {
    USUAL_TOKENS.map(|(role, usual)| (role, usual.iter().copied().filter(|token| has(token)).collect()))
}
