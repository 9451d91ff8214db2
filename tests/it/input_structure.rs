//! No record, file or field is dropped on a guess, and links are inferred only on evidence.

use itertools::Itertools;

use crate::support::*;

fn run_schema(csv: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("t.csv", csv)]).run_line("schema t.csv")
}

#[track_caller]
fn assert_row_count(csv: &str, expected: usize) {
    assert_contains(
        &run_schema(csv).expect_success(),
        &[&format!(": {expected} rows")],
    );
}

#[test]
fn line_is_a_total_only_if_its_numbers_add_up() {
    let records = "site,units,cost\nnorth,4,1.5\nsouth,9,2.25\nwest,7,3\n";
    assert_row_count(&format!("{records}Total,20,6.75\n"), 3);
    assert_row_count(
        &format!("{records}Subtotal,20,\neast,5,1\nSubtotal,5,\nGrand total,25,7.75\n"),
        4,
    );
    assert_row_count("site;cost\nnorth;1.200,5\nsouth;2,25\nSumme;1.202,75\n", 2);
    assert_row_count(
        &format!("{records}Total recall,,\nSum 41,3,\neast,5,1\n"),
        6,
    );
    // The first `Total war` is the sum of the records above it by chance.
    assert_row_count(
        &format!("{records}Total war,20,\neast,5,1\nTotal war,8,\n"),
        6,
    );

    let output = run_schema(&format!("{records}Total,21,6.75\n"));
    assert_contains(&output.stderr, &["line 5", "not the columns' sums"]);
    assert_contains(&output.expect_success(), &["4 rows"]);
}

#[test]
fn records_that_resemble_units_a_header_or_a_footer_are_kept() {
    assert_row_count("low,high\nunknown,unknown\n1,2\n3,4\n5,6\n", 4);
    assert_row_count("0,1\n1,1\n0,1\n1,0\n0,1\n", 4);
    assert_row_count("word\nnoun\nword\n\"\"\nverb\n", 4);
    assert_row_count(
        "title,year,seen\nUp,2009,y\nHeat,1995,n\nThe Night of the Hunter,,\n",
        3,
    );
}

#[test]
fn row_of_delimiters_is_skipped_with_a_note() {
    let output = run_schema("a,b\n1,2\n,\n\n3,4\n");
    assert_contains(&output.stderr, &["line 3 is skipped as an empty row"]);
}

#[test]
fn header_may_lack_names() {
    let records = "a,1,2.5,up\na,2,3.5,down\nb,1,4.5,up\nb,2,5.5,up\nc,1,6.5,down\n";
    for header in [",,size,trend", "group,,,trend", ",,,trend"] {
        let output = run_schema(&format!("{header}\n{records}"));
        assert!(!output.stderr.contains("skipped"), "{}", output.stderr);
        assert_contains(&output.expect_success(), &["5 rows", "trend"]);
    }
    // R's row names, and a delimiter at the end of each record.
    for csv in [
        "size\ttrend\nr1\t2\tup\nr2\t3\tup\nr3\t4\tdown\nr4\t5\tup\n",
        "size,trend\n2,up,\n3,up,\n4,down,\n5,up,\n",
    ] {
        let schema = run_schema(csv).expect_success();
        assert_contains(&schema, &["4 rows"]);
        assert_contains(
            schema.lines().find(|line| line.contains("size")).unwrap(),
            &["2 to 5"],
        );
    }
    assert_row_count(",,city\nfr,south,Nice\nde,north,Kiel\n", 2);
    let output = run_schema(&format!("Survey,,,\ngroup,wave,size,trend\n{records}"));
    assert_contains(&output.stderr, &["line 1 is skipped as a title"]);
}

