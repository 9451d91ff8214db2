//! The syntax trees of invented predicates.
//!
//! As in description logic, a flag has no argument, a concept one and a role two.

use std::sync::Arc;

use itertools::Itertools;

use crate::logic::{Predicate, Term};
use crate::store::Number;

/// A fact in which some arguments are the variables of [`create_parameter`], and others `_`.
pub type Pattern = Term;

/// The variable in a [`Pattern`] that stands for the feature's argument `index`. In the pattern of a
/// [`Quantity`], the number follows the arguments.
pub fn create_parameter(index: usize) -> Term {
    Term::var(index.to_string())
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Fact(Pattern),
    /// The argument is this constant.
    Is(Term),
    /// Both arguments are equal.
    Same,
    Not(Arc<Feature>),
    And(Arc<Feature>, Arc<Feature>),
    Union(Vec<Arc<Feature>>),
    Inverse(Arc<Feature>),
    /// The feature holds for some value of its last argument.
    Exists(Arc<Feature>),
    /// `relation(X.., Y), concept(Y)`.
    Join {
        relation: Arc<Feature>,
        concept: Arc<Feature>,
    },
    /// `role(X, Y), concept(Y)`, which keeps `Y`.
    Restrict {
        role: Arc<Feature>,
        concept: Arc<Feature>,
    },
    /// `first(X, Z), second(Z, Y)`.
    Compose(Arc<Feature>, Arc<Feature>),
    /// The transitive closure of a role.
    Closure(Arc<Feature>),
    /// Zero or more steps lead from the argument to the target.
    Reaches(Route),
    /// Fewer steps lead to the target from the second argument than from the first.
    Approaches(Route),
    /// Fewer steps lead to the target from the argument than from a member of `origin`.
    Nearer {
        route: Route,
        origin: Arc<Feature>,
    },
    /// Each quantity is of the argument at its index, or of the state.
    Compare {
        operator: &'static str,
        left: (Arc<Quantity>, Option<usize>),
        right: (Arc<Quantity>, Option<usize>),
    },
    /// The argument has the greatest or the least quantity among the members of `scope`.
    Extreme {
        is_greatest: bool,
        quantity: Arc<Quantity>,
        scope: Arc<Feature>,
    },
    /// The numbers of `base` plus `offsets` are those of `other`. The parameters are the numbers.
    Offset {
        base: Pattern,
        other: Pattern,
        offsets: Vec<i64>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub role: Arc<Feature>,
    pub target: Arc<Feature>,
}

/// Any number of numbers, for a state or for an object. A comparison holds if it holds for some.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    Constant(Number),
    Value(Pattern),
    /// The object, if it is a number.
    Itself,
    /// For how many values of its last argument the feature holds.
    Count(Arc<Feature>),
    /// The quantity of the members of a concept.
    OfMembers(Arc<Quantity>, Arc<Feature>),
}

impl Feature {
    /// The predicate of the first fact that the feature tests.
    pub fn find_first_predicate(&self) -> Option<Predicate> {
        match self {
            Feature::Fact(pattern) => pattern.predicate(),
            Feature::Inverse(part)
            | Feature::Exists(part)
            | Feature::And(part, _)
            | Feature::Join { relation: part, .. } => part.find_first_predicate(),
            _ => None,
        }
    }

    /// Whether the feature, apart from its numbers, tests a fact whose pattern satisfies `is_match`.
    pub fn has_fact(&self, is_match: &impl Fn(&Pattern) -> bool) -> bool {
        let parts = match self {
            Feature::Fact(pattern) => return is_match(pattern),
            Feature::Not(part)
            | Feature::Inverse(part)
            | Feature::Exists(part)
            | Feature::Closure(part)
            | Feature::Extreme { scope: part, .. } => vec![part],
            Feature::And(first, second)
            | Feature::Compose(first, second)
            | Feature::Join {
                relation: first,
                concept: second,
            }
            | Feature::Restrict {
                role: first,
                concept: second,
            } => vec![first, second],
            Feature::Union(parts) => parts.iter().collect(),
            Feature::Reaches(route)
            | Feature::Approaches(route)
            | Feature::Nearer { route, .. } => vec![&route.role, &route.target],
            Feature::Is(_) | Feature::Same | Feature::Compare { .. } | Feature::Offset { .. } => {
                Vec::new()
            }
        };
        parts.into_iter().any(|part| part.has_fact(is_match))
    }

