//! An output file or stream, with optional gzip compression.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::message;
use tightcut_model::message::Message;
use tightcut_model::read_options::Format;

use super::destination::Destination;
use super::detect::{get_extension, get_format_by_extension};
use super::metis;

/// Size in bytes of the buffer for writing a file.
const WRITE_BUFFER_SIZE: usize = 1 << 16;

/// A path to write to, where `-` is standard output. If the name ends in `.gz`, the data is gzipped.
///
/// A regular file is replaced atomically, also through a symbolic link. A stream is appended to, even if it is
/// redirected to a file.
#[derive(Clone, Debug)]
pub struct Output {
    /// The path as the user gave it.
    pub(super) path: PathBuf,
    /// The file or stream that `path` resolves to.
    destination: Destination,
}

impl Output {
    /// Checks that `path` is writable, without modifying it.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if `path` is a directory, is in a directory that does not exist, or is not writable.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let destination = Destination::resolve(path).map_err(|error| write_error(path, error))?;
        Ok(Self { path: path.into(), destination })
    }

    /// Whether it is a regular file, which can be written more than once.
    pub fn is_file(&self) -> bool {
        matches!(self.destination, Destination::File(_))
    }

    /// Whether it is standard output, under any name.
    pub fn is_standard_output(&self) -> bool {
        self.destination == Destination::StandardOutput
    }

    /// Whether writing here would overwrite, or be interleaved with, the data written to `other`.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.destination.collides_with(&other.destination)
    }

    /// Whether writing here would modify the input at `path`, where `-` is standard input.
    pub fn changes(&self, path: &Path) -> bool {
        self.destination.modifies_input(path)
    }

    /// The lowercase extension, ignoring a final `.gz`.
    pub fn extension(&self) -> String {
        get_extension(&self.path.to_string_lossy())
    }

    /// The format that the extension denotes, or [`Format::Auto`] if it is unknown.
    pub(super) fn format(&self) -> Format {
        get_format_by_extension(&self.extension())
    }

    /// Whether a graph that is written here keeps its vertex weights.
    pub fn keeps_sizes(&self) -> bool {
        self.format() == Format::Metis
    }

    /// Returns a warning if writing `graph` here loses data, or gives a METIS file that METIS itself rejects.
    pub fn caveat(&self, graph: &Graph) -> Option<Message> {
        if self.keeps_sizes() {
            if graph.self_loops().is_some() {
                return Some(
                    "the self-loops were not saved, as the METIS format has none; a .mtx file keeps them".into(),
                );
            }
            let reason = metis::find_incompatibility(graph)?;
            let path = self.path.display();
            return Some(message!("tightcut reads {path}, but METIS itself would reject it: {reason}"));
        }
        graph.has_sizes().then(|| {
            "the vertex weights, or the counts of identical points, were not saved; a .graph file keeps them".into()
        })
    }

    /// Replaces the file by what `write_content` writes, or appends that to the stream.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if `write_content` fails or the data cannot be written.
    pub fn write(&self, write_content: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        let write_encoded = |writer: &mut dyn Write| {
            if self.path.extension().is_some_and(|extension| extension == "gz") {
                let mut encoder = BufWriter::new(GzEncoder::new(&mut *writer, flate2::Compression::default()));
                write_content(&mut encoder)?;
                encoder.into_inner()?.finish()?;
            } else {
                write_content(writer)?;
            }
            writer.flush()
        };
        if self.is_file() {
            return self.write_seekable(|writer| write_encoded(writer));
        }
        let result = self.destination.open().and_then(|stream| write_encoded(&mut BufWriter::new(stream)));
        result.map_err(|error| write_error(&self.path, error))
    }

    /// Like [`Self::write`], but without compression, and with a writer that can seek even if the output is a stream.
    pub(super) fn write_seekable(
        &self,
        write_content: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>,
    ) -> Result<()> {
        self.destination
            .write_via_temporary_file(|file| write_content(&mut BufWriter::with_capacity(WRITE_BUFFER_SIZE, file)))
            .map_err(|error| write_error(&self.path, error))
    }
}

fn write_error(path: &Path, error: std::io::Error) -> Error {
    let source = std::io::Error::new(error.kind(), format!("cannot write the file: {error}"));
    Error::Io { file: path.display().to_string(), source }
}
