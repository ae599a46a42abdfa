use std::io::{BufRead, BufReader};
use std::process::Stdio;

use profdata_core::record::{self, Gauge};
use profdata_core::{Mode, ProfileData, Unit};

use crate::{child, is_child, isolated, passes};

profdata_core::counters! {
    enum Stat { Steps = "steps" }
}
static LEVEL: Gauge = Gauge::new("level", Unit::COUNT);

fn totals(path: &std::path::Path) -> (u64, [i128; 3]) {
    let profiles = ProfileData::read_all(path).unwrap();
    let counters = profiles.iter().find(|each| each.mode() == Mode::Counters).unwrap();
    (
        counters.metadata().runs(),
        ["steps", "level", "level peak"].map(|name| counters.total(name).unwrap()),
    )
}

#[test]
fn each_process_saves_to_its_own_file_even_on_exit() {
    if is_child() {
        record::save_at_exit();
        Stat::Steps.add(3);
        LEVEL.inc();
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str| {
        let mut command = child();
        passes(command.env("PROFDATA_FILE", folder.path().join(name)))
    };
    for name in ["run-%p.bin", "run-%p.bin", "100%%.bin", "100%%.bin"] {
        assert_eq!(run(name), "");
    }
    let files =
        Vec::from_iter(folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(Vec::from_iter(files.iter().map(|file| totals(file))), [(1, [3, 1, 1]); 3]);
    assert!(folder.path().join("100%.bin").exists());
    assert!(run("missing/run.bin").starts_with("profdata: cannot write "));
}

#[test]
fn what_was_appended_survives_a_kill() {
    if is_child() {
        record::save_at_exit();
        for change in [5, -3, -1] {
            Stat::Steps.add(10);
            LEVEL.add(change);
            record::save().unwrap();
        }
        Stat::Steps.add(1000);
        eprintln!("saved");
        loop {
            std::thread::park();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    let mut command = child();
    let mut running = command
        .env("PROFDATA_FILE", &path)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(running.stderr.take().unwrap()).lines().next();
    running.kill().unwrap();
    running.wait().unwrap();
    assert_eq!(said.unwrap().unwrap(), "saved");
    assert_eq!(totals(&path), (1, [30, 1, 5]));
}

#[test]
fn a_failed_save_is_made_up_for_by_the_next() {
    isolated(&[], || {
        assert!(matches!(record::save(), Err(record::RecordError::NoOutput { .. })));
        let root = tempfile::tempdir().unwrap();
        let (folder, path) = (root.path().join("out"), root.path().join("out/run.bin"));
        std::fs::create_dir(&folder).unwrap();
        record::set_output(&path).unwrap();
        record::set_enabled(true);
        record::set_label("host", "a");
        Stat::Steps.add(2);
        LEVEL.inc();
        std::fs::remove_dir(&folder).unwrap();
        record::save().unwrap_err();
        std::fs::create_dir(&folder).unwrap();
        record::save().unwrap();
        record::save().unwrap();
        assert_eq!(totals(&path), (1, [2, 1, 1]));
        assert_eq!(ProfileData::read_all(&path).unwrap()[0].metadata().label("host"), Some("a"));
    });
}
