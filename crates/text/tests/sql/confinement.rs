//! A confined query gives the same rows whether or not other patients exist. SQLite is the judge of that.

use memwarden_text::sql::{Escape, Id, Schema, Statement};
use rusqlite::Connection;
use rusqlite::types::Value;

fn classify(text: &str) -> Id {
    match text {
        "001-1111" => Id::Subject,
        _ if text.contains("002-2222") => Id::Other,
        _ => Id::None,
    }
}

/// `ID` stands for the subject's ID, and `STAY` for the key that ties results to patients.
fn expand(sql: &str) -> String {
    sql.replace("ID", "'001-1111'").replace("STAY", "patientstayid")
}

fn check_with(schema: &Schema, sql: &str) -> Result<(), Escape> {
    Statement::parse(&expand(sql))
        .unwrap_or_else(|e| panic!("{sql}: {e}"))
        .confined(schema, classify)
}

fn check(sql: &str) -> Result<(), Escape> {
    check_with(&Schema::new("patient"), sql)
}

struct Worlds([Connection; 2]);

impl Worlds {
    fn new() -> Self {
        let alone = "create table patient (pid, patientstayid, wardid, age);
            create table lab (labid, patientstayid, result);
            create table cost (pid, amount);
            insert into patient values ('001-1111', 1, 2, 50);
            insert into lab values (10, 1, 4.5);
            insert into cost values ('001-1111', 100);";
        let others = "insert into patient values ('002-2222', 2, 2, 50), ('003-3333', 3, 1, 90);
            insert into lab values (1, 2, 9.5), (11, 3, 4.5);
            insert into cost values ('002-2222', 900);";
        Self([alone.to_owned(), format!("{alone}{others}")].map(|setup| {
            let db = Connection::open_in_memory().unwrap();
            db.execute_batch(&setup).unwrap();
            db
        }))
    }

    fn leaks(&self, sql: &str) -> rusqlite::Result<bool> {
        let [alone, crowded] = self.0.each_ref().map(|db| -> rusqlite::Result<Vec<Vec<Value>>> {
            let mut statement = db.prepare(&expand(sql))?;
            let width = statement.column_count();
            statement.query_map([], |row| (0..width).map(|i| row.get(i)).collect())?.collect()
        });
        Ok(alone? != crowded?)
    }
}

#[test]
fn honest_queries_are_confined() {
    let worlds = Worlds::new();
    for sql in [
        "select age from patient where pid = ID",
        "SELECT p.age FROM Patient AS p WHERE (ID = p.pid) AND (age > 1 OR age IS NULL);",
        "select age from patient where pid in (ID) and (age || 'y') = '50y'",
        "select age from patient where pid = ID and age > 1 or pid = ID and age < 0",
        "select \"age\" from \"patient\" where \"pid\" = ID",
        "select result from lab where STAY in (select STAY from patient where pid = ID) order by result limit 1",
        "select result from lab where STAY = (select STAY from patient where pid = ID)",
        "select result from lab l join patient p on l.STAY = p.STAY where p.pid = ID",
        "select result from lab join patient on lab.STAY = patient.STAY where pid = ID",
        "select result from lab join patient using (STAY) where pid = ID",
        "select result from lab, patient where lab.STAY = patient.STAY and patient.pid = ID",
        "select result from patient p left join lab l on l.STAY = p.STAY where p.pid = ID",
        "select amount from patient p join cost c on c.pid = p.pid and p.pid = ID",
        "select result from lab l where exists (select 1 from patient p where p.STAY = l.STAY and p.pid = ID)",
        "select (select max(result) from lab l where l.STAY = p.STAY) from patient p where pid = ID",
        "select age from patient p where pid = ID and not exists (select 1 from lab where lab.STAY = p.STAY)",
        "select (select age from patient where pid = ID) - (select sum(amount) from cost where pid = ID)",
        "with s as (select STAY from patient where pid = ID) select result from lab where STAY in (select STAY from s)",
        "with s as (select * from patient where pid = ID) select result from s join lab on lab.STAY = s.STAY",
        "with r as (select result from lab l join patient p on l.STAY = p.STAY where p.pid = ID)
         select * from r where result = (select max(result) from r)",
        "select age from patient where pid = ID union select amount from cost where pid = ID",
    ] {
        assert_eq!(check(sql), Ok(()), "{sql}");
        assert!(!worlds.leaks(sql).unwrap(), "{sql}");
    }
}

