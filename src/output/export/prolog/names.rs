//! Renames the predicates that SWI-Prolog reserves.

use std::collections::BTreeSet;

use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Clause, Predicate, Term};
use crate::model::Model;
use crate::output::export::lowering::{add_reserved_prefix, is_symbolic_name};

/// The predicates with the property `iso`, whose clauses SWI-Prolog rejects. It lets a program
/// override its other built-ins.
const ISO_PREDICATES: &str = "\
    abolish/1 acyclic_term/1 arg/3 asserta/1 assertz/1 at_end_of_stream/0 at_end_of_stream/1 \
    atom/1 atom_chars/2 atom_codes/2 atom_concat/3 atom_length/2 atomic/1 bagof/3 call/1 call/2 \
    call/3 call/4 call/5 call/6 call/7 call/8 callable/1 catch/3 char_code/2 char_conversion/2 \
    clause/2 close/1 close/2 compare/3 compound/1 copy_term/2 current_char_conversion/2 \
    current_input/1 current_op/3 current_output/1 current_predicate/1 current_prolog_flag/2 \
    discontiguous/1 dynamic/1 fail/0 false/0 findall/3 float/1 flush_output/0 flush_output/1 \
    functor/3 get_byte/1 get_byte/2 get_char/1 get_char/2 get_code/1 get_code/2 ground/1 halt/0 \
    halt/1 initialization/1 integer/1 is/2 keysort/2 length/2 message_queue_create/2 \
    message_queue_destroy/1 message_queue_property/2 multifile/1 mutex_create/2 mutex_destroy/1 \
    mutex_lock/1 mutex_property/2 mutex_trylock/1 mutex_unlock/1 nl/0 nl/1 nonvar/1 number/1 \
    number_chars/2 number_codes/2 numbervars/3 once/1 op/3 open/3 open/4 peek_byte/1 peek_byte/2 \
    peek_char/1 peek_char/2 peek_code/1 peek_code/2 phrase/2 phrase/3 predicate_property/2 \
    put_byte/1 put_byte/2 put_char/1 put_char/2 put_code/1 put_code/2 read/1 read/2 read_term/2 \
    read_term/3 repeat/0 retract/1 retractall/1 set_input/1 set_output/1 set_prolog_flag/2 \
    set_stream_position/2 setof/3 sort/2 stream_property/2 sub_atom/5 subsumes_term/2 \
    term_variables/2 thread_create/3 thread_detach/1 thread_get_message/1 thread_get_message/2 \
    thread_get_message/3 thread_peek_message/1 thread_peek_message/2 thread_property/2 \
    thread_self/1 thread_send_message/2 thread_signal/2 throw/1 true/0 unify_with_occurs_check/2 \
    var/1 with_mutex/2 write/1 write/2 write_canonical/1 write_canonical/2 write_term/2 \
    write_term/3 writeq/1 writeq/2";

/// The hooks that SWI-Prolog calls in the module `user`.
const HOOK_PREDICATES: &str = "\
    exception/3 expand_answer/2 expand_query/4 file_search_path/2 goal_expansion/2 \
    goal_expansion/4 library_directory/1 message_hook/3 message_property/2 portray/1 \
    prolog_file_type/2 prolog_load_file/2 term_expansion/2 term_expansion/4";

/// The other predicates that the generated clauses and directives call.
const LIBRARY_PREDICATES: &str = "\
    aggregate_all/3 distinct/2 foldl/4 forall/2 max_list/2 min_list/2 style_check/1 table/1";

fn is_listed(predicate: &Predicate, indicators: &str) -> bool {
    let indicator = format!("{}/{}", predicate.name, predicate.arity);
    indicators.split(' ').any(|listed| listed == indicator)
}

fn is_reserved(predicate: &Predicate) -> bool {
    is_symbolic_name(&predicate.name)
        || [ISO_PREDICATES, HOOK_PREDICATES, LIBRARY_PREDICATES]
            .into_iter()
            .any(|indicators| is_listed(predicate, indicators))
}

/// The predicates that get a prefix in one export.
pub struct PrologNames {
    renamed: BTreeSet<Predicate>,
}

impl PrologNames {
    /// For an export that has the theory and the background of `model`.
    pub fn for_whole_program(model: &Model) -> PrologNames {
        PrologNames::from_predicates(model.engine().list_user_predicates().cloned())
    }

    /// For an export that is loaded after the background, whose names it cannot change. Fails if
    /// the theory depends on a background predicate that SWI-Prolog would replace with its own.
    pub fn for_theory(model: &Model) -> Result<PrologNames> {
        let theory = &model.theory;
        let engine = model.engine();
        let defined = theory.clauses.iter().map(Clause::predicate);
        let names = PrologNames::from_predicates(defined.chain(theory.targets.clone()));
        for predicate in engine.find_dependencies(&theory.targets) {
            let is_background = !engine.is_defined(predicate)
                || engine.list_user_predicates().any(|user| user == predicate);
            if is_background
                && is_listed(predicate, ISO_PREDICATES)
                && !names.renamed.contains(predicate)
            {
                let error = Diagnostic::error(format!(
                    "cannot export to Prolog: the theory needs {predicate} from the background, \
                     and SWI-Prolog does not let a program define that built-in"
                ));
                let hint = "rename it in the background and in the theory, or use --to asp";
                return Err(error.with_hint(hint).into());
            }
        }
        Ok(names)
    }

    fn from_predicates(predicates: impl Iterator<Item = Predicate>) -> PrologNames {
        PrologNames {
            renamed: predicates.filter(is_reserved).collect(),
        }
    }

    pub fn rename_predicate(&self, predicate: &Predicate) -> Predicate {
        if self.renamed.contains(predicate) {
            Predicate::new(add_reserved_prefix(&predicate.name), predicate.arity)
        } else {
            predicate.clone()
        }
    }

    /// Renames a head, a fact or a call. Its arguments are data, and keep their names.
    pub fn rename_atom(&self, atom: Term) -> Term {
        match atom.predicate() {
            Some(predicate) if self.renamed.contains(&predicate) => {
                Term::call(add_reserved_prefix(&predicate.name), atom.args().to_vec())
            }
            _ => atom,
        }
    }

    pub fn list_warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.renamed.iter().map(|predicate| {
            Diagnostic::warning(format!(
                "SWI-Prolog reserves {predicate}, so it is exported as {}",
                self.rename_predicate(predicate)
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reservation_depends_on_the_arity() {
        for name in ["length", "term_expansion", "distinct", ":-"] {
            assert!(is_reserved(&Predicate::new(name, 2)), "{name}");
        }
        assert!(!is_reserved(&Predicate::new("length", 3)));
        assert!(!is_reserved(&Predicate::new("open", 2)));
    }
}
