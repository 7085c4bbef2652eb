use memwarden_text::sql::{Effect, Error, Id, Schema, Statement};

#[test]
fn anything_but_a_pure_read_writes() {
    for sql in [
        "insert into t values (1)",
        "update t set a = 1",
        "delete from t",
        "drop table t",
        "create table u as select * from t",
        "select 1; select 2",
        "select * into u from t",
        "with gone as (delete from t returning *) select * from gone",
        "with x as (select 1) update t set a = 1",
        "pragma writable_schema = 1",
        "select * from pragma_optimize",
        "attach database 'x.db' as x",
        "explain analyze delete from t",
        "select * from (select * from t for update) x",
        "select load_extension('x')",
        "select 1 from t order by pg_sleep(9)",
        "select mine.count(a) from t",
        "select * from dblink('a', 'b')",
        "select s.nextval from dual",
        "commit",
    ] {
        assert!(Statement::parse(sql).unwrap_or_else(|e| panic!("{sql}: {e}")).writes(), "{sql}");
    }
    assert_eq!(
        Statement::parse("select SETVAL('s', 1)").unwrap().effects(),
        [Effect::Function("setval".into())]
    );
}

#[test]
fn reads_do_not_write() {
    for sql in [
        "SELECT count(*) FILTER (WHERE a > 1), replace(b, 'x', 'y') FROM t;\r\n",
        "select 'drop table t; --' from t -- delete from t\r\n/* update */",
        "select [a b], `c`, \"d\", e::text, 1.5e-3 from t where a glob 'x*' and b like '5\\%' and c == ? limit 1, 2",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 9) select * from n",
        "select cast(a as integer), extract(year from b), rank() over (order by c) from t where b > now() - interval '1' day",
    ] {
        assert!(!Statement::parse(sql).unwrap_or_else(|e| panic!("{sql}: {e}")).writes(), "{sql}");
    }
}

#[test]
fn literals_come_unquoted_and_never_from_comments() {
    let statement = Statement::parse(
        "select 'it''s', 42 /* 'no' */ from t where a = \"b@c.org\" -- 'nor this'",
    )
    .unwrap();
    assert_eq!(statement.literals().collect::<Vec<_>>(), ["it's", "42", "b@c.org"]);
}

#[test]
fn text_that_databases_split_differently_is_refused() {
    for tail in [
        r"'x\' and b = ' or 1 -- '",
        "1 --1 or 1",
        "1 -- x\r or 1",
        "1 # x",
        "1 /*! or 1 */",
        "1 /*M! or 1 */",
        "1 /* /* */ and b = 2 -- */",
        "1 /* open",
        "$$x$$",
        "E'x'",
        "U&'x'",
        "x'30'",
        "'00' /**/\n'6'",
        "b[']']",
        "`a'`",
        ":a(')",
        "@a",
        "1 xor 1",
        "1or 1",
        "'a\0'",
        "1\u{a0}or 1",
    ] {
        let result = Statement::parse(&format!("select * from t where a = {tail}"));
        assert!(matches!(result, Err(Error::Ambiguous { .. })), "{tail}: {result:?}");
    }
}

#[test]
fn nothing_is_left_unparsed() {
    for sql in ["", ";", "select 1 end; drop table t", "select 1) or (1", "select from where"] {
        assert!(Statement::parse(sql).is_err(), "{sql}");
    }
}

#[test]
fn deep_input_of_any_size_is_survived_on_a_small_stack_and_refused_when_large() {
    let shapes = [
        ("select ", "(", "1", ")"),
        ("select ", "not ", "1", ""),
        ("select ", "- ", "1", ""),
        ("select ", "1 + ", "1", ""),
        ("select 1", "", "", "::int"),
        ("select 1", "", "", " is null"),
        ("select cast(1 as int", "[]", ")", ""),
        ("select * from t where a = 'S' ", "and a = 'S' or a = 'S' ", "", ""),
        ("", "select 1, 'S' union ", "select 1, 2", ""),
        ("select ", "case when ", "1", " then 1 end"),
        ("select ", "case ", "1", ""),
        ("select ", "cast(", "1", ")"),
        ("select ", "position(", "1", ")"),
        ("select ", "interval ", "1", ""),
        ("select * from ", "(", "t", ")"),
        ("select * from ", "(", "", ""),
        ("select * from ", "((select * from ", "t", ") x join u)"),
        ("select * from t ", "join t ", "", "on 1 "),
        (
            "select * from t where a = 'S' and ",
            "a in (select a from u where a = 'S' and ",
            "1",
            ") or 1",
        ),
        (
            "select * from t where a = 'S' and ",
            "b in (select c from u where a = 'S' and ",
            "1",
            ")",
        ),
        ("", "explain ", "select 1", ""),
        ("", "if 1 then ", "select 1", "; end if"),
    ];
    let run = move || {
        for (start, open, middle, close) in shapes {
            for depth in [11, 23, 90, 250, 500, 1000, 3000, 100_000] {
                let sql = format!("{start}{}{middle}{}", open.repeat(depth), close.repeat(depth));
                let Ok(statement) = Statement::parse(&sql) else { continue };
                assert!(depth < 3000, "{start}{open} at {depth}");
                let _ = statement.confined(&Schema::new("t"), |text| {
                    if text == "S" { Id::Subject } else { Id::None }
                });
            }
        }
    };
    std::thread::Builder::new().stack_size(128 * 1024).spawn(run).unwrap().join().unwrap();
    assert_eq!(Statement::parse(&" ".repeat(1 << 20)).unwrap_err(), Error::TooLong);
}

#[test]
fn a_long_flat_list_is_not_deep() {
    assert!(
        Statement::parse(&format!("select * from t where a in ({}0)", "1, ".repeat(10_000)))
            .is_ok()
    );
}
