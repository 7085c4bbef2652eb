-- What a decision does, written by hand for pgbench: it locks and reads the session's head, reads the
-- standing approvals, and then writes the head, a journal entry and an audit record.
\set session random(0, :sessions - 1) * :clients + :client_id
\set tenant :session % :tenants
\startpipeline
BEGIN;
SELECT f.* FROM sessions s JOIN families f USING (tenant, root) WHERE s.session = :session FOR UPDATE OF f;
SELECT * FROM records WHERE kind = 'standing' AND tenant = :tenant AND "user" = 'ana' AND topic = 'medium';
\endpipeline
\startpipeline
WITH head AS (
    UPDATE families SET entries = entries + 1, audit_seq = audit_seq + 1, touched = touched + 1
    WHERE tenant = :tenant AND root = :session RETURNING *
), entry AS (
    INSERT INTO journal SELECT tenant, root, entries - 1, seal, seal, :body FROM head
)
INSERT INTO audit
SELECT nextval('audit_ids'), tenant, root, audit_seq, touched, root, "user", 'call', 'medium', 'allow', :policy,
    :detail, audit_hash
FROM head;
COMMIT;
\endpipeline
