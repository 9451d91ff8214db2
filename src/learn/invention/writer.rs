//! Writes features as goals, and defines an auxiliary predicate where goals do not suffice.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::feature::{Feature, Pattern, Quantity, Route};
use crate::logic::{Clause, Term};
use crate::store::Name;

/// A longer name is cut at a word.
const MAX_NAME_LENGTH: usize = 48;
const OBJECT_NAMES: [&str; 6] = ["X", "Y", "Z", "U", "V", "W"];
const NUMBER_NAMES: [&str; 5] = ["N", "M", "K", "J", "I"];
/// The prefixes of the variables before [`name_variables`] renames them.
const OBJECT_PREFIX: &str = "Object";
const NUMBER_PREFIX: &str = "Number";

#[derive(PartialEq, Eq, Hash)]
enum Definition {
    Feature(Arc<Feature>),
    Steps(Route),
    PairCount(Arc<Feature>),
    ScopedQuantity(Arc<Quantity>, Arc<Feature>),
}

pub struct ClauseWriter {
    /// The clauses of the auxiliary predicates so far.
    pub definitions: Vec<Clause>,
    /// Whether a rule's literal may be several goals. Otherwise each is one call.
    is_inlining: bool,
    names: FxHashMap<Definition, Name>,
    reserved_names: FxHashSet<Name>,
    variable_count: usize,
}

impl ClauseWriter {
    pub fn new(reserved_names: FxHashSet<Name>, is_inlining: bool) -> ClauseWriter {
        ClauseWriter {
            definitions: Vec::new(),
            is_inlining,
            names: FxHashMap::default(),
            reserved_names,
            variable_count: 0,
        }
    }

    pub fn is_reserved(&self, name: &str) -> bool {
        self.reserved_names.contains(name)
    }

    pub fn create_object(&mut self) -> Term {
        self.create_variable(OBJECT_PREFIX)
    }

    fn create_variable(&mut self, prefix: &str) -> Term {
        self.variable_count += 1;
        Term::var(format!("{prefix}{}", self.variable_count))
    }

    /// The goals of a rule's literal, whose `args` must be bound.
    pub fn write_literal(
        &mut self,
        feature: &Arc<Feature>,
        args: &[Term],
        is_negated: bool,
    ) -> Vec<Term> {
        if is_negated {
            vec![self.write_negation(feature, args)]
        } else if self.is_inlining {
            self.write_goals(feature, args)
        } else {
            vec![self.write_call(feature, args)]
        }
    }

    /// The clause with readable variable names, and `_` for a variable that occurs once.
    pub fn finish_clause(&self, head: Term, body: Vec<Term>) -> Clause {
        name_variables(&Clause::new(head, body.into_iter().unique().collect()))
    }

    fn write_negation(&mut self, feature: &Arc<Feature>, args: &[Term]) -> Term {
        match &**feature {
            Feature::Is(constant) => Term::call("\\=", [args[0].clone(), constant.clone()]),
            Feature::Same => Term::call("\\=", args.to_vec()),
            _ => Term::call("not", [self.write_call(feature, args)]),
        }
    }

    /// One goal for the feature.
    fn write_call(&mut self, feature: &Arc<Feature>, args: &[Term]) -> Term {
        match &**feature {
            Feature::Fact(pattern) => substitute_parameters(pattern, args),
            Feature::Inverse(role) => self.write_call(role, &[args[1].clone(), args[0].clone()]),
            Feature::Is(constant) => Term::call("=", [args[0].clone(), constant.clone()]),
            Feature::Same => Term::call("=", args.to_vec()),
            Feature::Not(negated) => self.write_negation(negated, args),
            Feature::Closure(role) if let Feature::Inverse(role) = &**role => self.write_call(
                &Arc::new(Feature::Closure(role.clone())),
                &[args[1].clone(), args[0].clone()],
            ),
            _ => self.write_defined_call(feature, args),
        }
    }

