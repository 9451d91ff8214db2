//! Infers the type of each argument, and which types are identifiers.
//!
//! Arguments that share an atom have the same type. Integers overlap by chance, so they are typed
//! by usage first: an integer column that facts describe is an identifier, and its type includes
//! only the columns that reference it.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::columns::{ArgumentColumn, IntegerSet};
use crate::store::{Name, Value, ValueStore};

/// The Jaccard index from which two columns are assumed to have the same domain.
const MIN_SAME_DOMAIN_SIMILARITY: f64 = 0.6;
/// The containment from which one set of integers counts as a subset of another.
const MIN_SUBSET_CONTAINMENT: f64 = 0.95;
/// The fraction of a seed's values that a first argument must contain to extend its domain.
const MIN_ANCHOR_CONTAINMENT: f64 = 0.5;
/// The fraction of a column's values that must be identifiers for the column to reference them.
const MIN_SUBJECT_CONTAINMENT: f64 = 0.8;
const MIN_REFERENCE_CONTAINMENT: f64 = 0.9;
/// References spread over the range of the identifiers. A measurement whose values happen to be
/// identifiers rarely covers this fraction of them.
const MIN_REFERENCE_RANGE_COVERAGE: f64 = 0.7;
/// The Jaccard index with the first argument below which a reference may also be a measurement.
const MAX_ATTRIBUTE_SIMILARITY: f64 = 0.8;
/// The mean number of rows per value from which a column groups parts, or the facts of a context.
const MIN_PARTS_PER_OWNER: f64 = 1.5;
const MIN_FACTS_PER_CONTEXT: f64 = 2.0;

/// What the values of a type denote. A type has the greatest role of its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TypeRole {
    /// A category or a measurement.
    #[default]
    Value,
    /// Identifies the entities that facts describe. As a number it has no magnitude.
    Identifier,
    /// Identifies an example.
    Example,
}

#[derive(Clone, Debug, Default)]
pub struct ArgumentType {
    /// From a declaration, or derived from the data where possible.
    pub name: Option<Name>,
    pub role: TypeRole,
    /// A rule may have only one variable of this type, since a second would read the facts of
    /// another example.
    pub is_single_variable: bool,
}

/// The result of type inference.
#[derive(Default)]
pub struct Typing {
    pub types: Vec<ArgumentType>,
    /// For each column, an index into `types`. An integer constant such as `zero(0)` has `None`,
    /// which is compatible with every type.
    pub column_types: Vec<Option<usize>>,
    /// For each column, whether its values have a magnitude.
    pub is_continuous: Vec<bool>,
    /// The arguments of the target that identify an example.
    pub identifying_arguments: Vec<usize>,
}

/// `columns` starts with the `target_arity` arguments of the target, and the columns of each
/// relation are contiguous.
pub fn infer_types(columns: &[ArgumentColumn], target_arity: usize, values: &ValueStore) -> Typing {
    let mut inference = TypeInference {
        columns,
        target_arity,
        classes: UnionFind::new(columns.len()),
        is_integer_identifier: vec![false; columns.len()],
    };
    let context_argument = inference.find_context_argument();
    let example_argument = context_argument.or_else(|| inference.find_example_argument());
    let entity_columns = inference
        .background_indexes()
        .filter(|&index| inference.is_entity_column(index))
        .sorted_by_key(|&index| Reverse(columns[index].distinct_count()))
        .collect_vec();
    for &seed_index in example_argument.iter().chain(&entity_columns) {
        if columns[seed_index].is_integer() && !inference.is_integer_identifier[seed_index] {
            inference.merge_references(seed_index, Some(seed_index) == context_argument);
        }
    }
    inference.merge_overlapping_columns(values);

    let mut typing = inference.build_typing(example_argument, &entity_columns);
    let context_type = context_argument.and_then(|index| typing.column_types[index]);
    for (type_index, argument_type) in typing.types.iter_mut().enumerate() {
        let members = (0..columns.len())
            .filter(|&index| typing.column_types[index] == Some(type_index))
            .map(|index| &columns[index])
            .collect_vec();
        let mut background_members = members.iter().skip(1);
        argument_type.is_single_variable = context_type == Some(type_index)
            && background_members.any(|column| column.is_integer() || column.predicate.arity > 2);
        argument_type.name = find_covering_predicate(&members, &columns[0])
            .or_else(|| find_common_prefix(&members, values));
    }
    typing
}

/// An integer column that has no type yet, with its Jaccard index with the current seed.
struct ReferenceCandidate {
    column_index: usize,
    similarity: f64,
}

