//! Popper's task directories. `bias.pl` is an ASP program, so its declarations are obtained by
//! evaluating it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::asp::{remove_block_comments, translate_clause};
use super::clauses::report_variable;
use super::context::{LoadContext, PrologFile, Section};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result, Source, SourceSpan};
use crate::engine::Engine;
use crate::logic::{Clause, Predicate, Program, Term};
use crate::settings::Settings;
use crate::store::{MAX_ARITY, Name};
use crate::syntax::{ClauseReader, OperatorTable};
use crate::task::{BiasDialect, Direction, ModeDeclaration, SlotDeclaration};

/// The declarations that are also settings of `ilp`, under the same names.
const LIMIT_NAMES: [&str; 3] = ["max_vars", "max_body", "max_clauses"];

/// `non_datalog` and `allow_singletons` lift restrictions that `ilp` does not have.
const SUPPORTED_DECLARATIONS: [Predicate; 10] = [
    Predicate::new_static("head_pred", 2),
    Predicate::new_static("body_pred", 2),
    Predicate::new_static("type", 2),
    Predicate::new_static("direction", 2),
    Predicate::new_static("max_vars", 1),
    Predicate::new_static("max_body", 1),
    Predicate::new_static("max_clauses", 1),
    Predicate::new_static("enable_recursion", 0),
    Predicate::new_static("non_datalog", 0),
    Predicate::new_static("allow_singletons", 0),
];

pub fn find_example_file(directory: &Path) -> Option<PathBuf> {
    let path = directory.join("exs.pl");
    path.is_file().then_some(path)
}

/// The files of the task in `directory`. Fails if there is none.
pub(super) fn list_task_files(directory: &Path) -> Result<Vec<PrologFile>> {
    let sections = [
        ("bk.pl", Section::Background),
        ("exs.pl", Section::Mixed),
        ("bias.pl", Section::Mixed),
    ];
    let mut files = Vec::new();
    for (name, section) in sections {
        let path = directory.join(name);
        if path.is_file() {
            files.push(PrologFile { path, section });
        }
    }
    if files.is_empty() {
        let text = format!(
            "{} has no CSV files, and no bk.pl, exs.pl or bias.pl",
            directory.display()
        );
        let hint = "a directory is read as tables or as a Popper task; \
            pass other files, such as Aleph's .b, individually";
        return Err(Diagnostic::error(text).with_hint(hint).into());
    }
    Ok(files)
}

pub(super) fn is_bias_file(path: &Path, text: &str) -> bool {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    file_name.to_lowercase().contains("bias")
        && (text.contains("head_pred") || text.contains("body_pred"))
}

/// Evaluates a bias file, and adds its modes and settings to the task.
pub(super) fn load_bias(
    context: &mut LoadContext,
    source: &Arc<Source>,
    watch: &Watch,
) -> Result<()> {
    let program = parse_bias_program(context, &remove_block_comments(source));
    let engine = Engine::new(&program, &Settings::default(), watch);
    let task = &mut context.task;

    let signatures = ArgumentDeclarations {
        types: query_declarations(&engine, "type", 2)?,
        directions: query_declarations(&engine, "direction", 2)?,
    };
    task.declarations.head_modes =
        signatures.build_modes(&engine, "head_pred", &mut task.warnings)?;
    task.declarations.body_modes =
        signatures.build_modes(&engine, "body_pred", &mut task.warnings)?;
    task.declarations.dialect = BiasDialect::Popper;

    let settings = &mut task.settings;
    for name in LIMIT_NAMES {
        for arguments in query_declarations(&engine, name, 1)? {
            settings
                .set(name, &arguments[0].to_string())
                .map_err(|error| Diagnostic {
                    text: format!("in {}, {}", source.name, error.text),
                    ..error
                })?;
        }
    }
    settings.recursion = Some(!query_declarations(&engine, "enable_recursion", 0)?.is_empty());
    settings.exceptions = Some(!query_declarations(&engine, "enable_pi", 0)?.is_empty());
    settings.constants = Some(false);
    settings.thresholds = Some(false);

    let used_predicates = engine.find_dependencies(&SUPPORTED_DECLARATIONS);
    for rule in program.rules.iter().unique_by(|rule| rule.predicate()) {
        if !used_predicates.contains(&&rule.predicate()) {
            task.warnings.push(warn_about_unsupported(rule));
        }
    }
    Ok(())
}

/// The arguments of each solution of `name/arity`, sorted.
fn query_declarations(engine: &Engine, name: &str, arity: usize) -> Result<Vec<Vec<Term>>> {
    let variables = (0..arity)
        .map(|index| Term::var(format!("Argument{index}")))
        .collect_vec();
    let solutions = engine.solve_query(&variables, &[Term::call(name, variables.clone())])?;
    let rows = solutions.rows().map(|row| {
        row.iter()
            .map(|&value| Term::from_value(value, engine.values()))
            .collect_vec()
    });
    Ok(rows.sorted().collect())
}

fn warn_about_unsupported(rule: &Clause) -> Diagnostic {
    let predicate = rule.predicate();
    let warning =
        Diagnostic::warning(format!("{predicate} is not supported")).with_span(rule.span.clone());
    if predicate.name == "enable_pi" {
        return warning.with_hint("it enables exceptions, which are the only invented predicates");
    }
    let candidates = SUPPORTED_DECLARATIONS
        .into_iter()
        .filter(|supported| supported.arity == predicate.arity)
        .map(|supported| supported.name);
    warning.with_suggestion(&predicate.name, candidates)
}

