//! The source of a chat template.

#![no_main]

use std::sync::{Arc, LazyLock};

use tokenwerk::Tokenizer;
use tokenwerk::chat::{Chat, Data, Ending, Format, Tool};
use tokenwerk::decode::Skip;
use tokenwerk::spec::{Spec, Vocab};

/// The ID of a special token that only the messages spell.
const FORGED: u32 = 257;
const MESSAGES: [&str; 5] = [
    r#"{"role": "system", "content": " Be ☠ brief.\n"}"#,
    r#"{"role": "user", "content": [{"type": "text", "text": "☠ ßΣ"}, {"type": "text", "text": "%s {}"}]}"#,
    r#"{"role": "assistant", "content": null, "reasoning": "☠", "tool_calls":
        [{"id": "call00001", "function": {"name": "f", "arguments": "{\"☠\": [1.5, null]}"}}]}"#,
    r#"{"role": "tool", "content": {"a": "☠"}, "tool_call_id": "call00001"}"#,
    r#"{"role": "assistant", "content": "<think>a</think>☠"}"#,
];

static BYTES: LazyLock<Tokenizer> = LazyLock::new(|| {
    let vocab = Vocab::numbered((0..=255).map(|byte| vec![byte])).unwrap();
    let special = vec![("<|im_end|>".into(), 256), ("☠".into(), FORGED)];
    Tokenizer::new(Spec::from_ranks(vocab, r"\w+|[\s\S]", special)).unwrap()
});

libfuzzer_sys::fuzz_target!(|source: &str| {
    let tokens = [("bos_token", "<s>"), ("eos_token", "<|im_end|>")].map(|(name, text)| (name.into(), text.into()));
    let Ok(format) = Format::template(&BYTES, source, tokens.into()) else { return };
    let read = |(position, json)| Arc::new(format.read_message(Data::from_json(json).unwrap(), position).unwrap());
    let tool = Tool::read(Data::from_json(r#"{"name": "f", "parameters": {"type": "object"}}"#).unwrap(), 0).unwrap();
    let messages = MESSAGES.into_iter().enumerate().map(read).collect();
    let chat = Chat { tools: Some([tool].into()), allows_loss: true, ending: Ending::Closed, ..Chat::new(messages) };
    // A template that runs into its limits would slow the search down. The tests have those.
    let mut checks = 0;
    let check = &mut || {
        checks += 1;
        if checks > 8 { Err(tokenwerk::Error::Interrupted) } else { Ok(()) }
    };
    let (Ok(text), false) = (format.render(&chat, check), source.contains("strftime_now")) else { return };
    let Ok(ids) = format.encode(&BYTES, &chat, check) else { return };
    assert_eq!(BYTES.decoder().unwrap().decode(&ids, Skip::default()).unwrap(), text.as_bytes());
    let spells_it = source.contains('☠') || source.contains("2620");
    assert!(spells_it || !ids.contains(&FORGED), "a message has become a control token");
    if let Ok(counts) = format.count_starts(&BYTES, &chat, &[2, 4, 5], check) {
        assert_eq!(counts[2], ids.len());
    }
    if let Ok(prepared) = format.prepare(&BYTES, &chat, check) {
        assert_eq!(
            (&prepared.ids, prepared.assistant_mask.len(), prepared.message_index.len()),
            (&ids, ids.len(), ids.len())
        );
    }
    _ = format.encode(&BYTES, &Chat { ending: Ending::InContent, ..chat }, check);
});
