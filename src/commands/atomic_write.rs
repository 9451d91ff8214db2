//! Replaces a file through a temporary file in the same directory.
//!
//! A writer holds a lock on its temporary file, which the system releases however the process
//! ends. So an unlocked temporary file was left by a killed process, and can be removed.

use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

const TEMPORARY_PREFIX: &str = ".ilp-";
const TEMPORARY_SUFFIX: &str = ".tmp";
const RANDOM_CHARACTER_COUNT: usize = 8;

/// Keeps the permissions of an existing file.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut temporary = create_temporary_file(path)?;
    temporary.write_all(contents)?;
    if let Ok(metadata) = path.metadata() {
        temporary
            .as_file()
            .set_permissions(metadata.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

/// Checks that the directory of `path` is writable, and removes its stale temporary files.
pub fn prepare_directory(path: &Path) -> io::Result<()> {
    let entries = fs::read_dir(get_directory(path)).into_iter().flatten();
    for entry in entries.flatten().filter(is_temporary_file) {
        if let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            // The file may belong to another user, and does not prevent this write.
            _ = fs::remove_file(entry.path());
        }
    }
    create_temporary_file(path).map(drop)
}

fn is_temporary_file(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let random_part = name.to_str().and_then(|name| {
        name.strip_prefix(TEMPORARY_PREFIX)?
            .strip_suffix(TEMPORARY_SUFFIX)
    });
    random_part.is_some_and(|part| part.len() == RANDOM_CHARACTER_COUNT)
        && entry.file_type().is_ok_and(|file_type| file_type.is_file())
}

fn get_directory(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

fn create_temporary_file(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(TEMPORARY_SUFFIX)
        .rand_bytes(RANDOM_CHARACTER_COUNT)
        .make_in(get_directory(path), create_locked_file)
}

fn create_locked_file(path: &Path) -> io::Result<File> {
    // `create_new` applies the umask, whereas a temporary file is private to its owner by default.
    let file = File::create_new(path)?;
    // On a file system without locks, no other process can lock and remove the file either.
    _ = file.lock();
    if path.exists() {
        Ok(file)
    } else {
        // Another process removed it before it was locked. On this error `tempfile` tries again.
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temporary_file_in_use_is_not_removed() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("output");
        let temporary = create_temporary_file(&path).unwrap();
        prepare_directory(&path).unwrap();
        assert!(temporary.path().exists());
    }
}
