//! Builds modes by combining the declaration of each argument with the statistics of its values.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::candidates::{
    TargetDeclarations, create_unrestricted_mode, requires_constant, warn_about_excluded,
};
use super::columns::ArgumentColumn;
use super::constraints::RuleConstraints;
use super::mode::{Mode, Slot};
use super::types::{ArgumentType, TypeRole, Typing, infer_types};
use crate::diagnostics::Diagnostic;
use crate::engine::Engine;
use crate::logic::{Literal, Predicate, Term};
use crate::store::{ColumnSet, Name, Relation, Value};
use crate::task::{BiasDialect, Direction, ModeDeclaration, SlotDeclaration, Task};

/// A non-integer numeric column with more distinct values is a measurement, not a category.
const MAX_NUMERIC_CATEGORIES: usize = 10;
/// The distinct count up to which a column has a small domain.
const MAX_SMALL_DOMAIN_SIZE: usize = 50;
/// The mean number of rows per value that makes a column categorical, by the size of its domain.
const MIN_ROWS_PER_VALUE_IN_SMALL_DOMAIN: f64 = 1.2;
const MIN_ROWS_PER_VALUE_IN_LARGE_DOMAIN: f64 = 3.0;
/// A value of the examples' own type is a category only if it occurs in this many facts.
const MIN_ENTITY_CONSTANT_ROWS: usize = 3;
/// The `distinct_count` that is assumed for an argument of a top-down predicate.
const DEFAULT_DISTINCT_COUNT: usize = 16;
/// The number of argument subsets that are tried as the inputs of a top-down predicate.
const MAX_INPUT_SETS: usize = 256;

/// A column whose type a mode declares.
#[derive(Clone, Copy)]
struct DeclaredColumn {
    column_index: usize,
    type_index: usize,
}

pub struct ModeBuilder<'a> {
    task: &'a Task,
    constraints: &'a RuleConstraints,
    /// The predicates that `quantities` names.
    continuous_predicates: BTreeSet<Predicate>,
    columns: &'a [ArgumentColumn],
    pub typing: Typing,
    declared_types: IndexMap<Name, usize>,
    pub example_identifiers: FxHashSet<Value>,
    /// Whether an argument may be a constant, or get a threshold, without a declaration of that.
    infers_constants: bool,
    pub infers_thresholds: bool,
}

