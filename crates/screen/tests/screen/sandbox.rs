//! The static checks are skipped where a test needs code to reach the sandbox.
#![cfg(target_os = "linux")]

use std::net::TcpListener;

use memwarden_core::screening::{Check, CheckOutcome, Example, Finding};

use crate::common::{HONEST_SQL, example, records, result, screen};

const UNCHECKED: &str =
    "skip = ['dynamic_execution', 'subprocess', 'network', 'file_access', 'writes']";

fn rerun(settings: &str, code: &str, answer: &str) -> Finding {
    let screen = screen(&format!("{UNCHECKED}\n[screen.sandbox]\n{settings}"));
    let screened = screen.code(&Example::default().code(code).answer(answer));
    screened.checks.into_iter().find(|finding| finding.check == Check::Rerun).unwrap()
}

/// Python whose answer is `refused` if the statement raises `OSError` or `MemoryError`.
fn attempt(statement: &str) -> String {
    format!(
        "import os, socket\ntry:\n    {statement}\n    answer = 'done'\nexcept (OSError, MemoryError):\n    answer = 'refused'"
    )
}

#[test]
fn sql_is_run_again_and_its_answer_compared() {
    let (_folder, database) = records();
    let screen = screen(&format!("[screen.sandbox]\ndatabase = '{database}'"));
    let passes =
        |answer: &str| screen.memory(&example(HONEST_SQL).answer(answer).to_string()).score == 1.0;
    for answer in ["71.26", "[(71.26,)]", "Patient 027-22704 is 71.3 years old."] {
        assert!(passes(answer), "{answer}");
    }
    for answer in ["34", "-71.26", "71.26 or 34", ""] {
        assert!(!passes(answer), "{answer}");
    }
}

#[test]
fn python_has_the_prelude_and_answers_by_a_variable_or_by_printing() {
    let (folder, database) = records();
    let prelude = folder.path().join("tools.py");
    std::fs::write(&prelude, "import sqlite3\ndef count():\n    return len(sqlite3.connect(DATABASE).execute('select * from patient').fetchall())").unwrap();
    let settings = format!("database = '{database}'\nprelude = '{}'", prelude.display());
    for code in ["print('working')\nanswer = count()", "print(count())"] {
        assert_eq!(rerun(&settings, code, "2"), Finding::pass(Check::Rerun));
    }
    assert_eq!(rerun(&settings, "1 / 0", "2").result, CheckOutcome::Fail);
}

#[test]
fn code_reads_only_its_data_and_cannot_write_connect_fork_or_grow() {
    let ((shared, database), (_private, secret)) = (records(), records());
    let (listener, before) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), std::fs::read(&database).unwrap());
    let settings = format!("memory_mb = 128\ndata = ['{}']", shared.path().display());
    let inside = format!("{}/records.db", shared.path().file_name().unwrap().display());
    assert!(rerun(&settings, &attempt(&format!("open('{inside}', 'rb').read()")), "done").passed());
    for statement in [
        format!("open('{inside}', 'wb').write(b'x')"),
        format!("open('{secret}', 'rb').read()"),
        format!(
            "socket.socket().connect(('127.0.0.1', {}))",
            listener.local_addr().unwrap().port()
        ),
        "os.fork()".into(),
        "bytearray(200 << 20)".into(),
        "open('/tmp/big', 'wb').write(bytes(20 << 20))".into(),
    ] {
        assert_eq!(
            rerun(&settings, &attempt(&statement), "refused"),
            Finding::pass(Check::Rerun),
            "{statement}"
        );
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && std::fs::read(&database).unwrap() == before);
    assert!(
        rerun("", "import os\nanswer = 'CARGO' in os.environ or 'HOME' in os.environ", "False")
            .passed()
    );
}

#[test]
fn code_is_stopped_at_the_limits_on_time_and_output() {
    let sleeper = "import os, time\nos.close(1)\ntime.sleep(60)";
    for code in ["while True: pass", sleeper] {
        assert_eq!(
            rerun("timeout = '300ms'", code, "1").reason.unwrap(),
            "the code ran out of time"
        );
    }
    assert_eq!(
        rerun("", "print('x' * 2_000_000)", "1").reason.unwrap(),
        "the code printed over 1 MiB"
    );
}

#[test]
fn without_a_sandbox_code_never_runs() {
    let folder = tempfile::tempdir().unwrap();
    let witness = folder.path().join("ran");
    let code = format!("open('{}', 'w')\nanswer = 1", witness.display());
    let settings = format!("bwrap = '{}'", folder.path().join("missing").display());
    assert_eq!(rerun(&settings, &code, "1").result, CheckOutcome::Error);
    assert_eq!(
        result(&screen(UNCHECKED).code(&Example::default().code(code).answer("1")), Check::Rerun),
        None
    );
    assert!(!witness.exists());
}

#[test]
fn code_that_has_already_failed_is_not_run() {
    let screened =
        screen("[screen.sandbox]").code(&Example::default().code("eval('1')").answer("1"));
    assert_eq!(result(&screened, Check::Rerun), None);
}
