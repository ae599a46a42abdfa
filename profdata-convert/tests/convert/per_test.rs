//! Reports that tell their tests apart. The totals are those that the tools printed.

use profdata_convert::{Format, Loader, Source};

use crate::lcov::totals;
use crate::support::*;

fn tests(loader: Loader, sources: &[Source]) -> Vec<Option<String>> {
    let packs = loader.load_packs(sources).unwrap().into_packs();
    packs[0].runs().iter().map(|run| run.metadata().label("test").map(str::to_owned)).collect()
}

fn lines_of(test: &str, bytes: impl AsRef<[u8]>) -> (u64, u64) {
    totals(&read_with(Loader::new().where_label("test", test), bytes))[0]
}

#[test]
fn coverage_py_has_a_run_for_each_context() {
    let report = testdata("native/price.json");
    assert_eq!(totals(&read(&report))[..3], [(6, 5), (2, 1), (2, 2)]);
    let names = ["small", "large"].map(|it| Some(format!("test_price.py::test_{it}")));
    let found = tests(Loader::new(), &[Source::bytes("report", report.clone())]);
    assert_eq!(found, [&[None], &names[..]].concat());
    assert_eq!(lines_of("test_price.py::test_small", &report), (6, 2));
    assert_robust(Loader::new(), report);
}

#[test]
fn lcov_has_a_run_for_each_name_however_its_sections_alternate() {
    let section =
        |test, file, count| format!("TN:{test}\nSF:{file}\nDA:1,{count}\nDA:2,0\nend_of_record\n");
    let all = [("a", "x.c", 1), ("b", "x.c", 0), ("a", "y.c", 2), ("b", "y.c", 4)];
    let text = String::from_iter(all.map(|(test, file, count)| section(test, file, count)));
    assert!(exported_text(&read(&text), Format::Lcov).contains("SF:y.c\nDA:1,6\n"));
    assert_eq!((lines_of("a", &text), lines_of("b", &text)), ((4, 2), (4, 1)));
    let source = |text: &str| Source::bytes("report", text.into());
    assert_eq!(tests(Loader::new(), &[source(&text)]), [Some("a".into()), Some("b".into())]);
    assert_eq!(tests(Loader::new(), &[source(&section("c", "x.c", 1))]), [Some("c".into())]);

    // A test that reached nothing is a run, even where the merge has all its lines already.
    let idle = section("a", "x.c", 0) + &section("b", "x.c", 0);
    let one_thread = Loader::new().threads(1.try_into().unwrap());
    let merged = one_thread.load(&[source(&text), source(&idle)]).unwrap();
    assert_eq!(merged.profiles()[0].metadata().runs(), 4);
}

#[test]
fn gcov_has_a_run_for_each_file() {
    let names = ["squares", "triangles"];
    let files = names.map(|name| Source::file(testdata_path(&format!("native/{name}.gcov.json"))));
    assert_eq!(tests(Loader::new(), &files), names.map(|name| Some(name.into())));
    let merged = Loader::new().load(&files).unwrap().into_profiles().remove(0);
    assert_eq!(totals(&merged)[..3], [(9, 8), (3, 2), (4, 4)]);
    assert_eq!(merged.as_coverage().unwrap().files().next().unwrap().path(), "/demo/shapes.c");

    let joined = names.map(|name| testdata(&format!("native/{name}.gcov.json"))).concat();
    assert_eq!(totals(&read(&joined)), totals(&merged));
    assert_robust(Loader::new(), joined);
}
