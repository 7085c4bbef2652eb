-- The index now holds stems. The functions that write it are replaced under new names, so that an older
-- replica that is still running fails instead of adding words that no one would find or erase.
LOCK memwarden.memories IN SHARE MODE;
DROP FUNCTION memwarden.shelve, memwarden.unshelve;

-- One element of the first five arrays for each memory on each shelf. The words of the nth are those
-- after `_ends[n - 1]`, up to `_ends[n]`.
CREATE FUNCTION memwarden.add_terms(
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

CREATE FUNCTION memwarden.drop_terms(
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
