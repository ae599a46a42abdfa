//! OpenTelemetry's profiles, as protocol buffers and as JSON. The protocol is in alpha, and this is
//! its layout since 1.10.0.

mod json;
mod layout;
mod proto;
mod read;
mod write;

use std::io::Read;

use prost::Message;

use crate::format::{Codec, Writer};
use crate::reader::{Fault, Reader, Reading, Reservation};
use crate::text::json::{Json, head_keys};

/// The attribute of a scope in which our files say their mode.
const MODE: &str = "profdata.mode";
const BUILD_IDS: [&str; 2] = ["process.executable.build_id.gnu", "process.executable.build_id.go"];

pub const CODEC: Codec = Codec {
    reader: Reader::whole("otlp", layout::recognises, read_protobuf),
    writer: Some(Writer {
        holds: |mode| mode.is_call_tree(),
        write: |profile, out, losses| {
            out.write_all(&write::message(profile, losses).encode_to_vec())
        },
    }),
};

pub mod as_json {
    use super::{Codec, Reader, Writer};

    pub const CODEC: Codec = Codec {
        reader: Reader::text("otlp-json", super::is_json, super::read_json),
        writer: Some(Writer {
            holds: |mode| mode.is_call_tree(),
            write: |profile, out, losses| {
                serde_json::to_writer(&mut *out, &super::write::message(profile, losses))?;
                writeln!(out)
            },
        }),
    };
}

fn is_json(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!(key.top, b"resourceProfiles" | b"resource_profiles")
            || key.top == b"dictionary"
                && (key.name.ends_with(b"Table") || key.name.ends_with(b"_table"))
    })
}

/// The collector's file exporter writes a message on each line.
fn read_json(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut json, mut batches) = (Json::new(text), read::Batches::new(reading));
    loop {
        json.peek()?;
        let (line, message) = (json.line(), json.value::<proto::ProfilesData>()?);
        let added = layout::check_json(&message).and_then(|()| batches.add(&message, reading));
        added.map_err(|reason| Fault::at_line(line, reason))?;
        if json.peek()?.is_none() {
            batches.finish(reading);
            return Ok(());
        }
    }
}

fn read_protobuf(file: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let mut head = Vec::new();
    crate::load::decode(file).take(1 << 14).read_to_end(&mut head)?;
    if is_json(&head) {
        return read_json(&mut crate::load::decode(file), reading);
    }
    let (mut rest, mut batches) = (file, read::Batches::new(reading));
    while !rest.is_empty() {
        let offset = (file.len() - rest.len()) as u64;
        let fault = |reason: String| Fault::at_byte(offset, reason);
        let bytes =
            layout::next_message(&mut rest).ok_or_else(|| fault("it is cut short".into()))?;
        let mut decoded = Reservation::default();
        decoded.set(layout::check(bytes, file)?);
        reading.budget().check().map_err(fault)?;
        let message = proto::ProfilesData::decode(bytes).map_err(|it| fault(it.to_string()))?;
        batches.add(&message, reading).map_err(fault)?;
    }
    batches.finish(reading);
    Ok(())
}
