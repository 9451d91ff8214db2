//! Assigns examples and labelled rows to the folds of a cross-validation.

use std::cmp::Reverse;
use std::fmt;

use itertools::Itertools;

use super::from_tables::get_target_column;
use crate::backend::TimestampReader;
use crate::diagnostics::{Diagnostic, Result, escape_control_characters, format_count};
use crate::logic::ColumnName;
use crate::relational::{RowVisibility, Tables, TimestampSource};
use crate::settings::Settings;
use crate::store::{ColumnId, MISSING};

const DEFAULT_FOLD_COUNT: usize = 10;

/// How examples are assigned to folds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FoldStrategy {
    /// The examples of each class are shuffled by the `seed` setting, and assigned round-robin.
    Random,
    /// Each fold is a period, and its theory is learned from the rows before it.
    Time {
        /// The as-of column.
        column: String,
    },
    /// Rows with the same value are in the same fold.
    Group {
        /// The column of that value.
        column: String,
    },
}

impl FoldStrategy {
    /// The value of the `fold_by` setting that selects this strategy.
    pub fn name(&self) -> &str {
        match self {
            FoldStrategy::Random => "random",
            FoldStrategy::Time { .. } => "time",
            FoldStrategy::Group { column } => column,
        }
    }
}

impl fmt::Display for FoldStrategy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            FoldStrategy::Random => "random folds, stratified by class".into(),
            FoldStrategy::Time { column } => format!("folds forward in time, by {column}"),
            FoldStrategy::Group { column } => format!("folds of whole groups, by {column}"),
        };
        formatter.write_str(&escape_control_characters(&text))
    }
}

/// The examples or rows of one fold, and those that its theory is learned from.
pub struct FoldSplit<T> {
    pub training: Vec<T>,
    pub test: Vec<T>,
}

/// The requested number of folds, or the default. `unit` names what there are `unit_count` of.
fn choose_fold_count(requested: Option<usize>, unit_count: usize, unit: &str) -> Result<usize> {
    let fold_count = requested.unwrap_or(unit_count.clamp(2, DEFAULT_FOLD_COUNT));
    if (2..=unit_count).contains(&fold_count) {
        return Ok(fold_count);
    }
    let error = Diagnostic::error(format!(
        "cannot make {} of {}",
        format_count(fold_count, "fold"),
        format_count(unit_count, unit)
    ));
    let hint = format!("--folds must be from 2 to {unit_count}");
    Err(error.with_hint(hint).into())
}

pub fn split_round_robin<T: Clone>(
    items: &[T],
    fold_count: Option<usize>,
) -> Result<impl Iterator<Item = FoldSplit<T>>> {
    let fold_count = choose_fold_count(fold_count, items.len(), "example")?;
    Ok((0..fold_count).map(move |fold_index| {
        let mut split = FoldSplit {
            training: Vec::new(),
            test: Vec::new(),
        };
        for (index, item) in items.iter().enumerate() {
            if index % fold_count == fold_index {
                split.test.push(item.clone());
            } else {
                split.training.push(item.clone());
            }
        }
        split
    }))
}

/// The folds of the labelled rows.
pub struct RowFolds {
    pub strategy: FoldStrategy,
    pub notes: Vec<String>,
    test_rows: Vec<Vec<u32>>,
    /// `None` if each theory is learned from all other folds.
    history: Option<TrainingHistory>,
}

/// The training rows of folds by time.
struct TrainingHistory {
    /// In the order in which their labels become known.
    rows: Vec<u32>,
    /// For each fold, the number of `rows` whose labels are known when it starts.
    row_counts: Vec<usize>,
}

impl RowFolds {
    fn new(strategy: FoldStrategy, test_rows: Vec<Vec<u32>>) -> RowFolds {
        RowFolds {
            strategy,
            notes: Vec::new(),
            test_rows,
            history: None,
        }
    }

    pub fn iter_splits(&self) -> impl Iterator<Item = FoldSplit<u32>> {
        self.test_rows.iter().enumerate().map(|(index, test)| {
            let training = match &self.history {
                Some(history) => history.rows[..history.row_counts[index]].to_vec(),
                None => [
                    self.test_rows[..index].concat(),
                    self.test_rows[index + 1..].concat(),
                ]
                .concat(),
            };
            let test = test.clone();
            FoldSplit { training, test }
        })
    }
}

/// Splits the labelled rows as `settings.fold_by` says. The default is by time if there is a cutoff.
pub fn split_rows(
    tables: &Tables,
    settings: &Settings,
    fold_count: Option<usize>,
    random: &mut fastrand::Rng,
) -> Result<RowFolds> {
    let target = get_target_column(tables)?;
    let labels = &tables.database[target].codes;
    let mut rows = (0..labels.len() as u32)
        .filter(|&row| labels[row as usize] != MISSING)
        .collect_vec();
    random.shuffle(&mut rows);
    let cutoff = RowVisibility::for_target(tables).get_cutoff();
    match (settings.fold_by.as_deref(), cutoff) {
        (None | Some("time"), Some(cutoff))
            if settings.has_time_folds() || tables.database[cutoff.column].distinct_count() > 1 =>
        {
            split_by_time(tables, &cutoff, &rows, fold_count)
        }
        (Some("time"), _) => {
            let error = Diagnostic::error("--fold-by time needs an as-of column");
            Err(error.with_hint("name one with `--as-of COLUMN`").into())
        }
        (None | Some("random"), _) => {
            rows.sort_by_key(|&row| labels[row as usize]);
            let splits = split_round_robin(&rows, fold_count)?;
            let test_rows = splits.map(|split| split.test).collect();
            Ok(RowFolds::new(FoldStrategy::Random, test_rows))
        }
        (Some(name), _) => {
            let column = find_group_column(tables, target.table, name)?;
            split_by_group(tables, column, &rows, fold_count)
        }
    }
}

