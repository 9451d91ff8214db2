//! Renders a constant or a predicate call in English.
//!
//! The grammar is guessed from the predicate's name. If the name does not indicate the roles of the
//! arguments, the phrase is neutral about them.

use maud::{Html, html};

use super::text::{join_fragments, render_name, strip_sense_number};
use crate::logic::Term;
use crate::syntax::GoalDisplay;

/// A predicate whose first word is one of these is a verb phrase: "X has rocket".
const VERBS: [&str; 7] = ["is", "was", "has", "had", "can", "does", "contains"];
/// A predicate whose last word is one of these takes an object: "X is part of Y".
const PREPOSITIONS: [&str; 12] = [
    "of", "in", "on", "at", "to", "by", "with", "from", "for", "than", "above", "below",
];

/// Renders the name of a predicate, table or column as words.
pub fn render_identifier(identifier: &str) -> Html {
    html! { i { (render_name(identifier.replace('_', " ").trim())) } }
}

pub fn render_code(term: &Term) -> Html {
    html! { code { (render_name(&GoalDisplay(term).to_string())) } }
}

pub fn render_term(term: &Term) -> Html {
    match (term, term.as_category()) {
        (Term::Var(name), _) if name == "_" => html! { "anything" },
        (Term::Var(name), _) => html! { var { (render_name(name)) } },
        (_, Some(text)) => html! { span.value { (render_name(&text)) } },
        _ => render_code(term),
    }
}

/// The neutral phrase that suits any predicate: "p links X to Y" or "p holds for X".
pub fn render_neutral_call(
    goal: &Term,
    is_positive: bool,
    render_argument: impl Fn(&Term) -> Html,
) -> Html {
    let Some((predicate, arguments)) = goal.as_callable() else {
        return render_code(goal);
    };
    html! {
        (render_identifier(predicate))
        @if let [first, second] = arguments {
            (if is_positive { " links " } else { " does not link " })
            (render_argument(first)) " to " (render_argument(second))
        } @else {
            (if is_positive { " holds" } else { " does not hold" })
            @if !arguments.is_empty() {
                " for " (join_fragments(arguments.iter().map(&render_argument), " and "))
            }
        }
    }
}

/// Renders `goal`, or its negation unless `is_positive`, in the phrase that its predicate's name
/// suggests.
pub fn render_call(
    goal: &Term,
    is_positive: bool,
    render_argument: impl Fn(&Term) -> Html,
) -> Html {
    let (predicate, arguments) = goal.as_callable().unwrap_or_default();
    let copula = if is_positive { " is " } else { " is not " };
    match (predicate, arguments) {
        ("is_a", [entity, Term::Atom(class)]) => html! {
            (render_argument(entity)) (copula) "a kind of "
            (render_identifier(strip_sense_number(class)))
        },
        ("head_noun", [entity, noun]) => html! {
            "the head noun of " (render_argument(entity)) (copula) (render_argument(noun))
        },
        ("modifier", [entity, word]) => html! {
            (render_argument(entity)) (copula) "described as " (render_argument(word))
        },
        ("missing", [column]) => html! { (render_argument(column)) (copula) "missing" },
        _ => render_user_call(goal, is_positive, |argument| {
            // In a negated call, an anonymous variable keeps its usual rendering, "anything".
            if is_positive && is_anonymous(argument) {
                html! { "something" }
            } else {
                render_argument(argument)
            }
        }),
    }
}

fn render_user_call(
    goal: &Term,
    is_positive: bool,
    render_argument: impl Fn(&Term) -> Html,
) -> Html {
    let (predicate, arguments) = goal.as_callable().unwrap_or_default();
    let (subject, object) = match arguments {
        [subject] if !is_anonymous(subject) => (subject, None),
        [subject, object] if !is_anonymous(subject) => (subject, Some(object)),
        _ => return render_neutral_call(goal, is_positive, render_argument),
    };
    let Some(connective) = select_connective(predicate, subject, object) else {
        return render_neutral_call(goal, is_positive, render_argument);
    };
    let (prefix, infix) = match (connective, is_positive) {
        (Connective::Omitted, true) => ("", " "),
        (Connective::Omitted, false) => ("it is false that ", " "),
        (Connective::Is, true) => ("", " is "),
        (Connective::Is, false) => ("", " is not "),
        (Connective::Has, true) => ("", " has "),
        (Connective::Has, false) => ("", " does not have "),
    };
    html! {
        (prefix) (render_argument(subject)) (infix) (render_identifier(predicate))
        @if let Some(object) = object { " " (render_argument(object)) }
    }
}

/// The word between the subject and the predicate's name.
#[derive(Debug, PartialEq, Eq)]
enum Connective {
    /// The name begins with a verb.
    Omitted,
    /// The name is an adjective, a noun or a prepositional phrase.
    Is,
    /// The name is an attribute, and the object is its value.
    Has,
}

/// Returns `None` if the name does not determine the grammar.
fn select_connective(predicate: &str, subject: &Term, object: Option<&Term>) -> Option<Connective> {
    let first_word = predicate.split('_').next().unwrap_or_default();
    let last_word = predicate.rsplit('_').next().unwrap_or_default();
    if VERBS.contains(&first_word) {
        return Some(Connective::Omitted);
    }
    // A word such as `flies` or `likes` may be a verb, which cannot follow "is".
    if first_word.ends_with('s') && !first_word.ends_with("ss") && !first_word.ends_with("us") {
        return None;
    }
    match object {
        None => Some(Connective::Is),
        Some(_) if PREPOSITIONS.contains(&last_word) => Some(Connective::Is),
        Some(Term::Number(_)) if matches!(subject, Term::Var(_)) => Some(Connective::Has),
        Some(Term::Var(name)) if name.eq_ignore_ascii_case(predicate) => Some(Connective::Has),
        Some(_) => None,
    }
}

fn is_anonymous(term: &Term) -> bool {
    matches!(term, Term::Var(name) if name == "_")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::read_term;

    #[test]
    fn connective_follows_the_predicate_name() {
        for (text, expected) in [
            ("has_rocket(X)", Some(Connective::Omitted)),
            ("bird(X)", Some(Connective::Is)),
            ("famous(X)", Some(Connective::Is)),
            ("part_of(X, Y)", Some(Connective::Is)),
            ("weight(X, 3)", Some(Connective::Has)),
            ("weight(X, Weight)", Some(Connective::Has)),
            ("flies(X)", None),
            ("parent(X, Y)", None),
        ] {
            let goal = read_term("test", text).unwrap();
            let (predicate, arguments) = goal.as_callable().unwrap();
            assert_eq!(
                select_connective(predicate, &arguments[0], arguments.get(1)),
                expected,
                "{text}"
            );
        }
    }
}
