//! `peer QUERY FILE` reads the facts of a generated program, and prints the query's solution count.

use ascent::ascent_run;
use rustc_hash::FxHashMap;

type Relation = Vec<(u32, u32)>;

fn main() {
    let [_, query, path] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: peer QUERY FILE")
    };
    let text = std::fs::read_to_string(path).expect("FILE should be readable");
    let mut relations = parse_facts(&text);
    let solutions = match query.as_str() {
        "closure" => {
            let edges = relations.remove("edge").unwrap_or_default();
            ascent_run! {
                relation edge(u32, u32) = edges;
                relation answer(u32, u32);
                answer(x, y) <-- edge(x, y);
                answer(x, z) <-- answer(x, y), edge(y, z);
            }
            .answer
        }
        "same_generation" => {
            let parents = relations.remove("parent").unwrap_or_default();
            ascent_run! {
                relation parent(u32, u32) = parents;
                relation answer(u32, u32);
                answer(x, y) <-- parent(x, p), parent(y, p);
                answer(x, y) <-- answer(p, q), parent(x, p), parent(y, q);
            }
            .answer
        }
        "negation" => {
            let like_facts = relations.remove("likes").unwrap_or_default();
            let ownership_facts = relations.remove("owns").unwrap_or_default();
            ascent_run! {
                relation likes(u32, u32) = like_facts;
                relation owns(u32, u32) = ownership_facts;
                relation owner(u32);
                relation answer(u32, u32);
                owner(x) <-- owns(x, _);
                answer(x, y) <-- likes(x, y), !owner(y);
            }
            .answer
        }
        _ => panic!("unknown QUERY {query}: expected closure, same_generation or negation"),
    };
    println!("{}", solutions.len());
}

/// Parses one binary fact per line, interning its constants. Lines with `:` are rules, and are
/// skipped.
fn parse_facts(text: &str) -> FxHashMap<&str, Relation> {
    let mut constant_ids = FxHashMap::default();
    let mut relations = FxHashMap::<&str, Relation>::default();
    for line in text.lines().filter(|line| !line.contains(':')) {
        let (predicate, arguments) = line
            .trim_end_matches(").")
            .split_once('(')
            .expect("expected a fact");
        let (first, second) = arguments.split_once(", ").expect("expected two arguments");
        let tuple = (
            intern_constant(&mut constant_ids, first),
            intern_constant(&mut constant_ids, second),
        );
        relations.entry(predicate).or_default().push(tuple);
    }
    relations
}

fn intern_constant<'a>(ids: &mut FxHashMap<&'a str, u32>, constant: &'a str) -> u32 {
    let next_id = ids.len() as u32;
    *ids.entry(constant).or_insert(next_id)
}
