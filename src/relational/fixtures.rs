//! A small schema without rows, for unit tests: loans and cards that belong to accounts.

use std::sync::Arc;

use super::tables::Tables;
use crate::store::{Column, ColumnId, ColumnPair, ColumnType, Database, JoinCondition, Table};

pub const LOAN: usize = 0;
pub const ACCOUNT: usize = 1;
pub const CARD: usize = 2;

pub const LOAN_STATUS: ColumnId = ColumnId {
    table: LOAN,
    column: 1,
};
pub const LOAN_DATE: ColumnId = ColumnId {
    table: LOAN,
    column: 2,
};
pub const ACCOUNT_BALANCE: ColumnId = ColumnId {
    table: ACCOUNT,
    column: 1,
};
pub const CARD_ISSUED: ColumnId = ColumnId {
    table: CARD,
    column: 1,
};
pub const CARD_CLOSED: ColumnId = ColumnId {
    table: CARD,
    column: 2,
};

/// Joins on the first column of each table, which is the account's key.
pub fn create_join(from: usize, to: usize) -> JoinCondition {
    JoinCondition {
        from,
        to,
        column_pairs: vec![ColumnPair { from: 0, to: 0 }],
    }
}

fn create_table(name: &str, columns: &[(&str, ColumnType)]) -> Table {
    let columns = columns
        .iter()
        .map(|&(name, column_type)| Arc::new(Column::new(name.into(), column_type)));
    Table {
        name: name.into(),
        columns: columns.collect(),
        ..Table::default()
    }
}

pub fn create_tables() -> Tables {
    use ColumnType::{Date, Key, Number, Text};
    Tables {
        database: Database::new(vec![
            create_table(
                "loan",
                &[("account", Key), ("status", Text), ("date", Date)],
            ),
            create_table("account", &[("id", Key), ("balance", Number)]),
            create_table(
                "card",
                &[("account", Key), ("issued", Date), ("closed", Date)],
            ),
        ]),
        foreign_keys: vec![create_join(LOAN, ACCOUNT), create_join(CARD, ACCOUNT)],
        target: Some(LOAN_STATUS),
        timestamp_columns: vec![LOAN_DATE, CARD_ISSUED],
        ..Tables::default()
    }
}
