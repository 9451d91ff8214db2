//! Prints queries as the prop-path literals of a clause.

use itertools::Itertools;

use super::query::{AggregateCondition, CellTest, Condition, JoinStep, PathQuery};
use super::tables::Tables;
use crate::logic::Term;
use crate::store::{Cell, ColumnId, ColumnType};

/// Prints the conjunction of `queries`, which are about a row of the table `root`. Each query
/// gives one bracket term for its joins and tests, then one literal for each call, negation and
/// aggregate. A join that an earlier query has printed is not repeated.
pub fn print_body<'q>(
    queries: impl IntoIterator<Item = &'q PathQuery>,
    root: usize,
    tables: &Tables,
) -> Vec<Term> {
    let root_row = AliasedRow {
        path: Vec::new(),
        table: root,
        number: 1,
    };
    let mut printer = BodyPrinter {
        tables,
        scope: vec![root_row.clone()],
    };
    let mut literals = Vec::new();
    for query in queries {
        let mut bracket = Bracket::new(false);
        printer.print_query(query, &root_row, &mut bracket);
        if !bracket.items.is_empty() {
            literals.push(Term::List(bracket.items, None));
        }
        for (row, condition) in bracket.deferred {
            literals.push(printer.print_literal(condition, &row));
        }
    }
    literals
}

/// A row that is printed as `table#number`.
#[derive(Clone)]
struct AliasedRow {
    path: Vec<JoinStep>,
    table: usize,
    number: usize,
}

/// A bracket term under construction.
struct Bracket<'q> {
    /// Whether it is a negation or an aggregate, whose joins are local to it.
    is_scoped: bool,
    items: Vec<Term>,
    /// The conditions that need a literal of their own, each with its row.
    deferred: Vec<(AliasedRow, &'q Condition)>,
}

impl Bracket<'_> {
    fn new(is_scoped: bool) -> Self {
        Bracket {
            is_scoped,
            items: Vec::new(),
            deferred: Vec::new(),
        }
    }
}

struct BodyPrinter<'a> {
    tables: &'a Tables,
    /// The rows that the literals printed so far have bound, starting with the root.
    scope: Vec<AliasedRow>,
}

