//! Stratifies a program, and assigns each predicate an evaluation strategy.

use std::sync::Mutex;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::builtin::{Builtin, describe_unsupported};
use super::definitions::{PredicateDefinitions, PredicateOrigin};
use super::graph::{find_components, find_shortest_path};
use super::rule::{Dependency, PredicateId};
use super::safety::is_rule_safe;
use crate::control::lock_mutex;
use crate::diagnostics::{Diagnostic, Error};
use crate::store::{Bitset, ColumnSet, collect_bitset};

/// Maximum length of a call chain through top-down components, each of which takes native stack.
const MAX_TOP_DOWN_DEPTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvaluationStrategy {
    /// The whole relation is materialized by semi-naive evaluation.
    BottomUp,
    /// Each call is answered top-down, with a table of answers per distinct input.
    Tabled,
    Builtin(Builtin),
}

/// A strongly connected component of the dependency graph. Each is one stratum.
pub struct Component {
    /// Sorted.
    pub members: Vec<PredicateId>,
    pub is_recursive: bool,
    pub strategy: EvaluationStrategy,
    /// Why it cannot be evaluated. Only a query that depends on the component fails with it.
    pub error: Option<Error>,
    /// The length of the longest chain of top-down components that starts here.
    top_down_depth: usize,
}

impl Component {
    pub fn is_bottom_up(&self) -> bool {
        self.strategy == EvaluationStrategy::BottomUp
    }
}

/// A predicate with the columns that its caller binds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AdornedPredicate {
    pub id: PredicateId,
    pub input_columns: ColumnSet,
}

/// Everything that is known about a program's predicates before evaluation.
pub struct Catalog {
    pub definitions: PredicateDefinitions,
    /// A component calls only itself and earlier components.
    pub components: Vec<Component>,
    /// By predicate id.
    component_indexes: Vec<usize>,
    callability_cache: Mutex<FxHashMap<AdornedPredicate, bool>>,
}

impl Catalog {
    pub fn new(definitions: PredicateDefinitions) -> Catalog {
        let member_lists = find_components(&definitions);
        let mut component_indexes = vec![0; definitions.len()];
        for (component_index, members) in member_lists.iter().enumerate() {
            for &id in members {
                component_indexes[id] = component_index;
            }
        }
        let mut catalog = Catalog {
            definitions,
            components: Vec::with_capacity(member_lists.len()),
            component_indexes,
            callability_cache: Mutex::default(),
        };
        for members in member_lists {
            let component = catalog.analyze_component(members);
            catalog.components.push(component);
        }
        catalog
    }

    #[inline]
    pub fn get_component_index(&self, id: PredicateId) -> usize {
        self.component_indexes[id]
    }

    pub fn get_component(&self, id: PredicateId) -> &Component {
        &self.components[self.component_indexes[id]]
    }

    pub fn is_in_same_component(&self, first: PredicateId, second: PredicateId) -> bool {
        self.component_indexes[first] == self.component_indexes[second]
    }

    /// Returns `roots` and the predicates that call them, directly or indirectly.
    pub fn find_dependents(&self, roots: impl IntoIterator<Item = PredicateId>) -> Bitset {
        let mut dependents = collect_bitset(self.definitions.len(), roots);
        for component in &self.components {
            let is_dependent = component.members.iter().any(|&id| {
                let mut callees = self.definitions.iter_callees(id);
                dependents[id] || callees.any(|callee| dependents[callee])
            });
            if is_dependent {
                dependents.extend(component.members.iter().copied());
            }
        }
        dependents
    }

    /// Whether the predicate can answer a call that binds `input_columns`.
    pub fn is_callable(&self, id: PredicateId, input_columns: ColumnSet) -> bool {
        self.is_callable_assuming(AdornedPredicate { id, input_columns }, &mut Vec::new())
    }

