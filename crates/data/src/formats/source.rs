//! The contents of an input file: loading, decompression, decoding, and errors with line numbers.
//!
//! Parsers do not count lines. They pass a *location*, which is a subslice of [`Source::bytes`], and the line number is
//! computed from its offset only when an error or a note needs it.

use std::io::Read;
use std::path::Path;

use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::error::{Error, Result};
use tightcut_model::message::Message;
use tightcut_model::read_options::ReadOptions;

use super::number::{parse_number, parse_unsigned};
use super::text::{contains_byte, quote_optional};

/// Number of bytes that decompression may produce in addition to what [`MAX_COMPRESSION_RATIO`] allows.
const DECOMPRESSION_ALLOWANCE: usize = 200 << 20;
/// Maximum number of decompressed bytes for each compressed byte. It guards against decompression bombs.
pub(super) const MAX_COMPRESSION_RATIO: usize = 100;
/// Minimum size in bytes of a file that is read in parallel.
#[cfg(unix)]
const MIN_PARALLEL_READ_SIZE: usize = 8_000_000;
/// Number of bytes that one task of a parallel read copies.
#[cfg(unix)]
const PARALLEL_READ_CHUNK_SIZE: usize = 1 << 22;
/// Number of leading bytes that are searched for a NUL byte, which identifies binary data.
const BINARY_PROBE_LENGTH: usize = 4096;
/// The magic number of gzip.
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// An input file in memory.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// The file name that messages show.
    pub name: String,
    /// The contents, after decompression.
    pub bytes: Vec<u8>,
}

/// Creates an error about the file `file_name` as a whole.
pub(super) fn format_error(file_name: &str, message: impl Into<Message>) -> Error {
    Error::Format { file: file_name.into(), line: None, message: message.into() }
}

/// Reads `decoder` to its end. Fails as soon as the output exceeds [`DECOMPRESSION_ALLOWANCE`] plus
/// [`MAX_COMPRESSION_RATIO`] times the number of compressed bytes that `count_consumed` reports.
pub(super) fn decompress<R: Read>(mut decoder: R, count_consumed: impl Fn(&R) -> usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while decoder.by_ref().take(1 << 20).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > DECOMPRESSION_ALLOWANCE + MAX_COMPRESSION_RATIO * count_consumed(&decoder) {
            return Err(std::io::Error::other(format!(
                "the data expands over {MAX_COMPRESSION_RATIO}-fold, which is the limit; \
                 if the file is trusted, decompress it first"
            )));
        }
    }
    Ok(bytes)
}

fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    // For a large file, all threads share the copying and the page faults of the new buffer.
    #[cfg(unix)]
    if let length @ MIN_PARALLEL_READ_SIZE.. = file.metadata()?.len() as usize {
        use std::os::unix::fs::FileExt;
        let mut bytes: Vec<u8> = bytemuck::try_zeroed_vec(length).map_err(|()| std::io::ErrorKind::OutOfMemory)?;
        bytes
            .chunks_mut(PARALLEL_READ_CHUNK_SIZE)
            .enumerate()
            .map_parallel(|(index, chunk)| file.read_exact_at(chunk, (index * PARALLEL_READ_CHUNK_SIZE) as u64))
            .into_iter()
            .collect::<std::io::Result<()>>()?;
        return Ok(bytes);
    }
    read_to_end(&mut file)
}

