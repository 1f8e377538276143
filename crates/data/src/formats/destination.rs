//! Resolution of an output path to a file to replace or a stream to append to.

use std::fs::{File, Metadata};
use std::io::{ErrorKind, Result, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Maximum length of a chain of symbolic links. A longer chain is treated as a cycle.
const MAX_SYMLINK_DEPTH: usize = 40;

/// The target of an output path.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Destination {
    /// A regular file that may not exist yet, with all symbolic links in its path resolved.
    File(PathBuf),
    /// Standard output, under any name.
    StandardOutput,
    /// Standard error, under any name.
    StandardError,
    /// A pipe, a device, or another open file descriptor.
    Stream(PathBuf),
}

/// Returns the device and inode numbers of a file or pipe. Returns `None` for a character device such as a terminal or
/// `/dev/null`, because any number of writers may share it.
fn get_file_id(path: &Path) -> Option<(u64, u64)> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let metadata = path.metadata().ok().filter(|metadata| !metadata.file_type().is_char_device())?;
        Some((metadata.dev(), metadata.ino()))
    }
    #[cfg(not(unix))]
    path.metadata().ok().and(None)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    get_file_id(first).is_some_and(|id| Some(id) == get_file_id(second))
}

fn has_multiple_hard_links(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata) > 1;
    #[cfg(not(unix))]
    return !metadata.is_file();
}

/// Creates a temporary file in the directory of `target`, with the default permissions of a new file.
fn create_sibling_file(target: &Path) -> Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".tightcut").make_in(target.parent().unwrap_or(target), |path| {
        File::options().read(true).write(true).create_new(true).open(path)
    })
}

fn open_for_append(path: &Path) -> Result<File> {
    File::options().append(true).open(path)
}

impl Destination {
    /// Follows the symbolic links in `path`, and checks that a file there is writable.
    pub fn resolve(path: &Path) -> Result<Self> {
        if path == Path::new("-") || is_same_file(path, Path::new("/dev/stdout")) {
            return Ok(Self::StandardOutput);
        }
        if is_same_file(path, Path::new("/dev/stderr")) {
            return Ok(Self::StandardError);
        }
        if path.is_dir() || path.to_string_lossy().ends_with('/') {
            return Err(ErrorKind::IsADirectory.into());
        }
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream(path.into()));
        }
        let mut target = std::path::absolute(path)?;
        for _ in 0..MAX_SYMLINK_DEPTH {
            let directory = target.parent().ok_or(ErrorKind::IsADirectory)?;
            let file_name = target.file_name().ok_or(ErrorKind::IsADirectory)?;
            let directory = directory.canonicalize()?;
            target = directory.join(file_name);
            let is_file_descriptor =
                directory == Path::new("/dev/fd") || (directory.starts_with("/proc") && directory.ends_with("fd"));
            if is_file_descriptor {
                open_for_append(&target)?;
                return Ok(Self::Stream(target));
            }
            if let Ok(link_target) = target.read_link() {
                target = directory.join(link_target);
                continue;
            }
            // Both the existing file and its directory must be writable.
            if target.exists() {
                open_for_append(&target)?;
            }
            create_sibling_file(&target)?;
            return Ok(Self::File(target));
        }
        Err(ErrorKind::InvalidInput.into())
    }

    fn path(&self) -> &Path {
        match self {
            Self::File(path) | Self::Stream(path) => path,
            Self::StandardOutput => Path::new("/dev/stdout"),
            Self::StandardError => Path::new("/dev/stderr"),
        }
    }

    /// Whether writing here would overwrite, or be interleaved with, the data written to `other`.
    pub fn collides_with(&self, other: &Self) -> bool {
        (self == other && !matches!(self, Self::Stream(_))) || is_same_file(self.path(), other.path())
    }

    /// Whether writing here would modify the regular file at `input`, where `-` is standard input.
    pub fn modifies_input(&self, input: &Path) -> bool {
        let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        input.is_file()
            && (is_same_file(self.path(), input) || input.canonicalize().is_ok_and(|path| path == self.path()))
    }

    /// Opens a stream for appending, or truncates a file.
    pub fn open(&self) -> Result<Box<dyn Write>> {
        Ok(match self {
            Self::File(path) => Box::new(File::create(path)?),
            Self::StandardOutput => Box::new(std::io::stdout().lock()),
            Self::StandardError => Box::new(std::io::stderr().lock()),
            Self::Stream(path) => Box::new(open_for_append(path)?),
        })
    }

    /// Calls `write_content` on a temporary file, and then renames that over the destination. For a stream, or a file
    /// with several hard links, a rename would not reach all readers, so the contents are copied instead.
    pub fn write_via_temporary_file(&self, write_content: impl FnOnce(&File) -> Result<()>) -> Result<()> {
        let mut temporary_file = match self {
            Self::File(target) => create_sibling_file(target)?,
            _ => NamedTempFile::new()?,
        };
        write_content(temporary_file.as_file())?;
        let old_metadata = self.path().metadata().ok();
        if let Self::File(target) = self
            && !old_metadata.as_ref().is_some_and(has_multiple_hard_links)
        {
            if let Some(metadata) = old_metadata {
                temporary_file.as_file().set_permissions(metadata.permissions())?;
            }
            temporary_file.persist(target).map_err(|failure| failure.error)?;
            return Ok(());
        }
        let mut writer = self.open()?;
        temporary_file.rewind()?;
        std::io::copy(&mut temporary_file, &mut writer)?;
        writer.flush()
    }
}
