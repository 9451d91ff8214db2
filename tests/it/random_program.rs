//! Random stratified programs, and a naive evaluator that is the oracle for them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use proptest::prelude::*;

const DOMAIN_SIZE: i64 = 4;
const VARIABLE_COUNT: usize = 3;
/// `p0` and `p1` have only facts. Each later pair is a stratum, whose predicates may call each other.
pub const DERIVED_PREDICATES: Range<usize> = 2..6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Argument {
    Variable(usize),
    Constant(i64),
}

/// `p<predicate>(first, second)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BinaryAtom<T> {
    pub predicate: usize,
    pub first: T,
    pub second: T,
}

pub type GroundAtom = BinaryAtom<i64>;

#[derive(Clone, Copy, Debug)]
enum AggregateFunction {
    Count,
    Sum,
    Min,
    Max,
}

#[derive(Clone, Debug)]
enum RandomGoal {
    Call(BinaryAtom<Argument>),
    /// `second` is `None` for an anonymous variable.
    Not {
        predicate: usize,
        first: Argument,
        second: Option<Argument>,
    },
    Less(Argument, Argument),
    NotEqual(Argument, Argument),
    SumModulo {
        left: Argument,
        right: Argument,
        result: Argument,
    },
    /// Aggregates the second argument of `predicate`.
    Aggregate {
        function: AggregateFunction,
        predicate: usize,
        first: Argument,
        result: Argument,
    },
}

#[derive(Clone, Debug)]
struct RandomRule {
    head: BinaryAtom<Argument>,
    body: Vec<RandomGoal>,
}

#[derive(Clone, Debug)]
pub struct RandomProgram {
    facts: Vec<GroundAtom>,
    rules: Vec<RandomRule>,
}

fn generate_argument() -> impl Strategy<Value = Argument> + Clone {
    prop_oneof![
        5 => (0..VARIABLE_COUNT).prop_map(Argument::Variable),
        1 => (0..DOMAIN_SIZE).prop_map(Argument::Constant),
    ]
}

fn generate_atom<S: Strategy + Clone>(
    predicate: impl Strategy<Value = usize>,
    argument: S,
) -> impl Strategy<Value = BinaryAtom<S::Value>> {
    (predicate, argument.clone(), argument).prop_map(|(predicate, first, second)| BinaryAtom {
        predicate,
        first,
        second,
    })
}

fn generate_goal(stratum: usize) -> impl Strategy<Value = RandomGoal> {
    use AggregateFunction::{Count, Max, Min, Sum};
    let lower_predicate = 0..2 * stratum;
    let call = generate_atom(0..2 * stratum + 2, generate_argument()).prop_map(RandomGoal::Call);
    let negation = (
        lower_predicate.clone(),
        generate_argument(),
        prop::option::of(generate_argument()),
    )
        .prop_map(|(predicate, first, second)| RandomGoal::Not {
            predicate,
            first,
            second,
        });
    let less = (generate_argument(), generate_argument())
        .prop_map(|(left, right)| RandomGoal::Less(left, right));
    let not_equal = (generate_argument(), generate_argument())
        .prop_map(|(left, right)| RandomGoal::NotEqual(left, right));
    let sum_modulo = (
        generate_argument(),
        generate_argument(),
        generate_argument(),
    )
        .prop_map(|(left, right, result)| RandomGoal::SumModulo {
            left,
            right,
            result,
        });
    let function = (0..4_usize).prop_map(|index| [Count, Sum, Min, Max][index]);
    let aggregate = (
        function,
        lower_predicate,
        generate_argument(),
        generate_argument(),
    )
        .prop_map(
            |(function, predicate, first, result)| RandomGoal::Aggregate {
                function,
                predicate,
                first,
                result,
            },
        );
    prop_oneof![8 => call, 2 => negation, 1 => less, 1 => not_equal, 1 => sum_modulo, 2 => aggregate]
}

fn generate_rule(predicate: usize) -> impl Strategy<Value = RandomRule> {
    let head = generate_atom(Just(predicate), generate_argument());
    let body = prop::collection::vec(generate_goal(predicate / 2), 1..4);
    (head, body).prop_map(|(head, body)| RandomRule { head, body })
}

