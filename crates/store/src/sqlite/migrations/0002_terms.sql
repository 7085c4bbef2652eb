-- The index now holds stems. Under its new name, an older memwarden that still has the file open fails
-- instead of adding words that no one would find or erase.
ALTER TABLE postings RENAME TO terms;

-- The run of the machine in which the store was last opened.
CREATE TABLE boot (name TEXT NOT NULL);
INSERT INTO boot VALUES ('');
