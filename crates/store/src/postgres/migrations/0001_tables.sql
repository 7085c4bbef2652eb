-- Every name in a key is at most 464 bytes: a longer one is cut and given a hash, and kept whole in
-- `long_names`. Every unique key has the tenant in it, so that its table can be partitioned by tenant.
-- The two exceptions, `sessions` and `long_names`, are looked up before the tenant is known.

CREATE TABLE memwarden.store AS SELECT gen_random_uuid() AS id;

CREATE TABLE memwarden.long_names (
    short text COLLATE "C" PRIMARY KEY,
    name text NOT NULL
);

CREATE TABLE memwarden.sessions (
    session text COLLATE "C" PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    root text COLLATE "C" NOT NULL
);

-- Each event rewrites its family's row. The spare room keeps that on one page and out of the indexes.
CREATE TABLE memwarden.families (
    tenant text COLLATE "C" NOT NULL,
    root text COLLATE "C" NOT NULL,
    "user" text COLLATE "C" NOT NULL,
    entries bigint NOT NULL,
    generation bigint NOT NULL,
    open bigint NOT NULL,
    retired boolean NOT NULL,
    touched bigint NOT NULL,
    audit_seq bigint NOT NULL,
    audit_hash bytea NOT NULL,
    seal bytea NOT NULL,
    PRIMARY KEY (tenant, root)
) WITH (fillfactor = 70);
CREATE INDEX families_by_root ON memwarden.families (root);

-- `recalled` lists the memories that an entry read, so that they can be fetched with it.
CREATE TABLE memwarden.journal (
    tenant text COLLATE "C" NOT NULL,
    root text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    salt bytea NOT NULL,
    seal bytea NOT NULL,
    body text NOT NULL,
    recalled jsonb,
    PRIMARY KEY (tenant, root, seq)
);

CREATE SEQUENCE memwarden.memory_numbers;
CREATE TABLE memwarden.memories (
    number bigint NOT NULL DEFAULT nextval('memwarden.memory_numbers'),
    tenant text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    author text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    time bigint NOT NULL,
    active boolean NOT NULL,
    fingerprint bigint NOT NULL,
    shelves text NOT NULL,
    salt bytea NOT NULL,
    seal bytea NOT NULL,
    label text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (tenant, id),
    UNIQUE (tenant, number)
);
CREATE INDEX memories_in_order ON memwarden.memories (number);
CREATE INDEX memories_by_author ON memwarden.memories (tenant, author, number);
CREATE INDEX memories_by_fingerprint ON memwarden.memories (tenant, fingerprint) WHERE active;

-- Shelves and words are hashes. Totals are counted, not kept, so that writers share no row.
CREATE TABLE memwarden.shelved (
    shelf bigint NOT NULL,
    memory bigint NOT NULL,
    length integer NOT NULL,
    is_own boolean NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, shelf, memory) INCLUDE (length, is_own)
);

CREATE TABLE memwarden.postings (
    shelf bigint NOT NULL,
    word bigint NOT NULL,
    memory bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, shelf, word, memory) INCLUDE (count, length)
);

CREATE TABLE memwarden.vectors (
    tenant text COLLATE "C" NOT NULL,
    memory bigint NOT NULL,
    vector vector NOT NULL,
    PRIMARY KEY (tenant, memory)
);
ALTER TABLE memwarden.vectors ALTER vector SET STORAGE MAIN;

CREATE TABLE memwarden.edges (
    tenant text COLLATE "C" NOT NULL,
    origin_kind bigint NOT NULL,
    origin text COLLATE "C" NOT NULL,
    origin_at bigint NOT NULL,
    heir_kind bigint NOT NULL,
    heir text COLLATE "C" NOT NULL,
    heir_at bigint NOT NULL,
    PRIMARY KEY (tenant, origin_kind, origin, origin_at, heir_kind, heir, heir_at)
);
CREATE INDEX edges_by_heir ON memwarden.edges (tenant, heir_kind, heir, heir_at);

CREATE TABLE memwarden.records (
    kind text COLLATE "C" NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    "user" text COLLATE "C" NOT NULL,
    topic text COLLATE "C" NOT NULL,
    seal bytea NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (kind, tenant, name)
);
CREATE INDEX records_by_user ON memwarden.records (kind, tenant, "user", topic, name);

-- No cache: an id that is drawn later must be higher, on whichever connection.
CREATE SEQUENCE memwarden.audit_ids CACHE 1;
CREATE TABLE memwarden.audit (
    id bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    root text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    time bigint NOT NULL,
    session text COLLATE "C" NOT NULL,
    "user" text COLLATE "C" NOT NULL,
    op text COLLATE "C" NOT NULL,
    tool text COLLATE "C" NOT NULL,
    outcome text COLLATE "C" NOT NULL,
    policy text NOT NULL,
    detail text NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX audit_in_order ON memwarden.audit (id);
CREATE INDEX audit_by_root ON memwarden.audit (root, id);

-- The planner's statistics would keep samples of text that has been erased.
ALTER TABLE memwarden.memories ALTER text SET STATISTICS 0, ALTER label SET STATISTICS 0;
ALTER TABLE memwarden.journal ALTER body SET STATISTICS 0;
ALTER TABLE memwarden.records ALTER body SET STATISTICS 0;
ALTER TABLE memwarden.vectors ALTER vector SET STATISTICS 0;
