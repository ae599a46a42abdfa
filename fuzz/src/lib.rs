//! What the fuzz targets share.

use profdata_convert::{Format, Loader, Source, export};
use profdata_core::ProfileData;
use profdata_report::{Form, Overview, Report, Style};

/// The forms that every answer has.
pub const PRINTED: [Form; 3] = [Form::Text, Form::Markdown, Form::Json];

/// Writes forms that the answer may not refuse.
pub fn write(answer: &dyn Report, forms: &[Form]) {
    for &form in forms {
        answer.write(form, Style::default(), &mut std::io::sink()).unwrap();
    }
}

/// Writes every report and every format. Each may refuse, and none may panic.
pub fn report_all(profiles: &[ProfileData]) {
    let all = Overview::new(profiles);
    write(&all, &PRINTED);
    write(&all, &[Form::Page]);
    for profile in profiles {
        let one = Overview::new([profile]);
        write(&one, &[Form::Csv]);
        _ = one.write(Form::Flame, Style::default(), &mut std::io::sink());
        for &format in Format::ALL {
            _ = export(std::slice::from_ref(profile), format, &mut [0; 1 << 16][..]);
        }
    }
}

/// Reads the bytes. They may be refused, and what is read must survive being stored.
pub fn import(format: Option<Format>, bytes: &[u8]) {
    load(format.into_iter().fold(Loader::new(), Loader::format), bytes);
}

/// Like [`import`], with any options.
pub fn load(loader: Loader, bytes: &[u8]) {
    let loader = loader.threads(1.try_into().unwrap());
    if let Ok(loaded) = loader.load(&[Source::bytes("input", bytes.to_vec())]) {
        let mut stored = Vec::new();
        match ProfileData::write_to(loaded.profiles(), &mut stored) {
            Ok(()) => assert_eq!(ProfileData::from_bytes(&stored).unwrap(), loaded.profiles()),
            Err(error) => assert!(error.to_string().contains("past the limit"), "{error}"),
        }
    }
}