struct TypeInference<'c> {
    columns: &'c [ArgumentColumn],
    target_arity: usize,
    /// The columns in one class have the same type.
    classes: UnionFind<usize>,
    is_integer_identifier: Vec<bool>,
}

impl TypeInference<'_> {
    fn background_indexes(&self) -> Range<usize> {
        self.target_arity..self.columns.len()
    }

    fn is_background(&self, index: usize) -> bool {
        index >= self.target_arity
    }

    /// The index of the first column of the same relation.
    fn get_first_sibling(&self, index: usize) -> usize {
        index - self.columns[index].argument_index
    }

    /// The other columns of the same relation.
    fn iter_siblings(&self, index: usize) -> impl Iterator<Item = usize> {
        let first = self.get_first_sibling(index);
        (first..first + self.columns[index].predicate.arity).filter(move |&other| other != index)
    }

    fn has_same_domain(&self, a: usize, b: usize) -> bool {
        self.columns[a].compute_similarity(&self.columns[b]) >= MIN_SAME_DOMAIN_SIMILARITY
    }

    /// Whether the column is that of a single fact such as `zero(0)`.
    fn is_integer_constant(&self, index: usize) -> bool {
        let column = &self.columns[index];
        self.is_background(index)
            && column.predicate.arity == 1
            && column.relation.len() == 1
            && column.is_integer()
    }

    /// Whether the column is a first argument that its relation describes, as opposed to one that
    /// is only related to values of its own domain.
    fn is_subject(&self, index: usize) -> bool {
        let column = &self.columns[index];
        let mut siblings = self.iter_siblings(index);
        column.argument_index == 0
            && !self.is_integer_constant(index)
            && (column.predicate.arity == 1
                || siblings.any(|sibling| !self.has_same_domain(index, sibling)))
    }

    /// Whether the column lists parts: each has one owner, and another relation describes them.
    fn is_part_column(&self, index: usize) -> bool {
        let column = &self.columns[index];
        let owners = &self.columns[self.get_first_sibling(index)];
        column.rows_per_value() == 1.0
            && owners.rows_per_value() >= MIN_PARTS_PER_OWNER
            && self.background_indexes().any(|other_index| {
                let other = &self.columns[other_index];
                self.is_subject(other_index)
                    && other_index != index
                    && other.count_shared_values(column) * 5 >= other.distinct_count() * 4
            })
    }

    fn is_entity_column(&self, index: usize) -> bool {
        self.columns[index].predicate.arity > 1
            && (self.is_subject(index) || self.is_part_column(index))
    }

    /// The argument of the target that identifies the context in which the others hold, such as
    /// the state of a game. Ties go to the first argument.
    fn find_context_argument(&self) -> Option<usize> {
        if self.target_arity < 2 {
            return None;
        }
        (0..self.target_arity)
            .rev()
            .filter_map(|index| Some((index, self.count_context_columns(index)?)))
            .max_by_key(|&(_, column_count)| column_count)
            .map(|(index, _)| index)
    }

    /// The number of background columns with the domain of the argument at `index`. `None` unless
    /// that domain groups the facts of some relation, and no fact relates two of its values.
    fn count_context_columns(&self, index: usize) -> Option<usize> {
        let matching_indexes = self
            .background_indexes()
            .filter(|&other| self.has_same_domain(index, other))
            .filter(|&other| self.columns[other].predicate.arity > 1)
            .collect_vec();
        let relates_two_values = matching_indexes
            .iter()
            .chain([&index])
            .flat_map(|&other| self.iter_siblings(other))
            .any(|sibling| self.has_same_domain(index, sibling));
        if relates_two_values {
            return None;
        }
        let groups_facts = matching_indexes.iter().any(|&other| {
            let column = &self.columns[other];
            column.rows_per_value() >= MIN_FACTS_PER_CONTEXT
                && (column.argument_index == 0 || !column.is_functionally_dependent())
        });
        groups_facts.then_some(matching_indexes.len())
    }

    /// Of the target's arguments that can identify an example, the first with the most values.
    fn find_example_argument(&self) -> Option<usize> {
        (0..self.target_arity)
            .rev()
            .filter(|&index| self.can_identify_examples(&self.columns[index]))
            .max_by_key(|&index| self.columns[index].distinct_count())
    }

    /// Whether the column has atoms, or integers that the background describes or lists.
    fn can_identify_examples(&self, column: &ArgumentColumn) -> bool {
        if !column.is_numeric() {
            return true;
        }
        column.is_integer()
            && self.columns[self.background_indexes()].iter().any(|other| {
                let is_described =
                    other.argument_index == 0 && column.count_shared_values(other) > 1;
                is_described
                    || self.target_arity == 1
                        && column.integers.compute_containment(&other.integers)
                            >= MIN_SUBSET_CONTAINMENT
            })
    }

    /// Marks the seed as an identifier, and gives its type to the integer columns that reference
    /// the same entities. If the seed `is_context`, at most one column of each relation gets it.
    fn merge_references(&mut self, seed_index: usize, is_context: bool) {
        let candidates = self.rank_reference_candidates(seed_index);
        let anchor_indexes = self.find_anchors(seed_index, &candidates);
        let mut identifiers = self.columns[seed_index].integers.clone();
        for &index in &anchor_indexes {
            identifiers = identifiers.union(&self.columns[index].integers);
        }
        self.is_integer_identifier[seed_index] = true;
        for candidate in &candidates {
            let index = candidate.column_index;
            if is_context && self.has_sibling_in_class(index, seed_index) {
                continue;
            }
            if anchor_indexes.contains(&index)
                || self.is_reference(candidate, &identifiers, &candidates)
            {
                self.is_integer_identifier[index] = true;
                self.classes.union(seed_index, index);
            }
        }
    }

    fn has_sibling_in_class(&self, index: usize, class_member: usize) -> bool {
        self.iter_siblings(index)
            .any(|sibling| self.classes.equiv(sibling, class_member))
    }

    /// The untyped integer columns, by decreasing similarity to the seed.
    fn rank_reference_candidates(&self, seed_index: usize) -> Vec<ReferenceCandidate> {
        let seed = &self.columns[seed_index];
        (0..self.columns.len())
            .filter(|&index| index != seed_index && self.columns[index].is_integer())
            .filter(|&index| self.is_untyped(index))
            .map(|column_index| ReferenceCandidate {
                column_index,
                similarity: seed.compute_similarity(&self.columns[column_index]),
            })
            .sorted_by(|a, b| b.similarity.total_cmp(&a.similarity))
            .collect()
    }

    fn is_untyped(&self, index: usize) -> bool {
        !self.is_integer_identifier[index] && !self.is_integer_constant(index)
    }

    /// The facts may describe many more entities than the seed has. The anchors are the most
    /// similar columns that contain the seed; their values extend its set of identifiers.
    fn find_anchors(&self, seed_index: usize, candidates: &[ReferenceCandidate]) -> Vec<usize> {
        let containing = candidates
            .iter()
            .filter(|candidate| self.contains_seed(candidate.column_index, seed_index))
            .collect_vec();
        containing
            .iter()
            .filter(|candidate| candidate.similarity > containing[0].similarity / 2.0)
            .map(|candidate| candidate.column_index)
            .collect()
    }

    fn contains_seed(&self, index: usize, seed_index: usize) -> bool {
        let column = &self.columns[index];
        let min_containment = if column.argument_index == 0 {
            MIN_ANCHOR_CONTAINMENT
        } else if !self.is_background(seed_index) {
            MIN_SUBSET_CONTAINMENT
        } else {
            return false;
        };
        let seed_values = &self.columns[seed_index].integers;
        self.is_background(index)
            && seed_values.compute_containment(&column.integers) >= min_containment
    }

    fn is_reference(
        &self,
        candidate: &ReferenceCandidate,
        identifiers: &IntegerSet,
        alternatives: &[ReferenceCandidate],
    ) -> bool {
        let index = candidate.column_index;
        let column = &self.columns[index];
        let containment = column.integers.compute_containment(identifiers);
        if !self.is_background(index) || !self.is_subject(index) {
            return containment >= MIN_REFERENCE_CONTAINMENT && covers_range(column, identifiers);
        }
        // A subject that is more similar to a measurement column describes those measurements.
        containment >= MIN_SUBJECT_CONTAINMENT
            && !alternatives.iter().any(|alternative| {
                let other = &self.columns[alternative.column_index];
                let is_measurement = other.argument_index > 0 && !covers_range(other, identifiers);
                is_measurement
                    && column.integers.compute_containment(&other.integers)
                        >= MIN_SUBJECT_CONTAINMENT
                    && column.compute_similarity(other) > candidate.similarity
            })
    }

    /// The 64 in `score(17, 64)` could reference entity 64. With one value per entity it may also
    /// be a measurement.
    fn is_attribute(&self, index: usize) -> bool {
        let first_index = self.get_first_sibling(index);
        let subjects = &self.columns[first_index];
        self.is_background(index)
            && first_index != index
            && self.classes.equiv(first_index, index)
            && subjects.rows_per_value() == 1.0
            && self.columns[index].compute_similarity(subjects) < MAX_ATTRIBUTE_SIMILARITY
    }

    /// Merges the untyped columns that share an atom. Numbers coincide by chance, so columns must
    /// share a quarter of them.
    fn merge_overlapping_columns(&mut self, values: &ValueStore) {
        let mut first_column_by_value = FxHashMap::<Value, usize>::default();
        for (index, column) in self.columns.iter().enumerate() {
            if !self.is_untyped(index) {
                continue;
            }
            let mut shared_number_counts = FxHashMap::<usize, usize>::default();
            for &value in &column.distinct_values {
                let first_index = *first_column_by_value.entry(value).or_insert(index);
                if values.as_number(value).is_some() {
                    *shared_number_counts.entry(first_index).or_default() += 1;
                } else {
                    self.classes.union(first_index, index);
                }
            }
            for (other_index, shared_count) in shared_number_counts {
                let other = &self.columns[other_index];
                if shared_count * 4 >= column.number_count.min(other.number_count) {
                    self.classes.union(other_index, index);
                }
            }
        }
    }

    /// Numbers the classes in the order of their first columns, and assigns their roles.
    fn build_typing(&self, example_argument: Option<usize>, entity_columns: &[usize]) -> Typing {
        let mut typing = Typing::default();
        if let Some(example_index) = example_argument {
            typing.identifying_arguments = self.find_identifying_arguments(example_index);
        }
        let mut type_by_class = FxHashMap::default();
        for (index, column) in self.columns.iter().enumerate() {
            let is_identifier = self.is_integer_identifier[index];
            let is_continuous = column.is_numeric() && (!is_identifier || self.is_attribute(index));
            typing.is_continuous.push(is_continuous);
            if self.is_integer_constant(index) {
                typing.column_types.push(None);
                continue;
            }
            let class = self.classes.find(index);
            let type_index = *type_by_class.entry(class).or_insert_with(|| {
                typing.types.push(ArgumentType::default());
                typing.types.len() - 1
            });
            typing.column_types.push(Some(type_index));
            let role = if Some(index) == example_argument {
                TypeRole::Example
            } else if is_identifier || !column.is_numeric() && entity_columns.contains(&index) {
                TypeRole::Identifier
            } else {
                TypeRole::Value
            };
            typing.types[type_index].role = typing.types[type_index].role.max(role);
        }
        typing
    }

    /// The target's arguments that identify an example together with `example_index`. Both ends
    /// of a path do. The destination in `put(Item, Container)` does not, even if it is an item too.
    fn find_identifying_arguments(&self, example_index: usize) -> Vec<usize> {
        let is_type_self_related = self.background_indexes().any(|index| {
            self.classes.equiv(index, example_index)
                && self.has_sibling_in_class(index, example_index)
        });
        (0..self.target_arity)
            .filter(|&index| self.classes.equiv(index, example_index))
            .filter(|&index| {
                let column = &self.columns[index];
                is_type_self_related
                    || column.count_shared_values(&self.columns[example_index]) * 4
                        >= column.distinct_count()
            })
            .collect()
    }
}

