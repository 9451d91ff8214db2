//! Which learner reads which setting. A setting that restricts or weighs rules applies to every learner; this
//! module refuses the parameters of other methods.

use crate::diagnostics::{Diagnostic, Error, Result};
use crate::settings::{Generalize, Method, RilaSelection, Settings, format_flag};
use crate::task::Task;

/// A method on one kind of input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LearnerKind {
    FoilOnFacts,
    OriginalFoilOnFacts,
    BoostOnFacts,
    /// A rule for every class of every name.
    Exhaustive,
    ActionTemplates,
    Experience,
    FoilOnTables,
    OriginalFoilOnTables,
    BoostOnTables,
    CrossMine,
    OriginalCrossMine,
    Rila,
}

impl LearnerKind {
    fn get_description(self) -> &'static str {
        match self {
            LearnerKind::FoilOnFacts => "foil on facts",
            LearnerKind::OriginalFoilOnFacts => "foil on facts with --extras off",
            LearnerKind::BoostOnFacts => "boost on facts",
            LearnerKind::Exhaustive => "--generalize exhaustive",
            LearnerKind::ActionTemplates => "a policy that is generalized over a taxonomy",
            LearnerKind::Experience => "a policy that is learned from rewards",
            LearnerKind::FoilOnTables => "foil on tables",
            LearnerKind::OriginalFoilOnTables => "foil on tables with --extras off",
            LearnerKind::BoostOnTables => "boost on tables",
            LearnerKind::CrossMine => "crossmine",
            LearnerKind::OriginalCrossMine => "crossmine with --extras off",
            LearnerKind::Rila => "rila",
        }
    }

    fn is_tabular(self) -> bool {
        use LearnerKind::*;
        matches!(
            self,
            FoilOnTables
                | OriginalFoilOnTables
                | BoostOnTables
                | CrossMine
                | OriginalCrossMine
                | Rila
        )
    }

    /// What the setting applies to, if this learner cannot obey its value.
    fn find_requirement(self, name: &str, settings: &Settings) -> Option<&'static str> {
        use LearnerKind::*;
        let is_boost = matches!(self, BoostOnFacts | BoostOnTables);
        let generalizes = settings
            .generalize
            .map_or(self == Experience, |mode| mode != Generalize::None);
        let is_late = settings.select == Some(RilaSelection::Late);
        let (is_obeyed, requirement) = match name {
            "method" if self == Experience => (
                settings.method == Some(Method::Foil),
                "labelled examples or tables",
            ),
            "beam" => (
                !is_boost && !matches!(self, Exhaustive | CrossMine | OriginalCrossMine),
                "foil and rila",
            ),
            "lookahead" => (
                !matches!(self, OriginalFoilOnFacts | Exhaustive | Rila),
                "foil, crossmine and boost",
            ),
            "extras" if settings.extras == Some(false) => (
                !is_boost && !matches!(self, Exhaustive | ActionTemplates | Experience),
                "foil, crossmine and rila",
            ),
            "recursion" if settings.recursion == Some(true) => {
                (self == FoilOnFacts, "foil on facts")
            }
            "generalize" if generalizes => (self != Rila, "foil, crossmine and boost"),
            "depth" => (
                generalizes && self != Rila,
                "--generalize gain or exhaustive",
            ),
            "quantities" => (
                !self.is_tabular() && self != Experience,
                "facts with labelled examples",
            ),
            "as_of" | "label_delay" | "allow_leaks" | "fold_by" | "key" | "link" | "column"
            | "max_cells" => (self.is_tabular(), "tables"),
            "in_database" if settings.in_database == Some(true) => (self == Rila, "--method rila"),
            "abstain" if settings.abstain == Some(true) => (
                self.is_tabular() && !is_boost,
                "foil, crossmine and rila on tables",
            ),
            "abstain" => (self.is_tabular(), "tables"),
            "select" | "score" | "penalty" | "min_f_measure" => (self == Rila, "--method rila"),
            "rules_per_round" => (
                self == Rila && !is_late,
                "--method rila with --select early",
            ),
            "max_rescores" => (self == Rila && is_late, "--method rila with --select late"),
            _ => return None,
        };
        (!is_obeyed).then_some(requirement)
    }
}

/// Refuses each of the caller's settings that the learner cannot obey. A directive in an input file describes
/// the task for any method, so it gets a warning.
pub fn check_settings(task: &Task, learner: LearnerKind) -> Result<Vec<Diagnostic>> {
    let settings = &task.settings;
    let mut errors = Vec::new();
    let mut warnings = Vec::new();
    for name in settings.list_given_names() {
        let Some(requirement) = learner.find_requirement(name, settings) else {
            continue;
        };
        let subject = learner.get_description();
        if task.directive_names.contains(&name) {
            let warning = Diagnostic::warning(format!(
                "the input sets `{name}`, which does not apply to {subject}"
            ));
            warnings.push(warning.with_hint(format!("it applies to {requirement}")));
        } else {
            let error =
                Diagnostic::error(format!("{} does not apply to {subject}", format_flag(name)));
            errors.push(error.with_hint(format!("it applies to {requirement}; leave it out")));
        }
    }
    if task.row_weights.is_some()
        && matches!(learner, LearnerKind::Rila | LearnerKind::OriginalCrossMine)
    {
        let error = Diagnostic::error(format!(
            "`sample_weight` and `class_weight` do not apply to {}",
            learner.get_description()
        ));
        errors.push(error.with_hint("they apply to crossmine, foil and boost"));
    }
    if settings.generalize.is_some()
        && settings.constants == Some(false)
        && !task.directive_names.contains(&"constants")
    {
        let error = Diagnostic::error(
            "--constants off forbids the words of the taxonomy, which --generalize tests",
        );
        errors.push(
            error.with_hint(
                "leave out --constants off, or `generalize` as a flag and as a directive",
            ),
        );
    }
    if errors.is_empty() {
        Ok(warnings)
    } else {
        Err(Error::Failed(errors))
    }
}