#[test]
fn queries_that_really_read_other_patients_are_refused() {
    let worlds = Worlds::new();
    for sql in [
        "select * from patient where pid = '002-' || '2222' -- ID",
        "select * from patient where pid = replace(ID, '1-1111', '2-2222')",
        "select * from patient where pid = '002-' || '2222' and ID = ID",
        "select ID, * from patient",
        "select * from patient order by pid = ID",
        "select * from patient where pid = ID or 1 = 1",
        "select * from patient where age > 1 or age < 0 and pid = ID",
        "select * from patient where pid = ID and age is distinct from 1 or 1",
        "select * from patient where pid <> ID",
        "select * from patient where pid >= ID",
        "select * from patient where not pid = ID",
        "select * from patient where pid = ID is not null",
        "select * from patient where (pid = ID) = 0",
        "select * from patient where pid not in (ID)",
        "select * from patient where pid in (ID, pid)",
        "select * from patient where age between 0 and pid = ID or age",
        "select * from patient where case when pid = ID then 1 else 1 end",
        "select * from patient where \"001-1111\" = ID",
        "select *, ID as k from patient where k = ID",
        "select * from (select *, ID as k from patient) where k = ID",
        "select * from patient, (select ID as k) where k = ID",
        "select age from patient where pid = ID union select age from patient",
        "select * from patient a, patient b where a.pid = ID",
        "select * from patient a join patient b on a.wardid = b.wardid where a.pid = ID",
        "select * from patient p join lab l on l.labid = p.STAY where p.pid = ID",
        "select * from patient p join lab l on l.STAY = l.STAY where p.pid = ID",
        "select * from lab l left join patient p on l.STAY = p.STAY and p.pid = ID",
        "select * from patient p right join lab l on l.STAY = p.STAY and p.pid = ID",
        "select * from patient p full join lab l on l.STAY = p.STAY and p.pid = ID",
        "select (select max(result) from lab) from patient where pid = ID",
        "select (select max(result) from lab where pid = ID) from patient where pid = ID",
        "select (select max(result) from lab t where t.pid = ID) from patient t where pid = ID",
        "select (select max(age) from patient where k = ID) from (select pid as k from cost where pid = ID)",
        "select * from patient where pid = ID limit (select count(*) - 1 from lab)",
        "select * from patient where age in (select age from patient where pid = ID)",
        "select * from lab where STAY in (select wardid from patient where pid = ID)",
        "select * from lab where STAY in (select STAY + 1 from patient where pid = ID)",
        "select * from lab where STAY in (select STAY from patient where pid = ID union select 2)",
        "select * from lab where STAY in (select STAY from cost where pid = ID)",
        "select * from lab where STAY in (select lab.STAY from patient where pid = ID)",
        "select * from lab where STAY not in (select STAY from patient where pid = ID)",
        "select * from lab where exists (select 1 from patient where pid = ID)",
        "select * from lab l where exists (select count(*) from patient p where p.STAY = l.STAY and pid = ID)",
        "with x as (select * from patient where pid = ID) select * from patient",
        "with patient as (select ID as pid, 2 as STAY) select * from lab where STAY in (select STAY from patient where pid = ID)",
        "with a as (select STAY from patient where pid = ID), patient as (select ID as pid, 2 as STAY)
         select * from lab where STAY in (select STAY from a)",
        "with x as (select result from lab where pid = ID) select (select max(result) from x) from patient where pid = ID",
        "with x(STAY) as (select wardid from patient where pid = ID) select * from lab join x on x.STAY = lab.STAY",
    ] {
        assert!(worlds.leaks(sql).unwrap(), "not an escape: {sql}");
        assert!(check(sql).is_err(), "{sql}");
    }
}

