//! `normalize_category` in SQL.
//!
//! No dialect has Unicode case folding, and SQLite has no normalization. But a value is only
//! compared with known constants, so it suffices to replace the characters that could make it equal
//! to one of them.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::drivers::Dialect;
use super::stages::ExpressionChain;
use crate::store::{Cell, ColumnType, normalize_category};

/// The later planes have no character with a case or a decomposition.
const LAST_NORMALIZED_CHARACTER: char = '\u{2ffff}';

struct CharacterMapping {
    character: char,
    normalized: String,
}

static TEXT_MAPPINGS: LazyLock<Vec<CharacterMapping>> =
    LazyLock::new(|| list_mappings(ColumnType::Text));
static CODE_MAPPINGS: LazyLock<Vec<CharacterMapping>> =
    LazyLock::new(|| list_mappings(ColumnType::Code));

/// The characters beyond ASCII that normalization changes.
fn list_mappings(column_type: ColumnType) -> Vec<CharacterMapping> {
    ('\u{80}'..=LAST_NORMALIZED_CHARACTER)
        .map(|character| CharacterMapping {
            character,
            normalized: normalize_category(character.encode_utf8(&mut [0; 4]), column_type),
        })
        .filter(|mapping| mapping.normalized.chars().ne([mapping.character]))
        .collect()
}

/// Normalizes text as far as a comparison with some constants requires.
pub struct CategoryNormalizer {
    dialect: Dialect,
    column_type: ColumnType,
    /// The normalized constants, one per line.
    constants: String,
    characters: FxHashSet<char>,
}

impl CategoryNormalizer {
    pub fn new<'c>(
        dialect: Dialect,
        column_type: ColumnType,
        constants: impl IntoIterator<Item = &'c Cell>,
    ) -> CategoryNormalizer {
        let constants = constants
            .into_iter()
            .filter_map(Cell::as_text)
            .map(|text| normalize_category(text, column_type))
            .join("\n");
        CategoryNormalizer {
            dialect,
            column_type,
            characters: constants.chars().collect(),
            constants,
        }
    }

    /// Whether a constant is an integer, which a value with a zero fraction can equal.
    pub fn has_integer_constant(&self) -> bool {
        self.constants.lines().any(|constant| {
            let digits = constant.strip_prefix('-').unwrap_or(constant);
            digits.bytes().all(|byte| byte.is_ascii_digit())
        })
    }

    /// Applies the case folding and the decomposition to `text`.
    pub fn normalize_characters(&self, text: &mut ExpressionChain) {
        let mappings = if self.column_type == ColumnType::Text {
            text.wrap_expression(|text| self.dialect.lowercase_ascii(text));
            &TEXT_MAPPINGS
        } else {
            &CODE_MAPPINGS
        };
        let replacements = mappings
            .iter()
            .filter(|mapping| self.is_in_constant(&mapping.normalized))
            .map(|mapping| (mapping.character, mapping.normalized.as_str()))
            .collect_vec();
        text.replace_characters(self.dialect, &replacements);
    }

    fn is_in_constant(&self, text: &str) -> bool {
        // The first test is a fast path.
        text.chars()
            .all(|character| self.characters.contains(&character))
            && self.constants.contains(text)
    }

    /// Makes the statement fail with `message` if the normalized `text` has a character that is
    /// neither ASCII nor in a constant. Its normalization may then be incomplete.
    pub fn require_known_characters(&self, text: &mut ExpressionChain, message: &str) {
        let characters = (' '..='~').chain(self.characters.iter().copied());
        let characters = characters.filter(|&character| character != '\n');
        let known = self
            .dialect
            .quote_string(&String::from_iter(characters.sorted().dedup()));
        text.bind_expression(|text| {
            let failure = self.dialect.format_failure(message, text);
            format!("CASE WHEN LTRIM({text}, {known}) <> '' THEN {failure} ELSE {text} END")
        });
    }
}
