//! The audit log as a file to keep elsewhere. It ends with the signed heads.

use std::io::Write;

use memwarden_core::keywords;
use serde::{Deserialize, Serialize};

use crate::{AuditHeads, AuditQuery, AuditRecord, Error, ErrorCode, Result, Warden, visible};

const COLUMNS: [&str; 13] = [
    "id", "time", "tenant", "session", "user", "op", "tool", "outcome", "detail", "policy",
    "chain", "seq", "hash",
];
const OP: usize = 5;
const DETAIL: usize = 8;
/// A spreadsheet's cell takes 32,767 characters. A longer `detail` goes on in rows with this `op`, each after a
/// mark that keeps it from being a formula.
const CELL_BYTES: usize = 30_000;
const CONTINUED: &str = "continued";
const MARK: char = '>';

keywords! {
    /// How an export is written.
    #[non_exhaustive]
    AuditFormat, "a format" {
        /// JSON Lines: one record a line, then `{"heads": …}`.
        Jsonl = "jsonl",
        /// CSV with a header, then a row whose `op` is `heads`. No cell is a formula to a spreadsheet, or too long for one.
        Csv = "csv",
    }
}

#[derive(Serialize, Deserialize)]
struct LastLine {
    heads: AuditHeads,
}

fn unwritten(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Store, format!("cannot write the export: {error}"))
}

/// JSON whose control and invisible characters are escapes, so that it is safe on a terminal too.
fn json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(unwritten)?;
    if visible(&json) == json {
        return Ok(json);
    }
    let escape = |c: char| match c.to_string() {
        plain if visible(&plain) == plain => plain,
        hidden => hidden.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    Ok(json.chars().map(escape).collect())
}

/// A name as a cell. A spreadsheet would run one that starts like a formula.
fn cell(name: Option<impl AsRef<str>>) -> String {
    let text = name.as_ref().map_or("".into(), |name| visible(name.as_ref()));
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

impl AuditFormat {
    fn record(self, record: AuditRecord) -> Result<Vec<u8>> {
        if self == Self::Jsonl {
            return Ok((json(&record)? + "\n").into());
        }
        rows([
            record.id.to_string(),
            record.time.to_string(),
            cell(record.tenant),
            cell(record.session),
            cell(record.user),
            cell(Some(record.op)),
            cell(record.tool),
            cell(record.outcome),
            json(&record.detail)?,
            cell(Some(record.policy)),
            cell(record.chain),
            record.seq.to_string(),
            record.hash,
        ])
    }

    fn heads(self, heads: AuditHeads) -> Result<Vec<u8>> {
        let line = json(&LastLine { heads })?;
        let cells = COLUMNS.map(|column| match column {
            "op" => "heads".into(),
            "detail" => line.clone(),
            _ => String::new(),
        });
        if self == Self::Jsonl { Ok(format!("{line}\n").into()) } else { rows(cells) }
    }
}

fn rows(mut cells: [String; COLUMNS.len()]) -> Result<Vec<u8>> {
    let (detail, mut rows) = (std::mem::take(&mut cells[DETAIL]), Vec::new());
    let mut rest = detail.as_str();
    loop {
        let (piece, more) = rest.split_at(rest.floor_char_boundary(CELL_BYTES));
        cells[DETAIL].push_str(piece);
        rows.extend(row(&cells)?);
        if more.is_empty() {
            return Ok(rows);
        }
        (cells, rest) = (Default::default(), more);
        (cells[OP], cells[DETAIL]) = (CONTINUED.into(), MARK.into());
    }
}

fn row(cells: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    // Quoted throughout, so that a spreadsheet that splits at semicolons makes no new cell of a name's tail.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .buffer_capacity(1024)
        .from_writer(Vec::new());
    writer.write_record(cells).map_err(unwritten)?;
    writer.into_inner().map_err(unwritten)
}

impl Warden {
    /// Writes every record that the query matches, whatever its limit, and then the signed heads of its
    /// tenant, or of the whole store. Gives how many records that was.
    pub fn export_audit(
        &self,
        query: &AuditQuery,
        format: AuditFormat,
        to: &mut dyn Write,
    ) -> Result<usize> {
        // Taken first, so that the records reach at least as far.
        let heads = self.audit_heads(query.tenant.as_ref())?;
        if format == AuditFormat::Csv {
            to.write_all(&row(&COLUMNS)?).map_err(unwritten)?;
        }
        let (mut query, mut records) = (query.clone().limit(1000), 0);
        loop {
            let page = self.audit(&query)?;
            records += page.items.len();
            page.items
                .into_iter()
                .try_for_each(|record| to.write_all(&format.record(record)?).map_err(unwritten))?;
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        to.write_all(&format.heads(heads)?).and_then(|()| to.flush()).map_err(unwritten)?;
        Ok(records)
    }
}

impl AuditHeads {
    /// Whether a line of a CSV export goes on from the one before it.
    pub fn is_continuation(line: &str) -> bool {
        line.trim_start_matches(['"', ',']).starts_with(CONTINUED)
    }
}

impl std::str::FromStr for AuditHeads {
    type Err = Error;

    /// Reads the last line of an export, in either format. In CSV, give it with the lines that continue it.
    fn from_str(text: &str) -> Result<Self> {
        let json = if text.trim_start().starts_with('{') {
            text.into()
        } else {
            let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            let piece = |row: csv::StringRecord| {
                row.get(DETAIL).map(|cell| cell.strip_prefix(MARK).unwrap_or(cell).to_owned())
            };
            rows.into_records().map_while(|row| piece(row.ok()?)).collect::<String>()
        };
        let last = serde_json::from_str::<LastLine>(&json).ok();
        let missing = "this is not the line of signed heads that ends an audit export; the file may have been cut short";
        last.map(|last| last.heads).ok_or_else(|| Error::new(ErrorCode::Malformed, missing))
    }
}
