//! Cached queries on the taxonomy database: senses, class names and hypernyms.
//!
//! The hypernym graph of a user's taxonomy may have cycles.

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Params};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::control::lock_mutex;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::logic::Taxonomy;
use crate::store::Name;

static WORDNET_DATABASE: &[u8] = include_bytes!("../../data/wordnet.sqlite");

/// The open transaction avoids a file lock per query. The query fails if the schema is wrong.
const INITIALIZATION_SQL: &str = "BEGIN; \
    SELECT s.id, s.lemma, n.lemma, n.number, n.synset, h.synset, h.parent, i.form, i.lemma \
    FROM synset s, sense n, hypernym h, irregular i LIMIT 0";

/// The id of a synonym set, which is a class of the taxonomy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Synset(i64);

/// Synsets with the length of the shortest hypernym path to each, in ascending order of length.
pub type Ancestors = IndexMap<Synset, usize, FxBuildHasher>;

pub struct Lexicon {
    taxonomy: Taxonomy,
    connection: Mutex<Connection>,
    hypernym_cache: Mutex<FxHashMap<Synset, Arc<[Synset]>>>,
    class_name_cache: Mutex<FxHashMap<Synset, Name>>,
}

impl Lexicon {
    pub fn open(taxonomy: &Taxonomy) -> Result<Lexicon> {
        let connection =
            open_connection(taxonomy).map_err(|error| create_read_error(taxonomy, error))?;
        Ok(Lexicon {
            taxonomy: taxonomy.clone(),
            connection: Mutex::new(connection),
            hypernym_cache: Mutex::default(),
            class_name_cache: Mutex::default(),
        })
    }

    pub(super) fn taxonomy(&self) -> &Taxonomy {
        &self.taxonomy
    }

    fn query_column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        lock_mutex(&self.connection)
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_map(params, |row| row.get(0))?.collect())
            .map_err(|error| create_read_error(&self.taxonomy, error))
    }

    fn query_synsets(&self, sql: &str, params: impl Params) -> Result<Vec<Synset>> {
        let ids = self.query_column(sql, params)?;
        Ok(ids.into_iter().map(Synset).collect())
    }

    /// The senses of `lemma`, most frequent first.
    pub(super) fn find_senses(&self, lemma: &str) -> Result<Vec<Synset>> {
        let sql = "SELECT synset FROM sense WHERE lemma = ? ORDER BY number";
        self.query_synsets(sql, [lemma])
    }

    /// The lemmas of which `form` is an irregular plural.
    pub(super) fn find_irregular_singulars(&self, form: &str) -> Result<Vec<String>> {
        let sql = "SELECT lemma FROM irregular WHERE form = ? ORDER BY lemma";
        self.query_column(sql, [form])
    }

    /// The synset of a class name such as `stream.n.02`. A bare lemma denotes its first sense.
    pub fn find_synset(&self, class_name: &str) -> Result<Option<Synset>> {
        let mut lemma = class_name;
        let mut sense_number = 1_usize;
        if let Some((prefix, suffix)) = class_name.rsplit_once(".n.")
            && let Ok(number) = suffix.parse()
        {
            lemma = prefix;
            sense_number = number;
        }
        let senses = self.find_senses(&normalize_lemma(lemma))?;
        let sense_index = sense_number.checked_sub(1);
        Ok(sense_index.and_then(|index| senses.get(index).copied()))
    }

    /// The inverse of [`Lexicon::find_synset`]. The name is a bare lemma if that has only one
    /// sense.
    pub fn get_class_name(&self, synset: Synset) -> Result<Name> {
        if let Some(name) = lock_mutex(&self.class_name_cache).get(&synset) {
            return Ok(name.clone());
        }
        let Synset(id) = synset;
        let lemma = self
            .query_column::<String>("SELECT lemma FROM synset WHERE id = ?", [id])?
            .concat();
        let senses = self.find_senses(&lemma)?;
        let Some(sense_index) = senses.iter().position(|&sense| sense == synset) else {
            let reason = format!("synset {id} is not a sense of its lemma `{lemma}`");
            return Err(create_read_error(&self.taxonomy, reason));
        };
        let name = if senses.len() == 1 {
            Name::from(lemma)
        } else {
            Name::from(format!("{lemma}.n.{:02}", sense_index + 1))
        };
        lock_mutex(&self.class_name_cache).insert(synset, name.clone());
        Ok(name)
    }

    /// The direct hypernyms of `synset`.
    pub fn get_hypernyms(&self, synset: Synset) -> Result<Arc<[Synset]>> {
        if let Some(hypernyms) = lock_mutex(&self.hypernym_cache).get(&synset) {
            return Ok(hypernyms.clone());
        }
        let Synset(id) = synset;
        let hypernyms: Arc<[Synset]> = self
            .query_synsets("SELECT parent FROM hypernym WHERE synset = ?", [id])?
            .into();
        lock_mutex(&self.hypernym_cache).insert(synset, hypernyms.clone());
        Ok(hypernyms)
    }

    /// `senses` and their transitive hypernyms, by breadth-first search. Each synset is visited
    /// once, so the search terminates on a cycle.
    pub fn find_ancestors(&self, senses: &[Synset]) -> Result<Ancestors> {
        let mut ancestors: Ancestors = senses.iter().map(|&sense| (sense, 0)).collect();
        let mut next_index = 0;
        while let Some((&synset, &distance)) = ancestors.get_index(next_index) {
            for &hypernym in self.get_hypernyms(synset)?.iter() {
                ancestors.entry(hypernym).or_insert(distance + 1);
            }
            next_index += 1;
        }
        Ok(ancestors)
    }
}

