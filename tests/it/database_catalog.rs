//! Column types, keys and relations of a database that need a conversion or a diagnostic.

use crate::support::*;

#[test]
fn sqlite_cells_that_cannot_be_read_are_reported() {
    let directory = TestDirectory::new();
    directory.execute_sql(
        "shop.db",
        "CREATE TABLE person (city TEXT, photo, label TEXT); CREATE VIEW cities AS SELECT city FROM person;
        INSERT INTO person VALUES ('Bonn', zeroblob(99), 'yes'), (CAST(x'4BF66C6E' AS TEXT), 1, 'no')",
    );
    for flags in ["", " --method rila --in-database"] {
        let command = format!("learn shop.db --target label{flags}");
        let error = directory.run_line(&command).expect_failure();
        assert_contains(&error, &["row 2, column `city`", "not valid UTF-8"]);
        let output = directory.run_line(&format!("{command} --ignore city"));
        assert_contains(
            &output.stderr,
            &["person.photo is read as missing in 1 row", "`cities`"],
        );
        output.expect_success();
    }
}

#[cfg(feature = "servers")]
mod postgres {
    use itertools::Itertools;

    use crate::servers::{
        execute_as_owner, generate_schema_name, get_server_variable, open_connection,
    };
    use crate::support::*;

    /// Runs `statements` in a new schema, and returns its URL. `OTHER` stands for a second schema.
    fn create_schema(statements: &str) -> String {
        let schema = generate_schema_name();
        execute_as_owner(&format!(
            "CREATE SCHEMA {schema}; CREATE SCHEMA {schema}_other; SET search_path = {schema}; {}",
            statements.replace("OTHER", &format!("{schema}_other"))
        ));
        format!(
            "{}?schema={schema}",
            get_server_variable("ILP_TEST_POSTGRES")
        )
    }

    /// Asserts that both backends learn one exact theory, and that its SQL export agrees with it.
    fn assert_learns_exactly(url: &str, expected_column: &str) {
        let directory = TestDirectory::new();
        let command = format!("learn {url} --target item.label --method rila --as-of none");
        let theory = directory.run_line(&command).expect_success();
        assert_contains(&theory, &[expected_column]);
        let loaded = directory.run_line(&format!("{command} --in-database=off"));
        assert_eq!(loaded.expect_success(), theory);
        directory.write("theory", theory);
        let metrics = directory
            .run_ilp(&["eval", "theory", url, "--json"])
            .parse_json();
        assert_eq!(metrics["accuracy"], 1.0, "{expected_column}");
        let query = directory.run_ilp(&["export", "theory", url, "--to", "sql"]);
        let actual = open_connection(url).query_rows(&query.expect_success(), |row| {
            PredictedRow::new(row.get_name(0), row.get_name(1))
        });
        let expected = directory.predict_rows("theory", url);
        itertools::assert_equal(actual.unwrap().iter().sorted(), expected.iter().sorted());
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn ordered_types_have_thresholds() {
        for value in [
            "((rank - 9) * 1000.25)::money",
            "(rank - 9) * interval '1 day 90 minutes'",
            "time '06:00' + rank * interval '90.5 seconds'",
            "CASE WHEN rank < 5 THEN '-infinity' WHEN rank > 30 THEN 'infinity' ELSE date '2020-01-01' + rank END",
            "CASE WHEN rank >= 20 THEN 'infinity' ELSE timestamptz '2020-01-01' + rank * interval '1 hour' END",
        ] {
            let url = create_schema(&format!(
                "CREATE TABLE item AS SELECT n AS id, {value} AS extent, rank >= 20 AS label
                FROM generate_series(1, 120) AS n, LATERAL (SELECT n * 7 % 40 AS rank) AS ranks"
            ));
            assert_learns_exactly(&url, "item.extent >");
        }
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn rules_follow_keys_of_any_type_into_another_schema() {
        for key_type in ["bytea", "uuid_alias"] {
            let url = create_schema(&format!(
                "CREATE DOMAIN token AS uuid; CREATE DOMAIN uuid_alias AS token;
                CREATE TABLE OTHER.maker (code {key_type} PRIMARY KEY, region text);
                CREATE TABLE item (serial {key_type} PRIMARY KEY, origin {key_type} REFERENCES OTHER.maker, label bool);
                INSERT INTO OTHER.maker SELECT md5(n::text)::{key_type}, 'r' || n % 2 FROM generate_series(0, 19) AS n;
                INSERT INTO item SELECT md5(n::text)::{key_type}, md5((n % 20)::text)::{key_type}, n % 2 = 0
                FROM generate_series(1, 100) AS n"
            ));
            assert_learns_exactly(&url, "maker.region");
        }
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn whatever_is_not_read_is_reported() {
        let url = create_schema(
            "CREATE TABLE OTHER.item (id int PRIMARY KEY);
            CREATE TABLE item (tags text[], notes jsonb, template int REFERENCES OTHER.item, label bool);
            INSERT INTO item VALUES ('{a}', '1', NULL, true), ('{b}', '2', NULL, false);
            CREATE MATERIALIZED VIEW digest AS SELECT 1 AS total WITH NO DATA",
        );
        let directory = TestDirectory::new();
        let output = directory.run_ilp(&["schema", &url, "--column", "item.notes=text"]);
        assert_contains(
            &output.stderr,
            &[
                "item.tags (text[])",
                "`digest`",
                "foreign key item.template",
            ],
        );
        assert_contains(&output.expect_success(), &["notes"]);
        let output = directory.run_ilp(&["schema", &url, "--ignore", "item.tags,notes"]);
        assert!(!output.stderr.contains("unsupported"), "{}", output.stderr);
        output.expect_success();
        let output = directory.run_ilp(&["learn", &url, "--target", "total"]);
        assert_contains(&output.expect_failure(), &["has not been populated"]);
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn session_requirements_are_enforced() {
        let url = create_schema("CREATE TABLE item AS SELECT 1 AS id");
        let directory = TestDirectory::new();
        let options = "channel_binding=require&target_session_attrs=prefer-standby";
        directory
            .run_ilp(&["schema", &format!("{url}&{options}")])
            .expect_success();
        for (options, expected) in [
            (
                "channel_binding=require&sslmode=disable",
                "did not use channel binding",
            ),
            ("target_session_attrs=standby", "does not match"),
        ] {
            let output = directory.run_ilp(&["schema", &format!("{url}&{options}")]);
            assert_contains(&output.expect_failure(), &[expected]);
        }
    }
}
