//! Screenshots at SetDroid's size, with its marks painted in.

use std::{
    collections::HashMap,
    io::{self, Cursor},
};

use image::{DynamicImage, GenericImageView, ImageFormat, Rgb, RgbImage};
use tandem_shared::{
    action::{Action, Step},
    blob::BlobId,
    screen::Rect,
};

use super::{Evidence, round::Verdict};

const WIDTH: u32 = 256;
const HEIGHT: u32 = 512;
const MAX_CACHED: usize = 256;
const RED: [u8; 3] = [255, 0, 0];
const YELLOW: [u8; 3] = [255, 255, 0];
const MAGENTA: [u8; 3] = [255, 0, 255];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Marks {
    /// What the next step acts on, in display pixels, and its colour.
    pub target: Option<(Rect, [u8; 3])>,
    pub verdict: Option<Verdict>,
}

pub(super) fn colour(step: &Step) -> [u8; 3] {
    match step {
        Step::Event(Action::LongTap { .. }) => YELLOW,
        Step::Event(Action::Type { .. }) => MAGENTA,
        _ => RED,
    }
}

/// Both devices mostly show the same picture, and a run keeps coming back to it.
#[derive(Default)]
pub(super) struct Cache(HashMap<BlobId, Thumbnail>);

struct Thumbnail {
    pixels: RgbImage,
    display: (u32, u32),
}

impl Cache {
    /// A PNG; none if the screenshot is missing or is no picture.
    pub fn draw(
        &mut self,
        id: BlobId,
        marks: Marks,
        evidence: Evidence<'_>,
    ) -> io::Result<Option<Vec<u8>>> {
        if !self.0.contains_key(&id) {
            let decoded = evidence(id)?.and_then(|bytes| image::load_from_memory(&bytes).ok());
            let Some(screenshot) = decoded.filter(|image| image.width() > 0 && image.height() > 0)
            else {
                return Ok(None);
            };
            if self.0.len() == MAX_CACHED {
                self.0.clear();
            }
            self.0.insert(id, Thumbnail::of(&screenshot));
        }
        let mut png = Cursor::new(Vec::new());
        self.0[&id].marked(marks).write_to(&mut png, ImageFormat::Png).map_err(io::Error::other)?;
        Ok(Some(png.into_inner()))
    }
}

impl Thumbnail {
    /// Averages four samples for each pixel: a campaign has thousands of pictures, and a filter
    /// would read every pixel of each.
    fn of(screenshot: &DynamicImage) -> Self {
        let display = screenshot.dimensions();
        let scale = |half: u32, to: u32, from: u32| {
            (u64::from(half) * u64::from(to) / u64::from(2 * from)) as u32
        };
        let pixels = RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
            let samples = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(right, down)| {
                screenshot.get_pixel(
                    scale(2 * x + right, display.0, WIDTH),
                    scale(2 * y + down, display.1, HEIGHT),
                )
            });
            let [a, b, c, d] = samples;
            Rgb([0, 1, 2].map(|channel| {
                a[channel].midpoint(b[channel]).midpoint(c[channel].midpoint(d[channel]))
            }))
        });
        Self { pixels, display }
    }

    fn marked(&self, marks: Marks) -> RgbImage {
        let mut pixels = self.pixels.clone();
        if let Some((rect, colour)) = marks.target {
            let scale = |at: i32, from: u32, to: u32| {
                (i64::from(at) * i64::from(to) / i64::from(from)).clamp(0, to.into()) as u32
            };
            let [left, right] = [rect.left, rect.right].map(|x| scale(x, self.display.0, WIDTH));
            let [top, bottom] = [rect.top, rect.bottom].map(|y| scale(y, self.display.1, HEIGHT));
            outline(&mut pixels, [left, top, right, bottom], 2, colour);
        }
        if let Some(verdict) = marks.verdict {
            let colour = if verdict == Verdict::Error { RED } else { YELLOW };
            outline(&mut pixels, [0, 0, WIDTH, HEIGHT], 5, colour);
        }
        pixels
    }
}

fn outline(
    pixels: &mut RgbImage,
    [left, top, right, bottom]: [u32; 4],
    thickness: u32,
    colour: [u8; 3],
) {
    for y in top..bottom {
        for x in left..right {
            if (x - left).min(right - 1 - x).min(y - top).min(bottom - 1 - y) < thickness {
                pixels.put_pixel(x, y, Rgb(colour));
            }
        }
    }
}
