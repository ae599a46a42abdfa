use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A path in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Builds one of the workspace's example programs, and returns its path.
pub fn example(name: &str) -> String {
    let build = ["build", "--quiet", "--example", name, "--message-format", "json"];
    let output = Command::new(env!("CARGO")).args(build).current_dir(project("")).output().unwrap();
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut built = messages.map(Result::unwrap).filter(|each| each["target"]["name"] == name);
    built.next().unwrap()["executable"].as_str().unwrap().to_owned()
}

/// A working folder.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies in a file from `testdata/`.
    pub fn copy(self, from: &str, name: &str) -> Folder {
        self.write(name, fs::read(project("testdata").join(from)).unwrap());
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Makes a file look as if it was written an hour ago.
    pub fn backdate(&self, name: &str) {
        let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(3600);
        fs::File::options()
            .write(true)
            .open(self.path(name))
            .unwrap()
            .set_modified(earlier)
            .unwrap();
    }

    /// Runs a shell line, in which `$0` is the command.
    #[cfg(unix)]
    pub fn shell(&self, line: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_profdata")]).current_dir(&self.0);
        shell.stdin(Stdio::null()).output().unwrap()
    }

    pub fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_profdata"));
        command.args(line.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "{line}: {stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.expect(0, line).0
    }

    #[track_caller]
    pub fn error(&self, line: &str) -> String {
        self.expect(2, line).1
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// The total of the first metric of the first mode.
    #[track_caller]
    pub fn total(&self, arguments: &str) -> i64 {
        self.json(&format!("show {arguments}"))["profiles"][0]["metrics"][0]["total"]
            .as_i64()
            .unwrap()
    }
}
