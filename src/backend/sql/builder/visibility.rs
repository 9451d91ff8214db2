//! Translates the row visibility filters.

use super::conditions::{JoinSource, ROOT_ALIAS, SqlBuilder};
use crate::backend::sql::cells::format_number;
use crate::backend::sql::drivers::Dialect;
use crate::backend::sql::syntax::{format_equalities, format_negation};
use crate::diagnostics::Result;
use crate::relational::{RowFilter, RowVisibility, TimestampSource};
use crate::store::{ColumnId, JoinCondition, Number, StorageType, format_seconds_formula};

impl SqlBuilder<'_> {
    /// The conditions under which the row `alias`, which `join` leads to, is visible.
    pub(super) fn format_join_filters(
        &self,
        join: &JoinCondition,
        alias: &str,
    ) -> Result<Vec<String>> {
        self.get_join_filters(join)
            .iter()
            .map(|filter| self.format_row_filter(filter, alias))
            .collect()
    }

    fn get_join_filters(&self, join: &JoinCondition) -> Vec<RowFilter> {
        RowVisibility::new(self.tables, self.root).get_join_filters(join)
    }

    /// Whether the condition of `join` refers to the root row for visibility.
    pub fn has_join_filters(&self, join: &JoinCondition) -> bool {
        !self.get_join_filters(join).is_empty()
    }

    fn format_row_filter(&self, filter: &RowFilter, alias: &str) -> Result<String> {
        match filter {
            RowFilter::ExcludeRoot => self.format_root_exclusion(alias),
            RowFilter::NotAfterCutoff {
                timestamp,
                cutoff,
                is_required,
            } => {
                let is_later = self.format_after_cutoff_test(alias, timestamp, cutoff)?;
                Ok(if *is_required {
                    format!("NOT ({is_later})")
                } else {
                    format_negation(&is_later)
                })
            }
            RowFilter::LabelKnown { timestamp, delay } => {
                let row_time = self.format_timestamp(alias, timestamp, "MAX")?;
                let root_time = self.format_timestamp(ROOT_ALIAS, timestamp, "MIN")?;
                Ok(format!(
                    "{} + {} < {}",
                    self.convert_to_linear_scale(row_time, timestamp.column),
                    format_number(Number::from_f64(*delay)),
                    self.convert_to_linear_scale(root_time, timestamp.column)
                ))
            }
        }
    }

    /// The condition that `timestamp` of the row `alias` is greater than `cutoff` of the root row.
    /// It is NULL if either is missing.
    pub fn format_after_cutoff_test(
        &self,
        alias: &str,
        timestamp: &TimestampSource,
        cutoff: &TimestampSource,
    ) -> Result<String> {
        // Two native dates are comparable without conversion.
        let are_native_dates = [timestamp, cutoff].iter().all(|source| {
            source.joins.is_empty() && self.get_column(source.column).storage == StorageType::Date
        });
        if are_native_dates {
            return Ok(format!(
                "{} > {}",
                self.format_reference(alias, timestamp.column),
                self.format_reference(ROOT_ALIAS, cutoff.column)
            ));
        }
        Ok(format!(
            "{} > {}",
            self.format_timestamp(alias, timestamp, "MAX")?,
            self.format_timestamp(ROOT_ALIAS, cutoff, "MIN")?
        ))
    }

    /// The value of `source` for the row `alias`. The aggregate `function` selects one of several
    /// inherited values.
    fn format_timestamp(
        &self,
        alias: &str,
        source: &TimestampSource,
        function: &str,
    ) -> Result<String> {
        if source.joins.is_empty() {
            return self.format_value(alias, source.column);
        }
        let subquery = self.format_parent_subquery(alias, source, function)?;
        if self.get_dialect() != Dialect::Trino {
            return Ok(subquery);
        }
        let sources = self.list_timestamp_sources(source.joins[0].from);
        let index = sources.iter().position(|other| other == source);
        let name = format_timestamp_name(function, index.expect("the source is of its table"));
        Ok(format!("{alias}.{name}"))
    }

    fn list_timestamp_sources(&self, table: usize) -> Vec<TimestampSource> {
        RowVisibility::new(self.tables, self.root).list_timestamp_sources(table)
    }

    /// Trino allows no correlated subquery in the condition of an outer join, so there a derived
    /// table adds the inherited timestamps of `table` as columns. `None` if that is not needed.
    pub(super) fn format_table_with_timestamps(&self, table: usize, alias: &str) -> Option<String> {
        if self.get_dialect() != Dialect::Trino {
            return None;
        }
        let mut select_list = String::new();
        for (index, source) in self.list_timestamp_sources(table).iter().enumerate() {
            for function in ["MIN", "MAX"] {
                // `format_timestamp` reports the error, if a filter needs this source.
                if !source.joins.is_empty()
                    && let Ok(subquery) = self.format_parent_subquery("c", source, function)
                {
                    let name = format_timestamp_name(function, index);
                    select_list += &format!(", {subquery} AS {name}");
                }
            }
        }
        let child_table = self.format_plain_table(table, "c");
        (!select_list.is_empty())
            .then(|| format!("(SELECT c.*{select_list} FROM {child_table}) AS {alias}"))
    }

    fn format_parent_subquery(
        &self,
        alias: &str,
        source: &TimestampSource,
        function: &str,
    ) -> Result<String> {
        let mut child_alias = alias.to_string();
        let mut parent_tables = Vec::new();
        let mut conditions = Vec::new();
        for join in &source.joins {
            let parent_alias = format!("{child_alias}p");
            let keys = self.format_join_keys(join, JoinSource::Row(&child_alias), &parent_alias);
            parent_tables.push(self.format_plain_table(join.to, &parent_alias));
            conditions.push(format_equalities(&keys.target, &keys.source));
            child_alias = parent_alias;
        }
        Ok(format!(
            "(SELECT {function}({}) FROM {} WHERE {})",
            self.format_value(&child_alias, source.column)?,
            parent_tables.join(", "),
            conditions.join(" AND ")
        ))
    }

    /// Converts `value`, a value of `column`, to seconds if it is a date.
    fn convert_to_linear_scale(&self, value: String, column: ColumnId) -> String {
        if !self.get_column(column).column_type.is_date() {
            return value;
        }
        format_seconds_formula(&format!("CAST({value} AS BIGINT)"), "/", "%")
    }
}

fn format_timestamp_name(function: &str, source_index: usize) -> String {
    format!("\"{function} timestamp #{source_index}\"")
}
