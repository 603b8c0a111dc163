//! The process that parses a PDF, so that no file can crash or hang the Lab. It reads the file from standard input
//! and answers in JSON.

use std::{
    io::{Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitCode,
    time::Duration,
};

use hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, RenderContent, TransformExt,
    hayro_syntax::{DecryptionError, LoadPdfError, Pdf},
    interpret_page,
};
use kurbo::Rect;

use super::{
    Reading,
    glyphs::{Collector, UNKNOWN},
    lines::{Page, lines},
    numbering::remove_line_numbers,
    process::limit_self,
};
use crate::text::{counted, decode, one_line, pattern};

const MAX_PAGES: usize = 5000;
const STACK_BYTES: usize = 64 << 20;

/// `args` are `internal-pdf` and the ID of the parent process.
pub fn child_main(args: &[String]) -> ExitCode {
    let Some(parent) = args.get(1).and_then(|id| id.parse::<u32>().ok()) else { return ExitCode::from(2) };
    limit_self();
    std::thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(Duration::from_millis(200));
        }
        std::process::exit(1);
    });
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| -> std::io::Result<()> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let mut output = std::io::stdout();
        output.write_all(&serde_json::to_vec(&read(bytes))?)?;
        output.flush()
    });
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// An error continues a sentence that begins with the file's name.
fn read(bytes: Vec<u8>) -> Result<Reading, String> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            "is password-protected; open it with its password and save a copy without one"
        }
        LoadPdfError::Decryption(_) => "is encrypted in a way that cannot be read; save a copy without protection",
        LoadPdfError::Invalid => "is damaged and cannot be read as a PDF; download it again",
    })?;
    match pdf.pages().len() {
        0 => return Err("is damaged: it has no pages; download it again".into()),
        count if count > MAX_PAGES => return Err(format!("has over {MAX_PAGES} pages; attach the part that matters")),
        _ => {}
    }
    let settings = InterpreterSettings { render_content: RenderContent::PAGE, ..InterpreterSettings::default() };
    let cache = InterpreterCache::new();
    let (mut pages, mut pictured) = (Vec::new(), Vec::new());
    let (mut drawn, mut unknown, mut guessed, mut damaged) = (0, 0, 0, 0_usize);
    for page in pdf.pages().iter() {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, f64::from(width), f64::from(height));
        let mut collector = Collector::new(area.inflate(2.0, 2.0));
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, area, &cache, pdf.xref(), settings.clone());
        let outcome = catch_unwind(AssertUnwindSafe(|| interpret_page(page, &mut context, &mut collector)));
        damaged += usize::from(outcome.is_err());
        drawn += collector.glyphs.len();
        unknown += collector.glyphs.iter().filter(|glyph| glyph.character == UNKNOWN).count();
        guessed += collector.guessed;
        pictured.push(collector.has_image);
        remove_line_numbers(&mut collector.glyphs, area.height());
        pages.push(Page { lines: lines(&collector.glyphs), height: area.height() });
    }
    let metadata = pdf.metadata();
    let mut reading = Reading::of(&pages, &stated(metadata.title.as_deref()), &stated(metadata.author.as_deref()));
    let scanned = reading.pages.iter().zip(pictured).filter(|(text, pictured)| *pictured && text.len() < 100).count();
    let mostly_guessed = guessed * 2 > drawn;
    reading.scanned = scanned * 2 > pages.len() || drawn == 0;
    reading.garbled = unknown * 3 > drawn || (mostly_guessed && !reads_as_prose(&reading.pages));
    reading.warning = if damaged > 0 {
        Some(format!(
            "{} could be read only in part. Attach another copy if text is missing.",
            counted(damaged, "page")
        ))
    } else if unknown * 20 > drawn {
        Some(format!(
            "{}% of its characters could not be decoded. Another copy may read better.",
            unknown * 100 / drawn
        ))
    } else {
        mostly_guessed.then(|| "Its fonts do not name their characters, so check symbols against the page.".to_owned())
    };
    Ok(reading)
}

/// Whether guessed characters make the short words that prose is full of.
fn reads_as_prose(pages: &[String]) -> bool {
    let common = pattern!(r"^(the|of|and|in|is|to|der|die|und|de|la|le|et|el)$");
    let words: Vec<&str> = pages.iter().flat_map(|page| page.split_whitespace()).take(3000).collect();
    words.iter().filter(|word| common.is_match(word)).count() * 40 > words.len()
}

fn stated(bytes: Option<&[u8]>) -> String {
    let bytes = bytes.unwrap_or_default();
    // PDFDocEncoding differs from Windows-1252 in its punctuation and ligatures.
    let character = |byte: &u8| match byte.checked_sub(0x80) {
        Some(index) => "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž".chars().nth(usize::from(index)).unwrap_or(char::from(*byte)),
        None => char::from(*byte),
    };
    let unicode = bytes.starts_with(&[0xfe, 0xff]) || bytes.starts_with(&[0xff, 0xfe]) || str::from_utf8(bytes).is_ok();
    let text: String = if unicode { decode(bytes) } else { bytes.iter().map(character).collect() };
    one_line(&crate::library::identity::plain(&crate::text::clip(&text, 2000).replace('\0', "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_pdf_gives_its_title_and_text() {
        let content = "BT /F 18 Tf 50 700 Td (Transfer in a grey slab) Tj /F 10 Tf 0 -80 Td \
                       (The error of the flux through the slab is below 10) Tj /F 7 Tf 4 Ts (-3) Tj ET";
        let objects = [
            "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
            "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R \
             /Resources << /Font << /F 5 0 R >> >> >>"
                .to_owned(),
            format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        ];
        let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
        for (index, object) in objects.iter().enumerate() {
            table += &format!("{:010} 00000 n \n", file.len());
            file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
        }
        let file = format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
        let reading = read(file.into_bytes()).unwrap();
        assert_eq!(reading.record.title, "Transfer in a grey slab");
        assert!(reading.pages[0].ends_with("slab is below 10⁻³"), "{:?}", reading.pages);
    }
}
