//! Aleph's file names, mode declarations and settings.

use std::path::{Path, PathBuf};

use super::context::{LoadContext, PrologFile, Section};
use crate::diagnostics::{Diagnostic, SourceSpan};
use crate::input::source::has_extension;
use crate::logic::{Predicate, Term};
use crate::store::MAX_ARITY;
use crate::task::{BiasDialect, Determination, Direction, ModeDeclaration, SlotDeclaration};

/// Common settings that control only Aleph's own search. `depth` is also a setting of `ilp`.
const SEARCH_SETTINGS: [&str; 12] = [
    "best",
    "c",
    "depth",
    "evalfn",
    "explore",
    "interactive",
    "nodes",
    "record",
    "samplesize",
    "search",
    "verbose",
    "verbosity",
];

pub fn is_example_file(path: &Path) -> bool {
    has_extension(path, &["f", "n"])
}

pub fn is_task_file(path: &Path) -> bool {
    has_extension(path, &["b", "f", "n"])
}

/// `path`, which is one of `task.b`, `task.f` and `task.n`, and those of the others that exist.
/// With `has_test_examples`, a `.b` file does not bring its example files.
pub(super) fn list_task_files(path: &Path, has_test_examples: bool) -> Vec<PrologFile> {
    let extensions: &[&str] = if has_test_examples && !is_example_file(path) {
        &["b"]
    } else {
        &["b", "f", "n"]
    };
    extensions
        .iter()
        .filter_map(|extension| find_sibling_file(path, extension))
        .chain([path.into()])
        .map(|path| PrologFile {
            section: get_section(&path),
            path,
        })
        .collect()
}

fn find_sibling_file(path: &Path, extension: &str) -> Option<PathBuf> {
    [extension.to_string(), extension.to_uppercase()]
        .into_iter()
        .map(|extension| path.with_extension(extension))
        .find(|sibling| sibling.is_file())
}

fn get_section(path: &Path) -> Section {
    if is_example_file(path) {
        let positive = has_extension(path, &["f"]);
        Section::Examples { positive }
    } else {
        Section::Background
    }
}

/// A setting in the form that `Settings::set` takes.
#[derive(Debug, PartialEq)]
pub(super) struct TranslatedSetting<'n> {
    pub name: &'n str,
    pub value: String,
}

/// Translates one of Aleph's settings, and passes any other through. `None` if it has no effect.
pub(super) fn translate_setting<'n>(
    name: &'n str,
    value: &str,
    is_aleph_input: bool,
) -> Option<TranslatedSetting<'n>> {
    let mut value = value.to_string();
    let name = match name {
        "clauselength" | "noise" if value == "inf" => return None,
        "clauselength" => {
            // Aleph counts the head as a literal.
            if let Ok(length) = value.parse::<usize>() {
                value = length.saturating_sub(1).to_string();
            }
            "max_body"
        }
        "i" => "max_layers",
        "noise" => "max_negatives",
        "minpos" => "min_positives",
        "minacc" => "min_precision",
        "depth" if !is_aleph_input => name,
        _ if SEARCH_SETTINGS.contains(&name) => return None,
        _ => name,
    };
    Some(TranslatedSetting { name, value })
}

/// Checks the arguments as well as the name, since a background may have facts such as
/// `mode(fan, eco)`.
pub(super) fn is_declaration(term: &Term) -> bool {
    match term.as_callable() {
        Some(("modeh" | "modeb", [_, _])) => true,
        Some(("mode", [_, literal])) => literal.args().iter().any(is_place_marker),
        Some(("determination", [target, _])) => Predicate::from_indicator(target).is_some(),
        _ => false,
    }
}

/// Whether `term` is `+type`, `-type` or `#type`.
fn is_place_marker(term: &Term) -> bool {
    matches!(term.as_callable(), Some(("+" | "-" | "#", [_])))
}

/// Adds a term for which [`is_declaration`] holds.
pub(super) fn add_declaration(
    context: &mut LoadContext,
    declaration: &Term,
    span: SourceSpan,
) -> Result<(), Diagnostic> {
    let Some((keyword, [first, second])) = declaration.as_callable() else {
        unreachable!("a declaration has two arguments");
    };
    let declarations = &mut context.task.declarations;
    if declarations.dialect == BiasDialect::None {
        declarations.dialect = BiasDialect::Aleph;
    }
    if keyword == "determination" {
        let Some((target, body_predicate)) =
            Predicate::from_indicator(first).zip(Predicate::from_indicator(second))
        else {
            let text = "a determination has the form `determination(target/1, body/2)`";
            return Err(Diagnostic::error(text).with_span(span));
        };
        declarations.determinations.push(Determination {
            target,
            body_predicate,
        });
        return Ok(());
    }
    let Some(mode) = parse_mode(first, second) else {
        context.unsupported_spans.push(span);
        return Ok(());
    };
    if keyword != "modeb" {
        declarations.head_modes.push(mode.clone());
    }
    if keyword != "modeh" {
        declarations.body_modes.push(mode);
    }
    Ok(())
}

fn parse_mode(recall: &Term, literal: &Term) -> Option<ModeDeclaration> {
    // The search may negate any mode, so a declared negation adds nothing.
    let atom = match literal.as_callable() {
        Some(("not" | "\\+", [atom])) => atom,
        _ => literal,
    };
    Some(ModeDeclaration {
        predicate: atom
            .predicate()
            .filter(|predicate| predicate.arity <= MAX_ARITY)?,
        slots: atom.args().iter().map(parse_slot).collect::<Option<_>>()?,
        recall: recall.as_usize(),
    })
}

/// `None` for an argument that contains place markers or variables, such as `[-int | -list]`.
fn parse_slot(argument: &Term) -> Option<SlotDeclaration> {
    let (direction, type_name) = match argument.as_callable() {
        Some(("+", [type_name])) => (Direction::In, type_name),
        Some(("-", [type_name])) => (Direction::Out, type_name),
        Some(("#", [type_name])) => (Direction::Constant, type_name),
        _ => {
            let mut subterms = argument.subterms();
            if subterms.any(|term| matches!(term, Term::Var(_)) || is_place_marker(term)) {
                return None;
            }
            return Some(SlotDeclaration {
                type_name: None,
                direction: Direction::Fixed(argument.clone()),
            });
        }
    };
    Some(SlotDeclaration {
        type_name: Some(type_name.to_string().into()),
        direction,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn translates_settings() {
        let expected = TranslatedSetting {
            name: "max_body",
            value: "3".into(),
        };
        assert_eq!(translate_setting("clauselength", "4", true), Some(expected));
        assert_eq!(translate_setting("noise", "inf", true), None);
        assert_eq!(translate_setting("depth", "5", true), None);
        assert!(translate_setting("depth", "5", false).is_some());
    }
}
