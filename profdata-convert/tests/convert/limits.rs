//! Input past a limit is refused by that limit's name.

use profdata_convert::{Format, Loader, Source};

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
fn a_line_or_a_stack_without_end_is_refused() {
    let folded = || Loader::new().format(Format::Folded);
    assert!(
        refusal(folded(), format!("{} 1", ";".repeat(2_000_000)))
            .contains("limit of 2000000 frames")
    );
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
}

#[cfg(unix)]
#[test]
fn a_folder_that_links_to_itself_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(folder.path(), folder.path().join("again")).unwrap();
    assert!(Source::expand(&folder).unwrap_err().to_string().contains("loop"));
}
