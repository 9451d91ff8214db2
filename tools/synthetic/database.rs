//! Generates a random database `Rx.Ty.Fz`, following the CrossMine paper: x tables of y rows, each
//! with z foreign keys. Every table has five attributes with ten values each. Ten planted rules of
//! two to six literals define the label of table 0.

use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;

const ATTRIBUTE_COUNT: usize = 5;
const VALUE_COUNT: u32 = 10;
const RULE_COUNT: usize = 10;
const TARGET_TABLE: usize = 0;
/// The number of joins that a new literal adds to a rule is drawn uniformly from this list.
const JOIN_COUNTS: [usize; 4] = [0, 1, 1, 2];

pub struct DatabaseShape {
    pub table_count: usize,
    pub row_count: usize,
    pub foreign_key_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct ForeignKey {
    child_table: usize,
    /// The index among the foreign keys of `child_table`.
    key_index: usize,
}

/// The edge from a row of a rule to an earlier row.
#[derive(Clone, Copy)]
struct Join {
    /// The index in the rule of the earlier row.
    source_index: usize,
    foreign_key: ForeignKey,
    /// Whether the earlier row is the referenced one, so that the join is one-to-many.
    is_reversed: bool,
}

struct AttributeTest {
    attribute: usize,
    value: u32,
}

/// A row variable of a rule. Only the first row of a rule, that of the target table, has no `join`.
struct RuleRow {
    table: usize,
    join: Option<Join>,
    tests: Vec<AttributeTest>,
}

pub struct SyntheticDatabase {
    shape: DatabaseShape,
    /// The referenced table, indexed by child table and key index.
    parent_tables: Vec<Vec<usize>>,
    rules: Vec<Vec<RuleRow>>,
}

/// Indexed by table, column and row. The attribute columns precede the foreign key columns.
type Cells = Vec<Vec<Vec<u32>>>;

impl SyntheticDatabase {
    /// `seed` determines the schema and the rules, independently of the number of rows.
    pub fn new(shape: DatabaseShape, seed: u64) -> SyntheticDatabase {
        let mut rng = Rng::with_seed(seed);
        let mut parent_tables = vec![Vec::new(); shape.table_count];
        for (table, parents) in parent_tables.iter_mut().enumerate() {
            for _ in 0..shape.foreign_key_count {
                // The offset is never 0, so no table references itself.
                parents.push((table + rng.usize(1..shape.table_count)) % shape.table_count);
            }
        }
        let mut database = SyntheticDatabase {
            shape,
            parent_tables,
            rules: Vec::new(),
        };
        database.rules = (0..RULE_COUNT)
            .map(|_| database.generate_rule(&mut rng))
            .collect();
        database
    }

    /// Each literal tests an existing row of the rule, or a new row one or two joins from one.
    fn generate_rule(&self, rng: &mut Rng) -> Vec<RuleRow> {
        let mut rule = vec![RuleRow {
            table: TARGET_TABLE,
            join: None,
            tests: Vec::new(),
        }];
        let literal_count = rng.usize(2..=6);
        while rule.iter().map(|row| row.tests.len()).sum::<usize>() < literal_count {
            let mut row_index = rng.usize(..rule.len());
            for _ in 0..JOIN_COUNTS[rng.usize(..JOIN_COUNTS.len())] {
                let Some(row) = rng.choice(self.list_joinable_rows(&rule, row_index)) else {
                    break;
                };
                row_index = rule.len();
                rule.push(row);
            }
            let attribute = rng.usize(..ATTRIBUTE_COUNT);
            let tests = &mut rule[row_index].tests;
            if tests.iter().all(|test| test.attribute != attribute) {
                tests.push(AttributeTest {
                    attribute,
                    value: rng.u32(..VALUE_COUNT),
                });
            }
        }
        rule
    }

