//! Runs code under bubblewrap: no network, no other process, read-only data, capped time and memory.
//!
//! There is no other way to run it. If the sandbox cannot be made, the code does not run.

use std::{
    fs,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use memwarden_core::screening::{
    CheckOutcome::{self, Error, Fail},
    Sandbox,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::output::{Code, Language};

/// Why there is no output, and whose fault that is.
type Stopped = (CheckOutcome, &'static str);

const MAX_OUTPUT_BYTES: usize = 1 << 20;
const TMP_BYTES: &str = "16777216";
const NO_SANDBOX: Stopped = (
    Error,
    "the sandbox did not start, so the code was not run; check `bwrap`, `python`, the paths, and that user namespaces are allowed",
);

pub(super) fn run(settings: &Sandbox, code: &Code) -> Result<String, Stopped> {
    let is_sql = code.language == Language::Sql;
    if is_sql && settings.database.is_none() {
        return Err((Error, "the sandbox has no `database` to run SQL on"));
    }
    let prelude = settings.prelude.as_ref().map(fs::read_to_string).transpose();
    let prelude = prelude.map_err(|_| (Error, "the sandbox's `prelude` cannot be read"))?;
    let job = json!({
        "is_sql": is_sql,
        "code": code.source,
        "prelude": prelude.unwrap_or_default().trim_start_matches('\u{feff}'),
        "database": settings.database.as_deref().map(inside).unwrap_or_default().to_string_lossy(),
        "bytes": u64::from(settings.memory_mb) << 20,
        "seconds": settings.timeout.as_secs() + 1,
    });
    // In a file that only we can read: arguments are visible to every user of the machine.
    let mut file = tempfile::NamedTempFile::new().map_err(|_| NO_SANDBOX)?;
    file.write_all(job.to_string().as_bytes()).map_err(|_| NO_SANDBOX)?;
    let mut command = command(settings, file.path());
    command.stdin(filter().map_err(|_| NO_SANDBOX)?).stdout(Stdio::piped()).stderr(Stdio::null());
    let (output, status) = finish(&mut command, settings.timeout)?;
    let output = output.strip_prefix("ready\n").ok_or(NO_SANDBOX)?;
    match status {
        Some(0) => Ok(output.into()),
        Some(3) => Err((Error, "the sandbox's `database` cannot be opened")),
        Some(4) => Err((Error, "the sandbox's `prelude` raised an error")),
        _ => Err((Fail, "the code raised an error, or ran out of memory")),
    }
}

/// Where a file or folder of data appears.
fn inside(path: &Path) -> PathBuf {
    Path::new("/data").join(path.file_name().unwrap_or_default())
}

fn command(settings: &Sandbox, job: &Path) -> Command {
    let mut command = Command::new(&settings.bwrap);
    // The sandbox's first process is bubblewrap itself, with the environment that it was given.
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
    command.args(["--die-with-parent", "--new-session", "--clearenv", "--seccomp", "0"]);
    command.args(["--setenv", "OPENBLAS_NUM_THREADS", "1", "--setenv", "OMP_NUM_THREADS", "1"]);
    command.args(["--size", TMP_BYTES, "--tmpfs", "/tmp", "--dir", "/data", "--dev", "/dev"]);
    let installation =
        settings.python.ancestors().nth(2).filter(|prefix| prefix.parent().is_some());
    for path in ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"]
        .map(Path::new)
        .into_iter()
        .chain(installation)
    {
        command.arg("--ro-bind-try").args([path, path]);
    }
    for path in settings.data.iter().chain(&settings.database) {
        command.arg("--ro-bind").args([path, &inside(path)]);
    }
    command.arg("--ro-bind").arg(job).arg("/job.json");
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/data", "--"]);
    command.arg(&settings.python).args(["-I", "-B", "-X", "utf8", "-c", include_str!("runner.py")]);
    command
}

/// Forbids new processes and memory outside the address space, either of which would defeat the cap
/// on memory, and sockets, since one in a folder of data needs no network.
fn filter() -> Result<fs::File, Box<dyn std::error::Error>> {
    let mut calls = vec![
        libc::SYS_clone,
        libc::SYS_clone3,
        libc::SYS_socket,
        libc::SYS_socketpair,
        libc::SYS_memfd_create,
        libc::SYS_shmget,
        libc::SYS_msgget,
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
    ];
    #[cfg(target_arch = "x86_64")]
    {
        const X32: i64 = 0x4000_0000;
        calls.extend([libc::SYS_fork, libc::SYS_vfork]);
        calls.extend(calls.clone().into_iter().map(|call| call | X32));
    }
    let rules = calls.drain(..).map(|call| (call, Vec::new())).collect();
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let program: BpfProgram = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?;
    let bytes = program.iter().flat_map(|step| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    });
    let mut file = tempfile::tempfile()?;
    file.write_all(&bytes.collect::<Vec<_>>())?;
    file.rewind()?;
    Ok(file)
}

/// The command's output and exit status, within the limits.
fn finish(command: &mut Command, timeout: Duration) -> Result<(String, Option<i32>), Stopped> {
    let deadline = Instant::now() + timeout;
    let mut child = command.spawn().map_err(|_| NO_SANDBOX)?;
    let (send, receive) = mpsc::channel();
    let stdout = child.stdout.take();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let _ =
            stdout.map(|stdout| stdout.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
        send.send(bytes)
    });
    let out_of_time = (Fail, "the code ran out of time");
    let outcome = match reader.map(|_| receive.recv_timeout(timeout)) {
        Err(_) => Err(NO_SANDBOX),
        Ok(Err(_)) => Err(out_of_time),
        Ok(Ok(bytes)) if bytes.len() > MAX_OUTPUT_BYTES => {
            Err((Fail, "the code printed over 1 MiB"))
        }
        Ok(Ok(bytes)) => loop {
            match child.try_wait() {
                Ok(Some(status)) => {
                    break Ok((String::from_utf8_lossy(&bytes).into(), status.code()));
                }
                Ok(None) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                _ => break Err(out_of_time),
            }
        },
    };
    let _ = child.kill().and_then(|()| child.wait());
    outcome
}
