-- All that a replica needs. It cannot change the schema, edit or delete an audit record, or delete a
-- session, a memory or an edge.
GRANT USAGE ON SCHEMA memwarden TO :role;
GRANT SELECT ON memwarden.migrations, memwarden.store TO :role;
GRANT SELECT, INSERT ON memwarden.audit, memwarden.sessions, memwarden.edges, memwarden.long_names TO :role;
GRANT SELECT, INSERT, UPDATE ON memwarden.families, memwarden.memories TO :role;
GRANT SELECT, INSERT, DELETE ON memwarden.shelved, memwarden.postings TO :role;
GRANT SELECT, INSERT, UPDATE, DELETE ON memwarden.journal, memwarden.records, memwarden.vectors TO :role;
GRANT USAGE ON SEQUENCE memwarden.audit_ids, memwarden.memory_numbers TO :role;