    /// Lists the rows that one join from `rule[source_index]` can add. A rule uses each foreign key
    /// at most once, and never joins back to the target table.
    fn list_joinable_rows(&self, rule: &[RuleRow], source_index: usize) -> Vec<RuleRow> {
        let mut candidates = Vec::new();
        for (child_table, parents) in self.parent_tables.iter().enumerate() {
            for (key_index, &parent_table) in parents.iter().enumerate() {
                let foreign_key = ForeignKey {
                    child_table,
                    key_index,
                };
                if rule
                    .iter()
                    .filter_map(|row| row.join)
                    .any(|join| join.foreign_key == foreign_key)
                {
                    continue;
                }
                for (source_table, table, is_reversed) in [
                    (child_table, parent_table, false),
                    (parent_table, child_table, true),
                ] {
                    if source_table == rule[source_index].table && table != TARGET_TABLE {
                        let join = Some(Join {
                            source_index,
                            foreign_key,
                            is_reversed,
                        });
                        candidates.push(RuleRow {
                            table,
                            join,
                            tests: Vec::new(),
                        });
                    }
                }
            }
        }
        candidates
    }

    /// Generates uniform cells, then makes a third of the target rows satisfy a rule.
    fn generate_cells(&self, rng: &mut Rng) -> Cells {
        let row_count = self.shape.row_count as u32;
        let mut cells: Cells = vec![Vec::new(); self.shape.table_count];
        for columns in &mut cells {
            for column in 0..ATTRIBUTE_COUNT + self.shape.foreign_key_count {
                let value_count = if column < ATTRIBUTE_COUNT {
                    VALUE_COUNT
                } else {
                    row_count
                };
                columns.push((0..row_count).map(|_| rng.u32(..value_count)).collect());
            }
        }
        let mut unused_rows = vec![(0..row_count).collect_vec(); self.shape.table_count];
        for rows in &mut unused_rows {
            rng.shuffle(rows);
        }
        for rule in self.rules.iter().cycle().take(self.shape.row_count / 3) {
            let rows: Option<Vec<u32>> = rule
                .iter()
                .map(|row| unused_rows[row.table].pop())
                .collect();
            if let Some(rows) = rows {
                plant_rule(rule, &rows, &mut cells);
            }
        }
        cells
    }

    /// Returns for each target row whether `rule` covers it, by semi-joins from the leaves to the
    /// root.
    fn compute_coverage(&self, rule: &[RuleRow], cells: &Cells) -> Vec<bool> {
        let mut matches = Vec::new();
        for rule_row in rule {
            let columns = &cells[rule_row.table];
            let passes_tests = (0..self.shape.row_count).map(|row| {
                rule_row
                    .tests
                    .iter()
                    .all(|test| columns[test.attribute][row] == test.value)
            });
            matches.push(passes_tests.collect_vec());
        }
        for (row_index, rule_row) in rule.iter().enumerate().rev() {
            let Some(join) = rule_row.join else { continue };
            let ForeignKey {
                child_table,
                key_index,
            } = join.foreign_key;
            let mut has_match = vec![false; self.shape.row_count];
            for (child, &parent) in cells[child_table][ATTRIBUTE_COUNT + key_index]
                .iter()
                .enumerate()
            {
                if join.is_reversed {
                    has_match[parent as usize] |= matches[row_index][child];
                } else {
                    has_match[child] |= matches[row_index][parent as usize];
                }
            }
            for (is_match, has_match) in matches[join.source_index].iter_mut().zip(has_match) {
                *is_match &= has_match;
            }
        }
        matches.swap_remove(0)
    }