    fn write_defined_call(&mut self, feature: &Arc<Feature>, args: &[Term]) -> Term {
        let name = self.define(
            Definition::Feature(feature.clone()),
            || feature.describe(),
            |writer, name| {
                let parameters = args.iter().map(|_| writer.create_object()).collect_vec();
                let head = Term::call(name.clone(), parameters.clone());
                let bodies = writer.write_bodies(feature, name, &parameters);
                bodies
                    .into_iter()
                    .map(|body| (head.clone(), body))
                    .collect()
            },
        );
        Term::call(name, args.to_vec())
    }

    fn define(
        &mut self,
        definition: Definition,
        describe: impl FnOnce() -> String,
        write_clauses: impl FnOnce(&mut Self, &Name) -> Vec<(Term, Vec<Term>)>,
    ) -> Name {
        if let Some(name) = self.names.get(&definition) {
            return name.clone();
        }
        let name = self.reserve_name(&describe());
        self.names.insert(definition, name.clone());
        // A predicate is printed before those that it calls.
        let index = self.definitions.len();
        let clauses = write_clauses(self, &name).into_iter();
        let clauses = clauses
            .map(|(head, body)| self.finish_clause(head, body))
            .collect_vec();
        self.definitions.splice(index..index, clauses);
        name
    }

    fn reserve_name(&mut self, description: &str) -> Name {
        let mut stem = String::new();
        for word in description
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
        {
            if !stem.is_empty() && stem.len() + word.len() >= MAX_NAME_LENGTH {
                break;
            }
            stem += if stem.is_empty() { "" } else { "_" };
            stem += &word.to_lowercase();
        }
        let suffixed_names = (2..).map(|number| Name::from(format!("{stem}_{number}")));
        let mut names = [Name::from(&stem)].into_iter().chain(suffixed_names);
        let name = names.find(|name| self.reserved_names.insert(name.clone()));
        name.expect("the names are unbounded")
    }

    /// The body of each clause of the predicate `name`, which defines `feature`.
    fn write_bodies(
        &mut self,
        feature: &Arc<Feature>,
        name: &Name,
        args: &[Term],
    ) -> Vec<Vec<Term>> {
        let next = self.create_object();
        let (base, role) = match &**feature {
            Feature::Union(features) => {
                return features
                    .iter()
                    .map(|feature| self.write_goals(feature, args))
                    .collect();
            }
            Feature::Closure(role) => (role, role),
            Feature::Reaches(route) => (&route.target, &route.role),
            Feature::Extreme {
                is_greatest,
                quantity,
                scope,
            } => {
                let [extreme, number] = [(); 2].map(|()| self.create_variable(NUMBER_PREFIX));
                let name = self.define_scoped_quantity(quantity, scope);
                let any_member = Term::call(name.clone(), [Term::var("_"), number.clone()]);
                let function = if *is_greatest { "greatest" } else { "least" };
                let aggregate = Term::call(function, [number, any_member]);
                let member_number = self.create_variable(NUMBER_PREFIX);
                return vec![vec![
                    Term::call("is", [extreme.clone(), aggregate]),
                    Term::call(name, [args[0].clone(), member_number.clone()]),
                    Term::call("=:=", [member_number, extreme]),
                ]];
            }
            Feature::Approaches(route) => {
                return vec![self.write_approach(route, &args[0], &args[1])];
            }
            Feature::Nearer { route, origin } => {
                let mut goals = self.write_goals(origin, std::slice::from_ref(&next));
                goals.extend(self.write_approach(route, &next, &args[0]));
                return vec![goals];
            }
            _ => return vec![self.write_goals(feature, args)],
        };
        let mut step = self.write_goals(role, &[args[0].clone(), next.clone()]);
        step.push(Term::call(
            name.clone(),
            [next].into_iter().chain(args[1..].to_vec()),
        ));
        vec![self.write_goals(base, args), step]
    }

