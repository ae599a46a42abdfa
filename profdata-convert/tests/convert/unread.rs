use profdata_convert::{Error, Loader};

use crate::support::{gzip, load};

#[test]
fn a_well_known_file_is_refused_with_the_command_that_converts_it() {
    let cases: [(&[u8], &str); 14] = [
        (b"SQLite format 3\0\x10\0", "coverage json --show-contexts"),
        (b"adcg*22B\0", "gcov --json-format"),
        (b"\0cwm\x01\0\0\0", "go tool covdata"),
        (br#"{"gcovr/format_version": "0.14", "files": []}"#, "gcovr"),
        (br#"{"data": [{"files": [{"expansions": []}]}]}"#, ".profraw"),
        (br#"{"result": [{"scriptId": "1"}]}"#, "c8 report"),
        (b"\x01\xc0\xc0\x10\x07", "jacococli"),
        (b"memray\0\x0b\0", "memray transform"),
        (br#"{"duration": 1, "frame_records": []}"#, "pyinstrument --load"),
        (br#"{"duration": 1, "root_frame": null}"#, "pyinstrument -r speedscope"),
        // These three would pass for folded stacks.
        (b"v 10500 3\nX ./a 1\nI 1000 3e8\nt 1 0\nc 10\n", "heaptrack_print"),
        (b"jdk.GCPhasePause {\n  gcId = 1\n  depth = 2\n}\n", ".jfr"),
        (b"ROOT      : 75.00 %   30\nGC        : 25.00 %   10\n", "Julia before 1.10"),
        (b"\xfd7zXZ\0\0", "xz -dc"),
    ];
    for (bytes, command) in cases {
        for bytes in [bytes.to_vec(), gzip(bytes)] {
            let error = load(Loader::new(), bytes).unwrap_err();
            assert!(matches!(error, Error::Unrecognised { advice: Some(_), .. }), "{error}");
            assert!(error.to_string().contains(command), "{error}");
        }
    }
}
