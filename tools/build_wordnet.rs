//! Builds `data/wordnet.sqlite` from WordNet 3.0's dictionary files (Debian's `wordnet-base`):
//!
//!     cargo run --example build-wordnet -- /usr/share/wordnet data/wordnet.sqlite
//!
//! The manual page wndb(5) specifies the record formats.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use rusqlite::{Connection, params};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let [_, dictionary_directory, output_path] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: build-wordnet DICTIONARY_DIRECTORY OUTPUT.sqlite".into());
    };
    let mut database = Connection::open_in_memory()?;
    database.execute_batch(include_str!("../src/lexicon/schema.sql"))?;
    let directory = Path::new(dictionary_directory);
    import_records(&database, &directory.join("data.noun"), insert_synset)?;
    import_records(&database, &directory.join("index.noun"), insert_senses)?;
    import_records(
        &database,
        &directory.join("noun.exc"),
        insert_irregular_forms,
    )?;
    // WordNet's licence requires its text in every copy.
    database.execute_batch("CREATE TABLE licence (text TEXT NOT NULL)")?;
    database.execute(
        "INSERT INTO licence VALUES (?)",
        [include_str!("../data/WORDNET-LICENSE")],
    )?;
    database.execute_batch("VACUUM")?;
    Ok(fs::write(output_path, &*database.serialize("main")?)?)
}

/// Calls `insert_record` with the fields of each line, except the licence header, which is
/// indented.
fn import_records(
    database: &Connection,
    path: &Path,
    insert_record: fn(&Connection, &[&str]) -> Result<()>,
) -> Result<()> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    for line in text.lines().filter(|line| !line.starts_with(' ')) {
        insert_record(database, &line.split_whitespace().collect::<Vec<_>>())?;
    }
    Ok(())
}

/// `offset file type word_count (word id)... pointer_count (symbol offset type source)... | gloss`
fn insert_synset(database: &Connection, fields: &[&str]) -> Result<()> {
    let id: i64 = fields[0].parse()?;
    database
        .prepare_cached("INSERT INTO synset VALUES (?, ?)")?
        .execute(params![id, fields[4].to_lowercase()])?;
    let word_count = usize::from_str_radix(fields[3], 16)?;
    let pointer_fields = &fields[4 + 2 * word_count..];
    let pointer_count = pointer_fields[0].parse()?;
    for pointer in pointer_fields[1..].chunks(4).take(pointer_count) {
        // `@` is a hypernym pointer, and `@i` an instance hypernym pointer.
        if let ["@" | "@i", parent, "n", _] = pointer {
            let mut insert =
                database.prepare_cached("INSERT OR IGNORE INTO hypernym VALUES (?, ?)")?;
            insert.execute([id, parent.parse()?])?;
        }
    }
    Ok(())
}

/// `lemma type synset_count ... offset...`, with the most frequent sense first.
fn insert_senses(database: &Connection, fields: &[&str]) -> Result<()> {
    let synset_count: usize = fields[2].parse()?;
    let offsets = &fields[fields.len() - synset_count..];
    let mut insert = database.prepare_cached("INSERT INTO sense VALUES (?, ?, ?)")?;
    for (offset, sense_number) in offsets.iter().zip(1_i64..) {
        insert.execute(params![fields[0], sense_number, offset.parse::<i64>()?])?;
    }
    Ok(())
}

/// `inflected_form lemma...`
fn insert_irregular_forms(database: &Connection, fields: &[&str]) -> Result<()> {
    let mut insert = database.prepare_cached("INSERT OR IGNORE INTO irregular VALUES (?, ?)")?;
    for lemma in &fields[1..] {
        insert.execute([fields[0], lemma])?;
    }
    Ok(())
}
