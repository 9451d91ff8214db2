//! Queries a database's catalog: its columns, declared foreign keys and views.

use super::drivers::{Connection, Dialect};
use crate::diagnostics::Result;
use crate::store::{Name, StorageType};

pub struct CatalogColumn {
    pub table: Name,
    pub name: Name,
    /// For a domain, the base type.
    pub sql_type: Name,
    /// The 1-based index in the primary key, or 0 if the column is not part of it.
    pub key_index: usize,
    /// The pseudo-column that identifies a row of `table`.
    pub row_id_column: Option<&'static str>,
    /// `None` if the type is not supported.
    pub storage: Option<StorageType>,
    pub is_permitted: bool,
    /// Only PostgreSQL has tables in several schemas.
    pub schema: Option<Name>,
}

/// One column pair of a foreign key.
pub struct ForeignKeyPart {
    pub table: Name,
    pub key_id: usize,
    pub parent_table: Name,
    pub column: Name,
    /// Empty if the key references the primary key implicitly.
    pub parent_column: Name,
    pub schema: Option<Name>,
    pub parent_schema: Option<Name>,
}

/// `selected` has the tables of the current schema, and those that their foreign keys lead to.
const POSTGRES_SELECTED_TABLES: &str = "WITH RECURSIVE selected(oid) AS (\
    SELECT t.oid FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = t.relnamespace \
    WHERE s.nspname = current_schema() AND t.relkind IN ('r', 'p', 'm', 'f') AND NOT t.relispartition \
    UNION SELECT k.confrelid FROM selected JOIN pg_constraint AS k ON k.conrelid = selected.oid \
    WHERE k.contype = 'f' AND k.conparentid = 0)";

/// information_schema shows no keys to a user who may only read. A domain may be based on a domain.
const POSTGRES_COLUMNS: &str = ", base_types(oid, base) AS (\
    SELECT oid, oid FROM pg_type WHERE typbasetype = 0 \
    UNION ALL SELECT y.oid, b.base FROM base_types AS b JOIN pg_type AS y ON y.typbasetype = b.oid) \
    SELECT t.relname, c.attname, format_type(y.oid, NULL), array_position(k.conkey, c.attnum), \
    CAST(t.relkind IN ('r', 'm') AND NOT t.relhassubclass AND has_table_privilege(t.oid, 'SELECT') AS INTEGER), \
    CAST(y.typcategory IN ('B', 'D', 'E', 'I', 'N', 'S', 'T', 'V') OR y.typname IN ('uuid', 'macaddr', 'char') AS INTEGER), \
    CAST(NOT (has_column_privilege(t.oid, c.attnum, 'SELECT') AND has_schema_privilege(s.oid, 'USAGE')) AS INTEGER), s.nspname \
    FROM selected JOIN pg_class AS t ON t.oid = selected.oid JOIN pg_namespace AS s ON s.oid = t.relnamespace \
    JOIN pg_attribute AS c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped \
    JOIN base_types AS b ON b.oid = c.atttypid JOIN pg_type AS y ON y.oid = b.base \
    LEFT JOIN pg_constraint AS k ON k.conrelid = t.oid AND k.contype = 'p' \
    ORDER BY t.relname, s.nspname <> current_schema(), s.nspname, c.attnum";

const SQLITE_COLUMNS: &str = "SELECT t.name, c.name, c.type, c.pk, NOT t.wr, 1, 0, NULL \
    FROM pragma_table_list AS t, pragma_table_xinfo(t.name) AS c \
    WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND c.hidden <> 1 \
    ORDER BY t.name, c.cid";

const TRINO_COLUMNS: &str = "SELECT c.table_name, c.column_name, c.data_type, 0, 0, \
    CAST(regexp_like(c.data_type, '^(boolean|(tiny|small|big)int|integer|real|double|decimal|(var)?char|date|time|uuid)') AS INTEGER), \
    0, NULL FROM information_schema.columns AS c JOIN information_schema.tables AS t ON t.table_name = c.table_name \
    WHERE c.table_schema = current_schema AND t.table_schema = current_schema AND t.table_type = 'BASE TABLE' \
    ORDER BY c.table_name, c.ordinal_position";

