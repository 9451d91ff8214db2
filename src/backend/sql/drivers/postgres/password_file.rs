//! Looks up a password in libpq's password file.

use std::path::PathBuf;

use super::conninfo::find_home_file;

/// `path` defaults to `~/.pgpass`. An unreadable file is ignored, as in `psql`: the server may not
/// require a password.
pub fn read_password(path: Option<&str>, key: &PasswordKey) -> Option<String> {
    let path = match path {
        Some(path) => PathBuf::from(path),
        None => find_home_file(".pgpass")?,
    };
    key.find_password(&std::fs::read_to_string(path).ok()?)
}

/// Selects a line `host:port:database:user:password` of a password file.
pub struct PasswordKey<'a> {
    pub host: &'a str,
    pub port: u16,
    pub database: &'a str,
    pub user: &'a str,
}

impl PasswordKey<'_> {
    /// Returns the password of the first matching line of `contents`. `*` matches any value.
    fn find_password(&self, contents: &str) -> Option<String> {
        let expected_fields = [self.host, &self.port.to_string(), self.database, self.user];
        contents
            .lines()
            .map(split_password_line)
            .filter(|fields| {
                std::iter::zip(fields, expected_fields)
                    .all(|(field, expected)| field == "*" || field == expected)
            })
            .find_map(|fields| fields.into_iter().nth(expected_fields.len()))
    }
}

/// Splits `line` at colons. A backslash escapes the next character.
fn split_password_line(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: PasswordKey = PasswordKey {
        host: "localhost",
        port: 5432,
        database: "shop",
        user: "ann",
    };

    #[test]
    fn the_first_matching_line_supplies_the_password() {
        let contents = "other:*:*:*:first\n*:5432:shop:ann:second\n*:*:*:*:third";
        assert_eq!(KEY.find_password(contents).as_deref(), Some("second"));
    }

    #[test]
    fn a_line_without_a_password_is_skipped() {
        assert_eq!(KEY.find_password("\n*:*:*:ann\n*:*:*:bob:secret"), None);
    }

    #[test]
    fn a_backslash_escapes_the_next_character() {
        assert_eq!(split_password_line(r"a\:b:c\\:"), ["a:b", r"c\", ""]);
    }
}
