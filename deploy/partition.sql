-- Splits each large table of a store that is still empty into 16 partitions, by a hash of the tenant.
-- Run it as the owner after `memwarden store migrate`, and then run that again with `--grant`.
DO $$
DECLARE
    name text;
    storage text;
BEGIN
    IF EXISTS (SELECT FROM memwarden.records) THEN
        RAISE 'this store has been used; partition a new one, and fill it with `memwarden store copy`';
    END IF;
    FOREACH name IN ARRAY '{families, journal, memories, shelved, postings, vectors, edges, records, audit}'::text[] LOOP
        storage := CASE name WHEN 'families' THEN 'WITH (fillfactor = 70)' ELSE '' END;
        EXECUTE format('ALTER TABLE memwarden.%I RENAME TO unpartitioned', name);
        EXECUTE format(
            'CREATE TABLE memwarden.%I (LIKE memwarden.unpartitioned INCLUDING ALL) PARTITION BY HASH (tenant)', name
        );
        DROP TABLE memwarden.unpartitioned;
        FOR part IN 0 .. 15 LOOP
            EXECUTE format(
                'CREATE TABLE memwarden.%I PARTITION OF memwarden.%I FOR VALUES WITH (MODULUS 16, REMAINDER %s) %s',
                name || '_' || part, name, part, storage
            );
        END LOOP;
    END LOOP;
    ALTER TABLE memwarden.memories ALTER text SET STATISTICS 0, ALTER label SET STATISTICS 0;
    ALTER TABLE memwarden.journal ALTER body SET STATISTICS 0;
    ALTER TABLE memwarden.records ALTER body SET STATISTICS 0;
    ALTER TABLE memwarden.vectors ALTER vector SET STATISTICS 0;
END $$;
