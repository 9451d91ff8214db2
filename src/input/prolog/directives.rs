//! Parses the directives of `ilp`, SWI-Prolog and Aleph, and applies `set/2` and `if/1`.

use itertools::Itertools;

use super::aleph;
use super::context::{LoadContext, Section};
use crate::diagnostics::{Diagnostic, Severity, SourceSpan};
use crate::logic::{Predicate, Program, Term};
use crate::settings::Settings;
use crate::task::BiasDialect;

/// Directives that configure a Prolog system or head a theory file, and change no answer.
const NO_OP_DIRECTIVES: [&str; 25] = [
    "repeats",
    "aleph",
    "aleph_read_all",
    "as_of",
    "classes",
    "dated_by",
    "events",
    "label_delay",
    "decide",
    "default",
    "key",
    "type",
    "discontiguous",
    "encoding",
    "module",
    "multifile",
    "set_prolog_flag",
    "set_prolog_stack",
    "style_check",
    "table",
    "target",
    "theory",
    "true",
    "unknown",
    "use_rendering",
];

/// One goal of a `:- Goals.` term.
pub enum Directive<'t> {
    Conditional(Conditional<'t>),
    Set {
        name: String,
        value: String,
    },
    /// The taxonomy file, or `None` for the built-in WordNet.
    Taxonomy(Option<String>),
    Dynamic(Vec<Predicate>),
    Operator {
        /// `None` if the argument is not a natural number.
        priority: Option<usize>,
        specifier: &'t str,
        names: Vec<String>,
    },
    /// Paths relative to the consulting file. The extension `.pl` is optional.
    Consult(Vec<String>),
    BeginSection(Section),
    AlephDeclaration,
    NoOp,
    Unsupported,
}

/// A directive of conditional compilation.
pub enum Conditional<'t> {
    If(&'t Term),
    ElseIf(&'t Term),
    Else,
    EndIf,
}

impl Directive<'_> {
    pub fn parse(goal: &Term) -> Directive<'_> {
        // A list, as in `:- [a, b].`, consults its elements.
        let (name, args) = goal
            .as_callable()
            .unwrap_or(("consult", std::slice::from_ref(goal)));
        match (name, args) {
            ("if", [condition]) => Directive::Conditional(Conditional::If(condition)),
            ("elif", [condition]) => Directive::Conditional(Conditional::ElseIf(condition)),
            ("else", []) => Directive::Conditional(Conditional::Else),
            ("endif", []) => Directive::Conditional(Conditional::EndIf),
            ("set" | "aleph_set", [name, value]) => Directive::Set {
                name: format_unquoted(name),
                value: format_unquoted(value),
            },
            ("taxonomy", [taxonomy]) => {
                Directive::Taxonomy(taxonomy.args().first().map(format_unquoted))
            }
            ("dynamic", [specification, ..]) => {
                Directive::Dynamic(parse_dynamic_predicates(specification))
            }
            ("op", [priority, Term::Atom(specifier), names]) => Directive::Operator {
                priority: priority.as_usize(),
                specifier,
                names: list_elements(names)
                    .into_iter()
                    .map(format_unquoted)
                    .collect(),
            },
            (
                "consult" | "ensure_loaded" | "include" | "use_module" | "load_files" | "reconsult",
                [files, ..],
            ) => Directive::Consult(parse_local_paths(files)),
            ("begin_bg", []) => Directive::BeginSection(Section::Background),
            ("begin_in_pos", []) => Directive::BeginSection(Section::Examples { positive: true }),
            ("begin_in_neg", []) => Directive::BeginSection(Section::Examples { positive: false }),
            ("end_bg" | "end_in_pos" | "end_in_neg", []) => Directive::BeginSection(Section::Mixed),
            _ if aleph::is_declaration(goal) => Directive::AlephDeclaration,
            _ if NO_OP_DIRECTIVES.contains(&name) => Directive::NoOp,
            _ => Directive::Unsupported,
        }
    }
}

fn format_unquoted(term: &Term) -> String {
    match term {
        Term::Atom(text) | Term::Text(text) => text.to_string(),
        other => other.to_string(),
    }
}

/// The elements of a list or of a comma-separated sequence.
fn list_elements(term: &Term) -> Vec<&Term> {
    match term {
        Term::List(elements, None) => elements.iter().collect(),
        _ => term.split_operands(","),
    }
}

