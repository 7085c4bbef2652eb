//! A network between memwarden and the server, which counts round trips and can fail.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

/// Passes TCP connections on to a port on loopback.
pub struct Relay {
    state: Arc<State>,
    /// Its own port on 127.0.0.1.
    pub port: u16,
}

#[derive(Default)]
struct State {
    sockets: Mutex<Vec<TcpStream>>,
    trips: AtomicUsize,
    loses_a_commit: AtomicBool,
    is_silent: AtomicBool,
}

impl Relay {
    /// Starts one.
    pub fn new(to: u16) -> Self {
        let (listener, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<State>::default());
        let relay = Self { state: state.clone(), port: listener.local_addr().unwrap().port() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", to)) {
                    state.join(client, server);
                }
            }
        });
        relay
    }

    /// How often a client has spoken after the server had, since this was last asked.
    pub fn trips(&self) -> usize {
        self.state.trips.swap(0, SeqCst)
    }

    /// Closes every connection.
    pub fn cut(&self) {
        for socket in self.state.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Lets the next commit through, and closes its connection in place of its answer.
    pub fn lose_next_commit(&self) {
        self.state.loses_a_commit.store(true, SeqCst);
    }

    /// Drops all that the server sends, and closes nothing.
    pub fn set_silent(&self, is_silent: bool) {
        self.state.is_silent.store(is_silent, SeqCst);
    }
}

impl State {
    fn join(self: &Arc<Self>, client: TcpStream, server: TcpStream) {
        let copy = |socket: &TcpStream| {
            socket.set_nodelay(true).and_then(|()| socket.try_clone()).unwrap()
        };
        self.sockets.lock().unwrap().extend([copy(&client), copy(&server)]);
        let answered = Arc::new(AtomicBool::new(true));
        let (state, heard) = (self.clone(), answered.clone());
        self.pass(copy(&client), copy(&server), move |_| {
            state.trips.fetch_add(heard.swap(false, SeqCst).into(), SeqCst);
            Some(true)
        });
        let state = self.clone();
        self.pass(server, client, move |bytes| {
            answered.store(true, SeqCst);
            let is_commit = bytes.windows(7).any(|tag| tag == b"COMMIT\0");
            let is_lost = is_commit && state.loses_a_commit.swap(false, SeqCst);
            (!is_lost).then(|| !state.is_silent.load(SeqCst))
        });
    }

    /// `passes` says whether to pass some bytes on, or gives `None` to close the connection.
    fn pass(
        self: &Arc<Self>,
        mut from: TcpStream,
        mut to: TcpStream,
        passes: impl Fn(&[u8]) -> Option<bool> + Send + 'static,
    ) {
        let state = self.clone();
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && let Some(bytes) = buffer.get(..length)
                && let Some(passes) = passes(bytes)
                && (!passes || to.write_all(bytes).is_ok())
            {}
            // Over a silent network, the server does not learn that its client has given up.
            if !state.is_silent.load(SeqCst) {
                let _ = (to.shutdown(Shutdown::Both), from.shutdown(Shutdown::Both));
            }
        });
    }
}
