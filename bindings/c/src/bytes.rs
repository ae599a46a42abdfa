//! A profile as the bytes of a file, in memory.

use std::mem::{MaybeUninit, take};
use std::ptr::slice_from_raw_parts_mut;

use profdata_core::ProfileData;
use profdata_core::record::{Profiler, RecordError};

use crate::boundary::{call, failed, present, profdata_status};
use crate::profiler::profdata_profiler;

/// The content of a profdata file, which the caller owns. All zeros is none.
#[repr(C)]
#[derive(Default)]
pub struct profdata_bytes {
    /// The first byte.
    pub data: *mut u8,
    /// How many there are.
    pub length: usize,
}

fn encode(
    profiler: Option<&profdata_profiler>,
    bytes: Option<&mut MaybeUninit<profdata_bytes>>,
    gather: fn(&Profiler) -> Result<Vec<ProfileData>, RecordError>,
) -> profdata_status {
    call(|| {
        let out = present(bytes, "bytes")?.write(profdata_bytes::default());
        let mut profiles = gather(&present(profiler, "profiler")?.0).map_err(failed)?;
        if profiles.is_empty() {
            profiles.push(ProfileData::none());
        }
        let mut file = Vec::new();
        ProfileData::write_to(&profiles, &mut file).map_err(failed)?;
        *out = profdata_bytes {
            length: file.len(),
            data: Box::into_raw(file.into_boxed_slice()).cast(),
        };
        Ok(())
    })
}

/// Gives all that was recorded so far.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_bytes(
    profiler: Option<&profdata_profiler>,
    bytes: Option<&mut MaybeUninit<profdata_bytes>>,
) -> profdata_status {
    encode(profiler, bytes, Profiler::profiles)
}

/// Gives what was recorded since the last take.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_take(
    profiler: Option<&profdata_profiler>,
    bytes: Option<&mut MaybeUninit<profdata_bytes>>,
) -> profdata_status {
    encode(profiler, bytes, Profiler::take)
}

/// Frees the bytes, and leaves none.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_bytes_free(bytes: Option<&mut profdata_bytes>) -> profdata_status {
    call(|| {
        let profdata_bytes { data, length } = take(present(bytes, "bytes")?);
        if !data.is_null() {
            // SAFETY: `encode` made both of a box, and the caller changed neither.
            drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(data, length)) });
        }
        Ok(())
    })
}
