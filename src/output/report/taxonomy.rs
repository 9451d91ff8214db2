//! Renders the part of the taxonomy from its roots down to the classes that the rules test.

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Html, html};

use super::context::ReportContext;
use super::text::{join_fragments, render_name, strip_sense_number};
use crate::diagnostics::Result;
use crate::lexicon::{IS_A, Lexicon, Synset};
use crate::logic::{Term, Theory};
use crate::model::resolve_taxonomy;
use crate::store::Name;
use crate::task::Task;

/// The maximum number of the input's names that are shown as members of one class.
const MAX_MEMBERS: usize = 5;
/// The maximum number of the input's names that are looked up to find those members.
const MAX_LOOKUPS: usize = 3000;
/// A chain of classes without branches is collapsed to one line, which shows this many classes.
const MAX_CHAIN_LENGTH: usize = 3;
/// The maximum number of hypernyms above a tested class.
const MAX_DEPTH: usize = 40;

/// An `is_a(Subject, Class)` goal of the theory.
struct ClassTest<'t> {
    clause_index: usize,
    subject: &'t Term,
    class: Name,
}

#[derive(Default)]
struct ClassNode {
    name: Name,
    children: Vec<Synset>,
    /// The clauses that test this class.
    clause_indexes: Vec<usize>,
    members: Vec<Name>,
}

#[derive(Default)]
struct ClassTree {
    nodes: IndexMap<Synset, ClassNode>,
    roots: Vec<Synset>,
}

impl ClassTree {
    /// Inserts `synset` and its ancestors. Of several hypernyms, the parent is the first that does
    /// not create a cycle.
    fn insert_class(&mut self, synset: Synset, lexicon: &Lexicon) -> Result<()> {
        let mut new_synsets = Vec::new();
        let mut parent = Some(synset);
        while let Some(current) = parent
            && !self.nodes.contains_key(&current)
        {
            new_synsets.push(current);
            parent = if new_synsets.len() < MAX_DEPTH {
                lexicon
                    .get_hypernyms(current)?
                    .iter()
                    .copied()
                    .find(|hypernym| !new_synsets.contains(hypernym))
            } else {
                None
            };
        }
        for current in new_synsets.into_iter().rev() {
            match parent {
                Some(parent) => self.nodes[&parent].children.push(current),
                None => self.roots.push(current),
            }
            let name = lexicon.get_class_name(current)?;
            self.nodes.insert(
                current,
                ClassNode {
                    name,
                    ..ClassNode::default()
                },
            );
            parent = Some(current);
        }
        Ok(())
    }

    /// Adds `name` to the members of each of its classes in the tree, up to `MAX_MEMBERS`.
    fn insert_member(&mut self, name: &Name, lexicon: &Lexicon) -> Result<()> {
        let senses = lexicon.parse_noun_phrase(name)?.senses;
        for synset in lexicon.find_ancestors(&senses)?.keys() {
            if let Some(node) = self.nodes.get_mut(synset)
                && node.members.len() < MAX_MEMBERS
            {
                node.members.push(name.clone());
            }
        }
        Ok(())
    }
}

/// Returns `None` if the theory tests no class of a taxonomy.
pub fn render_taxonomy(context: &ReportContext) -> Result<Option<Html>> {
    let theory = context.theory;
    let tests = collect_class_tests(theory);
    // In a theory over facts that declares no taxonomy, `is_a/2` is an ordinary predicate.
    if tests.is_empty() || (theory.taxonomy.is_none() && context.task.tables.is_none()) {
        return Ok(None);
    }
    let lexicon = Lexicon::open(&resolve_taxonomy(
        theory.taxonomy.as_ref(),
        &context.task.settings,
    ))?;
    let mut tree = ClassTree::default();
    for test in &tests {
        if let Some(synset) = lexicon.find_synset(&test.class)? {
            tree.insert_class(synset, &lexicon)?;
            tree.nodes[&synset].clause_indexes.push(test.clause_index);
        }
    }
    for name in iter_candidate_members(context.task, &tests)
        .unique()
        .take(MAX_LOOKUPS)
    {
        tree.insert_member(name, &lexicon)?;
    }
    Ok(Some(html! {
        p.muted {
            "A rule about a class applies to all of its hyponyms, including unseen ones. Each class \
            is followed by some of its members in the input."
        }
        div.tree { (render_subtrees(context, &tree, &tree.roots)) }
    }))
}

fn collect_class_tests(theory: &Theory) -> Vec<ClassTest<'_>> {
    let mut tests = Vec::new();
    for (clause_index, clause) in theory.clauses.iter().enumerate() {
        for term in clause.terms().flat_map(Term::subterms) {
            if term.predicate() == Some(IS_A)
                && let [subject, class] = term.args()
                && let Some(class) = class.as_category()
            {
                tests.push(ClassTest {
                    clause_index,
                    subject,
                    class,
                });
            }
        }
    }
    tests
}

/// The names that `tests` can apply to: the values of the tested columns, and the first arguments
/// of the examples and actions.
fn iter_candidate_members<'t>(
    task: &'t Task,
    tests: &'t [ClassTest],
) -> impl Iterator<Item = &'t Name> {
    let tested_columns = tests.iter().filter_map(|test| {
        let tables = task.tables.as_ref()?;
        let column_id = tables.find_column(&test.subject.as_column_name()?).ok()?;
        Some(&tables.database[column_id])
    });
    let cell_names = tested_columns
        .flat_map(|column| &column.values)
        .filter_map(|cell| cell.as_text());
    let example_names = task
        .examples
        .iter()
        .filter_map(|example| task.background.values.as_name(*example.args.first()?));
    let action_names =
        task.episodes
            .iter()
            .flatten()
            .filter_map(|step| match step.action.args().first()? {
                Term::Atom(name) => Some(name),
                _ => None,
            });
    cell_names.chain(example_names).chain(action_names)
}

fn render_subtrees(context: &ReportContext, tree: &ClassTree, roots: &[Synset]) -> Html {
    let nodes = roots
        .iter()
        .map(|synset| &tree.nodes[synset])
        .sorted_by_key(|node| &node.name);
    html! { ul { @for node in nodes { (render_subtree(context, tree, node)) } } }
}

fn render_subtree(context: &ReportContext, tree: &ClassTree, root: &ClassNode) -> Html {
    let mut collapsed_ancestors = Vec::new();
    let mut node = root;
    while node.clause_indexes.is_empty()
        && let [only_child] = &node.children[..]
    {
        collapsed_ancestors.push(node);
        node = &tree.nodes[only_child];
    }
    html! {
        li {
            span.muted {
                @if collapsed_ancestors.len() >= MAX_CHAIN_LENGTH { "… › " }
                @for ancestor in collapsed_ancestors.iter().tail(MAX_CHAIN_LENGTH - 1) {
                    (render_lemma(ancestor)) " › "
                }
            }
            @if node.clause_indexes.is_empty() {
                (render_lemma(node))
            } @else {
                b.tested title=(node.name) { (render_lemma(node)) } " "
                (context.render_rule_links(&node.clause_indexes))
                span.muted { (join_fragments(node.members.iter().map(|name| render_name(name)), ", ")) }
            }
            @if !node.children.is_empty() { (render_subtrees(context, tree, &node.children)) }
        }
    }
}

fn render_lemma(node: &ClassNode) -> Html {
    render_name(&strip_sense_number(&node.name).replace('_', " "))
}
