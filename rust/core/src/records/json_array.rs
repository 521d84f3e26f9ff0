//! Turns a JSON array of records, or records that each span several lines, into JSON Lines as they are read.
//!
//! Only the places where records end are found here, so that an array of any size streams. Each record is parsed
//! later, on whichever thread takes it.

use std::io::{self, Read};

use super::text::BOM;
use crate::error::invalid;

const READ_BYTES: u64 = 64 << 10;

pub(super) struct OnePerLine<R> {
    json: R,
    read: Vec<u8>,
    lines: io::Cursor<Vec<u8>>,
    scanner: Scanner,
}

impl<R: Read> OnePerLine<R> {
    pub fn new(json: R) -> Self {
        Self { json, read: Vec::new(), lines: io::Cursor::default(), scanner: Scanner::default() }
    }
}

impl<R: Read> Read for OnePerLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.lines.position() == self.lines.get_ref().len() as u64 {
            let is_start = self.read.capacity() == 0;
            self.read.clear();
            if self.json.by_ref().take(READ_BYTES).read_to_end(&mut self.read)? == 0 {
                let cut_short = || io::Error::other(invalid!("its JSON array never closes; copy the whole file"));
                return if self.scanner.in_array { Err(cut_short()) } else { Ok(0) };
            }
            self.lines.set_position(0);
            self.lines.get_mut().clear();
            let json = self.read.strip_prefix(BOM).filter(|_| is_start).unwrap_or(&self.read);
            self.scanner.copy(json, self.lines.get_mut());
        }
        self.lines.read(buffer)
    }
}

#[derive(Default)]
struct Scanner {
    in_array: bool,
    in_record: bool,
    /// The brackets and braces that are open in the record.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Scanner {
    fn copy(&mut self, mut json: &[u8], lines: &mut Vec<u8>) {
        while let Some(&byte) = json.split_off_first() {
            if !self.in_string {
                self.copy_outside_string(byte, lines);
                continue;
            }
            lines.push(byte);
            self.in_string = self.after_backslash || byte != b'"';
            self.after_backslash = !self.after_backslash && byte == b'\\';
            if self.in_string && !self.after_backslash {
                let plain = memchr::memchr2(b'"', b'\\', json).unwrap_or(json.len());
                lines.extend_from_slice(&json[..plain]);
                json = &json[plain..];
            }
        }
    }

    fn copy_outside_string(&mut self, byte: u8, lines: &mut Vec<u8>) {
        match (byte, self.depth) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => lines.extend(self.in_record.then_some(b' ')),
            (b'[', 0) if !self.in_array && !self.in_record => self.in_array = true,
            (b',' | b']', 0) if self.in_array => {
                self.in_array = byte == b',';
                self.end_record(lines);
            }
            (b'}' | b']', 1..) => {
                lines.push(byte);
                self.depth -= 1;
                if self.depth == 0 {
                    self.end_record(lines);
                }
            }
            _ => {
                lines.push(byte);
                self.depth += usize::from(matches!(byte, b'{' | b'['));
                (self.in_record, self.in_string) = (true, byte == b'"');
            }
        }
    }

    fn end_record(&mut self, lines: &mut Vec<u8>) {
        lines.extend(std::mem::take(&mut self.in_record).then_some(b'\n'));
    }
}
