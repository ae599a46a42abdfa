//! From a line to its tests, with no script between the tools and profdata.

use serde_json::Value;

use crate::support::{Folder, project};

fn tests(answer: &Value) -> Vec<&str> {
    let runs = answer["runs"].as_array().unwrap().iter();
    runs.filter_map(|run| run["labels"]["test"].as_str()).collect()
}

fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[]);
    for (name, from) in files {
        folder.write(name, std::fs::read(project("testdata/native").join(from)).unwrap());
    }
    folder
}

#[test]
fn one_report_of_coverage_py_names_the_tests() {
    let folder = folder(&[("all.json", "price.json")]);
    assert_eq!(tests(&folder.json("blame price.py:6 all.json")), ["test_price.py::test_large"]);
    assert_eq!(tests(&folder.json("select all.json")).len(), 2);
}

#[cfg(feature = "llvm")]
#[test]
fn a_folder_of_raw_profiles_names_the_tests() {
    let folder = folder(&[
        ("raw/squares.profraw", "squares-22.profraw"),
        ("raw/triangles.profraw", "triangles-22.profraw"),
        ("build/deps/shapes", "shapes-22"),
    ]);
    folder.ok("pack raw --binary build -o tests.bin");
    for inputs in ["raw --binary build", "tests.bin"] {
        assert_eq!(tests(&folder.json(&format!("blame shapes.c:10 {inputs}"))), ["triangles"]);
        let both = folder.json(&format!("blame shapes.c:6 {inputs}"));
        assert_eq!([&both["runs"][0]["value"], &both["runs"][1]["value"]], [3, 1]);
        assert_eq!(tests(&folder.json(&format!("select {inputs}"))), ["triangles", "squares"]);
    }
    assert!(folder.error("show raw").contains("--binary"));
}
