//! Terms whose variables are numbered slots of an environment.

use itertools::Itertools;

use crate::diagnostics::{Diagnostic, Error, MAX_RECORD_BYTES, Result, format_length_error};
use crate::store::{Bitset, ColumnSet, Datum, MAX_NESTING, Tuple, Value, ValueStore};

#[derive(Clone, Debug)]
pub enum TermPattern {
    Const(Value),
    /// Reads a slot.
    Var(usize),
    /// Writes a slot. The planner emits it at a variable's first occurrence, so backtracking needs
    /// no trail.
    Bind(usize),
    Compound(Value, Vec<TermPattern>),
    /// The items and the tail.
    List(Vec<TermPattern>, Box<TermPattern>),
}

impl TermPattern {
    pub fn visit_slots(&self, visit: &mut impl FnMut(usize)) {
        match self {
            TermPattern::Const(_) => {}
            TermPattern::Var(slot) | TermPattern::Bind(slot) => visit(*slot),
            TermPattern::Compound(_, args) => TermPattern::visit_all_slots(args, visit),
            TermPattern::List(items, tail) => {
                TermPattern::visit_all_slots(items, visit);
                tail.visit_slots(visit);
            }
        }
    }

    pub fn visit_all_slots(patterns: &[TermPattern], visit: &mut impl FnMut(usize)) {
        for pattern in patterns {
            pattern.visit_slots(visit);
        }
    }

    pub fn is_bound(&self, bound_slots: &Bitset) -> bool {
        let mut is_bound = true;
        self.visit_slots(&mut |slot| is_bound &= bound_slots[slot]);
        is_bound
    }

    pub fn find_bound_columns(args: &[TermPattern], bound_slots: &Bitset) -> ColumnSet {
        args.iter()
            .positions(|arg| arg.is_bound(bound_slots))
            .collect()
    }

    pub fn is_structure(&self) -> bool {
        matches!(self, TermPattern::Compound(..) | TermPattern::List(..))
    }

    /// Returns the pattern with `Bind` at the first occurrence of each variable that is not in
    /// `bound_slots`, and adds those variables to the set.
    pub fn bind_variables(&self, bound_slots: &mut Bitset) -> TermPattern {
        match self {
            TermPattern::Var(slot) if !bound_slots[*slot] => {
                bound_slots.insert(*slot);
                TermPattern::Bind(*slot)
            }
            TermPattern::Compound(functor, args) => {
                TermPattern::Compound(*functor, TermPattern::bind_all(args, bound_slots))
            }
            TermPattern::List(items, tail) => TermPattern::List(
                TermPattern::bind_all(items, bound_slots),
                Box::new(tail.bind_variables(bound_slots)),
            ),
            _ => self.clone(),
        }
    }

    pub fn bind_all(patterns: &[TermPattern], bound_slots: &mut Bitset) -> Vec<TermPattern> {
        patterns
            .iter()
            .map(|pattern| pattern.bind_variables(bound_slots))
            .collect()
    }

    #[inline(always)]
    pub fn match_row(
        patterns: &[TermPattern],
        row: &[Value],
        env: &mut [Value],
        values: &ValueStore,
    ) -> bool {
        patterns
            .iter()
            .zip(row)
            .all(|(pattern, &value)| pattern.match_value(value, env, values))
    }

    /// Returns whether `value` matches, and writes the pattern's `Bind` slots to `env`.
    #[inline(always)]
    pub fn match_value(&self, value: Value, env: &mut [Value], values: &ValueStore) -> bool {
        match self {
            TermPattern::Const(constant) => *constant == value,
            TermPattern::Var(slot) => env[*slot] == value,
            TermPattern::Bind(slot) => {
                env[*slot] = value;
                true
            }
            _ => self.match_structure(value, env, values),
        }
    }

    #[inline(never)]
    fn match_structure(&self, value: Value, env: &mut [Value], values: &ValueStore) -> bool {
        match (self, values.get(value)) {
            (
                TermPattern::Compound(name, patterns),
                Some(Datum::Compound { functor, args, .. }),
            ) => {
                name == functor
                    && patterns.len() == args.len()
                    && TermPattern::match_row(patterns, args, env, values)
            }
            (TermPattern::List(items, tail_pattern), _) => {
                let mut rest = value;
                for item in items {
                    match values.get(rest) {
                        Some(Datum::Cons { head, tail, .. })
                            if item.match_value(*head, env, values) =>
                        {
                            rest = *tail;
                        }
                        _ => return false,
                    }
                }
                tail_pattern.match_value(rest, env, values)
            }
            _ => false,
        }
    }

    /// Instantiates a pattern whose variables are all bound in `env`.
    #[inline(always)]
    pub fn build_value(&self, env: &[Value], values: &ValueStore) -> Result<Value> {
        match self {
            TermPattern::Const(value) => Ok(*value),
            TermPattern::Var(slot) | TermPattern::Bind(slot) => Ok(env[*slot]),
            _ => self.build_structure(env, values),
        }
    }

    #[inline(always)]
    pub fn build_row(
        patterns: &[TermPattern],
        env: &[Value],
        values: &ValueStore,
    ) -> Result<Tuple> {
        let mut row = Tuple::new();
        for pattern in patterns {
            row.push(pattern.build_value(env, values)?);
        }
        Ok(row)
    }

    #[inline(never)]
    fn build_structure(&self, env: &[Value], values: &ValueStore) -> Result<Value> {
        let value = match self {
            TermPattern::Compound(functor, args) => {
                values.intern_compound(*functor, &TermPattern::build_row(args, env, values)?)
            }
            TermPattern::List(items, tail) => values.intern_list(
                &TermPattern::build_row(items, env, values)?,
                tail.build_value(env, values)?,
            ),
            _ => return self.build_value(env, values),
        };
        let text = if values.get_nesting_depth(value) > MAX_NESTING {
            format!("a rule builds a term nested more than {MAX_NESTING} levels deep")
        } else if values.get_text_length(value) as usize > MAX_RECORD_BYTES {
            format_length_error("a term that a rule builds")
        } else {
            return Ok(value);
        };
        Err(Error::ResourceLimit(
            Diagnostic::error(text).with_hint("its recursion may not terminate"),
        ))
    }
}
