//! Reads text files. [`decode_text`] is the only conversion of input bytes to text.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::control::{Watch, read_interruptibly};
use crate::diagnostics::{Diagnostic, Result, Source, redact_secrets};

/// The location of the first byte sequence that is invalid in its encoding.
#[derive(Debug, PartialEq)]
pub struct DecodeError {
    pub encoding_name: &'static str,
    pub line_number: usize,
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and removes the mark.
///
/// A legacy encoding such as Windows-1252 is an error: nothing in a file identifies it, and a wrong
/// guess would change constants without a diagnostic.
pub fn decode_text(bytes: &[u8]) -> std::result::Result<Cow<'_, str>, DecodeError> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if !has_errors {
        return Ok(text);
    }
    let error_index = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    Err(DecodeError {
        encoding_name: encoding.name(),
        line_number: 1 + text[..error_index]
            .matches(detect_line_terminator(&text))
            .count(),
    })
}

/// The character that ends each line: LF, unless `text` uses CR alone.
pub fn detect_line_terminator(text: &str) -> char {
    if text.contains('\n') { '\n' } else { '\r' }
}

/// Reads and decodes a text file. Fails for a binary file.
pub fn read_source(path: &Path, watch: &Watch) -> Result<Arc<Source>> {
    let name = path.display().to_string();
    let bytes = read_interruptibly(path, watch)?.map_err(|error| {
        Diagnostic::error(format!("cannot read {}: {error}", redact_secrets(&name)))
    })?;
    match decode_text(&bytes) {
        Ok(text) if !text.contains('\0') => Ok(Source::new(name, text)),
        Err(error) if !bytes.contains(&0) => {
            let text = format!(
                "{name}, line {}: the text is not valid {}",
                error.line_number, error.encoding_name
            );
            let hint = "save the file as UTF-8 (in Excel, \"CSV UTF-8\"), or convert it, \
                for example with `iconv -f WINDOWS-1252 -t UTF-8`";
            Err(Diagnostic::error(text).with_hint(hint).into())
        }
        _ => {
            let hint = "it contains NUL bytes; if it is text, save it as UTF-8";
            let error = Diagnostic::error(format!("{name} is not a text file"));
            Err(error.with_hint(hint).into())
        }
    }
}

/// Whether the extension of `path` is one of `extensions`, ignoring case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Adds the canonical form of `path` to `files`. Returns false if it is already there, so that a
/// file is read once however often it is named.
pub fn register_file(files: &mut Vec<PathBuf>, path: &Path) -> bool {
    // A URL has no canonical form, and a missing file is reported when it is opened.
    let canonical_path = path.canonicalize().unwrap_or_else(|_| path.into());
    let is_new = !files.contains(&canonical_path);
    if is_new {
        files.push(canonical_path);
    }
    is_new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_utf8_and_marked_utf16() {
        let encoded: [&[u8]; 4] = [
            b"\xC3\xA9a",
            b"\xEF\xBB\xBF\xC3\xA9a",
            b"\xFF\xFE\xE9\0a\0",
            b"\xFE\xFF\0\xE9\0a",
        ];
        for bytes in encoded {
            assert_eq!(decode_text(bytes).unwrap(), "éa");
        }
    }

    #[test]
    fn reports_the_line_of_an_invalid_byte() {
        let encoded: [&[u8]; 3] = [b"a\n\n\xE9a\n", b"a\r\n\r\n\xE9a", b"a\r\r\xE9a\r"];
        for bytes in encoded {
            let expected = DecodeError {
                encoding_name: "UTF-8",
                line_number: 3,
            };
            assert_eq!(decode_text(bytes), Err(expected));
        }
    }
}