impl BodyPrinter<'_> {
    fn print_literal(&mut self, condition: &Condition, row: &AliasedRow) -> Term {
        match condition {
            Condition::Call(predicate) => Term::call(
                predicate.name.clone(),
                [self.tables.get_row_variable(row.table)],
            ),
            Condition::Not(query) => {
                let negated = match &query.conditions[..] {
                    [
                        inner @ (Condition::Call(_) | Condition::Not(_) | Condition::Aggregate(_)),
                    ] => self.print_literal(inner, row),
                    _ => self
                        .print_scoped(|printer, bracket| printer.print_query(query, row, bracket)),
                };
                Term::call("not", [negated])
            }
            Condition::Aggregate(aggregate) => self
                .print_scoped(|printer, bracket| printer.print_aggregate(aggregate, row, bracket)),
            Condition::Test(..) | Condition::Exists(..) => {
                unreachable!("tests and joins are items of a bracket term")
            }
        }
    }

    fn print_scoped<'q>(&mut self, print_items: impl FnOnce(&mut Self, &mut Bracket<'q>)) -> Term {
        let outer_scope_length = self.scope.len();
        let mut bracket = Bracket::new(true);
        print_items(self, &mut bracket);
        assert!(
            bracket.deferred.is_empty(),
            "the syntax has no nested scopes"
        );
        self.scope.truncate(outer_scope_length);
        Term::List(bracket.items, None)
    }

    fn print_query<'q>(
        &mut self,
        query: &'q PathQuery,
        row: &AliasedRow,
        bracket: &mut Bracket<'q>,
    ) {
        for condition in &query.conditions {
            match condition {
                Condition::Test(column, test) => {
                    bracket.items.push(self.print_test(*column, test, row))
                }
                Condition::Exists(step, joined) => {
                    // Under a negation, a join without conditions is itself the test.
                    let is_join_required = bracket.is_scoped && joined.conditions.is_empty();
                    let joined_row = self.print_join(step, row, is_join_required, bracket);
                    self.print_query(joined, &joined_row, bracket);
                }
                _ => bracket.deferred.push((row.clone(), condition)),
            }
        }
    }

    /// Returns the row that `step` reaches from `parent`, and prints the join unless that row is
    /// in scope. A scoped literal quantifies over its own rows, so it reuses a row only if the
    /// whole path to it is to-one.
    fn print_join(
        &mut self,
        step: &JoinStep,
        parent: &AliasedRow,
        is_required: bool,
        bracket: &mut Bracket,
    ) -> AliasedRow {
        let path = [&parent.path[..], std::slice::from_ref(step)].concat();
        let is_reusable =
            !is_required && (!bracket.is_scoped || path.iter().all(JoinStep::is_to_one));
        if is_reusable && let Some(row) = self.scope.iter().find(|row| row.path == path) {
            return row.clone();
        }
        let table = step.join.to;
        let number = 1 + self.scope.iter().filter(|row| row.table == table).count();
        let row = AliasedRow {
            path,
            table,
            number,
        };
        let from_columns = step
            .join
            .column_id_pairs()
            .map(|(from, _)| self.print_column(from, parent))
            .collect_vec();
        let to_columns = step
            .join
            .column_id_pairs()
            .map(|(_, to)| self.print_column(to, &row))
            .collect_vec();
        bracket.items.push(Term::call(
            "->",
            [
                Term::conjunction(from_columns),
                Term::conjunction(to_columns),
            ],
        ));
        self.scope.push(row.clone());
        row
    }

    fn print_aggregate<'q>(
        &mut self,
        aggregate: &'q AggregateCondition,
        start: &AliasedRow,
        bracket: &mut Bracket<'q>,
    ) {
        let steps = &aggregate.path.steps;
        let mut row = start.clone();
        self.print_query(&aggregate.path.start, &row, bracket);
        for (index, filtered) in steps.iter().enumerate() {
            let is_aggregated_row = index + 1 == steps.len();
            row = self.print_join(&filtered.step, &row, is_aggregated_row, bracket);
            self.print_query(&filtered.filter, &row, bracket);
        }
        let (argument, bound_type) = match aggregate.column {
            Some(column) => (
                self.print_column(column, &row),
                self.tables.database[column].column_type,
            ),
            None => (
                Term::from_column(
                    &self.tables.database.tables[row.table].name,
                    row.number,
                    None,
                ),
                ColumnType::Number,
            ),
        };
        let value = Term::call(aggregate.function.name(), [argument]);
        let bound = Term::from_typed_cell(&Cell::Number(aggregate.bound), bound_type);
        bracket
            .items
            .push(Term::call(aggregate.comparison.symbol(), [value, bound]));
    }

    fn print_test(&self, column: ColumnId, test: &CellTest, row: &AliasedRow) -> Term {
        let column_term = self.print_column(column, row);
        match test {
            CellTest::Compare(comparison, cell) => {
                let constant =
                    Term::from_typed_cell(cell, self.tables.database[column].column_type);
                Term::call(comparison.symbol(), [column_term, constant])
            }
            CellTest::Missing => Term::call("missing", [column_term]),
            CellTest::Taxonomy(predicate, word) => {
                Term::call(predicate.clone(), [column_term, Term::Atom(word.clone())])
            }
        }
    }

    fn print_column(&self, column: ColumnId, row: &AliasedRow) -> Term {
        let name = self.tables.get_column_name(column);
        Term::from_column(&name.table, row.number, Some(&name.column))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logic::Clause;
    use crate::relational::fixtures::*;
    use crate::syntax::read_term;

    fn parse_goals(text: &str) -> Vec<Term> {
        read_term("test", text)
            .unwrap()
            .split_operands(",")
            .into_iter()
            .cloned()
            .collect()
    }

    fn parse_query(text: &str) -> Option<PathQuery> {
        let clause = Clause::new(Term::call("p", [Term::var("Loan")]), parse_goals(text));
        PathQuery::from_clause(&clause, LOAN, &create_tables()).unwrap()
    }

    #[test]
    fn printing_inverts_parsing() {
        for text in [
            "[loan.date >= '2024-01-31', missing(loan.status)], not ab1(Loan)",
            "[loan.account -> account.id, account.id -> loan#2.account, loan#2.status = late]",
            "[loan.account -> account.id], not [account.id -> card.account, missing(card.closed)]",
            "[loan.account -> account.id, account.balance > 0, account.id -> card.account, count(card) >= 2]",
            "not [loan.account -> account.id, avg(account.balance) < 5]",
        ] {
            let query = parse_query(text).unwrap();
            assert_eq!(
                print_body([&query], LOAN, &create_tables()),
                parse_goals(text),
                "{text}"
            );
        }
    }

    #[test]
    fn variables_and_conditions_across_branches_are_not_queries() {
        assert_eq!(parse_query("[loan.status = Status]"), None);
        assert_eq!(
            parse_query(
                "[loan.account -> account.id], not [account.balance > 0, loan.status = late]"
            ),
            None
        );
    }

    #[test]
    fn negation_reuses_only_to_one_rows() {
        let to_account = JoinStep::new(create_join(LOAN, ACCOUNT), JoinStep::TO_ONE_INSTANCE);
        let path = [to_account, JoinStep::new(create_join(ACCOUNT, CARD), 1)];
        let has_card = PathQuery::from_path(&path, Vec::new());
        let has_open_card =
            PathQuery::from_path(&path, vec![Condition::Test(CARD_CLOSED, CellTest::Missing)]);
        let has_no_open_card = Condition::Not(has_open_card.clone()).into();
        let expected = "[loan.account -> account.id, account.id -> card.account], \
            not [account.id -> card#2.account, missing(card#2.closed)], [missing(card.closed)]";
        assert_eq!(
            print_body(
                [&has_card, &has_no_open_card, &has_open_card],
                LOAN,
                &create_tables()
            ),
            parse_goals(expected)
        );
    }
}
