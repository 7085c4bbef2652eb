-- A transaction-mode pooler keeps no prepared statements, but PostgreSQL keeps the plans inside a
-- function. Those plans are made once, perhaps while a table is empty, so they are held to the indexes.

CREATE FUNCTION memwarden.whole(name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    IF octet_length(name) <= 400 THEN
        RETURN name;
    END IF;
    RETURN coalesce((SELECT l.name FROM memwarden.long_names l WHERE l.short = whole.name COLLATE "C"), name);
END $$;

-- Locks are always taken in this order: a new session's name (seed 0), the tenant (1), the family (2),
-- a user's memories (the tenant's key).
CREATE FUNCTION memwarden.enter_tenant(_tenant text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(_tenant COLLATE "C", 1));
    RETURN nextval('memwarden.audit_ids');
END $$;

-- Locks a session's family and gives all that a decision reads. Each statement has a snapshot of its
-- own, so what follows a lock sees what the lock's last holder wrote.
--
-- The parts: 0 the next audit id, 1 the head, 2 standing approvals for `_tool`, 3 the journal from
-- `_known` on, 4 the memories that those entries recalled.
CREATE FUNCTION memwarden.enter_family(_session text, _tool text, _writes_memories boolean, _known bigint)
RETURNS TABLE (
    part integer, t1 text, t2 text, t3 text, t4 text, t5 text, t6 text, t7 text,
    n1 bigint, n2 bigint, n3 bigint, n4 bigint, n5 bigint, b1 bytea, b2 bytea, flag boolean
)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    _tenant text COLLATE "C";
    _root text COLLATE "C";
    _user text COLLATE "C";
    _entries bigint;
    _locked text;
    _room bigint := 16 << 20;
    _recalled jsonb;
    _memories text[] := '{}';
BEGIN
    SELECT s.tenant, s.root INTO _tenant, _root FROM memwarden.sessions s WHERE s.session = _session;
    IF NOT FOUND THEN
        _locked := pg_advisory_xact_lock(hashtextextended(_session COLLATE "C", 0));
        SELECT s.tenant, s.root INTO _tenant, _root FROM memwarden.sessions s WHERE s.session = _session;
    END IF;
    IF FOUND THEN
        _locked := pg_advisory_xact_lock_shared(hashtextextended(_tenant, 1));
        _locked := pg_advisory_xact_lock(hashtextextended(_root, 2));
        SELECT f."user", f.entries, f.generation, f.open, f.touched, f.audit_seq, f.audit_hash, f.seal, f.retired
        INTO _user, n1, n2, n3, n4, n5, b1, b2, flag
        FROM memwarden.families f WHERE f.tenant = _tenant AND f.root = _root;
    END IF;
    IF FOUND THEN
        part := 1;
        t1 := memwarden.whole(_root);
        t2 := memwarden.whole(_tenant);
        t3 := memwarden.whole(_user);
        _entries := n1;
        RETURN NEXT;
        IF _writes_memories THEN
            _locked := pg_advisory_xact_lock(hashtextextended(_user, hashtextextended(_tenant, 1)));
        END IF;
        IF _tool IS NOT NULL THEN
            part := 2;
            FOR t1, t2, t3, t4, t5, t6, b1 IN
                SELECT r.kind, memwarden.whole(r.tenant), memwarden.whole(r.name), memwarden.whole(r."user"),
                    memwarden.whole(r.topic), r.body, r.seal
                FROM memwarden.records r
                WHERE r.kind = 'standing' AND r.tenant = _tenant AND r."user" = _user AND r.topic = _tool
                ORDER BY r.name
            LOOP
                RETURN NEXT;
            END LOOP;
        END IF;
    END IF;
    IF _known < _entries THEN
        part := 3;
        t2 := NULL; t3 := NULL; t4 := NULL; t5 := NULL; t6 := NULL;
        FOR t1, n1, b1, b2, _recalled IN
            SELECT j.body, j.seq, j.salt, j.seal, j.recalled FROM memwarden.journal j
            WHERE j.tenant = _tenant AND j.root = _root AND j.seq >= _known ORDER BY j.seq
        LOOP
            RETURN NEXT;
            IF _recalled IS NOT NULL THEN
                _memories := _memories || ARRAY(SELECT jsonb_array_elements_text(_recalled));
            END IF;
            _room := _room - octet_length(t1) - 200;
            EXIT WHEN _room < 0;
        END LOOP;
    END IF;
    IF cardinality(_memories) > 0 THEN
        part := 4;
        FOR t1, t2, t3, t4, t5, t6, t7, n1, n2, n3, b1, b2, flag IN
            SELECT memwarden.whole(m.tenant), memwarden.whole(m.id), memwarden.whole(m.author),
                memwarden.whole(m.source), m.shelves, m.label, m.text, m.time, m.fingerprint, m.number,
                m.salt, m.seal, m.active
            FROM (SELECT DISTINCT unnest(_memories)) wanted (id), LATERAL (
                SELECT * FROM memwarden.memories WHERE tenant = _tenant AND id = wanted.id OFFSET 0
            ) m
        LOOP
            RETURN NEXT;
            _room := _room - octet_length(t7) - 500;
            EXIT WHEN _room < 0;
        END LOOP;
    END IF;
    part := 0;
    t1 := NULL; t2 := NULL; t3 := NULL; t4 := NULL; t5 := NULL; t6 := NULL; t7 := NULL;
    n1 := nextval('memwarden.audit_ids');
    RETURN NEXT;
