//! Helpers that all text parsers share: splitting into lines, tokens and parallel chunks, and quoting for messages.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::message;
use tightcut_model::message::Message;

/// Number of chunks that a text is split into, as far as the limits on the chunk size allow.
const TARGET_CHUNK_COUNT: usize = 64;
/// Minimum size in bytes of a chunk other than the last.
const MIN_CHUNK_SIZE: usize = 1 << 16;
/// Maximum size in bytes of a chunk, before it is extended to the end of its last line.
const MAX_CHUNK_SIZE: usize = 1 << 20;
/// Maximum number of input bytes that a message quotes.
const MAX_QUOTED_LENGTH: usize = 40;
/// Maximum number of names that a message lists.
pub(crate) const MAX_LISTED_NAMES: usize = 12;

/// Splits `text` into its first line, without the line ending, and the rest. Returns `None` if `text` is empty.
#[inline(always)]
pub(crate) fn split_first_line(text: &[u8]) -> Option<(&[u8], &[u8])> {
    if text.is_empty() {
        return None;
    }
    let length = memchr::memchr(b'\n', text).unwrap_or(text.len());
    Some((&text[..length], &text[text.len().min(length + 1)..]))
}

/// Iterates over the lines of `text`, without their line endings. A final line ending does not start another line.
#[inline(always)]
pub(crate) fn split_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::successors(split_first_line(text), |(_, rest)| split_first_line(rest)).map(|(line, _)| line)
}

/// Iterates over the tokens of `line`, which are separated by spaces, tabs and other control characters.
#[inline(always)]
pub(crate) fn split_tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut offset = 0;
    std::iter::from_fn(move || {
        while *line.get(offset)? <= b' ' {
            offset += 1;
        }
        let start = offset;
        while line.get(offset).is_some_and(|&byte| byte > b' ') {
            offset += 1;
        }
        Some(&line[start..offset])
    })
}

/// Whether `line` is blank, or starts with `#` or `%`.
#[inline(always)]
pub(crate) fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#' | b'%', ..])
}

/// Whether `text` contains `byte`. The search is parallel, for large texts.
pub(crate) fn contains_byte(text: &[u8], byte: u8) -> bool {
    text.chunks(MAX_CHUNK_SIZE).map_parallel(|chunk| memchr::memchr(byte, chunk).is_some()).contains(&true)
}

/// Splits `text` at line endings into chunks for parallel parsing.
pub(crate) fn split_chunks(mut text: &[u8]) -> Vec<&[u8]> {
    let chunk_size = (text.len() / TARGET_CHUNK_COUNT).clamp(MIN_CHUNK_SIZE, MAX_CHUNK_SIZE);
    let mut chunks = Vec::new();
    while !text.is_empty() {
        let newline_offset = text.get(chunk_size..).and_then(|rest| memchr::memchr(b'\n', rest));
        let end = newline_offset.map_or(text.len(), |offset| chunk_size + offset + 1);
        chunks.push(&text[..end]);
        text = &text[end..];
    }
    chunks
}

/// Applies `parse` to all `chunks` in parallel. Returns the results in order, or the first error in file order.
///
/// Chunks after a failed one are skipped, because each error is expensive: it counts all lines before its location.
pub(crate) fn parse_chunks<C: Send, T: Send, E: Send>(
    chunks: impl IntoIterator<Item = C>,
    parse: impl Fn(C) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let first_failed_index = AtomicUsize::new(usize::MAX);
    let results = chunks.into_iter().enumerate().map_parallel(|(index, chunk)| {
        if index > first_failed_index.load(Relaxed) {
            return None;
        }
        let result = parse(chunk);
        if result.is_err() {
            first_failed_index.fetch_min(index, Relaxed);
        }
        Some(result)
    });
    results.into_iter().flatten().collect()
}

/// Formats a piece of the input for a message: quoted, escaped, and truncated to [`MAX_QUOTED_LENGTH`] bytes.
pub(crate) fn quote_text(text: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_LENGTH)]))
}

/// Like [`quote_text`], but returns the word `nothing` for `None`.
pub(crate) fn quote_optional(text: Option<&[u8]>) -> String {
    text.map_or("nothing".into(), quote_text)
}

/// Creates the note that the items `quoted_names` of `category` were skipped. Returns `None` if there are none.
pub(crate) fn create_skipped_note(category: &str, quoted_names: &BTreeSet<String>) -> Option<Message> {
    if quoted_names.is_empty() {
        return None;
    }
    let mut list = quoted_names.iter().take(MAX_LISTED_NAMES).map(String::as_str).collect::<Vec<_>>().join(", ");
    if quoted_names.len() > MAX_LISTED_NAMES {
        list += &format!(" and {} more", quoted_names.len() - MAX_LISTED_NAMES);
    }
    Some(message!("skipped: {category} {list}"))
}

#[cfg(test)]
mod tests {
    use super::parse_chunks;

    fn fail_from_300(index: usize) -> Result<usize, usize> {
        if index < 300 { Ok(index) } else { Err(index) }
    }

    #[test]
    fn parse_chunks_without_errors_returns_results_in_order() {
        assert_eq!(parse_chunks(0..300, fail_from_300), Ok(Vec::from_iter(0..300)));
    }

    #[test]
    fn parse_chunks_with_many_errors_returns_first_in_file_order() {
        assert_eq!(parse_chunks(0..1000, fail_from_300), Err(300));
    }
}
