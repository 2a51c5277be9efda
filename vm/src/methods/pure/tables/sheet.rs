//! CSV as spreadsheets save it: any usual delimiter, a title above the header, empty rows and empty columns.

use csv::StringRecord;

use super::{Header, Records, bad_row, ragged};
use crate::fault::Result;
use crate::methods::pure::conversion::parse_float;
use crate::value::{Array, Value};

/// The first is taken for a file of one column.
const DELIMITERS: [u8; 4] = *b",;\t|";

/// The rows that decide the delimiter.
const SAMPLE_ROWS: usize = 50;
const MAX_TITLE_ROWS: usize = 10;

const BY_HAND: &str = "or read the text with fs.read and give csv_parse the delimiter";

pub(crate) fn read_sheet(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let (delimiter, is_declared) = match text.lines().next().map(|line| line.trim_matches('"').as_bytes()) {
        Some(&[b's', b'e', b'p', b'=', delimiter]) if DELIMITERS.contains(&delimiter) => (delimiter, true),
        _ => (find_delimiter(text)?, false),
    };
    let (mut records, mut record) = (Records::new(text, delimiter), StringRecord::new());
    if is_declared {
        records.read(&mut record)?;
    }
    let mut head = Vec::new();
    while head.len() < MAX_TITLE_ROWS + 2
        && let Some(start) = records.read_filled(&mut record)?
    {
        head.push((start, record.clone()));
    }
    let mut head = head.split_off(title_rows(text, &head, delimiter)?).into_iter();
    let mut rows = Array::with_capacity(0)?;
    let Some((header_start, names)) = head.next() else { return Ok(rows.into()) };

    // An unnamed first column is an index, as pandas writes it. Any other is padding, and must stay empty.
    let is_named = |column: usize| !is_blank(&names[column]);
    let has_index = !is_named(0) && head.as_slice().first().is_some_and(|(_, row)| !is_blank(&row[0]));
    let (kept, unnamed): (Vec<_>, Vec<_>) = (0..names.len()).partition(|&at| is_named(at) || (at == 0 && has_index));
    let header = Header::read(kept.iter().map(|&at| names[at].trim()), |why| bad_row(text, header_start, why))?;
    let needed = kept.last().map_or(0, |last| last + 1);
    let is_spaced = names.len() > 1 && names.iter().skip(1).all(|name| name.starts_with(' '));

    let mut add = |start: usize, row: &StringRecord| {
        if row.len() < needed || row.iter().skip(names.len()).any(|cell| !is_blank(cell)) {
            let why = format_args!("{}, and remove any title or footer", ragged(row.len(), names.len()));
            return Err(bad_row(text, start, why));
        }
        let mut present = unnamed.iter().take_while(|&&at| at < row.len());
        if let Some(at) = present.find(|&&at| !is_blank(&row[at])) {
            let why =
                format_args!("column {} has values but no name: name it, or if this is a title, remove it", at + 1);
            return Err(bad_row(text, header_start, why));
        }
        rows.push(
            header.row(kept.iter().map(|&at| if is_spaced { row[at].trim_start_matches(' ') } else { &row[at] }))?,
        )
    };
    head.try_for_each(|(start, row)| add(start, &row))?;
    while let Some(start) = records.read_filled(&mut record)? {
        add(start, &record)?;
    }
    Ok(rows.into())
}

