//! Loads Prolog files into a task: reads each term, and executes the directives.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::clauses::{StepFact, add_clause, add_step_facts, check_singleton_variables};
use super::context::{LoadContext, PrologFile, Section};
use super::directives::{ConditionalStack, DeferredSetting, Directive, apply_settings};
use super::{aleph, flat, popper};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result, Source, SourceSpan, format_truncated_list};
use crate::input::source::{read_source, register_file};
use crate::logic::Term;
use crate::settings::Settings;
use crate::syntax::{ClauseReader, OperatorTable};
use crate::task::{BiasDialect, Task};

/// Loading stops at this number of errors.
const MAX_ERRORS: usize = 20;
/// The maximum nesting depth of `consult/1`.
const MAX_CONSULT_DEPTH: usize = 64;
const MAX_OPERATOR_PRIORITY: usize = 1200;
const CLAUSES_PER_CANCELLATION_CHECK: usize = 4096;
/// Computing a line number scans its file, so only this many skipped clauses are located.
const MAX_LOCATED_SPANS: usize = 100;

pub struct PrologLoader<'w> {
    context: LoadContext,
    watch: &'w Watch,
    operators: OperatorTable,
    section: Section,
    conditionals: ConditionalStack,
    consult_depth: usize,
    deferred_settings: Vec<DeferredSetting>,
    step_facts: Vec<StepFact>,
}

