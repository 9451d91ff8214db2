//! The predicates that are implemented in Rust, and the Prolog built-ins that are not supported.

use crate::diagnostics::Diagnostic;
use crate::logic::Predicate;
use crate::store::ColumnSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Number,
    Integer,
    Float,
    Atom,
    String,
    Atomic,
    Compound,
    /// `nonvar/1` and `ground/1`: both succeed, since the argument must be bound first.
    Ground,
    Between,
    Plus,
}

/// The name, the arity and the implementation of each built-in.
const BUILTINS: [(&str, usize, Builtin); 11] = [
    ("number", 1, Builtin::Number),
    ("integer", 1, Builtin::Integer),
    ("float", 1, Builtin::Float),
    ("atom", 1, Builtin::Atom),
    ("string", 1, Builtin::String),
    ("atomic", 1, Builtin::Atomic),
    ("compound", 1, Builtin::Compound),
    ("nonvar", 1, Builtin::Ground),
    ("ground", 1, Builtin::Ground),
    ("between", 3, Builtin::Between),
    ("plus", 3, Builtin::Plus),
];

/// Prolog defines these. Treating them as false, like other undefined predicates, would give wrong
/// answers.
const UNSUPPORTED_PREDICATES: &str = "\
    !/0 *->/2 :/2 ^/2 =../2 =@=/2 \\=@=/2 abolish/1 aggregate/3 aggregate_all/3 aggregate_all/4 \
    append/2 arg/3 assert/1 asserta/1 assertz/1 atom_chars/2 atom_codes/2 atom_concat/3 \
    atom_length/2 atom_number/2 atom_string/2 atom_to_term/3 atomic_list_concat/2 \
    atomic_list_concat/3 b_getval/2 b_setval/2 bagof/3 call/1 call/2 call/3 call/4 callable/1 \
    catch/3 char_code/2 char_type/2 clause/2 compare/3 copy_term/2 delete/3 downcase_atom/2 \
    exclude/3 findall/3 findall/4 flatten/2 foldl/4 forall/2 format/1 format/2 format/3 \
    functor/3 halt/0 ignore/1 include/3 intersection/3 is_set/1 keysort/2 list_to_set/2 \
    maplist/2 maplist/3 maplist/4 max_list/2 max_member/2 min_list/2 min_member/2 msort/2 name/2 \
    nb_getval/2 nb_setval/2 nextto/3 nl/0 number_chars/2 number_codes/2 numlist/3 once/1 \
    partition/4 permutation/2 phrase/2 predsort/3 print/1 random/1 random_between/3 read/1 \
    repeat/0 retract/1 retractall/1 setof/3 sort/2 sort/4 split_string/4 string_chars/2 \
    string_codes/2 string_concat/3 string_length/2 sub_atom/5 sub_string/5 subset/2 subtract/3 \
    sumlist/2 term_to_atom/2 throw/1 union/3 upcase_atom/2 var/1 write/1 writeln/1 writeq/1";

impl Builtin {
    pub fn list_all() -> impl Iterator<Item = (Predicate, Builtin)> {
        BUILTINS
            .into_iter()
            .map(|(name, arity, builtin)| (Predicate::new(name, arity), builtin))
    }

    /// Whether a call that binds `input_columns` has enough inputs.
    pub fn is_callable(self, input_columns: ColumnSet) -> bool {
        match self {
            Builtin::Between => input_columns.contains(0) && input_columns.contains(1),
            Builtin::Plus => input_columns.len() >= 2,
            _ => input_columns.contains(0),
        }
    }
}

/// Whether `name/arity` tests the type of its argument, and so binds no variable.
pub fn is_type_test(name: &str, arity: usize) -> bool {
    arity == 1 && (name == "is_list" || BUILTINS.iter().any(|&(builtin, ..)| builtin == name))
}

pub fn is_unsupported(predicate: &Predicate) -> bool {
    UNSUPPORTED_PREDICATES
        .split_whitespace()
        .filter_map(|indicator| indicator.rsplit_once('/'))
        .any(|(name, arity)| name == predicate.name && arity.parse() == Ok(predicate.arity))
}

pub fn describe_unsupported(predicate: &Predicate) -> Diagnostic {
    let subject = if predicate.name == "!" {
        "a cut".to_string()
    } else {
        predicate.to_string()
    };
    Diagnostic::error(format!("{subject} cannot be evaluated")).with_hint(
        "rules have Datalog semantics: no goal order, no side effects, and only the built-ins in \
         docs/language.md",
    )
}
