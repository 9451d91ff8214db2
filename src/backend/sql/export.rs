//! Exports a theory as one `SELECT` statement that returns each row's key and predicted class.

use itertools::Itertools;

use super::builder::{
    ExportViews, ROOT_ALIAS, SqlBuilder, SubqueryBuilder, ViewColumn, ViewConversion,
};
use super::cell_check::StoredColumns;
use super::cells::CellConverter;
use super::dates::format_iso_date;
use super::drivers::Dialect;
use super::syntax::format_conjunction;
use crate::backend::PredicateEvaluator;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::logic::{Classification, Clause, DecisionMode, Theory};
use crate::relational::Tables;
use crate::store::{ColumnId, Name};

/// The tables that a statement is exported for. They need not have rows.
pub struct ExportInput<'a> {
    pub tables: &'a Tables,
    pub dialect: Dialect,
    /// If not, the statement is for CSV files that are imported into SQLite.
    pub is_database: bool,
    pub stored_columns: &'a StoredColumns,
}

struct ExportedRule {
    class: Name,
    fixed_point_weight: i64,
    condition: String,
}

/// `theory` must classify the target column of `input`. `callable_clauses` define the predicates
/// that its rules may call, and `evaluator` resolves its taxonomy tests. Fails if the statement
/// would misread a cell of `input`.
pub fn export_select(
    theory: &Theory,
    callable_clauses: &[Clause],
    input: ExportInput,
    evaluator: &dyn PredicateEvaluator,
    watch: &Watch,
) -> Result<String> {
    let classification = theory
        .classification
        .as_ref()
        .expect("only a theory for tables is exported to SQL");
    let converter = CellConverter::for_export(input.dialect, input.is_database);
    let views = ExportViews::new(input.tables, converter, input.stored_columns);
    let builder = SqlBuilder::for_export(&views, evaluator);
    let key = format_row_key(&views);
    let subquery_builder = SubqueryBuilder::new(&builder, callable_clauses);
    let mut rules = Vec::new();
    for clause_index in theory.compute_decision_order() {
        rules.push(export_rule(
            &subquery_builder,
            &theory.clauses[clause_index],
        )?);
    }
    let select = if theory.decision_mode == DecisionMode::Sum {
        format_additive_select(&builder, &key, &rules, &classification.classes)
    } else {
        format_first_match_select(&builder, &key, &rules, classification)
    };
    let definitions = views.format_definitions()?.join(",\n");
    views.check_cells(watch)?;
    Ok(format!(
        "SELECT \"key\", \"prediction\" FROM (\nWITH\n{definitions}\n{select}\n) AS predictions\n"
    ))
}

fn export_rule(subquery_builder: &SubqueryBuilder, clause: &Clause) -> Result<ExportedRule> {
    let conjuncts = subquery_builder.format_body(clause)?;
    Ok(ExportedRule {
        class: clause.head.args()[1].as_category().unwrap_or_default(),
        fixed_point_weight: clause.fixed_point_weight(),
        condition: if conjuncts.len() > 1 {
            conjuncts.join("\n      AND ")
        } else {
            format_conjunction(&conjuncts)
        },
    })
}

/// The same key as `Tables::format_key`: the parts of the primary key joined by `|`, or else the
/// row number.
fn format_row_key(views: &ExportViews) -> String {
    let table = views.root;
    let parts = views.tables.database.tables[table]
        .primary_key
        .iter()
        .map(|&column| format_key_part(views, ColumnId { table, column }))
        .collect_vec();
    match parts.as_slice() {
        [] => views.format_row_number(ROOT_ALIAS),
        [column] => column.clone(),
        columns => columns
            .iter()
            .map(|column| format!("COALESCE(CAST({column} AS VARCHAR), '')"))
            .join(" || '|' || "),
    }
}

