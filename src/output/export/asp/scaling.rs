//! Converts decimals to fixed point, since ASP has only integers.
//!
//! A union-find structure groups the sites (predicate arguments, variables and built-in goals) that
//! a shared variable connects. All numbers of one group are multiplied by the same power of ten,
//! which preserves unification, comparison, addition and subtraction.

use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::build_unsupported_error;
use crate::diagnostics::Result;
use crate::logic::{AggregateFunction, Clause, Literal, Predicate, Term};
use crate::store::{Name, Number};

/// A location in the program that can hold a number.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Site {
    Argument {
        predicate: Predicate,
        argument_index: usize,
    },
    Variable {
        clause_index: usize,
        name: Name,
    },
    /// The operands of a built-in goal or an aggregate.
    Builtin {
        clause_index: usize,
        goal: Term,
    },
}

/// A term at a site.
struct Occurrence<'t> {
    site: Site,
    term: &'t Term,
}

/// What is known about the values at a connected group of sites.
#[derive(Default)]
struct ScaleGroup {
    /// The maximum number of decimals, which is the group's power of ten.
    decimal_count: i32,
    /// The numbers with an integral value, by that value, to detect both `1` and `1.0`.
    integral_numbers: FxHashMap<i64, Number>,
    /// A term whose result would change if the group were scaled.
    unscalable_term: Option<Term>,
    has_non_numeric_values: bool,
    /// Whether the values are added, which rounds floats and does not round their scaled form.
    has_arithmetic: bool,
}

/// The power of ten of every site of a program.
pub struct DecimalScales {
    sites: IndexSet<Site>,
    /// Partitions the indexes of `sites`.
    partition: UnionFind<usize>,
    /// Keyed by the representative in `partition`.
    groups: FxHashMap<usize, ScaleGroup>,
}

/// Returns `number * 10^exponent`, or an error if that does not fit clingo's 32-bit integers.
pub fn scale_number(number: Number, exponent: i32) -> Result<Number> {
    let product = (number.to_f64() * 10_f64.powi(exponent)).round();
    if product.abs() <= f64::from(i32::MAX) {
        Ok(Number::Int(product as i64))
    } else {
        Err(build_unsupported_error(format!(
            "{number}, with {exponent} decimals, does not fit clingo's 32-bit integers"
        )))
    }
}

/// A float has at least one decimal, so that `1.0` is distinguished from the integer `1`.
fn count_decimals(number: Number) -> i32 {
    let Number::Float(float) = number else {
        return 0;
    };
    float
        .to_string()
        .split_once('.')
        .map_or(1, |(_, fraction)| fraction.len() as i32)
}

/// Whether multiplying all operands by a positive factor multiplies `expression` by that factor.
fn is_homogeneous(expression: &Term) -> bool {
    expression
        .subterms()
        .all(|subterm| matches!(subterm.as_callable(), None | Some(("+" | "-" | "abs", _))))
}

fn is_sum_goal(goal: &Term) -> bool {
    matches!(
        Literal::from_term(goal),
        Literal::Aggregate {
            function: AggregateFunction::Sum | AggregateFunction::SumOrZero,
            ..
        }
    )
}

impl DecimalScales {
    /// `clauses` includes the facts, as clauses without a body. Fails if scaling would change a
    /// result.
    pub fn from_clauses(clauses: &[Clause]) -> Result<DecimalScales> {
        let mut scales = DecimalScales {
            sites: IndexSet::new(),
            partition: UnionFind::new(0),
            groups: FxHashMap::default(),
        };
        let mut terms_by_site = Vec::new();
        for (clause_index, clause) in clauses.iter().enumerate() {
            for Occurrence { site, term } in clause
                .terms()
                .flat_map(|goal| list_occurrences(clause_index, goal))
            {
                let site_index = scales.intern_site(site);
                for name in term.variables() {
                    let variable_index = scales.intern_site(Site::Variable {
                        clause_index,
                        name: name.clone(),
                    });
                    scales.partition.union(site_index, variable_index);
                }
                terms_by_site.push((site_index, term));
            }
        }
        for (site_index, term) in terms_by_site {
            scales.record_term(site_index, term, clauses);
        }
        let scaled_groups = scales
            .groups
            .values()
            .filter(|group| group.decimal_count > 0);
        // The minimum makes the error independent of the hash map's order.
        if let Some(term) = scaled_groups
            .filter_map(|group| group.unscalable_term.as_ref())
            .min()
        {
            return Err(build_unsupported_error(format!(
                "`{term}` would change its result if decimals were scaled to integers"
            )));
        }
        Ok(scales)
    }

    fn intern_site(&mut self, site: Site) -> usize {
        let (site_index, is_new) = self.sites.insert_full(site);
        if is_new {
            self.partition.new_set();
        }
        site_index
    }

