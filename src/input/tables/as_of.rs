//! Chooses the as-of cutoff, so that rules cannot read rows that are later than the target row, and
//! reports where it hides nearly all rows or none.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::overrides::find_column;
use super::related_rows::RelatedRowCounter;
use super::row_timestamps::{RowTimestamps, is_entirely_after, is_numeric_time};
use super::time_names::{is_audit_name, is_birth_name, is_enrolment_name, is_year_name};
use super::unparsed_times::{find_unparsed_time, report_unparsed_time};
use crate::backend::{CutoffCounts, TableBackend};
use crate::diagnostics::{Diagnostic, Result, format_count};
use crate::relational::{Tables, TimestampSource};
use crate::settings::Settings;
use crate::store::{ColumnId, ColumnType, JoinCondition};

/// With a smaller fraction of earlier rows, a cutoff hides nearly all of them.
const MIN_EARLIER_FRACTION: f64 = 0.03;
/// A date that more rows lack, such as that of a cancellation, is not inferred to be the cutoff.
const MAX_MISSING_FRACTION: f64 = 0.2;
const PLAUSIBLE_YEARS: RangeInclusive<f64> = 1800.0..=2200.0;

/// Sets the as-of filter of `tables` from `settings`, or else from the data. Returns the warnings.
pub fn choose_timestamp_columns(
    tables: &mut Tables,
    settings: &Settings,
    backend: &dyn TableBackend,
) -> Result<Vec<Diagnostic>> {
    let Some(target) = tables.target else {
        return Ok(Vec::new());
    };
    let mut chooser = CutoffChooser {
        tables,
        target_table: target.table,
        backend,
        warnings: Vec::new(),
    };
    let timestamps = match settings.as_of.as_deref() {
        Some(value) if value.eq_ignore_ascii_case("none") => None,
        Some(value) => Some(chooser.resolve_as_of(value)?),
        None => {
            let timestamps = chooser.infer_timestamps(settings)?;
            if timestamps.is_none() {
                chooser.check_unparsed_cutoff()?;
            }
            timestamps
        }
    };
    let mut later_columns = Vec::new();
    if let Some(timestamps) = &timestamps {
        chooser.check_unparsed_events(timestamps)?;
        later_columns = chooser.list_later_dates(&timestamps.cutoff)?;
    }
    let warnings = chooser.warnings;
    let Some(timestamps) = timestamps else {
        if settings.label_delay.is_some() {
            let error = Diagnostic::error("--label-delay needs an as-of column");
            return Err(error.with_hint("name one with `--as-of COLUMN`").into());
        }
        return Ok(warnings);
    };
    timestamps.store_in(tables);
    tables.label_delay = settings.label_delay;
    if !later_columns.is_empty() {
        let database = &tables.database;
        let names = later_columns
            .iter()
            .map(|&id| database.format_column_name(id));
        let note = format!(
            "Dates after the cutoff are not tested: {}.",
            names.format(", ")
        );
        tables.notes.push(note);
        tables.ignored_columns.extend(later_columns);
    }
    if settings.as_of.is_none() {
        let name = tables.database.format_column_name(timestamps.cutoff.column);
        let labels = match settings.label_delay {
            Some(_) => "",
            None => ", as are the labels of other rows",
        };
        tables.notes.push(format!(
            "Rows dated after {name} are hidden{labels}. `--as-of none` shows them."
        ));
    }
    Ok(warnings)
}

struct CutoffChooser<'a> {
    tables: &'a Tables,
    target_table: usize,
    backend: &'a dyn TableBackend,
    warnings: Vec<Diagnostic>,
}

