//! What the fuzz targets share.

use profdata_convert::{Format, Loader, Source, export};
use profdata_core::ProfileData;
use profdata_report::{CsvReport, FlameGraph, HtmlReport, JsonReport, TextReport};

/// Writes every report and every format. Each may refuse, and none may panic.
pub fn report_all(profiles: &[ProfileData]) {
    TextReport::new().write(profiles, std::io::sink()).unwrap();
    JsonReport::new().write(profiles, std::io::sink()).unwrap();
    HtmlReport::new().write(profiles, std::io::sink()).unwrap();
    for profile in profiles {
        CsvReport::new().write(profile, std::io::sink()).unwrap();
        _ = FlameGraph::new().write(profile, std::io::sink());
        for &format in Format::ALL {
            _ = export(std::slice::from_ref(profile), format, &mut [0; 1 << 16][..]);
        }
    }
}

/// Reads the bytes. They may be refused, and what is read must survive being stored.
pub fn import(format: Option<Format>, bytes: &[u8]) {
    let loader =
        format.into_iter().fold(Loader::new(), Loader::format).threads(1.try_into().unwrap());
    if let Ok(loaded) = loader.load(&[Source::bytes("input", bytes.to_vec())]) {
        let mut stored = Vec::new();
        match ProfileData::write_to(loaded.profiles(), &mut stored) {
            Ok(()) => assert_eq!(ProfileData::from_bytes(&stored).unwrap(), loaded.profiles()),
            Err(error) => assert!(error.to_string().contains("past the limit"), "{error}"),
        }
    }
}