pub fn generate_program() -> impl Strategy<Value = RandomProgram> {
    let facts = prop::collection::vec(
        generate_atom(0..DERIVED_PREDICATES.start, 0..DOMAIN_SIZE),
        4..14,
    );
    let rules = prop::collection::vec(DERIVED_PREDICATES.prop_flat_map(generate_rule), 4..10);
    (facts, rules).prop_map(|(facts, rules)| RandomProgram { facts, rules })
}

/// Lists every ground atom of the derived predicates.
pub fn list_derivable_atoms() -> impl Iterator<Item = GroundAtom> {
    itertools::iproduct!(DERIVED_PREDICATES, 0..DOMAIN_SIZE, 0..DOMAIN_SIZE).map(
        |(predicate, first, second)| GroundAtom {
            predicate,
            first,
            second,
        },
    )
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Argument::Variable(index) => write!(formatter, "V{index}"),
            Argument::Constant(value) => write!(formatter, "{value}"),
        }
    }
}

impl<T: fmt::Display> fmt::Display for BinaryAtom<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "p{}({}, {})",
            self.predicate, self.first, self.second
        )
    }
}

impl Argument {
    fn get_value(self, assignment: &[i64]) -> i64 {
        match self {
            Argument::Variable(index) => assignment[index],
            Argument::Constant(value) => value,
        }
    }
}

impl BinaryAtom<Argument> {
    fn to_ground(self, assignment: &[i64]) -> GroundAtom {
        GroundAtom {
            predicate: self.predicate,
            first: self.first.get_value(assignment),
            second: self.second.get_value(assignment),
        }
    }
}

/// Lists, in ascending order, each `second` for which `p<predicate>(first, second)` is in `facts`.
fn list_second_arguments(facts: &BTreeSet<GroundAtom>, predicate: usize, first: i64) -> Vec<i64> {
    (0..DOMAIN_SIZE)
        .filter(|&second| {
            facts.contains(&GroundAtom {
                predicate,
                first,
                second,
            })
        })
        .collect()
}

impl RandomGoal {
    /// `goal_index` makes the local variable of an aggregate unique in its rule.
    fn format_prolog(&self, goal_index: usize) -> String {
        match self {
            RandomGoal::Call(atom) => atom.to_string(),
            RandomGoal::Not {
                predicate,
                first,
                second,
            } => {
                let second = second.map_or("_".into(), |second| second.to_string());
                format!("not p{predicate}({first}, {second})")
            }
            RandomGoal::Less(left, right) => format!("{left} < {right}"),
            RandomGoal::NotEqual(left, right) => format!("{left} \\= {right}"),
            RandomGoal::SumModulo {
                left,
                right,
                result,
            } => format!("{result} is ({left} + {right}) mod {DOMAIN_SIZE}"),
            RandomGoal::Aggregate {
                function,
                predicate,
                first,
                result,
            } => {
                let name = match function {
                    AggregateFunction::Count => {
                        return format!("{result} is count(p{predicate}({first}, _))");
                    }
                    AggregateFunction::Sum => "sum",
                    AggregateFunction::Min => "least",
                    AggregateFunction::Max => "greatest",
                };
                format!("{result} is {name}(L{goal_index}, p{predicate}({first}, L{goal_index}))")
            }
        }
    }

    fn format_asp(&self) -> String {
        match self {
            RandomGoal::Call(atom) => atom.to_string(),
            RandomGoal::Not {
                predicate,
                first,
                second,
            } => {
                let second = second.map_or("L".into(), |second| second.to_string());
                format!("0 = #count {{ L : p{predicate}({first}, L), L = {second} }}")
            }
            RandomGoal::Less(left, right) => format!("{left} < {right}"),
            RandomGoal::NotEqual(left, right) => format!("{left} != {right}"),
            RandomGoal::SumModulo {
                left,
                right,
                result,
            } => format!("{result} = ({left} + {right}) \\ {DOMAIN_SIZE}"),
            RandomGoal::Aggregate {
                function,
                predicate,
                first,
                result,
            } => {
                let elements = format!("{{ L : p{predicate}({first}, L) }}");
                let name = match function {
                    AggregateFunction::Count => return format!("{result} = #count {elements}"),
                    AggregateFunction::Sum => "sum",
                    AggregateFunction::Min => "min",
                    AggregateFunction::Max => "max",
                };
                format!("p{predicate}({first}, _), d({result}), {result} = #{name} {elements}")
            }
        }
    }

