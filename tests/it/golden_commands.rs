//! The output of each command against `tests/golden/commands/`.

use crate::support::*;

/// Each golden file with the script that prints it. `$KB` is `kb/`, and `$STORED` is `tests/formats/`.
const SCRIPTS: &[(&str, &str)] = &[
    (
        "rila.pl",
        "ilp learn $KB/shop --target returned --method rila",
    ),
    (
        "rila-late.pl",
        "ilp learn $KB/shop --target returned --method rila --select late",
    ),
    (
        "original-foil.pl",
        "ilp learn $KB/trains.pl --beam 1 --extras off",
    ),
    (
        "original-crossmine.pl",
        "ilp learn $KB/shop --target returned --extras off",
    ),
    (
        "boost-on-facts.pl",
        "ilp learn $KB/trains.pl --method boost",
    ),
    (
        "multiclass.pl",
        "ilp learn $KB/shop --target orders.channel --method foil",
    ),
    (
        "as-of.pl",
        "ilp learn $KB/shop --target returned --as-of placed",
    ),
    (
        "as-of-none.pl",
        "ilp learn $KB/shop --target returned --as-of none",
    ),
    (
        "export-facts.pl",
        "ilp export $STORED/1/birds.pl $KB/birds.pl --to prolog",
    ),
    (
        "export-facts.lp",
        "ilp export $STORED/1/birds.pl $KB/birds.pl --to asp",
    ),
    (
        "export-facts.json",
        "ilp export $STORED/1/birds.pl --to json",
    ),
    (
        "export-tables.pl",
        "ilp export $STORED/2/shop-crossmine.pl $KB/shop --to prolog | head -60",
    ),
    (
        "export-tables.lp",
        "ilp export $STORED/2/shop-crossmine.pl $KB/shop --to asp | head -60",
    ),
    (
        "export-tables.sql",
        "ilp export $STORED/2/shop-boost.pl --to sql",
    ),
    (
        "predict-facts.csv",
        "ilp predict $STORED/1/birds.pl $KB/birds.pl",
    ),
    (
        "predict-tables.csv",
        "ilp predict $STORED/2/shop-crossmine.pl $KB/shop | head -40",
    ),
    (
        "eval-facts.json",
        "ilp eval $STORED/1/birds.pl $KB/birds.pl --json",
    ),
    (
        "eval-tables.json",
        "ilp eval $STORED/2/shop-crossmine.pl $KB/shop --json",
    ),
    (
        "explain-facts.txt",
        "ilp explain $STORED/1/birds.pl $KB/birds.pl --example 'flies(pingu)'",
    ),
    (
        "explain-tables.txt",
        "ilp explain $STORED/2/shop-crossmine.pl $KB/shop --example 1001",
    ),
    (
        "act.json",
        r#"ilp act $STORED/1/policy.pl <<< '{"admissible": ["insert mango into bin", "insert mango into fridge"]}'"#,
    ),
];

#[test]
fn each_command_prints_its_golden_output() {
    let root = get_project_root().display();
    let variables = format!("KB='{root}/kb'; STORED='{root}/tests/formats'");
    for (name, script) in SCRIPTS {
        let output = TestDirectory::new().run_shell(&format!("{variables}; {script}"));
        assert_matches_golden(&output.expect_success(), format!("commands/{name}"));
    }
}
