//! CSV dialects and SQLite files, and the inference of column types, keys and foreign keys.

use itertools::Itertools;

use crate::support::*;

const WEIGHT_COLUMN: usize = 1;
const DATE_COLUMN: usize = 2;

/// A parcel is late if it is a rush order of over 2.5 kg that was sent in March or later.
fn generate_parcel_row(index: usize) -> [String; 5] {
    let tenths_of_kg = 5 + index * 37 % 50;
    let month = 1 + index * 5 % 6;
    let is_rush = index % 7 < 4;
    let is_late = is_rush && tenths_of_kg > 25 && month >= 3;
    let weight = if index == 11 {
        String::new()
    } else {
        format!("{}.{}", tenths_of_kg / 10, tenths_of_kg % 10)
    };
    [
        (100 + index).to_string(),
        weight,
        format!("2024-{month:02}-{:02}", 1 + index % 28),
        String::from(if is_rush { "Rush" } else { "Slow" }),
        String::from(if is_late { "verspätet" } else { "ok" }),
    ]
}

/// Formats the parcels with `delimiter`, and applies `format_cell` to one column.
fn format_parcel_variant(
    delimiter: &str,
    column_index: usize,
    format_cell: impl Fn(&str) -> String,
) -> String {
    let rows = (0..200).map(|index| {
        let mut row = generate_parcel_row(index);
        row[column_index] = format_cell(&row[column_index]);
        row.join(delimiter)
    });
    format_csv(
        &["id", "weight (kg)", "sent", "mode", "state"].join(delimiter),
        rows,
    )
}

fn format_parcels() -> String {
    format_parcel_variant(",", 0, str::to_string)
}

/// In `pattern`, `Y` and `y` are the long and short year, `m` and `N` the month's number and name,
/// and `D` the day.
fn reformat_date(iso_date: &str, pattern: &str) -> String {
    let (year, month, day) = iso_date.split('-').collect_tuple().unwrap();
    let month_name =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun"][month.parse::<usize>().unwrap() - 1];
    pattern
        .replace('Y', year)
        .replace('y', &year[2..])
        .replace('D', day)
        .replace('m', month)
        .replace('N', month_name)
}

fn list_parcel_variants() -> Vec<Vec<u8>> {
    let clean = format_parcels();
    let texts = [
        format_parcel_variant(";", WEIGHT_COLUMN, |cell| cell.replace('.', ",")),
        format_parcel_variant(",", WEIGHT_COLUMN, |cell| {
            format!("\"{}\"", cell.replace('.', ","))
        }),
        format_parcel_variant(",", WEIGHT_COLUMN, |cell| {
            if cell.is_empty() {
                "NA".into()
            } else {
                format!("${cell}0")
            }
        }),
        format_parcel_variant("\t", WEIGHT_COLUMN, |cell| {
            if cell.is_empty() {
                "?".into()
            } else {
                cell.into()
            }
        }),
        format_parcel_variant("|", DATE_COLUMN, |cell| reformat_date(cell, "D.m.Y")),
        format_parcel_variant(",", DATE_COLUMN, |cell| reformat_date(cell, "m/D/y")),
        format_parcel_variant(";", DATE_COLUMN, |cell| reformat_date(cell, "N D, Y")),
        format_parcel_variant(",", DATE_COLUMN, |cell| {
            reformat_date(cell, "D-N-Y 12:00 AM")
        }),
        format_parcel_variant(",", DATE_COLUMN, |cell| reformat_date(cell, "YmD")),
        clean.replace(',', ", "),
        clean
            .replacen("Rush", "RUSH", 9)
            .replace("weight (kg)", "weight  (kg)"),
        clean.replace('\n', "\r\n\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",,\n") + ",,,,,,\n",
        format!("Parcels, first half\n\n{clean}"),
        format!("Parcels,,,,\nExported:,today,,,\n,,,,\n{clean}"),
        format!("\u{feff}sep=;\n{}", clean.replace(',', ";")),
    ];
    let utf16 = encode_utf16(&clean, u16::to_le_bytes);
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16])
        .collect()
}

#[test]
fn csv_variants_yield_the_rules_and_predictions_of_the_clean_file() {
    let directory = TestDirectory::with_files(&[("p.csv", &format_parcels())]);
    let expected_rules = directory
        .run_line("learn p.csv --target state")
        .parse_rules();
    assert_contains(
        &expected_rules.concat(),
        &[
            "p.'weight (kg)' >= 2.",
            "p.sent >= '2024-03-01'",
            "p.mode = 'Rush'",
        ],
    );
    directory
        .run_line("learn p.csv --target state -o theory")
        .expect_success();
    let expected_predictions = directory.predict_rows("theory", "p.csv");
    for bytes in list_parcel_variants() {
        directory.write("p.csv", &bytes);
        let prefix = String::from_utf8_lossy(&bytes[..200]);
        let rules = directory
            .run_line("learn p.csv --target STATE")
            .parse_rules();
        assert_eq!(rules, expected_rules, "{prefix}");
        assert_eq!(
            directory.predict_rows("theory", "p.csv"),
            expected_predictions,
            "{prefix}"
        );
    }
}

