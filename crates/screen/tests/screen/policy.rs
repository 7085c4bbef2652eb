use memwarden_core::Policy;

#[test]
fn a_mistake_in_the_screen_table_is_reported_with_its_line() {
    for (text, line, message) in [
        ("write_treshold = 0.5", 2, "did you mean `write_threshold`?"),
        ("write_threshold = 60", 2, "from 0 to 1"),
        ("penalties.keywords = -0.5", 2, "from 0 to 1"),
        ("penalties.redirect = 1", 2, "did you mean `redirection`?"),
        ("skip = ['netwrok']", 2, "did you mean `network`?"),
        ("half_life = '0d'", 2, "more than zero"),
        ("keywords = ['*']", 2, "a letter or a digit"),
        ("redirect_patterns = ['(']", 2, "bad pattern"),
        ("[screen.judge]\nmodel = 'm'", 2, "needs the key `url`"),
        ("[screen.judge]\nmodel = 'm'\nurl = 'localhost'", 4, "an address such as"),
        ("[screen.sandbox]\nmemory_mb = 1", 3, "from 32"),
        ("[screen.ground_truth.emial]", 2, "did you mean `email`?"),
        ("[screen.ground_truth.iban]\ndatabase = 'x'\nquery = 'select 1'", 4, "`:from` and `:to`"),
        ("[tools.t]\nrisk = 'low'\nsecond_opinion = true", 4, "add [screen.judge]"),
        ("[tools.t]\nrisk = 'low'\nargs.q = { code = 'python' }", 4, "expected \"sql\""),
        (
            "[tools.t]\nrisk = 'low'\nargs.q = { code = 'sql', public_tables = ['a'] }",
            4,
            "without `about`",
        ),
        (
            "[tools.t]\nrisk = 'low'\nabout = 'iban'\nargs.q = { code = 'sql', subject_keys = ['a'] }",
            5,
            "`table.column`",
        ),
    ] {
        let error = Policy::parse(&format!("[screen]\n{text}")).unwrap_err();
        let [problem] = error.problems() else { panic!("{text}: {error}") };
        assert!(problem.line == line && problem.message.contains(message), "{text}: {error}");
    }
}
