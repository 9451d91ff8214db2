//! Copies the tables of a SQLite file to a server, so that the backends can be compared on the same
//! data.

use std::error::Error;
use std::path::Path;

use ilp::Watch;
use ilp::internal::{Connection, Dialect, quote_identifier};
use itertools::Itertools;
use rusqlite::types::Value;

const ROWS_PER_STATEMENT: usize = 2000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct ColumnDefinition {
    name: String,
    /// The declared SQLite type, in upper case.
    declared_type: String,
}

/// The schema that `url` names must exist. Primary and foreign keys are copied to PostgreSQL only.
pub fn copy_tables(sqlite_path: &Path, url: &str) -> Result<()> {
    let copier = TableCopier {
        source: rusqlite::Connection::open(sqlite_path)?,
        server: Connection::open(Path::new(url), &Watch::default())?,
    };
    let is_postgres = copier.server.dialect == Dialect::Postgres;
    if is_postgres {
        // Ends the connection's read-only transaction, and keeps that transaction's search path.
        copier.execute_statement(
            "SELECT set_config('search_path', current_setting('search_path'), false); COMMIT",
        )?;
    }
    let tables = copier.query_names("SELECT name FROM sqlite_schema WHERE type = ?", "table")?;
    for table in &tables {
        copier.copy_table(table)?;
        if is_postgres {
            copier.copy_primary_key(table)?;
        }
    }
    // A foreign key can be added only once the referenced table has its primary key.
    if is_postgres {
        for table in &tables {
            copier.copy_foreign_keys(table)?;
            copier.execute_statement(&format!("ANALYZE {}", quote_identifier(table)))?;
        }
    }
    Ok(())
}

struct TableCopier {
    source: rusqlite::Connection,
    server: Connection,
}

impl TableCopier {
    fn execute_statement(&self, statement: &str) -> Result<()> {
        self.server.for_each_row(statement, |_| ())?;
        Ok(())
    }

    /// Runs `query` on the source, and returns its first column.
    fn query_names(&self, query: &str, parameter: &str) -> rusqlite::Result<Vec<String>> {
        self.source
            .prepare(query)?
            .query_map([parameter], |row| row.get(0))?
            .collect()
    }

    fn read_columns(&self, table: &str) -> rusqlite::Result<Vec<ColumnDefinition>> {
        self.source
            .prepare("SELECT name, upper(type) FROM pragma_table_info(?)")?
            .query_map([table], |row| {
                Ok(ColumnDefinition {
                    name: row.get(0)?,
                    declared_type: row.get(1)?,
                })
            })?
            .collect()
    }

    fn copy_table(&self, table: &str) -> Result<()> {
        let columns = self.read_columns(table)?;
        let table = quote_identifier(table);
        let definitions = columns
            .iter()
            .map(|column| {
                format!(
                    "{} {}",
                    quote_identifier(&column.name),
                    convert_type(&column.declared_type)
                )
            })
            .join(", ");
        self.execute_statement(&format!("CREATE TABLE {table} ({definitions})"))?;
        let mut select = self.source.prepare(&format!("SELECT * FROM {table}"))?;
        let rows = select.query_map([], |row| self.format_row(row, &columns))?;
        for batch in &rows.chunks(ROWS_PER_STATEMENT) {
            let values = batch.process_results(|mut rows| rows.join(", "))?;
            self.execute_statement(&format!("INSERT INTO {table} VALUES {values}"))?;
        }
        Ok(())
    }

    /// Formats `row` as a parenthesized list of the server's literals.
    fn format_row(
        &self,
        row: &rusqlite::Row,
        columns: &[ColumnDefinition],
    ) -> rusqlite::Result<String> {
        let dialect = self.server.dialect;
        let mut literals = Vec::new();
        for (column_index, column) in columns.iter().enumerate() {
            literals.push(match row.get(column_index)? {
                Value::Integer(integer) => integer.to_string(),
                Value::Real(float) => format!("{float:e}"),
                Value::Text(text) if column.declared_type == "DATE" => {
                    format!("DATE {}", dialect.quote_string(&text))
                }
                Value::Text(text) => dialect.quote_string(&text),
                _ => "NULL".into(),
            });
        }
        Ok(format!("({})", literals.join(", ")))
    }

    fn copy_primary_key(&self, table: &str) -> Result<()> {
        let columns = self.query_names(
            "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk",
            table,
        )?;
        if columns.is_empty() {
            return Ok(());
        }
        self.execute_statement(&format!(
            "ALTER TABLE {} ADD PRIMARY KEY ({})",
            quote_identifier(table),
            columns
                .iter()
                .map(|column| quote_identifier(column))
                .format(", ")
        ))
    }

    /// The constraints are `NOT VALID`, since SQLite may hold rows that violate them.
    fn copy_foreign_keys(&self, table: &str) -> Result<()> {
        let mut select = self.source.prepare(
            r#"SELECT group_concat('"' || replace("from", '"', '""') || '"'), "table"
               FROM pragma_foreign_key_list(?) GROUP BY id"#,
        )?;
        let mut foreign_keys = select.query([table])?;
        while let Some(foreign_key) = foreign_keys.next()? {
            let quoted_columns: String = foreign_key.get(0)?;
            let parent_table: String = foreign_key.get(1)?;
            self.execute_statement(&format!(
                "ALTER TABLE {} ADD FOREIGN KEY ({quoted_columns}) REFERENCES {} NOT VALID",
                quote_identifier(table),
                quote_identifier(&parent_table)
            ))?;
        }
        Ok(())
    }
}

/// Maps a declared SQLite type to a type that both PostgreSQL and Trino have.
fn convert_type(declared_type: &str) -> &'static str {
    match declared_type {
        "INTEGER" => "BIGINT",
        "REAL" => "DOUBLE PRECISION",
        "DATE" => "DATE",
        _ => "VARCHAR",
    }
}