/// The column `name` or `table.name` of the target table.
fn find_group_column(tables: &Tables, target_table: usize, name: &str) -> Result<ColumnId> {
    let table = tables.database.tables[target_table].name.clone();
    let column = name.strip_prefix(&format!("{table}.")).unwrap_or(name);
    let column = column.into();
    tables
        .find_column(&ColumnName { table, column })
        .map_err(|error| {
            let hint = "--fold-by takes `random`, `time` or a column of the target table";
            error.with_hint(hint).into()
        })
}

/// Adds each group, from the largest, to the smallest fold. A row without a value is a group.
fn split_by_group(
    tables: &Tables,
    column: ColumnId,
    shuffled_rows: &[u32],
    fold_count: Option<usize>,
) -> Result<RowFolds> {
    let codes = &tables.database[column].codes;
    let mut groups = indexmap::IndexMap::<_, Vec<u32>>::new();
    for &row in shuffled_rows {
        let code = codes[row as usize];
        let key = (code, (code == MISSING).then_some(row));
        groups.entry(key).or_default().push(row);
    }
    let mut test_rows = vec![Vec::new(); choose_fold_count(fold_count, groups.len(), "group")?];
    for group in groups.values().sorted_by_key(|group| Reverse(group.len())) {
        let smallest = test_rows.iter_mut().min_by_key(|rows| rows.len());
        smallest
            .expect("there are at least two folds")
            .extend(group);
    }
    let column = tables.database.format_column_name(column);
    Ok(RowFolds::new(FoldStrategy::Group { column }, test_rows))
}

/// Divides the rows into one period more than there are folds, without separating equal times. The
/// first period is only for training.
fn split_by_time(
    tables: &Tables,
    cutoff: &TimestampSource,
    labelled_rows: &[u32],
    fold_count: Option<usize>,
) -> Result<RowFolds> {
    let column = tables.database.format_column_name(cutoff.column);
    let visibility = RowVisibility::for_target(tables);
    let delay = visibility.get_label_delay().unwrap_or(0.0);
    let reader = TimestampReader::with_linear_scale(&tables.database, cutoff);
    let (rows, times): (Vec<u32>, Vec<f64>) = labelled_rows
        .iter()
        .map(|&row| (row, reader.get_earliest(row)))
        .filter(|(_, time)| !time.is_nan())
        .sorted_by(|(_, left), (_, right)| left.total_cmp(right))
        .unzip();
    let possible_starts = (1..times.len())
        .filter(|&index| times[index - 1] < times[index] && times[0] + delay < times[index])
        .collect_vec();
    let max_fold_count = possible_starts.len();
    let fold_count = fold_count.unwrap_or(max_fold_count.clamp(1, DEFAULT_FOLD_COUNT));
    if !(1..=max_fold_count).contains(&fold_count) {
        let error = Diagnostic::error(format!(
            "cannot make {} by time: {column} has {} after the first label is known",
            format_count(fold_count, "fold"),
            format_count(max_fold_count, "value")
        ));
        let hint = "pass a smaller --folds, or `--fold-by random`";
        return Err(error.with_hint(hint).into());
    }
    let starts = choose_period_starts(&possible_starts, rows.len(), fold_count);
    let bounds = starts.iter().copied().chain([rows.len()]).tuple_windows();
    let test_rows = bounds.map(|(start, end)| rows[start..end].to_vec());
    let mut folds = RowFolds::new(
        FoldStrategy::Time {
            column: column.clone(),
        },
        test_rows.collect(),
    );
    if rows.len() < labelled_rows.len() {
        let undated = format_count(labelled_rows.len() - rows.len(), "row");
        folds
            .notes
            .push(format!("The folds omit {undated} without {column}."));
    }
    let row_counts = starts
        .iter()
        .map(|&start| times.partition_point(|time| time + delay < times[start]))
        .collect();
    folds.history = Some(TrainingHistory { rows, row_counts });
    Ok(folds)
}

/// `fold_count` distinct elements of `possible_starts` that divide `row_count` rows about evenly.
fn choose_period_starts(
    possible_starts: &[usize],
    row_count: usize,
    fold_count: usize,
) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut min_index = 0;
    for fold_index in 0..fold_count {
        let even_start = row_count * (fold_index + 1) / (fold_count + 1);
        let max_index = possible_starts.len() - (fold_count - fold_index);
        let index = possible_starts
            .partition_point(|&start| start < even_start)
            .clamp(min_index, max_index);
        starts.push(possible_starts[index]);
        min_index = index + 1;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_assigned_to_folds_round_robin() {
        let splits = split_round_robin(&['a', 'b', 'c', 'd', 'e'], Some(3));
        let split = splits.unwrap().nth(1).unwrap();
        assert_eq!(split.test, ['b', 'e']);
        assert_eq!(split.training, ['a', 'c', 'd']);
    }

    #[test]
    fn periods_are_even_and_never_empty() {
        assert_eq!(choose_period_starts(&[2, 4, 6, 8, 10], 12, 2), [4, 8]);
        assert_eq!(choose_period_starts(&[1, 2, 3], 100, 3), [1, 2, 3]);
        assert_eq!(choose_period_starts(&[97, 98, 99], 100, 2), [97, 98]);
    }
}
