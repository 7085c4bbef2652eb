-- Writing memories and ranking them. `OFFSET 0` keeps a lateral look-up from being planned as a join
-- over the whole tenant. Functions that use pgvector keep the search path that leads to it.

-- A new memory is never written over one that another session has just stored under its id.
CREATE FUNCTION memwarden.add_memories(
    text[], text[], text[], text[], bigint[], boolean[], bigint[], text[], bytea[], bytea[], text[], text[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.memories
        (tenant, id, author, source, time, active, fingerprint, shelves, salt, seal, label, text)
    SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);
END $$;

CREATE FUNCTION memwarden.replace_memories(
    text[], text[], text[], text[], bigint[], boolean[], bigint[], text[], bytea[], bytea[], text[], text[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO memwarden.memories
        (tenant, id, author, source, time, active, fingerprint, shelves, salt, seal, label, text)
    SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
    ON CONFLICT (tenant, id) DO UPDATE SET
        author = excluded.author, source = excluded.source, time = excluded.time, active = excluded.active,
        fingerprint = excluded.fingerprint, shelves = excluded.shelves, salt = excluded.salt,
        seal = excluded.seal, label = excluded.label, text = excluded.text;
END $$;

-- One element of the first five arrays for each memory on each shelf. The words of the nth are those
-- after `_ends[n - 1]`, up to `_ends[n]`.
CREATE FUNCTION memwarden.shelve(
    _tenants text[], _ids text[], _shelves bigint[], _are_own boolean[], _lengths integer[],
    _ends integer[], _words bigint[], _counts integer[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    _memory bigint;
    _start integer := 1;
BEGIN
    FOR i IN 1 .. cardinality(_ids) LOOP
        SELECT number INTO _memory FROM memwarden.memories WHERE tenant = _tenants[i] AND id = _ids[i];
        INSERT INTO memwarden.shelved VALUES (_shelves[i], _memory, _lengths[i], _are_own[i], _tenants[i])
        ON CONFLICT DO NOTHING;
        -- Only if its row was edited by hand can the memory be on the shelf already.
        IF FOUND THEN
            INSERT INTO memwarden.postings
            SELECT _shelves[i], unnest(_words[_start : _ends[i]]), _memory, unnest(_counts[_start : _ends[i]]),
                _lengths[i], _tenants[i]
            ON CONFLICT DO NOTHING;
        END IF;
        _start := _ends[i] + 1;
    END LOOP;
END $$;

CREATE FUNCTION memwarden.unshelve(
    _tenants text[], _memories bigint[], _shelves bigint[], _ends integer[], _words bigint[]
) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    _start integer := 1;
BEGIN
    FOR i IN 1 .. cardinality(_memories) LOOP
        DELETE FROM memwarden.shelved WHERE tenant = _tenants[i] AND shelf = _shelves[i] AND memory = _memories[i];
        DELETE FROM memwarden.postings
        WHERE tenant = _tenants[i] AND shelf = _shelves[i] AND word = ANY (_words[_start : _ends[i]])
            AND memory = _memories[i];
        _start := _ends[i] + 1;
    END LOOP;
END $$;

-- The floats are laid end to end like the words above. A memory with none loses its vector.
CREATE FUNCTION memwarden.put_vectors(_tenant text, _ids text[], _ends integer[], _floats real[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET search_path FROM CURRENT AS $$
DECLARE
    _memory bigint;
    _start integer := 1;
BEGIN
    FOR i IN 1 .. cardinality(_ids) LOOP
        SELECT number INTO _memory FROM memwarden.memories WHERE tenant = _tenant AND id = _ids[i];
        IF FOUND AND _start <= _ends[i] THEN
            INSERT INTO memwarden.vectors VALUES (_tenant, _memory, _floats[_start : _ends[i]]::vector)
            ON CONFLICT (tenant, memory) DO UPDATE SET vector = excluded.vector;
        ELSE
            DELETE FROM memwarden.vectors WHERE tenant = _tenant AND memory = _memory;
        END IF;
        _start := _ends[i] + 1;
    END LOOP;
END $$;

-- BM25 with k1 = 1.2 and b = 0.75, counted over these shelves alone. Each term is rounded to a whole
-- step, so that equal memories tie in whatever order their terms are added.
CREATE FUNCTION memwarden.rank_by_words(_tenant text, _shelves bigint[], _words bigint[], _limit bigint)
RETURNS TABLE (number bigint, score double precision)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    _memories double precision;
    _average double precision;
BEGIN
    SELECT count(*), greatest(sum(length), 1)::double precision / greatest(count(*), 1) INTO _memories, _average
    FROM memwarden.shelved WHERE tenant = _tenant AND shelf = ANY (_shelves);
    RETURN QUERY
    WITH rarities AS MATERIALIZED (
        SELECT word, ln(1 + (greatest(_memories - count(*), 0) + 0.5) / (count(*)::double precision + 0.5)) AS rarity
        FROM memwarden.postings
        WHERE tenant = _tenant AND shelf = ANY (_shelves) AND word = ANY (_words)
        GROUP BY word
    )
    SELECT p.memory, sum(round(r.rarity * p.weight * 1073741824)) / 1073741824
    FROM rarities r, LATERAL (
        SELECT shelf, memory, count::double precision * 2.2
            / (count + 1.2 * (0.25 + 0.75 * length::double precision / _average)) AS weight
        FROM memwarden.postings
        WHERE tenant = _tenant AND shelf = ANY (_shelves) AND word = r.word OFFSET 0
    ) p
    GROUP BY p.memory, p.shelf
    ORDER BY 2 DESC, 1 DESC LIMIT _limit;
END $$;

-- Exact: an approximate index would rank first and filter afterwards. With the memories as one array,
-- the index is walked once and not searched for each.
CREATE FUNCTION memwarden.rank_by_vector(_tenant text, _shelves bigint[], _query real[], _limit bigint)
RETURNS TABLE (number bigint, score double precision)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET jit = off SET search_path FROM CURRENT AS $$
DECLARE
    _vector vector := _query::vector;
    _memories bigint[] := ARRAY(
        SELECT memory FROM memwarden.shelved WHERE tenant = _tenant AND shelf = ANY (_shelves)
    );
BEGIN
    RETURN QUERY
    SELECT memory, inner_product(vector, _vector) FROM memwarden.vectors
    WHERE tenant = _tenant AND memory = ANY (_memories)
    ORDER BY 2 DESC, 1 DESC LIMIT _limit;
END $$;
