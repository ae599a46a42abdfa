//! Input past a limit is refused by that limit's name.

use profdata_convert::{Format, Loader, Source, export};
use profdata_core::{CountersBuilder, CoverageBuilder, Metric, Span, Unit};

use crate::support::*;

fn refusal(loader: Loader, bytes: impl AsRef<[u8]>) -> String {
    load(loader, bytes).map(drop).unwrap_err().to_string()
}

const MEMORY: &str = "needs memory past the limit of 512 MiB plus 32 times its size";
const TWICE: &str =
    "compressed twice, and inflates past the limit of 16 MiB plus 50 times its size";

/// About `count` MiB of `piece`, gzipped. Joined members spare compressing them all.
fn mebibytes(piece: impl AsRef<[u8]>, count: usize) -> Vec<u8> {
    gzip(&piece.as_ref().repeat((1 << 20) / piece.as_ref().len())).repeat(count)
}

#[test]
fn one_layer_of_gzip_may_have_any_ratio() {
    let comments = mebibytes(format!("#{}\n", "x".repeat(1022)), 64);
    let tracefile = [gzip(b"TN:\nSF:a\n"), comments, gzip(b"DA:1,2\nend_of_record\n")].concat();
    assert_eq!(read(&tracefile), read("TN:\nSF:a\nDA:1,2\nend_of_record\n"));
    assert!(refusal(Loader::new(), gzip(&tracefile)).ends_with(TWICE));
}

#[test]
fn the_gzipped_speedscope_file_of_an_idle_service_is_read() {
    let (sample, weight) = (format!("{:<64}", "[0,1],"), format!("{:<64}", "10,"));
    let file = [
        gzip(br#"{"shared": {"frames": [{"name": "main"}, {"name": "wait"}]}, "#),
        gzip(br#""profiles": [{"type": "sampled", "unit": "none", "samples": ["#),
        mebibytes(sample, 24),
        gzip(br#"[0]], "weights": ["#),
        mebibytes(weight, 24),
        gzip(b"1]}]}"),
    ];
    assert_eq!(rows(&read(file.concat())), ["main 1", "main|wait 3932160"]);
}

#[test]
fn what_a_reader_holds_back_counts_as_memory() {
    for (format, start, piece, count) in [
        (Format::Pprof, "", "\x32\x00", 24),
        (Format::Speedscope, r#"{"name": ""#, "x", 128),
        (Format::Starlark, "File,Span,Duration(s),Count\n", ",", 48),
    ] {
        let file = [gzip(start.as_bytes()), mebibytes(piece, count)].concat();
        let message = refusal(Loader::new().format(format), file);
        assert!(message.contains(MEMORY), "{format}: {message}");
    }
}

#[test]
fn a_small_gzip_file_cannot_make_a_huge_tree() {
    let frames = gzip(format!("{} 1\n", ";f".repeat(1 << 20)).as_bytes());
    let stacks = (0..40).flat_map(|first| [gzip(format!("f{first}").as_bytes()), frames.clone()]);
    assert!(refusal(Loader::new(), Vec::from_iter(stacks.flatten())).ends_with(MEMORY));
}

#[test]
fn gzip_cannot_multiply_the_compression_of_records() {
    let record = exported(&read(format!("{} 1", "f".repeat(20 << 20))), Format::Native).0;
    let message = refusal(Loader::new(), gzip(&record));
    assert!(message.contains("for a gzipped file this size"), "{message}");
    assert_eq!(read(record).total("samples"), Some(1));
}

#[test]
fn a_span_cannot_be_exported_as_billions_of_lines() {
    let covering = |last| {
        let mut coverage = CoverageBuilder::new();
        coverage.add_span("a.go", Span::new((1, 1), (last, 1)).covering_lines(), 1);
        coverage.add_span("a.go", Span::new((2, 1), (last, 1)).covering_lines(), 1);
        [coverage.build()]
    };
    for format in [Format::Lcov, Format::Cobertura] {
        // A buffer that fills up, so that a failure is no endless output.
        let error = export(&covering(u32::MAX), format, &mut [0; 1 << 10][..]).unwrap_err();
        assert!(error.to_string().contains("cover 4294967295 lines, past the limit"), "{error}");
        assert!(exported_text(&covering(100_000)[0], format).contains("100000"));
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
    let (padding, outer) = (nested(6, &[b'x'; 16_000]).repeat(120), |id: u8| {
        nested(4, &[8, id, 0x22, 4, 8, 1, 0x10, id])
    });
    let sample =
        |id| nested(2, &[&nested(1, &[&[1; 1000][..], &[id]].concat())[..], b"\x10\x01"].concat());
    let distinct = (2..32).flat_map(|id| [outer(id), sample(id)].concat());
    let file = [&tables[..], &location, &padding, &Vec::from_iter(distinct)].concat();
    assert!(refusal(Loader::new(), gzip(&file)).contains(MEMORY));
}

#[cfg(unix)]
#[test]
fn a_folder_that_links_to_itself_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(folder.path(), folder.path().join("again")).unwrap();
    let error = Loader::new().load(&Source::expand(&folder).unwrap()).unwrap_err();
    assert!(error.to_string().ends_with("it links to a folder that holds it"), "{error}");
}
