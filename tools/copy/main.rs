//! `cargo run --release --example copy -- FILE.sqlite URL` copies a database to PostgreSQL or
//! Trino.

mod tables;

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [sqlite_path, url] => tables::copy_tables(Path::new(sqlite_path), url),
        _ => Err("usage: copy FILE.sqlite URL".into()),
    }
}