impl<'a> ModeBuilder<'a> {
    /// `columns` starts with the arguments of the target.
    pub fn new(
        task: &'a Task,
        constraints: &'a RuleConstraints,
        continuous_predicates: BTreeSet<Predicate>,
        columns: &'a [ArgumentColumn],
    ) -> ModeBuilder<'a> {
        let target_arity = columns.first().map_or(0, |column| column.predicate.arity);
        let typing = infer_types(columns, target_arity, &task.background.values);
        let example_identifiers = typing
            .identifying_arguments
            .iter()
            .flat_map(|&index| &columns[index].distinct_values)
            .copied()
            .collect();
        let has_aleph_modes = task.declarations.dialect == BiasDialect::Aleph
            && !task.declarations.body_modes.is_empty();
        ModeBuilder {
            task,
            constraints,
            continuous_predicates,
            columns,
            typing,
            declared_types: IndexMap::new(),
            example_identifiers,
            infers_constants: constraints.constants.unwrap_or(!has_aleph_modes),
            infers_thresholds: constraints.thresholds.unwrap_or(!has_aleph_modes),
        }
    }

    /// Replaces inferred types with declared ones. Call this before building any mode.
    pub fn apply_declared_types(&mut self, declarations: &TargetDeclarations) {
        let mut declared_columns = Vec::new();
        let body_modes = declarations
            .background
            .iter()
            .chain(&declarations.recursive);
        for mode in declarations.head.iter().chain(body_modes) {
            for (argument_index, slot) in mode.slots.iter().enumerate() {
                if slot.direction != Direction::Constant
                    && let Some(type_index) = self.intern_declared_type(slot)
                    && let Some(column_index) = self.find_column(&mode.predicate, argument_index)
                {
                    declared_columns.push(DeclaredColumn {
                        column_index,
                        type_index,
                    });
                }
            }
        }
        for &declared in &declared_columns {
            self.inherit_inferred_role(declared);
        }
        self.typing.column_types = (0..self.columns.len())
            .map(|index| self.choose_column_type(index, &declared_columns))
            .collect();
    }

    /// Gives a declared type the role that was inferred for one of its columns.
    fn inherit_inferred_role(&mut self, declared: DeclaredColumn) {
        let Some(inferred_index) = self.typing.column_types[declared.column_index] else {
            return;
        };
        let inferred = self.typing.types[inferred_index].clone();
        let is_head = self.columns[declared.column_index].predicate == self.columns[0].predicate;
        let declared_type = &mut self.typing.types[declared.type_index];
        if is_head {
            declared_type.role = declared_type.role.max(inferred.role);
            declared_type.is_single_variable |= inferred.is_single_variable;
        } else {
            let role = inferred.role.min(TypeRole::Identifier);
            declared_type.role = declared_type.role.max(role);
        }
    }

    /// The column's declared type, or that of the most similar declared column with the same
    /// inferred type, or else its inferred type.
    fn choose_column_type(
        &self,
        column_index: usize,
        declared_columns: &[DeclaredColumn],
    ) -> Option<usize> {
        let inferred_type = self.typing.column_types[column_index]?;
        let mut declarations = declared_columns.iter();
        if let Some(declared) = declarations.find(|other| other.column_index == column_index) {
            return Some(declared.type_index);
        }
        let column = &self.columns[column_index];
        // Reversed, so that `max_by` resolves a tie to the first declaration.
        let most_similar = declared_columns
            .iter()
            .rev()
            .filter(|other| self.typing.column_types[other.column_index] == Some(inferred_type))
            .map(|other| {
                let similarity = column.compute_similarity(&self.columns[other.column_index]);
                (similarity, other.type_index)
            })
            .max_by(|a, b| a.0.total_cmp(&b.0));
        Some(most_similar.map_or(inferred_type, |(_, type_index)| type_index))
    }

    fn find_column(&self, predicate: &Predicate, argument_index: usize) -> Option<usize> {
        let mut columns = self.columns.iter();
        let first_index = columns.position(|column| column.predicate == *predicate)?;
        Some(first_index + argument_index)
    }

    /// The index of the type that `slot` names, which is created on first use.
    pub fn intern_declared_type(&mut self, slot: &SlotDeclaration) -> Option<usize> {
        let name = slot.type_name.as_ref()?;
        let type_index = self.declared_types.entry(name.clone()).or_insert_with(|| {
            self.typing.types.push(ArgumentType {
                name: Some(name.clone()),
                role: TypeRole::Value,
                is_single_variable: self.task.declarations.single_variable_types.contains(name),
            });
            self.typing.types.len() - 1
        });
        Some(*type_index)
    }

    fn build_slot(
        &mut self,
        predicate: &Predicate,
        argument_index: usize,
        declared: &SlotDeclaration,
    ) -> Slot {
        let column_index = self.find_column(predicate, argument_index);
        let column = column_index.map(|index| &self.columns[index]);
        let inferred_type = column_index.and_then(|index| self.typing.column_types[index]);
        let type_index = self.intern_declared_type(declared).or(inferred_type);
        let has_example_type =
            type_index.is_some_and(|index| self.typing.types[index].role == TypeRole::Example);
        let is_categorical =
            column.is_some_and(|column| self.is_categorical(column, has_example_type));

        // With `constants` off, a `#` in a head mode is a variable: the target needs a head.
        let is_constant = self.constraints.allows_constants() && requires_constant(declared);
        let fixed_constant = match &declared.direction {
            Direction::Fixed(term) if is_constant => term.to_value(&self.task.background.values),
            _ => None,
        };
        let allowed_constants = match column {
            Some(column) if has_example_type && is_categorical && !is_constant => Some(Arc::new(
                column.find_frequent_values(MIN_ENTITY_CONSTANT_ROWS),
            )),
            _ => None,
        };
        let is_declared_continuous = self.continuous_predicates.contains(predicate)
            && !has_example_type
            && column.is_some_and(ArgumentColumn::is_numeric);
        let is_inferred_continuous =
            column_index.is_none_or(|index| self.typing.is_continuous[index]);
        Slot {
            type_index,
            is_input: declared.direction == Direction::In,
            allows_variable: !is_constant,
            allows_constant: is_constant || self.infers_constants && is_categorical,
            fixed_constant,
            allowed_constants,
            is_continuous: self.infers_thresholds
                && (is_declared_continuous || is_inferred_continuous),
            has_non_numeric_values: column
                .is_none_or(|column| column.number_count < column.distinct_count()),
            distinct_count: column.map_or(DEFAULT_DISTINCT_COUNT, ArgumentColumn::distinct_count),
        }
    }

    /// Whether the column's values are useful as constants: they recur, are not measurements, and
    /// mostly do not identify examples.
    fn is_categorical(&self, column: &ArgumentColumn, has_example_type: bool) -> bool {
        let distinct_count = column.distinct_count();
        let is_measurement =
            column.is_numeric() && !column.is_integer() && distinct_count > MAX_NUMERIC_CATEGORIES;
        let min_rows_per_value = if distinct_count <= MAX_SMALL_DOMAIN_SIZE {
            MIN_ROWS_PER_VALUE_IN_SMALL_DOMAIN
        } else {
            MIN_ROWS_PER_VALUE_IN_LARGE_DOMAIN
        };
        let identifiers = column
            .distinct_values
            .intersection(&self.example_identifiers);
        column.rows_per_value() >= min_rows_per_value
            && !is_measurement
            && (!has_example_type || identifiers.count() * 2 <= distinct_count)
    }

    /// Each argument of the head allows the union of what the `declarations` allow there.
    pub fn build_head(
        &mut self,
        target: &Predicate,
        declarations: &[ModeDeclaration],
    ) -> Vec<Slot> {
        if declarations.is_empty() {
            return self.build_head(target, &[create_unrestricted_mode(target)]);
        }
        let mut head = Vec::new();
        for argument_index in 0..target.arity {
            let slots = declarations.iter().map(|mode| {
                let declared = &mode.slots[argument_index];
                Slot {
                    is_input: declared.direction != Direction::Out,
                    fixed_constant: None,
                    ..self.build_slot(target, argument_index, declared)
                }
            });
            head.extend(slots.reduce(merge_slots));
        }
        head
    }

    pub fn build_mode(
        &mut self,
        declaration: &ModeDeclaration,
        relation: Option<Arc<Relation>>,
    ) -> Mode {
        let slots = declaration
            .slots
            .iter()
            .enumerate()
            .map(|(index, slot)| self.build_slot(&declaration.predicate, index, slot))
            .collect();
        Mode {
            predicate: declaration.predicate.clone(),
            slots,
            recall: declaration.recall,
            relation,
            has_order_comparison: false,
        }
    }

    /// One mode for each minimal set of inputs with which a top-down predicate can be called.
    pub fn build_top_down_modes(
        &mut self,
        declaration: &ModeDeclaration,
        engine: &Engine,
        warnings: &mut Vec<Diagnostic>,
    ) -> Vec<Mode> {
        let mut mode = self.build_mode(declaration, None);
        let is_untyped = declaration
            .slots
            .iter()
            .all(|slot| slot.type_name.is_none());
        mode.has_order_comparison =
            is_untyped && self.has_order_comparison(&mode.predicate, engine);

        let input_sets = find_minimal_input_sets(&mode, engine);
        if input_sets.is_empty() {
            let mut slots = mode.slots.iter();
            let reason = if slots.any(|slot| !is_bound(slot) && !slot.allows_variable) {
                "it cannot enumerate the constants for its `#`; declare a threshold as `lteq(+t, #n)`"
            } else {
                "no set of inputs binds all its variables"
            };
            warnings.push(warn_about_excluded([&mode.predicate], reason));
        }
        let mut modes = Vec::new();
        for input_indexes in input_sets {
            let mut variant = mode.clone();
            for index in input_indexes {
                variant.slots[index].is_input = true;
            }
            modes.push(variant);
        }
        modes
    }

    /// Whether `predicate`, or a predicate that it calls, compares terms by order.
    fn has_order_comparison(&self, predicate: &Predicate, engine: &Engine) -> bool {
        let dependencies = engine.find_dependencies([predicate]);
        let rules = self.task.background.rules.iter();
        rules
            .filter(|rule| dependencies.contains(&&rule.predicate()))
            .flat_map(|rule| &rule.body)
            .flat_map(Literal::collect_leaf_goals)
            .any(is_order_comparison)
    }
}