    /// Writes a new SQLite file, with rows generated from `row_seed`. `t0.label` is `yes` if and
    /// only if a planted rule covers the row.
    pub fn write_sqlite(&self, path: &Path, row_seed: u64) -> rusqlite::Result<()> {
        let cells = self.generate_cells(&mut Rng::with_seed(row_seed));
        let coverage = self
            .rules
            .iter()
            .map(|rule| self.compute_coverage(rule, &cells))
            .collect_vec();
        let connection = rusqlite::Connection::open(path)?;
        connection.execute_batch("PRAGMA foreign_keys = OFF; BEGIN")?;
        for table in 0..self.shape.table_count {
            connection.execute_batch(&self.format_create_table(table))?;
        }
        for (table, columns) in cells.iter().enumerate() {
            let mut insert = connection.prepare(&self.format_insert(table))?;
            for row in 0..self.shape.row_count {
                let mut parameters = vec![row as u32];
                parameters.extend(columns.iter().map(|column| column[row]));
                if table == TARGET_TABLE {
                    parameters.push(u32::from(coverage.iter().any(|is_covered| is_covered[row])));
                }
                insert.execute(rusqlite::params_from_iter(parameters))?;
            }
        }
        connection.execute_batch("COMMIT")
    }

    fn format_create_table(&self, table: usize) -> String {
        let mut columns = (0..ATTRIBUTE_COUNT)
            .map(|attribute| format!("a{attribute} TEXT"))
            .collect_vec();
        for (key_index, parent) in self.parent_tables[table].iter().enumerate() {
            columns.push(format!("k{key_index} INTEGER REFERENCES t{parent}"));
        }
        if table == TARGET_TABLE {
            columns.push("label TEXT".into());
        }
        format!(
            "CREATE TABLE t{table} (id INTEGER PRIMARY KEY, {})",
            columns.join(", ")
        )
    }

    fn format_insert(&self, table: usize) -> String {
        let mut values = vec!["'v' || ?"; ATTRIBUTE_COUNT];
        values.extend(std::iter::repeat_n("?", self.shape.foreign_key_count));
        if table == TARGET_TABLE {
            values.push("IIF(?, 'yes', 'no')");
        }
        format!("INSERT INTO t{table} VALUES (?, {})", values.join(", "))
    }

    /// Formats the planted rules as a theory, with one prop-path literal per rule.
    pub fn format_theory(&self) -> String {
        let rules = self.rules.iter().map(|rule| format_rule(rule)).join("");
        format!(":- target(t0.label).\n:- default(no).\n\n{rules}")
    }
}

/// Overwrites `cells` so that `rule` is satisfied with `rule[i]` bound to row `rows[i]` of its
/// table.
fn plant_rule(rule: &[RuleRow], rows: &[u32], cells: &mut Cells) {
    for (rule_row, &row) in rule.iter().zip(rows) {
        for test in &rule_row.tests {
            cells[rule_row.table][test.attribute][row as usize] = test.value;
        }
        if let Some(join) = rule_row.join {
            let ForeignKey {
                child_table,
                key_index,
            } = join.foreign_key;
            let key_column = &mut cells[child_table][ATTRIBUTE_COUNT + key_index];
            let source_row = rows[join.source_index];
            if join.is_reversed {
                key_column[row as usize] = source_row;
            } else {
                key_column[source_row as usize] = row;
            }
        }
    }
}

fn format_rule(rule: &[RuleRow]) -> String {
    let mut items = Vec::new();
    for (row_index, row) in rule.iter().enumerate() {
        let alias = format_alias(rule, row_index);
        if let Some(join) = row.join {
            let source = format_alias(rule, join.source_index);
            let key_index = join.foreign_key.key_index;
            items.push(if join.is_reversed {
                format!("{source}.id -> {alias}.k{key_index}")
            } else {
                format!("{source}.k{key_index} -> {alias}.id")
            });
        }
        items.extend(
            row.tests
                .iter()
                .map(|test| format!("{alias}.a{} = v{}", test.attribute, test.value)),
        );
    }
    format!("label(T0, yes) :- [{}].\n", items.join(", "))
}

/// Returns `t3` for the rule's first row of table 3, and `t3#2` for its second.
fn format_alias(rule: &[RuleRow], row_index: usize) -> String {
    let table = rule[row_index].table;
    match rule[..=row_index]
        .iter()
        .filter(|row| row.table == table)
        .count()
    {
        1 => format!("t{table}"),
        occurrence => format!("t{table}#{occurrence}"),
    }
}
