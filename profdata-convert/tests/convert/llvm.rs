//! The expected figures are those of llvm-cov.

use profdata_convert::{Error, Format, Loader, Source};
use profdata_core::ProfileData;

use crate::damage::assert_survives_damage;
use crate::lcov::totals;
use crate::support::*;

fn with(binary: &str) -> Loader {
    Loader::new().binary(testdata_path(&format!("native/{binary}")))
}

fn merged(loader: Loader, names: &[String]) -> ProfileData {
    let sources = names.iter().map(|name| Source::file(testdata_path(&format!("native/{name}"))));
    loader.load(&Vec::from_iter(sources)).unwrap().into_profiles().remove(0)
}

fn runs(version: u32) -> [String; 2] {
    ["squares", "triangles"].map(|name| format!("{name}-{version}.profraw"))
}

fn lines(profile: &ProfileData) -> Vec<(u32, u64)> {
    profile.as_coverage().unwrap().files().flat_map(|file| file.lines()).collect()
}

#[test]
fn each_version_gives_the_counts_of_llvm_cov() {
    let theirs = read(testdata("native/both.info"));
    let indexed = [14, 22].map(|version| vec![format!("both-{version}.profdata")]);
    let raw = [14, 18, 22].map(|version| runs(version).to_vec());
    for (names, version) in raw.iter().chain(&indexed).zip([14, 18, 22, 14, 22]) {
        let ours = merged(with(&format!("shapes-{version}")), names);
        assert_eq!(lines(&ours), lines(&theirs), "{names:?}");
        assert_eq!(totals(&ours), [(12, 11), (3, 2), (6, 5), (13, 11)], "{names:?}");
    }
}

#[test]
fn stored_runs_merge_as_the_raw_ones_do() {
    let each = runs(22).map(|name| merged(with("shapes-22"), &[name]));
    let stored = each.map(|run| read(exported(&run, Format::Native).0));
    assert_eq!(ProfileData::merge(stored).unwrap(), merged(with("shapes-22"), &runs(22)));
}

#[test]
fn a_line_has_the_highest_sum_of_its_regions_and_not_the_sum_of_their_highest() {
    let raw = testdata("native/squares-22.profraw");
    let words = |counts: [u64; 3]| counts.map(u64::to_le_bytes).concat();
    // The calls of `area`, its early returns, and the macro's first outcome.
    let at = raw.windows(24).position(|it| it == words([3, 3, 0])).unwrap();
    let run = |counts| Source::bytes("run", [&raw[..at], &words(counts), &raw[at + 24..]].concat());
    let loaded = with("shapes-22").load(&[run([1, 9, 0]), run([9, 1, 0])]).unwrap();
    assert!(lines(&loaded.profiles()[0]).contains(&(6, 10)));
}

#[test]
fn each_profile_finds_its_binary_in_a_folder() {
    let all = merged(with(""), &[runs(18), runs(22)].concat());
    assert!(lines(&all).contains(&(17, 12)));
    // It has no build id, so its functions' hashes tell.
    assert!(lines(&merged(with(""), &runs(14))).contains(&(17, 6)));
}

#[test]
fn a_missing_or_rebuilt_binary_is_an_error_that_names_both() {
    let refusal = |loader, version| {
        let error =
            load(loader, testdata(&format!("native/squares-{version}.profraw"))).unwrap_err();
        assert!(matches!(error, Error::NoBinary { .. }), "{error}");
        error.to_string()
    };
    assert!(refusal(Loader::new(), 22).contains("--binary"));
    let rebuilt = refusal(with("shapes-18"), 22);
    assert!(["input", "shapes-18", "rebuilt"].iter().all(|it| rebuilt.contains(it)), "{rebuilt}");
    assert!(refusal(with("spin"), 14).contains("its functions"));
    assert!(matches!(load(with("nowhere"), "a 1"), Err(Error::Read { .. })));
}

#[test]
fn other_versions_and_kinds_are_refused_by_name() {
    for (at, byte, reason) in [(8, 11, "raw version 11"), (15, 1, "profile-guided")] {
        let mut bytes = testdata("native/squares-22.profraw");
        bytes[at] = byte;
        assert!(fault(with("shapes-22"), bytes).1.contains(reason), "{reason}");
    }
}

#[test]
fn the_profiles_of_several_modules_in_one_file_add_up() {
    let joined = runs(22).map(|name| testdata(&format!("native/{name}"))).concat();
    let ours = read_with(with("shapes-22"), joined);
    assert_eq!(lines(&ours), lines(&read(testdata("native/both.info"))));
}

#[test]
fn damage_is_survived() {
    for name in ["squares-22.profraw", "both-22.profdata"] {
        assert_survives_damage(&with("shapes-22"), &testdata(&format!("native/{name}")));
    }
}

#[test]
fn a_run_of_a_stored_pack_keeps_the_lines_that_it_did_not_reach() {
    let pack = testdata("golden/v1-listings/pack.bin");
    assert_eq!(lines(&read(&pack)), lines(&read(testdata("native/both.info"))));
    let one = read_with(Loader::new().where_label("test", "squares-22"), pack);
    assert_eq!(lines(&one), lines(&merged(with("shapes-22"), &runs(22)[..1])));
}