    fn write_goals(&mut self, feature: &Arc<Feature>, args: &[Term]) -> Vec<Term> {
        let other = self.create_object();
        let extended_args = [args, std::slice::from_ref(&other)].concat();
        let parts = match &**feature {
            Feature::Inverse(role) => vec![(role, vec![args[1].clone(), args[0].clone()])],
            Feature::And(first, second) => vec![(first, args.to_vec()), (second, args.to_vec())],
            Feature::Exists(inner) => vec![(inner, extended_args)],
            Feature::Join { relation, concept } => {
                vec![(relation, extended_args), (concept, vec![other])]
            }
            Feature::Restrict { role, concept } => {
                vec![(role, args.to_vec()), (concept, args[1..].to_vec())]
            }
            Feature::Compose(first, second) => {
                vec![
                    (first, vec![args[0].clone(), other.clone()]),
                    (second, vec![other, args[1].clone()]),
                ]
            }
            Feature::Compare {
                operator,
                left,
                right,
            } => {
                let mut goals = Vec::new();
                let operands = [left, right].map(|(quantity, position)| {
                    self.write_quantity(quantity, position.map(|index| &args[index]), &mut goals)
                });
                goals.push(Term::call(*operator, operands));
                return goals;
            }
            Feature::Offset {
                base,
                other,
                offsets,
            } => return self.write_offset(base, other, offsets),
            _ => return vec![self.write_call(feature, args)],
        };
        parts
            .into_iter()
            .flat_map(|(part, args)| self.write_goals(part, &args))
            .collect()
    }

    /// Returns the number, and appends the `goals` that bind it.
    fn write_quantity(
        &mut self,
        quantity: &Quantity,
        object: Option<&Term>,
        goals: &mut Vec<Term>,
    ) -> Term {
        let number = self.create_variable(NUMBER_PREFIX);
        let mut args = Vec::from_iter(object.cloned());
        match quantity {
            Quantity::Constant(constant) => return Term::Number(*constant),
            Quantity::Itself => return args.remove(0),
            Quantity::Value(pattern) => {
                args.push(number.clone());
                goals.push(substitute_parameters(pattern, &args));
            }
            Quantity::Count(feature) => {
                args.push(Term::var("_"));
                let mut call = self.write_call(feature, &args);
                // Each `_` would count as a further solution.
                if call
                    .subterms()
                    .filter(|term| **term == Term::var("_"))
                    .count()
                    > 1
                {
                    call = self.write_defined_call(feature, &args);
                }
                goals.push(Term::call(
                    "is",
                    [number.clone(), Term::call("count", [call])],
                ));
            }
            Quantity::OfMembers(quantity, concept) => {
                let member = self.create_object();
                goals.extend(self.write_goals(concept, std::slice::from_ref(&member)));
                return self.write_quantity(quantity, Some(&member), goals);
            }
        }
        number
    }

    fn define_scoped_quantity(&mut self, quantity: &Arc<Quantity>, scope: &Arc<Feature>) -> Name {
        let definition = Definition::ScopedQuantity(quantity.clone(), scope.clone());
        let describe = || format!("{}_of_{}", quantity.describe(), scope.describe());
        self.define(definition, describe, |writer, name| {
            let member = writer.create_object();
            let mut goals = writer.write_goals(scope, std::slice::from_ref(&member));
            let number = writer.write_quantity(quantity, Some(&member), &mut goals);
            vec![(Term::call(name.clone(), [member, number]), goals)]
        })
    }

    fn write_approach(&mut self, route: &Route, from: &Term, to: &Term) -> Vec<Term> {
        let name = self.define_steps(route);
        let [distance, from_steps, to_steps] =
            [(); 3].map(|()| self.create_variable(NUMBER_PREFIX));
        let from_call = Term::call(name.clone(), [from.clone(), from_steps.clone()]);
        vec![
            Term::call(
                "is",
                [
                    distance.clone(),
                    Term::call("least", [from_steps, from_call]),
                ],
            ),
            Term::call(name, [to.clone(), to_steps.clone()]),
            Term::call("<", [to_steps, distance]),
        ]
    }