fn covers_range(column: &ArgumentColumn, identifiers: &IntegerSet) -> bool {
    column.integers.compute_range_coverage(identifiers) >= MIN_REFERENCE_RANGE_COVERAGE
}

/// The name of a unary background predicate, such as `train`, that holds for 95% of the values of
/// the type's largest column.
fn find_covering_predicate(members: &[&ArgumentColumn], target: &ArgumentColumn) -> Option<Name> {
    let largest = members
        .iter()
        .max_by_key(|column| column.distinct_count())?;
    let covering = members.iter().find(|column| {
        column.predicate.arity == 1
            && column.predicate != target.predicate
            && column.count_shared_values(largest) * 20 >= largest.distinct_count() * 19
    })?;
    Some(covering.predicate.name.clone())
}

/// The prefix before the first digit that all values of the type share, as in `car_1` and `car_2`.
fn find_common_prefix(members: &[&ArgumentColumn], values: &ValueStore) -> Option<Name> {
    let mut prefixes = members
        .iter()
        .flat_map(|column| &column.distinct_values)
        .map(|&value| {
            let (prefix, _) = values
                .as_name(value)?
                .split_once(|c: char| c.is_ascii_digit())?;
            Some(prefix.trim_end_matches('_'))
        });
    match prefixes.all_equal_value() {
        Ok(Some(prefix)) if prefix.len() > 2 => Some(prefix.into()),
        _ => None,
    }
}