/// The predicates in `a/1, b/2` or `[a/1, b/2] as incremental`.
fn parse_dynamic_predicates(specification: &Term) -> Vec<Predicate> {
    list_elements(specification)
        .into_iter()
        .flat_map(|element| list_elements(element.split_operands("as")[0]))
        .filter_map(Predicate::from_indicator)
        .collect()
}

/// The paths in `files`, without those of the form `library(Name)`.
fn parse_local_paths(files: &Term) -> Vec<String> {
    list_elements(files)
        .into_iter()
        .filter(|file| !matches!(file.as_callable(), Some(("library", _))))
        .map(|file| {
            file.split_operands("/")
                .into_iter()
                .map(format_unquoted)
                .join("/")
        })
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
enum BranchState {
    /// The current branch is loaded.
    Active,
    /// No condition has held so far.
    Pending,
    /// An earlier branch was loaded.
    Finished,
}

/// The `:- if` directives that have not reached their `:- endif`.
#[derive(Default)]
pub struct ConditionalStack {
    states: Vec<BranchState>,
}

impl ConditionalStack {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    /// Whether the current clause is in a branch that is not loaded.
    pub fn is_skipping(&self) -> bool {
        self.states
            .iter()
            .any(|&state| state != BranchState::Active)
    }

    pub fn apply(&mut self, conditional: Conditional, background: &Program) {
        let is_satisfied = match conditional {
            Conditional::If(condition) => {
                self.states.push(BranchState::Pending);
                evaluate_condition(condition, background)
            }
            Conditional::ElseIf(condition) => evaluate_condition(condition, background),
            Conditional::Else => true,
            Conditional::EndIf => {
                self.states.pop();
                return;
            }
        };
        if let Some(state) = self.states.last_mut() {
            *state = match state {
                BranchState::Pending if is_satisfied => BranchState::Active,
                BranchState::Pending => BranchState::Pending,
                BranchState::Active | BranchState::Finished => BranchState::Finished,
            };
        }
    }
}

/// Conditions usually test features of the Prolog system, so an unknown condition is false.
fn evaluate_condition(condition: &Term, background: &Program) -> bool {
    match condition.as_callable() {
        Some(("true", [])) => true,
        Some(("\\+" | "not", [negated])) => !evaluate_condition(negated, background),
        Some(("current_predicate", [indicator])) => Predicate::from_indicator(indicator)
            .is_some_and(|predicate| background.has_definition(&predicate)),
        _ => false,
    }
}

/// A `set/2` directive. It is applied after all files are loaded, because its meaning depends on
/// whether the input turns out to be Aleph's.
pub struct DeferredSetting {
    pub name: String,
    pub value: String,
    pub span: SourceSpan,
}

pub fn apply_settings(context: &mut LoadContext, settings: Vec<DeferredSetting>) {
    let task = &mut context.task;
    let is_aleph_input = task.declarations.dialect == BiasDialect::Aleph;
    let mut ineffective_names = Vec::new();
    for DeferredSetting { name, value, span } in settings {
        let Some(setting) = aleph::translate_setting(&name, &value, is_aleph_input) else {
            ineffective_names.push(name);
            continue;
        };
        let Err(error) = task.settings.set(setting.name, &setting.value) else {
            continue;
        };
        let error = error.with_span(span);
        if Settings::NAMES.contains(&setting.name) || !is_aleph_input {
            context.errors.push(error);
        } else if error.hint.is_some() {
            // The name is close to one of `ilp`'s, but may also be a valid setting of Aleph.
            task.warnings.push(Diagnostic {
                severity: Severity::Warning,
                ..error
            });
        } else {
            ineffective_names.push(name);
        }
    }
    if !ineffective_names.is_empty() {
        let names = ineffective_names.iter().sorted().dedup().join(", ");
        let text = format!("these Aleph settings have no effect: {names}");
        task.warnings.push(Diagnostic::note(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_satisfied_branch_is_loaded() {
        let satisfied = Term::atom("true");
        let unknown = Term::atom("unknown");
        let steps = [
            (Conditional::If(&unknown), true),
            (Conditional::If(&satisfied), true),
            (Conditional::EndIf, true),
            (Conditional::ElseIf(&satisfied), false),
            (Conditional::Else, true),
            (Conditional::EndIf, false),
        ];
        let mut stack = ConditionalStack::default();
        for (conditional, expected) in steps {
            stack.apply(conditional, &Program::default());
            assert_eq!(stack.is_skipping(), expected);
        }
        assert!(stack.is_empty());
    }
}
