//! tiktoken's vocabularies: the rank file, whose lines hold a token in base64 and its rank, and GPT-2's merge list.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::file;
use crate::Result;
use crate::error::{excerpt, invalid};
use crate::spec::{Vocab, VocabBuilder};
use crate::tables::byte_notation;

/// The vocabulary in a rank file. Each token's rank is its ID.
pub fn read(rank_file: &[u8]) -> Result<Vocab> {
    crate::memory::expect(3 * rank_file.len())?;
    let mut builder = VocabBuilder::default();
    for_each(rank_file, |token, rank| builder.push(rank, token))?;
    builder.build()
}

/// Calls `each` with every token and its rank, in the file's order.
pub fn for_each(rank_file: &[u8], mut each: impl FnMut(&[u8], u32) -> Result<()>) -> Result<()> {
    let content = file::content(rank_file)?;
    let (mut rest, mut token) = (content.trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        let Some((rank, after)) = entry(rest, &mut token) else {
            let number = 1 + memchr::memchr_iter(b'\n', &content[..content.len() - rest.len()]).count();
            let line = excerpt(&rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]);
            return Err(invalid!("line {number} is not a token in base64 and a rank below 2^32: {line}"));
        };
        each(&token, rank)?;
        rest = after.trim_ascii_start();
    }
    Ok(())
}

const NOT_BASE64: u8 = 0xFF;
const SEXTETS: [u8; 256] = {
    let digits = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut sextets, mut value) = ([NOT_BASE64; 256], 0);
    while value < digits.len() {
        sextets[digits[value] as usize] = value as u8;
        value += 1;
    }
    sextets
};

/// Reads one line into `token`, and gives the rank and what follows the line.
///
/// Decoding while looking for the token's end is what makes loading fast: most tokens are too short for a library
/// call to pay for itself.
#[inline]
pub(super) fn entry<'a>(line: &'a [u8], token: &mut Vec<u8>) -> Option<(u32, &'a [u8])> {
    token.clear();
    let mut rest = line;
    while let Some((&quad, after)) = rest.split_first_chunk::<4>() {
        let [a, b, c, d] = quad.map(|digit| SEXTETS[usize::from(digit)]);
        let len = match quad {
            _ if a | b | c | d != NOT_BASE64 => 3,
            [.., b'='] if a | b | c != NOT_BASE64 => 2,
            [.., b'=', b'='] if a | b != NOT_BASE64 => 1,
            _ => break,
        };
        token.extend_from_slice(&[a << 2 | b >> 4, b << 4 | (c & 63) >> 2, c << 6 | d & 63]);
        rest = after;
        if len < 3 {
            token.truncate(token.len() + len - 3);
            break;
        }
    }
    if token.is_empty() {
        // Whisper's file writes an empty token this way.
        rest = rest.strip_prefix(b"=")?;
    }
    let digits = Some(skip_blanks(rest)).filter(|digits| digits.len() < rest.len())?;
    let (mut rank, mut rest) = (0u32, digits);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        rank = rank.checked_mul(10)?.checked_add(u32::from(digit - b'0'))?;
        rest = after;
    }
    let after = skip_blanks(rest);
    (rest.len() < digits.len() && matches!(after, [] | [b'\n' | b'\r', ..])).then_some((rank, after))
}

#[inline]
fn skip_blanks(mut bytes: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', after @ ..] = bytes {
        bytes = after;
    }
    bytes
}

/// GPT-2's ranks: the 256 bytes in the order of their characters, then one token for each merge.
pub fn from_gpt2_merges(merges: &[u8]) -> Result<Vocab> {
    let mut builder = VocabBuilder::default();
    (0..).zip(byte_notation::in_char_order()).try_for_each(|(rank, byte)| builder.push(rank, &[byte]))?;
    let (mut token, mut tail) = (Vec::new(), Vec::new());
    for (rank, merge) in (256..).zip(file::merge_lines(file::text(merges)?)) {
        let (left, right) = merge?;
        if !byte_notation::from_chars(left, &mut token) || !byte_notation::from_chars(right, &mut tail) {
            return Err(invalid!("the merge of {} and {} does not spell bytes", excerpt(left), excerpt(right)));
        }
        token.append(&mut tail);
        builder.push(rank, &token)?;
    }
    builder.build()
}

/// The rank file of these tokens.
pub fn write<'a>(tokens: impl IntoIterator<Item = (u32, &'a [u8])>) -> Vec<u8> {
    let mut file = Vec::new();
    for (rank, token) in tokens {
        let encoded = if token.is_empty() { "=".to_owned() } else { BASE64_STANDARD.encode(token) };
        writeln!(file, "{encoded} {rank}").expect("writing to memory cannot fail");
    }
    file
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn entries(file: &[u8]) -> Result<Vec<(u32, Vec<u8>)>> {
        Ok(read(file)?.iter().map(|(rank, token)| (rank, token.to_vec())).collect())
    }

    proptest! {
        #[test]
        fn reading_undoes_the_base64_library(tokens in prop::collection::btree_map(any::<u32>(), any::<Vec<u8>>(), 1..9)) {
            let file = write(tokens.iter().map(|(&rank, token)| (rank, &token[..])));
            prop_assert_eq!(entries(&file).unwrap(), Vec::from_iter(tokens));
        }
    }

    #[test]
    fn line_ends_blanks_and_a_byte_order_mark_change_nothing() {
        let clean = entries(b"eA== 0\neQ== 1\neHk= 2\n").unwrap();
        assert_eq!(entries(b"\xEF\xBB\xBFeA== 0\r\n\r\n eQ==\t1 \reHk=  2").unwrap(), clean);
    }

    #[test]
    fn a_bad_line_is_named() {
        for line in ["eQ==", "eQ== ", "eQ==1", "eQ= 1", "eQ== -1", "eQ== 4294967296", "eQ== 1 2", "e!== 1", "1"] {
            let error = entries(format!("eA== 0\n{line}\n").as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("line 2 is not") && error.contains(line), "{error}");
        }
    }
}
