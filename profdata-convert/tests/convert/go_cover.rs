use profdata_convert::{Format, Loader, Place};

use crate::coverage_merging::merged;
use crate::lcov::{line_counts, totals};
use crate::support::*;

const PROFILE: &str = "\
mode: atomic
C:/my app/a.go:3.14,4.9 2 5
C:/my app/a.go:4.9,5.3 1 0
mode: atomic
C:/my app/a.go:3.14,4.9 2 1
";

#[test]
fn equal_blocks_add_up_and_a_line_takes_its_highest() {
    let profile = read(PROFILE);
    assert_eq!(totals(&profile), [(3, 2), (0, 0), (0, 0), (3, 2)]);
    assert_eq!(line_counts(&profile), [(3, 6), (4, 6), (5, 0)]);
    assert_robust(Loader::new(), PROFILE);
    assert_eq!(read(PROFILE.replace("mode: atomic\n", "")), profile);
    assert_eq!(totals(&read("mode: set\n")), [(0, 0); 4]);
}

#[test]
fn blocks_are_exported_as_their_lines() {
    for format in [Format::Lcov, Format::Cobertura] {
        let (bytes, losses) = exported(&read(PROFILE), format);
        assert_eq!(line_counts(&read(bytes)), line_counts(&read(PROFILE)));
        assert_eq!(losses, ["the blocks of statements, which are written as their lines"]);
    }
}

#[test]
fn a_bad_block_is_named_by_line() {
    for block in ["a.go:1.1,2.2 1", "a.go:1.1,2.2 1 x", "a.go:1.1,4000000000.2 1 1", "mode: x"] {
        assert_eq!(fault(Loader::new(), format!("mode: set\n{block}\n")).0, Place::Line(2));
    }
}

#[test]
fn long_blocks_share_one_limit_and_repeats_are_free() {
    let block = "a.go:1.1,600000.1 1 1\n";
    assert_eq!(totals(&read(block.repeat(3)))[0], (600_000, 600_000));
    let (place, reason) = fault(Loader::new(), format!("{block}b{block}"));
    assert_eq!(place, Place::Line(2));
    assert!(reason.contains("limit of 1048576 lines"), "{reason}");
}

#[test]
fn set_mode_merges_by_or_and_an_empty_block_has_no_lines() {
    let set = "mode: set\na.go:1.1,2.2 1 1\na.go:4.1,6.2 0 0\n";
    let profile = merged(&[set, set]);
    assert_eq!(line_counts(&profile), [(1, 1), (2, 1)]);
    assert_eq!(exported_text(&profile, Format::GoCover), set);

    let mixed = merged(&[set, "mode: count\na.go:1.1,2.2 1 5\n"]);
    let expected = "mode: count\na.go:1.1,2.2 1 6\na.go:4.1,6.2 0 0\n";
    assert_eq!(exported_text(&mixed, Format::GoCover), expected);
}

#[test]
fn lines_are_exported_as_blocks() {
    let (bytes, losses) =
        exported(&read("SF:a.go\nDA:3,2\nDA:4,0\nend_of_record"), Format::GoCover);
    assert_eq!(line_counts(&read(bytes)), [(3, 2), (4, 0)]);
    assert_eq!(losses, ["real blocks, so each line counts as one statement"]);
}
