//! gzip, zstd, xz and bzip2, each known by the ending of a file's name.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;

/// zstd and xz may look back 128 MiB, which covers every level of both, and zstd's `--long` without a number.
const WINDOW_LOG: u32 = 27;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            "xz" => Some(Self::Xz),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// Each decoder goes on through files that were joined end to end.
    pub fn decoder(self, stored: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        let stored = BufReader::with_capacity(128 << 10, stored);
        Ok(match self {
            Self::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(stored)))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                decoder.window_log_max(WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Xz => {
                use liblzma::stream::{CONCATENATED, Stream};
                // The decoder's own state counts against its limit too.
                let state = Stream::new_stream_decoder((1 << WINDOW_LOG) + (1 << 20), CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(stored, state))
            }
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
        })
    }

    /// What may have gone wrong when the decoder fails.
    pub fn causes_of_failure(self) -> &'static str {
        match self {
            Self::Gzip => "it is not a whole gzip file",
            Self::Zstd => "it is not a whole zstd file, or needs a window above 128 MiB",
            Self::Xz => "it is not a whole xz file, or needs a window above 128 MiB",
            Self::Bzip2 => "it is not a whole bzip2 file",
        }
    }
}

/// Whether the file's name says that it is compressed.
pub fn is_compressed(path: &Path) -> bool {
    Compression::of(path).is_some()
}

/// Unlike flate2's `MultiGzDecoder`, and like `gzip` itself, this passes over zeros that pad a member.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let len = member.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let has_more = skip_zeros(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
fn skip_zeros(stored: &mut impl BufRead) -> io::Result<bool> {
    loop {
        match stored.fill_buf()? {
            [] => return Ok(false),
            [1..=u8::MAX, ..] => return Ok(true),
            padding => {
                let zeros = padding.iter().take_while(|&&byte| byte == 0).count();
                stored.consume(zeros);
            }
        }
    }
}
