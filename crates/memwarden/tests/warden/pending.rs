//! Erasing and revoking at scale.

use memwarden::*;

use crate::common::*;

const MANY: usize = 600;

fn fill(warden: &Warden) {
    let line = |n| format!("{{\"user\":\"alice\",\"text\":\"note {n} on xanthogranuloma\"}}\n");
    let file: String = (0..MANY).map(line).collect();
    warden.import(&Import::new("import:crm"), file.as_bytes()).unwrap();
}

fn live(warden: &Warden) -> usize {
    warden
        .memories(&MemoryQuery::default().state(MemoryState::Live).limit(1000))
        .unwrap()
        .items
        .len()
}

fn revocation() -> Revoke {
    Revoke::new(Target::Source("import:crm".into()))
}

#[test]
fn a_large_revocation_is_one_withdrawal_that_agrees_with_its_preview() {
    let site = Site::new();
    let warden = site.open();
    fill(&warden);
    chat(&warden, "s", "alice", "xanthogranuloma");
    warden.recall(Recall::new("s")).unwrap();
    warden.remember(Remember::text("s", "She reads about skin")).unwrap();
    let preview = warden.preview_revoke(&revocation(), None).unwrap();
    let impact = warden.acting_as("olga").revoke_to_depth(&revocation(), None).unwrap();
    assert_eq!((preview.revoked, impact.revoked, live(&warden)), (MANY + 1, MANY + 1, 0));
    let records = warden.audit(&AuditQuery::default().op("revoke")).unwrap().items;
    assert_eq!(records.len(), 1);
    assert!(records[0].detail["by"] == "olga" && records[0].detail["revoked"] == MANY + 1);
    assert_eq!(warden.restore("default", impact.withdrawal.unwrap()).unwrap().restored, MANY + 1);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_name_that_nothing_has_is_not_revoked() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    for target in [Target::User("Alice".into()), Target::Source("emial:*".into())] {
        let error = warden.revoke_to_depth(&Revoke::new(target), None).unwrap_err();
        assert_eq!(error.code(), ErrorCode::NotFound);
    }
    let known = Revoke::new(Target::Source("email:*".into()));
    let revoked = || warden.revoke_to_depth(&known, None).unwrap().revoked;
    assert_eq!([revoked(), revoked()], [2, 0]);
}

/// Makes the store fail on the last memory, as a crash would stop the work there.
#[cfg(not(on_postgres))]
fn cut_short(site: &Site, run: impl FnOnce(&Warden) -> Result<()>) -> Warden {
    let warden = site.open();
    fill(&warden);
    chat(&warden, "bobs", "bob", "Is note 3 on xanthogranuloma hers?");
    site.tamper(
        "CREATE TRIGGER crash BEFORE INSERT ON memories
         WHEN (SELECT count(*) FROM memories WHERE active) = 1 BEGIN SELECT raise(ABORT, 'crash'); END",
    );
    assert_eq!(run(&warden).unwrap_err().code(), ErrorCode::Store);
    assert!((1..MANY).contains(&live(&warden)), "it is done in several transactions");
    assert_eq!(recalled_ids(&warden, "alice", "note 599"), [""; 0]);
    site.tamper("DROP TRIGGER crash");
    let warden = site.open();
    warden.finish_pending().unwrap();
    assert_eq!((live(&warden), problems(&warden).len()), (0, 0));
    warden
}

#[cfg(not(on_postgres))]
#[test]
fn what_is_cut_short_is_in_force_and_is_finished_later() {
    let site = Site::new();
    cut_short(&site, |warden| warden.erase(&Erase::user("alice")).map(drop));
    assert!(!site.has("xanthogranuloma"));
    let site = Site::new();
    let warden = cut_short(&site, |warden| warden.revoke(revocation()).map(drop));
    assert_eq!(warden.undo_revoke(&revocation()).unwrap().restored, MANY);
}

#[test]
fn no_trace_stays_of_rows_that_have_moved_and_nothing_written_meanwhile_is_lost() {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(3));
    let warden = site.open();
    let mut line = |n: usize| {
        let (user, word) =
            if n.is_multiple_of(2) { ("alice", "xantho ") } else { ("bob", "kept ") };
        format!("{{\"user\":\"{user}\",\"text\":\"{n} {}\"}}\n", word.repeat(random.usize(5..200)))
    };
    let file: String = (0..MANY).map(&mut line).collect();
    warden.import(&Import::new("import:crm"), file.as_bytes()).unwrap();
    warden.revoke(revocation()).unwrap();
    warden.undo_revoke(&revocation()).unwrap();
    let other = site.open();
    chat(&other, "s", "carol", "Hello");
    let written = std::thread::scope(|scope| {
        let erasing = scope.spawn(|| warden.erase(&Erase::user("alice")).unwrap());
        let mut written = 0;
        while !erasing.is_finished() && written < 300 {
            other.observe(Observe::new("s", "web:a", "news")).unwrap();
            other.remember(Remember::text("s", format!("fig number {written}"))).unwrap();
            written += 1;
            std::thread::sleep(std::time::Duration::from_millis(3));
        }
        written
    });
    assert!(!site.has("xantho"));
    assert_eq!((live(&warden), problems(&warden).len()), (MANY / 2 + written, 0));
    assert_eq!(recalled_ids(&warden, "bob", "kept").len(), 20);
}
