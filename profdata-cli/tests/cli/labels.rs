use profdata_core::{CallTreeBuilder, Frame, Label, Mode};
use serde_json::json;

use crate::support::Folder;

/// Runs on the hosts a and b, and one with no host. Some samples have a thread.
fn folder() -> Folder {
    let folder = Folder::with(&[]);
    for (name, host, scale) in [("a", true, 1), ("b", true, 10), ("c", false, 100)] {
        let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
        let stack = ["main", "f"].map(|name| tree.frame(Frame::new(name)));
        tree.add_sample(&stack, &[Label::new("thread", "ui")], [scale]).unwrap();
        tree.add_sample(&stack, &[Label::numeric("thread", 7, "")], [2 * scale]).unwrap();
        tree.add_sample(&stack[..1], &[], [4 * scale]).unwrap();
        let mut run = tree.build().unwrap();
        if host {
            run.metadata_mut().set_label("host", name);
        }
        run.write(folder.path(name)).unwrap();
    }
    folder.ok("pack a b c -o pack");
    folder
}

fn stacks(folder: &Folder, arguments: &str) -> Vec<String> {
    let folded = folder.ok(&format!("convert {arguments} --to folded -o -"));
    let mut lines = Vec::from_iter(folded.lines().map(str::to_owned));
    lines.sort();
    lines
}

#[test]
fn a_negated_condition_keeps_what_lacks_the_key() {
    let folder = folder().copy("golden/v1/all-modes.bin", "run");
    for inputs in ["a b c", "pack"] {
        assert_eq!(folder.total(&format!("{inputs} --where host!=a")), 770);
        assert_eq!(folder.total(&format!("{inputs} --where host!=a --where host!=b")), 700);
        assert_eq!(folder.total(&format!("{inputs} --where thread!=7 --where host=b")), 50);
    }
    let table = "run --mode bytecode";
    assert_eq!(folder.total(&format!("{table} --where no!=x")), folder.total(table));
    let shown = folder.ok("show pack --where host!=a --where thread!=ui");
    assert!(shown.contains("--where host!=a --where thread!=ui removed 1 run\n"), "{shown}");
    assert!(shown.contains("removed samples from 2 runs"), "{shown}");
}

#[test]
fn a_split_makes_roots_of_run_labels_and_sample_labels() {
    let folder = folder();
    folder.ok("pack pack --split host -o split");
    for inputs in
        ["a b c --split host -j 1", "c b a --split host -j 3", "pack --split host", "split"]
    {
        let expected = ["(no host);main 700", "host=a;main 7", "host=b;main 70"];
        assert_eq!(stacks(&folder, &format!("{inputs} --hide ^f$")), expected, "{inputs}");
    }
    assert_eq!(
        stacks(&folder, "a --split host --split thread --invert"),
        ["host=a;(no thread);main 4", "host=a;thread=7;f;main 2", "host=a;thread=ui;f;main 1"]
    );
}

#[test]
fn an_update_shapes_the_new_inputs_alone() {
    let folder = folder();
    folder.ok("merge a b -o a --split host --where thread!=7 --rename main=top --ignore ^f$");
    assert_eq!(stacks(&folder, "a"), ["host=b;top 40", "main 4", "main;f 3"]);
}

#[test]
fn a_label_that_nothing_has_lists_those_that_exist() {
    let folder = folder();
    for (status, option, words) in [
        (2, "--where hots=a", "the keys are host, thread"),
        (2, "--where host=z", "the values of host are a, b"),
        (2, "--where thread=z", "the values of thread are 7, ui"),
        (0, "--where host=a --where host=z", "--where host=z: nothing has that label; the values"),
        (0, "--where hots!=a", "the keys are host, thread"),
        (0, "--split hots", "the keys are host, thread"),
        (2, "--where !=a", "expected KEY=VALUE or KEY!=VALUE"),
    ] {
        let said = folder.expect(status, &format!("show a b c {option}")).1;
        assert!(said.contains(words), "{option}: {said}");
    }
    assert!(folder.error("show a b --where host=z").contains("are a, b\n"));
    folder.write("bare.folded", "f 1\n");
    assert!(folder.error("show bare.folded --where host=z").contains("the inputs have no labels"));
    assert_eq!(folder.expect(0, "show a b c --where host!=a --split thread").1, "");
}

#[test]
fn labels_are_listed_with_their_weights() {
    let folder = folder();
    let listed = folder.json("show a b c --labels")["labels"].clone();
    assert_eq!(listed, folder.json("show pack --labels")["labels"]);
    let figures = |key: usize| {
        let values = listed[key]["values"].as_array().unwrap().iter();
        let values = values.map(|each| json!([each["value"], each["weight"], each["runs"]]));
        json!([listed[key]["key"], listed[key]["weight"], Vec::from_iter(values)])
    };
    assert_eq!(figures(0), json!(["host", 77, [["b", 70, 1], ["a", 7, 1]]]));
    assert_eq!(figures(1), json!(["thread", 333, [["7", 222, 3], ["ui", 111, 3]]]));
    let shown = folder.ok("show pack --labels --top 1");
    let words = Vec::from_iter(shown.split_whitespace()).join(" ");
    assert!(
        words.contains("70 ns 9.0% 1 b 700 ns 90.1% (no host) showing 1 of 2 values"),
        "{shown}"
    );
}
