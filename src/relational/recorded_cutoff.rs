//! Records in a theory the part of the as-of filter that its rules depend on, and restores it.

use itertools::Itertools;

use super::tables::Tables;
use super::visibility::{RowFilter, RowVisibility, TimestampSource};
use crate::diagnostics::Diagnostic;
use crate::logic::{Classification, TimestampLink};
use crate::store::{ColumnPair, JoinCondition};

impl Tables {
    /// Sets the fields of `classification` that give each of `joins` the same filters as here.
    pub fn record_cutoff(&self, joins: &[JoinCondition], classification: &mut Classification) {
        let visibility = RowVisibility::for_target(self);
        let mut sources = Vec::new();
        for join in joins {
            for filter in visibility.get_join_filters(join) {
                match filter {
                    RowFilter::ExcludeRoot => {}
                    RowFilter::NotAfterCutoff {
                        timestamp, cutoff, ..
                    } => {
                        sources.extend([timestamp, cutoff]);
                    }
                    RowFilter::LabelKnown { timestamp, .. } => {
                        sources.push(timestamp);
                        classification.label_delay = self.label_delay;
                    }
                }
            }
        }
        for &column in &self.timestamp_columns {
            if sources.iter().any(|source| source.column == column) {
                let name = self.get_column_name(column);
                classification.timestamp_columns.push(name);
            }
        }
        for &table in &self.event_tables {
            let is_filtered = |join: &JoinCondition| {
                let has_source = |source: &TimestampSource| {
                    source.column.table == table
                        || source.joins.iter().any(|join| join.from == table)
                };
                join.to == table && sources.iter().any(has_source)
            };
            let is_inherited_from = sources
                .iter()
                .any(|source| !source.joins.is_empty() && source.column.table == table);
            if joins.iter().any(is_filtered) || is_inherited_from {
                let name = self.database.tables[table].name.clone();
                classification.event_tables.push(name);
            }
        }
        for link in &self.timestamp_links {
            if sources.iter().any(|source| source.joins.contains(link)) {
                let (child_columns, parent_columns) = link
                    .column_id_pairs()
                    .map(|(from, to)| (self.get_column_name(from), self.get_column_name(to)))
                    .unzip();
                classification.timestamp_links.push(TimestampLink {
                    child_columns,
                    parent_columns,
                });
            }
        }
    }

    /// The inverse of [`Tables::record_cutoff`]. Fails if a recorded column is absent.
    pub fn restore_cutoff(&mut self, classification: &Classification) -> Result<(), Diagnostic> {
        let names = classification.timestamp_columns.iter();
        self.timestamp_columns = names.map(|name| self.find_column(name)).try_collect()?;
        let links = classification.timestamp_links.iter();
        self.timestamp_links = links.map(|link| self.resolve_link(link)).try_collect()?;
        let names = classification.event_tables.iter();
        self.event_tables = names.map(|name| self.find_table(name)).try_collect()?;
        self.label_delay = classification.label_delay;
        Ok(())
    }

    fn resolve_link(&self, link: &TimestampLink) -> Result<JoinCondition, Diagnostic> {
        let mut column_pairs = Vec::new();
        for (child, parent) in link.child_columns.iter().zip(&link.parent_columns) {
            column_pairs.push(ColumnPair {
                from: self.find_column(child)?.column,
                to: self.find_column(parent)?.column,
            });
        }
        Ok(JoinCondition {
            from: self.find_table(&link.child_columns[0].table)?,
            to: self.find_table(&link.parent_columns[0].table)?,
            column_pairs,
        })
    }
}
