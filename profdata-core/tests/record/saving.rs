use std::io::{BufRead, BufReader};
use std::process::Stdio;

use profdata_core::record::{self, Gauge, Profiler};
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
    assert_eq!(files.iter().filter(|file| totals(file) == (1, [3, 1, 1])).count(), 2);
    assert_eq!((files.len(), totals(&folder.path().join("100%.bin"))), (3, (2, [6, 2, 1])));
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
        Profiler::global().set_enabled(true);
        record::set_label("host", "a");
        Stat::Steps.add(2);
        LEVEL.inc();
        std::fs::remove_dir_all(&folder).unwrap();
        record::save().unwrap_err();
        std::fs::create_dir(&folder).unwrap();
        record::save().unwrap();
        record::save().unwrap();
        assert_eq!(totals(&path), (1, [2, 1, 1]));
        assert_eq!(ProfileData::read_all(&path).unwrap()[0].metadata().label("host"), Some("a"));
    });
}

#[test]
fn setting_the_same_output_again_counts_nothing_twice() {
    isolated(&[], || {
        let folder = tempfile::tempdir().unwrap();
        Profiler::global().set_enabled(true);
        for _ in 0..2 {
            record::set_output(folder.path().join("%p.bin")).unwrap();
            Stat::Steps.inc();
            LEVEL.inc();
            record::save().unwrap();
        }
        let file = folder.path().join(format!("{}.bin", std::process::id()));
        assert_eq!(totals(&file), (1, [2, 2, 2]));
    });
}

#[test]
fn only_a_run_that_records_nothing_saves_mode_none() {
    if is_child() {
        record::set_output(std::env::var_os("PROFDATA_FILE").unwrap()).unwrap();
        record::save().unwrap();
        if std::env::var_os("COUNTS").is_some() {
            Profiler::global().enable("counters").unwrap();
            Stat::Steps.inc();
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    let modes = |command: &mut std::process::Command| {
        passes(command.env("PROFDATA_FILE", &path));
        Vec::from_iter(ProfileData::read_all(&path).unwrap().iter().map(ProfileData::mode))
    };
    assert_eq!(modes(&mut child()), [Mode::None]);
    assert_eq!(modes(child().env("COUNTS", "1")), [Mode::Counters]);
}

#[test]
fn a_handler_may_exit_on_a_problem_that_a_save_finds() {
    if is_child() {
        record::on_problem(|_| {
            record::on_problem(|_| ());
            std::process::exit(0)
        });
        record::save_at_exit();
        Stat::Steps.add(3);
        LEVEL.inc();
        _ = record::save();
        unreachable!("the handler exits");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    passes(child().env("PROFDATA", "counters,typo").env("PROFDATA_FILE", &path));
    assert_eq!(totals(&path), (1, [3, 1, 1]));
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod faults {
    use std::ffi::c_int;
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use nix::sys::resource::{Resource::RLIMIT_FSIZE, getrlimit, setrlimit};

    use super::*;

    // SAFETY: these are the C library's signatures.
    unsafe extern "C" {
        safe fn seteuid(user: u32) -> c_int;
        fn signal(number: c_int, action: usize) -> usize;
    }

    /// A save must say `why` it fails, and leave the folder as it was.
    fn save_is_refused(file: &Path, why: &str) {
        let entries = || file.parent().unwrap().read_dir().unwrap().count();
        let before = (fs::read(file).unwrap(), entries());
        let error = record::save().unwrap_err().to_string();
        assert!(error.contains("run.bin") && error.contains(why), "{error}");
        assert_eq!((fs::read(file).unwrap(), entries()), before);
    }

    fn record_over_an_old_file(folder: &Path) -> std::path::PathBuf {
        let file = folder.join("run.bin");
        ProfileData::none().write(&file).unwrap();
        record::set_output(&file).unwrap();
        Profiler::global().set_enabled(true);
        Stat::Steps.inc();
        LEVEL.inc();
        file
    }

    #[test]
    fn a_read_only_folder_keeps_its_old_file() {
        isolated(&[], || {
            // Permissions do not bind root. For any other user this fails, and is not needed.
            const NOBODY: u32 = 65534;
            seteuid(NOBODY);
            let folder = tempfile::tempdir_in("/tmp").unwrap();
            let permit = |mode| fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
            let file = record_over_an_old_file(folder.path());
            permit(0o555);
            save_is_refused(&file, "Permission denied");
            record::set_output(folder.path().join("other.bin")).unwrap_err();
            permit(0o755);
            record::save().unwrap();
            assert_eq!(totals(&file), (1, [1, 1, 1]));
        });
    }

    /// A limit on the size of files stops a write part of the way, as a full disk does.
    #[test]
    fn a_write_that_runs_out_of_room_keeps_the_old_file() {
        isolated(&[], || {
            const SIGXFSZ: c_int = 25;
            const SIG_IGN: usize = 1;
            // SAFETY: ignoring a signal installs no handler.
            unsafe { signal(SIGXFSZ, SIG_IGN) };
            let (usual, most) = getrlimit(RLIMIT_FSIZE).unwrap();
            let folder = tempfile::tempdir().unwrap();
            let file = record_over_an_old_file(folder.path());
            // The first save replaces the idle run, and the second adds to it.
            for steps in [1, 2] {
                setrlimit(RLIMIT_FSIZE, file.metadata().unwrap().len() + 10, most).unwrap();
                save_is_refused(&file, "File too large");
                setrlimit(RLIMIT_FSIZE, usual, most).unwrap();
                record::save().unwrap();
                assert_eq!(totals(&file), (1, [steps, 1, 1]));
                Stat::Steps.inc();
            }
        });
    }
}