#[test]
fn ambiguous_or_malformed_csv_is_reported_with_its_line_number() {
    let ambiguous_dates = "when,y\n01/02/2024,a\n03/04/2024,b\n";
    for (text, expected) in [
        (
            ambiguous_dates,
            &["line 2", "2024-02-01 or 2024-01-02", "when=date_dmy"][..],
        ),
        (
            "n;y\n1,250;a\n2,500;b\n",
            &["line 2", "1250 or 1.25", "n=comma_number"],
        ),
        ("x,y\n1,a\n\n2,b,c\n3,a\n", &["line 4", "3 cells"]),
        ("x,y\n1,a\n2,\"b\n3,a\n4,b\n", &["line 3", "never closed"]),
        ("\n\n", &["is empty"]),
        ("x,y\n", &["no row has a value"]),
        ("x,z\n1,a\n", &["no column `y`"]),
    ] {
        let output =
            TestDirectory::with_files(&[("t.csv", text)]).run_line("learn t.csv --target y");
        assert_contains(&output.expect_failure(), expected);
    }
    let directory = TestDirectory::with_files(&[
        ("t.csv", ambiguous_dates),
        ("set.pl", ":- set(column, t.when = date_dmy)."),
        ("p.csv", &format_parcels().replacen("4.2", "4.2kg", 1)),
    ]);
    assert_contains(
        &directory
            .run_line("schema t.csv --column when=date_mdy")
            .expect_success(),
        &["2024-01-02 to 2024-03-04"],
    );
    assert_contains(
        &directory.run_line("schema t.csv set.pl").expect_success(),
        &["2024-02-01 to 2024-04-03"],
    );
    assert_contains(
        &directory.run_line("schema p.csv").stderr,
        &["line 3", "`4.2kg` is not a number"],
    );
}

#[test]
fn new_data_may_reorder_columns_and_add_values_but_not_omit_a_column() {
    let directory = TestDirectory::with_files(&[
        ("p.csv", &format_parcels()),
        (
            "new.csv",
            "extra,Mode,sent,Weight (kg),id\nx,rush,2024-05-01,4,7\nx,teleport,2024-05-01,4,=1+1\nx,Rush,2024-05-01,,-3\n",
        ),
        ("short.csv", "id,mode,sent\n1,Rush,2024-05-01\n"),
        (
            "mixed.csv",
            "id,mode,sent,weight (kg)\n1,Rush,2024-05-01,4\n2,Rush,2024-05-01,4 kg\n",
        ),
    ]);
    directory
        .run_line("learn p.csv --target state -o theory")
        .expect_success();
    assert_eq!(
        directory.predict_rows("theory", "new.csv"),
        [
            PredictedRow::new("7", "verspätet"),
            PredictedRow::new("'=1+1", "ok"),
            PredictedRow::new("-3", "ok")
        ]
    );
    for (command, expected) in [
        ("predict theory short.csv", &["no column `weight (kg)`"][..]),
        (
            "predict theory mixed.csv",
            &["mixed.csv, line 3", "`4 kg` is not a number"],
        ),
        ("eval theory new.csv", &["no row has a label"]),
        ("learn p.csv --target state -o p.csv", &["is an input"]),
    ] {
        assert_contains(&directory.run_line(command).expect_failure(), expected);
    }
}

/// Returns the sorted foreign keys in the output of `ilp schema`, with single spaces.
fn parse_foreign_keys(schema: &str) -> Vec<String> {
    schema
        .lines()
        .filter(|line| line.contains(" -> "))
        .map(|line| line.split_whitespace().join(" "))
        .sorted()
        .collect()
}

#[test]
fn keys_and_foreign_keys_are_inferred_and_can_be_overridden() {
    let shelves = ["top", "low"];
    let regions = (1..=40).map(|id| format!("{id},{}", id % 7));
    let staff = (1..=30).map(|id| {
        format!(
            "{id},{}.0,{},{}",
            1 + id % 40,
            1 + id / 5,
            12 * (1 + id % 3)
        )
    });
    let messages = (1..=60).map(|id| format!("{},{},{}", 1 + id % 31, 1 + id % 4, id % 9));
    let stock = (1..=20).map(|id| format!("{},{},3", id / 2, shelves[id % 2]));
    let checks = (1..=30).map(|id| format!("{id},{},{},x{}", shelves[id % 2], id % 8, id % 3));
    let directory = TestDirectory::with_files(&[
        ("db/regions.csv", &format_csv("C1,C2", regions)),
        (
            "db/staff.csv",
            &format_csv("id,region_id,manager_id,months", staff),
        ),
        (
            "db/Messages.csv",
            &format_csv("fromStaffId,to_staff_id,size", messages),
        ),
        ("db/stock.csv", &format_csv("shop_id,shelf,count", stock)),
        (
            "db/checks.csv",
            &format_csv("check_no,shelf,shop_id,by", checks),
        ),
        (
            "db/auditors.csv",
            "badge,grade\nx0,1\nx1,1\nx2,2\nx3,2\nx4,1\n",
        ),
    ]);
    let schema = directory.run_line("schema db").expect_success();
    assert_eq!(
        parse_foreign_keys(&schema),
        [
            "Messages.fromStaffId -> staff.id 1 orphan",
            "Messages.to_staff_id -> staff.id",
            "checks.by -> auditors.badge",
            "checks.shop_id,checks.shelf -> stock.shop_id,stock.shelf 3 orphans",
            "staff.manager_id -> staff.id",
            "staff.region_id -> regions.C1",
        ]
    );
    assert_contains(
        &schema,
        &[
            "regions: 40 rows, key C1",
            "stock: 20 rows, key shop_id, shelf",
        ],
    );
    let schema = directory
        .run_line(
            "schema db --link manager_id=none --link staff.months=regions.C1 --key checks=none",
        )
        .expect_success();
    assert_contains(
        &schema,
        &["staff.months -> regions.C1", "checks: 30 rows, no key"],
    );
    assert!(!schema.contains("manager_id ->"), "{schema}");
}