fn read_to_end(reader: &mut impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces the line endings `\r`, `\r\n` and `\r\r\n` by `\n`, in place.
fn normalize_line_endings(bytes: &mut Vec<u8>) {
    let mut write_offset = 0;
    let mut read_offset = 0;
    while let Some(length) = memchr::memchr(b'\r', &bytes[read_offset..]) {
        bytes.copy_within(read_offset..read_offset + length, write_offset);
        write_offset += length;
        read_offset += length + 1;
        if !matches!(bytes[read_offset..], [b'\n', ..] | [b'\r', b'\n', ..]) {
            bytes[write_offset] = b'\n';
            write_offset += 1;
        }
    }
    bytes.drain(write_offset..read_offset);
}

impl Source {
    /// Loads the file at `path`, or standard input if `path` is `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, read_result) = if path == Path::new("-") {
            ("standard input".into(), read_to_end(&mut std::io::stdin()))
        } else {
            (path.display().to_string(), read_file(path))
        };
        match read_result {
            Ok(bytes) => Self::new(name, bytes),
            Err(source) => Err(Error::Io { file: name, source }),
        }
    }

    /// Wraps `bytes`, and decompresses them if they are gzipped.
    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        if !bytes.starts_with(&GZIP_MAGIC) {
            return Ok(Self { name, bytes });
        }
        let decoder = flate2::bufread::MultiGzDecoder::new(&bytes[..]);
        match decompress(decoder, |decoder| bytes.len() - decoder.get_ref().len()) {
            Ok(bytes) => Ok(Self { name, bytes }),
            Err(source) => Err(Error::Io { file: name, source }),
        }
    }

    /// Converts the contents to text whose lines end in `\n`. Text with a byte-order mark is transcoded to UTF-8; any
    /// other text keeps its encoding.
    pub fn into_text(mut self) -> Result<Self> {
        if encoding_rs::Encoding::for_bom(&self.bytes).is_some() {
            self.bytes = encoding_rs::UTF_8.decode(&self.bytes).0.into_owned().into_bytes();
        }
        if memchr::memchr(0, &self.bytes[..self.bytes.len().min(BINARY_PROBE_LENGTH)]).is_some() {
            return Err(
                self.file_error("the file is not text, or is UTF-16 without a byte-order mark; save it as UTF-8 CSV")
            );
        }
        if contains_byte(&self.bytes, b'\r') {
            normalize_line_endings(&mut self.bytes);
        }
        Ok(self)
    }

    /// Frees the contents. A reader calls it before it builds the graph, to lower the peak memory.
    pub fn into_name(self) -> String {
        self.name
    }

    /// Rejects `options` that select columns. `format_name` is the file's format, which has no columns.
    pub fn reject_column_options(&self, options: &ReadOptions, format_name: &str) -> Result<()> {
        if options.id_column.is_some() || options.truth_column.is_some() || !options.columns.is_empty() {
            return Err(
                self.file_error(format!("columns can be chosen only in a table, and this is a {format_name} file"))
            );
        }
        Ok(())
    }

    /// Creates an error about the file as a whole.
    pub fn file_error(&self, message: impl Into<Message>) -> Error {
        format_error(&self.name, message)
    }

    /// Creates an error about the line on which `location` starts.
    #[cold]
    pub fn line_error(&self, location: &[u8], message: impl Into<Message>) -> Error {
        Error::Format { file: self.name.clone(), line: Some(self.line_number(location)), message: message.into() }
    }

    /// The 1-based number of the line on which `location` starts. It takes time linear in the offset.
    pub fn line_number(&self, location: &[u8]) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.bytes[..self.offset(location)]).count()
    }

    /// The byte offset of `location`, or the file's length if `location` is not a subslice of the contents.
    #[inline(always)]
    pub fn offset(&self, location: &[u8]) -> usize {
        self.bytes.subslice_range(location).map_or(self.bytes.len(), |range| range.start)
    }

    /// The empty location at the end of the file.
    pub fn end_location(&self) -> &[u8] {
        &self.bytes[self.bytes.len()..]
    }

    /// The text after `line` and its line ending.
    pub fn text_after(&self, line: &[u8]) -> &[u8] {
        &self.bytes[self.bytes.len().min(self.offset(line) + line.len() + 1)..]
    }

    /// Parses `token` as a vertex number in `1..=vertex_count`, and returns its 0-based index.
    #[inline(always)]
    pub fn parse_vertex(&self, location: &[u8], token: Option<&[u8]>, vertex_count: usize) -> Result<usize> {
        match token.and_then(parse_unsigned) {
            Some(number) if (1..=vertex_count).contains(&number) => Ok(number - 1),
            _ => Err(self.invalid_vertex_error(location, token, vertex_count)),
        }
    }

    #[cold]
    fn invalid_vertex_error(&self, location: &[u8], token: Option<&[u8]>, vertex_count: usize) -> Error {
        let actual = quote_optional(token);
        self.line_error(
            location,
            format!(
                "expected a vertex number from 1 to {vertex_count}, but found {actual}; fix the line or the header"
            ),
        )
    }

    /// Parses `token` as a weight, without checking its range.
    #[inline(always)]
    pub fn parse_weight(&self, location: &[u8], token: Option<&[u8]>) -> Result<f64> {
        token.and_then(parse_number).ok_or_else(|| {
            let actual = quote_optional(token);
            self.line_error(location, format!("expected a weight, but found {actual}; write a number such as 0.5"))
        })
    }
}
