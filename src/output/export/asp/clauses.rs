//! Translates clauses to safe ASP rules, in which a positive literal binds every variable.

use itertools::Itertools;

use super::build_unsupported_error;
use super::scaling::DecimalScales;
use super::terms::{
    format_atom, format_comparison, format_expression, format_term, format_variable,
};
use crate::diagnostics::Result;
use crate::logic::{AggregateFunction, Clause, Comparison, Literal, Term};
use crate::model::Model;
use crate::output::export::lowering::{
    CONFIDENCE_PREDICATE, VariableGenerator, WEIGHT_PREDICATE, split_conjunction,
};
use crate::store::Name;

pub fn is_number_test(goal: &Term) -> bool {
    matches!(goal.as_callable(), Some(("number", [_])))
}

/// The variables of `head` that no positive literal of `goals` binds in clingo.
pub fn list_domain_variables<'t>(head: &'t Term, goals: &[Term]) -> Vec<&'t Name> {
    let bound_variables = goals
        .iter()
        .filter(|goal| {
            !is_number_test(goal) && !matches!(Literal::from_term(goal), Literal::Unify(..))
        })
        .flat_map(Literal::collect_bound_variables)
        .collect_vec();
    head.variables()
        .unique()
        .filter(|name| !bound_variables.contains(name))
        .collect()
}

/// The ASP form of `number/1`: arithmetic on a non-number is undefined, and clingo then discards
/// the ground instance.
fn format_number_test(operand: &str) -> String {
    format!("|{operand}| >= 0")
}

pub struct AspTranslator<'a> {
    model: &'a Model,
    scales: &'a DecimalScales,
    /// Whether the background's facts suffice only for the examples, to which the targets must then
    /// be restricted.
    is_background_partial: bool,
    /// The index in the theory of the current clause; `None` for a generated clause.
    clause_index: Option<usize>,
    /// One rule per negated conjunction, which ASP cannot express inline.
    pub auxiliary_rules: Vec<String>,
    /// Whether a translated rule calls the domain predicate `ilp_constant/1`.
    pub uses_domain: bool,
}

