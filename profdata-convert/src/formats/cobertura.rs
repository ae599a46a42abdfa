use crate::format::{Codec, Reader};

pub const CODEC: Codec =
    Codec { recognises: |_| false, reader: Reader::Text(|_, _| todo!()), writer: None };
