//! Reports the entries of an input directory that no reader used.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::source::has_extension;
use crate::diagnostics::{Diagnostic, format_truncated_list};

/// Documentation and learned theories, which are never data.
const NON_DATA_EXTENSIONS: [&str; 2] = ["md", "theory"];

/// Editors and archivers leave files such as `._loan.csv` and `~$loan.csv` beside the original.
pub fn is_hidden_file(path: &Path) -> bool {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    file_name.starts_with('.') || file_name.starts_with("~$")
}

/// A warning for each directory in `paths` with entries that neither are nor contain one of
/// `read_files`, which are canonical.
pub fn warn_about_unread_entries(paths: &[&Path], read_files: &[PathBuf]) -> Vec<Diagnostic> {
    let used_paths: FxHashSet<&Path> = read_files
        .iter()
        .flat_map(|file| file.ancestors())
        .collect();
    let mut warnings = Vec::new();
    for directory in paths {
        let Ok(entries) = directory.read_dir() else {
            continue;
        };
        let names = entries
            .flatten()
            .filter(|entry| {
                let path = entry.path();
                !is_hidden_file(&path)
                    && !has_extension(&path, &NON_DATA_EXTENSIONS)
                    && !path
                        .canonicalize()
                        .is_ok_and(|path| used_paths.contains(&*path))
            })
            .map(|entry| format!("`{}`", entry.file_name().display()))
            .sorted()
            .collect_vec();
        if !names.is_empty() {
            let names = format_truncated_list(names);
            let text = format!(
                "{} has entries that are not read: {names}",
                directory.display()
            );
            let hint = "a directory supplies its CSV files, or else bk.pl, exs.pl and bias.pl; \
                pass a Prolog or SQLite file as another argument, and convert other formats to CSV";
            warnings.push(Diagnostic::warning(text).with_hint(hint));
        }
    }
    warnings
}
