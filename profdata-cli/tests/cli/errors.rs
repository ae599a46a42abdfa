use crate::support::Folder;

fn folder() -> Folder {
    let folder = Folder::with(&[
        ("good", "a 1\n"),
        ("empty", ""),
        ("prose", "Dear reader,\nthis is no profile.\n"),
        ("line", "a 1\nb\u{1b}[2J\nc 1\n"),
        ("huge", "a 9223372036854775807\n"),
        ("out", "old"),
    ]);
    let folder = folder.copy("golden/v1/coverage.bin", "coverage");
    let mut bytes = std::fs::read(folder.path("coverage")).unwrap();
    folder.write("cut", &bytes[..70]);
    bytes[70] ^= 1;
    folder.write("flipped", bytes);
    folder
}

#[test]
fn bad_input_is_named_with_advice_and_nothing_is_written() {
    let folder = folder();
    let files = folder.files();
    for (input, expected) in [
        ("missing", "cannot read missing: "),
        ("empty", "empty is empty"),
        ("prose", "prose is in no format that profdata knows; it begins \"Dear reader,\""),
        ("line", "line: line 2: bad folded input"),
        ("cut", "cut: at byte 0: the record is cut short"),
        ("flipped", "flipped: at byte 0: the record's body does not match its checksum"),
        ("coverage", "cannot merge coverage: it holds coverage, but good holds stacks"),
        (
            "huge",
            "the samples of \"a\" does not fit in 64 bits; the largest values are in good, huge",
        ),
    ] {
        for command in ["merge -o out", "merge", "render --flame out", "convert --to folded -o new"]
        {
            let message = folder.error(&format!("{command} good {input}"));
            assert!(message.starts_with(&format!("error: {expected}")), "{message}");
            assert!(message.contains("\nhint: ") && !message.contains('\u{1b}'), "{message}");
        }
    }
    assert_eq!((folder.read("out").as_str(), folder.files()), ("old", files));
}

#[test]
fn keep_going_names_each_file_that_it_skips() {
    let (shown, said) = folder().expect(0, "show good cut line good --keep-going");
    assert!(shown.contains("total: samples 2"));
    let skipped = said.lines().map(|line| line.split(": ").nth(2).unwrap());
    assert_eq!(Vec::from_iter(skipped), ["cut", "line"]);
}

#[test]
fn verify_reports_on_every_file() {
    let folder = folder();
    let (sound, bad) = folder.expect(2, "verify cut coverage flipped good");
    assert_eq!(sound, "coverage: ok (coverage)\ngood: ok (stacks)\n");
    assert_eq!(bad.matches("error: ").count(), 2);
    folder.ok("verify coverage");
}

#[test]
fn one_failed_output_stops_them_all() {
    let folder = folder();
    assert!(
        folder
            .error("render good --flame out --csv nowhere/t.csv")
            .contains("cannot write nowhere/t.csv")
    );
    assert!(folder.error("render coverage --flame out").contains("hint: use `profdata show`"));
    assert_eq!(folder.read("out"), "old");
}

#[test]
fn an_empty_profile_is_valid_once_its_format_is_named() {
    let folder = folder();
    folder.ok("merge empty --from folded");
    folder.ok("render --flame out.svg --csv out.csv");
    assert_eq!((folder.total(""), folder.read("out.csv").lines().count()), (0, 1));
}
