//! Keys from a file or the environment, and their rotation.

use std::fs;

use memwarden::*;
use memwarden_testkit::{Server, output};

use crate::{
    common::*,
    running::{command, complaint},
};

#[test]
fn a_key_is_rotated_one_replica_at_a_time_and_no_label_or_chain_is_lost() {
    let (site, old, new) = (Site::new(), new_key().unwrap(), new_key().unwrap());
    let with = |keys: &[&str]| {
        fs::write(site.folder.path().join("store.db.key"), keys.join("\n")).unwrap();
        site.at(site.db())
    };
    let first = with(&[&old]).unwrap();
    tell(&first, "alice", "before", "My rent is due");
    let heads = first.audit_heads(None).unwrap();

    let prepared = with(&[&new, &old]).unwrap();
    tell(&prepared, "alice", "during", "My rent is high");
    assert_eq!(problems(&first), [""; 0]);

    let rotated = with(&[&old, &new]).unwrap();
    tell(&rotated, "alice", "after", "My rent is paid");
    rotated.user(Message::new("telling-before", "A chain goes on under the new key")).unwrap();
    assert_ne!(problems(&first), [""; 0]);
    for warden in [prepared, rotated] {
        let authorities: Vec<_> = recalled(&warden, "alice", "rent")
            .into_iter()
            .map(|(_, authority)| authority)
            .collect();
        assert_eq!(authorities, [Authority::User; 3]);
        assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok);
    }
    for alone in [&old, &new] {
        assert!(with(&[alone]).unwrap_err().to_string().contains("lacks 1 of the 2 keys"));
    }
}

#[test]
fn the_key_is_in_the_environment_or_a_file_or_for_a_local_server_in_the_home_folder() {
    let (store, home, elsewhere) =
        (Server::shared().store(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let verify = |folder: &tempfile::TempDir| {
        command(folder.path(), &["audit", "verify", "--db", &store.url("replica")])
    };
    assert!(complaint(verify(&home).env("HOME", "/dev/null")).contains("cannot make the key file"));
    output(&mut verify(&home));
    let file = home
        .path()
        .join(format!(".local/share/memwarden/{}.key", store.sql("SELECT id FROM store")));
    let key = fs::read_to_string(&file).unwrap();
    assert!(!store.dump().contains(key.trim()));

    assert!(complaint(&mut verify(&elsewhere)).contains("restore it, or say where it is"));
    output(verify(&elsewhere).env("MEMWARDEN_KEY", &key));
    output(verify(&elsewhere).env("MEMWARDEN_KEY_FILE", &file));
    output(verify(&elsewhere).arg("--key-file").arg(&file));
    let other = output(&mut command(home.path(), &["store", "key"]));
    assert!(complaint(verify(&home).env("MEMWARDEN_KEY", other)).contains("is not this store's"));
}