fn format_key_part(views: &ExportViews, column: ColumnId) -> String {
    let column_type = views.tables.database[column].column_type;
    if column_type.is_categorical() {
        let conversion = ViewConversion::Spelling;
        return views.format_reference(ROOT_ALIAS, ViewColumn { column, conversion });
    }
    let value = views.format_value(ROOT_ALIAS, column, &[]);
    if column_type.is_date() {
        format_iso_date(&value)
    } else {
        value
    }
}

/// A searched `CASE` over `arms`, whose default is `default_class`, or NULL.
fn format_prediction(dialect: Dialect, arms: &[String], default_class: Option<&Name>) -> String {
    let default = match default_class {
        Some(class) => dialect.quote_string(class),
        None => "NULL".into(),
    };
    if arms.is_empty() {
        default
    } else {
        format!(
            "CASE\n    {}\n    ELSE {default}\n  END",
            arms.join("\n    ")
        )
    }
}

/// Predicts the class of the first matching rule.
fn format_first_match_select(
    builder: &SqlBuilder,
    key: &str,
    rules: &[ExportedRule],
    classification: &Classification,
) -> String {
    let dialect = builder.get_dialect();
    let arms = rules
        .iter()
        .map(|rule| {
            format!(
                "WHEN {}\n      THEN {}",
                rule.condition,
                dialect.quote_string(&rule.class)
            )
        })
        .collect_vec();
    let default_class = classification
        .default
        .as_ref()
        .map(|default| &default.class);
    format!(
        "SELECT\n  {key} AS \"key\",\n  {} AS \"prediction\"\nFROM {}",
        format_prediction(dialect, &arms, default_class),
        builder.format_table(builder.root, ROOT_ALIAS)
    )
}

/// Predicts the class with the greatest sum of weights of matching rules. The weights are integers,
/// so the sums are exact in every engine.
fn format_additive_select(
    builder: &SqlBuilder,
    key: &str,
    rules: &[ExportedRule],
    classes: &[Name],
) -> String {
    let dialect = builder.get_dialect();
    let mut select_list = vec![format!("{key} AS \"key\"")];
    for (class_index, class) in classes.iter().enumerate() {
        let mut sum = String::from("0");
        for rule in rules.iter().filter(|rule| rule.class == *class) {
            sum += &format!(
                "\n      + CASE WHEN {} THEN {} ELSE 0 END",
                rule.condition, rule.fixed_point_weight
            );
        }
        select_list.push(format!("{sum} AS score{class_index}"));
    }
    let scores = format!(
        "SELECT\n    {}\n  FROM {}{}",
        select_list.join(",\n    "),
        builder.format_table(builder.root, ROOT_ALIAS),
        dialect.get_optimization_fence()
    );
    format!(
        "SELECT\n  \"key\",\n  {} AS \"prediction\"\nFROM (\n  {scores}\n) AS scores",
        format_argmax(dialect, classes)
    )
}

/// The class whose column `score{index}` is greatest. The first of equal classes is chosen.
fn format_argmax(dialect: Dialect, classes: &[Name]) -> String {
    let mut arms = Vec::new();
    for (index, class) in classes.iter().enumerate().dropping_back(1) {
        let is_greatest = (index + 1..classes.len())
            .map(|later_index| format!("score{index} >= score{later_index}"))
            .join(" AND ");
        arms.push(format!(
            "WHEN {is_greatest} THEN {}",
            dialect.quote_string(class)
        ));
    }
    format_prediction(dialect, &arms, classes.last())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argmax_compares_each_class_with_the_later_ones() {
        let classes = ["a", "b", "c"].map(Name::from);
        assert_eq!(
            format_argmax(Dialect::Sqlite, &classes),
            "CASE\n    WHEN score0 >= score1 AND score0 >= score2 THEN 'a'\
             \n    WHEN score1 >= score2 THEN 'b'\n    ELSE 'c'\n  END"
        );
        assert_eq!(format_argmax(Dialect::Sqlite, &classes[..1]), "'a'");
        assert_eq!(format_argmax(Dialect::Sqlite, &[]), "NULL");
    }
}
