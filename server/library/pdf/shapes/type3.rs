//! Gets the outline of a Type 3 glyph, which is a small drawing of paths or bitmaps.

use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, LumaData, Paint, SoftMask,
    font::{GlyphRun, Type3Glyph},
};
use kurbo::{Affine, BezPath, Point};

use super::silhouette::Outline;

/// A larger bitmap is a picture and no character.
const MOST_PIXELS: u64 = 1 << 20;

/// `placed` leads from the glyph to the page. None if the glyph draws anything but filled shapes.
pub fn trace<'a>(glyph: &Type3Glyph<'a>, placed: Affine, paint: &Paint<'a>) -> Option<Outline> {
    // Some fonts draw upside down, and are turned over when they are placed.
    let upright = if placed.determinant() > 0.0 { Affine::FLIP_Y } else { Affine::IDENTITY };
    let mut tracer = Tracer { outline: Outline::default(), upright, is_complete: true };
    glyph.interpret(&mut tracer, Affine::IDENTITY, Affine::IDENTITY, paint);
    tracer.is_complete.then_some(tracer.outline)
}

struct Tracer {
    outline: Outline,
    upright: Affine,
    is_complete: bool,
}

impl Tracer {
    /// Only the sides of each run of ink are added, because level edges do not change what is filled.
    fn add_bitmap(&mut self, bitmap: &LumaData, transform: Affine) {
        let (across, down) = bitmap.scale_factors;
        let transform = self.upright * transform * Affine::scale_non_uniform(f64::from(across), f64::from(down));
        let corner = |column: usize, row: usize| transform * Point::new(column as f64, row as f64);
        for (row, pixels) in bitmap.data.chunks_exact(bitmap.width.max(1) as usize).enumerate() {
            let mut was_inked = false;
            for (column, pixel) in pixels.iter().copied().chain([0_u8]).enumerate() {
                let is_inked = pixel > 127;
                if is_inked && !was_inked {
                    self.outline.add_edge(corner(column, row), corner(column, row + 1));
                } else if was_inked && !is_inked {
                    self.outline.add_edge(corner(column, row + 1), corner(column, row));
                }
                was_inked = is_inked;
            }
        }
    }
}

impl<'a> Device<'a> for Tracer {
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        match mode {
            DrawMode::Fill(_) | DrawMode::FillAndStroke(..) => {
                self.outline.add_path(path, self.upright * props.transform);
            }
            DrawMode::Stroke(_) => self.is_complete = false,
            DrawMode::Invisible => {}
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = u64::from(image.width()) * u64::from(image.height());
        match image {
            Image::Stencil(stencil) if pixels <= MOST_PIXELS => {
                stencil.with_stencil(|bitmap, _| self.add_bitmap(&bitmap, props.transform), None);
            }
            _ => self.is_complete = false,
        }
    }

    fn draw_glyph_run(&mut self, _: &GlyphRun<'_, 'a>, _: DrawProps<'a>, _: &DrawMode) {
        self.is_complete = false;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_clip(&mut self) {}
    fn pop_transparency_group(&mut self) {}
}
