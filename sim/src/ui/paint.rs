//! Turns a list of shapes into pixels and PNG files.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use bytes::Bytes;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder, RgbImage};

use super::font::{Pen, visual_order};
use super::theme::{Color, mix};
use super::{Rect, chance};

const MAX_CACHED_BYTES: usize = 16 << 20;

/// PNG files by the hash of what they show. Devices share it, since those of a pair mostly show the same.
static PNGS: LazyLock<Mutex<HashMap<u64, Bytes>>> = LazyLock::new(Mutex::default);

#[derive(Debug, PartialEq, Hash)]
pub(super) struct Stroke {
    pub figure: Figure,
    pub color: Color,
    pub clip: Rect,
}

#[derive(Debug, PartialEq, Hash)]
pub(super) enum Figure {
    Box {
        rect: Rect,
        radius: i32,
    },
    Text {
        x: i32,
        baseline: i32,
        pen: Pen,
        line: String,
    },
    /// Darkens all that lies under it.
    Shade,
}

/// Everything that is drawn, back to front.
#[derive(Debug, Default, PartialEq, Hash)]
pub(super) struct Drawing {
    pub size: (i32, i32),
    pub strokes: Vec<Stroke>,
}

impl Drawing {
    pub fn picture(&self) -> RgbImage {
        self.picture_over(RgbImage::new(self.size.0 as u32, self.size.1 as u32))
    }

    /// `backdrop` must have the drawing's size.
    pub fn picture_over(&self, backdrop: RgbImage) -> RgbImage {
        let (width, height) = backdrop.dimensions();
        let mut canvas = Canvas { pixels: backdrop.into_raw(), width: self.size.0 };
        for Stroke { figure, color, clip } in &self.strokes {
            let clip = clip.intersection(Rect::at((0, 0), self.size));
            match figure {
                Figure::Box { rect, radius } => canvas.rounded(*rect, *radius, *color, clip),
                Figure::Text { x, baseline, pen, line } => {
                    canvas.text((*x, *baseline), *pen, line, *color, clip)
                }
                Figure::Shade => canvas.shade(),
            }
        }
        RgbImage::from_raw(width, height, canvas.pixels).unwrap_or_default()
    }

    pub fn png(&self) -> Bytes {
        let key = chance(0, self);
        let cache = || PNGS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(png) = cache().get(&key) {
            return png.clone();
        }
        let png = png(&self.picture());
        let mut cache = cache();
        if cache.values().map(Bytes::len).sum::<usize>() > MAX_CACHED_BYTES {
            cache.retain(|other, _| chance(key, other).is_multiple_of(2));
        }
        cache.insert(key, png.clone());
        png
    }
}

pub(super) fn png(picture: &RgbImage) -> Bytes {
    let mut file = Vec::new();
    PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Up)
        .write_image(picture.as_raw(), picture.width(), picture.height(), ExtendedColorType::Rgb8)
        .expect("a picture of the display's size can be written to memory");
    file.into_boxed_slice().into()
}

struct Canvas {
    pixels: Vec<u8>,
    width: i32,
}

impl Canvas {
    fn blend(&mut self, x: i32, y: i32, color: Color, opacity: u8, clip: Rect) {
        if opacity > 0 && clip.contains(x, y) {
            let at = ((y * self.width + x) * 3) as usize;
            let pixel = &mut self.pixels[at..at + 3];
            pixel.copy_from_slice(&mix([pixel[0], pixel[1], pixel[2]], color, opacity));
        }
    }

    fn rounded(&mut self, rect: Rect, radius: i32, color: Color, clip: Rect) {
        let radius = radius.min(rect.width() / 2).min(rect.height() / 2).max(0);
        let visible = rect.intersection(clip);
        let paint = color.repeat(visible.width() as usize);
        for y in visible.top..visible.bottom {
            let from_edge = (y - rect.top).min(rect.bottom - 1 - y);
            let mut inset = 0;
            while from_edge < radius && inset < radius {
                let (dx, dy) = ((radius - inset) as f32 - 0.5, (radius - from_edge) as f32 - 0.5);
                let covered = radius as f32 + 0.5 - (dx * dx + dy * dy).sqrt();
                if covered >= 1.0 {
                    break;
                }
                self.blend(rect.left + inset, y, color, (covered * 255.0) as u8, clip);
                self.blend(rect.right - 1 - inset, y, color, (covered * 255.0) as u8, clip);
                inset += 1;
            }
            let (left, right) =
                (visible.left.max(rect.left + inset), visible.right.min(rect.right - inset));
            if left < right {
                let (at, length) =
                    (((y * self.width + left) * 3) as usize, ((right - left) * 3) as usize);
                self.pixels[at..at + length].copy_from_slice(&paint[..length]);
            }
        }
    }

    fn text(&mut self, (x, baseline): (i32, i32), pen: Pen, line: &str, color: Color, clip: Rect) {
        let mut position = x as f32;
        for c in visual_order(line).chars() {
            let glyph = pen.glyph(c);
            let left = position.round() as i32 + glyph.left;
            for (y, row) in (baseline + glyph.top..).zip(glyph.coverage.chunks(glyph.width.max(1)))
            {
                for (x, opacity) in (left..).zip(row) {
                    self.blend(x, y, color, *opacity, clip);
                }
            }
            position += pen.advance(c);
        }
    }

    /// Halves eight channels at a time.
    fn shade(&mut self) {
        for word in self.pixels.as_chunks_mut::<8>().0 {
            *word = ((u64::from_ne_bytes(*word) >> 1) & 0x7f7f_7f7f_7f7f_7f7f).to_ne_bytes();
        }
    }
}
