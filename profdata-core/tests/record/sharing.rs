//! Many processes with one output file.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use profdata_core::raw::FileLock;
use profdata_core::{
    CountersBuilder, Metric, Mode, Pack, PackBuilder, ProfileData, TableBuilder, Unit, record,
};

use crate::{child, is_child, isolated};

profdata_core::counters! {
    enum Stat { Steps = "steps" }
}

/// A child that records as it is told.
struct Process(Child);

impl Process {
    fn start(path: &Path) -> Process {
        Process::start_with(path, "PROFDATA", "")
    }

    fn start_with(path: &Path, variable: &str, value: &str) -> Process {
        let mut command = child();
        command.env("PROFDATA_FILE", path).env(variable, value);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        Process(command.spawn().unwrap()).answered()
    }

    fn send(&mut self, order: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    fn answered(mut self) -> Process {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "done"));
        self
    }

    fn tell(mut self, order: &str) -> Process {
        self.send(order);
        self.answered()
    }

    fn exit(mut self) {
        assert!(self.0.wait().unwrap().success());
    }

    fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// In the child, obeys lines of numbers to count and `save`. In the test, gives an output.
fn output() -> (tempfile::TempDir, PathBuf) {
    if is_child() {
        match std::env::var_os("IDLE") {
            Some(_) => record::set_output(std::env::var_os("PROFDATA_FILE").unwrap()).unwrap(),
            None => record::save_at_exit(),
        }
        eprintln!("done");
        for line in std::io::stdin().lines() {
            for word in line.unwrap().split_whitespace() {
                word.parse().map_or_else(|_| record::save().unwrap(), |n| Stat::Steps.add(n));
            }
            eprintln!("done");
        }
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    (folder, path)
}

fn runs_and_steps(path: &Path) -> (u64, i128) {
    let profiles = ProfileData::read_all(path).unwrap();
    assert!(profiles.iter().all(|each| each.mode() != Mode::None));
    let counters = profiles.iter().find(|each| each.mode() == Mode::Counters).unwrap();
    (counters.metadata().runs(), counters.total("steps").unwrap())
}

fn merge_in_place(path: &Path) {
    let _lock = FileLock::acquire(path, false).unwrap();
    ProfileData::write_all(&ProfileData::read_all(path).unwrap(), path).unwrap();
}

#[test]
fn eight_processes_that_save_100_times_leave_the_exact_total_through_merges() {
    let (folder, path) = output();
    Process::start(&path).tell("5000").exit();
    let mut all = Vec::from_iter((0..8).map(|_| Process::start(&path)));
    all.iter_mut().for_each(|process| process.send(&"1 save ".repeat(100)));
    all.iter_mut().for_each(|process| process.0.stdin = None);
    while all.iter_mut().any(|process| process.0.try_wait().unwrap().is_none()) {
        merge_in_place(&path);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    all.into_iter().for_each(Process::exit);
    assert_eq!(runs_and_steps(&path), (9, 5800));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn every_process_adds_its_run_whatever_the_timing() {
    let (folder, path) = output();
    let link = folder.path().join("link.bin");
    std::os::unix::fs::symlink("run.bin", &link).unwrap();
    let unsaved = Process::start(&link).tell("1000");
    Process::start(&path).tell("10").exit();
    merge_in_place(&path);
    let second = Process::start(&path).tell("1");
    unsaved.tell("100").exit();
    let third = Process::start(&path).tell("2");
    second.exit();
    third.exit();
    assert_eq!(runs_and_steps(&path), (4, 1113));

    Process::start(&path).tell("7").exit();
    assert_eq!(runs_and_steps(&path), (5, 1120));
}

#[test]
fn a_file_that_the_run_does_not_merge_with_is_left_alone() {
    let (_folder, path) = output();
    let bytes_of = |write: &dyn Fn(&mut Vec<u8>) -> std::io::Result<()>| {
        let mut bytes = Vec::new();
        write(&mut bytes).map(|()| bytes).unwrap()
    };
    let mut counters = CountersBuilder::new();
    counters.add(&Metric::new("steps", Unit::BYTES), 1).unwrap();
    let other_unit = [counters.build().unwrap()];
    let mut history = PackBuilder::new();
    history.add("monday", &[TableBuilder::new(Mode::Bytecode).unwrap().build().unwrap()]).unwrap();
    let history = history.build().unwrap();
    for (content, reason) in [
        (b"main;work 1\n".to_vec(), "not a profdata file"),
        (bytes_of(&|out| ProfileData::write_to(&other_unit, out)), "it measures steps"),
        (bytes_of(&|out| Pack::write_to(&history, out)), "holds bytecode"),
    ] {
        fs::write(&path, &content).unwrap();
        let mut command = child();
        let said = crate::passes(command.env("PROFDATA_FILE", &path).env("PROFDATA", "counters"));
        assert!(said.contains("run.bin") && said.contains(reason), "{said}");
        assert_eq!(fs::read(&path).unwrap(), content);
    }
}

#[test]
fn a_killed_process_costs_only_what_it_had_not_saved() {
    let (_folder, path) = output();
    let survivor = Process::start(&path).tell("1");
    Process::start(&path).tell("10 save 5000 save").kill();
    let file = File::options().write(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() - 3).unwrap();
    Process::start(&path).tell("100").exit();
    survivor.tell("save").kill();
    assert_eq!(runs_and_steps(&path), (3, 111));

    Process::start(&path).tell("5000").kill();
    assert_eq!(runs_and_steps(&path), (3, 111));
    Process::start(&path).tell("7").exit();
    assert_eq!(runs_and_steps(&path), (4, 118));
}

#[test]
fn idle_processes_leave_no_mode_none_beside_other_runs() {
    let (_folder, path) = output();
    let idle = || Process::start_with(&path, "IDLE", "1");
    let (busy, late) = (Process::start(&path), idle());
    idle().exit();
    assert_eq!(ProfileData::read(&path).unwrap().mode(), Mode::None);
    busy.tell("3").exit();
    late.exit();
    assert_eq!(runs_and_steps(&path), (1, 3));
}

#[test]
fn a_group_that_is_torn_at_any_byte_is_cut_off() {
    let (_folder, path) = output();
    let append = |records: &[u8]| FileLock::acquire(&path, true)?.append(records);
    let mut group = Vec::new();
    ProfileData::write_to(&[ProfileData::none(), ProfileData::none()], &mut group).unwrap();
    for whole in [0, 1, 100] {
        for torn in 0..group.len() {
            fs::write(&path, [&group.repeat(whole), &group[..torn]].concat()).unwrap();
            assert_eq!(append(&group).unwrap(), torn as u64);
            assert_eq!(fs::read(&path).unwrap(), group.repeat(whole + 1));
        }
    }
    fs::write(&path, "main;work 1\n").unwrap();
    append(&group).unwrap_err();
    assert_eq!(fs::read(&path).unwrap(), b"main;work 1\n");
}

#[test]
fn later_saves_do_not_repeat_the_producer() {
    isolated(&[], || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.bin");
        record::Profiler::global().enable("counters").unwrap();
        record::set_producer("an interpreter with a long name 1.2.3");
        record::set_label("host", "a");
        record::set_output(&path).unwrap();
        let [first, both] = [(); 2].map(|()| {
            Stat::Steps.inc();
            record::save().unwrap();
            fs::read(&path).unwrap()
        });
        let later = ProfileData::from_bytes(&both[first.len()..]).unwrap().remove(0);
        assert_eq!(later.metadata().producers().count(), 0);
        let run = ProfileData::read(&path).unwrap();
        assert_eq!(run.metadata().producers().count(), 1);
        assert_eq!(run.metadata().label("host"), Some("a"));
    });
}

#[test]
fn a_save_of_one_count_holds_only_that_count() {
    profdata_core::counters! {
        enum Cache { Reads = "reads", Writes = "writes", Evictions = "evictions" }
    }
    isolated(&[("PROFDATA", "counters,time-flame,bytecode")], || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.bin");
        record::set_output(&path).unwrap();
        Cache::Reads.add(5);
        let [first, both] = [(); 2].map(|()| {
            Cache::Evictions.inc();
            record::save().unwrap();
            fs::read(&path).unwrap()
        });
        let added = &both[first.len()..];
        assert!(added.len() < 200, "{} bytes, after {}", added.len(), first.len());

        let counters = |bytes| {
            let all = ProfileData::from_bytes(bytes).unwrap();
            all.into_iter().find(|each| each.mode() == Mode::Counters).unwrap()
        };
        assert_eq!(counters(added).total("reads"), None);
        let run = counters(&both);
        assert_eq!(run.metrics(), counters(&first).metrics());
        assert_eq!(
            ["reads", "writes", "evictions"].map(|name| run.total(name)),
            [5, 0, 2].map(Some)
        );
    });
}
