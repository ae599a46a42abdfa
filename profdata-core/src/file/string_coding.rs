//! Front-codes the strings. They are sorted, so each begins much like the one before.

use super::list::{List, PiecesBuilder};
use super::wire;
use crate::keys::FrontCoded;

pub fn encode<'a>(strings: impl Iterator<Item = &'a str>) -> wire::Strings<'static> {
    let (mut prefixes, mut suffixes, mut before) = (Vec::new(), PiecesBuilder::default(), &[][..]);
    for text in strings.map(str::as_bytes) {
        let common = text.iter().zip(before).take(u8::MAX.into());
        let mut prefix = common.take_while(|(a, b)| a == b).count();
        while !FrontCoded::allows(prefix as u8, (text.len() - prefix) as u32) {
            prefix -= 1;
        }
        prefixes.push(prefix as u8);
        suffixes.push(|out| out.extend(&text[prefix..]));
        before = text;
    }
    wire::Strings { prefixes: prefixes.into(), suffixes: suffixes.build() }
}

pub fn decode(section: wire::Strings<'_>) -> Option<FrontCoded<'_>> {
    let wire::Strings { prefixes, suffixes: wire::Pieces { lengths, bytes } } = section;
    FrontCoded::new(prefixes.into_owned(), lengths.decode()?, bytes)
}
