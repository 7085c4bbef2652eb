//! A process that keeps the sessions loaded, so that a hook's cost does not grow with its session.
//!
//! The first hook starts it, and it ends when it has been idle. It has nothing that the store lacks, so a
//! hook that cannot reach one does the work itself. A crash in it is an error in the hook, which blocks.

use anyhow::Result;
use serde_json::Value;

use super::{Caller, Folder, events};

/// The answer to an event.
pub fn answer(folder: &Folder, caller: &Caller, event: &[u8]) -> Result<Option<Value>> {
    #[cfg(unix)]
    if let Some(stream) = unix::connect(folder) {
        return unix::ask(stream, caller, event);
    }
    events::answer(&folder.open()?, folder, caller, event)
}

/// Has every resident process end.
pub fn dismiss(folder: &Folder) {
    for entry in std::fs::read_dir(&folder.0).into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|ending| ending == "sock") {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(unix)]
pub use unix::serve;

#[cfg(not(unix))]
pub fn serve(_: &Folder) -> Result<()> {
    anyhow::bail!("this system has no resident process")
}

#[cfg(unix)]
mod unix {
    use std::{
        fs,
        hash::{DefaultHasher, Hash, Hasher},
        io::{BufRead, BufReader, Read, Write},
        net::Shutdown,
        os::unix::{
            fs::MetadataExt,
            net::{SocketAddr, UnixListener, UnixStream},
            process::CommandExt,
        },
        path::PathBuf,
        process::{Command, Stdio},
        sync::{
            Mutex,
            atomic::{AtomicU32, Ordering::Relaxed},
        },
        thread,
        time::Duration,
    };

    use anyhow::{Context, Result, anyhow};
    use memwarden::Warden;
    use serde_json::Value;

    use super::{Caller, Folder, events};
    use crate::agents::program;

    const IDLE_SECONDS: u32 = 600;
    /// How often, a millisecond apart, a hook tries to reach the process that it has started.
    const TRIES: usize = 3000;

    /// Its name changes with the command, the policy and the store, so that a stale process is not asked.
    fn socket(folder: &Folder) -> Option<PathBuf> {
        let mut hasher = DefaultHasher::new();
        for path in [program().ok()?, folder.0.join("policy.toml"), folder.0.join("store.db.key")] {
            let stamp = |own: fs::Metadata| (own.ino(), own.size(), own.ctime(), own.ctime_nsec());
            fs::metadata(path).ok().map(stamp).hash(&mut hasher);
        }
        fs::metadata(folder.db()).ok()?.ino().hash(&mut hasher);
        let path = folder.0.join(format!("{:08x}.sock", hasher.finish() >> 32));
        SocketAddr::from_pathname(&path).ok().map(|_| path)
    }

    pub fn connect(folder: &Folder) -> Option<UnixStream> {
        let socket = socket(folder)?;
        if let Ok(stream) = UnixStream::connect(&socket) {
            return Some(stream);
        }
        let mut command = Command::new(program().ok()?);
        command
            .args(["hook", "--resident", "--dir"])
            .arg(&folder.0)
            .current_dir("/")
            .process_group(0);
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        for _ in 0..TRIES {
            let has_ended = child.try_wait().ok()?.is_some();
            match UnixStream::connect(&socket) {
                Err(_) if !has_ended => thread::sleep(Duration::from_millis(1)),
                stream => return stream.ok(),
            }
        }
        None
    }

    pub fn ask(mut stream: UnixStream, caller: &Caller, event: &[u8]) -> Result<Option<Value>> {
        stream.write_all(&[&serde_json::to_vec(caller)?, &b"\n"[..], event].concat())?;
        stream.shutdown(Shutdown::Write)?;
        let answer: Result<_, String> = serde_json::from_reader(BufReader::new(stream))
            .context("memwarden's resident process ended without an answer")?;
        answer.map_err(|error| anyhow!(error))
    }

    fn reply(warden: &Warden, folder: &Folder, mut stream: &UnixStream) -> Result<()> {
        let (mut input, mut caller, mut event) =
            (BufReader::new(stream), String::new(), Vec::new());
        input.read_line(&mut caller)?;
        input.read_to_end(&mut event)?;
        let answer = events::answer(warden, folder, &serde_json::from_str(&caller)?, &event);
        Ok(stream.write_all(&serde_json::to_vec(&answer.map_err(|error| format!("{error:#}")))?)?)
    }

    pub fn serve(folder: &Folder) -> Result<()> {
        let socket =
            socket(folder).context("there is no store, or its folder's name is too long")?;
        // Of several that start at once, one takes the socket.
        let starting = fs::File::open(&folder.0)?;
        starting.lock()?;
        if UnixStream::connect(&socket).is_ok() {
            return Ok(());
        }
        let (warden, idle) = (Mutex::new(Some(folder.open()?)), AtomicU32::new(0));
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        let inode = || fs::metadata(&socket).ok().map(|own| own.ino());
        let own = inode();
        drop(starting);
        thread::scope(|threads| {
            threads.spawn(|| {
                while idle.fetch_add(1, Relaxed) < IDLE_SECONDS && inode() == own {
                    thread::sleep(Duration::from_secs(1));
                }
                if inode() == own {
                    let _ = fs::remove_file(&socket);
                }
                // A hook that has only just connected gets its answer.
                thread::sleep(Duration::from_secs(1));
                // A store that is left open looks, after the next boot, as if the power had been cut.
                drop(warden.lock().map(|mut warden| warden.take()));
                std::process::exit(0)
            });
            for stream in listener.incoming().flatten() {
                let Some(warden) = warden.lock().ok().and_then(|warden| warden.clone()) else {
                    break;
                };
                let idle = &idle;
                // Only an answer counts, so that a process that is stuck ends too.
                threads.spawn(move || {
                    reply(&warden, folder, &stream).map(|()| idle.store(0, Relaxed))
                });
            }
        });
        Ok(())
    }
}