    /// Adds `term` to the group of its site. The partition must be complete.
    fn record_term(&mut self, site_index: usize, term: &Term, clauses: &[Clause]) {
        let is_builtin = matches!(self.sites[site_index], Site::Builtin { .. });
        let is_sum =
            matches!(&self.sites[site_index], Site::Builtin { goal, .. } if is_sum_goal(goal));
        let representative = self.partition.find(site_index);
        let group = self.groups.entry(representative).or_default();
        group.has_arithmetic |= is_sum || (is_builtin && !term.args().is_empty());
        if !is_builtin {
            group.has_non_numeric_values |= !matches!(term, Term::Number(_) | Term::Var(_));
        } else if !is_homogeneous(term) {
            group.unscalable_term = Some(term.clone());
        }
        let mut has_collision = false;
        for subterm in term.subterms() {
            let Term::Number(number) = *subterm else {
                continue;
            };
            group.decimal_count = group.decimal_count.max(count_decimals(number));
            if !is_builtin && number.to_f64().fract() == 0.0 {
                let previous = group
                    .integral_numbers
                    .insert(number.to_f64() as i64, number);
                has_collision |= previous.is_some_and(|previous| previous != number);
            }
        }
        // `1` and `1.0` do not unify, but would once scaled. That matters only if a rule unifies
        // them.
        if has_collision && group.unscalable_term.is_none() {
            let goal = self.find_unifying_goal(clauses, site_index).cloned();
            self.groups
                .entry(representative)
                .or_default()
                .unscalable_term = goal;
        }
    }

    /// Finds a goal that unifies a value of the group of `site_index` with a number or, through a
    /// repeated variable, with another such value.
    fn find_unifying_goal<'t>(&self, clauses: &'t [Clause], site_index: usize) -> Option<&'t Term> {
        for (clause_index, clause) in clauses.iter().enumerate() {
            if clause.body.is_empty() {
                continue;
            }
            let mut terms_with_goals = Vec::new();
            for goal in clause.terms().flat_map(Literal::collect_leaf_goals) {
                if matches!(Literal::from_term(goal), Literal::Compare(..)) {
                    continue;
                }
                for Occurrence { site, term } in list_occurrences(clause_index, goal) {
                    if self
                        .sites
                        .get_index_of(&site)
                        .is_some_and(|index| self.partition.equiv(index, site_index))
                    {
                        terms_with_goals.push((term, goal));
                    }
                }
            }
            for &(term, goal) in &terms_with_goals {
                let is_repeated = terms_with_goals
                    .iter()
                    .filter(|(other, _)| *other == term)
                    .count()
                    > 1;
                if matches!(term, Term::Number(_)) || (is_repeated && *term != Term::var("_")) {
                    return Some(goal);
                }
            }
        }
        None
    }

    fn get_group(&self, site: &Site) -> Option<&ScaleGroup> {
        self.groups
            .get(&self.partition.find(self.sites.get_index_of(site)?))
    }

    fn get_exponent(&self, site: &Site) -> i32 {
        self.get_group(site).map_or(0, |group| group.decimal_count)
    }

    /// Whether the variable `name` of a clause can be bound to something other than a number.
    pub fn has_non_numeric_values(&self, clause_index: usize, name: &Name) -> bool {
        let site = Site::Variable {
            clause_index,
            name: name.clone(),
        };
        self.get_group(&site)
            .is_some_and(|group| group.has_non_numeric_values)
    }

    /// Whether a clause adds or subtracts decimals.
    pub fn has_scaled_arithmetic(&self) -> bool {
        let mut groups = self.groups.values();
        groups.any(|group| group.has_arithmetic && group.decimal_count > 0)
    }

    /// The power of ten of the operands of `goal`, which is a built-in or an aggregate.
    fn get_builtin_exponent(&self, clause_index: usize, goal: &Term) -> i32 {
        self.get_exponent(&Site::Builtin {
            clause_index,
            goal: goal.clone(),
        })
    }

    /// Scales the numbers of `clause`, which had index `clause_index` in [`Self::from_clauses`].
    pub fn scale_clause(&self, clause_index: usize, clause: &mut Clause) -> Result<()> {
        for goal in std::iter::once(&mut clause.head).chain(&mut clause.body) {
            *goal = self.scale_goal(clause_index, goal)?;
        }
        Ok(())
    }

    /// Scales the arguments of a fact or an example.
    pub fn scale_atom(&self, atom: &Term) -> Result<Term> {
        // The scale of a predicate's argument is the same in every clause.
        self.scale_goal(0, atom)
    }

    fn scale_goal(&self, clause_index: usize, goal: &Term) -> Result<Term> {
        let Some((name, arguments)) = goal.as_callable() else {
            return Err(build_unsupported_error(format!("`{goal}` is not callable")));
        };
        match Literal::from_term(goal) {
            Literal::Call(_) => {
                let mut scaled_arguments = Vec::new();
                for (argument_index, argument) in arguments.iter().enumerate() {
                    let predicate = Predicate::new(name, arguments.len());
                    let exponent = self.get_exponent(&Site::Argument {
                        predicate,
                        argument_index,
                    });
                    scaled_arguments.push(scale_term(argument, exponent)?);
                }
                Ok(Term::call(name, scaled_arguments))
            }
            Literal::And(_) | Literal::Or(_) | Literal::Not(_) | Literal::IfThenElse(..) => {
                let operands: Vec<Term> = arguments
                    .iter()
                    .map(|operand| self.scale_goal(clause_index, operand))
                    .try_collect()?;
                Ok(Term::call(name, operands))
            }
            Literal::Aggregate { goal: subgoal, .. } => {
                // The subgoal has its own scales, so a placeholder hides it from the aggregate's.
                let scaled_subgoal = self.scale_goal(clause_index, subgoal)?;
                let placeholder = Term::var("$goal");
                let template = replace_term(goal, subgoal, &placeholder);
                let template =
                    scale_term(&template, self.get_builtin_exponent(clause_index, goal))?;
                Ok(replace_term(&template, &placeholder, &scaled_subgoal))
            }
            _ => scale_term(goal, self.get_builtin_exponent(clause_index, goal)),
        }
    }

    /// One ASP comment for each predicate argument that is scaled.
    pub fn describe_scaled_arguments(&self) -> Vec<String> {
        let mut comments = Vec::new();
        for site in &self.sites {
            if let Site::Argument {
                predicate,
                argument_index,
            } = site
                && let exponent @ 1.. = self.get_exponent(site)
            {
                let number = argument_index + 1;
                comments.push(format!(
                    "% Argument {number} of {predicate} is multiplied by 10^{exponent}."
                ));
            }
        }
        comments
    }
}