    fn is_true(&self, assignment: &[i64], facts: &BTreeSet<GroundAtom>) -> bool {
        match *self {
            RandomGoal::Call(atom) => facts.contains(&atom.to_ground(assignment)),
            RandomGoal::Not {
                predicate,
                first,
                second,
            } => {
                let values = list_second_arguments(facts, predicate, first.get_value(assignment));
                match second {
                    Some(second) => !values.contains(&second.get_value(assignment)),
                    None => values.is_empty(),
                }
            }
            RandomGoal::Less(left, right) => {
                left.get_value(assignment) < right.get_value(assignment)
            }
            RandomGoal::NotEqual(left, right) => {
                left.get_value(assignment) != right.get_value(assignment)
            }
            RandomGoal::SumModulo {
                left,
                right,
                result,
            } => {
                let sum = left.get_value(assignment) + right.get_value(assignment);
                sum % DOMAIN_SIZE == result.get_value(assignment)
            }
            RandomGoal::Aggregate {
                function,
                predicate,
                first,
                result,
            } => {
                let values = list_second_arguments(facts, predicate, first.get_value(assignment))
                    .into_iter();
                let aggregate = match function {
                    AggregateFunction::Count => Some(values.len() as i64),
                    AggregateFunction::Sum => values.sum1(),
                    AggregateFunction::Min => values.min(),
                    AggregateFunction::Max => values.max(),
                };
                aggregate == Some(result.get_value(assignment))
            }
        }
    }
}

impl RandomRule {
    fn is_bound_by_call(&self, variable: Argument) -> bool {
        self.body.iter().any(|goal| match goal {
            RandomGoal::Call(atom) => atom.first == variable || atom.second == variable,
            _ => false,
        })
    }

    /// The domain literals of otherwise unbound variables come last, so the planner must reorder the body.
    fn format_with(&self, format_goal: impl Fn(&RandomGoal, usize) -> String) -> String {
        let mut goals = self
            .body
            .iter()
            .enumerate()
            .map(|(index, goal)| format_goal(goal, index))
            .collect_vec();
        for variable in (0..VARIABLE_COUNT).map(Argument::Variable) {
            if !self.is_bound_by_call(variable) {
                goals.push(format!("d({variable})"));
            }
        }
        format!("{} :- {}.\n", self.head, goals.join(", "))
    }
}

impl RandomProgram {
    pub fn format_facts(&self) -> String {
        let facts = self.facts.iter().map(|fact| format!("{fact}.\n"));
        let domain = (0..DOMAIN_SIZE).map(|value| format!("d({value}).\n"));
        facts.chain(domain).collect()
    }

    pub fn format_rules(&self) -> String {
        self.rules
            .iter()
            .map(|rule| rule.format_with(RandomGoal::format_prolog))
            .collect()
    }

    pub fn format_asp_rules(&self) -> String {
        self.rules
            .iter()
            .map(|rule| rule.format_with(|goal, _| goal.format_asp()))
            .collect()
    }

    /// Computes the fixpoint of each stratum by trying every variable assignment of every rule.
    pub fn evaluate_naively(&self) -> BTreeSet<GroundAtom> {
        let assignments = (0..VARIABLE_COUNT)
            .map(|_| 0..DOMAIN_SIZE)
            .multi_cartesian_product()
            .collect_vec();
        let mut facts = BTreeSet::from_iter(self.facts.iter().copied());
        for stratum in 1..DERIVED_PREDICATES.end / 2 {
            let mut has_new_fact = true;
            while has_new_fact {
                has_new_fact = false;
                let rules = self
                    .rules
                    .iter()
                    .filter(|rule| rule.head.predicate / 2 == stratum);
                for (rule, assignment) in rules.cartesian_product(&assignments) {
                    if rule
                        .body
                        .iter()
                        .all(|goal| goal.is_true(assignment, &facts))
                    {
                        has_new_fact |= facts.insert(rule.head.to_ground(assignment));
                    }
                }
            }
        }
        facts
    }
}
