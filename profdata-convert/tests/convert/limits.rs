//! Input past a limit is refused by that limit's name.

use profdata_convert::{Format, Loader, Source, export};
use profdata_core::{CountersBuilder, Metric, Unit};

use crate::support::*;

fn refusal(loader: Loader, bytes: impl AsRef<[u8]>) -> String {
    load(loader, bytes).map(drop).unwrap_err().to_string()
}

#[test]
fn a_gzip_bomb_is_refused() {
    let bomb = gzip(&b"\x32\x00".repeat(1 << 19)).repeat(40);
    assert!(refusal(Loader::new(), bomb).ends_with("inflates past the limit of 50 times its size"));
}

#[test]
fn gzipped_text_has_a_limit_too_and_stacks_have_a_higher_one() {
    let megabytes =
        |line: &str, count| gzip(line.repeat((1 << 20) / line.len()).as_bytes()).repeat(count);
    let comment = format!("#{}\n", "x".repeat(1022));
    let tracefile = [gzip(b"TN:\nSF:a\n"), megabytes(&comment, 64)].concat();
    assert!(refusal(Loader::new(), tracefile).ends_with("the limit of 50 times its size"));
    let stacks = [gzip(b"a;b 1\n"), megabytes(&comment, 64)].concat();
    assert_eq!(read(&stacks).total("samples"), Some(1));
    assert!(refusal(Loader::new(), gzip(&stacks)).ends_with("the limit of 500 times its size"));
}

#[test]
fn a_small_gzip_file_cannot_make_a_huge_tree() {
    let stacks = |stack: fn(u8) -> String| String::from_iter((1..6).map(stack));
    for text in [
        stacks(|first| format!("f{first}{} 1\n", ";".repeat(1_500_000))),
        stacks(|first| format!("c 1 1.0: e:\n{}\t{first}\n\n", "\t0\n".repeat(1_100_000))),
        speedscope(&stacks(|first| format!("[{first}{}],", ",0".repeat(1_100_000)))),
    ] {
        let message = refusal(Loader::new(), gzip(text.as_bytes()));
        assert!(message.ends_with("limit of 4 call paths for each byte of its file"), "{message}");
    }
}

fn speedscope(samples: &str) -> String {
    format!(r#"{{"profiles": [{{"samples": [{samples}"#)
}

#[test]
fn a_gzipped_profdata_file_is_read_as_a_stream() {
    let record = exported(&read(format!("{} 1", "f".repeat(1 << 20))), Format::Native).0;
    assert_eq!(read(gzip(&record.repeat(40))).total("samples"), Some(40));
}

#[test]
fn a_long_metric_is_neither_read_nor_written() {
    let named = |length| {
        let mut counters = CountersBuilder::new();
        counters.add(&Metric::new("n".repeat(length), Unit::COUNT), 1).unwrap();
        [counters.build().unwrap()]
    };
    assert_eq!([read(exported(&named(1024)[0], Format::Native).0)], named(1024));
    let error = export(&named(1025), Format::Native, Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with("limit of 1024 bytes"));
    let pprof = [&b"\x0a\x02\x08\x01\x32\x00\x32\x81\x08"[..], &[b'n'; 1025]].concat();
    assert!(refusal(Loader::new(), pprof).ends_with("limit of 1024 bytes"));
}

#[test]
fn a_line_or_a_stack_without_end_is_refused() {
    let folded = || Loader::new().format(Format::Folded);
    for text in [
        format!("{} 1", ";".repeat(2_000_000)),
        format!("c 1 1.0: e:\n{}", "\t0\n".repeat(2_000_001)),
        speedscope(&format!("[0{}]", ",0".repeat(2_000_000))),
    ] {
        assert!(refusal(Loader::new(), text).contains("limit of 2000000 frames"));
    }
    assert!(refusal(folded(), vec![b'a'; 200 << 20]).contains("line is past the limit"));
}

#[test]
fn inlining_cannot_multiply_a_small_pprof_file() {
    let nested = |field: u8, content: &[u8]| {
        [&[field << 3 | 2, content.len() as u8 | 0x80, (content.len() >> 7) as u8], content]
            .concat()
    };
    let location = nested(4, &[&b"\x08\x01"[..], &b"\x22\x02\x08\x01".repeat(1000)].concat());
    let sample = nested(2, &[&nested(1, &[1; 1000])[..], b"\x10\x01"].concat());
    let tables = b"\x0a\x04\x08\x01\x10\x01\x2a\x04\x08\x01\x10\x01\x32\x00\x32\x01f";
    let file = [&tables[..], &location, &sample.repeat(3)].concat();
    assert!(refusal(Loader::new(), file).contains("limit of 16 frames for each byte"));

    // With enough bytes for that many frames, and stacks that differ from their first frame on.
    let (padding, outer) = (nested(6, &[b'x'; 16_000]).repeat(30), |id: u8| {
        nested(4, &[8, id, 0x22, 4, 8, 1, 0x10, id])
    });
    let sample =
        |id| nested(2, &[&nested(1, &[&[1; 1000][..], &[id]].concat())[..], b"\x10\x01"].concat());
    let distinct = (2..9).flat_map(|id| [outer(id), sample(id)].concat());
    let file = [&tables[..], &location, &padding, &Vec::from_iter(distinct)].concat();
    assert!(refusal(Loader::new(), gzip(&file)).contains("limit of 4 call paths for each byte"));
}

#[cfg(unix)]
#[test]
fn a_folder_that_links_to_itself_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(folder.path(), folder.path().join("again")).unwrap();
    let error = Loader::new().load(&Source::expand(&folder).unwrap()).unwrap_err();
    assert!(error.to_string().ends_with("it links to a folder that holds it"), "{error}");
}