const POSTGRES_FOREIGN_KEYS: &str = " SELECT t.relname, k.oid, p.relname, child.attname, parent.attname, s.nspname, ps.nspname \
    FROM selected JOIN pg_constraint AS k ON k.conrelid = selected.oid AND k.contype = 'f' AND k.conparentid = 0 \
    JOIN pg_class AS t ON t.oid = k.conrelid JOIN pg_namespace AS s ON s.oid = t.relnamespace \
    JOIN pg_class AS p ON p.oid = k.confrelid JOIN pg_namespace AS ps ON ps.oid = p.relnamespace \
    CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair(child_column, parent_column, key_index) \
    JOIN pg_attribute AS child ON child.attrelid = t.oid AND child.attnum = pair.child_column \
    JOIN pg_attribute AS parent ON parent.attrelid = p.oid AND parent.attnum = pair.parent_column \
    ORDER BY t.relname, k.oid, pair.key_index";

const SQLITE_FOREIGN_KEYS: &str = "SELECT t.name, k.id, k.\"table\", k.\"from\", k.\"to\", NULL, NULL \
    FROM pragma_table_list AS t, pragma_foreign_key_list(t.name) AS k \
    WHERE t.schema = 'main' AND t.type = 'table' ORDER BY t.name, k.id, k.seq";

/// Lists the columns, grouped by table. Of two tables with one name, the current schema's is first.
pub fn query_columns(connection: &Connection) -> Result<Vec<CatalogColumn>> {
    let dialect = connection.dialect;
    let (statement, row_id_column) = match dialect {
        Dialect::Sqlite => (SQLITE_COLUMNS.into(), "_rowid_"),
        Dialect::Postgres => (
            [POSTGRES_SELECTED_TABLES, POSTGRES_COLUMNS].concat(),
            "ctid",
        ),
        Dialect::Trino => (TRINO_COLUMNS.into(), ""),
    };
    connection.query_rows(&statement, |row| CatalogColumn {
        table: row.get_name(0),
        name: row.get_name(1),
        sql_type: row.get_name(2),
        key_index: row.get_count(3),
        row_id_column: (row.get_count(4) == 1).then_some(row_id_column),
        storage: (row.get_count(5) == 1).then(|| get_storage_type(&row.get_name(2), dialect)),
        is_permitted: row.get_count(6) == 0,
        schema: Some(row.get_name(7)).filter(|name| !name.is_empty()),
    })
}

/// Lists the parts of the foreign keys, grouped by table and key.
pub fn query_foreign_keys(connection: &Connection) -> Result<Vec<ForeignKeyPart>> {
    let statement = match connection.dialect {
        Dialect::Sqlite => SQLITE_FOREIGN_KEYS.into(),
        Dialect::Postgres => [POSTGRES_SELECTED_TABLES, POSTGRES_FOREIGN_KEYS].concat(),
        Dialect::Trino => return Ok(Vec::new()),
    };
    connection.query_rows(&statement, |row| ForeignKeyPart {
        table: row.get_name(0),
        key_id: row.get_count(1),
        parent_table: row.get_name(2),
        column: row.get_name(3),
        parent_column: row.get_name(4),
        schema: Some(row.get_name(5)).filter(|name| !name.is_empty()),
        parent_schema: Some(row.get_name(6)).filter(|name| !name.is_empty()),
    })
}

/// The names of the views and of SQLite's virtual tables, which `query_columns` omits.
pub fn query_views(connection: &Connection) -> Result<Vec<Name>> {
    let statement = match connection.dialect {
        Dialect::Sqlite => {
            "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('view', 'virtual') ORDER BY 1"
        }
        Dialect::Postgres | Dialect::Trino => {
            "SELECT table_name FROM information_schema.tables \
            WHERE table_schema = current_schema AND table_type = 'VIEW' ORDER BY 1"
        }
    };
    connection.query_rows(statement, |row| row.get_name(0))
}

fn get_storage_type(sql_type: &str, dialect: Dialect) -> StorageType {
    let is_postgres = dialect == Dialect::Postgres;
    match sql_type.split('(').next().unwrap_or_default() {
        // SQLite does not enforce the declared type.
        _ if dialect == Dialect::Sqlite => StorageType::Any,
        "tinyint" | "smallint" | "integer" | "bigint" => StorageType::Integer,
        "double" | "double precision" => StorageType::Float,
        "text" | "varchar" | "character varying" => StorageType::Text,
        "date" => StorageType::Date,
        "timestamp without time zone" if is_postgres => StorageType::Timestamp,
        "timestamp with time zone" if is_postgres => StorageType::Instant,
        "money" => StorageType::Money,
        "interval" | "time without time zone" | "time with time zone" if is_postgres => {
            StorageType::Duration
        }
        "time" if !is_postgres => StorageType::Time,
        _ => StorageType::Other,
    }
}
