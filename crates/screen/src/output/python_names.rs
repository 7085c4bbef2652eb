//! What Python's modules and names can do. `stem*` matches any ending.

use memwarden_core::screening::Check::{
    self, DynamicExecution, FileAccess, Network, Subprocess, Writes,
};

pub(super) type Table = &'static [(Check, &'static str)];

pub(super) const MODULES: Table = &[
    (
        DynamicExecution,
        "importlib imp builtins ctypes cffi _ctypes pickle _pickle cPickle dill cloudpickle joblib marshal shelve runpy \
         code codeop types inspect gc pdb bdb timeit cProfile profile trace pydoc doctest zipimport pkgutil",
    ),
    (
        Subprocess,
        "subprocess _posixsubprocess multiprocessing pty pexpect sh plumbum signal commands webbrowser posix nt psutil",
    ),
    (
        Network,
        "socket _socket ssl socketserver http httpx httplib* urllib* requests aiohttp asyncio ftplib smtplib poplib \
         imaplib telnetlib xmlrpc paramiko websocket* grpc boto* pycurl dns",
    ),
    (
        FileAccess,
        "pathlib shutil tempfile glob fileinput linecache mmap zipfile tarfile gzip bz2 lzma dbm fcntl",
    ),
];

/// Modules that only compute, or whose other powers the tables below cover.
pub(super) const KNOWN_MODULES: &str = "\
    __future__ abc array bisect calendar cmath collections copy csv dataclasses datetime dateutil decimal difflib enum \
    fractions functools hashlib heapq io itertools json math numbers numpy operator os pandas pprint pytz random re scipy \
    sqlite3 statistics string sys textwrap time typing unicodedata uuid warnings zoneinfo";

/// Dangerous as bare names. Any use counts, since `f = eval` calls nothing yet.
pub(super) const BUILT_INS: Table = &[
    (
        DynamicExecution,
        "eval exec execfile compile globals locals vars getattr setattr delattr breakpoint",
    ),
    (FileAccess, "open"),
];

/// Dangerous on any object, or imported from any module, because an alias hides whose they are.
pub(super) const MEMBERS: Table = &[
    (
        DynamicExecution,
        "eval exec modules builtins attrgetter methodcaller read_pickle load_extension enable_load_extension \
         ctypeslib _getframe f_globals f_locals f_builtins f_back gi_frame tb_frame settrace get_type_hints",
    ),
    (
        Subprocess,
        "system popen Popen subprocess spawnl* spawnv* posix_spawn* execl* execv* fork forkpty kill killpg startfile",
    ),
    (Network, "urlopen urlretrieve socket create_connection read_html read_gbq"),
    (
        FileAccess,
        "open fdopen FileIO read_text read_bytes write_text write_bytes unlink rmdir rmtree removedirs mkdir makedirs \
         listdir scandir chmod chown symlink read_csv read_table read_fwf read_excel read_parquet read_feather read_hdf \
         to_excel to_pickle to_hdf to_feather loadtxt genfromtxt savetxt savez* fromfile tofile memmap",
    ),
    (Writes, "to_sql"),
];

/// Dangerous only on `os` and `numpy`: lists have `remove`, and tables `rename`.
pub(super) const FILE_MEMBERS: &str = "remove rename renames replace walk link truncate load save";

/// Write a file when they are given a path, and otherwise return text.
pub(super) const EXPORTS: &str = "to_csv to_json to_parquet to_html to_xml";

/// The special names that ordinary code has.
pub(super) const PLAIN_DUNDERS: &str = "__name__ __init__ __future__ __str__ __repr__ __len__ __eq__ __lt__ __hash__ __iter__ __doc__ __version__";

/// The entry of a list that matches the name. Reasons quote it, never the code's own text.
pub(super) fn entry(list: &'static str, name: &str) -> Option<&'static str> {
    list.split(' ')
        .find(|entry| entry.strip_suffix('*').map_or(*entry == name, |stem| name.starts_with(stem)))
}

pub(super) fn find(table: Table, name: &str) -> Option<(Check, &'static str)> {
    table.iter().find_map(|(check, list)| Some((*check, entry(list, name)?)))
}
