//! What the fuzz targets share.

use profdata_convert::{Format, export};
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
