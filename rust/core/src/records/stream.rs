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
}

impl Stream {
    /// Opens the file, `offset` bytes into its decompressed contents.
    pub fn open(path: &Path, offset: u64) -> io::Result<Self> {
        let stored = Arc::new(AtomicU64::new(0));
        let mut file = Counted(File::open(path)?, Arc::clone(&stored));
        if !is_compressed(path) {
            // A pipe cannot seek, even to where it is.
            if offset > 0 {
                file.0.seek(SeekFrom::Start(offset))?;
            }
            return Ok(Self { bytes: Box::new(file), stored });
        }
        let file = BufReader::with_capacity(128 << 10, file);
        let mut bytes: Box<dyn Read + Send> = if has_extension(path, GZIP) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        };
        io::copy(&mut bytes.by_ref().take(offset), &mut io::sink())?;
        stored.store(0, Relaxed);
        Ok(Self { bytes, stored })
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
