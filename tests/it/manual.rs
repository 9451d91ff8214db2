//! The examples of the README, the manual and `--help` run, and the manual's links resolve.

use std::path::PathBuf;

use itertools::Itertools;

use crate::support::*;

fn list_pages() -> Vec<PathBuf> {
    let mut paths = list_directory("docs");
    paths.insert(0, get_project_root().join("README.md"));
    paths
}

struct CodeBlock<'a> {
    language: &'a str,
    code: &'a str,
}

fn list_code_blocks(markdown: &str) -> impl Iterator<Item = CodeBlock<'_>> {
    markdown.split("```").skip(1).step_by(2).map(|block| {
        let (language, code) = block.split_once('\n').unwrap();
        CodeBlock { language, code }
    })
}

fn create_directory_with_kb() -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .run_shell(&format!("cp -r '{}' kb", get_kb_path("")))
        .expect_success();
    directory
}

/// An `sh` block needs only the project's files. A command that needs a server or a build is in a
/// `console` block, which is not run.
#[test]
fn each_code_block_runs_or_parses() {
    let mut shell_block_count = 0;
    for path in list_pages() {
        let directory = create_directory_with_kb();
        let mut last_stdout = String::new();
        for CodeBlock { language, code } in list_code_blocks(&read_project_file(&path)) {
            println!("{}:\n{code}", path.display());
            match language {
                "sh" => {
                    last_stdout = directory
                        .run_shell(&format!("set -eo pipefail; {code}"))
                        .expect_success();
                    shell_block_count += 1;
                }
                "text" | "csv" => assert_contains(&last_stdout, &code.lines().collect_vec()),
                "prolog" if code.contains(":- theory(") || code.contains("::") => {
                    code.parse::<ilp::Theory>().unwrap();
                }
                "prolog" => {
                    parse_task(code);
                }
                "json" => {
                    code.parse::<serde_json::Value>().unwrap();
                }
                "console" | "python" => {}
                _ => panic!("unknown code block language `{language}`"),
            }
        }
    }
    assert!(shell_block_count > 6);
}

#[test]
fn each_command_has_runnable_help_examples_and_is_documented_with_its_flags() {
    let directory = create_directory_with_kb();
    let manual = read_project_file("docs/commands.md");
    let overview = directory.run_line("--help").expect_success();
    let commands = overview
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&command| command != "help");
    for command in [""].into_iter().chain(commands) {
        let help = directory
            .run_shell(&format!("ilp {command} --help"))
            .expect_success();
        let Some((_, examples)) = help.split_once("Examples:\n") else {
            panic!("`ilp {command} --help` has no examples");
        };
        directory
            .run_shell(&format!("set -e; {examples}"))
            .expect_success();
        assert_contains(&manual, &[&format!("`ilp {command}")]);
        let flags = help
            .lines()
            .filter_map(|line| line.trim().strip_prefix("--")?.split([' ', '[']).next());
        for flag in flags {
            let setting = flag.replace('-', "_");
            assert!(
                manual.contains(&format!("--{flag}")) || manual.contains(&format!("`{setting}`")),
                "docs/commands.md does not mention --{flag}"
            );
        }
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    for (command_line, expected) in [
        ("ilp rep", "report"),
        ("ilp learn --meth", "--method"),
        ("ilp learn --method cr", "crossmine"),
    ] {
        let script = format!(
            r#"source <(ilp completions bash)
            COMP_WORDS=({command_line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _ilp ilp "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo -n "${{COMPREPLY[@]}}""#
        );
        assert_eq!(
            TestDirectory::new().run_shell(&script).expect_success(),
            expected
        );
    }
}

fn format_anchor(heading: &str) -> String {
    heading
        .trim_start_matches(['#', ' '])
        .to_lowercase()
        .replace(' ', "-")
        .replace([',', '`'], "")
}

#[test]
fn each_link_resolves_to_a_file_and_a_heading() {
    for path in list_pages() {
        let markdown = read_project_file(&path);
        for link in markdown
            .split("](")
            .skip(1)
            .map(|suffix| suffix.split(')').next().unwrap())
        {
            let (file_name, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target_path = if file_name.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file_name)
            };
            let Ok(target_text) = std::fs::read_to_string(target_path) else {
                panic!("{}: cannot read the target of {link}", path.display());
            };
            let mut headings = target_text.lines().filter(|line| line.starts_with('#'));
            assert!(
                anchor.is_empty() || headings.any(|heading| format_anchor(heading) == anchor),
                "{}: no heading matches {link}",
                path.display()
            );
        }
    }
}
