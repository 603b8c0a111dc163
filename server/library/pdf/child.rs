//! The process that parses a PDF, so that no file can crash or hang the Lab. It reads the file from standard input
//! and answers with its reading in JSON, or with the picture of one page.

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
    picture,
    process::limit_self,
    shapes::{Catalogue, amend, doubt_fractions},
    tables,
};
use crate::text::{counted, decode, one_line, pattern};

const MAX_PAGES: usize = 5000;
/// A font is judged by all its glyphs in this many pages and those before. More at once would cost memory.
const PAGES_AT_ONCE: usize = 64;
const STACK_BYTES: usize = 64 << 20;

/// `args` are `internal-pdf` and the ID of the parent process; for a picture, also its page and its size in pixels.
pub fn child_main(args: &[String]) -> ExitCode {
    let Some(parent) = args.get(1).and_then(|id| id.parse::<u32>().ok()) else { return ExitCode::from(2) };
    let wanted_picture: Option<(usize, u16)> = match args {
        [_, _, page, pixels] => page.parse().ok().zip(pixels.parse().ok()),
        _ => None,
    };
    limit_self();
    std::thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(Duration::from_millis(200));
        }
        std::process::exit(1);
    });
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || -> std::io::Result<()> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let answer = match wanted_picture {
            Some((page, pixels)) => picture::draw(bytes, page, pixels).ok_or(std::io::ErrorKind::InvalidData)?,
            None => serde_json::to_vec(&read(bytes))?,
        };
        let mut output = std::io::stdout();
        output.write_all(&answer)?;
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
    let mut catalogue = Catalogue::default();
    let (mut pages, mut pictured, mut found_tables) = (Vec::new(), Vec::new(), Vec::new());
    let (mut drawn, mut unknown, mut amended, mut guessed, mut damaged) = (0, 0, 0, 0, 0_usize);
    for batch in pdf.pages().chunks(PAGES_AT_ONCE) {
        let mut collected = Vec::new();
        for page in batch {
            let (width, height) = page.render_dimensions();
            let area = Rect::new(0.0, 0.0, f64::from(width), f64::from(height));
            let mut collector = Collector::new(area.inflate(2.0, 2.0), &mut catalogue);
            let transform = page.initial_transform(true).to_kurbo();
            let mut context = Context::new(transform, area, &cache, pdf.xref(), settings.clone());
            let outcome = catch_unwind(AssertUnwindSafe(|| interpret_page(page, &mut context, &mut collector)));
            damaged += usize::from(outcome.is_err());
            collected.push((collector.drawn, area.height()));
        }
        let verdicts = catalogue.verdicts();
        for (page, height) in collected {
            let mut glyphs = amend(&page.glyphs, &page.occurrences, &verdicts);
            drawn += glyphs.len();
            unknown += glyphs.iter().filter(|glyph| glyph.character == UNKNOWN).count();
            amended += glyphs.iter().filter(|glyph| glyph.amendment.is_some()).count();
            guessed += page.guessed;
            pictured.push(page.has_image);
            doubt_fractions(&mut glyphs, &page.fraction_bars);
            remove_line_numbers(&mut glyphs, height);
            found_tables.extend(tables::find(&glyphs, &page.rules, pages.len() as u32 + 1));
            pages.push(Page { lines: lines(&glyphs), height });
        }
    }
    let metadata = pdf.metadata();
    let mut reading = Reading::of(&pages, &stated(metadata.title.as_deref()), &stated(metadata.author.as_deref()));
    let scanned = reading.pages.iter().zip(pictured).filter(|(text, pictured)| *pictured && text.len() < 100).count();
    let mostly_guessed = guessed * 2 > drawn;
    reading.scanned = scanned * 2 > pages.len() || drawn == 0;
    // Shapes can name most letters of a scrambled font, but OCR does better on what they leave full of holes.
    let is_scrambled = amended * 3 > drawn && (unknown * 20 > drawn || !reads_as_prose(&reading.pages));
    reading.garbled = unknown * 3 > drawn || is_scrambled || (mostly_guessed && !reads_as_prose(&reading.pages));
    reading.tables = found_tables;
    if reading.garbled {
        // Its text is not used, and would have a mark for nearly every character.
        reading.marks.clear();
    }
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

    fn stream(content: &str) -> String {
        format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len())
    }

    /// One page. Its font `/F` is Helvetica, and `/S` is the first of `more_objects`, which are numbered from 6.
    fn read_page(content: &str, more_objects: &[String]) -> Reading {
        let mut objects = vec![
            "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
            "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R \
             /Resources << /Font << /F 5 0 R /S 6 0 R >> >> >>"
                .to_owned(),
            stream(content),
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        ];
        objects.extend_from_slice(more_objects);
        let size = objects.len() + 1;
        let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), format!("xref\n0 {size}\n0000000000 65535 f \n"));
        for (index, object) in objects.iter().enumerate() {
            table += &format!("{:010} 00000 n \n", file.len());
            file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
        }
        let start = file.len();
        let file = format!("{file}{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n");
        read(file.into_bytes()).unwrap()
    }

    /// Each as its claim, what the text has at its offset, and whether it is doubtful.
    fn marks(reading: &Reading) -> Vec<(&str, char, bool)> {
        let mut marks = Vec::new();
        for mark in &reading.marks {
            let shown = reading.pages[mark.page as usize - 1][mark.offset..].chars().next().unwrap();
            marks.push((mark.claimed.as_str(), shown, mark.doubtful));
        }
        marks
    }

    #[test]
    fn a_small_pdf_gives_its_title_and_text() {
        let content = "BT /F 18 Tf 50 700 Td (Transfer in a grey slab) Tj /F 10 Tf 0 -80 Td \
                       (The error of the flux through the slab is below 10) Tj /F 7 Tf 4 Ts (-3) Tj ET";
        let reading = read_page(content, &[]);
        assert_eq!(reading.record.title, "Transfer in a grey slab");
        assert!(reading.pages[0].ends_with("slab is below 10⁻³"), "{:?}", reading.pages);
        assert!(reading.marks.is_empty());
    }

    #[test]
    fn a_symbol_font_that_lies_is_read_by_its_shapes() {
        let content = "BT /F 10 Tf 50 500 Td (The samples were kept in the dark) Tj 0 -12 Td (with 5 ) Tj \
                       /S 10 Tf (m) Tj /F 10 Tf (g of salt at ) Tj /S 10 Tf (-) Tj /F 10 Tf (80 K.) Tj ET";
        let font = "<< /Type /Font /Subtype /Type1 /BaseFont /Symbol /ToUnicode 7 0 R >>".to_owned();
        let claims = "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Lies def \
                      1 begincodespacerange <00> <FF> endcodespacerange \
                      2 beginbfchar <6D> <006D> <2D> <0032> endbfchar endcmap end end";
        let reading = read_page(content, &[font, stream(claims)]);
        assert!(reading.pages[0].ends_with("with 5 \u{b5}g of salt at −80 K."), "{:?}", reading.pages);
        assert_eq!(marks(&reading), [("m", '\u{b5}', false), ("2", '−', false)]);
    }

    #[test]
    fn a_type_3_glyph_is_read_by_its_shape_or_is_doubtful() {
        let content = "BT /F 10 Tf 50 500 Td (The depth of the slab is L) Tj /S 10 Tf (5) Tj /F 10 Tf (37 or ) Tj \
                       /S 10 Tf (6) Tj /F 10 Tf (4 mm.) Tj ET";
        let font = "<< /Type /Font /Subtype /Type3 /FontBBox [0 -600 700 900] /FontMatrix [0.001 0 0 0.001 0 0] \
                    /FirstChar 53 /LastChar 54 /Widths [700 700] /Encoding << /Differences [53 /five /six] >> \
                    /CharProcs << /five 7 0 R /six 8 0 R >> >>";
        let bars = stream("700 0 0 0 700 400 d1 50 130 600 50 re 50 330 600 50 re f");
        let blots = stream("700 0 0 -600 700 900 d1 0 -600 200 200 re 500 700 200 200 re f");
        let reading = read_page(content, &[font.to_owned(), bars, blots]);
        assert!(reading.pages[0].ends_with("L=37 or \u{fffd}4 mm."), "{:?}", reading.pages);
        assert_eq!(marks(&reading), [("5", '=', false), ("6", UNKNOWN, true)]);
    }
}