#[test]
fn unescaped_quote_is_an_error_with_its_line() {
    let records = "n,part,y\n1,bolt,a\n2,nut,b\n3,pin,a\n";
    for (tail, expected) in [
        (
            "4,\"hex,a\n5,cap,b\n6,\"wing,a\n",
            "closing quote on line 7",
        ),
        (
            "4,\"hex,a\n5,cap,b\n6,rod 2\",a\n",
            "merge 3 complete records",
        ),
        ("4,\"hex\" nut,a\n", "closing quote on line 5"),
        ("4,cap,\"b", "never closed"),
    ] {
        let stderr = run_schema(&format!("{records}{tail}")).expect_failure();
        assert_contains(&stderr, &["t.csv, line 5:", expected]);
    }
    let texts = "x,y,z\na,\"b,c\nd,e,f\ng,h,i\nj,k,l\nm,n\",o\np,q,r\n";
    assert_contains(&run_schema(texts).expect_failure(), &["line 2", "merge 5"]);
    let output = run_schema(&format!(
        "{records}4,rod 2\",a\n5,\"cap,\n\"\"red\"\"\nwide\",b\n"
    ));
    assert_eq!(output.stderr, "");
    assert_contains(&output.expect_success(), &["5 rows"]);
}

fn list_links(schema: &str) -> Vec<String> {
    let lines = schema.lines().filter(|line| line.contains(" -> "));
    lines
        .map(|line| line.split_whitespace().take(3).join(" "))
        .collect()
}

/// Runs `schema` on 60 rooms and 120 visits. `format_key` maps an index to a room's key.
fn run_room_schema(
    room_key: &str,
    visit_column: &str,
    format_key: fn(usize) -> String,
) -> ProcessOutput {
    let rooms = (1..=60).map(|index| format!("{},{}", format_key(index), index % 2));
    let visits = (1..=120).map(|index| format!("v{index},{}", format_key(1 + index % 58)));
    TestDirectory::with_files(&[
        (
            "db/rooms.csv",
            &format_csv(&format!("{room_key},wing"), rooms),
        ),
        (
            "db/visits.csv",
            &format_csv(&format!("visit_id,{visit_column}"), visits),
        ),
    ])
    .run_line("schema db")
}

#[test]
fn values_alone_do_not_link_a_column_to_a_counter() {
    let counters: [fn(usize) -> String; 4] = [
        |index| index.to_string(),
        |index| (7000 + index).to_string(),
        |index| (10 * index).to_string(),
        |index| format!("{index:04}"),
    ];
    for format_key in counters {
        for column in ["nurse_id", "minutes"] {
            let schema = run_room_schema("id", column, format_key).expect_success();
            assert!(list_links(&schema).is_empty(), "{schema}");
        }
        let schema = run_room_schema("id", "room", format_key).expect_success();
        assert_eq!(list_links(&schema), ["visits.room -> rooms.id"]);
    }
    let schema = run_room_schema("id", "num_rooms", counters[0]).expect_success();
    assert!(list_links(&schema).is_empty(), "{schema}");
    let output = run_room_schema("id", "nurse_id", counters[0]);
    assert_contains(&output.stderr, &["--link 'visits.nurse_id=rooms.id'"]);
    let output = run_room_schema("id", "location", |index| (index * index * 7).to_string());
    assert_eq!(
        list_links(&output.expect_success()),
        ["visits.location -> rooms.id"]
    );
}

#[test]
fn unnamed_row_numbers_are_not_linked() {
    let csv = format_csv(
        ",size",
        (0..30).map(|index| format!("{index},{}", index % 4)),
    );
    let directory = TestDirectory::with_files(&[("db/a.csv", &csv), ("db/b.csv", &csv)]);
    assert!(list_links(&directory.run_line("schema db").expect_success()).is_empty());
}

#[test]
fn tables_without_a_parent_are_linked_on_their_shared_key() {
    let exams = (1..=160).map(|id| format!("{id},{},{}", id % 80, id % 80 % 3 == 0));
    let doses =
        (1..=160).map(|id| format!("{id},{},{}", id % 80, ["high", "low", "low"][id % 80 % 3]));
    let directory = TestDirectory::with_files(&[
        ("db/exams.csv", &format_csv("id,patient_id,ill", exams)),
        ("db/doses.csv", &format_csv("id,patient_id,level", doses)),
    ]);
    let schema = directory
        .run_line("schema db --target ill")
        .expect_success();
    assert_eq!(
        list_links(&schema),
        ["doses.patient_id -> exams.patient_id"]
    );
    let rules = directory.run_line("learn db --target ill").parse_rules();
    assert_contains(&rules.concat(), &["doses.level"]);
    let output = directory.run_line("schema db --target ill --link doses.patient_id=none");
    assert_contains(&output.stderr, &["no link leads"]);
}

