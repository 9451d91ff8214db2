//! The directives of a theory that classifies the rows of a table.
//!
//! Any one of them makes the theory such a classifier, which then needs exactly one target column.

use itertools::Itertools;

use crate::diagnostics::Diagnostic;
use crate::logic::{
    Classification, ColumnName, ColumnProfile, DecisionMode, DefaultClass, Predicate, Term, Theory,
    TimestampLink,
};
use crate::store::{ColumnType, Number};

/// A valid use of the directive `name`, or `None` if that is not a classification directive.
pub fn get_directive_example(name: &str, args: &[Term]) -> Option<&'static str> {
    match name {
        "target" if args.first()?.as_column().is_some() => Some("target(loan.status)"),
        "classes" => Some("classes([bad, good])"),
        "default" => Some("default(good, 0.9)"),
        "key" => Some("key([loan.loan_id])"),
        "as_of" => Some("as_of([loan.date, trans.date])"),
        "dated_by" => Some("dated_by([line.order_id], [order.order_id])"),
        "events" => Some("events([trans])"),
        "label_delay" => Some("label_delay(30)"),
        "type" => Some("type(number, [loan.amount])"),
        "column" => Some("column(loan.amount, [range(0, 100)])"),
        _ => None,
    }
}

/// Derives the target predicate from the target column, and adds the classes that occur only in
/// rules or as the default. Returns the errors.
pub fn complete_classification(theory: &mut Theory) -> Vec<Diagnostic> {
    let Some(classification) = &mut theory.classification else {
        if theory.decision_mode == DecisionMode::First {
            let text = "`decide(first)` applies only to a theory for tables";
            return vec![Diagnostic::error(text)];
        }
        return Vec::new();
    };
    if classification.target == ColumnName::default() || !theory.targets.is_empty() {
        let text = "a theory for tables has one target, such as `:- target(loan.status).`";
        return vec![Diagnostic::error(text)];
    }

    if classification.label_delay.is_some() && classification.timestamp_columns.is_empty() {
        return vec![Diagnostic::error(
            "`label_delay` needs an `as_of` directive",
        )];
    }

    let target = Predicate::new(classification.target.column.clone(), 2);
    let mut errors = Vec::new();
    let mut has_target_clause = false;
    let mut classes = std::mem::take(&mut classification.classes);
    for clause in &theory.clauses {
        if clause.predicate() != target {
            continue;
        }
        has_target_clause = true;
        match clause.head.args()[1].as_category() {
            Some(class) => classes.push(class),
            None => {
                let text =
                    "the class in a rule's head must be a constant, as in `status(Loan, bad)`";
                errors.push(Diagnostic::error(text).with_span(clause.span.clone()));
            }
        }
    }
    if let Some(default) = &classification.default {
        classes.push(default.class.clone());
    }
    classification.classes = classes.into_iter().unique().collect();

    if !has_target_clause && !theory.clauses.is_empty() {
        let hint = "a rule's head is the name of the target column, with a row and a class";
        errors.push(
            Diagnostic::error(format!("no rule defines the target {target}")).with_hint(hint),
        );
    }
    theory.targets.push(target);
    errors
}

impl Classification {
    /// `None` if `args` is invalid for the directive `name`.
    pub(super) fn apply_directive(&mut self, name: &str, args: &[Term]) -> Option<()> {
        match (name, args) {
            ("target", [column]) => self.target = column.as_column_name()?,
            ("classes", [Term::List(classes, None)]) => {
                self.classes = classes
                    .iter()
                    .map(Term::as_category)
                    .collect::<Option<_>>()?;
            }
            ("default", [class]) => {
                self.default = Some(DefaultClass {
                    class: class.as_category()?,
                    confidence: 1.0,
                })
            }
            ("default", [class, Term::Number(confidence)]) => {
                self.default = Some(DefaultClass {
                    class: class.as_category()?,
                    confidence: confidence.to_f64(),
                });
            }
            ("key", [columns]) => {
                let columns = parse_column_list(columns)?;
                self.key = Some(columns.into_iter().map(|name| name.column).collect());
            }
            ("as_of", [columns]) => self.timestamp_columns = parse_column_list(columns)?,
            ("dated_by", [child, parent]) => {
                self.timestamp_links
                    .push(parse_timestamp_link(child, parent)?);
            }
            ("events", [Term::List(tables, None)]) => {
                let names = tables.iter().map(Term::as_category);
                self.event_tables = names.collect::<Option<_>>()?;
            }
            ("label_delay", [Term::Number(delay)]) if delay.to_f64() >= 0.0 => {
                self.label_delay = Some(delay.to_f64());
            }
            ("type", [Term::Atom(type_name), columns]) => {
                let column_type = ColumnType::from_name(type_name)?;
                for column in parse_column_list(columns)? {
                    self.column_types.push((column, column_type));
                }
            }
            ("column", [column, Term::List(properties, None)]) => {
                let profile = ColumnProfile::from_terms(properties)?;
                self.column_profiles
                    .push((column.as_column_name()?, profile));
            }
            _ => return None,
        }
        Some(())
    }

    /// The directives, without `:-` and the full stop.
    pub(super) fn format_directives(&self) -> Vec<String> {
        let classes = Term::list(self.classes.iter().cloned().map(Term::Atom).collect(), None);
        let mut directives = vec![
            format!("target({})", self.target),
            format!("classes({classes})"),
        ];
        if let Some(DefaultClass { class, confidence }) = &self.default {
            let class = Term::Atom(class.clone());
            directives.push(format!("default({class}, {})", Number::Float(*confidence)));
        }
        if let Some(key) = &self.key {
            let columns = key.iter().map(|column| ColumnName {
                table: self.target.table.clone(),
                column: column.clone(),
            });
            directives.push(format!("key([{}])", columns.format(", ")));
        }
        if !self.timestamp_columns.is_empty() {
            let columns = self.timestamp_columns.iter().format(", ");
            directives.push(format!("as_of([{columns}])"));
        }
        for link in &self.timestamp_links {
            let child = link.child_columns.iter().format(", ");
            let parent = link.parent_columns.iter().format(", ");
            directives.push(format!("dated_by([{child}], [{parent}])"));
        }
        if !self.event_tables.is_empty() {
            let names = self.event_tables.iter().cloned().map(Term::Atom);
            directives.push(format!("events([{}])", names.format(", ")));
        }
        if let Some(delay) = self.label_delay {
            directives.push(format!("label_delay({})", Number::from_f64(delay)));
        }
        let runs = self
            .column_types
            .iter()
            .chunk_by(|(_, column_type)| *column_type);
        for (column_type, run) in &runs {
            let columns = run.map(|(column, _)| column).format(", ");
            directives.push(format!("type({}, [{columns}])", column_type.name()));
        }
        for (column, profile) in &self.column_profiles {
            directives.push(format!("column({column}, {})", profile.to_term()));
        }
        directives
    }
}

fn parse_timestamp_link(child: &Term, parent: &Term) -> Option<TimestampLink> {
    let child_columns = parse_column_list(child)?;
    let parent_columns = parse_column_list(parent)?;
    let is_valid = child_columns.len() == parent_columns.len()
        && [&child_columns, &parent_columns].iter().all(|columns| {
            let tables = columns.iter().map(|name| &name.table);
            tables.dedup().count() == 1
        });
    is_valid.then_some(TimestampLink {
        child_columns,
        parent_columns,
    })
}

fn parse_column_list(list: &Term) -> Option<Vec<ColumnName>> {
    let Term::List(items, None) = list else {
        return None;
    };
    items.iter().map(Term::as_column_name).collect()
}
