//! Pictures of pages. They are drawn in the child that parses PDFs.

use anyhow::{Context, Result, anyhow, bail};
use hayro::{PixmapSettings, RenderCache, RenderSettings, vello_cpu::color::palette::css::WHITE};
use hayro_interpret::{InterpreterSettings, hayro_syntax::Pdf};

use super::process;
use crate::{runtime::blocking, store::folder::Folder, study::record::Source};

/// The longer side of a page, at which a model can read small print.
const VIEW_PIXELS: u16 = 1500;

/// A page of a source as a PNG.
pub async fn page_image(folder: &Folder, source: &Source, page: u32) -> Result<Vec<u8>> {
    let id = source.id;
    let document = source.document.as_ref().with_context(|| format!("{id} has no file; attach its PDF first"))?;
    if !(1..=document.pages).contains(&page) {
        bail!("{id} has pages 1 to {}, so there is no page {page}", document.pages);
    }
    let (folder, file) = (folder.clone(), document.file.clone());
    let pdf = blocking(move || folder.read_recorded(&file)).await?;
    if !super::has_header(&pdf) {
        bail!("{id} is not a PDF, so its pages have no pictures; read its text instead");
    }
    picture_of(&pdf, page).await
}

/// A page of any PDF as a PNG.
pub async fn picture_of(pdf: &[u8], page: u32) -> Result<Vec<u8>> {
    request(pdf, page as usize, VIEW_PIXELS).await
}

pub(super) async fn request(pdf: &[u8], page: usize, pixels: u16) -> Result<Vec<u8>> {
    let mut command = process::own_child()?;
    command.args([page.to_string(), pixels.to_string()]);
    process::output(&mut command, pdf).await.map_err(|error| anyhow!("the PDF reader {error} on page {page}"))
}

/// Runs in the child. None if there is no such page.
pub(super) fn draw(pdf: Vec<u8>, page: usize, pixels: u16) -> Option<Vec<u8>> {
    let pdf = Pdf::new(pdf).ok()?;
    let page = pdf.pages().get(page.checked_sub(1)?)?;
    let (width, height) = page.render_dimensions();
    let scale = f32::from(pixels) / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let (interpreter, renderer) = (InterpreterSettings::default(), RenderSettings::default());
    hayro::render(page, &RenderCache::new(), &interpreter, &renderer, &size).into_png().ok()
}
