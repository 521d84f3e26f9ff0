//! A file's bytes after decompression.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::bufread::MultiGzDecoder;

const GZIP: &[&str] = &["gz", "gzip"];
const ZSTD: &[&str] = &["zst", "zstd"];
/// zstd may look back 128 MiB, which covers every level and `--long` without a number.
const ZSTD_WINDOW_LOG: u32 = 27;
const CATCH_UP_BYTES: u64 = 1 << 20;

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

/// Whether the name says gzip or zstd.
pub fn is_compressed(path: &Path) -> bool {
    has_extension(path, GZIP) || has_extension(path, ZSTD)
}

pub(super) struct Stream {
    bytes: Box<dyn Read + Send>,
    stored: Arc<AtomicU64>,
    /// What must still be decompressed and thrown away, to reach the place that was asked for.
    behind: u64,
}

impl Stream {
    /// Opens the file, to be read from `offset` in its decompressed contents once it has caught up.
    pub fn open(path: &Path, offset: u64) -> io::Result<Self> {
        let stored = Arc::new(AtomicU64::new(0));
        let mut file = Counted(File::open(path)?, Arc::clone(&stored));
        if !is_compressed(path) {
            // A pipe cannot seek, even to where it is.
            if offset > 0 {
                file.0.seek(SeekFrom::Start(offset))?;
            }
            return Ok(Self { bytes: Box::new(file), stored, behind: 0 });
        }
        let file = BufReader::with_capacity(128 << 10, file);
        let bytes: Box<dyn Read + Send> = if has_extension(path, GZIP) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        };
        Ok(Self { bytes, stored, behind: offset })
    }

    /// Takes a step toward the offset that the stream was opened at. Returns whether it is there.
    pub fn catch_up(&mut self) -> io::Result<bool> {
        if self.behind > 0 {
            let step = self.behind.min(CATCH_UP_BYTES);
            io::copy(&mut self.bytes.by_ref().take(step), &mut io::sink())?;
            self.behind -= step;
            self.stored.store(0, Relaxed);
        }
        Ok(self.behind == 0)
    }

    /// Appends `wanted` bytes, or fewer at the end of the file. Returns how many bytes that took on disk.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<u64> {
        buffer.try_reserve(wanted)?;
        self.bytes.by_ref().take(wanted as u64).read_to_end(buffer)?;
        Ok(self.stored.swap(0, Relaxed))
    }
}

struct Counted(File, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len as u64, Relaxed))
    }
}
