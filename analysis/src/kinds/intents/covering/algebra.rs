//! Arrays that follow from a formula, where search does badly.

use super::{Row, tuples::choose};

const MAX_ROWS: usize = 1 << 18;

/// An array of this strength for columns with these numbers of values, if a formula gives one.
pub(super) fn construction(levels: &[u16], strength: usize) -> Option<Vec<Row>> {
    let most = usize::from(*levels.iter().max()?);
    let mut rows = match (most, strength) {
        (_, 1) => return None,
        (2, 2) => kleitman_spencer(levels.len()),
        _ => bush(levels.len(), most, strength)?,
    };
    for (value, level) in rows.iter_mut().flat_map(|row| row.iter_mut().zip(levels)) {
        *value %= level;
    }
    Some(rows)
}

/// The smallest pairwise array of two values: a row of zeros, and under it columns that are all
/// different and have ones in just over half of their places.
fn kleitman_spencer(columns: usize) -> Vec<Row> {
    let height = (3..).find(|&height| choose(height, height / 2 + 1) >= columns).unwrap_or(3);
    let patterns = (0_u32..).filter(|bits| bits.count_ones() as usize == height / 2 + 1);
    let patterns: Vec<_> = patterns.take(columns).collect();
    (0..=height).map(|row| patterns.iter().map(|bits| (bits >> row & 1) as u16).collect()).collect()
}

/// Bush's orthogonal array: a row for each polynomial of a degree below the strength, a column for
/// its value at each element of a field, and one for its leading coefficient.
fn bush(columns: usize, values: usize, strength: usize) -> Option<Vec<Row>> {
    // At strength 3 a field of even size has room for the middle coefficient too.
    let room = |size: usize| size + 1 + usize::from(strength == 3 && size.is_multiple_of(2));
    let height = |size: usize| size.saturating_pow(strength as u32);
    let sizes = (values.max(2)..=2 * values).take_while(|&size| height(size) <= MAX_ROWS);
    let field = sizes.filter(|&size| room(size) >= columns).find_map(Field::new)?;
    let row = |number| {
        let coefficients = digits(number, field.size, strength);
        let value = |column| match column {
            x if x < field.size => {
                coefficients.iter().fold(0, |sum, &next| field.add(field.multiply(sum, x), next))
            }
            beyond => coefficients[beyond - field.size],
        };
        (0..columns).map(|column| value(column) as u16).collect()
    };
    Some((0..height(field.size)).map(row).collect())
}

fn digits(number: usize, base: usize, count: usize) -> Vec<usize> {
    (0..count as u32).map(|place| number / base.pow(place) % base).collect()
}

/// A finite field. An element's digits in base `prime` are the coefficients of a polynomial.
struct Field {
    size: usize,
    prime: usize,
    /// Of a generator, and the inverse of that.
    powers: Vec<usize>,
    logarithms: Vec<usize>,
}

impl Field {
    /// None unless `size` is a power of a prime.
    fn new(size: usize) -> Option<Self> {
        let prime = (2..=size).find(|divisor| size.is_multiple_of(*divisor))?;
        if prime.pow(size.ilog(prime)) != size {
            return None;
        }
        let mut field = Self { size, prime, powers: Vec::new(), logarithms: vec![0; size] };
        // Tries each value for the highest power of x, until the powers of x are all the elements.
        field.powers = (1..size).find_map(|highest| {
            let times_x = |&element: &usize| {
                let carries = 0..element * prime / size;
                Some(carries.fold(element * prime % size, |sum, _| field.add(sum, highest)))
            };
            let mut powers: Vec<_> = std::iter::successors(Some(1), times_x).take(size).collect();
            let period = powers.iter().skip(1).position(|&power| power == 1)? + 1;
            powers.pop();
            (period == size - 1).then_some(powers)
        })?;
        for (exponent, &power) in field.powers.iter().enumerate() {
            field.logarithms[power] = exponent;
        }
        Some(field)
    }

    fn add(&self, a: usize, b: usize) -> usize {
        let places = (0..self.size.ilog(self.prime)).map(|place| self.prime.pow(place));
        places.map(|place| (a / place + b / place) % self.prime * place).sum()
    }

    fn multiply(&self, a: usize, b: usize) -> usize {
        match a.min(b) {
            0 => 0,
            _ => self.powers[(self.logarithms[a] + self.logarithms[b]) % (self.size - 1)],
        }
    }
}
