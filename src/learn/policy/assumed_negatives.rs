//! The negative examples that a rewarded action implies.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::parameters::SAMPLES;
use crate::logic::Term;
use crate::store::Name;

/// An action without its first argument, such as `insert(_, fridge)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TemplateKey<'t> {
    name: &'t str,
    fixed_args: &'t [Term],
}

impl<'t> TemplateKey<'t> {
    fn from_action(action: &'t Term) -> Option<TemplateKey<'t>> {
        let (name, [_, fixed_args @ ..]) = action.as_callable()? else {
            return None;
        };
        Some(TemplateKey { name, fixed_args })
    }
}

/// If `insert(pear, fridge)` is rewarded, `insert(pear, Y)` is a negative for every other `Y`, unless an object
/// with the same first word was rewarded there: wet clothes may go on the line, and in the drier too.
pub fn assume_negatives(rewarded: &[&Term], taken: &[&Term]) -> Vec<Term> {
    let templates = taken
        .iter()
        .filter_map(|action| TemplateKey::from_action(action));
    let templates = templates
        .filter(|template| !template.fixed_args.is_empty())
        .unique()
        .collect_vec();
    let rewarded_words: FxHashSet<_> = rewarded
        .iter()
        .filter_map(|action| {
            Some((
                TemplateKey::from_action(action)?,
                get_first_word(&action.args()[0]),
            ))
        })
        .collect();
    let mut negatives = Vec::new();
    for action in rewarded
        .iter()
        .unique_by(|action| (&action.args()[0], action.args().len()))
    {
        let object = &action.args()[0];
        let first_word = get_first_word(object);
        for template in templates
            .iter()
            .filter(|template| template.fixed_args.len() + 1 == action.args().len())
        {
            if negatives.len() == SAMPLES.max_assumed_negatives {
                return negatives;
            }
            if !rewarded_words.contains(&(*template, first_word.clone())) {
                negatives.push(Term::call(
                    template.name,
                    [object].into_iter().chain(template.fixed_args).cloned(),
                ));
            }
        }
    }
    negatives
}

fn get_first_word(object: &Term) -> Option<Name> {
    Some(object.as_category()?.split_whitespace().next()?.into())
}
