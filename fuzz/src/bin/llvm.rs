//! Any bytes, as a profile of a sample binary, or else as changes to that binary's mapping.
#![no_main]

use profdata_convert::{Format, Loader};

const BINARY: &[u8] = include_bytes!("../../../testdata/native/shapes-22");
const PROFILE: &[u8] = include_bytes!("../../../testdata/native/both-22.profdata");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut binary, is_profile) =
        (BINARY.to_vec(), bytes.starts_with(&[0x81]) || bytes.starts_with(&[0xff]));
    if !is_profile {
        // The mapping's sections end where the table of section names begins.
        let end = binary.windows(11).rposition(|it| it == b"\0.shstrtab\0").unwrap();
        binary[..end].iter_mut().rev().zip(bytes).for_each(|(byte, change)| *byte ^= change);
    }
    let path = std::env::temp_dir().join(format!("profdata-fuzz-{}", std::process::id()));
    std::fs::write(&path, binary).unwrap();
    let loader = Loader::new().format(Format::Llvm).binary(&path);
    profdata_fuzz::load(loader, if is_profile { bytes } else { PROFILE });
    std::fs::remove_file(path).unwrap();
});
