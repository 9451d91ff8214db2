//! Adds modes for the lexicon's predicates, so that a rule can test the taxonomy classes, the head
//! noun and the modifiers of a name.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use super::parameters::PARAMETERS;
use super::rule::ClauseRule;
use super::space::ClauseSpace;
use crate::bias::{Bias, Mode, Slot};
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::lexicon::{HEAD_NOUN, IS_A, Lexicon, MODIFIER, is_lexical};
use crate::logic::Predicate;
use crate::model::resolve_taxonomy;
use crate::settings::Generalize;
use crate::store::{Bitset, ColumnSet, Value};
use crate::task::{Example, Task};

/// The names below one class, each with its distance in hypernym links.
type HyponymDistances = IndexMap<Value, usize, FxBuildHasher>;

pub struct Generalizer {
    strategy: Generalize,
    max_depth: Option<usize>,
    lexicon: Lexicon,
    /// The background, with the lexicon's facts about all its names.
    engine: Engine,
}

/// The modes that a [`Generalizer`] added to a bias.
pub struct LexicalModes {
    pub is_a_mode_index: Option<usize>,
    pub head_noun_mode_index: Option<usize>,
    /// By class, for the names in the examples.
    pub hyponyms: FxHashMap<Value, HyponymDistances>,
}

impl Generalizer {
    /// Returns `None` unless `generalize` is set.
    pub fn new(task: &Task, background: &Engine) -> Result<Option<Generalizer>> {
        let Some(strategy) = task.settings.generalize else {
            return Ok(None);
        };
        if let Some(predicate) = background
            .list_user_predicates()
            .find(|predicate| is_lexical(predicate))
        {
            let text = format!("the input defines {predicate}, which --generalize also defines");
            return Err(Diagnostic::error(text)
                .with_hint("rename the input's predicate, or omit --generalize")
                .into());
        }
        let lexicon = Lexicon::open(&resolve_taxonomy(None, &task.settings))?;
        let facts = lexicon.generate_all_facts(task.constants(), background.values())?;
        let default_depth = strategy.get_default_depth();
        Ok(Some(Generalizer {
            strategy,
            max_depth: task.settings.depth.or(default_depth),
            lexicon,
            engine: background.with_program(&facts),
        }))
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// `name_argument` is given for a policy, and is the argument of the target that has the names.
    /// Only a policy may test a head noun: any other theory would use it to list its examples.
    pub fn add_modes(
        &self,
        bias: &mut Bias,
        examples: &[Example],
        name_argument: Option<Var>,
    ) -> Result<LexicalModes> {
        let is_policy = name_argument.is_some();
        let name_columns = match name_argument {
            Some(column) => column..column + 1,
            None => 0..bias.head.len(),
        };
        let names = examples
            .iter()
            .flat_map(|example| &example.args[name_columns.clone()]);
        let mut modes = LexicalModes {
            is_a_mode_index: None,
            head_noun_mode_index: None,
            hyponyms: self.group_by_class(names.copied())?,
        };
        if self.strategy != Generalize::None {
            let classes = Arc::new(self.select_classes(&modes.hyponyms));
            modes.is_a_mode_index = self.add_mode(bias, IS_A, Some(classes), is_policy)?;
        }
        if self.strategy == Generalize::Gain {
            self.add_mode(bias, MODIFIER, None, is_policy)?;
        }
        if is_policy {
            modes.head_noun_mode_index = self.add_mode(bias, HEAD_NOUN, None, is_policy)?;
        }
        Ok(modes)
    }

    /// Adds the mode `predicate(+name, #word)` and returns its index, unless there are no facts.
    fn add_mode(
        &self,
        bias: &mut Bias,
        predicate: Predicate,
        allowed_constants: Option<Arc<FxHashSet<Value>>>,
        is_policy: bool,
    ) -> Result<Option<usize>> {
        let relation = self.engine.compute_relation(&predicate)?;
        let Some(relation) = relation.filter(|relation| !relation.is_empty()) else {
            return Ok(None);
        };
        // `distinct_count` sets the cost of the constant.
        let distinct_count = if !is_policy {
            // The choice among the words of one name.
            relation.compute_fan_out(ColumnSet::all(1)).ceil() as usize
        } else if predicate == IS_A {
            PARAMETERS.policy_class_choice_count
        } else {
            1
        };
        let name_slot = Slot {
            is_input: true,
            allows_variable: true,
            ..Slot::default()
        };
        let word_slot = Slot {
            allows_constant: true,
            allowed_constants,
            distinct_count,
            ..Slot::default()
        };
        bias.modes.push(Mode {
            predicate,
            slots: vec![name_slot, word_slot],
            recall: None,
            relation: Some(relation),
            has_order_comparison: false,
        });
        Ok(Some(bias.modes.len() - 1))
    }

    /// Lists each name among `constants` under each of its classes.
    fn group_by_class(
        &self,
        constants: impl Iterator<Item = Value>,
    ) -> Result<FxHashMap<Value, HyponymDistances>> {
        let values = self.engine.values();
        let (names, texts): (Vec<_>, Vec<_>) = constants
            .unique()
            .filter_map(|constant| Some((constant, values.as_name(constant)?)))
            .unzip();
        let mut by_synset = FxHashMap::<_, HyponymDistances>::default();
        for (name, resolved) in names.into_iter().zip(self.lexicon.resolve_names(&texts)?) {
            for (synset, distance) in resolved.ancestors {
                by_synset.entry(synset).or_default().insert(name, distance);
            }
        }
        by_synset
            .into_iter()
            .map(|(synset, names)| {
                Ok((
                    values.intern_atom(self.lexicon.get_class_name(synset)?),
                    names,
                ))
            })
            .collect()
    }

    /// The classes within `max_depth` of some name. With `Generalize::Gain`, of the classes that
    /// have the same names below them only the most specific is kept.
    fn select_classes(&self, hyponyms: &FxHashMap<Value, HyponymDistances>) -> FxHashSet<Value> {
        let most_specific_first = hyponyms
            .iter()
            .filter(|(_, names)| {
                self.max_depth
                    .is_none_or(|max_depth| names.values().any(|&distance| distance <= max_depth))
            })
            .sorted_by_cached_key(|&(&class, names)| {
                (
                    names.values().sum::<usize>(),
                    self.engine.values().as_name(class),
                )
            });
        if self.strategy == Generalize::Gain {
            most_specific_first
                .unique_by(|(_, names)| names.keys().copied().collect_vec())
                .map(|(&class, _)| class)
                .collect()
        } else {
            most_specific_first.map(|(&class, _)| class).collect()
        }
    }
}

impl LexicalModes {
    /// Extends `parent` by one call of the mode, for each allowed word of a name at `name_argument`
    /// of `positives`. Without a mode there are no rules.
    pub fn list_word_rules(
        space: &ClauseSpace,
        mode_index: Option<usize>,
        name_argument: Var,
        parent: &ClauseRule,
        positives: &Bitset,
    ) -> Vec<ClauseRule> {
        let Some(mode_index) = mode_index else {
            return Vec::new();
        };
        let mode = &space.bias.modes[mode_index];
        let relation = mode.relation.as_ref().expect("a lexical mode has facts");
        let facts_by_name = relation.get_index(ColumnSet::all(1));
        positives
            .ones()
            .filter_map(|example_index| space.examples[example_index].args.get(name_argument))
            .flat_map(|&name| facts_by_name.get_candidate_rows([name]))
            .map(|&fact_index| relation.row(fact_index as usize)[1])
            .filter(|&word| space.bias.allows_constant(&mode.slots[1], word))
            .unique()
            .sorted_by(|&left, &right| space.engine.values().compare_values(left, right))
            .map(|word| {
                let args = SmallVec::from_iter([Arg::Var(name_argument), Arg::Const(word)]);
                parent.with_literals(&[BodyLiteral::Positive(PredicateCall { mode_index, args })])
            })
            .collect()
    }

    /// One rule for each class of each name in a positive example.
    pub fn list_class_rules(&self, space: &ClauseSpace) -> Vec<ClauseRule> {
        let positives = &space.example_sets.positives;
        let parent = ClauseRule::default();
        (0..space.bias.head.len())
            .flat_map(|var| {
                LexicalModes::list_word_rules(space, self.is_a_mode_index, var, &parent, positives)
            })
            .collect()
    }
}
