use profdata_convert::{Format, Loader, Place, Source};
use profdata_core::{CoverageBuilder, ProfileData};

use crate::support::*;

const TRACEFILE: &str = "\
# a comment
TN:unit
SF:C:\\a b\\pick.cpp
VER:1
FN:2,6,pick<K, V>
FNDA:4,pick<K, V>
FNL:0,8
FNA:0,1,main
FNA:0,0,start
BRDA:3,0,10,1
BRDA:3,e0,2,0
BRDA:3,f1,f(a, b),-
MCDC:3,2,t,1,0,a
DA:2,4,c2Vlbg
DA:3,0
LF:99
end_of_record
";

/// Found and hit of lines, functions, branches and statements.
pub fn totals(profile: &ProfileData) -> [(u64, u64); 4] {
    let all = profile.as_coverage().unwrap().summary();
    [all.lines(), all.functions(), all.branches(), all.statements()].map(|n| (n.found(), n.hit()))
}

pub fn line_counts(profile: &ProfileData) -> Vec<(u32, u64)> {
    profile.as_coverage().unwrap().files().flat_map(|file| file.lines()).collect()
}

#[test]
fn records_of_both_versions_are_read_and_written_for_both() {
    let profile = read(TRACEFILE);
    assert_eq!(totals(&profile), [(2, 1), (3, 2), (3, 1), (0, 0)]);
    assert_robust(Loader::new(), TRACEFILE);

    let (bytes, losses) = exported(&profile, Format::Lcov);
    let expected = "TN:\nSF:C:\\a b\\pick.cpp\nFN:2,pick<K, V>\nFN:8,main\nFN:8,start\n\
        FNDA:4,pick<K, V>\nFNDA:1,main\nFNDA:0,start\nFNF:3\nFNH:2\n\
        BRDA:3,0,2,0\nBRDA:3,0,10,1\nBRDA:3,1,f(a, b),-\nBRF:3\nBRH:1\n\
        DA:2,4\nDA:3,0\nLF:2\nLH:1\nend_of_record\n";
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
    assert!(losses[2] == "the last lines of functions" && losses[3].ends_with("only lcov 2 shows"));
    assert_eq!(exported_text(&read(expected), Format::Lcov), expected);
}

#[test]
fn joined_files_add_up_even_without_a_line_break_between() {
    let section = "SF:a\nDA:1,2\nDA:2,0\nend_of_record";
    assert_eq!(line_counts(&read(section.repeat(3))), [(1, 6), (2, 0)]);
}

#[test]
fn odd_counts_are_clamped_and_rounded() {
    let text =
        format!("SF:a\nDA:1,-3\nDA:2,1.5e+3\nDA:3,1e99\nDA:4,{}\nend_of_record", "9".repeat(50));
    let loaded = load(Loader::new(), text).unwrap();
    let expected = [(1, 0), (2, 1500), (3, u64::MAX), (4, u64::MAX)];
    assert_eq!(line_counts(&loaded.profiles()[0]), expected);
    assert_eq!(loaded.notes().warnings(), ["input: negative counts are read as 0"]);
}

#[test]
fn bad_and_cut_input_is_named_by_line() {
    for (text, line) in [
        ("SF:a\nDA:1,1\n", 2),
        ("SF:a\nDA:1,1\nSF:b\nend_of_record\n", 3),
        ("SF:a\nDA:1,x\nend_of_record\n", 2),
        ("SF:a\nBRDA:1,0,1\nend_of_record\n", 2),
        ("SF:a\nFNA:0,1,f\nend_of_record\n", 2),
        ("SF:a\nXY:1\nend_of_record\n", 2),
        ("TN:\nDA:1,1\n", 2),
    ] {
        assert_eq!(fault(Loader::new(), text).0, Place::Line(line), "{text}");
    }
}

#[test]
fn no_name_forges_a_record() {
    let mut builder = CoverageBuilder::new();
    builder.add_function("a\nDA:9,9", "7,f\nend_of_record", (1, 0), 2);
    builder.add_branch("a\nDA:9,9", 1, ("0,0", "x\nDA:8,8"), Some(1));
    let profile = builder.build();
    let (bytes, losses) = exported(&profile, Format::Lcov);
    assert_eq!(totals(&read(bytes)), totals(&profile));
    assert!(losses[0].starts_with("the spelling of names"));
}