/// The length of the shortest path through a common ancestor, if there is one.
pub fn compute_path_distance(left: &Ancestors, right: &Ancestors) -> Option<usize> {
    left.iter()
        .filter_map(|(synset, left_distance)| Some(left_distance + right.get(synset)?))
        .min()
}

/// The form in which the database stores a lemma.
pub(super) fn normalize_lemma(text: &str) -> String {
    text.to_lowercase().replace(' ', "_")
}

fn open_connection(taxonomy: &Taxonomy) -> rusqlite::Result<Connection> {
    let connection = match taxonomy {
        Taxonomy::WordNet => {
            let mut connection = Connection::open_in_memory()?;
            connection.deserialize_bytes("main", WORDNET_DATABASE)?;
            connection
        }
        Taxonomy::File(path) => {
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?
        }
    };
    connection.execute_batch(INITIALIZATION_SQL)?;
    Ok(connection)
}

fn create_read_error(taxonomy: &Taxonomy, reason: impl Display) -> Error {
    let name = match taxonomy {
        Taxonomy::WordNet => "WordNet".into(),
        Taxonomy::File(path) => path.to_string_lossy(),
    };
    Diagnostic::error(format!("cannot read the taxonomy {name}: {reason}"))
        .with_hint("--wordnet takes a SQLite file with the schema in docs/wordnet.md")
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_name_round_trips() -> Result<()> {
        let lexicon = Lexicon::open(&Taxonomy::WordNet)?;
        let synset = lexicon.find_synset("apple")?.unwrap();
        assert_eq!(lexicon.get_class_name(synset)?, "apple.n.01");
        assert_eq!(lexicon.find_synset("apple.n.01")?, Some(synset));
        assert_eq!(lexicon.find_synset("apple.n.00")?, None);
        assert_eq!(lexicon.find_synset("apple.n.99")?, None);
        Ok(())
    }

    #[test]
    fn path_distance_is_minimum_over_common_ancestors() {
        let left = Ancestors::from_iter([(Synset(1), 0), (Synset(2), 1), (Synset(3), 2)]);
        let right = Ancestors::from_iter([(Synset(4), 0), (Synset(3), 1), (Synset(2), 4)]);
        assert_eq!(compute_path_distance(&left, &right), Some(3));
        assert_eq!(compute_path_distance(&left, &Ancestors::default()), None);
    }
}
