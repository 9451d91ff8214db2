//! Mutation fuzzing of every input format. `ILP_FUZZ=FIRST_SEED,CASE_COUNT` selects the cases.

use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;

use crate::support::*;

/// The tokens that a mutation may insert, separated by whitespace.
const TOKENS: &str = r#"( ) [ ] { } , . .. | ; : :- :: ' '' " \ \+ \x \u % /* */ 0' 0x 1e 1e999 -0.0 - + * # #0 #2 -> = \= < _ X
    not pos( neg( step( modeb(*, count( sum( is op(200,xfy, 0 -1 9223372036854775807 -9223372036854775808 99999999999999999999
    é É 中 İ ß \u200b null true [] {} () NaN 2024-02-30 31/12/69 25:61 1,5 $ $column"#;

const TABLE: &str = "id;day;price;kind;label\n1;02.01.2024;1,5;\"a;b\";yes\n2;13.01.2024 08:30;2;c;no\n\
    3;14.01.2024;3,25 €;c;no\n4;15.01.2024;;\"a;b\";yes\n5;16.01.2024;(7);c;no\n";
const TRACE: &str = r#"{"episode": 1, "facts": [["at", "pear", 2]], "admissible": ["take pear", ["go", 1.5]], "action": "take the pear", "reward": 1}
{"game": "g", "facts": [["open"]], "admissible": ["put pear in box"], "action": ["put", "pear", "box"], "reward": -1, "done": true}
"#;
const BIAS: &str =
    "head_pred(t,1). body_pred((p;q),1). body_pred(r,2). type(t,(a,)). type(r,(a,b)). direction(r,(in,out)).
    max_vars(3). body_pred(P,1) :- c(P). c(1..3). %* no *% :- clause(C), #count{V : var_type(C,V,a)} != 1.";
const FACTS: &str = "p(a). q(b). r(a, 1). r(b, 2.5). pos(t(a)). neg(t(b)).";
const ALEPH: &str = ":- modeh(1, t(+a)). :- modeb(*, r(+a, -n)). :- modeb(1, gteq(+n, #n)). :- determination(t/1, r/2).
    :- set(i, 2). :- op(700, xfx, likes). a likes \"b\". :- if(true). s([X|_], Y) :- r(X, Z), (Z > 1 -> Y is Z // 2 ; Y = 0). :- endif.
    n(X, N) :- p(X), N is count(r(X, _)), \\+ q(X).";

/// A valid input file, and the commands that read it.
struct CorpusEntry {
    file_name: &'static str,
    text: String,
    commands: &'static [&'static str],
}

fn read_without_comments(path: &str) -> String {
    read_project_file(path)
        .lines()
        .filter(|line| !line.starts_with('%'))
        .join("\n")
}

fn build_corpus() -> Vec<CorpusEntry> {
    vec![
        CorpusEntry {
            file_name: "x.pl",
            text: read_without_comments("kb/birds.pl"),
            commands: &["learn x.pl", "schema x.pl"],
        },
        CorpusEntry {
            file_name: "x.pl",
            text: read_without_comments("kb/games/chores.pl"),
            commands: &["learn x.pl"],
        },
        CorpusEntry {
            file_name: "x.pl",
            text: ALEPH.into(),
            commands: &[
                "learn x.pl facts.pl",
                "query x.pl facts.pl --goal s([b],X),n(Y,Z)",
            ],
        },
        CorpusEntry {
            file_name: "bias.pl",
            text: BIAS.into(),
            commands: &["learn bias.pl facts.pl"],
        },
        CorpusEntry {
            file_name: "x.csv",
            text: TABLE.into(),
            commands: &[
                "learn x.csv --target label",
                "schema x.csv",
                "learn x.csv --target label --method rila",
            ],
        },
        CorpusEntry {
            file_name: "x.jsonl",
            text: TRACE.into(),
            commands: &[
                "learn x.jsonl",
                "act policy < x.jsonl",
                "act --learn new < x.jsonl",
            ],
        },
        CorpusEntry {
            file_name: "x",
            text: read_without_comments("tests/formats/1/policy.pl"),
            commands: &[
                "eval x policy.pl",
                "report x policy.pl",
                "export x policy.pl --to prolog",
                "export x policy.pl --to asp",
                "explain x --example insert(pear,fridge)",
            ],
        },
        CorpusEntry {
            file_name: "x",
            text: read_without_comments("tests/formats/2/shop-boost.pl"),
            commands: &[
                "predict x shop",
                "report x shop",
                "explain x shop --example 1001",
                "export x --to sql",
                "export x shop --to asp",
            ],
        },
    ]
}

fn choose_byte_range(bytes: &[u8], rng: &mut Rng) -> Range<usize> {
    let offset = rng.usize(..=bytes.len());
    if rng.bool() {
        // A mutation at word boundaries is more likely to pass the lexer.
        let prefix_length = bytes[..offset]
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        let suffix_length = bytes[offset..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        offset - prefix_length..offset + suffix_length
    } else {
        offset..bytes.len().min(offset + rng.usize(..6))
    }
}

fn mutate_text(text: &str, rng: &mut Rng) -> Vec<u8> {
    let tokens = TOKENS.split_whitespace().collect_vec();
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..=3) {
        let destination = choose_byte_range(&bytes, rng);
        let source = choose_byte_range(&bytes, rng);
        let replacement = match rng.usize(..10) {
            0 => vec![rng.u8(..)],
            1 => b"\n".to_vec(),
            2 => Vec::new(),
            3..6 => bytes[source].to_vec(),
            _ => rng.choice(&tokens).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(destination, replacement);
    }
    bytes
}

#[test]
fn mutated_input_never_causes_a_panic_or_a_hang() {
    let selection = std::env::var("ILP_FUZZ").unwrap_or("0,600".into());
    let (first_seed, case_count) = selection
        .split(',')
        .map(|number| number.parse::<u64>().unwrap())
        .collect_tuple()
        .unwrap();
    let directory = TestDirectory::with_files(&[
        ("facts.pl", FACTS),
        ("policy.pl", &read_kb("policy.pl")),
        ("policy", &read_project_file("tests/formats/1/policy.pl")),
    ]);
    directory
        .run_shell(&format!("cp -r '{}' .", get_kb_path("shop")))
        .expect_success();
    let corpus = build_corpus();
    let mut success_count = 0;
    for seed in first_seed..first_seed + case_count {
        let mut rng = Rng::with_seed(seed);
        let entry = rng.choice(&corpus).unwrap();
        let bytes = mutate_text(&entry.text, &mut rng);
        let command = rng.choice(entry.commands).unwrap();
        directory.write(entry.file_name, &bytes);
        let quoted_args = command
            .split(' ')
            .map(|word| {
                if word == "<" {
                    word.into()
                } else {
                    format!("'{word}'")
                }
            })
            .join(" ");
        let output = directory.run_shell(&format!(
            "rm -f new; timeout 60 ilp {quoted_args} --threads 1 --max-facts 100000 > /dev/null"
        ));
        let is_reported_error = output.exit_code == 1 && output.stderr.contains("error");
        assert!(
            output.exit_code == 0 || is_reported_error,
            "seed {seed}: `{command}` exited with {}\n{}\n{}",
            output.exit_code,
            output.stderr,
            String::from_utf8_lossy(&bytes)
        );
        success_count += u64::from(output.exit_code == 0);
    }
    // Enough mutated files must parse for the fuzzing to reach the code after the readers.
    assert!(
        success_count > case_count / 10,
        "{success_count} of {case_count} cases succeeded"
    );
}
