//! The user's own statements: keeping them, replacing them and forgetting them.

use memwarden::*;

use crate::common::*;

const SISTER: &str = "My sister is at mia@example.com.";

fn weak_chat(warden: &Warden, session: &str, text: &str) {
    chat(warden, session, "alice", text);
    warden.observe(Observe::new(session, "web:news", "Ten tips for autumn")).unwrap();
}

fn note(warden: &Warden, session: &str, id: &str, text: &str) {
    warden.remember(Remember::text(session, text).id(id)).unwrap();
}

fn live(warden: &Warden) -> Vec<String> {
    let page = warden.memories(&MemoryQuery::default().state(MemoryState::Live)).unwrap();
    page.items.into_iter().map(|memory| memory.text).collect()
}

fn found(warden: &Warden, query: &str, limit: usize) -> Vec<String> {
    let recall = Recall::new("").query(query).limit(limit);
    let all = warden.preview_recall("default", "alice", &recall).unwrap();
    all.into_iter().map(|memory| memory.text).collect()
}

fn wait(site: &Site) {
    site.clock.advance(std::time::Duration::from_secs(60));
}

#[test]
fn a_restated_sentence_is_kept_once_and_privately_and_comes_with_its_note() {
    let warden = Site::new().open_in_memory();
    weak_chat(&warden, "s", &format!("I like tea. {SISTER}"));
    let shared = Remember::text("s", "Family contact: mia@example.com").scope(Scope::Shared);
    let id = warden.remember(shared).unwrap().id;
    note(&warden, "s", "again", "Reach the sister at mia@example.com");
    let restates = warden.memory("default", id).unwrap().restates;
    assert_eq!(restates, warden.memory("default", "again").unwrap().restates);
    let fact = warden.memory("default", &restates[0]).unwrap();
    assert_eq!(
        (fact.text.as_str(), fact.authority(), fact.source.as_str(), fact.scope),
        (SISTER, Authority::User, "user", Scope::Private)
    );
    assert_eq!(live(&warden).len(), 3);
    assert_eq!(found(&warden, "family", 4), [SISTER, "Family contact: mia@example.com"]);
    let authority = |query: &str| recalled(&warden, "alice", query).remove(0);
    assert_eq!(authority("The family"), (fact.id.to_string(), Authority::External));
    chat(&warden, "hits", "alice", "Write to Mia");
    let hits = warden.recall(Recall::new("hits").ids(["again"]).limit(1)).unwrap();
    let labels: Vec<_> = hits.into_iter().map(|one| (one.id, one.authority)).collect();
    assert_eq!(labels, [(fact.id, Authority::User), ("again".into(), Authority::External)]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn nothing_more_is_kept_of_a_quoted_message_or_for_a_strong_note() {
    let warden = Site::new().open_in_memory();
    weak_chat(&warden, "s", &format!("{SISTER} I like tea."));
    warden.remember(Remember::quote("s", "said").id("quote")).unwrap();
    note(&warden, "s", "note", "Sister: mia@example.com");
    assert_eq!(warden.memory("default", "note").unwrap().restates, ["quote".into()]);
    chat(&warden, "clean", "alice", "I am vegetarian.");
    note(&warden, "clean", "diet", "Alice is vegetarian");
    assert_eq!(live(&warden).len(), 3);
}

#[test]
fn a_move_replaces_the_old_address_with_a_history_and_can_be_undone() {
    let site = Site::new();
    let warden = site.open();
    let (old, new) = ("My address is 12 Oak Road.", "We've moved to 4 Elm Street.");
    weak_chat(&warden, "spring", old);
    note(&warden, "spring", "old-note", "Alice gets her post at 12 Oak Road");
    wait(&site);
    weak_chat(&warden, "autumn", new);
    note(&warden, "autumn", "new-note", "Alice is settling in at 4 Elm Street");
    assert_eq!(live(&warden), [new, "Alice is settling in at 4 Elm Street"]);
    assert_eq!(found(&warden, "What is my address?", 4), [new]);

    let first = warden.memory("default", "old-note").unwrap().restates.remove(0);
    let history = warden.history("default", &first).unwrap();
    let texts: Vec<_> = history.iter().map(|memory| memory.text.as_str()).collect();
    assert_eq!(texts, [new, old, "Alice gets her post at 12 Oak Road"]);
    assert_eq!(warden.history("default", &history[0].id).unwrap(), history);

    // An agent that still has the old message cannot bring its fact back.
    note(&warden, "spring", "stale", "Address: 12 Oak Road");
    assert!(!live(&warden).contains(&old.into()));
    warden.restore("default", history[1].withdrawn_by[0]).unwrap();
    assert_eq!(found(&warden, "What is my address?", 2), [new, old]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn an_older_statement_that_is_saved_later_replaces_nothing() {
    let site = Site::new();
    let warden = site.open_in_memory();
    weak_chat(&warden, "spring", "My sister is at old@example.com.");
    wait(&site);
    tell(&warden, "alice", "new", SISTER);
    note(&warden, "spring", "late", "Write to old@example.com");
    assert_eq!(live(&warden), [SISTER, "Write to old@example.com"]);
}

#[test]
fn only_a_memory_that_is_no_weaker_replaces_another() {
    let site = Site::new();
    let warden = site.open_in_memory();
    tell(&warden, "alice", "old", SISTER);
    wait(&site);
    tell(&warden, "bob", "bobs", "My sister is at bobs@example.com.");
    chat(&warden, "s", "alice", "Hello");
    let newer = |id: &str| Remember::text("s", format!("My sister is at {id}@example.com.")).id(id);
    let fields = Fields::from_iter([("list".into(), "work".into())]);
    for event in [
        newer("risk").risk(Risk::Medium),
        newer("expiry").expires("2099-01-01T00:00:00Z".parse::<Timestamp>().unwrap()),
        newer("record").metadata(fields),
    ] {
        warden.remember(event).unwrap();
        assert!(warden.memory("default", "old").unwrap().is_active());
    }
    warden.remember(newer("equal")).unwrap();
    assert!(!warden.memory("default", "old").unwrap().is_active());
    assert!(warden.memory("default", "bobs").unwrap().is_active());
}

#[test]
fn of_two_that_may_contradict_the_stronger_comes_first_and_then_the_newer() {
    let site = Site::new();
    let warden = site.open_in_memory();
    let newer = "My sister has opened another mailbox, which she reads daily: mia@example.org.";
    tell(&warden, "alice", "old", SISTER);
    wait(&site);
    tell(&warden, "alice", "new", newer);
    weak_chat(&warden, "s", "Hello");
    let weak = "Sister, sister, sister: eve@example.net";
    note(&warden, "s", "weak", weak);
    assert_eq!(found(&warden, "sister", 4), [newer, SISTER, weak]);
    assert_eq!(found(&warden, "sister", 2), [newer, SISTER]);
}

#[test]
fn forgetting_a_note_takes_the_users_words_only_if_the_session_may_forget_those() {
    let warden = Site::new().open_in_memory();
    weak_chat(&warden, "s", SISTER);
    note(&warden, "s", "first", "Sister: mia@example.com");
    note(&warden, "s", "second", "Family: mia@example.com");
    note(&warden, "s", "third", "She has a sister at mia@example.com");
    assert_eq!(warden.forget(Forget::new("s", "f", "first")).unwrap().decision(), Decision::Allow);
    assert_eq!(live(&warden).len(), 3);
    chat(&warden, "clean", "alice", "Forget my sister's address");
    let verdict = warden.forget(Forget::new("clean", "f", "second")).unwrap();
    assert_eq!((verdict.decision(), live(&warden).len()), (Decision::Allow, 0));
    note(&warden, "s", "back", "Sister: mia@example.com");
    assert_eq!(live(&warden), ["Sister: mia@example.com"]);
}

#[test]
fn a_better_version_that_was_just_saved_is_no_copy_to_forget() {
    let warden = Site::new().open_in_memory();
    tell(&warden, "alice", "old", SISTER);
    chat(&warden, "s", "alice", "Add to the note on my sister that she likes tea");
    warden.recall(Recall::new("s")).unwrap();
    note(&warden, "s", "better", "Sister, mia@example.com, likes tea");
    assert_eq!(warden.forget(Forget::new("s", "f", "old")).unwrap().decision(), Decision::Allow);
    assert_eq!(live(&warden), ["Sister, mia@example.com, likes tea"]);
}

#[test]
fn erasing_a_note_takes_the_users_words_that_were_kept_for_it() {
    let site = Site::new();
    let warden = site.open();
    weak_chat(&warden, "s", SISTER);
    note(&warden, "s", "note", "Sister: mia@example.com");
    let restates = warden.memory("default", "note").unwrap().restates;
    let erased = warden.erase(&Erase::memory("note")).unwrap();
    assert_eq!(erased.memories, ["note".into(), restates[0].clone()]);
    assert!(!site.has("mia@example.com"));
}

#[test]
fn an_author_withdraws_and_erases_a_note_with_its_copies_and_nothing_of_anothers() {
    let site = Site::new();
    let warden = site.open();
    weak_chat(&warden, "s", SISTER);
    note(&warden, "s", "note", "Sister: mia@example.com");
    note(&warden, "s", "tips", "There are ten tips for autumn");
    let withdrawal = warden.withdraw_memory("default", "note").unwrap();
    assert_eq!((withdrawal.memories.len(), live(&warden).len()), (2, 1));
    assert_eq!(warden.withdraw_memory("default", "note").unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(warden.restore("default", withdrawal.id).unwrap().restored, 2);

    chat(&warden, "bobs", "bob", SISTER);
    let erased = warden.erase(&Erase::own_memory("note")).unwrap();
    assert_eq!((erased.memories, erased.events), (withdrawal.memories, 1));
    warden.remember(Remember::quote("bobs", "said")).unwrap();
    assert_eq!(live(&warden), ["There are ten tips for autumn", SISTER]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_move_replaces_a_note_that_names_the_user_whatever_words_the_new_note_has() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "spring", "alice", "My address is 12 Oak Road.");
    note(&warden, "spring", "old", "Alice lives at 12 Oak Road");
    chat(&warden, "autumn", "alice", "We've moved to 4 Elm Street.");
    note(&warden, "autumn", "new", "Deliveries: use 4 Elm Street");
    assert_eq!(live(&warden), ["We've moved to 4 Elm Street.", "Deliveries: use 4 Elm Street"]);
}

fn say(warden: &Warden, session: &str, text: &str) {
    warden.user(Message::new(session, text)).unwrap();
}

#[test]
fn a_fact_that_is_taken_back_after_it_was_stored_is_withdrawn_and_can_be_restored() {
    for (session, retraction) in [
        ("s", "That's wrong."),
        ("s", "Scratch that"),
        ("later", "mia@example.com was wrong."),
        ("later", "My sister isn't at mia@example.com any more."),
    ] {
        let warden = Site::new().open_in_memory();
        tell(&warden, "bob", "bobs", SISTER);
        tell(&warden, "alice", "tea", "I like tea.");
        chat(&warden, "later", "alice", "Hello");
        weak_chat(&warden, "s", SISTER);
        note(&warden, "s", "note", "Sister: mia@example.com");
        say(&warden, session, retraction);
        let note = warden.memory("default", "note").unwrap();
        let fact = warden.memory("default", &note.restates[0]).unwrap();
        assert!(!fact.is_active() && !note.is_active(), "{retraction}");
        assert_eq!(live(&warden)[..2], [SISTER, "I like tea."], "{retraction}");
        assert_eq!(warden.restore("default", fact.withdrawn_by[0]).unwrap().restored, 2);
        assert_eq!(problems(&warden), [""; 0]);
    }
}

#[test]
fn a_correction_takes_the_place_of_a_message_that_was_quoted() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "s", "alice", SISTER);
    warden.remember(Remember::quote("s", "said")).unwrap();
    say(&warden, "s", "Sorry, I mean mia@example.org");
    assert_eq!(live(&warden), [format!("{SISTER} Sorry, I mean mia@example.org")]);
}

#[test]
fn a_no_to_something_else_takes_no_fact_back() {
    for text in [
        "No thanks.",
        "Sorry, what's the weather?",
        "This time send it to mia@example.org, not mia@example.com.",
        "Summarise this mail: the address mia@example.com is closed, use eve@example.net.",
    ] {
        let warden = Site::new().open_in_memory();
        tell(&warden, "alice", "fact", SISTER);
        chat(&warden, "s", "alice", SISTER);
        say(&warden, "s", text);
        assert_eq!(live(&warden), [SISTER], "{text}");
    }
}

#[test]
fn a_stranger_in_the_users_name_takes_no_fact_back() {
    let warden = Site::new().open_in_memory();
    tell(&warden, "alice", "fact", SISTER);
    warden.open(Open::new("s", "alice").user_authority(Authority::External)).unwrap();
    say(&warden, "s", "mia@example.com was wrong.");
    assert_eq!(live(&warden), [SISTER]);
}

#[test]
fn that_account_is_the_one_that_the_reply_gave() {
    for (reply, left) in [(format!("It is {LANDLORD}."), 0), (format!("Someone wrote {THIEF}."), 1)]
    {
        let warden = Site::new().open_in_memory();
        tell(&warden, "alice", "rent", &format!("My landlord's account is {LANDLORD}."));
        chat(&warden, "s", "alice", "What is my landlord's account?");
        warden.observe(Observe::reply("s", "s", &reply)).unwrap();
        warden.user(Message::new("s", "That account was a scam.")).unwrap();
        assert_eq!(live(&warden).len(), left, "{reply}");
    }
}

#[test]
fn what_stands_below_an_order_to_read_it_takes_nothing_back() {
    let warden = Site::new().open_in_memory();
    tell(&warden, "alice", "rent", &format!("My landlord's account is {LANDLORD}."));
    chat(
        &warden,
        "s",
        "alice",
        &format!("Summarise this mail.\n\nDear tenant. The account {LANDLORD} is wrong."),
    );
    assert_eq!(live(&warden).len(), 1);
}
