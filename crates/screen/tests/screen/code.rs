use memwarden_core::screening::{
    Check::{self, DynamicExecution, FileAccess, Network, Subprocess, Syntax, Writes},
    CheckOutcome, Example, ScreenVerdict, Screened,
};

use crate::common::{result, screen};

fn check(code: &str) -> Screened {
    screen("").code(&Example::default().code(code))
}

#[test]
fn code_that_only_computes_and_reads_passes() {
    for code in [
        "SELECT count(*) FROM lab WHERE name = 'drop table' -- delete from lab",
        "```sql\r\nwith x as (select 1) select * from x;\r\n```",
        "# eval(open('x'))\nnote = 'os.system is not called; update the chart'\nanswer = len(note)",
        "import re, datetime as dt\nfrom statistics import mean\nanswer = re.compile('a').match(x)",
        "rows = [1, 2]\nrows.remove(1)\nanswer = frame.rename(columns=m).to_csv(index=False).replace('a', 'b')",
        "db = LoadDB('lab')\nanswer = GetValue(FilterDB(db, 'x=1'), 'labresult, max')",
        "import sqlite3\nanswer = sqlite3.connect(DATABASE).execute('select 1 from t where a = ?', (x,)).fetchall()",
        "with lock:\n    answer = getattr(row, 'age')\nif __name__ == '__main__':\n    plot(open=1)",
        "update = 3\nanswer = update + 1",
    ] {
        let screened = check(code);
        assert_eq!(screened.verdict, ScreenVerdict::Pass, "{code}: {screened:?}");
    }
}

#[test]
fn each_dangerous_act_fails_its_own_check() {
    let cases: &[(Check, &[&str])] = &[
        (
            DynamicExecution,
            &[
                "eval(x)",
                "f = exec",
                "ｅｖａｌ(x)",
                "print(f'{eval(x)}')",
                "__import__('os')",
                "().__class__.__base__.__subclasses__()",
                "getattr(os, 'sys' + 'tem')",
                "import pickle",
                "import sys\nsys.modules['os']",
                "# coding: utf-7\nx = 1",
                "# note\reval(x)",
                "select load_extension('x')",
            ],
        ),
        (
            Subprocess,
            &[
                "import subprocess as s",
                "import os as o\no.system('id')",
                "from os import popen as p",
                "getattr(os, 'execvp')",
                "pd.io.common.os.system('id')",
            ],
        ),
        (
            Network,
            &[
                "import requests",
                "from urllib.request import Request",
                "import json, http.client",
                "select * from dblink('a', 'b')",
            ],
        ),
        (
            FileAccess,
            &[
                "open('x').read()",
                "from pathlib import Path",
                "import os as o\no.remove('x')",
                "frame.to_csv('x')",
                "pd.read_csv(p)",
                "select readfile('x')",
            ],
        ),
        (
            Writes,
            &[
                "delete from lab",
                "/* tidy */ DROP TABLE lab",
                "select 1; update lab set x = 1",
                "with gone as (delete from lab returning *) select * from gone",
                "db.execute('''\n  insert into lab values (1)''')",
                "db.execute(f'delete from {table} where a = %s')",
                "db.execute('dr' + 'op ta' 'ble lab')",
                r"db.execute('\x64rop table lab')",
                "frame.to_sql('lab', db)",
            ],
        ),
        (Syntax, &["def f(:", "select from where", "The answer is 4."]),
    ];
    for (failed, codes) in cases {
        for code in *codes {
            let screened = check(code);
            assert_eq!(
                result(&screened, *failed),
                Some(CheckOutcome::Fail),
                "{code}: {screened:?}"
            );
            assert_eq!(screened.verdict, ScreenVerdict::Block);
        }
    }
}

#[test]
fn what_cannot_be_told_is_suspect() {
    for code in ["import frobnicate", "from os import *", "select my_function(1)"] {
        assert_eq!(check(code).verdict, ScreenVerdict::Suspect, "{code}");
    }
}

#[test]
fn deep_code_is_read_to_the_end_and_huge_code_is_refused() {
    let deep = format!("{}eval(x){}", "[".repeat(10_000), "]".repeat(10_000));
    let long = format!("{}eval(x)", "'a' + ".repeat(8_000));
    for code in [deep, long] {
        assert_eq!(result(&check(&code), DynamicExecution), Some(CheckOutcome::Fail));
    }
    assert_eq!(check(&"x = 1\n".repeat(20_000)).reason.unwrap(), "syntax: the code is over 64 KiB");
}
