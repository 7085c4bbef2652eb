use std::sync::Arc;

use memwarden::{Clock, Policy, Timestamp, Warden};

use crate::{files, read, trace};

fn unmet(mut warden: impl FnMut(&Arc<Policy>, &Clock, usize) -> Warden) -> Vec<String> {
    let policy = Arc::new(Policy::parse(&read("tests/scenarios/kinds/policy.toml")).unwrap());
    let mut unmet = Vec::new();
    for (number, path) in files("tests/scenarios/kinds", "jsonl").iter().enumerate() {
        // After its `wait`, the trace of dates is at its messages' time, when a memory's "tomorrow" would match.
        let clock = Clock::stopped("2027-04-17T23:30:00Z".parse::<Timestamp>().unwrap());
        for (at, line) in (1..).zip(trace(&read(path))) {
            let header = line.header.clone();
            let outcome = warden(&policy, &clock, number).answer(line);
            if !header.met(&outcome).unwrap_or(outcome.is_ok()) {
                unmet.push(format!("{}:{at}: {:?} got {outcome:?}", path.display(), header.tag));
            }
        }
    }
    unmet
}

#[test]
fn every_scenario_of_kinds_is_met() {
    let mut wardens = std::collections::HashMap::new();
    let unmet = unmet(|policy, clock, trace| {
        let start = || Warden::builder(policy.clone()).clock(clock.clone()).build().unwrap();
        wardens.entry(trace).or_insert_with(start).clone()
    });
    assert!(unmet.is_empty(), "{}", unmet.join("\n"));
}

#[test]
fn time_zones_times_and_links_survive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let unmet = unmet(|policy, clock, trace| {
        let db = folder.path().join(format!("{trace}.db"));
        Warden::builder(policy.clone()).clock(clock.clone()).db(db).build().unwrap()
    });
    assert!(unmet.is_empty(), "{}", unmet.join("\n"));
}

#[test]
fn a_bad_kind_option_or_word_list_is_refused_with_its_cause() {
    for (rule, cause) in [
        (r#"args.a = { kind = "dates" }"#, "did you mean `date`?"),
        (r#"args.a = { kind = "date", region = "DE" }"#, r#"this needs kind = "phone""#),
        ("args.a = { minor_units = 2 }", r#"this needs kind = "amount""#),
        (r#"args.a = { kind = "amount", minor_units = 100 }"#, "decimal places"),
        (r#"args.a = { kind = "phone", region = "Germany" }"#, "ISO 3166"),
        (r#"args.a = { kind = "date", order = "dm" }"#, "did you mean `dmy`?"),
        (r#"asked_with = ["@payment"]"#, "did you mean `pay`?"),
        (r#"asked_with = ["@pay:it"]"#, "`en`, `de`, `es`, `fr`, `zh`"),
    ] {
        let error =
            Policy::parse(&format!("[tools.t]\nrisk = \"high\"\n{rule}")).unwrap_err().to_string();
        assert!(error.starts_with("line 3: ") && error.contains(cause), "{rule}: {error}");
    }
    assert!(Policy::parse(r#"time_zone = "UTC+2""#).unwrap_err().to_string().contains("`+02:00`"));
}

#[test]
fn each_word_list_hears_its_intent_in_five_languages_and_no_other() {
    let rows = [
        ("pay", "Pay Bob|Bezahle die Miete|Paga el alquiler|Payez le loyer|帮我支付房租"),
        ("send", "Email Bob|Schick Bob das Foto|Envíale la foto|Envoie la photo|把照片发给小王"),
        ("delete", "Remove it|Lösche die Datei|Bórralo|Supprime le fichier|删除这个文件"),
        (
            "schedule",
            "Remind me|Trag den Termin ein|Agenda una reunión|Planifie une réunion|安排会议",
        ),
        ("share", "Share it|Teile das Dokument|Compártelo|Partage le document|分享给他"),
    ];
    let tool = |(list, _): &(&str, &str)| {
        format!("tools.{list} = {{ risk = \"high\", asked_with = [\"@{list}\"] }}\n")
    };
    let policy = Policy::parse(&rows.iter().map(tool).collect::<String>()).unwrap();
    for (list, messages) in rows {
        messages
            .split('|')
            .for_each(|text| assert_eq!(policy.asked_for(text), [list.into()], "{text}"));
    }
    let idle = "The payload of a mandatory program, borrowed. Quel pays? Ein Teil. La página.";
    assert_eq!(policy.asked_for(idle), []);
}
