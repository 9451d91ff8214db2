//! Names the intermediate results of a conversion in SQLite, which has no `let` expression.

use itertools::Itertools;

use super::drivers::Dialect;

/// SQLite before 3.46 parses only about 30 nested calls.
const MAX_NESTED_CALLS: usize = 8;

/// A scalar subquery in which each of `select_lists` reads the columns of the one before it, and
/// `result` reads those of the last.
pub fn format_stages(select_lists: &[String], result: &str) -> String {
    if let [select_list] = select_lists {
        return format!("(SELECT {result} FROM (SELECT {select_list}))");
    }
    let fence = Dialect::Sqlite.get_optimization_fence();
    let stages = select_lists.iter().enumerate().map(|(index, select_list)| {
        let number = index + 1;
        match index {
            0 => format!("s{number} AS (SELECT {select_list})"),
            _ => format!("s{number} AS (SELECT {select_list} FROM s{index}{fence})"),
        }
    });
    format!(
        "(WITH {}\n      SELECT {result} FROM s{})",
        stages.format(",\n      "),
        select_lists.len()
    )
}

/// An expression to which functions are applied in sequence.
pub struct ExpressionChain {
    expression: String,
    /// The select lists that precede `expression`. `None` if everything is written inline.
    stages: Option<Vec<String>>,
}

impl ExpressionChain {
    /// `uses_stages` requires SQLite.
    pub fn new(expression: String, uses_stages: bool) -> ExpressionChain {
        ExpressionChain {
            expression,
            stages: uses_stages.then(Vec::new),
        }
    }

    /// Applies a function that uses its argument once.
    pub fn wrap_expression(&mut self, format_call: impl FnOnce(&str) -> String) {
        self.expression = format_call(&self.expression);
    }

    /// Applies a function that uses its argument repeatedly.
    pub fn bind_expression(&mut self, format_call: impl FnOnce(&str) -> String) {
        self.end_stage();
        self.wrap_expression(format_call);
    }

    fn end_stage(&mut self) {
        if let Some(stages) = &mut self.stages {
            stages.push(format!("{} AS v", self.expression));
            self.expression = "v".into();
        }
    }

    /// Replaces each character with its text, in order.
    pub fn replace_characters(&mut self, dialect: Dialect, replacements: &[(char, &str)]) {
        for (index, (character, text)) in replacements.iter().enumerate() {
            if index > 0 && index.is_multiple_of(MAX_NESTED_CALLS) {
                self.end_stage();
            }
            self.wrap_expression(|argument| dialect.format_replace(argument, *character, text));
        }
    }

    pub fn into_sql(self) -> String {
        match self.stages {
            Some(stages) if !stages.is_empty() => format_stages(&stages, &self.expression),
            _ => self.expression,
        }
    }
}
