//! A profdata file as it is, and with its checksums made right so that the decoder is reached.
#![no_main]

use profdata_core::ProfileData;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = ProfileData::from_bytes(bytes);
    let Some((header, stored)) = bytes.split_at_checked(40) else { return };
    let body = zstd::bulk::decompress(stored, 1 << 16).unwrap_or(stored.to_vec());

    let version = header[8].clamp(1, 2);
    let mut file = [&b"\x89PRFDAT\n"[..], &[version, 0, header[10], 0, 0, 0, 1, 0]].concat();
    file.extend([(body.len() as u64).to_le_bytes(); 2].concat());
    file.extend(crc32fast::hash(&body).to_le_bytes());
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file.extend(body);
    if let Ok(profiles) = ProfileData::from_bytes(&file) {
        profdata_fuzz::report_all(&profiles);
    }
});