    /// `assumptions` are the calls being checked further up the stack. A recursive call with the
    /// same adornment is safe if the rest of the rules is.
    fn is_callable_assuming(
        &self,
        call: AdornedPredicate,
        assumptions: &mut Vec<AdornedPredicate>,
    ) -> bool {
        let component = self.get_component(call.id);
        if let EvaluationStrategy::Builtin(builtin) = component.strategy {
            return builtin.is_callable(call.input_columns);
        }
        // A component's error is reported on evaluation, and must not appear as an unbound
        // variable.
        if component.is_bottom_up() || component.error.is_some() || assumptions.contains(&call) {
            return true;
        }
        if let Some(&is_callable) = lock_mutex(&self.callability_cache).get(&call) {
            return is_callable;
        }
        let may_use_assumption = assumptions
            .iter()
            .any(|assumption| self.is_in_same_component(assumption.id, call.id));
        assumptions.push(call);
        let is_callable = self.definitions[call.id].rules.iter().all(|rule| {
            is_rule_safe(rule, call.input_columns, &mut |id, input_columns| {
                self.is_callable_assuming(AdornedPredicate { id, input_columns }, assumptions)
            })
        });
        assumptions.pop();
        // A positive result under an assumption is invalid if that assumption later fails.
        if !is_callable || !may_use_assumption {
            lock_mutex(&self.callability_cache).insert(call, is_callable);
        }
        is_callable
    }

    /// All earlier components must have been analyzed.
    fn analyze_component(&self, members: Vec<PredicateId>) -> Component {
        let first_member = members[0];
        let mut is_recursive = false;
        let mut callee_depth = 0;
        for callee in members
            .iter()
            .flat_map(|&id| self.definitions.iter_callees(id))
        {
            if self.is_in_same_component(callee, first_member) {
                is_recursive = true;
            } else {
                callee_depth = callee_depth.max(self.get_component(callee).top_down_depth);
            }
        }
        let strategy = self.choose_strategy(&members);
        let top_down_depth = match strategy {
            EvaluationStrategy::BottomUp => 0,
            _ => callee_depth + 1,
        };
        let error = match members.iter().find_map(|&id| self.find_static_error(id)) {
            Some(diagnostic) => Some(diagnostic.into()),
            None if top_down_depth > MAX_TOP_DOWN_DEPTH => {
                Some(Error::ResourceLimit(Diagnostic::error(format!(
                    "more than {MAX_TOP_DOWN_DEPTH} top-down predicates call one another in a chain"
                ))))
            }
            None => None,
        };
        Component {
            members,
            is_recursive,
            strategy,
            error,
            top_down_depth,
        }
    }

    fn choose_strategy(&self, members: &[PredicateId]) -> EvaluationStrategy {
        if let PredicateOrigin::Builtin(builtin) = self.definitions[members[0]].origin {
            EvaluationStrategy::Builtin(builtin)
        } else if members.iter().all(|&id| self.can_materialize(id)) {
            EvaluationStrategy::BottomUp
        } else {
            EvaluationStrategy::Tabled
        }
    }

    /// Whether the predicate can be evaluated bottom-up, provided that the rest of its component
    /// is.
    fn can_materialize(&self, id: PredicateId) -> bool {
        let definition = &self.definitions[id];
        definition.origin.is_extensible()
            && !definition.is_tabling_forced
            && definition.rules.iter().all(|rule| {
                is_rule_safe(rule, ColumnSet::default(), &mut |callee, input_columns| {
                    self.is_in_same_component(callee, id) || self.is_callable(callee, input_columns)
                })
            })
    }

    fn find_static_error(&self, id: PredicateId) -> Option<Diagnostic> {
        let definition = &self.definitions[id];
        if definition.compile_error.is_some() {
            return definition.compile_error.clone();
        }
        for rule in &definition.rules {
            for dependency in rule.list_dependencies() {
                if let Some(error) = self.find_dependency_error(id, dependency) {
                    return Some(error.with_span(rule.span.clone()));
                }
            }
        }
        None
    }

    fn find_dependency_error(
        &self,
        caller: PredicateId,
        dependency: Dependency,
    ) -> Option<Diagnostic> {
        let callee = dependency.callee;
        if self.definitions[callee].origin == PredicateOrigin::Unsupported {
            Some(describe_unsupported(self.definitions.get_predicate(callee)))
        } else if dependency.is_negative && self.is_in_same_component(caller, callee) {
            Some(self.describe_negative_cycle(caller, callee))
        } else {
            None
        }
    }

    fn describe_negative_cycle(&self, caller: PredicateId, negated: PredicateId) -> Diagnostic {
        let path = find_shortest_path(&self.definitions, negated, caller)
            .into_iter()
            .map(|id| self.definitions.get_predicate(id))
            .join(" -> ");
        let caller = self.definitions.get_predicate(caller);
        Diagnostic::error(format!(
            "{caller} depends on itself through a negation or an aggregate: {caller} -> not {path}"
        ))
        .with_hint(
            "the program must be stratified: a negated or aggregated predicate cannot depend on \
             its caller",
        )
    }
}