impl<'a> AspTranslator<'a> {
    pub fn new(
        model: &'a Model,
        scales: &'a DecimalScales,
        is_background_partial: bool,
    ) -> AspTranslator<'a> {
        AspTranslator {
            model,
            scales,
            is_background_partial,
            clause_index: None,
            auxiliary_rules: Vec::new(),
            uses_domain: false,
        }
    }

    pub fn translate_clause(
        &mut self,
        clause: &Clause,
        clause_index: Option<usize>,
    ) -> Result<String> {
        self.clause_index = clause_index;
        // An anonymous variable in a head is unsafe, so it gets a name and thereby a domain. Every
        // variable consumes a number, whether or not it is anonymous.
        let mut variables = VariableGenerator::new("Any");
        let head = clause.head.substitute_variables(|name| {
            let replacement = variables.generate_variable();
            (name == "_").then_some(replacement)
        });
        let mut body = self.translate_body(&clause.body, &head)?;
        if let Some(guard) = self.format_example_guard(&head)? {
            body.insert(0, guard);
        }
        let head = format_atom(&head)?;
        Ok(if body.is_empty() {
            format!("{head}.")
        } else {
            format!("{head} :- {}.", body.join(", "))
        })
    }

    /// The literal that restricts a target's rule to the examples, if the background is partial.
    fn format_example_guard(&self, head: &Term) -> Result<Option<String>> {
        let conclusion = match head.as_callable() {
            Some((CONFIDENCE_PREDICATE | WEIGHT_PREDICATE, [conclusion, _, ..])) => conclusion,
            _ => head,
        };
        let Some(predicate) = conclusion.predicate() else {
            return Ok(None);
        };
        if !self.is_background_partial || !self.model.theory.targets.contains(&predicate) {
            return Ok(None);
        }
        if self
            .model
            .engine()
            .is_mutually_recursive(&predicate, &predicate)
        {
            return Err(build_unsupported_error(format!(
                "{predicate} is recursive and calls a predicate that is evaluated top-down"
            )));
        }
        Ok(Some(format!("ilp_example({})", format_atom(conclusion)?)))
    }

    /// Translates `goals`, preceded by a domain literal for each variable of `head` that they leave
    /// unbound.
    fn translate_body(&mut self, goals: &[Term], head: &Term) -> Result<Vec<String>> {
        let mut literals = Vec::new();
        for name in list_domain_variables(head, goals) {
            literals.push(format!("ilp_constant({})", format_variable(name)));
            self.uses_domain = true;
        }
        let mut global_variables = head.variables().cloned().collect_vec();
        global_variables.extend(goals.iter().flat_map(Literal::collect_bound_variables));
        for goal in goals {
            literals.push(self.translate_goal(goal, goals, &global_variables)?);
        }
        Ok(literals)
    }

    /// `conjunction` contains `goal`. `global_variables` are those in scope outside of `goal`; any
    /// other variable is local to its negation or aggregate.
    fn translate_goal(
        &mut self,
        goal: &Term,
        conjunction: &[Term],
        global_variables: &[Name],
    ) -> Result<String> {
        Ok(match Literal::from_term(goal) {
            Literal::Call(_) if is_number_test(goal) => {
                format_number_test(&format_term(&goal.args()[0])?)
            }
            Literal::Call(_) => format_atom(goal)?,
            Literal::Not(negated) => {
                self.translate_negation(negated, conjunction, global_variables)?
            }
            Literal::Unify(left, right) | Literal::CompareTerms(Comparison::Equal, left, right) => {
                format!("{} = {}", format_term(left)?, format_term(right)?)
            }
            Literal::NotUnify(left, right)
            | Literal::CompareTerms(Comparison::NotEqual, left, right) => {
                format!("{} != {}", format_term(left)?, format_term(right)?)
            }
            Literal::Is(result, expression) => {
                format!(
                    "{} = {}",
                    format_term(result)?,
                    format_expression(expression)?
                )
            }
            Literal::Compare(comparison, left, right) => {
                let mut literals = self.format_number_guards(goal);
                literals.push(format_comparison(comparison, left, right)?);
                literals.join(", ")
            }
            Literal::Aggregate {
                function,
                expression,
                goal,
                result,
            } => self.translate_aggregate(function, expression, goal, result, global_variables)?,
            Literal::And(goals) if goals.is_empty() => "#true".into(),
            Literal::Or(goals) if goals.is_empty() => "#false".into(),
            _ => {
                return Err(build_unsupported_error(format!(
                    "clingo has no equivalent of `{goal}`"
                )));
            }
        })
    }

    /// clingo orders all terms, whereas our arithmetic comparison fails on a non-number. So each
    /// variable of `comparison` that can hold one gets a number test.
    fn format_number_guards(&self, comparison: &Term) -> Vec<String> {
        let Some(clause_index) = self.clause_index else {
            return Vec::new();
        };
        comparison
            .variables()
            .unique()
            .filter(|name| self.scales.has_non_numeric_values(clause_index, name))
            .map(|name| format_number_test(&format_variable(name)))
            .collect()
    }

    /// A single call without local variables is negated inline; anything else through an auxiliary
    /// rule.
    fn translate_negation(
        &mut self,
        negated: &Term,
        conjunction: &[Term],
        global_variables: &[Name],
    ) -> Result<String> {
        let is_call =
            matches!(Literal::from_term(negated), Literal::Call(_)) && !is_number_test(negated);
        if is_call
            && negated
                .variables()
                .all(|name| global_variables.contains(name))
        {
            return Ok(format!("not {}", format_atom(negated)?));
        }
        // The index is reserved first, because translating the body may add nested auxiliary rules.
        let rule_index = self.auxiliary_rules.len();
        self.auxiliary_rules.push(String::new());
        let shared_variables = negated
            .variables()
            .filter(|name| global_variables.contains(name))
            .unique();
        let head = Term::call(
            format!("ilp_some{}", rule_index + 1),
            shared_variables.cloned().map(Term::Var),
        );
        let head = format_atom(&head)?;

        // The positive goals of the enclosing conjunction bind the shared variables.
        let mut goals = conjunction
            .iter()
            .filter(|goal| !matches!(Literal::from_term(goal), Literal::Not(_)))
            .cloned()
            .collect_vec();
        goals.extend(split_conjunction(negated));
        let used_variables = global_variables
            .iter()
            .filter(|name| goals.iter().flat_map(Term::variables).contains(name));
        let scope = Term::call("scope", used_variables.cloned().map(Term::Var));
        let body = self.translate_body(&goals, &scope)?;
        self.auxiliary_rules[rule_index] = format!("{head} :- {}.", body.join(", "));
        Ok(format!("not {head}"))
    }

    /// ASP aggregates range over a set of tuples. Each tuple holds the value and all local
    /// variables, so that distinct solutions with equal values are not merged.
    fn translate_aggregate(
        &mut self,
        function: AggregateFunction,
        expression: Option<&Term>,
        goal: &Term,
        result: &Term,
        global_variables: &[Name],
    ) -> Result<String> {
        let mut variables = VariableGenerator::new("Each");
        let goal = Literal::name_anonymous_variables(goal, &mut || variables.generate_variable());
        let goals = split_conjunction(&goal);
        let bound_variables = Literal::collect_bound_variables(&goal);
        let variables_in_scope = [global_variables, &bound_variables].concat();
        let mut conditions = Vec::new();
        for goal in &goals {
            conditions.push(self.translate_goal(goal, &goals, &variables_in_scope)?);
        }
        let mut tuple = Vec::new();
        if let Some(expression) = expression {
            let value = format_expression(expression)?;
            conditions.push(format_number_test(&value));
            tuple.push(value);
        } else {
            tuple.push("1".into());
        }
        let local_variables = bound_variables
            .iter()
            .unique()
            .filter(|name| !global_variables.contains(name));
        tuple.extend(local_variables.map(format_variable));

        let set = format!("{{ {} : {} }}", tuple.join(", "), conditions.join(", "));
        let result = format_term(result)?;
        let operator = match function {
            AggregateFunction::Count | AggregateFunction::SumOrZero => {
                return Ok(format!("{result} = #sum {set}"));
            }
            AggregateFunction::Sum => "#sum",
            AggregateFunction::Min => "#min",
            AggregateFunction::Max => "#max",
            AggregateFunction::Average => {
                return Err(build_unsupported_error("an average needs decimals"));
            }
        };
        // These aggregates fail on an empty set, for which clingo would give a value.
        Ok(format!("#count {set} > 0, {result} = {operator} {set}"))
    }
}
