//! A file's bytes after decompression.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::compression::Compression;
use super::json_array::OnePerLine;
use crate::error::invalid;
use crate::{Error, IoError, Result};

const CATCH_UP_BYTES: u64 = 1 << 20;

/// The contents of a file, decompressed if its name says that it is compressed.
pub struct Contents {
    bytes: Box<dyn Read + Send>,
    compression: Option<Compression>,
    /// The bytes that were read from the disk and have not been reported yet.
    stored: Arc<AtomicU64>,
    /// What must still be read and thrown away, to reach the place that was asked for.
    behind: u64,
}

impl Contents {
    /// Opens the file, to be read from `offset` in its decompressed contents.
    pub fn open(path: &Path, offset: u64) -> Result<Self> {
        let compression = Compression::of(path);
        let opened = File::open(path).and_then(|mut file| {
            // A pipe cannot seek, even to where it is.
            if compression.is_none() && offset > 0 {
                file.seek(SeekFrom::Start(offset))?;
            }
            let mut contents = Self::given(Box::new(file), 0);
            if let Some(compression) = compression {
                (contents.bytes, contents.behind) = (compression.decoder(contents.bytes)?, offset);
            }
            Ok(Self { compression, ..contents })
        });
        opened.map_err(|error| failure(error, None))
    }

    /// Contents that the caller has opened, to be read from `offset`.
    pub(super) fn given(bytes: Box<dyn Read + Send>, offset: u64) -> Self {
        let stored = Arc::new(AtomicU64::new(0));
        Self { bytes: Box::new(Counted(bytes, Arc::clone(&stored))), compression: None, stored, behind: offset }
    }

    /// These contents, which are JSON and were opened at their start, as JSON Lines from `offset` on.
    pub(super) fn into_json_lines(self, offset: u64) -> Self {
        Self { bytes: Box::new(OnePerLine::new(self.bytes)), behind: offset, ..self }
    }

    /// Takes a step toward the offset that was asked for. Returns whether it is reached.
    pub(super) fn catch_up(&mut self) -> Result<bool> {
        if self.behind > 0 {
            let step = self.behind.min(CATCH_UP_BYTES);
            io::copy(&mut self.bytes.by_ref().take(step), &mut io::sink())
                .map_err(|error| failure(error, self.compression))?;
            self.behind -= step;
            self.stored.store(0, Relaxed);
        }
        Ok(self.behind == 0)
    }

    /// Appends `wanted` bytes, or fewer at the end of the file. Returns how many bytes that took on disk.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<u64> {
        while !self.catch_up()? {}
        buffer.try_reserve(wanted).map_err(|_| Error::OutOfMemory)?;
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(buffer);
        read.map_err(|error| failure(error, self.compression))?;
        Ok(self.stored.swap(0, Relaxed))
    }
}

fn failure(error: io::Error, compression: Option<Compression>) -> Error {
    match (error.downcast::<Error>(), compression) {
        (Ok(own), _) => own,
        (Err(error), _) if error.kind() == io::ErrorKind::OutOfMemory => Error::OutOfMemory,
        (Err(error), Some(compression)) if error.raw_os_error().is_none() => {
            invalid!("{error}, so {}; copy or compress it again", compression.causes_of_failure())
        }
        (Err(error), _) => Error::Io(IoError(error.into())),
    }
}

struct Counted(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len as u64, Relaxed))
    }
}