#[test]
fn the_three_coverage_formats_merge() {
    let inputs = [
        "SF:a.go\nDA:1,1\nend_of_record\n",
        "mode: count\na.go:1.1,2.2 1 2\n",
        r#"<coverage><packages><class filename="a.go"><line number="1" hits="4"/></class></packages></coverage>"#,
    ];
    let sources = inputs.map(|text| Source::bytes("input", text.as_bytes().to_vec()));
    assert_eq!(line_counts(&Loader::new().load(&sources).unwrap().profiles()[0]), [(1, 7), (2, 2)]);
}

#[test]
fn what_never_ran_is_kept_in_each_run_and_after_a_bad_input() {
    let unrun = "SF:a.c\nFN:1,f\nFNDA:0,f\nBRDA:1,0,0,-\nBRDA:1,0,1,-\nDA:1,0\nend_of_record\n";
    let evaluated = unrun.replace("0,-", "0,0");
    let inputs = [&unrun.replace("end_of_record", "broken"), unrun, &evaluated, unrun];
    let inputs = inputs.map(|text| Source::bytes("input", text.into()));
    let loader = Loader::new().keep_going(true).threads(1.try_into().unwrap());
    let merged = loader.load(&inputs).unwrap().into_profiles().remove(0);
    assert_eq!(merged, ProfileData::merge([unrun, &evaluated, unrun].map(read)).unwrap());

    let packs = loader.load_packs(&inputs).unwrap().into_packs();
    let rows = packs[0].runs().iter().map(|run| run.listed().count());
    assert_eq!(Vec::from_iter(rows), [4, 4, 4]);
}

#[test]
fn numbers_of_every_length_are_exact() {
    let digits = ["9876543210987654321", "9999999999999999999", "1000000000000000000"];
    let counts =
        (1..=19).flat_map(|length| digits.map(|all| all[..length].parse::<u64>().unwrap()));
    let lines = Vec::from_iter((99_999_960u32..).zip(counts));
    let records =
        String::from_iter(lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
    let profile = read(format!("SF:a\n{records}end_of_record\n"));
    assert_eq!(
        Vec::from_iter(profile.as_coverage().unwrap().files().next().unwrap().lines()),
        lines
    );
    for near_digit in ['/', ':', 'é'] {
        let text = format!("SF:a\nDA:1,2{near_digit}\nend_of_record\n");
        assert_eq!(fault(Loader::new(), text).0, Place::Line(2));
    }
}

/// A section that repeats an earlier one is only compared with it, so each of these differs from
/// the first in a way that such a comparison could miss.
#[test]
fn a_list_that_nearly_repeats_adds_up_as_if_it_were_read_alone() {
    let first = "BRDA:1,0,0,-\nBRDA:1,0,1,-\nBRDA:12,0,0,2\nBRDA:12,1,0,0\nBRF:4\n\
        DA:0,1\nDA:1,0\nDA:12,3\nDA:9999,0\nDA:10000,5\nLF:5\n";
    let section = |path: &str, records: &str| format!("SF:{path}\n{records}end_of_record\n");
    let edits = [
        ("\n", "\r\n"),
        ("DA:1,0\n", ""),
        ("DA:1,0\n", "DA:1,0\nDA:1,7\n"),
        ("DA:1,0\n", "DA:11,0\n"),
        ("DA:1,0\n", "DA:1,07\n"),
        ("DA:1,0\n", "DA:1,12345678901\n"),
        ("DA:12,3", "DA:123,3"),
        ("DA:12,3", "DA:1,3"),
        ("DA:9999,0", "DA:9998,0"),
        ("1,0,1,-", "1,0,1,0"),
        ("1,0,1,-", "1,0,2,-"),
        ("1,0,1,-", "1,0,11,4"),
        ("12,1,0,0", "12,0,1,6"),
        ("12,0,0,2", "12,0,0,-"),
    ];
    for (old, new) in edits {
        let second = first.replace(old, new);
        let texts = [section("a.c", first), section("b.c", &second), section("a.c", &second)];
        // An indented record is left to the general reader.
        let general = read(texts.concat().replace('\n', "\n "));
        let expected = exported_text(&general, Format::Lcov);
        assert_eq!(exported_text(&read(texts.concat()), Format::Lcov), expected, "{new:?}");
    }

    let damaged = section("a.c", first) + &section("a.c", &first.replace("DA:12,3", "DA:12,3x"));
    assert_eq!(fault(Loader::new(), damaged).0, Place::Line(22));
}
