//! Heuristics on column names, based on common naming conventions.

/// Words that mark a column as a key.
const KEY_WORDS: [&str; 6] = ["id", "uuid", "guid", "pk", "fk", "rowid"];
/// Words that mark a column as a key only if its values agree.
const WEAK_KEY_WORDS: [&str; 12] = [
    "key", "no", "nr", "num", "number", "code", "ref", "index", "idx", "row", "unnamed", "serial",
];
/// The names, without a trailing number, that tools give to a row number or to an unnamed column.
const ROW_NUMBER_NAMES: [&str; 19] = [
    "c", "col", "column", "field", "v", "x", "n", "obs", "seq", "seqno", "lineno", "rownum",
    "rownames", "sno", "srno", "slno", "objectid", "oid", "fid",
];
/// The endings of singular nouns that end in `s`.
const SINGULAR_ENDINGS: [&str; 5] = ["ss", "us", "is", "series", "species"];
/// Only this many last words of a column's name can refer to a table or a key.
const MAX_REFERENCE_WORDS: usize = 16;
/// First words that mark a column as boolean, as in `has_id`.
const BOOLEAN_PREFIXES: [&str; 3] = ["has", "is", "valid"];
const DATE_WORDS: [&str; 8] = [
    "day", "dob", "born", "since", "issued", "created", "on", "at",
];
const SELF_REFERENCE_WORDS: [&str; 10] = [
    "parent",
    "manager",
    "supervisor",
    "boss",
    "reports",
    "previous",
    "prev",
    "next",
    "referrer",
    "referred",
];

/// The lowercase words of `name`, without a trailing number: `geneID2` gives `gene` and `id`.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in name.trim_end_matches(|c: char| !c.is_alphabetic()).chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        previous = character;
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

pub fn has_any_word(name: &str, words: &[&str]) -> bool {
    split_words(name)
        .iter()
        .any(|word| words.contains(&word.as_str()))
}

/// The words of `name` without separators.
pub fn join_words(name: &str) -> String {
    split_words(name).concat()
}

/// Whether the last word is a plural, as in `num_orders`.
pub fn is_plural_name(name: &str) -> bool {
    let last_word = split_words(name).pop().unwrap_or_default();
    last_word.ends_with('s')
        && !SINGULAR_ENDINGS
            .iter()
            .any(|ending| last_word.ends_with(ending))
}

/// Whether the name is just `id`, in any case.
pub fn is_plain_id(name: &str) -> bool {
    split_words(name) == ["id"]
}

/// Whether the name alone shows that the column is a key.
pub fn is_key_name(name: &str) -> bool {
    let words = split_words(name);
    let Some((first, last)) = words.first().zip(words.last()) else {
        return false;
    };
    !BOOLEAN_PREFIXES.contains(&first.as_str())
        && (KEY_WORDS.contains(&first.as_str()) || KEY_WORDS.contains(&last.as_str()))
}

/// Whether the name suggests a key, subject to the column's values.
pub fn is_possible_key_name(name: &str) -> bool {
    let last_word = split_words(name).pop().unwrap_or_default();
    is_key_name(name)
        || last_word.is_empty()
        || WEAK_KEY_WORDS.contains(&last_word.as_str())
        || last_word.ends_with("id")
}

pub fn is_date_name(name: &str) -> bool {
    join_words(name).contains("date") || has_any_word(name, &DATE_WORDS)
}

/// Whether the name suggests a reference to another row of the same table.
pub fn is_self_reference_name(name: &str) -> bool {
    has_any_word(name, &SELF_REFERENCE_WORDS)
}

/// The table's name and its possible singulars: `categories` also gives `category`.
pub fn list_name_forms(table_name: &str) -> Vec<String> {
    let joined = join_words(table_name);
    let mut forms = Vec::new();
    for (plural_suffix, singular_suffix) in [("ies", "y"), ("es", ""), ("s", "")] {
        if let Some(stem) = joined.strip_suffix(plural_suffix) {
            forms.push(format!("{stem}{singular_suffix}"));
        }
    }
    forms.push(joined);
    forms.retain(|form| !form.is_empty());
    forms
}

/// Each suffix of `words` without separators, the longest first.
fn join_suffixes(words: &[String]) -> Vec<String> {
    let first_indexes = words.len().saturating_sub(MAX_REFERENCE_WORDS)..words.len();
    first_indexes
        .map(|first_index| words[first_index..].concat())
        .collect()
}

/// What `join_words` gives for each key name that `column_name` may match.
pub fn list_name_suffixes(column_name: &str) -> Vec<String> {
    join_suffixes(&split_words(column_name))
}

/// The forms of the table names after which the column may be named.
pub fn list_table_references(column_name: &str) -> Vec<String> {
    // A number may also be inside the name, as in `atom1_id`.
    let words: Vec<String> = split_words(column_name)
        .iter()
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()).into())
        .collect();
    let mut references = Vec::new();
    for suffix in join_suffixes(&words) {
        let stems = KEY_WORDS
            .iter()
            .chain(&WEAK_KEY_WORDS)
            .flat_map(|word| [suffix.strip_suffix(word), suffix.strip_prefix(word)]);
        references.extend(stems.flatten().map(String::from));
        references.push(suffix);
    }
    references
}

/// Whether the column is named after the table, like `account`, `account_id`, `idAccount` or
/// `from_account_no`.
pub fn matches_table_name(column_name: &str, table_name: &str) -> bool {
    let forms = list_name_forms(table_name);
    list_table_references(column_name)
        .iter()
        .any(|reference| forms.contains(reference))
}

/// Whether the name, like `id` or `row_number`, does not tell what the key identifies.
pub fn is_generic_key_name(name: &str) -> bool {
    let words = split_words(name);
    ROW_NUMBER_NAMES.contains(&words.concat().as_str())
        || words.iter().all(|word| {
            KEY_WORDS.contains(&word.as_str()) || WEAK_KEY_WORDS.contains(&word.as_str())
        })
}

/// Whether the column has the name of the key, optionally with a role as prefix or a number as
/// suffix. A generic key name matches nothing.
pub fn matches_key_name(column_name: &str, key_name: &str) -> bool {
    let column_words = split_words(column_name);
    let key_words = split_words(key_name);
    let has_same_words =
        column_words.ends_with(&key_words) || column_words.concat() == key_words.concat();
    !is_generic_key_name(key_name)
        && (column_name.eq_ignore_ascii_case(key_name)
            || is_possible_key_name(key_name) && has_same_words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognizes_key_names() {
        assert_eq!(split_words("geneID2"), ["gene", "id"]);
        assert!(is_key_name("customerId"));
        assert!(!is_key_name("has_id"));
        assert!(!is_key_name("order_no"));
        assert!(is_possible_key_name("order_no"));
    }

    #[test]
    fn matches_references_by_name() {
        for column_name in ["account", "account_id", "idAccount", "from_account_no"] {
            assert!(matches_table_name(column_name, "accounts"), "{column_name}");
        }
        assert!(matches_table_name("category1_id", "categories"));
        assert!(!matches_table_name("account_balance", "accounts"));
        assert!(matches_key_name("billing_cust_no", "cust_no"));
        assert!(!matches_key_name("id", "id"));
    }
}
