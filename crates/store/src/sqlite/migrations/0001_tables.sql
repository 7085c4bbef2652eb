CREATE TABLE families (
    root TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    user TEXT NOT NULL,
    entries INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    open INTEGER NOT NULL,
    retired INTEGER NOT NULL,
    touched INTEGER NOT NULL,
    audit_seq INTEGER NOT NULL,
    audit_hash BLOB NOT NULL,
    seal BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
    session TEXT PRIMARY KEY,
    root TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE journal (
    root TEXT NOT NULL,
    seq INTEGER NOT NULL,
    salt BLOB NOT NULL,
    seal BLOB NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (root, seq)
) STRICT;

CREATE TABLE memories (
    number INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    author TEXT NOT NULL,
    source TEXT NOT NULL,
    time INTEGER NOT NULL,
    active INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    shelves TEXT NOT NULL,
    salt BLOB NOT NULL,
    seal BLOB NOT NULL,
    label TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (tenant, id)
) STRICT;
CREATE INDEX memories_by_author ON memories (tenant, author);
CREATE INDEX memories_by_fingerprint ON memories (fingerprint) WHERE active = 1;

CREATE TABLE shelves (
    shelf INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    memories INTEGER NOT NULL,
    words INTEGER NOT NULL,
    -- How many vectors have ever come onto it and left it. A copy in memory is current if it agrees.
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    UNIQUE (tenant, name)
) STRICT;

-- `added` is what the shelf's own became when this memory's vector came onto it, or 0 without a vector.
CREATE TABLE shelved (
    shelf INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    added INTEGER NOT NULL,
    PRIMARY KEY (shelf, memory)
) STRICT, WITHOUT ROWID;
CREATE INDEX shelved_vectors ON shelved (shelf, added) WHERE added > 0;

-- Little-endian floats of 32 bits.
CREATE TABLE vectors (
    memory INTEGER PRIMARY KEY,
    vector BLOB NOT NULL
) STRICT;

-- Each word's memories, in blocks. A block has those after the bound before it, up to its own. The last
-- has the highest bound there is, and in `total` the number of all of them.
CREATE TABLE postings (
    shelf INTEGER NOT NULL,
    word INTEGER NOT NULL,
    bound INTEGER NOT NULL,
    total INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (shelf, word, bound)
) STRICT, WITHOUT ROWID;

CREATE TABLE edges (
    tenant TEXT NOT NULL,
    origin_kind INTEGER NOT NULL,
    origin TEXT NOT NULL,
    origin_at INTEGER NOT NULL,
    heir_kind INTEGER NOT NULL,
    heir TEXT NOT NULL,
    heir_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, origin_kind, origin, origin_at, heir_kind, heir, heir_at)
) STRICT, WITHOUT ROWID;
CREATE INDEX edges_by_heir ON edges (tenant, heir_kind, heir, heir_at);

CREATE TABLE records (
    kind TEXT NOT NULL,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    user TEXT NOT NULL,
    topic TEXT NOT NULL,
    seal BLOB NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (kind, tenant, name)
) STRICT;
CREATE INDEX records_by_user ON records (kind, tenant, user, topic, name);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    root TEXT NOT NULL,
    seq INTEGER NOT NULL,
    time INTEGER NOT NULL,
    session TEXT NOT NULL,
    user TEXT NOT NULL,
    op TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    policy TEXT NOT NULL,
    detail TEXT NOT NULL,
    hash BLOB NOT NULL
) STRICT;
CREATE INDEX audit_by_root ON audit (root);
