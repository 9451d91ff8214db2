//! The module structure of `src/`: the order of the layers, import cycles, and which layer may print.
//!
//! The checks scan the source text for `crate::` and `super::` paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use petgraph::graph::DiGraph;

use crate::support::*;

/// The segments of a path, relative to the crate root.
type ItemPath = Vec<String>;

fn list_source_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return list_directory(path)
            .iter()
            .flat_map(|child| list_source_files(child))
            .collect();
    }
    // The file of the module `path`, unless `path` is already a file name.
    vec![path.with_extension(path.extension().unwrap_or("rs".as_ref()))]
}

/// `lib.rs` declares the layers from the lowest to the highest.
fn list_layers() -> Vec<String> {
    let layers = read_project_file("src/lib.rs")
        .lines()
        .filter_map(|line| {
            line.trim_start_matches("pub ")
                .strip_prefix("mod ")?
                .strip_suffix(';')
        })
        .map(String::from)
        .collect_vec();
    assert!(layers.len() > 8);
    layers
}

fn list_layer_files(layer: &str) -> Vec<PathBuf> {
    list_source_files(&get_project_root().join("src").join(layer))
}

#[test]
fn layer_imports_only_lower_layers() {
    let layers = list_layers();
    for (index, layer) in layers.iter().enumerate() {
        for path in list_layer_files(layer) {
            let text = remove_comments(&read_project_file(&path));
            for higher_layer in &layers[index + 1..] {
                let import = format!("crate::{higher_layer}");
                assert!(
                    !text.contains(&import),
                    "{} imports {import}",
                    path.display()
                );
            }
            if ["cli", "python"].contains(&layer.as_str()) {
                continue;
            }
            // `crate::{..}` or a re-export of the crate root could conceal a higher layer.
            for suffix in text.split("crate::").skip(1) {
                assert!(
                    layers.iter().any(|name| suffix.starts_with(name)),
                    "{}: crate::{suffix:.20} does not start with the name of a layer",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn only_the_cli_layer_prints_or_exits() {
    for layer in list_layers().iter().filter(|layer| *layer != "cli") {
        for path in list_layer_files(layer) {
            let text = read_project_file(&path);
            for call in ["println!", "stdout()", "stderr()", "process::exit"] {
                assert!(!text.contains(call), "{} calls {call}", path.display());
            }
        }
    }
}

/// Removes the trailing unit test module, which may import any sibling.
fn remove_unit_tests(source: &str) -> &str {
    source.split("#[cfg(test)]\nmod tests {").next().unwrap()
}

/// A link in a doc comment is not an import.
fn remove_comments(source: &str) -> String {
    source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .join("\n")
}

/// Parses the path or use tree at the start of `text`. `a::{b, c::d}` yields `a::b` and `a::c::d`.
fn parse_use_tree(text: &mut &str) -> Vec<ItemPath> {
    *text = text.trim_start();
    if let Some(suffix) = text.strip_prefix('{') {
        *text = suffix;
        let mut paths = Vec::new();
        loop {
            paths.extend(parse_use_tree(text));
            // The search skips `as alias` and `*`.
            let (delimiter, suffix) = text[text.find([',', '}']).unwrap()..].split_at(1);
            *text = suffix;
            if delimiter == "}" {
                return paths;
            }
        }
    }
    let suffix = text.trim_start_matches(is_identifier_character);
    let segment = &text[..text.len() - suffix.len()];
    *text = suffix;
    if segment.is_empty() {
        return Vec::new();
    }
    let mut paths = Vec::new();
    if let Some(suffix) = text.strip_prefix("::") {
        *text = suffix;
        paths = parse_use_tree(text);
    }
    if paths.is_empty() {
        paths.push(Vec::new());
    }
    for path in &mut paths {
        path.insert(0, segment.into());
    }
    paths
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Lists the paths of `code` that start with one of `roots`, relative to the crate root.
fn list_paths(code: &str, module: &[String], roots: &[&str]) -> Vec<ItemPath> {
    let mut paths = Vec::new();
    for root in roots {
        for (offset, _) in code.match_indices(&format!("{root}::")) {
            if code[..offset]
                .ends_with(|character| character == ':' || is_identifier_character(character))
            {
                continue;
            }
            for relative_path in parse_use_tree(&mut &code[offset..]) {
                let mut path = module.to_vec();
                for segment in relative_path {
                    match segment.as_str() {
                        "crate" => path.clear(),
                        "super" => drop(path.pop()),
                        "self" => {}
                        _ => path.push(segment),
                    }
                }
                paths.push(path);
            }
        }
    }
    paths
}

/// Maps `parent::Name` to `parent::child::Name`, for each such item that `parent` imports.
fn find_reexports(modules: &BTreeMap<ItemPath, String>) -> BTreeMap<ItemPath, ItemPath> {
    let mut reexports = BTreeMap::new();
    for (name, parent) in modules.keys().filter_map(|module| module.split_last()) {
        let Some(parent_code) = modules.get(parent) else {
            continue;
        };
        let imports = parent_code
            .split("use ")
            .skip(1)
            .filter_map(|suffix| suffix.split(';').next());
        for import in imports {
            for path in list_paths(import.trim_start_matches("self::"), parent, &[name]) {
                reexports.insert([parent, &path[path.len() - 1..]].concat(), path);
            }
        }
    }
    reexports
}

/// Returns each set of sibling modules that import one another, directly or through descendants.
/// `modules` maps the path of a module to its code.
fn find_import_cycles(modules: &BTreeMap<ItemPath, String>) -> BTreeSet<String> {
    let reexports = find_reexports(modules);
    let mut graph = DiGraph::new();
    let nodes: BTreeMap<&[String], _> = modules
        .keys()
        .map(|module| (&module[..], graph.add_node(module.join("::"))))
        .collect();
    for (module, code) in modules {
        for path in list_paths(code, module, &["crate", "super"]) {
            let target = (1..=path.len())
                .find_map(|length| reexports.get(&path[..length]))
                .unwrap_or(&path);
            // The import is an edge between the two children of the lowest common ancestor.
            if let Some(depth) = module
                .iter()
                .zip(target)
                .position(|(left, right)| left != right)
                && let Some(&sibling) = nodes.get(&target[..=depth])
            {
                graph.update_edge(nodes[&module[..=depth]], sibling, ());
            }
        }
    }
    petgraph::algo::kosaraju_scc(&graph)
        .into_iter()
        .filter(|component| component.len() > 1)
        .map(|component| {
            component
                .iter()
                .map(|&node| &graph[node])
                .sorted()
                .join(", ")
        })
        .collect()
}

/// `relative_path` is relative to `src/`.
fn get_module_path(relative_path: &Path) -> ItemPath {
    let path = relative_path.with_extension("");
    let segments = path
        .iter()
        .map(|segment| segment.to_str().unwrap().to_string());
    segments
        .filter(|segment| !["mod", "lib"].contains(&segment.as_str()))
        .collect()
}

#[test]
fn sibling_modules_have_no_import_cycle() {
    let source_root = get_project_root().join("src");
    let mut modules = BTreeMap::new();
    for path in list_source_files(&source_root) {
        if path.extension().is_some_and(|extension| extension == "rs") {
            let module = get_module_path(path.strip_prefix(&source_root).unwrap());
            modules.insert(
                module,
                remove_comments(remove_unit_tests(&read_project_file(path))),
            );
        }
    }
    let cycles = find_import_cycles(&modules);
    assert!(cycles.is_empty(), "import cycles: {cycles:#?}");
}

#[test]
fn cycle_detection_follows_use_trees_reexports_and_descendants() {
    let mut modules = BTreeMap::new();
    for (path, code) in [
        ("a/mod.rs", "pub use b::{First, Second};"),
        (
            "a/b.rs",
            "use super::{c::{self, Third}, d::Fourth as Alias};",
        ),
        ("a/c/mod.rs", ""),
        (
            "a/c/inner.rs",
            "fn f() -> crate::a::Second { super::super::d::g::<u8>() }",
        ),
        ("a/d.rs", "use other::b::First;"),
    ] {
        modules.insert(get_module_path(Path::new(path)), code.to_string());
    }
    assert_eq!(
        find_import_cycles(&modules),
        BTreeSet::from(["a::b, a::c".to_string()])
    );
    modules.remove(&get_module_path(Path::new("a/c/inner.rs")));
    assert_eq!(find_import_cycles(&modules), BTreeSet::new());
}