impl CutoffChooser<'_> {
    /// The timestamps for an `--as-of` value, which lists columns and `table=none`.
    fn resolve_as_of(&mut self, value: &str) -> Result<RowTimestamps> {
        let tables = self.tables;
        let preferred_table = Some(self.target_table);
        let mut columns = Vec::new();
        let mut undated_tables = Vec::new();
        // A name may contain a comma, so `value` is looked up whole before it is split.
        if let Ok(id) = find_column(tables, value, "--as-of", preferred_table) {
            columns.push(id);
        } else {
            for item in value.split(',') {
                match item.trim().strip_suffix("=none") {
                    Some(name) => undated_tables.push(tables.find_table(name)?),
                    None => columns.push(find_column(tables, item, "--as-of", preferred_table)?),
                }
            }
        }
        self.check_time_columns(&columns)?;
        let cutoff = self.list_parent_paths().into_iter().find_map(|joins| {
            let table = self.get_last_table(&joins);
            let column = *columns.iter().find(|id| id.table == table)?;
            Some(TimestampSource { joins, column })
        });
        let Some(cutoff) = cutoff else {
            let text = format!(
                "--as-of needs a column of `{}`, or of a table that it references",
                tables.database.tables[self.target_table].name
            );
            return Err(Diagnostic::error(text).into());
        };
        let timestamps = RowTimestamps::new(tables, cutoff, &columns, &undated_tables);
        let counts = self.count_related_rows(&timestamps)?;
        self.warn_about_filter(&timestamps, &counts);
        Ok(timestamps)
    }

    /// Fails unless `columns` are in distinct tables, and are all dates or all numbers.
    fn check_time_columns(&self, columns: &[ColumnId]) -> Result<()> {
        let database = &self.tables.database;
        if let Some(id) = columns.iter().duplicates_by(|id| id.table).next() {
            let name = &database.tables[id.table].name;
            return Err(Diagnostic::error(format!("--as-of has two columns of `{name}`")).into());
        }
        if columns.iter().all(|&id| is_numeric_time(&database[id])) {
            return Ok(());
        }
        let mut ids = columns.iter();
        let Some(&id) = ids.find(|&&id| !database[id].column_type.is_date()) else {
            return Ok(());
        };
        let name = database.format_column_name(id);
        let error = Diagnostic::error(format!("--as-of: `{name}` is not a date column"));
        let hint =
            "if time is a number, name its column in each table: `--as-of loan.week,trans.week`";
        Err(error.with_hint(hint).into())
    }

    /// The shortest path of foreign keys to the target table and to each table that it references,
    /// by length.
    fn list_parent_paths(&self) -> Vec<Vec<JoinCondition>> {
        let mut paths = vec![Vec::new()];
        let mut index = 0;
        while index < paths.len() {
            let table = self.get_last_table(&paths[index]);
            for key in &self.tables.foreign_keys {
                if key.from == table && paths.iter().all(|path| self.get_last_table(path) != key.to)
                {
                    paths.push([&paths[index], std::slice::from_ref(key)].concat());
                }
            }
            index += 1;
        }
        paths
    }

    fn get_last_table(&self, path: &[JoinCondition]) -> usize {
        path.last().map_or(self.target_table, |join| join.to)
    }

    /// `None` if the target rows are undated. Fails if every related row is after the cutoff,
    /// because those rows may be either the history of the target row or its future.
    fn infer_timestamps(&mut self, settings: &Settings) -> Result<Option<RowTimestamps>> {
        let database = &self.tables.database;
        let is_requested = settings.label_delay.is_some() || settings.has_time_folds();
        if !is_requested && self.tables.iter_joins_from(self.target_table).count() == 0 {
            return Ok(None);
        }
        let mut first_rejected = None;
        let mut incomplete_cutoff = None;
        for cutoff in self.list_cutoff_candidates()? {
            let column_id = cutoff.column;
            let column = &database[column_id];
            let is_inherited = !cutoff.joins.is_empty();
            let timestamps = RowTimestamps::new(self.tables, cutoff, &[], &[]);
            let counts = self.count_related_rows(&timestamps)?;
            if is_enrolment_name(&column.name) && counts.iter().any(is_nearly_all_later) {
                first_rejected.get_or_insert((column_id, "it precedes the related rows"));
                continue;
            }
            let total = CutoffCounts {
                earlier: counts.iter().map(|counts| counts.earlier).sum(),
                later: counts.iter().map(|counts| counts.later).sum(),
            };
            if column.count_codes()[0] as f64 > MAX_MISSING_FRACTION * column.row_count() as f64 {
                if total.later > 0 {
                    incomplete_cutoff.get_or_insert(column_id);
                }
                first_rejected.get_or_insert((column_id, "many rows lack it"));
                continue;
            }
            if !is_nearly_all_later(&total) {
                self.warn_about_filter(&timestamps, &counts);
                return Ok(Some(timestamps));
            }
            if !is_inherited {
                let name = database.format_column_name(column_id);
                let text = format!("nearly all related rows are dated after {name}");
                return Err(report_ambiguous_cutoff(text, &name).into());
            }
            first_rejected.get_or_insert((column_id, "it precedes the related rows"));
        }
        if let Some(column_id) = incomplete_cutoff {
            let name = database.format_column_name(column_id);
            let text = format!("related rows are dated after {name}, but many rows lack that date");
            return Err(report_ambiguous_cutoff(text, &name).into());
        }
        if let Some((column_id, reason)) = first_rejected {
            let name = database.format_column_name(column_id);
            let text = format!("no rows are hidden: {name} is not the as-of column, as {reason}");
            self.warnings
                .push(Diagnostic::warning(text).with_hint(format!(
                "pass `--as-of {name}` if predictions are made then, and `--as-of none` otherwise"
            )));
        }
        Ok(None)
    }

    /// Fails if the target table has times that cannot be a cutoff, and another table is dated.
    fn check_unparsed_cutoff(&self) -> Result<()> {
        let tables = self.tables;
        let mut other_ids = tables
            .database
            .all_column_ids()
            .filter(|id| id.table != self.target_table);
        if let Some(id) = find_unparsed_time(tables, self.target_table)
            && other_ids.any(|other| {
                self.is_date_candidate(other)
                    || find_unparsed_time(tables, other.table) == Some(other)
            })
        {
            return Err(report_unparsed_time(tables, id, "none").into());
        }
        Ok(())
    }

    /// Fails if an event table has times that the filter cannot compare with a date.
    fn check_unparsed_events(&self, timestamps: &RowTimestamps) -> Result<()> {
        let database = &self.tables.database;
        for table in timestamps.list_event_tables(self.tables) {
            let mut columns = timestamps.related_columns.iter();
            if table != self.target_table
                && !timestamps.undated_tables.contains(&table)
                && !columns.any(|id| id.table == table)
                && let Some(id) = find_unparsed_time(self.tables, table)
            {
                let cutoff_name = database.format_column_name(timestamps.cutoff.column);
                let remedy = format!("{cutoff_name},{}=none", database.tables[table].name);
                return Err(report_unparsed_time(self.tables, id, &remedy).into());
            }
        }
        Ok(())
    }

    /// The dates of the target table that are after the cutoff in some row, such as that of a refund.
    fn list_later_dates(&self, cutoff: &TimestampSource) -> Result<Vec<ColumnId>> {
        let database = &self.tables.database;
        let mut later_columns = Vec::new();
        if !cutoff.joins.is_empty() || !database[cutoff.column].column_type.is_date() {
            return Ok(later_columns);
        }
        for id in database.column_ids(self.target_table) {
            if self.is_date_candidate(id)
                && !self.tables.ignored_columns.contains(&id)
                && id != cutoff.column
                && self.count_later_rows(id, cutoff.column)? > 0
            {
                later_columns.push(id);
            }
        }
        Ok(later_columns)
    }

    /// The possible cutoffs, best first. The target table precedes its parents, and a parent with
    /// later dates precedes the others. Within a table the earliest date is first, and years follow
    /// dates. Audit columns are last.
    fn list_cutoff_candidates(&self) -> Result<Vec<TimestampSource>> {
        let database = &self.tables.database;
        let mut candidates = Vec::new();
        let mut paths = self.list_parent_paths();
        paths[1..].sort_by_key(|path| {
            let ids = database.column_ids(self.get_last_table(path));
            let dates = ids.filter(|&id| self.is_date_candidate(id));
            std::cmp::Reverse(dates.map(|id| database[id].values.last()).max())
        });
        for joins in paths {
            let ids = database
                .column_ids(self.get_last_table(&joins))
                .collect_vec();
            let dates = ids.iter().copied().filter(|&id| self.is_date_candidate(id));
            let years = ids.iter().copied().filter(|&id| self.is_year_candidate(id));
            for column in self.sort_by_time(dates)?.into_iter().chain(years) {
                let joins = joins.clone();
                candidates.push(TimestampSource { joins, column });
            }
        }
        // The audit column of a parent says nothing about the target row.
        candidates.retain(|source| {
            source.joins.is_empty() || !is_audit_name(&database[source.column].name)
        });
        candidates.sort_by_key(|source| is_audit_name(&database[source.column].name));
        Ok(candidates)
    }

    fn is_date_candidate(&self, id: ColumnId) -> bool {
        let column = &self.tables.database[id];
        // SQL parses only ISO dates, and `--ignore` is the workaround for any other format.
        let is_unreadable = !self.backend.is_in_memory()
            && column.column_type != ColumnType::Date
            && self.tables.ignored_columns.contains(&id);
        column.column_type.is_date() && !is_birth_name(&column.name) && !is_unreadable
    }

    fn is_year_candidate(&self, id: ColumnId) -> bool {
        let column = &self.tables.database[id];
        is_year_name(&column.name)
            && !is_birth_name(&column.name)
            && is_numeric_time(column)
            && column.is_integral()
            && column.floats()[1..]
                .iter()
                .all(|year| PLAUSIBLE_YEARS.contains(year))
    }

    /// Sorts date columns of one table. Of two, the one that is later in fewer rows comes first.
    fn sort_by_time(&self, columns: impl Iterator<Item = ColumnId>) -> Result<Vec<ColumnId>> {
        let mut sorted = Vec::new();
        for column in columns {
            let mut index = 0;
            while let Some(&other) = sorted.get(index)
                && self.count_later_rows(column, other)? >= self.count_later_rows(other, column)?
            {
                index += 1;
            }
            sorted.insert(index, column);
        }
        Ok(sorted)
    }

    fn count_later_rows(&self, column: ColumnId, other: ColumnId) -> Result<usize> {
        let backend = self.backend;
        let counts = backend.count_rows_around_cutoff(self.tables, &[], column, other)?;
        Ok(counts.later)
    }

    fn count_related_rows(&self, timestamps: &RowTimestamps) -> Result<Vec<CutoffCounts>> {
        let counter = RelatedRowCounter {
            tables: self.tables,
            cutoff_column: timestamps.cutoff.column,
            backend: self.backend,
        };
        counter.count_rows(&timestamps.related_columns)
    }

    /// Warns where the filter hides nearly all rows, or cannot apply. `counts` has an element for
    /// each related column.
    fn warn_about_filter(&mut self, timestamps: &RowTimestamps, counts: &[CutoffCounts]) {
        let database = &self.tables.database;
        let cutoff = &database[timestamps.cutoff.column];
        let cutoff_name = database.format_column_name(timestamps.cutoff.column);
        for (&id, counts) in timestamps.related_columns.iter().zip(counts) {
            let table = &database.tables[id.table].name;
            let name = database.format_column_name(id);
            let is_hidden = is_nearly_all_later(counts) || is_entirely_after(&database[id], cutoff);
            if is_hidden && !self.tables.is_table_ignored(id.table) {
                let text = format!(
                    "nearly all rows of `{table}` are hidden, because {name} is after {cutoff_name}"
                );
                self.warnings
                    .push(Diagnostic::warning(text).with_hint(format!(
                        "if they were known earlier, pass `--as-of {cutoff_name},{table}.COLUMN`, \
                     or `--as-of {cutoff_name},{table}=none`"
                    )));
            }
        }
        self.warn_about_missing_timestamps(timestamps);
        self.warn_about_whole_days(timestamps);
        if !cutoff.column_type.is_date() {
            self.warn_about_incomparable_dates(timestamps, &cutoff_name);
        }
    }

    fn warn_about_missing_timestamps(&mut self, timestamps: &RowTimestamps) {
        let database = &self.tables.database;
        let event_tables = timestamps.list_event_tables(self.tables);
        let related_columns = timestamps.related_columns.iter();
        let event_columns = related_columns.filter(|id| event_tables.contains(&id.table));
        for &id in event_columns.chain([&timestamps.cutoff.column]) {
            let missing_count = database[id].count_codes()[0];
            if missing_count == 0 || self.tables.is_table_ignored(id.table) {
                continue;
            }
            let consequence = if id == timestamps.cutoff.column {
                "from which all dated events are hidden"
            } else {
                "which the as-of filter hides"
            };
            self.warnings.push(Diagnostic::warning(format!(
                "{} is missing in {}, {consequence}",
                database.format_column_name(id),
                format_count(missing_count, "row")
            )));
        }
    }

    /// Warns about the events that have no time of day, if the cutoff has one.
    fn warn_about_whole_days(&mut self, timestamps: &RowTimestamps) {
        let database = &self.tables.database;
        let cutoff = &database[timestamps.cutoff.column];
        let event_tables = timestamps.list_event_tables(self.tables);
        for &id in &timestamps.related_columns {
            if cutoff.column_type.is_date()
                && !cutoff.is_integral()
                && database[id].is_integral()
                && event_tables.contains(&id.table)
            {
                let name = database.format_column_name(id);
                let text = format!(
                    "{name} has no time of day, so its rows on the day of the cutoff count as earlier"
                );
                let hint = "if they may be later, add their times, or 23:59:59 where it is unknown";
                self.warnings
                    .push(Diagnostic::warning(text).with_hint(hint));
            }
        }
    }

    /// Warns about each table that has a date, but no number to compare with the numeric cutoff.
    fn warn_about_incomparable_dates(&mut self, timestamps: &RowTimestamps, cutoff_name: &str) {
        let database = &self.tables.database;
        let dates = database.all_column_ids().filter(|&id| {
            self.is_date_candidate(id)
                && id.table != self.target_table
                && id.table != timestamps.cutoff.column.table
                && !timestamps.undated_tables.contains(&id.table)
                && !timestamps
                    .related_columns
                    .iter()
                    .any(|other| other.table == id.table)
        });
        for id in dates.unique_by(|id| id.table).collect_vec() {
            let name = database.format_column_name(id);
            let text = format!("{name} hides no rows, because {cutoff_name} is not a date");
            let hint = "give --as-of dates or numbers for both tables";
            self.warnings
                .push(Diagnostic::warning(text).with_hint(hint));
        }
    }
}

fn is_nearly_all_later(counts: &CutoffCounts) -> bool {
    (counts.earlier as f64) < MIN_EARLIER_FRACTION * (counts.earlier + counts.later) as f64
}

fn report_ambiguous_cutoff(text: String, name: &str) -> Diagnostic {
    Diagnostic::error(text).with_hint(format!(
        "pass `--as-of {name}` to hide them, or `--as-of none` if they are known at prediction time"
    ))
}