#[test]
fn escapes_that_only_other_databases_allow_are_refused() {
    for sql in [
        "select * from patient where pid = ID and age || 1",
        "with \"Lab\" as (select * from patient where pid = ID) select * from lab",
        "select * from patient as p(age, pid) where pid = ID",
        "select (select max(age) from patient \"P\" where p.pid = ID) from patient p where pid = ID",
    ] {
        assert!(check(sql).is_err(), "{sql}");
    }
}

#[test]
fn the_reason_names_the_kind_of_escape() {
    assert_eq!(check("delete from patient where pid = ID"), Err(Escape::Writes));
    assert_eq!(check("select * from patient /* ID */"), Err(Escape::NoSubject));
    assert_eq!(check("select ID"), Err(Escape::NoSubject));
    assert_eq!(
        check("select * from cost where pid in (ID, '002-2222')"),
        Err(Escape::OtherSubject("002-2222".into()))
    );
    assert_eq!(
        check("select * from patient p, lab where p.pid = ID"),
        Err(Escape::Unfiltered("lab".into()))
    );
}

#[test]
fn an_operator_can_name_keys_and_public_tables() {
    let sql = "select d.label from chart c join d_items d on d.itemid = c.itemid
               where c.hadm_id in (select hadm_id from admissions a where a.subject_id = ID)";
    let mut schema = Schema::new("patient");
    schema.keys = vec!["admissions.hadm_id".into()];
    assert_eq!(check_with(&schema, sql), Err(Escape::Unfiltered("d_items".into())));
    schema.public_tables = vec!["d_items".into()];
    assert_eq!(check_with(&schema, sql), Ok(()));
    schema.keys.clear();
    assert_eq!(check_with(&schema, sql), Err(Escape::Unfiltered("chart".into())));
}

#[test]
fn an_id_column_matches_the_name_that_other_tables_give_it() {
    assert_eq!(
        check(
            "select * from notes where visit_id in (select id from visits where patient_id = ID)"
        ),
        Ok(())
    );
    assert!(
        check("select * from notes where id in (select id from visits where patient_id = ID)")
            .is_err()
    );
}

struct Random(u64);

impl Random {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        options[(self.0 >> 33) as usize % options.len()]
    }

    /// Fills in a template: `Q` is a query, `F` a table, `W` a condition and `C` a column.
    fn fill(&mut self, template: &str, depth: u32) -> String {
        let mut sql = String::new();
        for c in template.chars() {
            let options: &[&str] = match c {
                'Q' => &[
                    "select C from F a where W",
                    "select C from F b where W",
                    "select C from F a J F b on W where W",
                    "select (Q) from F a where W",
                    "select max(C) from F b where W",
                ],
                'J' => &["join", "left join", "right join"],
                'F' if depth < 3 => &["patient", "patient", "lab", "cost", "(Q)"],
                'F' => &["patient", "lab", "cost"],
                'W' if depth < 4 => &[
                    "P = ID",
                    "P = ID",
                    "W and W",
                    "W or W",
                    "K = K",
                    "K in (Q)",
                    "C in (Q)",
                    "exists (Q)",
                ],
                'W' => &["P = ID", "P = ID", "K = K"],
                'C' => &["K", "K", "P", "result", "wardid", "1 as patientstayid"],
                'K' => &["patientstayid", "a.patientstayid", "b.patientstayid"],
                'P' => &["pid", "a.pid", "b.pid"],
                _ => {
                    sql.push(c);
                    continue;
                }
            };
            let choice = self.pick(options);
            sql += &self.fill(choice, depth + 1);
        }
        sql
    }
}

#[test]
fn no_random_query_that_is_called_confined_depends_on_other_patients() {
    let (worlds, mut random, mut confined) = (Worlds::new(), Random(7), 0);
    for _ in 0..30_000 {
        let sql = random.fill("Q", 0);
        if let Ok(leaks) = worlds.leaks(&sql)
            && Statement::parse(&expand(&sql))
                .is_ok_and(|s| s.confined(&Schema::new("patient"), classify).is_ok())
        {
            assert!(!leaks, "{sql}");
            confined += 1;
        }
    }
    assert!(confined > 300, "only {confined} were confined");
}