    /// The first recursive concept among the feature and its parts.
    pub fn find_recursion(&self) -> Option<&Feature> {
        match self {
            Feature::Reaches(_) => Some(self),
            Feature::Not(part) | Feature::Exists(part) => part.find_recursion(),
            Feature::And(first, second)
            | Feature::Join {
                relation: first,
                concept: second,
            } => first.find_recursion().or_else(|| second.find_recursion()),
            _ => None,
        }
    }

    /// Words for the name of its predicate.
    pub fn describe(&self) -> String {
        match self {
            Feature::Fact(pattern) => describe_pattern(pattern),
            Feature::Is(constant) => describe_pattern(constant),
            Feature::Same => "same".into(),
            Feature::Not(feature) => format!("not_{}", feature.describe()),
            Feature::And(first, second) => {
                format!("{}_and_{}", first.describe(), second.describe())
            }
            Feature::Union(features) => match &features[..] {
                [first, second] if **second == Feature::Inverse(first.clone()) => {
                    format!("{}_either_way", first.describe())
                }
                _ if features
                    .iter()
                    .map(|feature| feature.describe())
                    .all_equal() =>
                {
                    format!("in_{}", features[0].describe().trim_start_matches("some_"))
                }
                _ => "neighbour".into(),
            },
            Feature::Inverse(role) => role.describe(),
            Feature::Exists(feature) => format!("some_{}", feature.describe()),
            Feature::Join { relation, concept }
            | Feature::Restrict {
                role: relation,
                concept,
            } => {
                format!("{}_{}", relation.describe(), concept.describe())
            }
            Feature::Compose(first, second) => {
                format!("{}_then_{}", first.describe(), second.describe())
            }
            Feature::Closure(role) => format!("{}_chain", role.describe()),
            Feature::Reaches(route) => {
                format!(
                    "reaches_{}_by_{}",
                    route.target.describe(),
                    route.role.describe()
                )
            }
            Feature::Approaches(route) | Feature::Nearer { route, .. } => {
                format!("nearer_to_{}", route.target.describe())
            }
            Feature::Compare {
                operator,
                left,
                right,
            } => {
                let relation = match *operator {
                    "<" | "=<" => "below",
                    ">" | ">=" => "above",
                    _ => "equals",
                };
                format!("{}_{relation}_{}", left.0.describe(), right.0.describe())
            }
            Feature::Extreme {
                is_greatest,
                quantity,
                ..
            } => {
                let extreme = if *is_greatest { "greatest" } else { "least" };
                format!("has_{extreme}_{}", quantity.describe())
            }
            Feature::Offset {
                base,
                other,
                offsets,
            } => {
                let relation = if offsets.iter().all(|&offset| offset == 0) {
                    "at"
                } else {
                    "beside"
                };
                format!(
                    "{}_{relation}_{}",
                    describe_pattern(base),
                    describe_pattern(other)
                )
            }
        }
    }
}

impl Quantity {
    pub fn describe(&self) -> String {
        match self {
            Quantity::Constant(number) => number.to_string(),
            Quantity::Value(pattern) => describe_pattern(pattern),
            Quantity::Itself => "value".into(),
            Quantity::Count(feature) => format!("{}_count", feature.describe()),
            Quantity::OfMembers(quantity, concept) => {
                format!("{}_of_{}", quantity.describe(), concept.describe())
            }
        }
    }
}

/// The functors and constants of `pattern`.
fn describe_pattern(pattern: &Term) -> String {
    let words = pattern.subterms().filter_map(|term| match term {
        Term::Var(_) => None,
        Term::Compound(name, _) if name == "holds" => None,
        Term::Compound(name, _) | Term::Atom(name) | Term::Text(name) => Some(name.to_string()),
        other => Some(other.to_string()),
    });
    words.collect_vec().join("_")
}