    /// The lengths of the paths to the target. None is needed that is longer than the graph has edges.
    fn define_steps(&mut self, route: &Route) -> Name {
        let describe = || format!("steps_to_{}", route.target.describe());
        self.define(
            Definition::Steps(route.clone()),
            describe,
            |writer, name| {
                let [object, next] = [(); 2].map(|()| writer.create_object());
                let [steps, next_steps, limit] =
                    [(); 3].map(|()| writer.create_variable(NUMBER_PREFIX));
                let base = writer.write_goals(&route.target, std::slice::from_ref(&object));
                let mut step = vec![Term::call(
                    writer.define_pair_count(&route.role),
                    [limit.clone()],
                )];
                step.push(writer.write_call(&route.role, &[object.clone(), next.clone()]));
                step.extend([
                    Term::call(name.clone(), [next, next_steps.clone()]),
                    Term::call("<", [next_steps.clone(), limit]),
                    Term::call(
                        "is",
                        [steps.clone(), Term::call("+", [next_steps, Term::int(1)])],
                    ),
                ]);
                vec![
                    (
                        Term::call(name.clone(), [object.clone(), Term::int(0)]),
                        base,
                    ),
                    (Term::call(name.clone(), [object, steps]), step),
                ]
            },
        )
    }

    fn define_pair_count(&mut self, role: &Arc<Feature>) -> Name {
        let describe = || format!("{}_count", role.describe());
        self.define(
            Definition::PairCount(role.clone()),
            describe,
            |writer, name| {
                let count = writer.create_variable(NUMBER_PREFIX);
                let pair = writer.write_call(role, &[Term::var("_"), Term::var("_")]);
                let goal = Term::call("is", [count.clone(), Term::call("count", [pair])]);
                vec![(Term::call(name.clone(), [count]), vec![goal])]
            },
        )
    }

    fn write_offset(&mut self, base: &Pattern, other: &Pattern, offsets: &[i64]) -> Vec<Term> {
        let point = offsets
            .iter()
            .map(|_| self.create_variable(NUMBER_PREFIX))
            .collect_vec();
        let mut goals = vec![substitute_parameters(base, &point)];
        let shifted_point = point.into_iter().zip(offsets).map(|(coordinate, &offset)| {
            if offset == 0 {
                return coordinate;
            }
            let shifted = self.create_variable(NUMBER_PREFIX);
            let sum = Term::call(
                if offset > 0 { "+" } else { "-" },
                [coordinate, Term::int(offset.abs())],
            );
            goals.push(Term::call("is", [shifted.clone(), sum]));
            shifted
        });
        let shifted_point = shifted_point.collect_vec();
        goals.push(substitute_parameters(other, &shifted_point));
        goals
    }
}

fn substitute_parameters(pattern: &Pattern, args: &[Term]) -> Term {
    pattern.substitute_variables(|name| Some(args[name.parse::<usize>().ok()?].clone()))
}

fn name_variables(clause: &Clause) -> Clause {
    let counts = clause.variables().counts();
    let mut names = FxHashMap::default();
    for (prefix, letters) in [
        (OBJECT_PREFIX, &OBJECT_NAMES[..]),
        (NUMBER_PREFIX, &NUMBER_NAMES),
    ] {
        let variables = clause.variables().unique();
        for (index, variable) in variables
            .filter(|name| name.starts_with(prefix) && counts[name] > 1)
            .enumerate()
        {
            let letter = letters.get(index).map(ToString::to_string);
            names.insert(
                variable,
                Term::var(letter.unwrap_or_else(|| format!("{}{index}", letters[0]))),
            );
        }
    }
    let rename = |name: &Name| Some(names.get(name).cloned().unwrap_or_else(|| Term::var("_")));
    clause.map_terms(|term| term.substitute_variables(rename))
}
