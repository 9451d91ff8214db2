//! The operator table, which `op/3` directives can change while a file is read.
//!
//! As in Prolog, a lower priority binds more tightly.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::store::Name;

/// The maximum priority of a clause.
pub const CLAUSE_PRIORITY: u16 = 1200;

/// The priority of an operator, and the maximum priorities of its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OperatorPriority {
    pub priority: u16,
    pub max_left: u16,
    pub max_right: u16,
}

/// The definitions of one name as an operator.
#[derive(Clone, Copy, Default)]
pub struct OperatorDefinitions {
    pub prefix: Option<OperatorPriority>,
    pub infix: Option<OperatorPriority>,
    pub postfix: Option<OperatorPriority>,
}

#[derive(Clone)]
pub struct OperatorTable {
    definitions: FxHashMap<Name, OperatorDefinitions>,
    /// ASP writes a tuple of one element as `(t,)`.
    pub(super) allows_trailing_comma: bool,
}

/// The arguments of `op/3`: a priority, a specifier, and names separated by spaces.
type OperatorDeclaration = (u16, &'static str, &'static str);

const PROLOG_OPERATORS: &[OperatorDeclaration] = &[
    (1200, "xfx", ":- --> =>"),
    (1200, "fx", ":- ?-"),
    (1150, "xfx", "::"),
    (1150, "fx", "dynamic discontiguous initialization table"),
    (
        1150,
        "fx",
        "meta_predicate module_transparent multifile public",
    ),
    (1100, "xfy", "; |"),
    (1050, "xfy", "-> *->"),
    (1000, "xfy", ","),
    (900, "fy", "\\+ not"),
    (700, "xfx", "= \\= =.. =@= \\=@= as is"),
    (700, "xfx", "< =< =:= =\\= >= > @< @=< == \\== @>= @>"),
    (500, "yfx", "+ - /\\ \\/ xor"),
    (500, "fy", "#"),
    (400, "yfx", "* / // mod rdiv << >> rem div"),
    (200, "xfx", "**"),
    (200, "xfy", "^ :"),
    (200, "fy", "- + \\"),
];

/// Additions to [`PROLOG_OPERATORS`], and overrides of them.
const ASP_OPERATORS: &[OperatorDeclaration] = &[
    (1075, "xfy", ":"),
    (700, "xfx", "!= <="),
    (600, "xfx", ".."),
    (400, "yfx", "\\"),
    (100, "fy", "#"),
    (50, "fy", "count sum min max"),
];

/// The operators with which terms are printed.
pub static STANDARD_OPERATORS: LazyLock<OperatorTable> = LazyLock::new(|| {
    let mut table = OperatorTable {
        definitions: FxHashMap::default(),
        allows_trailing_comma: false,
    };
    table.define_operators(PROLOG_OPERATORS);
    table
});

impl OperatorTable {
    /// SWI-Prolog's operators, with `not`, `::` and Aleph's `#`.
    pub fn prolog() -> OperatorTable {
        STANDARD_OPERATORS.clone()
    }

    /// The operators needed to read a Popper bias file.
    pub fn asp() -> OperatorTable {
        let mut table = OperatorTable::prolog();
        table.define_operators(ASP_OPERATORS);
        table.allows_trailing_comma = true;
        table
    }

    fn define_operators(&mut self, declarations: &[OperatorDeclaration]) {
        for &(priority, specifier, names) in declarations {
            for name in names.split(' ') {
                self.define_operator(priority, specifier, name);
            }
        }
    }

    /// Implements `op/3`: `priority` 0 removes the definition. Returns false if `specifier` is
    /// invalid.
    pub fn define_operator(&mut self, priority: u16, specifier: &str, name: &str) -> bool {
        let definitions = self.definitions.entry(name.into()).or_default();
        let definition = match specifier {
            "fx" | "fy" => &mut definitions.prefix,
            "xfx" | "xfy" | "yfx" => &mut definitions.infix,
            "xf" | "yf" => &mut definitions.postfix,
            _ => return false,
        };
        // A `y` operand may have the operator's priority, and an `x` operand must have a lower one.
        *definition = (priority > 0).then(|| OperatorPriority {
            priority,
            max_left: priority - u16::from(!specifier.starts_with('y')),
            max_right: priority - u16::from(!specifier.ends_with('y')),
        });
        true
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub(super) fn get_definitions(&self, name: &str) -> OperatorDefinitions {
        self.definitions.get(name).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specifier_determines_operand_priorities() {
        let mut table = OperatorTable::prolog();
        assert!(table.define_operator(300, "xfy", "likes"));
        let expected = OperatorPriority {
            priority: 300,
            max_left: 299,
            max_right: 300,
        };
        assert_eq!(table.get_definitions("likes").infix, Some(expected));
        assert!(!table.define_operator(300, "yfy", "likes"));
    }

    #[test]
    fn priority_zero_removes_only_one_definition() {
        let mut table = OperatorTable::prolog();
        assert!(table.define_operator(0, "yfx", "-"));
        let definitions = table.get_definitions("-");
        assert!(definitions.infix.is_none() && definitions.prefix.is_some());
    }
}
