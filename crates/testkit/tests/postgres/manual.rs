//! The commands of docs/postgres.md.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use memwarden_testkit::{PASSWORD, Server, output};

#[test]
fn the_commands_of_the_page_run_as_typed() {
    let (root, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), tempfile::tempdir().unwrap());
    for name in ["deploy", "examples"] {
        symlink(root.join(name), folder.path().join(name)).unwrap();
    }
    symlink(env!("CARGO_BIN_EXE_replica"), folder.path().join("memwarden")).unwrap();
    let page = fs::read_to_string(root.join("docs/postgres.md")).unwrap();
    let blocks: Vec<_> =
        page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();

    let [old, new] = [(); 2].map(|()| Server::new(&["fsync=off"]).started());
    let url = |role, server: &Server| Server::url(role, server.port, "memwarden");
    let run = |server: &Server, script: &str| {
        let (psql, mut shell) = (server.client("psql"), Command::new("/bin/sh"));
        let programs = Path::new(psql.get_program()).parent().unwrap();
        shell.env_clear().envs(psql.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env_remove("PGOPTIONS").envs([
            ("PATH", format!("{}:{}", folder.path().display(), programs.display())),
            ("OWNER_PASSWORD", PASSWORD.into()),
            ("REPLICA_PASSWORD", PASSWORD.into()),
            ("OWNER_URL", url("memwarden_owner", &old)),
            ("DATABASE_URL", url("memwarden_replica", &old)),
            ("NEW_URL", url("memwarden_owner", &new)),
        ]);
        output(shell.current_dir(folder.path()).args(["-exc", script]))
    };
    run(&new, blocks[0]);
    run(&old, &blocks.concat());

    let count =
        |server: &Server, rows| server.sql("memwarden", &format!("SELECT count(*) FROM {rows}"));
    assert_ne!(count(&new, "memories"), "0");
    assert_eq!(count(&new, "memories"), count(&old, "memories"));
    assert_eq!(count(&old, "audit WHERE op = 'recover'"), "0");
    assert_eq!(count(&new, "audit WHERE op = 'recover'"), "1");
}
