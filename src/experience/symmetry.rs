//! Hashes of a state and its actions that do not depend on the names of its objects.
//!
//! Colour refinement (the Weisfeiler-Leman algorithm) gives each object a hash of its neighbourhood.
//! Isomorphic states always get the same hashes. Others very rarely do, and then their outcomes
//! conflict, which makes [`StateAbstraction`](super::StateAbstraction) keep the names.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::logic::Term;
use crate::store::{compute_hash_fingerprint, mix_hash};

const MAX_ROUND_COUNT: usize = 64;
/// Beyond this product of atoms and actions, the colours of an action's arguments identify it.
const MAX_INDIVIDUALIZATION_WORK: usize = 20_000;

pub struct StateKeys {
    pub state: u64,
    /// In the order of the observation's actions. Symmetric actions have the same key.
    pub actions: Box<[u64]>,
}

/// A fact or an action, as a hash of all but its anonymous objects, and their indexes.
struct Atom {
    label: u64,
    objects: SmallVec<usize, 3>,
}

impl Atom {
    fn compute_hash(&self, colours: &[u64]) -> u64 {
        let objects = self.objects.iter();
        objects.fold(self.label, |hash, &object| {
            combine_hashes(hash, colours[object])
        })
    }
}

/// A name is anonymous if it is an argument of a fact, and `is_named` is false for it.
pub fn compute_state_keys<'t>(
    facts: impl Iterator<Item = &'t Term> + Clone,
    actions: impl Iterator<Item = &'t Term>,
    is_named: impl Fn(&Term) -> bool,
) -> StateKeys {
    let arguments = facts.clone().flat_map(Term::args);
    let objects: IndexSet<&Term, FxBuildHasher> = arguments
        .filter(|argument| matches!(argument, Term::Atom(_)) && !is_named(argument))
        .collect();
    let mut atoms = facts
        .map(|fact| convert_atom(fact, false, &objects))
        .collect_vec();
    let fact_count = atoms.len();
    atoms.extend(actions.map(|action| convert_atom(action, true, &objects)));

    let colours = refine_colours(&atoms, vec![1; objects.len()]);
    let class_sizes = colours.iter().counts();
    let actions = &atoms[fact_count..];
    let is_small = atoms.len() * actions.len() <= MAX_INDIVIDUALIZATION_WORK;
    let action_keys = actions.iter().map(|action| {
        let objects = action.objects.iter();
        let ambiguous = objects.filter(|&&object| class_sizes[&colours[object]] > 1);
        if ambiguous.count() < 2 || !is_small {
            return action.compute_hash(&colours);
        }
        // Two pairs of the same colours may differ in how their members are related.
        let mut marked_colours = colours.clone();
        for (position, &object) in (1..).zip(&action.objects) {
            marked_colours[object] = combine_hashes(marked_colours[object], position);
        }
        let refined_colours = refine_colours(&atoms, marked_colours);
        combine_hashes(action.label, sum_hashes(&atoms, &refined_colours))
    });
    StateKeys {
        state: sum_hashes(&atoms, &colours),
        actions: action_keys.collect(),
    }
}

pub fn combine_hashes(first: u64, second: u64) -> u64 {
    mix_hash(mix_hash(first ^ 0x5bd1_e995).wrapping_add(second))
}

fn convert_atom(term: &Term, is_action: bool, objects: &IndexSet<&Term, FxBuildHasher>) -> Atom {
    let mut atom = Atom {
        label: compute_hash_fingerprint((is_action, term.predicate())),
        objects: SmallVec::new(),
    };
    for argument in term.args() {
        let object = objects.get_index_of(argument);
        let name = object.is_none().then_some(argument);
        atom.label = combine_hashes(atom.label, compute_hash_fingerprint(name));
        atom.objects.extend(object);
    }
    atom
}

fn sum_hashes(atoms: &[Atom], colours: &[u64]) -> u64 {
    let hashes = atoms
        .iter()
        .map(|atom| mix_hash(atom.compute_hash(colours)));
    hashes.fold(0, u64::wrapping_add)
}

/// Refines `colours` until a round splits no class.
fn refine_colours(atoms: &[Atom], mut colours: Vec<u64>) -> Vec<u64> {
    let mut class_count = 0;
    for _ in 0..MAX_ROUND_COUNT {
        let mut refined = colours.iter().map(|&colour| mix_hash(colour)).collect_vec();
        for atom in atoms {
            let hash = atom.compute_hash(&colours);
            for (position, &object) in (0..).zip(&atom.objects) {
                refined[object] = refined[object].wrapping_add(combine_hashes(hash, position));
            }
        }
        colours = refined;
        let new_class_count = colours.iter().sorted_unstable().dedup().count();
        if std::mem::replace(&mut class_count, new_class_count) == new_class_count {
            break;
        }
    }
    colours
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_keys(facts: &str, actions: &str) -> StateKeys {
        let [facts, actions] = [facts, actions].map(|text| {
            let terms = text.split(';').map(|term| term.parse::<Term>().unwrap());
            terms.collect_vec()
        });
        compute_state_keys(facts.iter(), actions.iter(), |name| {
            *name == Term::atom("red")
        })
    }

    #[test]
    fn only_renamed_states_have_the_same_key() {
        let get_key = |facts| compute_keys(facts, "wait").state;
        assert_eq!(get_key("on(a, b);on(b, c)"), get_key("on(y, z);on(x, y)"));
        assert_ne!(get_key("on(a, b);on(b, c)"), get_key("on(a, b);on(c, b)"));
        assert_ne!(get_key("size(a, 1)"), get_key("size(a, 2)"));
        assert_ne!(get_key("colour(a, red)"), get_key("colour(a, blue)"));
    }

    #[test]
    fn only_symmetric_actions_have_the_same_key() {
        let actions = "use(a, b);use(c, d);use(a, d);use(c, b);go(north);go(south)";
        let keys = compute_keys("fits(a, b);fits(c, d)", actions).actions;
        assert_eq!((keys[0], keys[2]), (keys[1], keys[3]));
        assert_eq!(keys.iter().unique().count(), 4);
    }
}