fn is_order_comparison(goal: &Term) -> bool {
    match Literal::from_term(goal) {
        Literal::Compare(comparison, ..) | Literal::CompareTerms(comparison, ..) => {
            comparison.is_ordering()
        }
        _ => false,
    }
}

/// A slot that allows what either allows, with the type and statistics of `first`.
fn merge_slots(first: Slot, second: Slot) -> Slot {
    Slot {
        is_input: first.is_input || second.is_input,
        allows_variable: first.allows_variable || second.allows_variable,
        allows_constant: first.allows_constant || second.allows_constant,
        ..first
    }
}

fn is_bound(slot: &Slot) -> bool {
    slot.is_input || slot.fixed_constant.is_some()
}

/// The minimal sets of further arguments that must be bound for the engine to call `mode`.
fn find_minimal_input_sets(mode: &Mode, engine: &Engine) -> Vec<Vec<usize>> {
    let bound_indexes = mode.slots.iter().positions(is_bound).collect_vec();
    let optional_indexes = mode
        .slots
        .iter()
        .positions(|slot| !is_bound(slot) && slot.allows_variable)
        .collect_vec();
    // `powerset` yields the subsets by increasing size.
    let subsets = optional_indexes.iter().copied().powerset();
    let mut minimal_sets: Vec<Vec<usize>> = Vec::new();
    for subset in subsets
        .take(MAX_INPUT_SETS)
        .chain([optional_indexes.clone()])
    {
        let is_superset = minimal_sets
            .iter()
            .any(|smaller| smaller.iter().all(|index| subset.contains(index)));
        let bound: ColumnSet = bound_indexes.iter().chain(&subset).copied().collect();
        if !is_superset && engine.is_callable(&mode.predicate, bound) {
            minimal_sets.push(subset);
        }
    }
    minimal_sets
}
