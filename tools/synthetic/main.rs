//! `cargo run --release --example synthetic -- R20.T500.F2 out.sqlite [SEED [ROW_SEED]]` writes a
//! random database, and prints the rules that define its labels.

mod database;

use std::error::Error;
use std::path::Path;

use database::{DatabaseShape, SyntheticDatabase};

const USAGE: &str = "usage: synthetic R20.T500.F2 NEW_FILE [SEED [ROW_SEED]]";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [shape, path, seeds @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let schema_seed = seeds.first().map_or(Ok(0), |seed| seed.parse())?;
    let row_seed = seeds.get(1).map_or(Ok(0), |seed| seed.parse())?;
    let database = SyntheticDatabase::new(parse_shape(shape)?, schema_seed);
    database.write_sqlite(Path::new(path), row_seed)?;
    print!("{}", database.format_theory());
    Ok(())
}

/// Parses `R<table count>.T<row count>.F<foreign key count>`.
fn parse_shape(text: &str) -> Result<DatabaseShape, Box<dyn Error>> {
    let counts: Vec<usize> = text
        .split('.')
        .map(|part| part.trim_start_matches(['R', 'T', 'F']).parse())
        .collect::<Result<_, _>>()?;
    match counts[..] {
        [table_count @ (2..), row_count @ (1..), key_count] => Ok(DatabaseShape {
            table_count,
            row_count,
            foreign_key_count: key_count,
        }),
        _ => Err(format!(
            "invalid shape {text}: expected Rx.Ty.Fz with x >= 2 tables and y >= 1 rows"
        )
        .into()),
    }
}