impl<'w> PrologLoader<'w> {
    pub fn new(watch: &'w Watch) -> PrologLoader<'w> {
        PrologLoader {
            context: LoadContext::default(),
            watch,
            operators: OperatorTable::prolog(),
            section: Section::Mixed,
            conditionals: ConditionalStack::default(),
            consult_depth: 0,
            deferred_settings: Vec::new(),
            step_facts: Vec::new(),
        }
    }

    pub fn task_mut(&mut self) -> &mut Task {
        &mut self.context.task
    }

    /// Loads text that is not a file. It consults files relative to the working directory.
    pub fn load_text(&mut self, source: &Arc<Source>) -> Result<()> {
        self.load_source(source, Path::new(""), Section::Mixed)
    }

    pub fn load_prolog_file(&mut self, path: &Path) -> Result<()> {
        self.load_file(path, Section::Mixed)
    }

    pub fn load_popper_directory(&mut self, directory: &Path) -> Result<()> {
        self.load_files(&popper::list_task_files(directory)?)
    }

    /// Loads `path` and its sibling files. With `has_test_examples`, a `.b` file is loaded alone.
    pub fn load_aleph_task(&mut self, path: &Path, has_test_examples: bool) -> Result<()> {
        self.context.task.declarations.dialect = BiasDialect::Aleph;
        self.load_files(&aleph::list_task_files(path, has_test_examples))
    }

    fn load_files(&mut self, files: &[PrologFile]) -> Result<()> {
        for file in files {
            self.load_file(&file.path, file.section)?;
        }
        Ok(())
    }

    fn load_file(&mut self, path: &Path, section: Section) -> Result<()> {
        if !register_file(&mut self.context.task.files, path) {
            return Ok(());
        }
        let source = read_source(path, self.watch)?;
        if popper::is_bias_file(path, &source.text) {
            return popper::load_bias(&mut self.context, &source, self.watch);
        }
        self.load_source(&source, path.parent().unwrap_or(path), section)
    }

    fn load_source(
        &mut self,
        source: &Arc<Source>,
        directory: &Path,
        section: Section,
    ) -> Result<()> {
        let outer_section = std::mem::replace(&mut self.section, section);
        let mut reader = ClauseReader::new(source);
        for clause_count in 1_usize.. {
            while !self.conditionals.is_skipping()
                && flat::read_batch(&mut reader, &mut self.context.task, self.section)
            {
                self.watch.check_cancelled()?;
            }
            let result = match reader.read_clause(&self.operators) {
                Some(Ok(term)) => self.load_term(&term, &reader, directory),
                Some(Err(syntax_error)) => Err(syntax_error.into()),
                None => break,
            };
            let errors = &mut self.context.errors;
            match result {
                Err(Error::Failed(diagnostics)) => errors.extend(diagnostics),
                other => other?,
            }
            if errors.len() >= MAX_ERRORS {
                errors.push(Diagnostic::note(format!(
                    "reading stopped after {MAX_ERRORS} errors"
                )));
                return Err(Error::Failed(std::mem::take(errors)));
            }
            if clause_count.is_multiple_of(CLAUSES_PER_CANCELLATION_CHECK) {
                self.watch.check_cancelled()?;
            }
        }
        self.section = outer_section;
        Ok(())
    }

    fn load_term(&mut self, term: &Term, reader: &ClauseReader, directory: &Path) -> Result<()> {
        if let Some((":-" | "?-", [goals])) = term.as_callable() {
            for goal in goals.split_operands(",") {
                self.execute_directive(goal, reader.last_span(), directory)?;
            }
        } else if !self.conditionals.is_skipping() {
            add_clause(
                &mut self.context,
                &mut self.step_facts,
                term,
                self.section,
                reader,
            )?;
        }
        Ok(())
    }

    fn execute_directive(&mut self, goal: &Term, span: SourceSpan, directory: &Path) -> Result<()> {
        let task = &mut self.context.task;
        match Directive::parse(goal) {
            Directive::Conditional(conditional) => {
                self.conditionals.apply(conditional, &task.background);
            }
            _ if self.conditionals.is_skipping() => {}
            Directive::Set { name, value } => {
                self.deferred_settings
                    .push(DeferredSetting { name, value, span });
            }
            Directive::Taxonomy(path) => task.settings.wordnet = path.map(Into::into),
            Directive::Dynamic(predicates) => {
                for predicate in predicates {
                    // An empty relation makes the predicate defined.
                    task.background.relation_mut(predicate);
                }
            }
            Directive::Operator {
                priority,
                specifier,
                names,
            } => {
                for name in names {
                    self.define_operator(priority, specifier, &name, &span)?;
                }
            }
            Directive::Consult(paths) => {
                for path in paths {
                    self.consult_file(directory, &path, &span)?;
                }
            }
            Directive::BeginSection(section) => self.section = section,
            Directive::AlephDeclaration => aleph::add_declaration(&mut self.context, goal, span)?,
            Directive::NoOp => {}
            Directive::Unsupported => self.context.unsupported_spans.push(span),
        }
        Ok(())
    }

    fn define_operator(
        &mut self,
        priority: Option<usize>,
        specifier: &str,
        name: &str,
        span: &SourceSpan,
    ) -> Result<()> {
        if let Some(priority @ ..=MAX_OPERATOR_PRIORITY) = priority
            && self
                .operators
                .define_operator(priority as u16, specifier, name)
        {
            return Ok(());
        }
        let error = Diagnostic::error("invalid operator declaration").with_span(span.clone());
        Err(error.with_hint("write `op(700, xfx, name)`").into())
    }

    fn consult_file(&mut self, directory: &Path, name: &str, span: &SourceSpan) -> Result<()> {
        let candidates = [directory.join(format!("{name}.pl")), directory.join(name)];
        let Some(path) = candidates.iter().find(|path| path.is_file()) else {
            let text = format!(
                "there is no file {} to consult",
                directory.join(name).display()
            );
            return Err(Diagnostic::error(text).with_span(span.clone()).into());
        };
        if self.consult_depth == MAX_CONSULT_DEPTH {
            let text = format!("consulted files are nested more than {MAX_CONSULT_DEPTH} deep");
            return Err(Diagnostic::error(text).with_span(span.clone()).into());
        }
        self.consult_depth += 1;
        let result = self.load_file(path, self.section);
        self.consult_depth -= 1;
        result
    }

    /// The loaded task, with `settings` overriding its directives. Examples are not derived yet,
    /// and no target is selected.
    pub fn into_task(self, settings: &Settings) -> Result<Task> {
        let mut context = self.context;
        apply_settings(&mut context, self.deferred_settings);
        if !self.conditionals.is_empty() {
            context
                .errors
                .push(Diagnostic::error("an `:- if` has no `:- endif`"));
        }
        context
            .task
            .warnings
            .extend(warn_about_unsupported(&context.unsupported_spans));
        check_singleton_variables(&mut context);
        if !context.errors.is_empty() {
            context.errors.truncate(MAX_ERRORS);
            return Err(Error::Failed(context.errors));
        }

        let mut task = context.task;
        add_step_facts(&mut task, self.step_facts);
        let caller_names = settings.list_given_names();
        task.directive_names = task.settings.list_given_names();
        task.directive_names
            .retain(|name| !caller_names.contains(name));
        task.settings = settings.or(&task.settings);
        task.files.extend(
            task.settings
                .wordnet
                .iter()
                .flat_map(|path| path.canonicalize()),
        );
        self.watch.set_timeout(task.settings.timeout);
        Ok(task)
    }
}

fn warn_about_unsupported(spans: &[SourceSpan]) -> Option<Diagnostic> {
    let (first, others) = spans.split_first()?;
    let warning =
        Diagnostic::warning("this is not supported, and was skipped").with_span(first.clone());
    if others.is_empty() {
        return Some(warning);
    }
    let locations = others
        .iter()
        .take(MAX_LOCATED_SPANS)
        .map(|span| format!("{}:{}", span.source.name, span.line_number()))
        .dedup();
    Some(warning.with_hint(format!(
        "also skipped: {}",
        format_truncated_list(locations)
    )))
}
