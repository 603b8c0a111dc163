//! HTML and XML. Both are parsed into one kind of `tree`, which `layout` turns into text.

pub mod html;
mod images;
pub mod jats;
pub mod layout;
mod mathml;
mod tables;
pub mod tree;
pub mod xml;

use self::tree::Element;
use crate::{library::Table, text::pattern};

/// What a page or an article says.
pub struct Body {
    pub text: String,
    pub tables: Vec<Table>,
}

impl Body {
    fn new<'a>(text: String, parts: impl IntoIterator<Item = &'a Element>) -> Self {
        let mut tables = Vec::new();
        parts.into_iter().for_each(|part| tables::collect(part, "", &mut tables));
        Self { text, tables }
    }
}

/// The text in the encoding that it declares, unless it has since been saved as Unicode.
pub fn decode_declared(bytes: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]);
    let label = pattern!(r#"(?i)(?:charset|encoding)\s*=\s*["']?([\w-]+)"#).captures(&head)?;
    let encoding = encoding_rs::Encoding::for_label(label[1].as_bytes())?;
    let legacy = encoding.output_encoding() != encoding_rs::UTF_8 && str::from_utf8(bytes).is_err();
    legacy.then(|| encoding.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
