//! Tables as spreadsheets and data frames save them.

/// The rows under a header. Every cell is trimmed.
pub(crate) struct Sheet {
    pub header: Vec<String>,
    /// Each with the number of its line.
    pub rows: Vec<(u64, Vec<String>)>,
}

impl Sheet {
    /// The header is the first line with a cell of which `is_column` holds, so notes before it are
    /// skipped, and it shows which separator is used. Empty rows and columns are left out.
    pub fn read(text: &str, is_column: impl Fn(&str) -> bool) -> Option<Self> {
        let with = |separator| {
            let mut reader = csv::ReaderBuilder::new();
            reader.has_headers(false).flexible(true).delimiter(separator);
            // With any number of cells allowed, text has no record that fails.
            let records = reader.from_reader(text.as_bytes()).into_records().flatten();
            let mut rows = records.map(|record| {
                let cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
                (record.position().map_or(0, csv::Position::line), cells)
            });
            let (_, header) = rows.find(|(_, cells)| cells.iter().any(|cell| is_column(cell)))?;
            Some((header, rows))
        };
        let readings = [b'\t', b';', b','].into_iter().filter_map(with);
        let (header, rows) = readings
            .max_by_key(|(header, _)| header.iter().filter(|cell| is_column(cell)).count())?;
        let filled = |cells: Vec<String>| -> Vec<String> {
            let is_named = |at: usize| header.get(at).is_some_and(|name| !name.is_empty());
            let kept = cells
                .into_iter()
                .enumerate()
                .filter(|(at, cell)| is_named(*at) || !cell.is_empty());
            kept.map(|(_, cell)| cell).collect()
        };
        let rows = rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()));
        let rows = rows.map(|(line, cells)| (line, filled(cells))).collect();
        Some(Self { rows, header: filled(header.clone()) })
    }
}

/// A cell that must hold a whole number, without the `.0` that a data frame gives it.
pub(crate) fn whole_number(cell: &str) -> &str {
    match cell.split_once('.') {
        Some((whole, zeros))
            if whole.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0') =>
        {
            whole
        }
        _ => cell,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_table_is_the_same_however_it_is_saved(
            rows in vec(vec("[a-z][a-z;,\t\" ]{0,4}[a-z]", 2), 0..5),
            separator in prop::sample::select(&b",;\t"[..]),
            padding in 0..3_usize,
        ) {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
            writer.write_record(["A title; of sorts"]).unwrap();
            for row in [vec!["1".to_owned(), "2".to_owned()]].iter().chain(&rows) {
                writer.write_record(row.iter().map(String::as_str).chain(vec![""; padding])).unwrap();
                writer.write_record(vec![" "; padding + 1]).unwrap();
            }
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let sheet = Sheet::read(&text, |name| name == "1" || name == "2").unwrap();
            prop_assert_eq!(sheet.header, ["1", "2"]);
            prop_assert_eq!(sheet.rows.into_iter().map(|(_, cells)| cells).collect::<Vec<_>>(), rows);
        }
    }

    #[test]
    fn only_a_fraction_of_zeros_is_dropped() {
        assert_eq!(["-3.0", "3.50", "v1.0", "7"].map(whole_number), ["-3", "3.50", "v1.0", "7"]);
    }
}
