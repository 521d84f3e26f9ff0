//! Writes a one-dimensional `.npy` file whose length is not known in advance.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crc32fast::Hasher;

const HEADER_BYTES: usize = 128;
const BUFFER_BYTES: usize = 256 << 10;
const WRITE_BACK_BYTES: u64 = 8 << 20;

/// A little-endian type, by NumPy's name and its size.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dtype(&'static str, u64);

pub(super) const BOOL: Dtype = Dtype("|b1", 1);
pub(super) const UINT16: Dtype = Dtype("<u2", 2);
pub(super) const UINT32: Dtype = Dtype("<u4", 4);
pub(super) const INT64: Dtype = Dtype("<i8", 8);

/// How much data the file holds, and its checksum.
#[derive(Clone, Default)]
pub(super) struct Mark {
    bytes: u64,
    crc: Hasher,
}

pub(super) struct NpyFile {
    file: File,
    dtype: Dtype,
    buffer: Vec<u8>,
    written: Mark,
}

impl NpyFile {
    pub fn create(path: &Path, dtype: Dtype) -> io::Result<Self> {
        let mut file = File::create_new(path)?;
        file.write_all(&[0; HEADER_BYTES])?;
        Ok(Self { file, dtype, buffer: Vec::new(), written: Mark::default() })
    }

    /// The number of items.
    pub fn len(&self) -> u64 {
        (self.written.bytes + self.buffer.len() as u64) / self.dtype.1
    }

    pub fn push(&mut self, number: u64) -> io::Result<()> {
        self.extend(&[number], u64::to_le_bytes)
    }

    pub fn extend_ids(&mut self, ids: &[u32]) -> io::Result<()> {
        match self.dtype {
            UINT16 => self.extend(ids, |id| (id as u16).to_le_bytes()),
            _ => self.extend(ids, u32::to_le_bytes),
        }
    }

    pub fn extend_mask(&mut self, mask: &[bool]) -> io::Result<()> {
        self.extend(mask, |is_set| [u8::from(is_set)])
    }

    fn extend<T: Copy, const N: usize>(&mut self, items: &[T], to_bytes: impl Fn(T) -> [u8; N]) -> io::Result<()> {
        debug_assert_eq!(N as u64, self.dtype.1);
        for chunk in items.chunks(BUFFER_BYTES / N) {
            let start = self.buffer.len();
            self.buffer.resize(start + N * chunk.len(), 0);
            for (place, &item) in self.buffer[start..].as_chunks_mut().0.iter_mut().zip(chunk) {
                *place = to_bytes(item);
            }
            if self.buffer.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer)?;
        self.written.crc.update(&self.buffer);
        let before = self.written.bytes;
        self.written.bytes += self.buffer.len() as u64;
        self.buffer.clear();
        if before / WRITE_BACK_BYTES != self.written.bytes / WRITE_BACK_BYTES {
            start_write_back(&self.file);
        }
        Ok(())
    }

    pub fn mark(&mut self) -> io::Result<Mark> {
        self.flush()?;
        Ok(self.written.clone())
    }

    /// Forgets all that was added since `mark`.
    pub fn rewind(&mut self, mark: Mark) -> io::Result<()> {
        let end = self.file.seek(SeekFrom::Start(HEADER_BYTES as u64 + mark.bytes))?;
        self.buffer.clear();
        self.written = mark;
        self.file.set_len(end)
    }

    /// Completes the file on disk. Returns the CRC-32 of all of it.
    pub fn finish(mut self) -> io::Result<u32> {
        self.flush()?;
        let fields = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}", self.dtype.0, self.len());
        // The magic string, version 1.0, and the length of the rest.
        let mut header =
            [b"\x93NUMPY\x01\x00", &(HEADER_BYTES as u16 - 10).to_le_bytes()[..], fields.as_bytes()].concat();
        header.resize(HEADER_BYTES - 1, b' ');
        header.push(b'\n');
        self.file.rewind()?;
        self.file.write_all(&header)?;
        self.file.sync_all()?;
        let mut crc = Hasher::new();
        crc.update(&header);
        crc.combine(&self.written.crc);
        Ok(crc.finalize())
    }
}

/// Lets the disk work while the cores do, so that the last sync has little to wait for.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn start_write_back(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call touches no memory. The last sync reports any failure to write.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_write_back(_file: &File) {}
