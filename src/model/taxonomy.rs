//! Selects the taxonomy that a theory or a query uses, and adds its facts to an engine.

use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::lexicon::{Lexicon, is_lexical};
use crate::logic::{Taxonomy, Term};
use crate::settings::Settings;
use crate::store::{Value, ValueStore};

/// The `wordnet` setting if given, otherwise the taxonomy `recorded` in a theory, otherwise
/// WordNet.
pub fn resolve_taxonomy(recorded: Option<&Taxonomy>, settings: &Settings) -> Taxonomy {
    match &settings.wordnet {
        Some(path) => Taxonomy::File(path.clone()),
        None => recorded.cloned().unwrap_or(Taxonomy::WordNet),
    }
}

/// The taxonomy to record in a new theory, or `None` if none of `goals` is lexical.
pub fn find_required_taxonomy<'t>(
    goals: impl Iterator<Item = &'t Term>,
    settings: &Settings,
) -> Option<Taxonomy> {
    goals
        .filter_map(Term::predicate)
        .any(|predicate| is_lexical(&predicate))
        .then(|| resolve_taxonomy(None, settings))
}

/// Adds the facts of `taxonomy` about `constants` and the names in `goals` to `engine`, if a goal
/// calls a lexical predicate that the program does not define. Returns the lexicon's warnings.
pub fn add_taxonomy_facts(
    engine: &mut Engine,
    goals: &[&Term],
    constants: impl Iterator<Item = Value>,
    taxonomy: &Taxonomy,
) -> Result<Vec<Diagnostic>> {
    let is_required = goals
        .iter()
        .filter_map(|goal| goal.predicate())
        .any(|predicate| is_lexical(&predicate) && !engine.is_defined(&predicate));
    if !is_required {
        return Ok(Vec::new());
    }
    let lexicon = Lexicon::open(taxonomy)?;
    let values = engine.values();
    let query = lexicon.build_query(goals.iter().copied())?;
    let goal_names = goals.iter().flat_map(|goal| iter_names(goal, values));
    let facts = lexicon.generate_facts(constants.chain(goal_names), &query, values)?;
    *engine = engine.with_program(&facts);
    Ok(query.warnings().collect())
}

/// The atoms and strings in the arguments of `goal`, at any depth.
pub fn iter_names(goal: &Term, values: &ValueStore) -> impl Iterator<Item = Value> {
    goal.subterms()
        .skip(1)
        .filter(|term| matches!(term, Term::Atom(_) | Term::Text(_)))
        .filter_map(|term| term.to_value(values))
}
