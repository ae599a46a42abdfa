use std::path::{Path, PathBuf};

use profdata_convert::{Error, Format, Loaded, Loader, Place, Source, export};
use profdata_core::{Frame, ProfileData};

pub fn testdata_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)
}

/// A file under `testdata/`.
pub fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(testdata_path(name)).unwrap()
}

/// Loads bytes under a name that says nothing of their format.
pub fn load(loader: Loader, bytes: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    loader.load(&[Source::bytes("input", bytes.as_ref().to_vec())])
}

/// The only profile in the bytes.
pub fn read_with(loader: Loader, bytes: impl AsRef<[u8]>) -> ProfileData {
    let [profile] = load(loader, bytes).unwrap().into_profiles().try_into().unwrap();
    profile
}

pub fn read(bytes: impl AsRef<[u8]>) -> ProfileData {
    read_with(Loader::new(), bytes)
}

/// The place and the reason for which the bytes are refused.
pub fn fault(loader: Loader, bytes: impl AsRef<[u8]>) -> (Place, String) {
    match load(loader, bytes) {
        Err(Error::Invalid { place, reason, .. }) => (place, reason),
        other => panic!("expected invalid input, got {other:?}"),
    }
}

/// Why the bytes are refused as cut short, and what is read of them on request.
pub fn cut_short(loader: Loader, bytes: impl AsRef<[u8]>) -> (String, Loaded) {
    match load(loader.clone(), &bytes) {
        Err(Error::CutShort { reason, .. }) => {
            let loaded = load(loader.keep_going(true), bytes).unwrap();
            assert!(loaded.notes().warnings().iter().any(|warning| warning.ends_with(&reason)));
            (reason, loaded)
        }
        other => panic!("expected input that is cut short, got {other:?}"),
    }
}

/// The exported bytes, and what they lack.
pub fn exported(profile: &ProfileData, format: Format) -> (Vec<u8>, Vec<String>) {
    let mut bytes = Vec::new();
    let losses = export(std::slice::from_ref(profile), format, &mut bytes).unwrap();
    (bytes, losses)
}

pub fn exported_text(profile: &ProfileData, format: Format) -> String {
    String::from_utf8(exported(profile, format).0).unwrap()
}

/// Each row as its key or stack, joined by `|`, and its exact values.
pub fn rows(profile: &ProfileData) -> Vec<String> {
    let line = |names: Vec<&str>, values: &mut dyn Iterator<Item = i64>| {
        let values =
            values.zip(profile.metrics()).map(|(value, each)| each.unit().exact(value.into()));
        format!("{} {}", names.join("|"), Vec::from_iter(values).join(" "))
    };
    let table = profile.as_table().into_iter().flat_map(|table| table.rows());
    let stacks = profile.as_tree().into_iter().flat_map(|tree| tree.stacks());
    let stacks = stacks
        .map(|each| line(each.frames().iter().map(Frame::name).collect(), &mut each.values()));
    table.map(|row| line(row.key(), &mut row.values())).chain(stacks).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

/// Checks that the text gives the same profiles in each way that editors and shells save it, and
/// that damaging it causes no panic.
pub fn assert_robust(loader: Loader, text: impl AsRef<[u8]>) {
    let text = std::str::from_utf8(text.as_ref()).unwrap();
    crate::damage::assert_survives_damage(&loader, text.as_bytes());
    let crlf = text.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&str, Vec<u8>); 6] = [
        ("CRLF", crlf.into()),
        ("a byte order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", utf16),
        ("blank lines around", format!("\n\n{text}\n\n").into()),
        ("no final newline", text.trim_end().into()),
        ("gzip", gzip(text.as_bytes())),
    ];
    let expected = load(loader.clone(), text).unwrap().into_profiles();
    for (name, bytes) in variants {
        let loaded = load(loader.clone(), bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(loaded.profiles(), expected, "{name}");
    }
}

/// The total of a metric over the samples of one thread.
pub fn thread_total(bytes: impl AsRef<[u8]>, thread: &str, metric: &str) -> Option<i128> {
    read_with(Loader::new().where_label("thread", thread), bytes).total(metric)
}

/// The name, module and address of each stack's top frame.
pub fn leaves(profile: &ProfileData) -> Vec<(&str, Option<&str>, Option<u64>)> {
    let frames = profile.as_tree().unwrap().stacks().filter_map(|stack| stack.frames().pop());
    frames.map(|frame| (frame.name(), frame.module(), frame.address())).collect()
}
