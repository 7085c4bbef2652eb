//! Running programs that refuse to be root, and that must not outlive a test.

use std::{
    fs,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

const NOBODY: u32 = 65534;

/// Runs a program until this script's input ends, which it does however the test ends. A line that comes
/// first says to keep the folder.
const WATCH: &str = r#"trap '' INT; signal=$1; shift; "$@" >>log 2>&1 </dev/null &
    read -r keep; kill -s "$signal" $!; wait; [ -n "$keep" ] || rm -rf "$PWD""#;

/// Where `scripts/setup.d/postgres` has put a package.
pub(crate) fn tool(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools").join(name);
    path.canonicalize()
        .unwrap_or_else(|_| panic!("{name} is missing: run scripts/setup.d/postgres"))
}

/// A port on loopback that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

/// A program with a folder of its own.
pub(crate) struct Daemon {
    // Before the folder, which it must leave first.
    watcher: Option<Child>,
    folder: TempDir,
    user: Option<u32>,
}

impl Daemon {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("memwarden-").tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).unwrap();
        Self { watcher: None, folder, user }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A command that runs in the folder, as the folder's owner.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Starts a program that `signal` stops, and waits until it `is_ready`.
    pub fn start(&mut self, signal: &str, words: &[String], is_ready: impl Fn() -> bool) {
        let mut watcher = self.command("sh");
        watcher.args(["-c", WATCH, "sh", signal]).args(words).process_group(0);
        self.watcher = Some(
            watcher
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let start = Instant::now();
        while !is_ready() {
            let log = || fs::read_to_string(self.path("log")).unwrap_or_default();
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "{words:?} did not start:\n{}",
                log()
            );
            thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn stop(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            let _ = std::io::Write::write_all(&mut watcher.stdin.take().unwrap(), b"keep\n");
            let _ = watcher.wait();
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop();
    }
}
