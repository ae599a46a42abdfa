//! Well-known files that no reader takes, and the commands that convert them.

use memchr::memmem;

use crate::text::capture::lines_with;
use crate::text::head_lines;
use crate::text::json::head_keys;

/// What an input that begins with `head` is and what to do with it, as the end of "FILE is …".
/// A semicolon separates the two.
pub fn advice(head: &[u8]) -> Option<&'static str> {
    binary(head).or_else(|| json(head)).or_else(|| text(head))
}

fn holds(head: &[u8], text: &str) -> bool {
    memmem::find(head, text.as_bytes()).is_some()
}

fn binary(head: &[u8]) -> Option<&'static str> {
    let begins = |magic: &[u8]| head.starts_with(magic);
    // memray compresses with LZ4, whose first literals follow its short header.
    let is_lz4 = begins(b"\x04\x22\x4d\x18");
    Some(if begins(b"PERFILE2") || begins(b"2ELIFREP") {
        "perf's recording; this build lacks the feature perf-data, so give it `perf script`'s text"
    } else if begins(b"SQLite format 3\0") {
        "an SQLite database; if it is coverage.py's, run `coverage json --show-contexts`"
    } else if begins(b"\0cvm") || begins(b"\0cwm") {
        "Go's binary coverage; run `go tool covdata textfmt -i=DIR -o cover.out` on its folder"
    } else if begins(b"\x01\xc0\xc0") {
        "JaCoCo's execution data; run \
         `java -jar jacococli.jar report FILE --classfiles DIR --xml jacoco.xml`"
    } else if begins(b"memray\0") || is_lz4 && holds(&head[..head.len().min(64)], "memray\0") {
        "memray's capture; run `memray transform speedscope -o out.json FILE`"
    } else if [b"adcg", b"gcda", b"oncg", b"gcno"].into_iter().any(|magic| begins(magic))
        && head.contains(&0)
    {
        "GCC's coverage data; run `gcov --json-format --branch-probabilities --stdout *.gcda > cov.json`"
    } else if begins(b"Nettrace") {
        ".NET's trace; run `dotnet-trace convert --format speedscope FILE`"
    } else if begins(b"\xfd7zXZ\0") {
        "compressed with xz; run `xz -dc FILE | profdata show -`"
    } else if begins(b"BZh") && head.get(4..10) == Some(b"1AY&SY") {
        "compressed with bzip2; run `bzip2 -dc FILE | profdata show -`"
    } else if is_lz4 {
        "compressed with LZ4; run `lz4 -dc FILE | profdata show -`"
    } else if begins(b"PK\x03\x04") {
        "a zip archive; run `unzip FILE -d DIR`, and give that folder"
    } else if head.get(257..262) == Some(b"ustar") && head.contains(&0) {
        "a tar archive; run `tar -xf FILE -C DIR`, and give that folder"
    } else {
        return None;
    })
}

fn json(head: &[u8]) -> Option<&'static str> {
    head_keys(head).find_map(|key| {
        Some(match (key.top, key.name) {
            (b"gcovr/format_version", _) => "gcovr's JSON; run `gcovr -r . --lcov cov.lcov`",
            (b"data", b"expansions" | b"segments" | b"instantiations") => {
                "LLVM's coverage JSON; give the .profraw or .profdata files, with --binary"
            }
            (b"result", b"isBlockCoverage" | b"scriptId") => {
                "V8's raw coverage; run `c8 report --temp-directory DIR -r lcovonly`"
            }
            (b"start_call_stack" | b"frame_records", _) => {
                "pyinstrument's session; run `pyinstrument --load FILE -r speedscope -o out.json`"
            }
            (b"root_frame", _) => {
                "pyinstrument's call tree; record again with \
                 `pyinstrument -r speedscope -o out.json PROGRAM`"
            }
            (b"recording", b"events") => PRINTED_JFR,
            (b"snapshot", b"node_fields") => {
                "a heap snapshot, which has no call stacks; record with `node --heap-prof`"
            }
            _ => return None,
        })
    })
}

const PRINTED_JFR: &str = "what `jfr print` wrote; give the .jfr recording itself";

fn text(head: &[u8]) -> Option<&'static str> {
    let first = head_lines(head).next()?.trim_ascii_start();
    let is_hex = |word: &[u8]| word.iter().all(u8::is_ascii_hexdigit);
    let is_version = |rest: &[u8]| rest.split(|&byte| byte == b' ').all(is_hex);
    Some(if first.strip_prefix(b"v ").is_some_and(is_version) && holds(head, "\nI ") {
        "heaptrack's data; run `heaptrack_print FILE -F out.folded`"
    } else if first.starts_with(b"jdk.") && first.ends_with(b" {") {
        PRINTED_JFR
    } else if first.starts_with(b"heap profile:") || first.starts_with(b"heap_v2/") {
        "a heap profile of gperftools, jemalloc or Go, as text; run \
         `pprof -proto BINARY FILE > out.pb.gz`"
    } else if lines_with(head, " %  ").any(|line| line.starts_with(b"ROOT ") && holds(line, " : "))
    {
        "the timing report of a Julia before 1.10; record again with a later one"
    } else if first.starts_with(b"v8-version,") {
        "V8's log; record again with `node --cpu-prof`"
    } else if first.starts_with(b"-:") && holds(first, "0:Source:") {
        "gcov's listing; run gcov again with `--json-format --branch-probabilities`"
    } else {
        return None;
    })
}