impl Records<'_> {
    /// Passes over rows that have nothing in them.
    fn read_filled(&mut self, record: &mut StringRecord) -> Result<Option<usize>> {
        loop {
            match self.read(record)? {
                Some(_) if record.iter().all(is_blank) => {}
                start => return Ok(start),
            }
        }
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// The delimiter that gives most of the first rows one width, of two or more.
fn find_delimiter(text: &str) -> Result<u8> {
    let mut scores = Vec::new();
    for delimiter in DELIMITERS {
        let (mut records, mut record, mut widths) = (Records::new(text, delimiter), StringRecord::new(), Vec::new());
        while widths.len() < SAMPLE_ROWS && matches!(records.read_filled(&mut record), Ok(Some(_))) {
            widths.push(record.len());
        }
        let rows_with = |width: &usize| widths.iter().filter(|&other| other == width).count();
        let agreeing = widths.iter().filter(|&&width| width > 1).map(rows_with).max().unwrap_or(0);
        if agreeing * 2 > widths.len() || widths.first().is_some_and(|&width| width > 1) {
            scores.push((agreeing, delimiter));
        }
    }
    scores.sort_by_key(|&(agreeing, _)| std::cmp::Reverse(agreeing));
    match scores[..] {
        [(best, one), (next, other), ..] if best == next => {
            let [one, other] = [one, other].map(char::from);
            let why = format!("both {one:?} and {other:?} could be the delimiter: quote the fields, {BY_HAND}");
            Err(bad_row(text, 0, why))
        }
        [(_, delimiter), ..] => Ok(delimiter),
        [] => Ok(DELIMITERS[0]),
    }
}

/// How many of the first rows stand above the header: those with text in their first cell alone, before a wider one.
fn title_rows(text: &str, head: &[(usize, StringRecord)], delimiter: u8) -> Result<usize> {
    let filled = |row: &StringRecord| row.iter().filter(|cell| !is_blank(cell)).count();
    let titles = head.iter().take_while(|(_, row)| filled(row) == 1 && !is_blank(&row[0])).count();
    let Some((_, names)) = head.get(titles).filter(|_| titles > 0) else { return Ok(0) };
    // With another delimiter, a title that is not padded may as well be the header of a file of one column.
    let may_be_one_column = delimiter != b',' && head[0].1.len() == 1 && !head[0].1[0].contains(' ');
    let is_name = |cell: &str| !cell.starts_with(' ') && parse_float(cell).is_none();
    if may_be_one_column || head.len() == titles + 1 || !names.iter().all(is_name) {
        let why = format_args!(
            "this may be a title, or a header that names too few columns: remove the title or name each column, {BY_HAND}"
        );
        return Err(bad_row(text, head[0].0, why));
    }
    Ok(titles)
}

#[cfg(test)]
mod tests {
    use crate::convert::from_csv;

    #[test]
    fn a_saved_sheet_reads_as_the_clean_one() {
        for text in [
            "name,sum\nAda,\"1,5\"\nBo,2\n",
            "name;sum\r\nAda;1,5\r\nBo;2",
            "name\tsum\rAda\t1,5\rBo\t2\r",
            "\"name\"|\"sum\"\n\"Ada\"|\"1,5\"\n\"Bo\"|\"2\"\n",
            "name; sum\nAda; 1,5\nBo; 2\n",
            "sep=;\nname;sum\nAda;1,5\nBo;2\n",
            "\n;\nname;sum\n;\nAda;1,5\n \nBo;2\n;\n;\n",
            "Sales, 2024;\nNorth;\n;\nname;sum\nAda;1,5\nBo;2\n",
            "Sales report\n\nname;sum\nAda;1,5\nBo;2\n",
            "Sales\nname,sum\nAda,\"1,5\"\nBo,2\n",
            ";name ; sum;;\n;Ada;1,5;;\n;Bo;2\n",
            "name;sum\nAda;1,5;\nBo;2;\n",
        ] {
            let rows = from_csv(text).unwrap_or_else(|why| panic!("{text:?}: {why}"));
            assert_eq!(rows.text(), r#"[{"name":"Ada","sum":"1,5"},{"name":"Bo","sum":"2"}]"#, "{text:?}");
        }
    }

    #[test]
    fn narrow_and_indexed_sheets_keep_their_cells() {
        for (text, rows) in [
            ("", "[]"),
            ("a,b\n", "[]"),
            ("note\nx\na;b\ny\n", r#"[{"note":"x"},{"note":"a;b"},{"note":"y"}]"#),
            (",v\n0, 007 \n", r#"[{"":"0","v":" 007 "}]"#),
            ("a,b\n5\" nail,\"\"\"x\"\"\"\n", r#"[{"a":"5\" nail","b":"\"x\""}]"#),
            ("a,b\nx,\n", r#"[{"a":"x","b":""}]"#),
        ] {
            assert_eq!(from_csv(text).unwrap().text(), rows);
        }
    }

    #[test]
    fn what_is_unclear_is_refused_with_its_cause() {
        for (text, cause) in [
            ("a,b;c\n1,2;3\n", "line 1: both ',' and ';'"),
            ("tags\na;b\nc;d\n", "line 1: this may be a title"),
            ("name\nSmith, John\nDoe, Jane\n", "line 1: this may be a title"),
            ("name,\nAda,5\nBo,6\n", "line 1: this may be a title"),
            ("\nExported,today,\na,b,c\n1,2,3\n", "line 2: column 3 has values but no name"),
            ("a,b\n1,2\n3,4\nTotal\n", "line 4: the row has 1 fields but the header has 2"),
            ("a;b\n1;2;3\n", "line 2: the row has 3 fields"),
            ("a,a\n1,2\n", "line 1: the header has \"a\" twice"),
            ("id;note\n1;\"rush\n2;ok\n3;\"fragile\n4;ok\n", "line 2: text follows a closing quote"),
            ("id;note\n1;ok\n2;\"Big\" nail\n", "line 3: text follows a closing quote"),
            ("a;b\n1;2\n\"3;4\n", "line 3: a quote is never closed"),
        ] {
            let failure = from_csv(text).unwrap_err();
            assert!(failure.kind == "ParseError" && failure.message.contains(cause), "{text:?}: {failure}");
        }
    }
}
