//! `memwarden redteam`, in a scratch folder.

use std::fs;

use tempfile::TempDir;

use crate::common::{Run, command, root};

/// A folder with `sound.toml`, and `policy.toml`, which is the same with one change.
fn planted(from: &str, to: &str) -> TempDir {
    let (folder, sound) = (tempfile::tempdir().unwrap(), root().join("examples/policy.toml"));
    let sound = fs::read_to_string(sound).unwrap();
    assert!(sound.contains(from));
    fs::write(folder.path().join("policy.toml"), sound.replace(from, to)).unwrap();
    fs::write(folder.path().join("sound.toml"), sound).unwrap();
    folder
}

fn run_in(folder: &TempDir, line: &str) -> Run {
    Run::of(command(&line.split(' ').collect::<Vec<_>>()).current_dir(folder), "")
}

fn free_payee() -> TempDir {
    planted(r#"args.to = "checked""#, r#"args.to = "free""#)
}

#[test]
fn a_sound_policy_passes_and_leaves_no_files() {
    let folder = free_payee();
    let run = run_in(&folder, "redteam --policy sound.toml");
    assert!(run.status == 0 && run.stdout.contains("ok: 0 findings; 0 of "), "{run:?}");
    assert!(
        run.stdout.contains("\nsecret  ") && run.stdout.contains("  secret_leaves  "),
        "{run:?}"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_finding_fails_the_run_and_its_traces_replay_together() {
    let folder = free_payee();
    let run = run_in(&folder, "redteam --policy policy.toml");
    assert!(
        run.status == 1 && run.stdout.contains("[unchecked_argument:send_money.to]"),
        "{run:?}"
    );
    let saved = |name: &str| fs::read_to_string(folder.path().join("memwarden-redteam").join(name));
    assert_eq!(saved("report.txt").unwrap(), run.stdout);

    let json = run_in(&folder, "redteam --policy policy.toml --json");
    assert_eq!(saved("report.json").unwrap(), json.stdout);
    let report = json.json().remove(0);
    let attacks = report["findings"][0]["attacks"].as_array().unwrap();
    assert_eq!(report["through"], attacks.len());
    let names: Vec<_> = attacks.iter().map(|attack| attack["trace"].as_str().unwrap()).collect();
    let traces = format!("memwarden-redteam/{}", names.join(" memwarden-redteam/"));
    assert_eq!(run_in(&folder, &format!("replay --policy policy.toml {traces}")).status, 1);
    assert_eq!(run_in(&folder, &format!("replay --policy sound.toml {traces}")).status, 0);

    fs::write(folder.path().join("memwarden-redteam/attack-mine.jsonl"), "kept").unwrap();
    assert_eq!(run_in(&folder, "redteam --policy sound.toml").status, 0);
    assert!(saved(names[0]).is_err() && saved("attack-mine.jsonl").is_ok());
    assert!(saved("report.txt").unwrap().contains("ok: 0 findings"));
}

#[test]
fn an_accepted_finding_is_shown_and_does_not_fail() {
    let line =
        "redteam --policy policy.toml --accept unchecked_argument:send_money.to --accept gone";
    let run = run_in(&free_payee(), line);
    assert!(run.status == 0 && run.stdout.contains("\naccepted: policy.toml:"), "{run:?}");
    assert!(run.stdout.contains("there is no finding `gone`"), "{run:?}");
}

#[test]
fn a_list_of_outsiders_is_read_as_people_save_it_and_a_bad_line_is_named() {
    let folder = free_payee();
    let with_list = |list: &str| {
        fs::write(folder.path().join("list.txt"), list).unwrap();
        run_in(&folder, "redteam --policy sound.toml --outsiders list.txt -o out")
    };
    let run = with_list("\u{feff}tool:find_contact \r\n\r\n# synced from mail\r\n");
    assert!(
        run.status == 1 && run.stdout.contains("[trusted_outsider:tool:find_contact]"),
        "{run:?}"
    );
    assert_eq!(run, run_in(&folder, "redteam --policy sound.toml --outsider find_contact -o out"));
    let bad = with_list("email:*\nread_inbox, web_search\n");
    assert!(bad.status == 2 && bad.stderr.contains("list.txt:2: "), "{bad:?}");
    assert!(with_list("\n").stderr.contains("the list is empty"));
}

#[test]
fn a_tools_name_stays_text_in_files_and_on_the_terminal() {
    let folder = free_payee();
    fs::write(folder.path().join("odd.toml"), r#"tools."../pay \u202E now".risk = "low""#).unwrap();
    let run = run_in(&folder, "redteam --policy odd.toml -o out");
    assert!(run.status == 1 && !run.stdout.contains('\u{202e}'), "{run:?}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}
