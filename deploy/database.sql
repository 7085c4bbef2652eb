-- Makes the database `memwarden` and its two roles. Run it with psql, as a superuser, with their
-- passwords in OWNER_PASSWORD and REPLICA_PASSWORD.
\set ON_ERROR_STOP on
\getenv owner_password OWNER_PASSWORD
\getenv replica_password REPLICA_PASSWORD
BEGIN;
CREATE ROLE memwarden_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE memwarden_replica LOGIN PASSWORD :'replica_password';
COMMIT;
CREATE DATABASE memwarden OWNER memwarden_owner TEMPLATE template0 ENCODING UTF8;
REVOKE ALL ON DATABASE memwarden FROM PUBLIC;
GRANT CONNECT ON DATABASE memwarden TO memwarden_replica;
\connect memwarden
CREATE EXTENSION vector;