END $$;

CREATE FUNCTION memwarden.put_long_names(text[], text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.long_names SELECT * FROM unnest($1, $2) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION memwarden.put_heads(
    text[], text[], text[], bigint[], bigint[], bigint[], boolean[], bigint[], bigint[], bytea[], bytea[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.families
    SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8),
        unnest($9), unnest($10), unnest($11)
    ON CONFLICT (tenant, root) DO UPDATE SET
        "user" = excluded."user", entries = excluded.entries, generation = excluded.generation,
        open = excluded.open, retired = excluded.retired, touched = excluded.touched,
        audit_seq = excluded.audit_seq, audit_hash = excluded.audit_hash, seal = excluded.seal;
END $$;

CREATE FUNCTION memwarden.add_sessions(text, text[], text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.sessions SELECT s.session, $1, s.root FROM unnest($2, $3) s (session, root);
END $$;

CREATE FUNCTION memwarden.put_journal(text[], text[], bigint[], bytea[], bytea[], text[], text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.journal
    SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)::jsonb
    ON CONFLICT (tenant, root, seq) DO UPDATE SET salt = excluded.salt, seal = excluded.seal, body = excluded.body;
END $$;

CREATE FUNCTION memwarden.drop_journals(text, text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM memwarden.journal WHERE tenant = $1 AND root = ANY ($2);
END $$;

CREATE FUNCTION memwarden.put_edges(text, bigint[], text[], bigint[], bigint[], text[], bigint[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.edges
    SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)
    ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION memwarden.drop_records(text[], text[], text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    FOR i IN 1 .. cardinality($1) LOOP
        DELETE FROM memwarden.records WHERE kind = $1[i] AND tenant = $2[i] AND name = $3[i];
    END LOOP;
END $$;

CREATE FUNCTION memwarden.put_records(text[], text[], text[], text[], text[], bytea[], text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.records
    SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)
    ON CONFLICT (kind, tenant, name) DO UPDATE SET
        "user" = excluded."user", topic = excluded.topic, seal = excluded.seal, body = excluded.body;
END $$;

CREATE FUNCTION memwarden.add_audit(
    bigint[], text[], text[], bigint[], bigint[], text[], text[], text[], text[], text[], text[], text[], bytea[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.audit
    SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8),
        unnest($9), unnest($10), unnest($11), unnest($12), unnest($13);
END $$;

-- For records that were numbered in another store.
CREATE FUNCTION memwarden.pass_audit_id(bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF nextval('memwarden.audit_ids') < $1 THEN
        PERFORM setval('memwarden.audit_ids', $1);
    END IF;
END $$;
