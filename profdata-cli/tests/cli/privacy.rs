//! What is passed on holds no more than it must, and a terminal gets only text.

use profdata_core::{CallTreeBuilder, Frame, Mode};

use crate::support::Folder;

fn page_of(folder: &Folder, frames: &[(&str, &str)]) -> String {
    let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
    for (name, file) in frames {
        let frame = tree.frame(Frame::new(name).at(file, 1));
        tree.add_sample(&[frame], &[], [1]).unwrap();
    }
    tree.build().unwrap().write(folder.path("run.bin")).unwrap();
    folder.ok("render run.bin --html - --source app")
}

#[test]
fn a_page_holds_the_profiled_files_and_no_namesakes() {
    let folder = Folder::with(&[
        ("app/main.py", "def serve(): 'SHOWN'"),
        ("app/secrets.py", "KEY = 'PRIVATE'"),
        ("app/json/decoder.py", "KEY = 'PRIVATE'"),
    ]);
    for namesake in [
        ("token_hex", "/usr/lib/python3.11/secrets.py"),
        ("<module>", "/opt/runtime/secrets.py"),
        ("token_hex", "secrets.py"),
        ("raw_decode", "/venv/lib/python3.11/site-packages/json/decoder.py"),
    ] {
        let page = page_of(&folder, &[("serve", "/ci/7/main.py"), namesake]);
        assert!(page.contains("SHOWN") && !page.contains("PRIVATE"), "{namesake:?}");
    }
    let installed = ("serve", "/venv/lib/python3.11/site-packages/app/main.py");
    assert!(page_of(&folder, &[installed]).contains("SHOWN"));
}

#[cfg(unix)]
#[test]
fn a_page_holds_no_hidden_file() {
    let folder = Folder::with(&[("app/.env", "PRIVATE"), ("app/.git/config", "PRIVATE")]);
    std::os::unix::fs::symlink(".env", folder.path("app/settings")).unwrap();
    for path in [".env", ".git/config", "/ci/app/.env", "settings"] {
        folder.write("c.info", format!("SF:{path}\nDA:1,1\nend_of_record\n"));
        let page = folder.ok("render c.info --html - --source app");
        assert!(page.contains("a hidden file") && !page.contains("PRIVATE"), "{path}");
    }
}

#[test]
fn packs_and_pages_keep_only_what_tells_runs_apart() {
    let folder =
        Folder::with(&[("someone/runs/a/r", "main 1\n"), ("someone/runs/b/r", "main 2\n")]);
    let runs = folder.path("someone/runs").display().to_string();
    folder.ok(&format!("pack {runs} -o p"));
    let listed = folder.json("show p --runs");
    let sources = listed["runs"].as_array().unwrap().iter().map(|run| &run["source"]);
    assert_eq!(Vec::from_iter(sources), ["runs/a/r", "runs/b/r"]);
    let page = folder.ok(&format!("render {runs} --html -"));
    assert!(page.contains("runs/b/r") && !page.contains("someone"));
}

#[test]
fn json_spells_out_control_characters() {
    let name = "a\u{1b}[2J\u{9b}b\u{202e}\u{7f}";
    let folder = Folder::with(&[("run", &format!("{name} 1\n"))]);
    assert!(folder.ok("show run --json").trim_end().bytes().all(|byte| (32..127).contains(&byte)));
    assert_eq!(folder.json("show run")["profiles"][0]["rows"][0]["key"][0], name);
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_no_control_characters_from_a_name() {
    let folder = Folder::with(&[("run", "a\u{1b}[2J\u{9b}b 1\n")]);
    for line in
        ["render run --csv -", "diff run run --csv /dev/stdout", "convert run --to speedscope -o -"]
    {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let status = folder.command(line).env("NO_COLOR", "1").stdout(terminal.slave).status();
        assert!(status.unwrap().success());
        let mut shown = Vec::new();
        // Reading a terminal whose other end is closed ends in an error.
        _ = std::io::Read::read_to_end(&mut std::fs::File::from(terminal.master), &mut shown);
        let shown = String::from_utf8(shown).unwrap();
        assert!(shown.contains("[2J") && !shown.contains(['\u{1b}', '\u{9b}']), "{line}: {shown}");
    }
}
