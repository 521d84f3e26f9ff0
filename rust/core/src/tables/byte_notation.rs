//! Two ways to write a byte as text: GPT-2's one visible character, and byte fallback's `<0x41>`.

use super::rewrite::Rewrite;
use crate::Result;

const fn is_visible(byte: u8) -> bool {
    matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF)
}

/// The bytes that do not stand for themselves. They are written as U+0100, U+0101 and so on.
const INVISIBLE: [u8; 68] = {
    let (mut bytes, mut count, mut byte) = ([0; 68], 0, 0);
    while count < bytes.len() {
        if !is_visible(byte) {
            bytes[count] = byte;
            count += 1;
        }
        byte += 1;
    }
    bytes
};

pub fn char_of(byte: u8) -> char {
    let shifted = |index| char::from_u32(0x100 + index as u32).expect("below the surrogates");
    if is_visible(byte) { byte as char } else { shifted(INVISIBLE.partition_point(|&other| other < byte)) }
}

pub fn byte_of(c: char) -> Option<u8> {
    match u8::try_from(c) {
        Ok(byte) => is_visible(byte).then_some(byte),
        Err(_) => INVISIBLE.get(c as usize - 0x100).copied(),
    }
}

pub fn to_chars(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char_of).collect()
}

/// GPT-2's character for each UTF-8 byte of `c`.
pub fn utf8_to_chars(c: char) -> impl DoubleEndedIterator<Item = char> {
    let mut bytes = [0; 4];
    let len = c.encode_utf8(&mut bytes).len();
    bytes.into_iter().take(len).map(char_of)
}

/// Replaces each UTF-8 byte of a text by GPT-2's character for it.
pub fn rewrite_as_chars(rewrite: &mut Rewrite) -> Result<()> {
    let mut chars = String::new();
    for (at, c) in rewrite.input.char_indices().filter(|(_, c)| !c.is_ascii_graphic()) {
        chars.clear();
        chars.extend(utf8_to_chars(c));
        rewrite.replace(at..at + c.len_utf8(), &chars);
    }
    Ok(())
}

/// Replaces `bytes` by those that `chars` stand for. False if one of them is not among GPT-2's 256.
pub fn from_chars(chars: &str, bytes: &mut Vec<u8>) -> bool {
    bytes.clear();
    chars.chars().all(|c| byte_of(c).map(|byte| bytes.push(byte)).is_some())
}

/// All bytes in the order of their characters, which is the order of GPT-2's first 256 IDs.
pub fn in_char_order() -> impl Iterator<Item = u8> {
    (0..=255).filter(|&byte| is_visible(byte)).chain(INVISIBLE)
}

/// The token that stands for one byte in vocabularies with byte fallback.
pub fn fallback_token(byte: u8) -> String {
    format!("<0x{byte:02X}>")
}

pub fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2)
}