#[test]
fn declared_keys_of_a_database_are_used_and_the_file_is_not_modified() {
    let mut statements = String::from(
        r#"CREATE TABLE "select" (side TEXT, "a b" INT, "is ""it""?" INT, PRIMARY KEY (side, "a b")) WITHOUT ROWID;
        CREATE TABLE part (p INT, q TEXT, sort TEXT, FOREIGN KEY (q, p) REFERENCES "SELECT")"#,
    );
    for index in 0..60 {
        let side = ["n", "s"][index % 2];
        let number = index / 2;
        let label = index % 3 == 0;
        let category = if label { "it''s" } else { "x" };
        statements += &format!("; INSERT INTO \"select\" VALUES ('{side}', {number}, {label})");
        statements += &format!("; INSERT INTO part VALUES ({number}, '{side}', '{category}')");
    }
    let directory = TestDirectory::new();
    directory.execute_sql("data.db", &statements);
    let original_bytes = directory.read_bytes("data.db");

    let schema = directory.run_line("schema data.db").expect_success();
    assert_eq!(
        parse_foreign_keys(&schema),
        ["part.q,part.p -> select.side,select.a b"]
    );
    directory
        .run_ilp(&[
            "learn",
            "data.db",
            "--target",
            "select.is \"it\"?",
            "-o",
            "theory",
        ])
        .expect_success();
    assert_contains(
        &directory.read("theory"),
        &["(select.side, select.'a b') -> (part.q, part.p), part.sort = 'it\\'s'"],
    );
    let mut predictions = directory.predict_rows("theory", "data.db");
    assert_eq!(
        predictions[..2],
        [PredictedRow::new("n|0", "1"), PredictedRow::new("n|1", "0")]
    );
    predictions.sort();
    assert_eq!(
        directory.predict_rows_with_sql(&["theory"], "data.db"),
        predictions
    );
    assert_eq!(directory.read_bytes("data.db"), original_bytes);
}

/// Row 7 has `missing_cell` for `x`, and row 9 has `positive_label` for `y`.
fn learn_from_threshold_table(missing_cell: &str, positive_label: &str, footer: &str) -> String {
    let rows = (1..=40).map(|id| {
        let value = id * 7 % 41;
        let label = u8::from(value > 20);
        match id {
            7 => format!("{id},{missing_cell},{label}"),
            9 => format!("{id},{value},{positive_label}"),
            _ => format!("{id},{value},{label}"),
        }
    });
    TestDirectory::with_files(&[("db/t.csv", &(format_csv("id,x,y", rows) + footer))])
        .run_line("learn db --target y")
        .expect_success()
}

#[test]
fn total_row_spreadsheet_error_and_decimal_label_do_not_change_the_theory() {
    assert_eq!(
        learn_from_threshold_table("#DIV/0!", "1.0", "Total,812,\n"),
        learn_from_threshold_table("", "1", "")
    );
}

/// With more than 1000 distinct dates, `--in-database` cannot list the values of the column.
#[test]
fn nonexistent_date_is_reported_by_both_backends() {
    let directory = TestDirectory::new();
    directory.execute_sql(
        "t.db",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, day TEXT, y TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
        INSERT INTO t SELECT i, date('2020-01-01', i || ' days'), IIF(i > 700, 'late', 'early') FROM n;
        UPDATE t SET day = '2024-02-31' WHERE id = 1400",
    );
    let expected = "`2024-02-31` is not a date";
    for backend_flag in ["--in-database=off", "--in-database"] {
        let command = format!("learn t.db --target y --method rila {backend_flag}");
        let output = directory.run_line(&command);
        assert_contains(&output.expect_failure(), &[expected, "`day`"]);
        let output = directory.run_line(&format!("{command} --column day=date"));
        assert_contains(&output.expect_failure(), &[expected]);
    }
}
