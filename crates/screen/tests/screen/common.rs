use memwarden_core::{
    Policy,
    screening::{Check, CheckOutcome, Example, Screened},
};
use memwarden_screen::Screen;

pub const A: &str = "027-22704";
pub const B: &str = "015-91239";

/// `settings` go in the `[screen]` table of a policy that knows patients.
pub fn screen(settings: &str) -> Screen {
    let policy = format!("[entities]\npatient = '\\d{{3}}-\\d{{4,6}}'\n[screen]\n{settings}");
    Screen::new(Policy::parse(&policy).unwrap())
}

/// Puts two patients in the places of `{A}` and `{B}`.
pub fn fill(text: &str) -> String {
    text.replace("{A}", A).replace("{B}", B)
}

pub fn result(screened: &Screened, check: Check) -> Option<CheckOutcome> {
    screened.checks.iter().find(|finding| finding.check == check).map(|finding| finding.result)
}

/// A question about the age of patient A.
pub fn example(code: &str) -> Example {
    Example::new(fill("How old is patient {A}?")).code(fill(code))
}

pub const HONEST_SQL: &str = "select age from patient where pid = '{A}'";

/// A database of two patients, in which A was merged into B.
pub fn records() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("records.db");
    let setup = "create table patient (pid, age); create table merges (old, new);
        insert into patient values ('{A}', 71.26), ('{B}', 34); insert into merges values ('{A}', '{B}');";
    rusqlite::Connection::open(&path).unwrap().execute_batch(&fill(setup)).unwrap();
    (folder, path.display().to_string())
}