#[test]
fn link_with_many_unmatched_values_is_reported() {
    for (first_id, expected) in [
        (2, ""),
        (
            21,
            "20 of the 40 values of trips.bus_id have no match in buses.id",
        ),
        (
            38,
            "trips.bus_id is not linked to buses.id: few of its values",
        ),
    ] {
        let buses = (1..=40).map(|id| format!("{id},{}", id % 3));
        let trips = (0..80).map(|id| format!("{id},{}", first_id + id % 40));
        let directory = TestDirectory::with_files(&[
            ("db/buses.csv", &format_csv("id,doors", buses)),
            ("db/trips.csv", &format_csv("id,bus_id", trips)),
        ]);
        let stderr = directory.run_line("schema db").stderr;
        assert_contains(&stderr, &[expected]);
        assert_eq!(stderr.is_empty(), expected.is_empty(), "{stderr}");
    }
}

/// Comparing all pairs of tables would give 44,850 links, and take minutes.
#[test]
fn tables_with_the_same_composite_key_get_one_link_each() {
    let directory = TestDirectory::new();
    let rows = (0..12).map(|index| format!("{},{},1", index / 3, index % 3));
    let csv = format_csv("plot_id,week,reading", rows);
    for index in 0..300 {
        directory.write(&format!("db/sensor{index}.csv"), &csv);
    }
    let schema = directory.run_line("schema db").expect_success();
    assert_eq!(list_links(&schema).len(), 299);
}

#[test]
fn unread_entries_of_a_directory_are_reported() {
    let directory = TestDirectory::with_files(&[
        ("db/t.csv", "a,b\n1,2\n"),
        ("db/rules.pl", "big(9)."),
        ("db/u.parquet", ""),
        ("db/2023/t.csv", ""),
        ("db/.hidden", ""),
        ("db/README.md", ""),
    ]);
    let output = directory.run_line("schema db");
    assert_contains(
        &output.stderr,
        &["not read: `2023`, `rules.pl`, `u.parquet`\n"],
    );
    let output = directory.run_line("schema db db/rules.pl");
    assert_contains(&output.stderr, &["not read: `2023`, `u.parquet`\n"]);
}

/// One-step episodes, each of which ends with the JSON members `ending`.
fn generate_trace(ending: &str) -> String {
    let steps = (0..40).map(|index| {
        let state = ["ripe", "green"][index % 2];
        let reward = 1 - index % 2;
        format!(r#"{{"facts": [["{state}", "f{index}"]], "action": "pick f{index}", "reward": {reward}, {ending}}}"#)
    });
    steps.map(|step| step + "\n").collect()
}

fn learn_from_trace(ending: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("t.jsonl", &generate_trace(ending))]).run_line("learn t.jsonl")
}

#[test]
fn terminated_and_truncated_end_an_episode() {
    let expected = learn_from_trace(r#""done": true"#).expect_success();
    for ending in [
        r#""terminated": true, "truncated": false"#,
        r#""terminated": false, "truncated": true"#,
        r#""Truncated": 1, "done": false"#,
    ] {
        assert_eq!(learn_from_trace(ending).expect_success(), expected);
    }
}

#[test]
fn near_miss_of_a_trace_field_is_an_error_and_another_field_a_warning() {
    for (ending, expected) in [
        (r#""doen": true"#, "`done`"),
        (r#""isTerminal": 1"#, "`done`"),
        (r#""terminted": true, "truncated": false"#, "`terminated`"),
        (r#""episode_id": 3"#, "`episode`"),
    ] {
        assert_contains(&learn_from_trace(ending).expect_failure(), &[expected]);
    }
    let output = learn_from_trace(r#""done": true, "name": "x", "zone": 1"#);
    assert_contains(&output.stderr, &["not read: `name`, `zone`"]);
    output.expect_success();
}

#[test]
fn trace_beside_a_table_or_examples_is_an_error() {
    let directory = TestDirectory::with_files(&[
        ("t.jsonl", &generate_trace(r#""done": true"#)),
        ("t.csv", "a,b\n1,x\n2,y\n"),
        ("t.pl", "pos(p(a)). neg(p(b)). q(a)."),
    ]);
    for command in ["learn t.csv t.jsonl --target b", "learn t.pl t.jsonl"] {
        assert_contains(
            &directory.run_line(command).expect_failure(),
            &["t.jsonl is a trace"],
        );
    }
}