/// The facts and normal rules of a bias file. Of its constraints, only the one that
/// [`match_single_variable_constraint`] recognizes is applied.
fn parse_bias_program(context: &mut LoadContext, source: &Arc<Source>) -> Program {
    let mut program = Program::default();
    let mut reader = ClauseReader::new(source);
    let operators = OperatorTable::asp();
    while let Some(statement) = reader.read_clause(&operators) {
        let span = reader.last_span();
        if let Ok(term) = &statement
            && let Some((":-", [constraint])) = term.as_callable()
        {
            let Some(type_name) = match_single_variable_constraint(constraint) else {
                context.unsupported_spans.push(span);
                continue;
            };
            context.task.warnings.push(Diagnostic::note(format!(
                "the #count constraint is applied: a rule has one variable of type {type_name}"
            )));
            context
                .task
                .declarations
                .single_variable_types
                .push(type_name.clone());
        } else if span.text().contains(['#', '{']) {
            context.unsupported_spans.push(span);
        } else {
            match statement.and_then(|term| parse_safe_clause(&term, span)) {
                Ok(clause) => program.rules.push(translate_clause(&clause)),
                Err(error) => context.errors.push(error),
            }
        }
    }
    program
}

/// ASP requires that the body binds each variable of the head. One that it does not is a capitalized name.
fn parse_safe_clause(term: &Term, span: SourceSpan) -> std::result::Result<Clause, Diagnostic> {
    let clause = Clause::from_term(term, span.clone())?;
    let body_variables = clause.body.iter().flat_map(Term::variables).collect_vec();
    if let Some(name) = clause
        .head
        .variables()
        .find(|name| *name != "_" && !body_variables.contains(name))
    {
        return Err(report_variable(
            name,
            "nothing in the clause binds it",
            &span,
        ));
    }
    Ok(clause)
}

/// The `T` of `:- clause(C), #count{V : var_type(C, V, T)} != 1.` The constraint may also use
/// `> 1`, and have a `clause_var` condition.
fn match_single_variable_constraint(constraint: &Term) -> Option<&Name> {
    let ("!=" | ">", [aggregate, limit]) =
        find_only_other_goal(constraint, "clause")?.as_callable()?
    else {
        return None;
    };
    // `#count{Element}` parses as `#(count({}(Element)))`.
    let mut element = aggregate;
    for functor in ["#", "count", "{}"] {
        if !has_functor(element, functor) {
            return None;
        }
        element = element.args().first()?;
    }
    let (":", [_, condition]) = element.as_callable()? else {
        return None;
    };
    match find_only_other_goal(condition, "clause_var")?.as_callable()? {
        ("var_type", [_, _, Term::Atom(name)]) if limit.as_usize() == Some(1) => Some(name),
        _ => None,
    }
}

fn has_functor(term: &Term, functor: &str) -> bool {
    term.as_callable().is_some_and(|(name, _)| name == functor)
}

/// The goal of `conjunction` that does not call `functor`, if there is exactly one.
fn find_only_other_goal<'t>(conjunction: &'t Term, functor: &str) -> Option<&'t Term> {
    let goals = conjunction.split_operands(",").into_iter();
    goals
        .filter(|goal| !has_functor(goal, functor))
        .exactly_one()
        .ok()
}

/// The solutions of `type(Name, Tuple)` and `direction(Name, Tuple)`.
struct ArgumentDeclarations {
    types: Vec<Vec<Term>>,
    directions: Vec<Vec<Term>>,
}

impl ArgumentDeclarations {
    /// One mode for each solution of `declaration_name(Name, Arity)`.
    fn build_modes(
        &self,
        engine: &Engine,
        declaration_name: &str,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<ModeDeclaration>> {
        query_declarations(engine, declaration_name, 2)?
            .iter()
            .map(|arguments| self.build_mode(&arguments[0], &arguments[1], warnings))
            .collect()
    }

    fn build_mode(
        &self,
        name: &Term,
        arity: &Term,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<ModeDeclaration> {
        let indicator = Term::call("/", [name.clone(), arity.clone()]);
        let predicate = Predicate::from_indicator(&indicator);
        let Some(predicate) = predicate.filter(|predicate| predicate.arity <= MAX_ARITY) else {
            let text =
                format!("the bias declares `{name}, {arity}`, which is not a name and an arity");
            return Err(Diagnostic::error(text).into());
        };
        let types = find_tuple("type", &self.types, &predicate, warnings);
        let directions = find_tuple("direction", &self.directions, &predicate, warnings);
        let mut slots = Vec::new();
        for index in 0..predicate.arity {
            let direction = match directions.get(index).map(Name::as_str) {
                None => Direction::Any,
                Some("in") => Direction::In,
                Some("out") => Direction::Out,
                Some(other) => {
                    let text = format!(
                        "in the bias, the direction `{other}` of {predicate} is neither in nor out"
                    );
                    return Err(Diagnostic::error(text).into());
                }
            };
            let type_name = types.get(index).cloned();
            slots.push(SlotDeclaration {
                type_name,
                direction,
            });
        }
        Ok(ModeDeclaration {
            predicate,
            slots,
            recall: None,
        })
    }
}

/// The tuple that `solutions` declare for `predicate`. Empty if none has the length of its arity.
fn find_tuple(
    declaration_name: &str,
    solutions: &[Vec<Term>],
    predicate: &Predicate,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Name> {
    let name = Term::atom(predicate.name.clone());
    let tuples = solutions
        .iter()
        .filter(|arguments| arguments[0] == name)
        .map(|arguments| arguments[1].split_operands(","))
        .collect_vec();
    if let Some(tuple) = tuples.iter().find(|tuple| tuple.len() == predicate.arity) {
        return tuple
            .iter()
            .map(|element| element.to_string().into())
            .collect();
    }
    if !tuples.is_empty() {
        warnings.push(Diagnostic::warning(format!(
            "the length of the {declaration_name} of {predicate} differs from its arity, so it is not used"
        )));
    }
    Vec::new()
}
