//! Removes credentials from connection strings before they are displayed.
//!
//! The string may be malformed, so it is not parsed. Where it is ambiguous, the longer range is
//! redacted.

use std::ops::Range;

use super::text::find_closest_match;

const REPLACEMENT: &str = "***";

/// A parameter is a credential if its name in lowercase contains one of these. A percent-encoded
/// name may be any name.
const SECRET_NAME_PARTS: [&str; 6] = ["passw", "pwd", "token", "secret", "scram_", "%"];

/// Replaces the password in `user:password@host`, and everything after the name of the first secret
/// parameter of a URL or a keyword/value string.
pub fn redact_secrets(text: &str) -> String {
    let mut redacted = text.to_string();
    match (find_password(text), find_secret_parameter_value(text)) {
        // The `@` may belong to the value of the parameter, so nothing after either is shown.
        (Some(password), Some(value_start)) if value_start <= password.end => {
            redacted.replace_range(value_start.min(password.start).., REPLACEMENT);
        }
        (password, value_start) => {
            if let Some(value_start) = value_start {
                redacted.replace_range(value_start.., REPLACEMENT);
            }
            if let Some(password) = password {
                redacted.replace_range(password, REPLACEMENT);
            }
        }
    }
    redacted
}

/// The range from the first `:` after any scheme to the last `@`, since a password may contain an
/// unescaped `@` or `/`.
fn find_password(text: &str) -> Option<Range<usize>> {
    let end = text.rfind('@')?;
    let (prefix, suffix) = text[..end].split_once(':')?;
    let is_windows_drive = prefix.len() == 1 && suffix.starts_with(['/', '\\']);
    let password = match suffix.split_once("//") {
        _ if is_windows_drive => return None,
        // JDBC has two schemes, as in `jdbc:postgresql://`.
        Some((scheme, user_info)) if scheme.is_empty() || prefix == "jdbc" => {
            user_info.split_once(':')?.1
        }
        _ => suffix,
    };
    Some(end - password.len()..end)
}

/// The offset after the first `=` that follows the name of a secret.
fn find_secret_parameter_value(text: &str) -> Option<usize> {
    text.match_indices('=').find_map(|(index, _)| {
        let mut words = text[..index]
            .trim_end()
            .rsplit(|character: char| !character.is_alphanumeric() && !"_%".contains(character));
        is_secret_name(&words.next()?.to_lowercase()).then_some(index + 1)
    })
}

/// A misspelled `password` counts too, since the error about it shows the string.
fn is_secret_name(name: &str) -> bool {
    SECRET_NAME_PARTS.iter().any(|part| name.contains(part))
        || find_closest_match(name, ["password", "pass"]).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_without_credentials_is_unchanged() {
        for text in [
            r"C:\a@b.csv",
            "postgres://user@host:5432/db",
            "host=db passfile=x",
        ] {
            assert_eq!(redact_secrets(text), text);
        }
    }

    #[test]
    fn every_form_of_connection_string_is_redacted() {
        for text in [
            "host=db password = 'my s3cret' user=ann",
            "sslpassword=s3cret",
            "dbname=shop pasword=s3cret",
            "Server=db;Uid=ann;Pwd=s3cret;",
            "postgres://db/shop?pass%77ord=s3cret",
            "jdbc:trino://db/shop?accessToken=s3cret",
            "jdbc:postgresql://ann:s3cret@db/shop",
            "postgres:/ann:s3cret@db/shop",
            "ann:s3cret://@db/shop",
        ] {
            let redacted = redact_secrets(text);
            assert!(!redacted.contains("s3cret"), "{redacted}");
        }
    }

    #[test]
    fn password_extends_to_last_at_sign() {
        assert_eq!(
            redact_secrets("postgres://user:a@b/c@host/db"),
            "postgres://user:***@host/db"
        );
    }

    #[test]
    fn password_and_parameter_are_both_redacted() {
        assert_eq!(
            redact_secrets("trino://user:abc@host/db?Token=xyz&a=1"),
            "trino://user:***@host/db?Token=***"
        );
    }

    #[test]
    fn parameter_containing_at_sign_is_redacted_entirely() {
        assert_eq!(
            redact_secrets("postgres://host:5432/db?password=a@b"),
            "postgres://host:***"
        );
    }
}