/// Multiplies every number in `term` by `10^exponent`.
fn scale_term(term: &Term, exponent: i32) -> Result<Term> {
    let mut status = Ok(());
    let scaled_term = term.replace_subterms(&mut |subterm| {
        let Term::Number(number) = *subterm else {
            return None;
        };
        match scale_number(number, exponent) {
            Ok(scaled) => Some(Term::Number(scaled)),
            Err(error) => {
                status = Err(error);
                None
            }
        }
    });
    status.map(|()| scaled_term)
}

fn replace_term(term: &Term, pattern: &Term, replacement: &Term) -> Term {
    term.replace_subterms(&mut |subterm| (subterm == pattern).then(|| replacement.clone()))
}

/// Lists the arguments and operands within `goal`, each with its site.
fn list_occurrences(clause_index: usize, goal: &Term) -> Vec<Occurrence<'_>> {
    /// A count is never scaled. Since this operand is not homogeneous, a decimal in the group of a
    /// count is reported as unscalable.
    static COUNT_MARKER: Term = Term::Atom(Name::new_static("count"));

    let mut occurrences = Vec::new();
    let mut operands = Vec::new();
    match Literal::from_term(goal) {
        Literal::Call(_) => {
            if let Some(predicate) = goal.predicate() {
                for (argument_index, term) in goal.args().iter().enumerate() {
                    let site = Site::Argument {
                        predicate: predicate.clone(),
                        argument_index,
                    };
                    occurrences.push(Occurrence { site, term });
                }
            }
        }
        Literal::And(_) | Literal::Or(_) | Literal::Not(_) | Literal::IfThenElse(..) => {
            for subgoal in goal.args() {
                occurrences.extend(list_occurrences(clause_index, subgoal));
            }
        }
        Literal::Aggregate {
            function,
            expression,
            goal: subgoal,
            result,
        } => {
            occurrences = list_occurrences(clause_index, subgoal);
            operands.extend(expression);
            operands.push(result);
            if function == AggregateFunction::Count {
                operands.push(&COUNT_MARKER);
            }
        }
        _ => operands.extend(goal.args()),
    }
    for term in operands {
        occurrences.push(Occurrence {
            site: Site::Builtin {
                clause_index,
                goal: goal.clone(),
            },
            term,
        });
    }
    occurrences
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logic::Theory;

    fn scale_program(text: &str) -> Result<Vec<String>> {
        let mut clauses = text.parse::<Theory>().unwrap().clauses;
        let scales = DecimalScales::from_clauses(&clauses)?;
        for (clause_index, clause) in clauses.iter_mut().enumerate() {
            scales.scale_clause(clause_index, clause)?;
        }
        Ok(clauses.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn only_connected_sites_share_a_scale() {
        let clauses = scale_program("p(X) :- w(X, W), W < 2. w(7, 1.25).").unwrap();
        assert_eq!(clauses, ["p(X) :- w(X, W), W < 200.", "w(7, 125)."]);
    }

    #[test]
    fn product_of_decimals_is_rejected() {
        assert!(scale_program("p(X) :- w(X, W), W * W < 2. w(a, 1.5).").is_err());
        assert!(scale_program("p(X) :- w(X, W), W * W < 2. w(a, 3).").is_ok());
    }

    #[test]
    fn equal_integer_and_float_are_rejected_only_in_a_join() {
        assert!(scale_program("p(X, Y) :- w(X, W), w(Y, W). w(a, 1). w(b, 1.0).").is_err());
        assert!(scale_program("p(X) :- w(X, W), W < 2. w(a, 1). w(b, 1.0).").is_ok());
    }

    #[test]
    fn scaled_number_must_fit_32_bits() {
        assert_eq!(
            scale_number(Number::Float(21474836.47), 2).unwrap(),
            Number::Int(2_147_483_647)
        );
        assert!(scale_number(Number::Float(21474836.48), 2).is_err());
    }
}
